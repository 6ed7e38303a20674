"""Parameters that change at given times, inside the step program and so on every engine."""

from collections.abc import Iterable
from typing import NamedTuple

from voltloom.program.builder import Builder, Signal, Value
from voltloom.program.errors import InputError, Place, suggestion
from voltloom.program.functions import equal, select
from voltloom.program.graph import Program
from voltloom.program.ops import Op


class Change(NamedTuple):
    """The parameter `name` takes this value in the step that ends at `at_s`."""

    at_s: float
    name: str
    value: float
    place: Place | None = None


def step_ending(time_s: float, step_s: float) -> float:
    """The number of the step that ends nearest to this time."""
    return float(max(round(time_s / step_s), 1))


class TimedBuilder(Builder):
    """Counts steps. A parameter with changes becomes a state, which can still be set."""

    def __init__(self, step_s: float, changes: Iterable[Change]) -> None:
        super().__init__(step_s)
        steps = self.state("solver.steps")
        steps.next = self.count = steps + 1.0
        self._parameters: list[str] = []
        self._changes: dict[str, list[tuple[float, Change]]] = {}
        for change in sorted(changes, key=lambda change: change.at_s):
            due = step_ending(change.at_s, step_s)
            self._changes.setdefault(change.name, []).append((due, change))

    def parameter(self, name: str, initial: float) -> Signal:
        self._parameters.append(name)
        if name not in self._changes:
            return super().parameter(name, initial)
        state = self.state(name, initial)
        value: Value = state
        for due, change in self._changes.pop(name):
            value = select(equal(self.count, due), change.value, value)
        state.next = value
        return self._enter(name, self.apply(Op.SELDOM, value), initial)

    def build(self) -> Program:
        for name, [(_, change), *_] in self._changes.items():
            hint = suggestion(name, self._parameters)
            raise InputError(f"there is no parameter named {name} to set{hint}", change.place)
        return super().build()
