"""A place where any short circuit can be made, at any point on the wave."""

import cmath
import math
from dataclasses import dataclass

from voltloom.model.circuit import Component
from voltloom.model.forms import GROUND, Scope
from voltloom.model.grid.switchgear.arc import CHOPPED_PU, CLOSED_PU, LEAKAGE_PU, goes_out
from voltloom.model.grid.terminals import Base, phases_of
from voltloom.model.stamps import Stamps
from voltloom.model.status import Flag
from voltloom.program.builder import Value
from voltloom.program.elementary import absolute
from voltloom.program.functions import gate, less, maximum, select, total, unless

AT_ONCE = -1.0
"""The inception angle of a fault that waits for none."""


@dataclass(frozen=True)
class PointOnWave(Component):
    """Keeps, as the signal of its own name, the degrees since a voltage rose through zero.

    It counts at the grid's frequency between those instants, and so goes round on a dead bus too.
    """

    node: str
    base: Base

    def stamp(self, net: Stamps) -> None:
        volts = net.v(self.node)
        net.process(self.name, lambda now: self._count(now, now.phasor(volts)))

    def _count(self, now: Scope, phasor: complex) -> None:
        start = (math.degrees(cmath.phase(phasor)) + 90) % 360
        stride = 360 * self.base.hz * now.step_s
        degrees = now.step.state(self.name, (start + stride) % 360)
        was_positive = now.step.state(f"{self.name}.positive", float(0 < start < 180))
        was_positive.next = less(0.0, now.v(self.node))
        counted = degrees + stride - gate(360.0, less(360 - stride, degrees))
        # The zero was half a step ago, on average, and the next step is the one that reads this.
        degrees.next = select(less(was_positive, was_positive.next), 1.5 * stride, counted)


@dataclass(frozen=True)
class FaultPoint(Component):
    """Each faulted phase reaches a common point through a resistance; that point may be earthed.

    The parameters `fault(POINT.a)`, `.b`, `.c` and `.g` ask for each connection, and
    `resistance(POINT)` is in ohms. A phase strikes when the `PointOnWave` named `wave` reaches
    `inception(POINT)`. Once it is no longer asked for, it goes out at its current's zero.
    """

    point: str
    base: Base
    wave: str

    @property
    def flags(self) -> dict[str, Flag]:
        """By the names of their signals."""
        phases = phases_of(self.point)
        return {f"faulted({p})": Flag(p, "faulted", "fault begins", "fault ends") for p in phases}

    def stamp(self, net: Stamps) -> None:
        common, ohms = self._common, self.base.ohms
        siemens = net.parameter(f"resistance({self.point})", 0.0, lambda r: 1 / self._bounded(r))
        for node in phases_of(self.point):
            struck = net.contact(f"faulted({node})", closed=False)
            net.flow(f"{node}.fault", node, common, struck * siemens * net.v(node, common))
        earthed = net.contact(f"faulted({self.point}.g)", closed=False)
        to_earth = earthed / (CLOSED_PU * ohms) + LEAKAGE_PU / ohms
        net.flow(f"{self.point}.g.fault", common, GROUND, to_earth * net.v(common))
        net.process(self.name, self._operate)

    @property
    def _common(self) -> str:
        return f"{self.point}.fault"

    def _bounded(self, ohms: Value) -> Value:
        return maximum(ohms, CLOSED_PU * self.base.ohms)

    def _operate(self, now: Scope) -> None:
        ohms = self._bounded(now.signal(f"resistance({self.point})"))
        least_volts = CHOPPED_PU * self.base.amperes * ohms
        due = self._inception(now)
        arcs = []
        for node in phases_of(self.point):
            wanted = now.step.parameter(f"fault({node})", 0.0)
            struck = now.signal(f"faulted({node})")
            arcs.append(unless(struck, wanted))
            out = goes_out(now, f"{node}.fault", arcs[-1], now.v(node, self._common), least_volts)
            now.assign(f"faulted({node})", maximum(unless(struck, out), gate(due, wanted)))
        earth = f"faulted({self.point}.g)"
        earthed = gate(1.0, now.step.parameter(f"fault({self.point}.g)", 0.0))
        now.assign(earth, maximum(earthed, gate(now.signal(earth), total(arcs))))

    def _inception(self, now: Scope) -> Value:
        """1 from a step before the angle, since a contact acts from the middle of the next."""
        degrees = now.step.parameter(f"inception({self.point})", AT_ONCE)
        reach = 360 * self.base.hz * now.step_s
        return maximum(less(absolute(now.signal(self.wave) - degrees), reach), less(degrees, 0.0))
