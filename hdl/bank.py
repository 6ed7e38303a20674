"""The data memories: banks, which controllers address, and tables, which programs index."""

from __future__ import annotations

from myhdl import always, always_comb, block, concat

from voltloom.hdl.buses import SharedPort, Store, Write
from voltloom.hdl.hierarchy import Library
from voltloom.hdl.memory import ram
from voltloom.hdl.wires import Part, Wire, bit, bits, field, like, merge, pick, register, word
from voltloom.program.formats import EXPONENT_BIAS, FRACTION_BITS, RANGE_EXPONENT, WORD_BITS
from voltloom.sched.registers import BUS_BITS, SIGNATURE_ROTATION

_SIGN = WORD_BITS - 1
_SMALLEST_EXPONENT = EXPONENT_BIAS - RANGE_EXPONENT
_LIMIT_EXPONENT = EXPONENT_BIAS + RANGE_EXPONENT
_CARRIED_BITS = BUS_BITS - SIGNATURE_ROTATION


@block
def bank(
    library: Library,
    clk: Wire,
    done: Wire,
    read: SharedPort,
    store: list[Store],
    host: Write,
    signature: Wire,
    diverged: Wire,
) -> Part:
    """A data RAM that takes one read and one store in each cycle.

    A state that is too small is stored as zero, and one out of range pulses `diverged`.
    `signature` sums up the states stored since `done` was last high.
    """
    asked, read_address, fetched = like(host.address), like(host.address), word()
    stores, keeps, address, data = bit(), bit(), like(asked), word()
    write, kept = Write(bit(), like(asked), word()), bit()
    write_data = write.data
    writers: list[Store | Write] = [*store, host]
    taking = [each.valid for each in writers]

    @always(clk.posedge)
    def round_small_states() -> None:
        if keeps and data[_SIGN:FRACTION_BITS] < _SMALLEST_EXPONENT:
            write_data.next = 0
        else:
            write_data.next = data

    @always(clk.posedge)
    def watch_range() -> None:
        diverged.next = kept and write_data[_SIGN:FRACTION_BITS] >= _LIMIT_EXPONENT

    return (
        merge(read.addresses, asked),
        register(clk, asked, read_address),
        library.instance(
            "words", ram, "", clk=clk, write=write, address=read_address, data=fetched
        ),
        register(clk, fetched, read.data),
        merge(taking, stores),
        pick(taking[:-1], [each.keep for each in store], keeps),
        pick(taking, [each.address for each in writers], address),
        pick(taking, [each.data for each in writers], data),
        register(clk, stores, write.valid),
        register(clk, keeps, kept),
        register(clk, address, write.address),
        round_small_states,
        watch_range,
        _sign(clk, done, kept, write, signature),
    )


@block
def _sign(clk: Wire, restart: Wire, kept: Wire, write: Write, signature: Wire) -> Part:
    """The hardware of `voltloom.sched.registers.bank_signature`."""
    address, data = write.address, write.data
    width = len(address)
    rotated, folded = bits(BUS_BITS), bits(BUS_BITS)

    @always_comb
    def mix() -> None:
        rotated.next = concat(signature[_CARRIED_BITS:0], signature[BUS_BITS:_CARRIED_BITS])
        folded.next = data[WORD_BITS:BUS_BITS] ^ data[BUS_BITS:0]
        folded.next[width:0] = data[BUS_BITS + width : BUS_BITS] ^ data[width:0] ^ address

    @always(clk.posedge)
    def accumulate() -> None:
        if restart:
            signature.next = 0
        elif kept:
            signature.next = rotated + folded

    return mix, accumulate


@block
def table(
    library: Library,
    clk: Wire,
    issued: Wire,
    mode: Wire,
    a: Wire,
    b: Wire,
    host: Write,
    host_reads: Wire,
    result: Wire,
) -> Part:
    """An operator that reads, or writes `b` to, the word that the low bits of `a` index.

    `mode` is an `Access`: the index wraps within its region. The result takes three cycles. The
    host has the one port between steps.
    """
    width = len(host.address)
    region, below, low_bits, index = (bits(width) for _ in range(4))
    write, fetched = Write(bit(), bits(width), word()), word()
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
        if host_writes or host_reads:
            address.next = host_address
        else:
            address.next = (region & ~low_bits) | (index & low_bits)
        if host_writes:
            write_data.next = host_data
        elif b[_SIGN:FRACTION_BITS] < _SMALLEST_EXPONENT:
            write_data.next = 0
        else:
            write_data.next = b

    return (
        field(mode, (width, 0), region),
        field(a, (width, 0), index),
        borrow,
        find_size,
        access,
        library.instance("words", ram, "", clk=clk, write=write, address=address, data=fetched),
        register(clk, fetched, result),
    )
