"""Balanced three-phase impedances and admittances, of which all equipment is made."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from voltloom.model.forms import GROUND, ZERO, Linear
from voltloom.model.grid.terminals import phases_of
from voltloom.model.stamps import Stamps

type Weights = Mapping[str, float]
"""A voltage, as the weight of each node in it."""

type Pairs = Sequence[tuple[str, str]]
"""The two nodes of each phase."""

type Phases = Sequence[Linear]

NOTHING: Phases = (ZERO, ZERO, ZERO)


class Impedance(NamedTuple):
    """Ohms of the positive and the zero sequence, at this angular frequency."""

    positive: complex
    zero: complex
    radians_s: float

    def scaled(self, factor: float) -> Impedance:
        return Impedance(factor * self.positive, factor * self.zero, self.radians_s)


def star(nodes: Sequence[str], point: str = GROUND) -> Pairs:
    return [(node, point) for node in nodes]


def between(pairs: Pairs) -> list[Weights]:
    return [{a: 1.0, b: -1.0} for a, b in pairs]


def added(*parts: Phases) -> Phases:
    return [sum(phase, ZERO) for phase in zip(*parts, strict=True)]


def induced(net: Stamps, current: Linear, ohms: complex, radians_s: float) -> Linear:
    """The voltage that a branch's current makes in a resistance and an inductance."""
    if not ohms.imag:
        return ohms.real * current
    (branch,) = current.symbols
    return ohms.real * current + ohms.imag / radians_s * net.rate(f"i({branch.name})", current)


def coupled(net: Stamps, name: str, currents: Phases, impedance: Impedance) -> Phases:
    """The voltages that three branches' currents make in a balanced impedance.

    What the phases share is an unknown of its own, so it is worked out once and not three times.
    """
    positive, zero, radians_s = impedance
    own = [induced(net, i, positive, radians_s) for i in currents]
    if zero == positive:
        return own
    shared = net.winding(f"{name}.mutual", {})
    mutual = [induced(net, i, (zero - positive) / 3, radians_s) for i in currents]
    net.drop(shared, shared - sum(mutual, ZERO))
    return [voltage + shared for voltage in own]


def series(
    net: Stamps,
    name: str,
    across: Sequence[Weights],
    impedance: Impedance,
    share: Linear | float = 1.0,
) -> Phases:
    """The currents through a `share` of an impedance. A negative reactance is a capacitor."""
    positive, zero, radians_s = impedance
    if positive.imag < 0:
        plates = phases_of(f"{name}.capacitor")
        shunt(net, f"{name}.capacitor", star(plates), -1j / positive.imag, radians_s)
        across = [{**nodes, plate: -1.0} for nodes, plate in zip(across, plates, strict=True)]
        impedance = Impedance(positive.real, zero - 1j * positive.imag, radians_s)
    currents = [net.winding(*each) for each in zip(phases_of(name), across, strict=True)]
    oppose(net, currents, [share * v for v in coupled(net, name, currents, impedance)])
    return currents


def oppose(net: Stamps, currents: Phases, voltages: Phases) -> None:
    """Puts these voltages in series with three branches."""
    for current, voltage in zip(currents, voltages, strict=True):
        net.drop(current, voltage)


def shunt(net: Stamps, name: str, pairs: Pairs, siemens: complex, radians_s: float) -> Phases:
    """The currents of a passive admittance: R in series with L, or R in parallel with C."""
    if siemens.imag < 0:
        return series(net, name, between(pairs), Impedance(1 / siemens, 1 / siemens, radians_s))
    currents = [siemens.real * net.v(a, b) for a, b in pairs]
    if siemens.imag:
        charging = [siemens.imag / radians_s * _slope(net, a, b) for a, b in pairs]
        return flows(net, name, pairs, added(currents, charging))
    return flows(net, name, pairs, currents) if siemens else NOTHING


def capacitance(
    net: Stamps, name: str, nodes: Sequence[str], farads: float, zero_farads: float
) -> Phases:
    """The currents that charge three conductors, between one another and to earth."""
    slopes = [_slope(net, node, GROUND) for node in nodes]
    mutual = (zero_farads - farads) / 3 * sum(slopes, ZERO)
    return flows(net, name, star(nodes), [farads * slope + mutual for slope in slopes])


def flows(net: Stamps, name: str, pairs: Pairs, currents: Phases) -> Phases:
    """Makes these currents flow, and gives them back."""
    for phase, (a, b), current in zip(phases_of(name), pairs, currents, strict=True):
        net.flow(phase, a, b, current)
    return currents


def _slope(net: Stamps, a: str, b: str) -> Linear:
    """Named for its nodes, so that all the capacitors between them share one store."""
    return net.rate(f"v({a})" if b == GROUND else f"v({a},{b})", net.v(a, b))
