"""Wires, and the small pieces of logic that every block is made with."""

from __future__ import annotations

from typing import Any, TypeAlias

from myhdl import Signal, always, always_comb, block, modbv

from voltloom.program.formats import WORD_BITS

Wire: TypeAlias = Any
"""A MyHDL signal."""
Part: TypeAlias = Any
"""What a MyHDL block returns: processes and blocks, in lists or alone."""


def bit() -> Wire:
    return Signal(False)


def bits(width: int) -> Wire:
    """An unsigned vector whose arithmetic wraps."""
    return Signal(modbv(0)[width:])


def word() -> Wire:
    return bits(WORD_BITS)


def like(wire: Wire) -> Wire:
    return Signal(wire.val)


@block
def connect(source: Wire, sink: Wire) -> Part:
    @always_comb
    def assign() -> None:
        sink.next = source

    return assign


@block
def field(source: Wire, span: tuple[int, int], sink: Wire) -> Part:
    """Some bits of `source`: from one below `span[0]` down to `span[1]`."""
    high, low = span

    @always_comb
    def assign() -> None:
        sink.next = source[high:low]

    return assign


@block
def gather(sources: list[Wire], array: list[Wire]) -> Part:
    """Copies wires into an array. A process can index an array, but not a list of ports."""
    return [connect(source, sink) for source, sink in zip(sources, array, strict=True)]


@block
def register(clk: Wire, source: Wire, sink: Wire) -> Part:
    @always(clk.posedge)
    def load() -> None:
        sink.next = source

    return load


@block
def delay(clk: Wire, source: Wire, sink: Wire, cycles: int) -> Part:
    """`sink` is `source` as it was `cycles` clocks ago."""
    chain = [source, *(like(source) for _ in range(cycles - 1)), sink]
    stages = []
    for index in range(cycles):
        stages.append(register(clk, chain[index], chain[index + 1]))
    return stages


@block
def multiplexer(sources: list[Wire], select: Wire, chosen: Wire) -> Part:
    """One of `sources`. A `select` past their end gives the last."""
    padded = sources + sources[-1:] * ((1 << len(select)) - len(sources))
    choice = [like(chosen) for _ in padded]

    @always_comb
    def choose() -> None:
        chosen.next = choice[select]

    return gather(padded, choice), choose


@block
def _either(left: Wire, right: Wire, merged: Wire) -> Part:
    @always_comb
    def assign() -> None:
        merged.next = left | right

    return assign


@block
def merge(sources: list[Wire], merged: Wire) -> Part:
    """The OR of `sources`, which is the one that is not zero when they take turns."""
    if len(sources) == 1:
        return connect(sources[0], merged)
    partial = [sources[0], *(like(merged) for _ in sources[2:]), merged]
    gates = []
    for index in range(1, len(sources)):
        gates.append(_either(partial[index - 1], sources[index], partial[index]))
    return gates


@block
def gate(condition: Wire, source: Wire, sink: Wire) -> Part:
    """As many low bits of `source` as `sink` holds while `condition` is high, and else zero."""
    width = len(sink)

    @always_comb
    def whole() -> None:
        sink.next = source if condition else 0

    @always_comb
    def low_bits() -> None:
        sink.next = source[width:0] if condition else 0

    return whole if len(source) == width else low_bits


@block
def pick(conditions: list[Wire], sources: list[Wire], chosen: Wire) -> Part:
    """The source whose condition is high, or zero. At most one may be."""
    gated = [like(chosen) for _ in sources]
    return list(map(gate, conditions, sources, gated)), merge(gated, chosen)


@block
def _match(enable: Wire, index: Wire, value: int, line: Wire) -> Part:
    @always_comb
    def assign() -> None:
        line.next = enable and index == value

    return assign


@block
def decoder(enable: Wire, index: Wire, lines: list[Wire]) -> Part:
    """Raises line number `index` while `enable` is high."""
    return [_match(enable, index, value, line) for value, line in enumerate(lines)]
