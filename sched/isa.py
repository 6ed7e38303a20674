"""The instruction set."""

from __future__ import annotations

from enum import IntEnum

ADDER_MODE_BITS = 4


class AdderMode(IntEnum):
    """What an adder does with its operands. All but two are the operation of the same name."""

    ADD = 0
    SUBTRACT = 1
    SUBTRACT_REVERSED = 2  # b - a, so that either operand can come from either side
    FLOOR = 3
    LESS = 4
    LESS_EQUAL = 5
    EQUAL = 6
    COPY = 7  # a
    MINIMUM = 8
    MAXIMUM = 9
    GATE = 10
    UNLESS = 11
    NEGATE = 12
    ABSOLUTE = 13
    EXPONENT = 14
    POWER = 15
