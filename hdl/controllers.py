"""The controllers: each is a program store, a decoder and a multiplexer.

Cycles are counted from the one in which a controller asks a bank or a channel for a word, which
is the one after its sequencer gives the instruction. The word comes in cycle 3. An operator has
its operands in cycle 4, and a bank the word that it is to store.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

from myhdl import always, always_comb, block

from voltloom.hdl.buses import ReadPort, Store, Write
from voltloom.hdl.floats import LIMIT_EXPONENT, SIGN, SMALLEST_EXPONENT
from voltloom.hdl.hierarchy import Library
from voltloom.hdl.sequencer import sequencer
from voltloom.hdl.wires import (
    Part,
    Wire,
    bit,
    bits,
    connect,
    delay,
    field,
    like,
    match,
    merge,
    pick,
    register,
    word,
)
from voltloom.program.formats import FRACTION_BITS
from voltloom.sched.isa import Action, WordFormat

READ_CYCLES = 3


class ProgramShape(NamedTuple):
    layout: WordFormat
    depth: int

    def field_wire(self, name: str) -> Wire:
        high, low = self.layout.span(name)
        return bits(high - low)


@dataclass(frozen=True, eq=False)
class Stored:
    """What an output controller gives its banks in cycle 4. `diverged` follows a cycle later."""

    strobe: list[Wire]
    passes: list[Wire]
    keep: Wire
    address: Wire
    data: Wire
    diverged: Wire

    @classmethod
    def new(cls, banks: int, address_bits: int) -> Self:
        strobe, passes = ([bit() for _ in range(banks)] for _ in range(2))
        return cls(strobe, passes, bit(), bits(address_bits), word(), bit())

    def to_bank(self, index: int) -> Store:
        return Store(self.strobe[index], self.passes[index], self.keep, self.address, self.data)


@block
def _strobes(clk: Wire, valid: Wire, choice: Wire, lines: Mapping[int, Wire], cycle: int) -> Part:
    """Raises the chosen line in `cycle`. Each comes from a register, since it has far to go."""
    parts = []
    if cycle:
        late_valid, late_choice = like(valid), like(choice)
        parts += [delay(clk, valid, late_valid, cycle), delay(clk, choice, late_choice, cycle)]
        valid, choice = late_valid, late_choice
    for value, line in lines.items():
        chosen = bit()
        parts += [match(valid, choice, value, chosen), register(clk, chosen, line)]
    return parts


@block
def _read(
    clk: Wire, valid: Wire, choice: Wire, address: Wire, ports: Mapping[int, ReadPort], data: Wire
) -> Part:
    """Asks the chosen port for `address`. `data` is its answer in cycle 3, and otherwise zero."""
    held = like(address)
    answering = {value: bit() for value in ports}
    return (
        _strobes(clk, valid, choice, {value: port.valid for value, port in ports.items()}, 0),
        register(clk, address, held),
        [field(held, (len(port.address), 0), port.address) for port in ports.values()],
        _strobes(clk, valid, choice, answering, READ_CYCLES),
        pick(list(answering.values()), [port.data for port in ports.values()], data),
    )


@block
def input_controller(
    library: Library,
    shape: ProgramShape,
    clk: Wire,
    play: Wire,
    program: Write,
    source: list[ReadPort],
    operand: Wire,
    issued: Wire,
) -> Part:
    """Fetches an operator's operand from a bank or a channel. It is zero unless `issued`."""
    valid, payload, fetched = bit(), bits(shape.layout.payload_bits), word()
    choice, address = shape.field_wire("source"), shape.field_wire("address")
    return (
        _sequencer(library, shape, clk, play, program, valid, payload),
        field(payload, shape.layout.span("source"), choice),
        field(payload, shape.layout.span("address"), address),
        _read(clk, valid, choice, address, dict(enumerate(source)), fetched),
        register(clk, fetched, operand),
        delay(clk, valid, issued, READ_CYCLES + 2),
    )


