"""A place where any short circuit can be made, at any point on the wave."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, starmap
from typing import NamedTuple

from voltloom.model.circuit import Component
from voltloom.model.forms import GROUND, ZERO, Linear, Scope
from voltloom.model.grid.switchgear.arc import CHOPPED_PU, CLOSED_PU, LEAKAGE_PU, burns_on
from voltloom.model.grid.terminals import PHASES, Base, phases_of
from voltloom.model.stamps import Stamps
from voltloom.model.status import Flag
from voltloom.program.builder import Value
from voltloom.program.elementary import absolute
from voltloom.program.functions import floor, gate, less, maximum, seldom, total, unless

AT_ONCE = -1.0
"""The inception angle of a fault that waits for none."""

_EPOCH = 2.0**20  # added to the numbers of steps, so that those before t = 0 are positive too

PAIRS = tuple(combinations(range(len(PHASES)), 2))


@dataclass(frozen=True)
class PointOnWave(Component):
    """Keeps, as the signal of its own name, the step in which a voltage last rose through zero.

    Angles count on from there at the grid's frequency, and so go round on a dead bus too.
    """

    node: str
    base: Base

    def stamp(self, net: Stamps) -> None:
        volts = net.v(self.node)
        net.process(self.name, lambda now: self._watch(now, now.phasor(volts)))

    def _watch(self, now: Scope, phasor: complex) -> None:
        turns = (cmath.phase(phasor) / math.tau + 0.25) % 1
        risen = now.step.state(self.name, _EPOCH + 0.5 - turns / (self.base.hz * now.step_s))
        was_positive = now.step.state(f"{self.name}.positive", float(0 < turns < 0.5))
        was_positive.next = less(0.0, now.v(self.node))
        rises = less(was_positive, was_positive.next)
        risen.next = maximum(risen, gate(_EPOCH + now.count, rises))


def is_due(now: Scope, risen: Value, degrees: Value, hz: float, steps_ahead: int = 0) -> Value:
    """1 from a step before an inception angle, since a contact acts from the middle of the next."""
    stride = hz * now.step_s
    # The zero was, on average, half a step before it was seen.
    turns = (now.count + (_EPOCH + 0.5 + steps_ahead) - risen) * stride - degrees / 360
    return maximum(less(absolute(turns - floor(turns + 0.5)), stride), less(degrees, 0.0))


class Request(NamedTuple):
    """What is asked of a fault point. A connection is wanted if its value is not zero."""

    phases: Sequence[Value]
    earth: Value
    ohms: Value
    degrees: Value


class Fault(NamedTuple):
    """A fault's connections, each 1 or 0, and each phase's conductance to their common point."""

    struck: Sequence[Value]
    earthed: Value
    siemens: Value

    @staticmethod
    def of(own: Sequence[Value], earthed: Value, request: Request, base_ohms: Value) -> Fault:
        """The fault whose first three `entries` are these."""
        siemens = 1 / maximum(request.ohms, CLOSED_PU * base_ohms)
        return Fault([less(0.0, each) for each in own], earthed, siemens)

    def moved(self, request: Request, due: Value, burning: Sequence[Value]) -> Fault:
        """A phase strikes when that is due, and goes out with its arc. The earth goes last."""
        struck = [
            maximum(gate(maximum(old, due), wanted), burns)
            for old, wanted, burns in zip(self.struck, request.phases, burning, strict=True)
        ]
        arcs = total(map(unless, self.struck, request.phases, strict=True))
        earthed = maximum(gate(1.0, request.earth), gate(self.earthed, arcs))
        return Fault(struck, earthed, self.siemens)

    def entries(self, base_ohms: Value) -> list[Value]:
        """With the common point eliminated: each phase's own conductance, then each pair's."""
        struck = self.struck
        mutual = unless(self.siemens, self.earthed) / maximum(total(struck), 1.0)
        own = self.siemens + LEAKAGE_PU / base_ohms - mutual  # so a lone phase's is not 0
        between = [gate(mutual, gate(struck[j], struck[k])) for j, k in PAIRS]
        return [*(gate(own, each) for each in struck), *between]


def drawn[V: (Linear, Value)](entries: Sequence[V], volts: Sequence[V]) -> list[V]:
    """The currents of a fault with these entries."""
    currents = [own * each for own, each in zip(entries, volts, strict=False)]
    for (j, k), mutual in zip(PAIRS, entries[len(PHASES) :], strict=True):
        currents[j] -= mutual * volts[k]
        currents[k] -= mutual * volts[j]
    return currents


@dataclass(frozen=True)
class FaultPoint(Component):
    """Each faulted phase reaches a common point through a resistance; that point may be earthed.

    The parameters `fault(POINT.a)`, `.b`, `.c` and `.g` ask for each connection, and
    `resistance(POINT)` is in ohms. A phase strikes when the `PointOnWave` named `wave` reaches
    `inception(POINT)`. Once it is no longer asked for, it goes out at its current's zero.

    A point that is `patrolled` leaves that work to a `Patrol`.
    """

    point: str
    base: Base
    wave: str
    patrolled: bool = False

    @property
    def nodes(self) -> Sequence[str]:
        return phases_of(self.point)

    @property
    def entries(self) -> list[str]:
        """The names of the states that hold `Fault.entries`."""
        pairs = (PHASES[j] + PHASES[k] for j, k in PAIRS)
        return [f"{self.name}.siemens.{phases}" for phases in (*PHASES, *pairs)]

    @property
    def flags(self) -> dict[str, Flag]:
        """By the names of their signals."""
        flags = (Flag(node, "faulted", "fault begins", "fault ends") for node in self.nodes)
        return dict(zip(self.entries, flags, strict=False))

    @property
    def parameters(self) -> dict[str, float]:
        """With their first values."""
        wanted = {f"fault({self.point}.{each})": 0.0 for each in f"{PHASES}g"}
        return wanted | {f"resistance({self.point})": 0.0, f"inception({self.point})": AT_ONCE}

    def request(self, now: Scope) -> Request:
        """Declares the parameters."""
        *phases, earth, ohms, degrees = starmap(now.step.parameter, self.parameters.items())
        return Request(phases, earth, ohms, degrees)

    def stamp(self, net: Stamps) -> None:
        currents = drawn(list(map(net.entry, self.entries)), list(map(net.v, self.nodes)))
        for node, current in zip(self.nodes, currents, strict=True):
            net.flow(f"{node}.fault", node, GROUND, current)
        net.meter(f"{self.point}.g.fault", sum(currents, ZERO))
        if not self.patrolled:
            net.process(self.name, self._operate)

    def _operate(self, now: Scope) -> None:
        base, request = self.base, self.request(now)
        earthed = now.step.state(f"{self.name}.earthed")
        own = [seldom(now.signal(name)) for name in self.flags]
        fault = Fault.of(own, seldom(earthed), request, base.ohms)
        least = (CHOPPED_PU * base.amperes) ** 2
        arcs = (f"{node}.fault" for node in self.nodes)
        burning = [burns_on(now, arc, now.i(arc), least) for arc in arcs]
        due = is_due(now, now.signal(self.wave), request.degrees, base.hz)
        fault = fault.moved(request, due, burning)
        earthed.next = fault.earthed
        for name, siemens in zip(self.entries, fault.entries(base.ohms), strict=True):
            now.assign(name, siemens)
