"""Loads and shunts, and the infeeds that negative ones stand for."""

from dataclasses import dataclass, field

from voltloom.model.circuit import Component
from voltloom.model.forms import GROUND, Scope
from voltloom.model.grid.equipment.elements import (
    Impedance,
    Pairs,
    Phases,
    added,
    between,
    flows,
    oppose,
    series,
    shunt,
    star,
)
from voltloom.model.grid.equipment.followers import BANDWIDTH, Law, Phasor, follow
from voltloom.model.grid.equipment.options import LoadOptions
from voltloom.model.grid.terminals import Terminal
from voltloom.model.stamps import Stamps
from voltloom.program.builder import Value
from voltloom.program.functions import clamp, maximum

FADES_BETWEEN = (1.2, 1.5)
"""An infeed's source falls to nothing between these multiples of its voltage at the start."""


@dataclass(frozen=True)
class Admittance:
    """Siemens across each of three pairs of nodes, whose first starts at the peak phasor `volts`.

    `model` says what stays constant as the voltage changes, down to `low` times `volts`.
    """

    pairs: Pairs
    siemens: complex
    volts: complex
    radians_s: float
    model: str = "impedance"
    low: float = 1.0

    def stamp(self, net: Stamps, name: str) -> Phases:
        """Returns the currents that it draws."""
        if not self.siemens or (self.siemens.real >= 0 and self.model == "impedance"):
            return shunt(net, name, self.pairs, self.siemens, self.radians_s)
        ohms = 1 / self.siemens if self.siemens.real >= 0 else 1 / abs(self.siemens)
        currents = series(net, name, between(self.pairs), Impedance(ohms, ohms, self.radians_s))
        sensed = [net.v(a, b) for a, b in self.pairs]
        law, start = self._law(name, ohms), (1 - ohms * self.siemens) * self.volts
        oppose(net, currents, follow(net, f"{name}.source", sensed, self.radians_s, law, start))
        return currents

    def _law(self, name: str, ohms: complex) -> Law:
        """The source behind these ohms that draws the current wanted."""

        def source(now: Scope, voltage: Phasor) -> Phasor:
            level = voltage.squared * abs(self.volts) ** -2
            size = self._size(now, name, level)
            if self.siemens.real >= 0:
                return voltage.scaled(1.0 - size)
            drop = voltage.times(ohms * self.siemens).scaled(size)
            # Cut off from the grid, a source that followed its own voltage would grow for ever.
            first, last = (multiple**2 for multiple in FADES_BETWEEN)
            fade = clamp((last - level) / (last - first), 0.0, 1.0)
            return Phasor(voltage.real - drop.real, voltage.imag - drop.imag).scaled(fade)

        return source

    def _size(self, now: Scope, name: str, level: Value) -> Value:
        """The admittance over its first value. It seeks 1/v or 1/v^2, with no root or division."""
        if self.model == "impedance":
            return 1.0
        size = now.step.state(f"{name}.size", 1.0)
        held = (size if self.model == "power" else size * size) * maximum(level, self.low**2)
        size.next = maximum(size + BANDWIDTH * self.radians_s * now.step_s * (1.0 - held), 0.0)
        return size


@dataclass(frozen=True)
class Load(Component):
    """A star of admittances, which starts at `voltage`. Both are per unit."""

    terminal: Terminal
    admittance: complex
    voltage: complex
    options: LoadOptions = field(default_factory=LoadOptions)

    def stamp(self, net: Stamps) -> None:
        at, options, base = self.terminal, self.options, self.terminal.base
        point = GROUND if options.earthing == "solid" else f"{at.name}.neutral"
        drawn = Admittance(
            star(at.nodes, point),
            self.admittance / base.ohms,
            self.voltage * base.volts,
            base.radians_s,
            options.model,
            min(options.low_voltage / abs(self.voltage), 1.0),
        ).stamp(net, self.name)
        if options.live:
            # Copies of the load's currents make up its size, so a change needs no jump in a store.
            more = net.parameter(f"{at.name}.power", 1.0, lambda size: maximum(size, 0.0) - 1.0)
            copies = flows(net, f"{at.name}.more", star(at.nodes), [more * i for i in drawn])
            drawn = added(drawn, copies)
        for phase, current in enumerate(drawn):
            at.meter(net, phase, current)
