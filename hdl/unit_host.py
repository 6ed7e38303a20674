"""A unit's end of the host port."""

from collections.abc import Sequence
from dataclasses import dataclass

from myhdl import always, always_comb, block, concat

from voltloom.hdl.buses import HostRequest, ReadPort, Report, Write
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
    like,
    merge,
    pick,
    register,
    replica,
    word,
)
from voltloom.sched.registers import BUS_BITS

REPLY_CYCLES = 2 + READ_CYCLES + 2
"""From a `HostRequest` to read to the word in the unit's `Report`."""
_GATHERED_AT_ONCE = 5
"""As many words as two levels of four-input LUTs can choose from."""


@dataclass(frozen=True, eq=False)
class DataPort:
    """The host's way into a bank or a table. It reads a bank as any controller does."""

    write: Write
    read: ReadPort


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

    A program is written, and data asked for, two cycles after the request; data are written after
    three. The reported signature is that of the last step to end.
    """
    request = HostRequest(*map(like, vars(host).values()))
    reads = [port.read for port in memory]
    merged, reported = bits(BUS_BITS), report.signature
    address, data, late_address, late_data = (like(w) for w in (host.address, host.data) * 2)

    @always(clk.posedge)
    def latch_signature() -> None:
        if done:
            reported.next = merged

    writes = [port.write for port in memory]
    return (
        [replica(clk, wire, getattr(request, name)) for name, wire in vars(host).items()],
        register(clk, request.address, address),
        register(clk, request.data, data),
        register(clk, address, late_address),
        register(clk, data, late_data),
        _address(clk, request.write_program, request.memory, address, program, 1),
        _address(clk, request.read_data, request.memory, address, reads, 1),
        _address(clk, request.write_data, request.memory, late_address, writes, 2),
        [field(data, (len(each.data), 0), each.data) for each in program],
        [connect(late_data, each.data) for each in writes],
        _gather(clk, reads, report.data),
        merge_signatures(signature, merged),
        latch_signature,
        _any(clk, diverged, report.diverged),
        _any(clk, flushed, report.flushed),
    )


@block
def _address(
    clk: Wire,
    strobe: Wire,
    memory: Wire,
    address: Wire,
    ports: Sequence[Write | ReadPort],
    cycles: int,
) -> Part:
    """Gives every port the address, and port number `memory` the strobe, `cycles` later."""
    chosen = [bit() for _ in ports]
    return (
        decoder(strobe, memory, chosen),
        [delay(clk, each, port.valid, cycles) for each, port in zip(chosen, ports, strict=True)],
        [field(address, (len(port.address), 0), port.address) for port in ports],
    )


@block
def _gather(clk: Wire, reads: list[ReadPort], answer: Wire) -> Part:
    """The word of whichever port was read, two cycles after it comes, and otherwise zero."""
    parts, gathered, merged = [], [], word()
    for start in range(0, len(reads), _GATHERED_AT_ONCE):
        group = reads[start : start + _GATHERED_AT_ONCE]
        answering, chosen = [bit() for _ in group], word()
        gathered.append(word())
        for port, late in zip(group, answering, strict=True):
            parts.append(delay(clk, port.valid, late, READ_CYCLES))
        parts.append(pick(answering, [port.data for port in group], chosen))
        parts.append(register(clk, chosen, gathered[-1]))
    return parts, merge(gathered, merged), register(clk, merged, answer)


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
    steps = map(_rotate_and_mix, partial[1:], signatures, partial, strict=False)
    return connect(signatures[-1], partial[-1]), list(steps), connect(partial[0], merged)


@block
def _rotate_and_mix(later: Wire, signature: Wire, mixed: Wire) -> Part:
    top = BUS_BITS - 1

    @always_comb
    def assign() -> None:
        mixed.next = concat(later[top:0], later[top]) ^ signature

    return assign
