"""A controller's program store and decoder. `voltloom.sched.isa` defines the words."""

from __future__ import annotations

from myhdl import always, always_comb, block

from voltloom.hdl.buses import Timing, Write
from voltloom.hdl.hierarchy import Library
from voltloom.hdl.memory import ram
from voltloom.hdl.wires import Part, Wire, bit, bits, field, like
from voltloom.sched.isa import BLOCK_KIND_BITS, BlockKind, WordFormat


@block
def sequencer(
    library: Library,
    layout: WordFormat,
    depth: int,
    clk: Wire,
    timing: Timing,
    program: Write,
    valid: Wire,
    payload: Wire,
) -> Part:
    """Plays a program from its start in every step, and expands its blocks.

    `payload` is this cycle's instruction if `valid`, and otherwise the one before. The host may
    write `program` only between steps. Without `fetch` the sequencer rewinds, so it has no reset.
    """
    fetch, last = timing.fetch, timing.last
    code = bits(layout.bits)
    counter, address = like(program.address), like(program.address)
    is_instruction = bit()
    fields = like(payload)
    new_kind, block_kind, kind = (bits(BLOCK_KIND_BITS) for _ in range(3))
    count, remaining = bits(layout.count_bits), bits(layout.count_bits)
    in_block, ended = bit(), bit()
    top = layout.bits - 1

    @always_comb
    def advance() -> None:
        if last or not fetch:
            address.next = 0
        elif in_block or ended:
            address.next = counter
        else:
            address.next = counter + 1

    @always_comb
    def decode() -> None:
        is_instruction.next = code[top]
        kind.next = block_kind if in_block else new_kind

    @always(clk.posedge)
    def issue() -> None:
        counter.next = address
        valid.next = 0
        if fetch and not ended:
            if is_instruction and not in_block:
                valid.next = 1
                payload.next = fields
            elif count == 0 and not in_block:
                ended.next = 1
            else:
                valid.next = kind != BlockKind.STOP
                if kind == BlockKind.INCREMENT:
                    payload.next = payload + 1
                elif kind == BlockKind.DECREMENT:
                    payload.next = payload - 1
                if in_block:
                    remaining.next = remaining - 1
                    in_block.next = remaining != 2
                else:
                    block_kind.next = new_kind
                    remaining.next = count
                    in_block.next = count != 1
        if last or not fetch:
            in_block.next = 0
            ended.next = 0

    return (
        library.instance(
            "store", ram, "", clk=clk, write=program, address=address, data=code, depth=depth
        ),
        field(code, (layout.payload_bits, 0), fields),
        field(code, (top, layout.count_bits), new_kind),
        field(code, (layout.count_bits, 0), count),
        advance,
        decode,
        issue,
    )
