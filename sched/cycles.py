"""Sets of cycles, as integers: bit n stands for cycle n, and a negative integer never ends.

One operation on such a set answers a question about every cycle of the step at once.
"""

from __future__ import annotations

from typing import TypeAlias

Cycles: TypeAlias = int


def starting(cycle: int) -> Cycles:
    return -1 << max(cycle, 0)


def between(start: int, stop: int) -> Cycles:
    """From `start` up to, but without, `stop`."""
    return starting(start) & ~starting(stop)


def first(cycles: Cycles) -> int:
    return (cycles & -cycles).bit_length() - 1


def last(cycles: Cycles) -> int:
    return cycles.bit_length() - 1


def lasting(cycles: Cycles, length: int) -> Cycles:
    """Each cycle, and the `length - 1` after it. `length` is a power of two."""
    while length := length >> 1:
        cycles |= cycles << length
    return cycles


def leading_to(cycles: Cycles, length: int) -> Cycles:
    """Each cycle, and the `length - 1` before it. `length` is a power of two."""
    while length := length >> 1:
        cycles |= cycles >> length
    return cycles
