"""One mechanism for many fault points, of which nearly all are idle at any time.

It visits a point in each step. It goes at once to one whose connections are changed, and stays
while that waits for its angle or its current's zero. What a point then costs is little more than
the tables that lead to and from the patrol.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import batched

from voltloom.model.circuit import Component
from voltloom.model.forms import Scope
from voltloom.model.grid.switchgear.arc import CHOPPED_PU, burns_on
from voltloom.model.grid.switchgear.fault import Fault, FaultPoint, Request, drawn, is_due
from voltloom.model.grid.terminals import PHASES
from voltloom.model.stamps import Stamps
from voltloom.model.status import status_bits, status_word
from voltloom.program.builder import Signal, StateSignal, Value
from voltloom.program.functions import equal, gate, less, maximum, select, unless
from voltloom.program.turns import Board, Cell

MOST_POINTS = 64
"""On one round."""

FEW_POINTS = 16
"""So many can each have a mechanism of their own."""

_LATE = 2
"""The steps that are lost on the way to the patrol and back. It looks ahead by as many."""

_SETTLED = _LATE + 2  # steps after a change, until it has three samples of the new currents
_PATIENCE = 1.25  # cycles at one point. An offset current may have no zero for long


@dataclass(frozen=True)
class Patrol(Component):
    """Works these points, and reports them to the list of events."""

    points: Sequence[FaultPoint]

    def stamp(self, net: Stamps) -> None:
        net.status(f"{self.name}.status", (), *(list(p.flags.values()) for p in self.points))
        net.process(self.name, lambda now: _Visit(now, self.name, self.points).run())


def patrolled(
    points: Sequence[FaultPoint], timed: Collection[str]
) -> tuple[list[FaultPoint], list[Patrol]]:
    """The points, and their patrols. One with a `timed` parameter keeps its own mechanism."""
    idle = [point for point in points if point.parameters.keys().isdisjoint(timed)]
    if len(idle) <= FEW_POINTS:
        return list(points), []
    shared = {point.name: replace(point, patrolled=True) for point in idle}
    rounds = batched(shared.values(), MOST_POINTS, strict=False)
    patrols = [Patrol(f"faults.patrol{n}", each) for n, each in enumerate(rounds)]
    return [shared.get(point.name, point) for point in points], patrols


class _Visit:
    """One step's work, for the point that is numbered `_at`, whose bus is numbered `_bus`."""

    def __init__(self, now: Scope, name: str, points: Sequence[FaultPoint]) -> None:
        self._now, self._name, self._points = now, name, points
        self._at, self._stay = self._state("point"), self._state("stay")
        self._hz = points[0].base.hz
        self._bases = {point.wave: point.base for point in points}
        buses = (list(self._bases).index(point.wave) for point in points)
        self._bus = self._setting("bus", buses, self._at)

    def run(self) -> None:
        request, caller = self._requests()
        base_ohms = self._setting("base_ohms", (b.ohms for b in self._bases.values()), self._bus)
        entries = [self._cell(f"siemens{n}") for n in range(len(self._points[0].entries))]
        earthed = self._cell("earthed")
        before = Fault.of(entries[: len(PHASES)], earthed, request, base_ohms)
        after = before.moved(request, self._is_due(request.degrees), self._burning(entries))
        earthed.next = after.earthed
        for n, siemens in enumerate(after.entries(base_ohms)):
            entries[n].next = siemens
            for k, point in enumerate(self._points):
                self._now.assign(point.entries[n], entries[n].of(k))

        struck = status_word(after.struck)
        is_unchanged = equal(struck, status_word(before.struck))
        report = self._state("report")  # a step late, as the entries are
        report.next = unless(struck + status_word([], self._at + 1.0), is_unchanged)
        self._now.assign(f"{self._name}.status", report)
        self._move_on(caller, equal(struck, status_word(request.phases)), is_unchanged)

    def _requests(self) -> tuple[Request, Value]:
        """This point's request, and the number, from 1, of any point that has a new one."""
        requests = [point.request(self._now) for point in self._points]
        words = [status_word([*each.phases, each.earth]) for each in requests]
        heard = self._cell("heard")
        heard.next = self._pick("wanted", words, self._at)
        calls = [unless(k + 1.0, equal(word, heard.of(k))) for k, word in enumerate(words)]
        *phases, earth = status_bits(heard.next, len(PHASES) + 1)
        ohms = self._pick("ohms", (each.ohms for each in requests), self._at)
        degrees = self._pick("degrees", (each.degrees for each in requests), self._at)
        return Request(phases, earth, ohms, degrees), _largest(calls)

    def _is_due(self, degrees: Value) -> Value:
        risen = self._pick("waves", map(self._now.signal, self._bases), self._bus)
        return is_due(self._now, risen, degrees, self._hz, steps_ahead=1)  # until it is read back

    def _burning(self, entries: Sequence[Value]) -> list[Value]:
        now, points = self._now, self._points
        squares = ((CHOPPED_PU * base.amperes) ** 2 for base in self._bases.values())
        least = self._setting("least", squares, self._bus)
        volts = [
            self._pick(f"volts.{phase}", (now.v(point.nodes[k]) for point in points), self._at)
            for k, phase in enumerate(PHASES)
        ]
        burning = []
        for phase, own, amperes in zip(PHASES, entries, drawn(entries, volts), strict=False):
            last = self._state(f"{phase}.last")
            last.next = amperes
            foreseen = amperes + _LATE * (amperes - last)
            burns = burns_on(now, f"{self._name}.{phase}", foreseen, least)
            burning.append(gate(maximum(burns, less(self._stay, _SETTLED)), own))
        return burning

    def _move_on(self, caller: Value, is_done: Value, is_unchanged: Value) -> None:
        at, stay = self._at, self._stay
        stays = unless(less(stay, _PATIENCE / (self._hz * self._now.step_s)), is_done)
        following = gate(at + 1.0, less(at, len(self._points) - 1))
        at.next = select(caller, caller - 1.0, select(stays, at, following))
        stay.next = gate(gate(stay + 1.0, is_unchanged), equal(at.next, at))

    def _state(self, name: str) -> StateSignal:
        return self._now.step.state(f"{self._name}.{name}")

    def _cell(self, name: str) -> Cell:
        table = self._now.step.table(f"{self._name}.{name}", [0.0] * len(self._points))
        return Cell(table, self._at, 1.0)

    def _setting(self, name: str, values: Iterable[float], index: Value) -> Signal:
        return self._now.step.table(f"{self._name}.{name}", values).read(index)

    def _pick(self, name: str, signals: Iterable[Value], index: Value) -> Signal:
        return Board(self._now.step, f"{self._name}.{name}", signals).read(index)


def _largest(values: Sequence[Value]) -> Value:
    """As a tree, which a chain of 64 would be far deeper than."""
    middle = len(values) // 2
    return maximum(_largest(values[:middle]), _largest(values[middle:])) if middle else values[0]
