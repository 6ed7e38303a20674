"""Excitation systems. The block diagrams are those of IEEE Std 421.5 and PSS/E's model library."""

import cmath
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import ClassVar

from voltloom.model.controls import (
    Feedback,
    Limits,
    Saturation,
    initial_of,
    lag,
    lead_lag,
    limit,
    magnitude,
    new_state,
    prompt_gain,
    step_of,
    washout,
)
from voltloom.model.grid.machines.frames import Vector
from voltloom.model.grid.machines.plant import Exciter, Plant
from voltloom.program.builder import Signal, Value
from voltloom.program.functions import maximum

# A rectifier's curve is a line, an arc of 30 degrees, and a line. These tangents of the arc,
# as (gain, drop), include both lines and come within 0.7% of the rest.
_RECTIFIER_LINES = [
    (math.sqrt(0.75) / math.cos(angle), math.tan(angle))
    for angle in map(math.radians, (30, 40, 50, 60))
]


def rectified(source: Signal, kc: float, field_current: Signal) -> Signal:
    """What is left of a source's voltage after commutation: VE times FEX."""
    if not kc:
        return source
    load = maximum(field_current, 0.0)
    lines = [gain * source - (drop * kc) * load for gain, drop in _RECTIFIER_LINES]
    least = reduce(lambda line, other: limit(line, (-math.inf, other)), lines)
    return limit(least, (0.0, math.inf))


def _before_rectifier(efd: float, kc: float) -> float:
    """The source that gives this steady field voltage, and so this field current."""
    return max((efd + drop * kc * efd) / gain for gain, drop in _RECTIFIER_LINES) if kc else efd


def _scaled(limits: Limits, by: Value) -> Limits:
    return limits[0] * by, limits[1] * by


def _rate_feedback(
    error: Signal, kf: float, tf: float, gain: float, forward: Callable[[Signal], Signal]
) -> Signal:
    """The output of `forward`, with s KF / (1 + s TF) of it taken from its input.

    `gain` is that of `forward` within one step.
    """
    if not kf:
        return forward(error)
    damping = Feedback(error, 0.0, gain * kf / (tf + step_of(error)))
    output = forward(error - damping.value)
    damping.close(washout(output, kf, tf))
    return output


class _Armature:
    """A rotating exciter: TE dV/dt = VR - (KE + SE) V, less any reaction of its load.

    `excitation` is (KE + SE) V. Both it and `voltage` move on when the exciter is driven.
    """

    def __init__(
        self, beside: Signal, initial: float, te: float, ke: float, saturation: Saturation
    ) -> None:
        self._ke, self._saturation = ke, saturation
        self._states = (
            new_state(beside, "armature", initial),
            new_state(beside, "excitation", ke * initial + initial_of(saturation(initial))),
        )
        self.voltage: Signal = self._states[0]
        self.excitation: Signal = self._states[1]
        # Reckoning with the curve's slope far above any ceiling keeps a short TE stable.
        self.steepest = abs(ke) + 2 * saturation.curvature * (
            10 * abs(initial) + abs(saturation.knee)
        )
        self.gain = step_of(beside) / (te + self.steepest * step_of(beside))

    def drive(self, net_input: Signal, least: float) -> None:
        risen = self.voltage + self.gain * (net_input - self.excitation)
        self.voltage = limit(risen, (least, math.inf))
        self.excitation = self._ke * self.voltage + self._saturation(self.voltage)
        self._states[0].next, self._states[1].next = self.voltage, self.excitation


@dataclass(frozen=True)
class Sexs(Exciter):
    """A lead-lag regulator, and a first-order exciter with a limit."""

    ta_over_tb: float
    tb: float
    k: float
    te: float
    emin: float
    emax: float

    def check(self) -> None:
        self.require_positive("k")

    def field_voltage(self, plant: Plant) -> Signal:
        error = plant.voltage_error(plant.initial_efd / self.k)
        shaped = lead_lag(error, self.ta_over_tb * self.tb, self.tb)
        return lag(self.k * shaped, self.te, limits=self.limits("emin", "emax", plant.initial_efd))


