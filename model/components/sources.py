"""Independent, controlled and behavioural sources.

As in SPICE, `a` is the positive node, and current flows from `a` through the source to `b`.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from voltloom.model.components.passive import TwoTerminal
from voltloom.model.forms import Expression, Linear, as_form, weighted_sum
from voltloom.model.stamps import LEAKAGE_SIEMENS, Stamps
from voltloom.model.waveforms import Waveform


@dataclass(frozen=True)
class External:
    """A value that is set from outside while the case runs: the program's input of this name."""

    name: str
    initial: float = 0.0


type Drive = float | Waveform | External
"""What a source follows. A plain number is DC."""


def driven(net: Stamps, name: str, drive: Drive) -> Linear:
    """The input that a drive stands for."""
    if isinstance(drive, Waveform):
        return net.source(name, drive)
    if isinstance(drive, External):
        return net.register(drive.name, drive.initial)
    return as_form(drive)


@dataclass(frozen=True)
class VoltageSource(TwoTerminal):
    """SPICE's V."""

    volts: Drive

    def stamp(self, net: Stamps) -> None:
        net.drop(net.branch(self.name, self.a, self.b), driven(net, self.name, self.volts))


@dataclass(frozen=True)
class CurrentSource(TwoTerminal):
    """SPICE's I."""

    amperes: Drive

    def stamp(self, net: Stamps) -> None:
        net.flow(self.name, self.a, self.b, driven(net, self.name, self.amperes))


@dataclass(frozen=True)
class Vcvs(TwoTerminal):
    """SPICE's E: v = gain * v(plus, minus)."""

    plus: str
    minus: str
    gain: float

    def stamp(self, net: Stamps) -> None:
        net.drop(net.branch(self.name, self.a, self.b), self.gain * net.v(self.plus, self.minus))


@dataclass(frozen=True)
class Vccs(TwoTerminal):
    """SPICE's G: i = siemens * v(plus, minus)."""

    plus: str
    minus: str
    siemens: float

    def stamp(self, net: Stamps) -> None:
        net.flow(self.name, self.a, self.b, self.siemens * net.v(self.plus, self.minus))


@dataclass(frozen=True)
class Cccs(TwoTerminal):
    """SPICE's F: i = gain * i(sensed), for any sensed element."""

    sensed: str
    gain: float

    def stamp(self, net: Stamps) -> None:
        net.flow(self.name, self.a, self.b, self.gain * net.i(self.sensed))


@dataclass(frozen=True)
class Ccvs(TwoTerminal):
    """SPICE's H: v = ohms * i(sensed), for any sensed element."""

    sensed: str
    ohms: float

    def stamp(self, net: Stamps) -> None:
        net.drop(net.branch(self.name, self.a, self.b), self.ohms * net.i(self.sensed))


@dataclass(frozen=True)
class LinearSource(TwoTerminal):
    """A voltage, or else a current: a constant plus a weighted sum of voltages and currents."""

    is_voltage: bool
    constant: float
    voltages: Mapping[str, float]
    currents: Mapping[str, float]

    def stamp(self, net: Stamps) -> None:
        branch = net.branch(self.name, self.a, self.b) if self.is_voltage else None
        terms = [(weight, net.v(node)) for node, weight in self.voltages.items()]
        terms += [(weight, net.i(element)) for element, weight in self.currents.items()]
        value = weighted_sum(terms) + self.constant
        if branch:
            net.drop(branch, value)
        else:
            net.flow(self.name, self.a, self.b, value + LEAKAGE_SIEMENS * net.v(self.a, self.b))


@dataclass(frozen=True)
class BehaviouralVoltage(TwoTerminal):
    """SPICE's B with V=, such as `lambda now: now.v("x") * now.i("R1")`."""

    volts: Expression

    def stamp(self, net: Stamps) -> None:
        net.drop(net.branch(self.name, self.a, self.b), net.formula(self.name, self.volts))


@dataclass(frozen=True)
class BehaviouralCurrent(TwoTerminal):
    """SPICE's B with I=. It may be a node's only path, so it leaks as a junction does."""

    amperes: Expression

    def stamp(self, net: Stamps) -> None:
        leakage = LEAKAGE_SIEMENS * net.v(self.a, self.b)
        net.flow(self.name, self.a, self.b, net.formula(self.name, self.amperes) + leakage)
