"""Rotors: their inertia, and the circuits that change the flux behind the stator's impedance.

Currents flow out of the stator, and the q axis leads the d axis.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from voltloom.model.controls import Saturation, initial_of, magnitude, new_state, step_of
from voltloom.model.grid.machines.frames import Axes, Vector
from voltloom.model.grid.machines.model import Model
from voltloom.program.builder import Signal, StateSignal, Value

_STEPS_IN_A_TIME_CONSTANT = 4


class Field(NamedTuple):
    """Per unit of what gives rated voltage on the air-gap line. The voltage is to be assigned."""

    voltage: StateSignal
    current: Signal


class Circuits(NamedTuple):
    """The change of the subtransient flux in this step, and the field winding if there is one."""

    change: Vector
    field: Field | None = None


class Rotor(Model, ABC):
    """Each model lists among its own fields the inertia constant `h` and the damping `d`."""

    h: float
    d: float

    def direction(self, flux: complex, current: complex) -> complex:
        """A phasor along the d axis, in the steady state with this subtransient flux."""
        return flux

    @abstractmethod
    def circuits(self, flux: Axes, current: Axes) -> Circuits:
        """Writes one step of the rotor's circuits."""


@dataclass(frozen=True)
class Gencls(Rotor):
    """The classical machine: a constant flux behind the source impedance."""

    h: float
    d: float

    def check(self) -> None:
        self.require(self.h >= 0, f"H cannot be negative ({self.h:g})")

    def circuits(self, flux: Axes, current: Axes) -> Circuits:
        return Circuits(Vector(0.0, 0.0))


class Axis(NamedTuple):
    """An axis's reactances and open-circuit time constants."""

    synchronous: float
    transient: float
    subtransient: float
    leakage: float
    transient_s: float
    subtransient_s: float

    def fault(self, step_s: float = 0.0) -> str | None:
        if not self.synchronous >= self.transient >= self.subtransient > 0:
            return "reactances must fall from synchronous to transient to subtransient"
        if not 0 <= self.leakage < self.transient:
            return "leakage reactance must be below the transient reactance"
        shorted_s = self.subtransient_s * self.subtransient / self.transient
        if self.synchronous > self.transient:
            shorted_s = min(shorted_s, self.transient_s * self.transient / self.synchronous)
        if shorted_s <= 0 or self.transient_s < 0:
            return "time constants must be positive"
        if shorted_s < _STEPS_IN_A_TIME_CONSTANT * step_s:
            return f"short-circuit time constant, {shorted_s:.2g} s, needs a shorter step"
        return None


class _Windings:
    """An axis's damper, and its slower winding if it has one: on the d axis, the field."""

    def __init__(self, axis: Axis, flux: StateSignal, current: Signal) -> None:
        self._axis, self._current = axis, current
        behind = flux + (axis.transient - axis.subtransient) * current
        # With no slower winding, this flux stays at zero.
        self.slow_flux = new_state(flux, "transient_flux", initial_of(behind))
        self._damping = self.slow_flux - behind

    def slow_current(self, saturation: Value) -> Signal:
        axis = self._axis
        reaction = self._current + self._damping / (axis.transient - axis.leakage)
        return self.slow_flux + (axis.synchronous - axis.transient) * reaction + saturation

    def change(self, unbalance: Signal) -> Signal:
        """The flux's, given the slower winding's voltage less its current."""
        axis, h = self._axis, step_of(self._current)
        change = self._damping * (h / axis.subtransient_s)
        if not axis.transient_s:
            return change
        slow_change = unbalance * (h / axis.transient_s)
        self.slow_flux.next = self.slow_flux + slow_change
        linked = (axis.subtransient - axis.leakage) / (axis.transient - axis.leakage)
        return change + linked * slow_change


class WoundRotor(Rotor):
    """A field winding and dampers. The subtransient reactance is the same on both axes.

    In the names of values, a 1 stands for a prime and a 2 for two.
    """

    s10: float
    s12: float

    @property
    @abstractmethod
    def axes(self) -> tuple[Axis, Axis]:
        """The d axis and the q axis."""

    @cached_property
    def saturation(self) -> Saturation:
        return self.curve((1.0, self.s10), (1.2, self.s12))

    def check(self, step_s: float = 0.0) -> None:
        self.require_positive("h", "tdo1")
        for name, axis in zip("dq", self.axes, strict=True):
            fault = axis.fault(step_s)
            self.require(fault is None, f"the {name} axis's {fault}")

    def circuits(self, flux: Axes, current: Axes) -> Circuits:
        self.check(step_of(flux.d))
        d, q = map(_Windings, self.axes, flux, current, strict=True)
        saturation = self.saturated(flux, d.slow_flux)
        field_current = d.slow_current(saturation.x)
        field = Field(new_state(flux.d, "efd", initial_of(field_current)), field_current)
        unbalance = field.voltage - field.current, -q.slow_current(saturation.y)
        return Circuits(Vector(d.change(unbalance[0]), q.change(unbalance[1])), field)

    @abstractmethod
    def saturated(self, flux: Axes, field_flux: Signal) -> Vector:
        """The current that saturation adds in each axis's slower winding."""


@dataclass(frozen=True)
class Genrou(WoundRotor):
    """A round rotor. It saturates on both axes, by the subtransient flux.

    With `tqo1` = 0 the q axis has one winding.
    """

    tdo1: float
    tdo2: float
    tqo1: float
    tqo2: float
    h: float
    d: float
    xd: float
    xq: float
    xd1: float
    xq1: float
    xd2: float
    xl: float
    s10: float = 0.0
    s12: float = 0.0

    @property
    def axes(self) -> tuple[Axis, Axis]:
        xq1 = self.xq1 if self.tqo1 else self.xq
        return (
            Axis(self.xd, self.xd1, self.xd2, self.xl, self.tdo1, self.tdo2),
            Axis(self.xq, xq1, self.xd2, self.xl, self.tqo1, self.tqo2),
        )

    @property
    def _q_share(self) -> float:
        return (self.xq - self.xl) / (self.xd - self.xl) if self.tqo1 else 0.0

    def direction(self, flux: complex, current: complex) -> complex:
        factor = initial_of(self.saturation(abs(flux))) / abs(flux)
        return flux * (1 + self._q_share * factor) + (self.xq - self.xd2) * current

    def saturated(self, flux: Axes, field_flux: Signal) -> Vector:
        if not self.saturation:
            return Vector(0.0, 0.0)
        size = magnitude(*flux)
        factor = self.saturation(size) / size
        return Vector(factor * flux.d, factor * (self._q_share * flux.q))


@dataclass(frozen=True)
class Gensal(WoundRotor):
    """Salient poles, with one winding on the q axis. The d axis saturates, by the field's flux."""

    tdo1: float
    tdo2: float
    tqo2: float
    h: float
    d: float
    xd: float
    xq: float
    xd1: float
    xd2: float
    xl: float
    s10: float = 0.0
    s12: float = 0.0

    @property
    def axes(self) -> tuple[Axis, Axis]:
        return (
            Axis(self.xd, self.xd1, self.xd2, self.xl, self.tdo1, self.tdo2),
            Axis(self.xq, self.xq, self.xd2, self.xl, 0.0, self.tqo2),
        )

    def direction(self, flux: complex, current: complex) -> complex:
        return flux + (self.xq - self.xd2) * current

    def saturated(self, flux: Axes, field_flux: Signal) -> Vector:
        return Vector(self.saturation(field_flux), 0.0)
