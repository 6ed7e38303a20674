"""The sinusoidal steady state of a linear circuit, as it is stepped."""

import cmath
import math
from collections.abc import Mapping
from typing import Any

from voltloom.model.equations import Equations, Reading
from voltloom.model.forms import Delay, Held, Linear, Mode
from voltloom.model.nodal.delays import in_steps
from voltloom.model.nodal.instant import Instant
from voltloom.model.nodal.network import Network
from voltloom.model.nodal.rest import operating_point
from voltloom.model.nodal.settle import inputs_at, number
from voltloom.model.nodal.sums import Name
from voltloom.program.builder import Value
from voltloom.program.errors import InputError

_GATE_ROUNDS = 12


class Periodic(Reading):
    """A steady state at t = 0: a DC solution plus the real parts of phasors."""

    def __init__(self, network: Network, frequency_hz: float, pieces: Mapping[Mode, Value]) -> None:
        equations = network.equations
        super().__init__(equations, 0.0)
        self.pieces = pieces
        parts = {source: source.waveform.steady(frequency_hz) for source in equations.sources}
        still = [None, *equations.registers, *network.history.values()]
        phasors: dict[Name, Any] = {source: phasor for source, (_, phasor) in parts.items()}
        phasors |= {each: each.phasor for each in equations.registers if isinstance(each, Held)}
        self._swing = Instant(network, 0.0, dict.fromkeys(still, 0.0) | phasors, pieces, {})
        self._levels = inputs_at(equations, 0.0) | {s: level for s, (level, _) in parts.items()}

        # A grid has no DC, and with its loops of pure inductance no operating point either.
        quiet: dict[Name, Value] = dict.fromkeys([*network.sums, *network.core.columns], 0.0)
        self._rest = Instant(network, 0.0, quiet | self._levels, pieces, {})
        levels: dict[Name, Value] = {None: 1.0, **self._levels}
        if any(levels.get(term.symbol) for row in equations.rows.values() for term in row.terms):
            resting = operating_point(equations, {}, self._levels).network
            inputs = self._levels | dict.fromkeys(resting.history.values(), 0.0)
            self._rest = Instant(resting, 0.0, inputs, pieces, {})

    def __getitem__(self, form: Linear) -> Value:
        return self.level(form) + self.phasor(form).real

    def phasor(self, form: Linear) -> complex:
        return complex(number(self._swing[form]))

    def level(self, form: Linear) -> float:
        return number(self._rest[form])


def steady_state(equations: Equations, frequency_hz: float, step_s: float) -> Periodic:
    """The solution that the sources at this frequency have held since long before t = 0."""
    radians = 2 * math.pi * frequency_hz * step_s
    if not 0 < radians < math.pi:
        cause = f"a step of {step_s:g} s cannot follow a steady state at {frequency_hz:g} Hz"
        raise InputError(cause)
    for symbol in (*equations.formulas, *(mode for mode in equations.modes if mode.natural)):
        cause = f"{symbol.name} is not linear, so the circuit has no sinusoidal steady state"
        raise InputError(cause, symbol.place)

    def echo(delay: Delay) -> complex:
        whole, fraction = in_steps(delay, step_s)
        turn = cmath.exp(-1j * radians)
        return turn**whole * (1 - fraction + fraction * turn)

    network = Network(equations, 2j * math.pi * frequency_hz, echo=echo)
    now = Periodic(network, frequency_hz, {mode: float(mode.initial) for mode in equations.modes})
    for _ in range(_GATE_ROUNDS):
        pieces = {mode: mode.rule(now, piece) for mode, piece in now.pieces.items()}
        if pieces == now.pieces:
            break
        now = Periodic(network, frequency_hz, pieces)
    return now
