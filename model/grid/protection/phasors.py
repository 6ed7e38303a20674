"""Complex arithmetic on signals, and symmetrical components."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass

from voltloom.program.builder import Builder, Value

LAG = cmath.rect(1, -2 * math.pi / 3)
"""From one phase to the next."""


@dataclass(frozen=True)
class Phasor:
    """A complex signal. It multiplies with another, a real signal, or a complex number."""

    real: Value
    imag: Value

    def __add__(self, other: Phasor) -> Phasor:
        return Phasor(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: Phasor) -> Phasor:
        return Phasor(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: Phasor | complex | Value) -> Phasor:
        if isinstance(other, Phasor | complex):
            real = self.real * other.real - self.imag * other.imag
            return Phasor(real, self.real * other.imag + self.imag * other.real)
        return Phasor(self.real * other, self.imag * other)

    def dot(self, other: Phasor) -> Value:
        """Positive if the two are within 90 degrees of one another."""
        return self.real * other.real + self.imag * other.imag

    def cross(self, other: Phasor) -> Value:
        """Positive if this one leads the other."""
        return self.imag * other.real - self.real * other.imag

    @property
    def square(self) -> Value:
        """Of its magnitude."""
        return self.dot(self)

    def balanced(self) -> tuple[Phasor, Phasor, Phasor]:
        """Itself as phase a, then phases b and c."""
        along, across = self * LAG.real, Phasor(-self.imag, self.real) * LAG.imag
        return self, along + across, along - across


def sequences(a: Phasor, b: Phasor, c: Phasor) -> tuple[Phasor, Phasor, Phasor]:
    """Three times the zero, positive and negative sequences."""
    both, apart = b + c, b - c
    along, across = a + both * LAG.real, Phasor(-apart.imag, apart.real) * LAG.imag
    return a + both, along - across, along + across


def starting_phasors(step: Builder, phases: Sequence[Value]) -> list[complex]:
    """The peak phasors of three signals that are balanced at t = 0."""
    first = sum(2 / 3 * step.initial_value(x) / LAG**k for k, x in enumerate(phases))
    return [first * LAG**k for k in range(3)]
