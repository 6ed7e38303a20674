"""Three-phase quantities as vectors, and the frame that turns with a rotor."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

from voltloom.model.forms import Linear, Scope
from voltloom.program.builder import Builder, Signal, StateSignal, Value

_HALF_ROOT_3 = math.sqrt(3) / 2


class Vector(NamedTuple):
    """A complex number of signals: d and q on a rotor, alpha and beta on the stator."""

    x: Value
    y: Value

    def turned(self, by: Vector) -> Vector:
        return Vector(self.x * by.x - self.y * by.y, self.x * by.y + self.y * by.x)

    def turned_back(self, by: Vector) -> Vector:
        return Vector(self.x * by.x + self.y * by.y, self.y * by.x - self.x * by.y)


class Axes(NamedTuple):
    """A vector on the rotor that is kept from step to step."""

    d: StateSignal
    q: StateSignal

    @staticmethod
    def declare(step: Builder, stem: str, initial: complex) -> Axes:
        name = step.fresh_name(stem)
        return Axes(step.state(f"{name}.d", initial.real), step.state(f"{name}.q", initial.imag))

    def assign(self, value: Vector) -> None:
        self.d.next, self.q.next = value


def phases_from(alpha: Linear, beta: Linear) -> list[Linear]:
    """The inverse of Clarke's transform, with no zero sequence."""
    return [alpha, -0.5 * alpha + _HALF_ROOT_3 * beta, -0.5 * alpha - _HALF_ROOT_3 * beta]


def positive_sequence(now: Scope, phases: Sequence[Linear], base: float) -> complex:
    """The per-unit phasor at t = 0."""
    terms = [now.phasor(form) * cmath.rect(1, k * math.tau / 3) for k, form in enumerate(phases)]
    return sum(terms) / (3 * base)


class RotorFrame:
    """The direction of a rotor's d axis, which starts as `direction`.

    It is turned a little in each step, for a third of the work of a sine and a cosine.
    """

    def __init__(self, now: Scope, direction: complex, radians_s: float) -> None:
        self._now, self._direction = now, direction
        self._stride = cmath.rect(1, radians_s * now.step_s)
        self._state = Axes.declare(now.step, "direction", direction * self._stride)

    def sense(self, stem: str, phases: Sequence[Linear], base: float) -> Axes:
        """Per-unit d and q parts, as the step before found them.

        What follows from them can then be worked out while the network is being solved.
        """
        now = self._now
        a, b, c = (now[form] for form in phases)
        clarke = Vector((a - 0.5 * (b + c)) * (2 / 3 / base), (b - c) / (math.sqrt(3) * base))
        initial = positive_sequence(now, phases, base) / self._direction
        sensed = Axes.declare(now.step, stem, initial)
        sensed.assign(clarke.turned_back(Vector(*self._state)))
        return sensed

    def advance(self, gained: Signal) -> Vector:
        """The direction in the next step, having gained these radians on the grid's own."""
        x, y = self._state
        # In place of the small angle's cosine stands the factor that restores a length of 1.
        small = Vector(1.5 - 0.5 * (x * x + y * y), gained)
        direction = Vector(x, y).turned(Vector(self._stride.real, self._stride.imag)).turned(small)
        self._state.assign(direction)
        return direction