@block
def mode_controller(
    library: Library, shape: ProgramShape, clk: Wire, play: Wire, program: Write, mode: Wire
) -> Part:
    """Gives an adder or a table its instruction, along with the operands."""
    valid, payload = bit(), like(mode)
    return (
        _sequencer(library, shape, clk, play, program, valid, payload),
        delay(clk, payload, mode, READ_CYCLES + 2),
    )


@block
def output_controller(
    library: Library,
    shape: ProgramShape,
    clk: Wire,
    play: Wire,
    program: Write,
    tap: ReadPort,
    stored: Stored,
    loadable: tuple[int, ...],
    bank: list[ReadPort],
    result: Wire | None,
    head: Wire,
) -> Part:
    """Moves words between a channel and the banks.

    A store takes a word from `tap`. A load puts a word from one of `bank`, whose numbers are
    `loadable`, on `head`. That otherwise carries `result`, or zero for a station.
    """
    valid, payload = bit(), bits(shape.layout.payload_bits)
    fields = {name: shape.field_wire(name) for name in ("action", "bank", "position", "address")}
    action, choice, position, address = fields.values()
    plain, keeps, stores, keeping = (bit() for _ in range(4))
    chosen = [bit() for _ in stored.strobe]
    ports = dict(zip(loadable, bank, strict=True))
    return (
        _sequencer(library, shape, clk, play, program, valid, payload),
        [field(payload, shape.layout.span(name), wire) for name, wire in fields.items()],
        match(valid, action, Action.STORE, plain),
        match(valid, action, Action.KEEP, keeps),
        merge([plain, keeps], stores),
        register(clk, stores, tap.valid),
        register(clk, position, tap.address),
        delay(clk, keeps, keeping, READ_CYCLES + 1),
        delay(clk, address, stored.address, READ_CYCLES + 2),
        _strobes(clk, stores, choice, dict(enumerate(chosen)), READ_CYCLES),
        _hand_over(clk, chosen, keeping, tap.data, stored),
        _load(clk, valid, action, choice, address, ports, result, head)
        if ports
        else connect(result, head),
    )


@block
def _hand_over(clk: Wire, chosen: list[Wire], keeping: Wire, taken: Wire, stored: Stored) -> Part:
    """A state that is too small is stored as zero, and one out of range pulses `diverged`.

    The word may have crossed the chip, so it is the bank's multiplexer that makes it zero.
    """
    kept, data, diverged, passing = stored.keep, stored.data, stored.diverged, bit()

    @always_comb
    def find_small() -> None:
        passing.next = not (keeping and taken[SIGN:FRACTION_BITS] < SMALLEST_EXPONENT)

    @always(clk.posedge)
    def hold() -> None:
        kept.next = keeping
        data.next = taken
        diverged.next = kept and data[SIGN:FRACTION_BITS] >= LIMIT_EXPONENT

    parts = [find_small, hold]
    for line, strobe, passes in zip(chosen, stored.strobe, stored.passes, strict=True):
        gated = bit()
        parts += [register(clk, line, strobe), pick([line], [passing], gated)]
        parts.append(register(clk, gated, passes))
    return parts


@block
def _load(
    clk: Wire,
    valid: Wire,
    action: Wire,
    choice: Wire,
    address: Wire,
    ports: Mapping[int, ReadPort],
    result: Wire | None,
    head: Wire,
) -> Part:
    loads, loading, loaded = bit(), bit(), word()
    parts = [match(valid, action, Action.LOAD, loads)]
    parts.append(_read(clk, loads, choice, address, ports, loaded))
    if result is None:
        return parts, connect(loaded, head)

    @always_comb
    def replace_result() -> None:
        head.next = loaded if loading else result

    return parts, delay(clk, loads, loading, READ_CYCLES + 1), replace_result


def _sequencer(
    library: Library,
    shape: ProgramShape,
    clk: Wire,
    play: Wire,
    program: Write,
    valid: Wire,
    payload: Wire,
) -> Part:
    wires = {"clk": clk, "play": play, "program": program, "valid": valid, "payload": payload}
    return library.instance("sequencer", sequencer, "", library=library, **shape._asdict(), **wires)
