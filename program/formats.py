"""The number format: what a word means, and what becomes of it when a step stores it.

Arithmetic is IEEE 754 binary64, rounded to nearest even, and never fused. Subnormals and NaN
are where processors and FPGAs part ways, so the format keeps programs away from both:

- A stored value (a state, or a word written to a memory) below `SMALLEST` in magnitude becomes
  +0. Software computes in plain IEEE. When hardware adds, multiplies or divides, it reads a
  subnormal operand as a zero of the same sign, flushes a result that is subnormal after rounding
  likewise, and raises a sticky flag if it ever does either.
- A step that stores a NaN, or a magnitude of `LIMIT` or more, in a state has diverged, and the
  run stops there. The sign of a NaN is not promised.
"""

import struct
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]


class NumberFormat(StrEnum):
    """The formats that a machine can compute in."""

    BINARY64 = "binary64"


WORD_BITS = 64
FRACTION_BITS = 52
EXPONENT_BITS = 11
EXPONENT_BIAS = 1023
EXPONENT_MASK = (1 << EXPONENT_BITS) - 1

RANGE_EXPONENT = 200
SMALLEST = 2.0**-RANGE_EXPONENT
LIMIT = 2.0**RANGE_EXPONENT

INTEGER_BIAS = 1.5 * 2.0**FRACTION_BITS
"""Adding this to an integer leaves it, in two's complement, in the low bits of the word."""


def to_word(value: float) -> int:
    """The bit pattern of a value."""
    return int.from_bytes(struct.pack("<d", value), "little")


def from_word(word: int) -> float:
    """The value of a bit pattern."""
    value: float = struct.unpack("<d", word.to_bytes(8, "little"))[0]
    return value


def stored(values: Floats) -> Floats:
    """What a step leaves behind when it stores these values."""
    return np.where(np.abs(values) < SMALLEST, 0.0, values)


def diverged(values: Floats) -> NDArray[np.bool_]:
    """Which of these stored values end the run."""
    return ~(np.abs(values) < LIMIT)