@dataclass(frozen=True)
class Exst1(Exciter):
    """A controlled rectifier that is fed from the terminals, so its ceiling falls with them."""

    tr: float
    vimax: float
    vimin: float
    tc: float
    tb: float
    ka: float
    ta: float
    vrmax: float
    vrmin: float
    kc: float
    kf: float
    tf: float

    def check(self) -> None:
        self.require_positive("ka")

    def field_voltage(self, plant: Plant) -> Signal:
        efd, (tc, tb) = plant.initial_efd, self.lead("tc", "tb")
        error = plant.voltage_error(efd / self.ka, self.tr)
        band = self.limits("vimin", "vimax", efd / self.ka)

        def regulator(error: Signal) -> Signal:
            return lag(self.ka * lead_lag(limit(error, band), tc, tb), self.ta)

        gain = self.ka * prompt_gain(error, tb, tc) * prompt_gain(error, self.ta)
        wanted = _rate_feedback(error, self.kf, self.tf, gain, regulator)
        needed = (1 + self.kc) * efd / initial_of(plant.voltage)
        low, high = _scaled(self.limits("vrmin", "vrmax", needed), plant.voltage)
        drop = self.kc * plant.field_current
        return limit(wanted, (low - drop, high - drop))


@dataclass(frozen=True)
class Esst3a(Exciter):
    """A rectifier fed by terminal voltage and current, with an inner loop on the field voltage."""

    tr: float
    vimax: float
    vimin: float
    km: float
    tc: float
    tb: float
    ka: float
    ta: float
    vrmax: float
    vrmin: float
    kg: float
    kp: float
    ki: float
    vbmax: float
    kc: float
    xl: float
    vgmax: float
    thetap: float
    tm: float
    vmmax: float
    vmmin: float

    def check(self) -> None:
        self.require_positive("ka", "km", "vbmax")

    def field_voltage(self, plant: Plant) -> Signal:
        efd, supply = plant.initial_efd, self._supply(plant)
        self.require(initial_of(supply) > 0, "KP, KI and KC leave the rectifier no supply")
        vm, vg = efd / initial_of(supply), min(self.kg * efd, self.vgmax)
        vr = vm / self.km + vg

        error = plant.voltage_error(vr / self.ka, self.tr)
        error = limit(error, self.limits("vimin", "vimax", vr / self.ka))
        shaped = lead_lag(error, *self.lead("tc", "tb"))
        regulator = lag(self.ka * shaped, self.ta, limits=self.limits("vrmin", "vrmax", vr))

        gain = self.km * prompt_gain(error, self.tm) * initial_of(supply) * self.kg
        inner = Feedback(error, vg, gain)
        firing_limits = self.limits("vmmin", "vmmax", vm)
        output = supply * lag(self.km * (regulator - inner.value), self.tm, limits=firing_limits)
        inner.close(limit(self.kg * output, (-math.inf, self.vgmax)))
        return output

    def _supply(self, plant: Plant) -> Signal:
        """VB, from |KP V + j (KI + KP XL) I|, where KP has the angle THETAP."""
        scale = abs(self.kp) or 1.0  # keeps the magnitude near 1 per unit
        unturned = cmath.rect(self.ki, -math.radians(self.thetap))
        compounding = 1j * (unturned + self.kp * self.xl) / scale
        source = plant.voltage
        if compounding or not self.kp:
            drop = Vector(*plant.stator_current).turned(Vector(compounding.real, compounding.imag))
            (d, q), share = plant.stator_voltage, self.kp / scale
            source = magnitude(share * d + drop.x, share * q + drop.y)
        supply = rectified(scale * source, self.kc, plant.field_current)
        return limit(supply, (-math.inf, self.vbmax))


