"""Resistors, inductors and capacitors. Currents flow from node `a` to node `b`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from voltloom.model.circuit import Component
from voltloom.model.forms import weighted_sum
from voltloom.model.stamps import Stamps

# Windings with no leakage at all have a singular inductance matrix.
_TIGHTEST_COUPLING = 1 - 1e-9


@dataclass(frozen=True)
class TwoTerminal(Component):
    """A component between two nodes."""

    a: str
    b: str


@dataclass(frozen=True)
class Assembly(TwoTerminal):
    """The name and the terminals of a device that other components make up.

    Its current is the weighted sum of these `parts`' currents.
    """

    parts: Mapping[str, float]

    def stamp(self, net: Stamps) -> None:
        net.meter(self.name, weighted_sum((w, net.i(part)) for part, w in self.parts.items()))


@dataclass(frozen=True)
class Resistor(TwoTerminal):
    """v = R i. Zero ohms is an ideal short."""

    ohms: float

    def stamp(self, net: Stamps) -> None:
        if self.ohms:
            net.flow(self.name, self.a, self.b, net.v(self.a, self.b) / self.ohms)
        else:
            net.branch(self.name, self.a, self.b)


@dataclass(frozen=True)
class Capacitor(TwoTerminal):
    """i = C dv/dt. `ic` is its voltage when the run starts from given conditions."""

    farads: float
    ic: float | None = None

    def check(self) -> None:
        self.require(self.farads >= 0, f"a capacitance cannot be negative ({self.farads:g} F)")

    def stamp(self, net: Stamps) -> None:
        dv_dt = net.rate(f"v({self.name})", net.v(self.a, self.b), self.ic)
        net.flow(self.name, self.a, self.b, self.farads * dv_dt)


@dataclass(frozen=True)
class Inductor(TwoTerminal):
    """v = L di/dt + R i. `ic` is its current when the run starts from given conditions."""

    henries: float
    ic: float | None = None
    series_ohms: float = 0.0

    def check(self) -> None:
        self.require(self.henries >= 0, f"an inductance cannot be negative ({self.henries:g} H)")

    def stamp(self, net: Stamps) -> None:
        i = net.branch(self.name, self.a, self.b)
        di_dt = net.rate(f"i({self.name})", i, self.ic)
        net.drop(i, self.henries * di_dt + self.series_ohms * i)


@dataclass(frozen=True)
class Coupling(Component):
    """Mutual inductance M = k sqrt(L1 L2) between two inductors, dotted at their nodes `a`."""

    first: str
    second: str
    k: float

    def check(self) -> None:
        self.require(abs(self.k) <= 1, f"a coupling must be between -1 and 1, not {self.k:g}")
        self.require(self.first.lower() != self.second.lower(), "it couples an inductor to itself")

    def stamp(self, net: Stamps) -> None:
        first, second = net.component(self.first, Inductor), net.component(self.second, Inductor)
        k = math.copysign(min(abs(self.k), _TIGHTEST_COUPLING), self.k)
        mutual = k * math.sqrt(first.henries * second.henries)
        for one, other in (first, second), (second, first):
            net.drop(net.i(one.name), mutual * net.rate(f"i({other.name})", net.i(other.name)))
