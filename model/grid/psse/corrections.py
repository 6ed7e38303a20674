"""Impedance correction tables: a factor on a transformer's impedance, by its tap or its shift."""

import cmath
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from voltloom.model.grid.psse.fields import Line, as_number
from voltloom.program.errors import InputError

_COMPLEX_FROM_VERSION = 34
_POINTS_IN_A_LINE = 6


@dataclass(frozen=True)
class Correction:
    """Linear between its points, and level beyond them."""

    settings: tuple[float, ...]
    factors: tuple[complex, ...]

    def factor(self, ratio: complex) -> complex:
        # A table does not say what it goes by, but taps lie between 0.5 and 1.5.
        by_angle = self.settings[0] < 0.5 or self.settings[-1] > 1.5
        setting = math.degrees(cmath.phase(ratio)) if by_angle else abs(ratio)
        return complex(np.interp(setting, self.settings, self.factors))


def read_correction(
    first: Line, following: Callable[[], Line], version: int
) -> tuple[int, Correction]:
    """A table and its number. With complex factors it runs on until a factor of 0 ends it."""
    number, *values = _numbers(first)
    width = 3 if version >= _COMPLEX_FROM_VERSION else 2
    if width == 3:
        latest = values
        while len(latest) == width * _POINTS_IN_A_LINE and any(latest[-2:]):
            latest = _numbers(following())
            values = values + latest
    points = [
        (values[at], complex(*values[at + 1 : at + width])) for at in range(0, len(values), width)
    ]
    settings = tuple(setting for setting, factor in points if factor)
    if len(settings) < 2 or list(settings) != sorted(settings):
        cause = "an impedance correction table needs two points or more, in rising order"
        raise InputError(cause, first.place)
    return int(number), Correction(settings, tuple(factor for _, factor in points if factor))


def _numbers(line: Line) -> list[float]:
    numbers = []
    for text in line.split()[0]:
        if (number := as_number(text or "0")) is None:
            cause = f"an impedance correction table must hold numbers, not {text!r}"
            raise InputError(cause, line.place)
        numbers.append(number)
    return numbers
