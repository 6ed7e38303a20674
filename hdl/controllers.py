"""The controllers: each is a program store, a decoder and a multiplexer.

Cycles are counted from the one in which the sequencer holds the instruction. A bank or a
channel answers in cycle 3, and an operator has its operands in cycle 4.
"""

from __future__ import annotations

from myhdl import always, always_comb, block

from voltloom.hdl.buses import ReadPort, Timing, Write
from voltloom.hdl.hierarchy import Library
from voltloom.hdl.sequencer import sequencer
from voltloom.hdl.wires import (
    Part,
    Wire,
    bit,
    bits,
    decoder,
    delay,
    field,
    gate,
    like,
    multiplexer,
    word,
)
from voltloom.sched.isa import Action, WordFormat

READ_CYCLES = 3


def _field_wire(layout: WordFormat, name: str) -> Wire:
    high, low = layout.span(name)
    return bits(high - low)


@block
def _read(
    clk: Wire, valid: Wire, source: Wire, address: Wire, ports: list[ReadPort], data: Wire
) -> Part:
    """Asks port number `source` for `address`, and gives its answer in cycle 3."""
    asked = [bit() for _ in ports]
    answering = like(source)
    return (
        decoder(valid, source, asked),
        [gate(each, address, port.address) for each, port in zip(asked, ports, strict=True)],
        delay(clk, source, answering, READ_CYCLES),
        multiplexer([port.data for port in ports], answering, data),
    )


@block
def input_controller(
    library: Library,
    layout: WordFormat,
    depth: int,
    clk: Wire,
    timing: Timing,
    program: Write,
    source: list[ReadPort],
    operand: Wire,
    issued: Wire,
) -> Part:
    """Fetches an operator's operand from a bank or a channel.

    `issued` marks the cycle in which `operand` is new. In other cycles it keeps its value.
    """
    valid, payload = bit(), bits(layout.payload_bits)
    choice, address = _field_wire(layout, "source"), _field_wire(layout, "address")
    arriving, fetched = bit(), word()

    @always(clk.posedge)
    def capture() -> None:
        issued.next = arriving
        if arriving:
            operand.next = fetched

    return (
        _sequencer(library, layout, depth, clk, timing, program, valid, payload),
        field(payload, layout.span("source"), choice),
        field(payload, layout.span("address"), address),
        _read(clk, valid, choice, address, source, fetched),
        delay(clk, valid, arriving, READ_CYCLES),
        capture,
    )


@block
def mode_controller(
    library: Library,
    layout: WordFormat,
    depth: int,
    clk: Wire,
    timing: Timing,
    program: Write,
    mode: Wire,
) -> Part:
    """Gives an adder or a table its instruction, along with the operands."""
    valid, payload = bit(), like(mode)
    return (
        _sequencer(library, layout, depth, clk, timing, program, valid, payload),
        delay(clk, payload, mode, READ_CYCLES + 1),
    )


@block
def output_controller(
    library: Library,
    layout: WordFormat,
    depth: int,
    clk: Wire,
    timing: Timing,
    program: Write,
    bank: list[ReadPort],
    store: list[Wire],
    keep: Wire,
    store_address: Wire,
    position: Wire,
    result: Wire | None,
    head: Wire,
) -> Part:
    """Moves words between a channel and the banks, in either direction.

    A store asks the channel for `position`, and raises one of `store` as the word arrives. A load
    puts a bank's word on `head`, which otherwise carries `result`, or zero for a station.
    """
    valid, payload = bit(), bits(layout.payload_bits)
    action, choice = _field_wire(layout, "action"), _field_wire(layout, "bank")
    address, target = like(store_address), like(choice)
    loads, stores, keeps, loading, storing = (bit() for _ in range(5))
    loaded = word()

    @always_comb
    def decode() -> None:
        loads.next = valid and action < Action.STORE
        stores.next = valid and action >= Action.STORE
        keeps.next = valid and action == Action.KEEP

    @always_comb
    def replace_result() -> None:
        head.next = loaded if loading else result

    return (
        _sequencer(library, layout, depth, clk, timing, program, valid, payload),
        field(payload, layout.span("action"), action),
        field(payload, layout.span("bank"), choice),
        field(payload, layout.span("position"), position),
        field(payload, layout.span("address"), address),
        decode,
        _read(clk, loads, choice, address, bank, loaded),
        delay(clk, loads, loading, READ_CYCLES),
        gate(loading, loaded, head) if result is None else replace_result,
        delay(clk, stores, storing, READ_CYCLES),
        delay(clk, keeps, keep, READ_CYCLES),
        delay(clk, address, store_address, READ_CYCLES),
        delay(clk, choice, target, READ_CYCLES),
        decoder(storing, target, store),
    )


def _sequencer(
    library: Library,
    layout: WordFormat,
    depth: int,
    clk: Wire,
    timing: Timing,
    program: Write,
    valid: Wire,
    payload: Wire,
) -> Part:
    wires = {"clk": clk, "timing": timing, "program": program, "valid": valid, "payload": payload}
    return library.instance(
        "sequencer", sequencer, "", library=library, layout=layout, depth=depth, **wires
    )
