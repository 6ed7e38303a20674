"""A synchronous machine: a voltage behind its subtransient impedance, worked out a step ahead.

The EMF is the rate of change of the rotor's subtransient flux as the stator sees it. The stator's
own transients are then the network's, and the machine never changes the network's matrix.
"""

import cmath
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from voltloom.model.controls import initial_of, lag, limit
from voltloom.model.forms import Context, Expression, Linear, Scope
from voltloom.model.grid.machines.frames import (
    Axes,
    RotorFrame,
    Vector,
    phases_from,
    positive_sequence,
)
from voltloom.model.grid.machines.model import Model
from voltloom.model.grid.machines.plant import Exciter, Governor, Plant, Stabiliser
from voltloom.model.grid.machines.rotors import Rotor, WoundRotor
from voltloom.model.grid.machines.stator import Generator
from voltloom.model.stamps import Stamps
from voltloom.program.builder import Signal, StateSignal, Value
from voltloom.program.errors import InputError

SLIP_LIMITS = (-0.9, 1.0)
"""Power over speed would be unbounded at a standstill, as the speed of a runaway would be."""

OFFSET_FILTER_S = 0.02
"""An assumed armature resistance acts only on currents that change faster than this."""


@dataclass(frozen=True)
class SynchronousMachine(Generator):
    """With no exciter its field voltage is constant, and with no governor its power."""

    rotor: Rotor
    exciter: Exciter | None = None
    governor: Governor | None = None
    stabiliser: Stabiliser | None = None
    speed_effects: bool = True

    def check(self) -> None:
        if self.exciter:
            cause = f"{self.name} is a {self.rotor.label}, which has no field winding"
            self.exciter.require(isinstance(self.rotor, WoundRotor), cause)
        if self.stabiliser:
            self.stabiliser.require(self.exciter is not None, f"{self.name} has no exciter")

    def stamp(self, net: Stamps) -> None:
        emf, volts = self.behind(self.stator.subtransient), self.base.volts
        alpha = net.held(f"{self.name}.emf.alpha", phasor=emf)
        beta = net.held(f"{self.name}.emf.beta", phasor=-1j * emf)
        currents = self.stator.stamp(net, self.terminal, phases_from(volts * alpha, volts * beta))
        voltages = [net.v(node) for node in self.terminal.nodes]
        net.process(f"{self.name}.rotor", partial(self._turn, emf, currents, voltages))

    def probes(self) -> dict[str, Expression]:
        def state(stem: str, now: Context) -> Value:
            return now.signal(f"{self.name}.rotor.{stem}")

        field = "efd" if isinstance(self.rotor, WoundRotor) else "flux.d"
        return {
            **super().probes(),
            f"angle({self.name})": lambda now: math.degrees(1) * state("angle", now),
            f"speed({self.name})": lambda now: 1.0 + state("slip", now),
            f"pm({self.name})": partial(state, "power"),
            f"efd({self.name})": partial(state, field),
        }

    def _turn(
        self, emf: complex, currents: Sequence[Linear], voltages: Sequence[Linear], now: Scope
    ) -> None:
        """One step. It starts from the network's own currents, which makes the start flat."""
        base, step = self.base, now.step
        delivered = positive_sequence(now, currents, base.amperes)
        linked = -1j * (emf - self.stator.assumed_resistance * delivered)
        direction = cmath.rect(1, cmath.phase(self.rotor.direction(linked, delivered)))
        frame = RotorFrame(now, direction, base.radians_s)
        current = frame.sense("current", currents, base.amperes)
        flux = Axes.declare(step, "flux", linked / direction)
        with _blaming(self.rotor):
            change, field = self.rotor.circuits(flux, current)
        flux.assign(Vector(flux.d + change.x, flux.q + change.y))

        slip = step.state(step.fresh_name("slip"))
        torque = flux.d * current.q - flux.q * current.d
        power = step.state(step.fresh_name("power"), initial_of(torque))
        sense_voltage = partial(frame.sense, "voltage", voltages, base.volts)
        electrical = torque * self._speed(slip)
        plant = Plant(self.terminal, slip, electrical, power, current, sense_voltage, field)
        self._control(plant, power)

        gained = self._swing(slip, power, torque, now.step_s)
        load_angle = cmath.phase(1j * direction / self.voltage)
        angle = step.state(step.fresh_name("angle"), cmath.phase(self.voltage) + load_angle)
        angle.next = angle + gained
        ahead = self._emf(flux, change, slip, current, now.step_s).turned(frame.advance(gained))
        now.assign(f"{self.name}.emf.alpha", ahead.x)
        now.assign(f"{self.name}.emf.beta", ahead.y)

    def _control(self, plant: Plant, power: StateSignal) -> None:
        step = power.builder
        if self.stabiliser:
            with step.within("stabiliser"), _blaming(self.stabiliser):
                plant.stabilising = self.stabiliser.output(plant)
        if plant.field and self.exciter:
            with step.within("exciter"), _blaming(self.exciter):
                _drive(plant.field.voltage, self.exciter.field_voltage(plant), "field voltage")
        elif plant.field:
            plant.field.voltage.next = plant.reference("efd", plant.initial_efd)
        if self.governor:
            with step.within("governor"), _blaming(self.governor):
                _drive(power, self.governor.mechanical_power(plant), "mechanical power")
        else:
            power.next = plant.power_reference()

    def _speed(self, slip: Signal) -> Value:
        """As it counts between flux and voltage, and between torque and power."""
        return 1.0 + slip if self.speed_effects else 1.0

    def _swing(self, slip: StateSignal, power: Signal, torque: Signal, step_s: float) -> Signal:
        """Moves the speed on. Returns the radians that the rotor gains in the coming step."""
        surplus = (power - self.rotor.d * slip) / self._speed(slip) - torque
        change = surplus * (step_s / (2 * self.rotor.h))
        slip.next = faster = limit(slip + change, SLIP_LIMITS)
        # The torque is a step old, and without looking ahead that would undamp the swings.
        return (faster + change) * (self.base.radians_s * step_s)

    def _emf(
        self, flux: Axes, change: Vector, slip: Signal, current: Axes, step_s: float
    ) -> Vector:
        """On the rotor's axes: the flux's change, and its motion past the stator.

        Both are taken at one instant, or they would not cancel for an offset current's flux.
        """
        speed, per_step = self._speed(slip), 1 / (self.base.radians_s * step_s)
        d = per_step * change.x - speed * (flux.q + 0.5 * change.y)
        q = per_step * change.y + speed * (flux.d + 0.5 * change.x)
        if resistance := self.stator.assumed_resistance:
            d += resistance * lag(current.d, OFFSET_FILTER_S)
            q += resistance * lag(current.q, OFFSET_FILTER_S)
        return Vector(d, q)


def _drive(state: StateSignal, value: Signal, what: str) -> None:
    first, needed = initial_of(value), initial_of(state)
    if not math.isclose(first, needed, rel_tol=1e-6, abs_tol=1e-6):
        raise InputError(f"its {what} starts at {first:.6g}, but the machine needs {needed:.6g}")
    state.next = value


@contextmanager
def _blaming(model: Model) -> Iterator[None]:
    """Gives a block's complaint the name and the place of the model that used it."""
    try:
        yield
    except InputError as error:
        cause = error.cause.removeprefix(f"{model.label}: ")
        raise InputError(f"{model.label}: {cause}", model.place) from None
