"""A machine as its exciter, governor and stabiliser see it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from voltloom.model.controls import initial_of, lag, limit, magnitude, washout
from voltloom.model.grid.machines.frames import Axes
from voltloom.model.grid.machines.model import Model
from voltloom.model.grid.machines.rotors import Field
from voltloom.model.grid.terminals import Terminal
from voltloom.program.builder import Signal, Value

RATE_FILTER_S = 0.04
"""Smooths the measured frequency, and the voltage's rate of change."""

_LEAST_SQUARE = 0.01


@dataclass
class Plant:
    """Signals per unit on the machine's rating. Each costs work only if a control reads it.

    `slip` is the speed less 1, `electrical_power` crosses the air gap, and `stabilising` is the
    stabiliser's output.
    """

    terminal: Terminal
    slip: Signal
    electrical_power: Signal
    mechanical_power: Signal
    stator_current: Axes
    sense_voltage: Callable[[], Axes]
    field: Field | None
    stabilising: Value = 0.0

    @cached_property
    def stator_voltage(self) -> Axes:
        return self.sense_voltage()

    @cached_property
    def voltage(self) -> Signal:
        """The magnitude at the terminals, on the machine's side of its breaker."""
        return magnitude(*self.stator_voltage)

    @cached_property
    def frequency_deviation(self) -> Signal:
        """The rotor's slip, and the rate at which the terminal voltage gains on the rotor."""
        d, q = self.stator_voltage
        gaining = d * washout(q, 1.0, 0.0) - q * washout(d, 1.0, 0.0)
        square = limit(d * d + q * q, (_LEAST_SQUARE, math.inf))
        return lag(self.slip + gaining / square / self.terminal.base.radians_s, RATE_FILTER_S)

    @property
    def field_current(self) -> Signal:
        assert self.field
        return self.field.current

    @property
    def initial_efd(self) -> float:
        return initial_of(self.field_current)

    def reference(self, name: str, initial: float) -> Signal:
        """A set-point that can be changed while running, as `gen2.NAME`."""
        return self.slip.builder.parameter(f"{self.terminal.name}.{name}", initial)

    def voltage_error(self, initial: float, sensor_s: float = 0.0) -> Signal:
        """The reference `vref`, less the voltage, plus the stabiliser's output.

        The reference starts where it makes the error `initial`.
        """
        sensed = lag(self.voltage, sensor_s) - self.stabilising
        return self.reference("vref", initial_of(sensed) + initial) - sensed

    def power_reference(self) -> Signal:
        """`pref`: the mechanical power that is wanted at the nominal speed."""
        return self.reference("pref", initial_of(self.mechanical_power))


class Control(Model):
    """A part of a machine's controls."""

    def limits(self, low: str, high: str, initial: float) -> tuple[float, float]:
        """The limits of these names, widened if the value that the start needs is beyond them."""
        least, most = getattr(self, low), getattr(self, high)
        self.require(least <= most, f"{low.upper()}, {least:g}, is above {high.upper()}, {most:g}")
        nearest = min(max(initial, least), most)
        if not math.isclose(nearest, initial, abs_tol=1e-4):
            name = (low if initial < least else high).upper()
            self.remark(f"{name} is moved from {nearest:g} to {initial:.4g}, which the start needs")
        return min(least, initial), max(most, initial)


class Exciter(Control, ABC):
    @abstractmethod
    def field_voltage(self, plant: Plant) -> Signal:
        """It must start at `plant.initial_efd`."""


class Governor(Control, ABC):
    @abstractmethod
    def mechanical_power(self, plant: Plant) -> Signal:
        """It must start at the value of `plant.power_reference()`."""


class Stabiliser(Control, ABC):
    @abstractmethod
    def output(self, plant: Plant) -> Value:
        """What is added to the exciter's voltage error."""
