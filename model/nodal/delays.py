"""Delays: rings in a table, read between two samples."""

import math
from collections.abc import Callable

from voltloom.model.forms import Delay
from voltloom.program.builder import Builder, Value
from voltloom.program.errors import InputError

LONGEST_DELAY_STEPS = 1 << 22


def in_steps(delay: Delay, step_s: float) -> tuple[int, float]:
    """A delay as whole steps and a fraction of one."""
    steps = delay.delay_s / step_s
    if math.isclose(steps, round(steps), rel_tol=1e-9):
        steps = round(steps)
    if not 1 <= steps <= LONGEST_DELAY_STEPS:
        fault = "shorter than a step" if steps < 1 else f"over {LONGEST_DELAY_STEPS:,} steps"
        cause = f"{delay.name}: its delay, {delay.delay_s:g} s, is {fault} of {step_s:g} s"
        raise InputError(cause, delay.place)
    return int(steps), steps % 1


class Ring:
    """One delay in a step. `value` is what comes out at the end of step number `count`.

    `past` gives the delayed quantity at times up to 0.
    """

    def __init__(
        self,
        step: Builder,
        delay: Delay,
        count: Value,
        step_s: float,
        past: Callable[[float], float],
    ) -> None:
        whole, fraction = in_steps(delay, step_s)
        words = [0.0] * (1 << max(whole - 1, 1).bit_length())
        for age in range(whole):
            words[-age] = past(-age * step_s)
        self._table = step.table(f"{delay.name}.ring", words)
        self._count = count
        self.value = newer = self._table.read(count - whole)
        if fraction:
            older = step.state(f"{delay.name}.older", past(-whole * step_s))
            older.next = newer
            self.value = newer + fraction * (older - newer)

    def feed(self, value: Value) -> None:
        """Stores the quantity as this step leaves it."""
        self._table.write(self._count, value)
