"""A generator as the network sees it: three EMFs in star, behind a constant impedance."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from voltloom.model.circuit import Component
from voltloom.model.components import Sine
from voltloom.model.forms import GROUND, Context, Expression, Linear, weighted_sum
from voltloom.model.grid.terminals import Base, Terminal, phases_of
from voltloom.model.stamps import Stamps
from voltloom.program.builder import Value
from voltloom.program.functions import total


@dataclass(frozen=True)
class Stator:
    """Impedances per unit on `rating`, which is itself per unit of the grid's base.

    `neutral_ohms` is None for a star point that is not earthed. `assumed_resistance` is the part
    of each resistance that no data gave.
    """

    rating: float
    subtransient: complex
    transient: complex
    zero: complex
    neutral_ohms: complex | None = 0j
    assumed_resistance: float = 0.0

    def base(self, terminal: Terminal) -> Base:
        return replace(terminal.base, mva=terminal.base.mva * self.rating)

    def to_earth(self, terminal: Terminal) -> complex | None:
        """The zero-sequence impedance with the neutral's in it, if there is a path to earth."""
        if self.neutral_ohms is None:
            return None
        return self.zero + 3 * self.neutral_ohms / self.base(terminal).ohms

    def stamp(self, net: Stamps, terminal: Terminal, emfs: Sequence[Linear]) -> list[Linear]:
        """Writes the windings, with these EMFs in volts. Returns the amperes that they deliver."""
        base, names = self.base(terminal), phases_of(f"{terminal.name}.stator")
        star = GROUND if self.neutral_ohms == 0 else f"{terminal.name}.neutral"
        ends = list(zip(names, terminal.nodes, strict=True))
        currents = [net.branch(name, star, node) for name, node in ends]
        rates = [net.rate(f"i({name})", i) for name, i in zip(names, currents, strict=True)]

        def across(ohms: complex, phases: Sequence[int]) -> Linear:
            resistive = [(ohms.real, currents[k]) for k in phases]
            inductive = [(ohms.imag / base.radians_s, rates[k]) for k in phases]
            return weighted_sum(resistive + inductive)

        mutual = across((self.zero - self.subtransient) / 3 * base.ohms, range(3))
        for k, current in enumerate(currents):
            net.drop(current, across(self.subtransient * base.ohms, [k]) + mutual - emfs[k])
            terminal.meter(net, k, -current)
        if self.neutral_ohms:
            net.drop(net.branch(star, GROUND, star), across(self.neutral_ohms, range(3)))
        return currents


@dataclass(frozen=True)
class Generator(Component):
    """What all kinds have. It starts by delivering `power` at `voltage`, on its own rating."""

    terminal: Terminal
    stator: Stator
    voltage: complex
    power: complex

    @property
    def base(self) -> Base:
        return self.stator.base(self.terminal)

    def behind(self, impedance: complex) -> complex:
        """The power flow's voltage behind this impedance."""
        return self.voltage + impedance * (self.power / self.voltage).conjugate()

    def probes(self) -> dict[str, Expression]:
        """By name, such as `speed(gen2)`."""
        return {f"pe({self.name})": self._electrical_power}

    def _electrical_power(self, now: Context) -> Value:
        ends = zip(self.terminal.nodes, phases_of(f"{self.name}.stator"), strict=True)
        return total(now.v(node) * now.i(winding) for node, winding in ends) * (
            1e-6 / self.base.mva
        )


@dataclass(frozen=True)
class FixedSource(Generator):
    """A generator with no dynamic data, or an infinite bus: its EMF never changes."""

    def stamp(self, net: Stamps) -> None:
        peak, radians = cmath.polar(self.behind(self.stator.subtransient) * self.base.volts)
        emfs = []
        for k, name in enumerate(phases_of(f"{self.name}.emf")):
            degrees = math.degrees(radians) + 90 - 120 * k
            emfs.append(net.source(name, Sine(0.0, peak, self.base.hz, phase_deg=degrees)))
        self.stator.stamp(net, self.terminal, emfs)

    def probes(self) -> dict[str, Expression]:
        emf = self.behind(self.stator.subtransient - self.stator.assumed_resistance)
        return super().probes() | {
            f"angle({self.name})": lambda _: math.degrees(cmath.phase(emf)),
            f"speed({self.name})": lambda _: 1.0,
        }