@dataclass(frozen=True)
class Esac1a(Exciter):
    """An alternator that feeds the field through a diode rectifier."""

    tr: float
    tb: float
    tc: float
    ka: float
    ta: float
    vamax: float
    vamin: float
    te: float
    kf: float
    tf: float
    kc: float
    kd: float
    ke: float
    e1: float
    se1: float
    e2: float
    se2: float
    vrmax: float
    vrmin: float

    def check(self) -> None:
        self.require_positive("ka", "te")

    def field_voltage(self, plant: Plant) -> Signal:
        load, (tc, tb) = plant.field_current, self.lead("tc", "tb")
        saturation = self.curve((self.e1, self.se1), (self.e2, self.se2))
        initial = _before_rectifier(plant.initial_efd, self.kc)
        armature = _Armature(load, initial, self.te, self.ke, saturation)
        reaction = self.kd * load
        vr = initial_of(armature.excitation + reaction)

        def own_field_current(error: Signal) -> Signal:
            shaped = lead_lag(error, tc, tb)
            amplified = lag(self.ka * shaped, self.ta, limits=self.limits("vamin", "vamax", vr))
            armature.drive(limit(amplified, self.limits("vrmin", "vrmax", vr)) - reaction, 0.0)
            return armature.excitation + reaction

        error = plant.voltage_error(vr / self.ka, self.tr)
        gain = self.ka * prompt_gain(error, tb, tc) * prompt_gain(error, self.ta)
        gain *= armature.gain * armature.steepest
        _rate_feedback(error, self.kf, self.tf, gain, own_field_current)
        return rectified(armature.voltage, self.kc, load)


@dataclass(frozen=True)
class Ieeex1(Exciter):
    """A commutator exciter. The rest of the DC family differ only in their limits.

    KE = 0 asks for the rheostat setting with which the regulator starts at zero. VRMAX = 0 asks
    for the output that holds the exciter at its higher saturation point.
    """

    bus_fed: ClassVar[bool] = False
    least_output: ClassVar[float] = -math.inf

    tr: float
    ka: float
    ta: float
    tb: float
    tc: float
    vrmax: float
    vrmin: float
    ke: float
    te: float
    kf: float
    tf: float
    switch: float
    e1: float
    se1: float
    e2: float
    se2: float

    def check(self) -> None:
        self.require_positive("ka", "te")
        self.require(not self.switch, f"only SWITCH = 0 is simulated, not {self.switch:g}")

    def field_voltage(self, plant: Plant) -> Signal:
        efd, (tc, tb) = plant.initial_efd, self.lead("tc", "tb")
        saturation = self.curve((self.e1, self.se1), (self.e2, self.se2))
        ke = self.ke or -initial_of(saturation(efd)) / efd
        armature = _Armature(plant.voltage, efd, self.te, ke, saturation)
        vr = initial_of(armature.excitation)
        supply: Value = plant.voltage if self.bus_fed else 1.0
        span = self._with_ceiling().limits("vrmin", "vrmax", vr / initial_of(supply))

        def forward(error: Signal) -> Signal:
            shaped = lead_lag(error, tc, tb)
            regulator = lag(self.ka * shaped, self.ta, limits=_scaled(span, supply))
            armature.drive(regulator, self.least_output)
            return armature.voltage

        error = plant.voltage_error(vr / self.ka, self.tr)
        gain = self.ka * prompt_gain(error, tb, tc) * prompt_gain(error, self.ta) * armature.gain
        return _rate_feedback(error, self.kf, self.tf, gain, forward)

    def _with_ceiling(self) -> Ieeex1:
        if self.vrmax:
            return self
        ceiling, factor = max((self.e1, self.se1), (self.e2, self.se2))
        highest = (max(self.ke, 0.0) + factor) * ceiling
        self.require(highest > 0, "VRMAX is 0, and no saturation point shows the ceiling")
        return replace(self, vrmax=highest, vrmin=self.vrmin or -highest)


@dataclass(frozen=True)
class Ieeet1(Ieeex1):
    """It has no lead-lag."""

    tb: float = field(default=0.0, kw_only=True)
    tc: float = field(default=0.0, kw_only=True)


@dataclass(frozen=True)
class Exdc2(Ieeex1):
    """Its regulator is fed from the terminals, so its limits follow their voltage."""

    bus_fed = True


@dataclass(frozen=True)
class Esdc1a(Ieeex1):
    """Its output cannot reverse."""

    least_output = 0.0


@dataclass(frozen=True)
class Esdc2a(Ieeex1):
    """It is fed from the terminals, and its output cannot reverse."""

    bus_fed = True
    least_output = 0.0
