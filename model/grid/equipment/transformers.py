"""Transformers: a core of three legs, with a coil of each winding on each leg."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from voltloom.model.circuit import Component
from voltloom.model.forms import GROUND, Linear, Scope, weighted_sum
from voltloom.model.grid.equipment.data import Connection, Saturation, TransformerData, WindingData
from voltloom.model.grid.equipment.elements import (
    Impedance,
    Pairs,
    Phases,
    Weights,
    added,
    coupled,
    flows,
    induced,
    oppose,
    series,
    star,
)
from voltloom.model.grid.equipment.followers import cancel_resistance
from voltloom.model.grid.equipment.loads import Admittance
from voltloom.model.grid.equipment.vector_groups import HOUR_DEGREES
from voltloom.model.grid.terminals import Base, Terminal, phases_of
from voltloom.model.stamps import Stamps
from voltloom.program.builder import Value
from voltloom.program.elementary import absolute
from voltloom.program.functions import clamp, gate, less

_ROUNDING = 1e-12
_DELTA_VOLTAGE = cmath.rect(math.sqrt(3), math.radians(HOUR_DEGREES))  # a - b, over a


def loop_impedances(windings: Sequence[WindingData]) -> NDArray[np.complex128]:
    """For currents that enter each winding but the last, and return through that.

    A star's leg may be negative, but this matrix is what short-circuit tests measure.
    """
    return np.diag([complex(each.impedance) for each in windings[:-1]]) + windings[-1].impedance


def excess_resistance(loops: NDArray[np.complex128]) -> float:
    """What each loop needs added, to turn the least resistance positive if it is negative."""
    least = float(np.linalg.eigvalsh(loops.real)[0])
    return -2 * least if least < -_ROUNDING * abs(loops[0, 0]) else 0.0


@dataclass(frozen=True)
class _Coils:
    """One winding in the circuit. `point` is its star's."""

    at: Terminal
    winding: WindingData
    voltage: complex
    point: str

    @property
    def is_delta(self) -> bool:
        return self.winding.connection is Connection.DELTA

    @property
    def pairs(self) -> Pairs:
        a, b, c = self.at.nodes
        return [(a, b), (b, c), (c, a)] if self.is_delta else star(self.at.nodes, self.point)

    @property
    def coil_volts(self) -> complex:
        """Across the first coil, for 1 per unit at the terminal."""
        return self.at.base.volts * (_DELTA_VOLTAGE if self.is_delta else 1.0)

    @property
    def coil_ohms(self) -> float:
        return self.at.base.ohms * (3 if self.is_delta else 1)

    def leg(self, number: int, frame: complex, volts: float) -> dict[str, float]:
        """A leg's voltage, where 1 per unit in the transformer's middle is `frame` times `volts`.

        The positive sequence is turned by the ratio's angle, and the negative the other way.
        """
        ratio = self.winding.ratio
        turn = frame * abs(ratio) / ratio
        # Stars whose clocks differ by 2, 6 or 10 are wound opposite ways. A delta has no zero.
        zero = 0.0 if self.is_delta else (-1.0) ** (self.winding.clock // 2)
        scale = volts / (self.at.base.volts * abs(ratio))
        weights = {self.point: -zero * scale}
        for phase, node in enumerate(self.at.nodes):
            weight = 2 * (turn * cmath.exp(2j * math.pi * (phase - number) / 3)).real + zero
            weights[node] = _tidy(weight / 3) * scale
        return {node: weight for node, weight in weights.items() if weight}

    def at_terminal(self, coils: Phases) -> Phases:
        """The currents that those in the coils draw from the terminal's nodes."""
        return [coils[k] - coils[k - 1] for k in range(3)] if self.is_delta else coils


def _tidy(weight: float) -> float:
    """Whole hours give these few magnitudes. Exact ones keep the matrix sparse and the work low."""
    for exact in (0.0, 1 / math.sqrt(3), 1.0):
        if abs(abs(weight) - exact) < _ROUNDING:
            return math.copysign(exact, weight)
    return weight


@dataclass(frozen=True)
class Transformer(Component):
    """It starts with these `voltages` at its terminals, per unit."""

    ends: tuple[Terminal, ...]
    data: TransformerData
    voltages: tuple[complex, ...]

    @property
    def base(self) -> Base:
        """The leakage impedances are referred to the last winding."""
        return self.ends[-1].base

    def stamp(self, net: Stamps) -> None:
        sides = [
            _Coils(at, winding, voltage, self._star_point(net, at, winding))
            for at, winding, voltage in zip(
                self.ends, self.data.windings, self.voltages, strict=True
            )
        ]
        loops = self._leakage(net, sides)
        for side in sides:
            across = side.at_terminal(self._across_coils(net, side, side is sides[0]))
            for phase, node in enumerate(side.at.nodes):
                through = weighted_sum((nodes.get(node, 0.0), i) for nodes, i in loops)
                side.at.meter(net, phase, through + across[phase])

    def _star_point(self, net: Stamps, at: Terminal, winding: WindingData) -> str:
        point, windings = f"{at.name}.neutral", self.data.windings
        if winding.connection is Connection.STAR:
            # Nothing fixes the points of unearthed stars alone. Earthing one passes no current.
            alone = all(w.connection is Connection.STAR and not w.shunt for w in windings)
            return GROUND if alone and winding is windings[0] else point
        if not winding.neutral_ohms:
            return GROUND
        current = net.branch(point, point, GROUND)
        net.drop(current, induced(net, current, winding.neutral_ohms, at.base.radians_s))
        return point

    def _leakage(self, net: Stamps, sides: Sequence[_Coils]) -> list[tuple[Weights, Linear]]:
        """Each loop's voltage and current, on each leg."""
        base, last = self.base, sides[-1]
        # The legs are lined up with the last winding's coils.
        frame = last.coil_volts * last.winding.ratio / abs(last.coil_volts * last.winding.ratio)
        frame *= 1.0 if last.is_delta else (-1.0) ** (last.winding.clock // 2)
        legs = [[side.leg(k, frame, base.volts) for k in range(3)] for side in sides]
        voltages = [
            [_difference(*pair) for pair in zip(e, legs[-1], strict=True)] for e in legs[:-1]
        ]

        ohms = loop_impedances(self.data.windings) * base.ohms
        excess = excess_resistance(ohms)
        names = [f"{side.at.name}.leakage" for side in sides[:-1]]
        currents = [
            series(net, name, voltages[n], self._impedance(complex(ohms[n, n]) + excess))
            for n, name in enumerate(names)
        ]
        for own, other in permutations(range(len(names)), 2):
            shared = self._impedance(complex(ohms[own, other]))
            oppose(
                net, currents[own], coupled(net, f"{names[own]}.shared", currents[other], shared)
            )
        if excess:
            inside = np.array([side.voltage / side.winding.ratio for side in sides])
            flowing = np.linalg.solve(ohms, (inside[:-1] - inside[-1]) * frame * base.volts)
            for name, loop, amperes in zip(names, currents, flowing.tolist(), strict=True):
                cancel_resistance(net, f"{name}.source", loop, excess, base.radians_s, amperes)
        return [
            pair
            for loop in zip(voltages, currents, strict=True)
            for pair in zip(*loop, strict=True)
        ]

    def _impedance(self, ohms: complex) -> Impedance:
        zero = ohms * self.data.z0_z1
        return Impedance(ohms, zero, self.base.radians_s)

    def _across_coils(self, net: Stamps, side: _Coils, has_core: bool) -> Phases:
        """Iron loss and magnetising current are in parallel, so that a flux offset lasts."""
        siemens, volts = side.winding.shunt / side.coil_ohms, side.voltage * side.coil_volts
        loss, magnetising = (
            Admittance(side.pairs, part, volts, self.base.radians_s).stamp(net, name)
            for part, name in (
                (complex(siemens.real), f"{side.at.name}.loss"),
                (1j * siemens.imag, f"{side.at.name}.magnetising"),
            )
        )
        if has_core and (saturation := self.data.saturation):
            return added(loss, magnetising, self._saturate(net, side, magnetising, saturation))
        return added(loss, magnetising)

    def _saturate(
        self, net: Stamps, side: _Coils, linear: Phases, saturation: Saturation
    ) -> Phases:
        """The currents beyond the knee. The `linear` magnetising currents measure the flux."""
        reactance, tap = -1 / side.winding.shunt.imag, abs(side.winding.ratio)
        knee_volts = saturation.knee * tap * abs(side.coil_volts)
        steeper = reactance / (saturation.air_core * tap**2) - 1
        cause = f"its knee, {saturation.knee:g}, is below the power flow's flux"
        self.require(abs(side.voltage) < saturation.knee * tap, cause)
        self.require(steeper > 0, "its air-core reactance is not below its magnetising reactance")
        knee = knee_volts / (reactance * side.coil_ohms)
        legs = phases_of(f"{self.name}.core")

        def switch(now: Scope) -> None:
            for leg, current in zip(legs, linear, strict=True):
                _switch_leg(now, leg, now[current], knee)

        beyond = [
            steeper * net.contact(f"saturated({leg})", False) * (i - net.held(f"{leg}.knee"))
            for leg, i in zip(legs, linear, strict=True)
        ]
        net.process(f"{self.name}.core", switch)
        return flows(net, f"{self.name}.core", side.pairs, beyond)


def _switch_leg(now: Scope, leg: str, flux: Value, knee: float) -> None:
    """A leg saturates in the step after it passes the knee, where no guess can make it chatter.

    It comes out when its current would reach zero within the next step, so that little is chopped.
    """
    within = clamp(flux, -knee, knee)
    beyond = absolute(flux - within)
    half_last = now.step.state(f"{leg}.beyond")
    half_last.next = gate(0.5 * beyond, now.signal(f"saturated({leg})"))
    now.assign(f"saturated({leg})", less(half_last, beyond))
    now.assign(f"{leg}.knee", within)


def _difference(first: Weights, second: Weights) -> Weights:
    return {node: first.get(node, 0.0) - second.get(node, 0.0) for node in {**first, **second}}
