"""Limits, dead bands, saturation curves and magnitudes."""

import math
from dataclasses import dataclass

from voltloom.model.controls.states import initial_of, new_state
from voltloom.program.builder import Signal, Value
from voltloom.program.errors import InputError
from voltloom.program.functions import maximum, minimum
from voltloom.program.ops import Op

type Limits = tuple[Value, Value]
"""The lower and the upper. They may be signals; an infinite one costs nothing."""

UNLIMITED: Limits = (-math.inf, math.inf)

_LEAST_MAGNITUDE = 1e-9


def limit(x: Signal, limits: Limits) -> Signal:
    low, high = limits
    if not isinstance(low, Signal) and not isinstance(high, Signal) and low > high:
        raise InputError(f"a lower limit, {low:g}, is above its upper limit, {high:g}")
    for op, bound in ((Op.MAXIMUM, low), (Op.MINIMUM, high)):
        if isinstance(bound, Signal) or math.isfinite(bound):
            x = x.builder.apply(op, x, bound)
    return x


def dead_band(x: Signal, width: float) -> Signal:
    """Zero within `width` of zero, and from there on a line of slope 1."""
    return x - limit(x, (-width, width)) if width else x


def magnitude(x: Signal, y: Signal) -> Signal:
    """The length of a per-unit vector, for a fifth of a square root's work.

    Each step makes one Newton iteration from the last result. That is exact for a steady length,
    and after a jump it closes in from above within a few steps.
    """
    square = x * x + y * y
    last = new_state(x, "magnitude", max(math.sqrt(initial_of(square)), _LEAST_MAGNITUDE))
    # The iteration from 1 bounds the overshoot of a length that was nearly zero.
    doubled = minimum(last + square / last, 1.0 + square)
    last.next = length = x.builder.apply(Op.MAXIMUM, 0.5 * doubled, _LEAST_MAGNITUDE)
    return length


@dataclass(frozen=True)
class Saturation:
    """The extra excitation that iron needs: `curvature * (x - knee) ** 2` above the knee.

    That is `x * S(x)`, with PSS/E's quadratic saturation factor S.
    """

    knee: float = 0.0
    curvature: float = 0.0

    @staticmethod
    def through(first: tuple[float, float], second: tuple[float, float]) -> Saturation:
        """The curve through two points `(x, S(x))`. As in PSS/E, a zero in either means none."""
        (low, at_low), (high, at_high) = sorted([first, second])
        if not all((*first, *second)):
            return Saturation()
        if low < 0 or low == high or not 0 < low * at_low < high * at_high:
            points = f"S({low:g}) = {at_low:g} and S({high:g}) = {at_high:g}"
            raise InputError(f"saturation must rise, but {points}")
        ratio = math.sqrt(low * at_low / (high * at_high))
        knee = (low - ratio * high) / (1 - ratio)
        return Saturation(knee, high * at_high / (high - knee) ** 2)

    def __bool__(self) -> bool:
        return bool(self.curvature)

    def __call__(self, x: Value) -> Value:
        if not self:
            return 0.0
        excess = maximum(x - self.knee, 0.0)
        return self.curvature * excess * excess
