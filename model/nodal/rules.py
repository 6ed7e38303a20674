"""Integration rules. Each makes a rate `gain * (quantity - history)`."""

import cmath
from typing import NamedTuple

TRAPEZOIDAL = 0.0
DAMPED = 1 / 9
"""Weights of 9/16, 3/8 and 1/16 on the last three rates: second order and A-stable, like the
trapezoidal rule, but what would ring for ever shrinks to about a third in each step."""


class Rule(NamedTuple):
    """The next history is `history + stride * excess + tail * (the step before's excess)`.

    The excess is the quantity less its history.
    """

    gain: float
    stride: float = 2.0
    tail: float = TRAPEZOIDAL


def exact_at(radians_s: float, step_s: float, tail: float) -> Rule:
    """The rule with this tail that differentiates a sine of this frequency without error."""
    back = cmath.exp(-1j * radians_s * step_s)
    # gain (1 - back) / jw = 1 + last back + tail back^2, in its real and its imaginary part.
    slope, rest = (1 - back) / (1j * radians_s * back), (1 + tail * back**2) / back
    gain = rest.imag / slope.imag
    last = gain * slope.real - rest.real
    return Rule(gain, 1 + last if tail else 2.0, tail)
