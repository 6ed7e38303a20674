"""A controller's program store and decoder. `voltloom.sched.isa` defines the words."""

from myhdl import always, always_comb, block

from voltloom.hdl.buses import Write
from voltloom.hdl.hierarchy import Library
from voltloom.hdl.memory import ram
from voltloom.hdl.wires import Part, Wire, bit, bits, field, like, replica
from voltloom.sched.isa import BLOCK_KIND_BITS, BlockKind, WordFormat


@block
def sequencer(
    library: Library,
    layout: WordFormat,
    depth: int,
    clk: Wire,
    play: Wire,
    program: Write,
    valid: Wire,
    payload: Wire,
) -> Part:
    """Plays a program from its start whenever `play` rises, and expands its blocks.

    The first instruction is in `payload` four cycles later. `payload` is new if `valid`, and
    otherwise the one before. The host may write `program` only between steps. Without `play` the
    sequencer rewinds, so it has no reset.
    """
    counter, fetched, code = like(program.address), bits(layout.bits), bits(layout.bits)
    playing, primed, decoding, advances, in_block, ended = (bit() for _ in range(6))
    fields, stride = like(payload), like(payload)
    new_kind, block_kind, kind = (bits(BLOCK_KIND_BITS) for _ in range(3))
    count, remaining, left = (bits(layout.count_bits) for _ in range(3))
    top, minus_one = layout.bits - 1, payload.max - 1

    @always(clk.posedge)
    def fetch() -> None:
        # A block RAM's output is slow, so it goes straight into a register.
        primed.next = playing
        decoding.next = playing and primed
        if advances:
            counter.next = counter + 1
            code.next = fetched
        if not playing:
            counter.next = 0

    @always_comb
    def decode() -> None:
        advances.next = not (in_block or ended)
        kind.next = block_kind if in_block else new_kind
        left.next = remaining if in_block else count

    @always_comb
    def find_stride() -> None:
        if kind == BlockKind.DECREMENT:
            stride.next = minus_one
        elif kind == BlockKind.INCREMENT:
            stride.next = 1
        else:
            stride.next = 0

    @always(clk.posedge)
    def issue() -> None:
        valid.next = 0
        block_kind.next = kind
        remaining.next = left - 1
        if decoding and not ended:
            if code[top] and not in_block:
                valid.next = 1
                payload.next = fields
            elif count == 0 and not in_block:
                ended.next = 1
            else:
                valid.next = kind != BlockKind.STOP
                payload.next = payload + stride
                in_block.next = left != 1
        if not playing:
            in_block.next = 0
            ended.next = 0

    read = {"reads": advances, "address": counter, "data": fetched}
    return (
        library.instance("store", ram, "", depth=depth, clk=clk, write=program, **read),
        replica(clk, play, playing),
        field(code, (layout.payload_bits, 0), fields),
        field(code, (top, layout.count_bits), new_kind),
        field(code, (layout.count_bits, 0), count),
        fetch,
        decode,
        find_stride,
        issue,
    )
