"""Sources that keep in step with the grid, for what no passive element can do.

A negative resistance, an infeed and a constant-power load are each a passive impedance and a
source in series. The source follows a filtered phasor, so it acts only near the grid's frequency,
and drifts with it. At every other frequency the passive impedance is all that is left.
"""

import cmath
import math
from collections.abc import Callable
from typing import NamedTuple

from voltloom.model.forms import Scope
from voltloom.model.grid.equipment.elements import Phases, oppose
from voltloom.model.stamps import Stamps
from voltloom.program.builder import Value

BANDWIDTH = 0.25
"""Of the filter, as a share of the grid's angular frequency: a time constant of 0.64 cycles."""

_SIN_60 = math.sqrt(3) / 2


class Phasor(NamedTuple):
    """A positive-sequence vector that turns with the grid. Its real part is phase a."""

    real: Value
    imag: Value

    @property
    def squared(self) -> Value:
        return self.real * self.real + self.imag * self.imag

    def times(self, factor: complex) -> Phasor:
        return Phasor(
            factor.real * self.real - factor.imag * self.imag,
            factor.real * self.imag + factor.imag * self.real,
        )

    def scaled(self, factor: Value) -> Phasor:
        return Phasor(factor * self.real, factor * self.imag)


type Law = Callable[[Scope, Phasor], Phasor]
"""What a source is, given the filtered phasor that it follows."""


def follow(
    net: Stamps, name: str, sensed: Phases, radians_s: float, law: Law, start: complex
) -> Phases:
    """A balanced source that obeys a law. `start` is its peak phasor in the power flow."""
    real = net.held(f"{name}.real", phasor=start)
    imag = net.held(f"{name}.imag", phasor=-1j * start)

    def run(now: Scope) -> None:
        source = law(now, _filtered(now, name, sensed, radians_s))
        now.assign(f"{name}.real", source.real)
        now.assign(f"{name}.imag", source.imag)

    net.process(name, run)
    return [real, _SIN_60 * imag - 0.5 * real, -_SIN_60 * imag - 0.5 * real]


def cancel_resistance(
    net: Stamps, name: str, currents: Phases, ohms: float, radians_s: float, amperes: complex
) -> None:
    """Takes these ohms off three branches, for positive-sequence current near that frequency."""

    def law(_: Scope, current: Phasor) -> Phasor:
        return current.scaled(-ohms)

    oppose(net, currents, follow(net, name, currents, radians_s, law, -ohms * amperes))


def _filtered(now: Scope, name: str, sensed: Phases, radians_s: float) -> Phasor:
    """A first-order lag in the frame that turns with the grid, as it will be a step from now."""
    a, b, c = sensed
    forms = (2 * a - b - c) / 3, (b - c) / math.sqrt(3)
    turn = cmath.exp(1j * radians_s * now.step_s)
    share = -math.expm1(-BANDWIDTH * radians_s * now.step_s)
    states = [
        now.step.state(f"{name}.filtered.{part}", (now.phasor(form) * turn).real)
        for part, form in zip(Phasor._fields, forms, strict=True)
    ]
    lagged = (old + share * (now[form] - old) for old, form in zip(states, forms, strict=True))
    ahead = Phasor(*lagged).times(turn)
    for state, value in zip(states, ahead, strict=True):
        state.next = value
    return ahead
