"""The data memories: banks, which controllers address, and tables, which programs index."""

from myhdl import always, always_comb, block, concat

from voltloom.hdl.buses import ReadPort, SharedPort, Store, Write
from voltloom.hdl.floats import SIGN, SMALLEST_EXPONENT
from voltloom.hdl.hierarchy import Library
from voltloom.hdl.memory import ram
from voltloom.hdl.wires import Part, Wire, bit, bits, field, like, merge, pick, register, word
from voltloom.program.formats import FRACTION_BITS, WORD_BITS
from voltloom.sched.registers import BUS_BITS, SIGNATURE_ROTATION

_CARRIED_BITS = BUS_BITS - SIGNATURE_ROTATION


@block
def bank(
    library: Library,
    depth: int,
    clk: Wire,
    done: Wire,
    read: SharedPort,
    store: list[Store],
    host: Write,
    signature: Wire,
) -> Part:
    """A data RAM that takes one read and one store in each cycle.

    `signature` sums up the states stored since `done` was last high.
    """
    asked, read_address = like(host.address), like(host.address)
    write, keeps = Write(bit(), like(asked), word()), bit()
    writers: list[Store | Write] = [*store, host]
    taking = [each.valid for each in writers]
    passing = [*(each.passes for each in store), host.valid]
    return (
        pick(read.valid, read.address, asked),
        register(clk, asked, read_address),
        _words(library, depth, clk, write, read_address, read.data),
        merge(taking, write.valid),
        pick(taking[:-1], [each.keep for each in store], keeps),
        pick(taking, [each.address for each in writers], write.address),
        pick(passing, [each.data for each in writers], write.data),
        _sign(clk, done, keeps, write, signature),
    )


@block
def _words(
    library: Library, depth: int, clk: Wire, write: Write, address: Wire, data: Wire
) -> Part:
    """A RAM with a register behind it: `data` comes two cycles after `address`."""
    fetched = word()
    read = {"reads": None, "address": address, "data": fetched}
    return (
        library.instance("words", ram, "", depth=depth, clk=clk, write=write, **read),
        register(clk, fetched, data),
    )


@block
def _sign(clk: Wire, restart: Wire, keeps: Wire, write: Write, signature: Wire) -> Part:
    """The hardware of `voltloom.sched.registers.bank_signature`."""
    address, data = write.address, write.data
    width = len(address)
    kept, rotated, folded = bit(), bits(BUS_BITS), bits(BUS_BITS)

    @always(clk.posedge)
    def fold() -> None:
        kept.next = keeps
        folded.next = data[WORD_BITS:BUS_BITS] ^ data[BUS_BITS:0]
        folded.next[width:0] = data[BUS_BITS + width : BUS_BITS] ^ data[width:0] ^ address

    @always_comb
    def rotate() -> None:
        rotated.next = concat(signature[_CARRIED_BITS:0], signature[BUS_BITS:_CARRIED_BITS])

    @always(clk.posedge)
    def accumulate() -> None:
        if restart:
            signature.next = 0
        elif kept:
            signature.next = rotated + folded

    return fold, rotate, accumulate


@block
def table(
    library: Library,
    depth: int,
    clk: Wire,
    issued: Wire,
    mode: Wire,
    a: Wire,
    b: Wire,
    host: Write,
    read: ReadPort,
) -> Part:
    """An operator that reads, or writes `b` to, the word that the low bits of `a` index.

    `mode` is an `Access`: the index wraps within its region. The result is `read`'s data, three
    cycles later. Between steps the host has the one port, through `host` and `read`.
    """
    width = len(host.address)
    region, below, low_bits, index = (bits(width) for _ in range(4))
    write, host_reads, read_address = Write(bit(), bits(width), word()), read.valid, read.address
    host_writes, host_address, host_data = host.valid, host.address, host.data
    write_valid, address, write_data = write.valid, write.address, write.data

    @always_comb
    def borrow() -> None:
        below.next = region - 1

    @always_comb
    def find_size() -> None:
        low_bits.next = region ^ below

    @always(clk.posedge)
    def access() -> None:
        write_valid.next = host_writes or (issued and mode[width])
        if host_writes:
            address.next = host_address
        elif host_reads:
            address.next = read_address
        else:
            address.next = (region & ~low_bits) | (index & low_bits)
        if host_writes:
            write_data.next = host_data
        elif b[SIGN:FRACTION_BITS] < SMALLEST_EXPONENT:
            write_data.next = 0
        else:
            write_data.next = b

    return (
        field(mode, (width, 0), region),
        field(a, (width, 0), index),
        borrow,
        find_size,
        access,
        _words(library, depth, clk, write, address, read.data),
    )
