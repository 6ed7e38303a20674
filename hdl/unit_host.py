"""A unit's end of the host port."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

from myhdl import always, always_comb, block, concat

from voltloom.hdl.buses import HostRequest, Report, SharedPort, Write
from voltloom.hdl.controllers import READ_CYCLES
from voltloom.hdl.wires import (
    Part,
    Wire,
    bit,
    bits,
    connect,
    decoder,
    delay,
    field,
    gate,
    like,
    merge,
    pick,
    register,
    word,
)
from voltloom.sched.registers import BUS_BITS

REPLY_CYCLES = READ_CYCLES + 2
"""From a `HostRequest` to read to the word in the unit's `Report`."""


@dataclass(frozen=True, eq=False)
class DataPort:
    """The host's way into a bank or a table. It reads a bank as any controller does."""

    write: Write
    reads: Wire
    read_address: Wire
    fetched: Wire

    @classmethod
    def new(cls, address_bits: int, bank: SharedPort | None) -> Self:
        read = (bank or SharedPort([], word())).client(address_bits)
        return cls(Write(bit(), bits(address_bits), word()), bit(), read.address, read.data)


@block
def unit_host(
    clk: Wire,
    done: Wire,
    host: HostRequest,
    program: list[Write],
    memory: list[DataPort],
    signature: list[Wire],
    diverged: list[Wire],
    flushed: list[Wire],
    report: Report,
) -> Part:
    """Leads the host's requests to the unit's memories, and gathers the unit's flags.

    The reported signature is that of the last step to end.
    """
    request = HostRequest(*map(like, vars(host).values()))
    answering = [bit() for _ in memory]
    answer, merged = word(), bits(BUS_BITS)
    reported = report.signature

    @always(clk.posedge)
    def latch_signature() -> None:
        if done:
            reported.next = merged

    writes = [*program, *(port.write for port in memory)]
    return (
        [register(clk, wire, getattr(request, name)) for name, wire in vars(host).items()],
        decoder(request.write_program, request.memory, [each.valid for each in program]),
        decoder(request.write_data, request.memory, [port.write.valid for port in memory]),
        decoder(request.read_data, request.memory, [port.reads for port in memory]),
        [field(request.address, (len(each.address), 0), each.address) for each in writes],
        [field(request.data, (len(each.data), 0), each.data) for each in writes],
        [gate(port.reads, request.address, port.read_address) for port in memory],
        [
            delay(clk, port.reads, late, READ_CYCLES)
            for port, late in zip(memory, answering, strict=True)
        ],
        pick(answering, [port.fetched for port in memory], answer),
        register(clk, answer, report.data),
        merge_signatures(signature, merged),
        latch_signature,
        _any(clk, diverged, report.diverged),
        _any(clk, flushed, report.flushed),
    )


@block
def _any(clk: Wire, flags: list[Wire], raised: Wire) -> Part:
    merged = bit()

    @always(clk.posedge)
    def never() -> None:
        raised.next = 0

    return (merge(flags, merged), register(clk, merged, raised)) if flags else never


@block
def merge_signatures(signatures: list[Wire], merged: Wire) -> Part:
    """The hardware of `voltloom.sched.registers.merge_signatures`, by Horner's rule."""
    partial = [like(merged) for _ in signatures]
    steps = map(_rotate_and_mix, partial[1:], signatures, partial)
    return connect(signatures[-1], partial[-1]), list(steps), connect(partial[0], merged)


@block
def _rotate_and_mix(later: Wire, signature: Wire, mixed: Wire) -> Part:
    top = BUS_BITS - 1

    @always_comb
    def assign() -> None:
        mixed.next = concat(later[top:0], later[top]) ^ signature

    return assign
