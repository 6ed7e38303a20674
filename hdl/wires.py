"""Wires, and the small pieces of logic that every block is made with."""

from typing import Any

from myhdl import Signal, always, always_comb, block, modbv

from voltloom.program.formats import WORD_BITS

type Wire = Any
"""A MyHDL signal."""
type Part = Any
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
def register(clk: Wire, source: Wire, sink: Wire) -> Part:
    @always(clk.posedge)
    def load() -> None:
        sink.next = source

    return load


@block
def replica(clk: Wire, source: Wire, sink: Wire) -> Part:
    """A register that synthesis must not merge with its like, so that each has few loads."""
    top_bit = len(sink) - 1  # noqa: F841

    @always(clk.posedge)
    def load() -> None:
        sink.next = source

    sink.driven = "wire"
    return load


# Vivado and Quartus heed the attributes of the register, and Yosys that of the process.
replica.verilog_code = """\
(* keep = "true", dont_merge *) reg [$top_bit:0] ${sink}_copy; initial ${sink}_copy = 0;
(* keep *) always @(posedge $clk) ${sink}_copy <= $source;
assign $sink = ${sink}_copy;
"""


@block
def delay(clk: Wire, source: Wire, sink: Wire, cycles: int) -> Part:
    """`sink` is `source` as it was `cycles` clocks ago."""
    chain = [source, *(like(source) for _ in range(cycles - 1)), sink]
    stages = []
    for index in range(cycles):
        stages.append(register(clk, chain[index], chain[index + 1]))
    return stages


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
def _gate(condition: Wire, source: Wire, sink: Wire) -> Part:
    @always_comb
    def assign() -> None:
        sink.next = source if condition else 0

    return assign


@block
def pick(conditions: list[Wire], sources: list[Wire], chosen: Wire) -> Part:
    """The source whose condition is high, or zero. At most one may be."""
    gated = [like(chosen) for _ in sources]
    return list(map(_gate, conditions, sources, gated, strict=True)), merge(gated, chosen)


@block
def match(enable: Wire, index: Wire, value: int, line: Wire) -> Part:
    """Raises `line` while `enable` is high and `index` is `value`."""
    value = int(value)  # MyHDL converts plain integers only

    @always_comb
    def assign() -> None:
        line.next = enable and index == value

    return assign


@block
def decoder(enable: Wire, index: Wire, lines: list[Wire]) -> Part:
    """Raises line number `index` while `enable` is high."""
    return [match(enable, index, value, line) for value, line in enumerate(lines)]
