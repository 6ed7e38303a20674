"""Slow work: many like instances take turns at one body, so that a step pays for one of them.

>>> from voltloom.program import Builder
>>> step = Builder(step_s=25e-6)
>>> demands = [step.input(f"demand{k}") for k in range(30)]
>>> rota = Rota(Clock(step, "clock", rate_hz=1000.0), "lags", count=30)
>>> for turn in rota:
...     level = turn.state("level")
...     gain = turn.setting("gain", (0.01 * (k + 1) for k in range(30)))
...     level.next = level + gain * (turn.pick("demand", demands) - level)
>>> step.output("level7", level.of(7))

The loop's body is traced once for each copy that is needed: here once, as a millisecond has 40
steps. Values that differ between instances are given as iterables, which are consumed only once.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat

from voltloom.program.builder import Builder, Signal, Table, Value
from voltloom.program.errors import InputError
from voltloom.program.functions import floor, less, minimum, select, unless

_ROUNDING = 1e-9


class Clock:
    """Ticks at a rate that need not divide the step's, each time at the nearest step.

    `ticks` counts them from 0 at the first step, and `elapsed` counts the steps since the last.
    There are at least `steps` between two.
    """

    def __init__(self, step: Builder, name: str, rate_hz: float) -> None:
        assert step.step_s, "a clock needs the length of a step"
        self.step, self.step_s, self.rate_hz = step, step.step_s, rate_hz
        stride = rate_hz * step.step_s
        self.steps = math.floor(1 / stride + _ROUNDING)
        phase = step.state(f"{name}.phase", stride / 2)
        self.ticks, self.elapsed = step.state(f"{name}.ticks"), step.state(f"{name}.elapsed")
        tick = floor(phase + stride)
        phase.next = phase + stride - tick
        self.ticks.next = self.ticks + tick
        self.elapsed.next = unless(self.elapsed + 1.0, tick)


class Board:
    """Signals that are posted in every step, so that a body can read any of them, a step late."""

    def __init__(self, step: Builder, name: str, signals: Iterable[Value]) -> None:
        posted = list(signals)
        self._table = step.table(name, map(step.initial_value, posted))
        for position, signal in enumerate(posted):
            if isinstance(signal, Signal):
                self._table.write(position, signal)

    def read(self, position: Value) -> Signal:
        return self._table.read(position)


class Rota:
    """Serves each of `count` instances once for each tick. Iterating gives each body's `Turn`.

    A body serves consecutive instances in consecutive steps, and whole runs of `together` of them.
    """

    def __init__(self, clock: Clock, name: str, count: int, together: int = 1) -> None:
        if clock.steps < together:
            longest = 1e6 / (clock.rate_hz * together)
            raise InputError(f"{name}: the step must be {math.floor(longest)} us or less")
        self.clock, self.name, self.count = clock, name, count
        self.per_body = clock.steps // together * together
        self.size = 1 << max(count - 1, 1).bit_length()
        self._tables: dict[str, Table] = {}
        self._settings: dict[str, Callable[[Value], Value]] = {}
        self._boards: dict[str, Board] = {}

    def __iter__(self) -> Iterator[Turn]:
        for first in range(0, self.count, self.per_body):
            yield Turn(self, range(first, min(first + self.per_body, self.count)))

    def wait_s(self, instance: int) -> float:
        """How long after each tick this instance is served."""
        return instance % self.per_body * self.clock.step_s

    def table(self, name: str, rows: Iterable[Iterable[float]]) -> Table:
        """The table of this name, which at the first call is made of a row for each instance."""
        if name not in self._tables:
            listed = [list(row) for row, _ in zip(rows, range(self.count), strict=False)]
            listed += listed[-1:] * (self.size - self.count)
            words = (word for column in zip(*listed, strict=True) for word in column)
            self._tables[name] = self.clock.step.table(f"{self.name}.{name}", words)
        return self._tables[name]

    def setting(self, name: str, values: Iterable[float]) -> Callable[[Value], Value]:
        """From an instance to its value. Values that are equal, or count up, need no table."""
        if name not in self._settings:
            listed = list(values)
            if len(set(listed)) == 1:
                self._settings[name] = lambda _: listed[0]
            elif all(value == listed[0] + k for k, value in enumerate(listed)):
                self._settings[name] = lambda index: index + listed[0]
            else:
                self._settings[name] = self.table(name, zip(listed)).read
        return self._settings[name]

    def board(self, name: str, signals: Iterable[Value]) -> Board:
        if name not in self._boards:
            self._boards[name] = Board(self.clock.step, f"{self.name}.{name}", signals)
        return self._boards[name]


class Turn:
    """One body, which in this step serves the instance numbered `index`, of its `instances`.

    In the steps that are left over it works on a spare word of each table. If the tables are
    full, it works on its last instance again, and the results are dropped.
    """

    def __init__(self, rota: Rota, instances: range) -> None:
        self.rota, self.instances = rota, instances
        self._keeps: Value = 1.0
        due = rota.clock.elapsed + instances.start
        if rota.count == rota.size:
            self.index = minimum(due, instances[-1])
            self._keeps = less(due, instances.stop)
        elif instances.stop == rota.count:
            self.index = minimum(due, rota.count)
        else:
            self.index = select(less(due, instances.stop), due, rota.count)

    def setting(self, name: str, values: Iterable[float]) -> Value:
        """The instance's own constant."""
        return self.rota.setting(name, values)(self.index)

    def pick(self, name: str, signals: Iterable[Value]) -> Signal:
        """The instance's own signal, as it was a step ago."""
        return self.rota.board(name, signals).read(self.index)

    def state(self, name: str, initial: Iterable[float] | None = None) -> Cell:
        """A value that the instance keeps from turn to turn. It starts as 0, unless given."""
        rows = zip(repeat(0.0) if initial is None else initial)
        return Cell(self.rota.table(name, rows), self.index, self._keeps)

    def delay(self, name: str, value: Value, pasts: Iterable[Sequence[float]]) -> Signal:
        """What `value` was as many turns ago as each past is long: a power of two, oldest first."""
        table = self.rota.table(name, pasts)
        cell = Cell(table, self.rota.clock.ticks * self.rota.size + self.index, self._keeps)
        cell.next = value
        return cell


class Cell(Signal):
    """An instance's state as its turn finds it. Assign to `next`, once, what the turn leaves."""

    __slots__ = ("_index", "_keeps", "_next", "_table")

    def __init__(self, table: Table, index: Value, keeps: Value) -> None:
        found = table.read(index)
        super().__init__(found.builder, found.node)
        self._table, self._index, self._keeps = table, index, keeps
        self._next: Value = found

    @property
    def next(self) -> Value:
        return self._next

    @next.setter
    def next(self, value: Value) -> None:
        self._next = value
        self._table.write(self._index, select(self._keeps, value, self))

    def of(self, instance: Value) -> Signal:
        """The same state of any instance, as this step finds it."""
        return self._table.read(instance)
