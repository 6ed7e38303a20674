"""Sets of cycles. A window holds 64 of them in one integer: bit n stands for its start plus n.

`busy` has a row of words for each resource, with a bit for each cycle in which it is booked.
"""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from voltloom.sched.kernel.jit import compiled
from voltloom.sched.tasks import Integers

type Window = int

WINDOW = 64


@compiled
def booked(busy: Integers, resource: int, start: int) -> Window:
    word, shift = np.uint64(start >> 6), np.uint64(start & 63)
    low, high = np.uint64(busy[resource, word]), np.uint64(busy[resource, word + np.uint64(1)])
    return np.int64(low >> shift | high << np.uint64(1) << (np.uint64(63) - shift))  # type: ignore[return-value]


@compiled
def toggle(busy: Integers, resource: int, cycle: int) -> None:
    """Books a resource for a cycle, or cancels that."""
    busy[resource, cycle >> 6] ^= 1 << (cycle & 63)


@compiled
def starting(offset: int) -> Window:
    if offset <= 0:
        return -1
    return -1 << offset if offset < WINDOW else 0


@compiled
def first(window: Window) -> int:
    return trailing_zeros(window)  # type: ignore[call-arg]


@compiled
def last(window: Window) -> int:
    return WINDOW - 1 - leading_zeros(window)  # type: ignore[call-arg]


@compiled
def lasting(window: Window, length: int) -> Window:
    """Each cycle, and the `length - 1` after it. `length` is a power of two."""
    span = 1
    while span < length and span < WINDOW:
        window |= window << span
        span *= 2
    return window
