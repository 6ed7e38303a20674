"""Transposed lines, as coupled pi sections or with travelling waves, and series capacitors."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from voltloom.model.circuit import Component
from voltloom.model.forms import Linear, weighted_sum
from voltloom.model.grid.equipment.data import LineData
from voltloom.model.grid.equipment.elements import (
    NOTHING,
    Impedance,
    Phases,
    added,
    between,
    capacitance,
    series,
    shunt,
    star,
)
from voltloom.model.grid.equipment.followers import cancel_resistance
from voltloom.model.grid.equipment.loads import Admittance
from voltloom.model.grid.equipment.longlines import Totals, totals
from voltloom.model.grid.terminals import Base, Terminal, phases_of
from voltloom.model.stamps import Stamps
from voltloom.program.functions import clamp

NEAREST_END = 1e-3
"""A point along a line keeps this share of it, or of its section, from each end."""

_MODES = {"alpha": (2.0, -1.0, -1.0), "beta": (0.0, 1.0, -1.0), "zero": (1.0, 1.0, 1.0)}

_Nodes = Sequence[str]


@dataclass(frozen=True)
class Line(Component):
    """It starts with these `voltages` at its ends, per unit.

    With a `position`, it has the nodes `NAME.along.a` and so on, that far from its first end.
    """

    ends: tuple[Terminal, Terminal]
    data: LineData
    voltages: tuple[complex, complex]
    position: float | None = None

    def check(self) -> None:
        inside = self.position is None or 0 < self.position < 1
        self.require(inside, f"a position along it is between 0 and 1, not {self.position}")

    @property
    def base(self) -> Base:
        return self.ends[0].base

    def stamp(self, net: Stamps) -> None:
        base, conducted = self.base, self._conductors(net)
        for k, at in enumerate(self.ends):
            siemens, volts = self.data.shunts[k] / base.ohms, self.voltages[k] * base.volts
            beside = Admittance(star(at.nodes), siemens, volts, base.radians_s)
            drawn = added(conducted[k], beside.stamp(net, f"{at.name}.shunt"))
            for phase, current in enumerate(drawn):
                at.meter(net, phase, current)

    @abstractmethod
    def _conductors(self, net: Stamps) -> tuple[Phases, Phases]:
        """Writes the line itself, and gives the currents into each end."""

    @property
    def _along(self) -> _Nodes:
        return phases_of(f"{self.name}.along")

    def _totals(self) -> tuple[Totals, Totals]:
        """Of the positive and the zero sequence."""
        line = self.data
        if line.is_one_section:
            return Totals(line.z1, line.b1), Totals(line.z0, line.b0)
        positive, zero = totals(line, line.z1, line.b1), totals(line, line.z0, line.b0)
        assert positive
        assert zero
        return positive, zero


@dataclass(frozen=True)
class PiLine(Line):
    """Equal pi sections. Along a single inductive one, the parameter `position(NAME)` is live."""

    def _conductors(self, net: Stamps) -> tuple[Phases, Phases]:
        count, (positive, zero) = self.data.sections, self._totals()
        inner = [phases_of(f"{self.name}.joint{n}") for n in range(1, count)]
        joints = [self.ends[0].nodes, *inner, self.ends[1].nodes]
        charging = []
        for n, nodes in enumerate(joints):
            share = (1.0 if 0 < n < count else 0.5) / count / self.base.ohms
            siemens = share * positive.charging, share * zero.charging
            charging.append(self._charging(net, f"{self.name}.charging{n}", nodes, *siemens))

        whole = Impedance(positive.impedance, zero.impedance, self.base.radians_s)
        impedance = whole.scaled(self.base.ohms / count)
        tapped, fraction = divmod(self.position * count, 1) if self.position else (None, 0.0)
        currents = []
        for n, (near, far) in enumerate(pairwise(joints)):
            name = f"{self.name}.series{n}"
            if n == tapped:
                currents += self._tapped(net, name, near, far, impedance, fraction)
            else:
                currents.append(self._section(net, name, near, far, impedance))
        return added(charging[0], currents[0]), added(charging[-1], [-i for i in currents[-1]])

    def _charging(self, net: Stamps, name: str, nodes: _Nodes, b1: float, b0: float) -> Phases:
        radians_s = self.base.radians_s
        if b1 <= 0:  # an equivalent's negative charging is a reactor
            return shunt(net, name, star(nodes), 1j * b1, radians_s)
        return capacitance(net, name, nodes, b1 / radians_s, b0 / radians_s)

    def _tapped(
        self, net: Stamps, name: str, near: _Nodes, far: _Nodes, whole: Impedance, fraction: float
    ) -> list[Phases]:
        parts = (name, near, self._along), (f"{name}.beyond", self._along, far)
        if self.data.is_one_section and min(whole.positive.real, whole.positive.imag) >= 0:
            live = net.parameter(
                f"position({self.name})", fraction, lambda x: clamp(x, NEAREST_END, 1 - NEAREST_END)
            )
            shares = zip(parts, (live, 1.0 - live), strict=True)
            return [self._section(net, *part, whole, share) for part, share in shares]
        fixed = min(max(fraction, NEAREST_END), 1 - NEAREST_END)
        sizes = zip(parts, (fixed, 1 - fixed), strict=True)
        return [self._section(net, *part, whole.scaled(size)) for part, size in sizes]

    def _section(
        self,
        net: Stamps,
        name: str,
        near: _Nodes,
        far: _Nodes,
        impedance: Impedance,
        share: Linear | float = 1.0,
    ) -> Phases:
        excess = max(-2 * impedance.positive.real, 0.0)
        passive = impedance._replace(positive=impedance.positive + excess)
        currents = series(net, name, between(list(zip(near, far, strict=True))), passive, share)
        if excess:
            amperes = (self.voltages[0] - self.voltages[1]) / self.data.z1 * self.base.amperes
            cancel_resistance(net, f"{name}.source", currents, excess, passive.radians_s, amperes)
        return currents


@dataclass(frozen=True)
class WaveLine(Line):
    """Bergeron's method for each of Clarke's modes. A position splits it into two such lines."""

    def _conductors(self, net: Stamps) -> tuple[Phases, Phases]:
        near, far = (at.nodes for at in self.ends)
        if self.position is None:
            return self._stretch(net, self.name, (near, far), 1.0)
        first = self._stretch(net, f"{self.name}.before", (near, self._along), self.position)
        second = self._stretch(net, f"{self.name}.beyond", (self._along, far), 1 - self.position)
        return first[0], second[1]

    def _stretch(
        self, net: Stamps, name: str, ends: tuple[_Nodes, _Nodes], share: float
    ) -> tuple[Phases, Phases]:
        positive, zero = self._totals()
        near = far = NOTHING
        for mode, weights in _MODES.items():
            whole = zero if mode == "zero" else positive
            part = Totals(share * whole.impedance, share * whole.charging)
            first, second = self._mode(net, f"{name}.{mode}", ends, weights, part)
            near = added(near, [weight * first for weight in weights])
            far = added(far, [weight * second for weight in weights])
        return near, far

    def _mode(
        self,
        net: Stamps,
        name: str,
        ends: tuple[_Nodes, _Nodes],
        weights: Sequence[float],
        whole: Totals,
    ) -> list[Linear]:
        """A quarter of the resistance is at each end. The half in the middle reflects a little."""
        ohms = self.base.ohms * sum(weight**2 for weight in weights)
        surge, quarter = ohms * whole.surge_impedance, ohms * whole.impedance.real / 4
        passing = surge / (surge + quarter)
        currents, leaving = [], []
        for end, nodes in zip(("from", "to"), ends, strict=True):
            currents.append(net.winding(f"{name}.{end}", dict(zip(nodes, weights, strict=True))))
            voltage = weighted_sum(zip(weights, map(net.v, nodes), strict=True))
            leaving.append(voltage + (surge - quarter) * currents[-1])
        travel_s = whole.radians / self.base.radians_s
        for k, wave in enumerate(("returning_wave", "travelling_wave")):
            sent = passing * leaving[1 - k] + (1 - passing) * leaving[k]
            arriving = net.delay(f"{name}.{wave}", sent, travel_s)
            net.drop(currents[k], (surge + quarter) * currents[k] + arriving)
        return currents
