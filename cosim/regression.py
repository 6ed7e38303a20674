"""The regression behind `voltloom verify`: an image on the RTL, against the NumPy reference."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from voltloom.cosim.mismatch import MismatchError
from voltloom.cosim.simulation import Simulation
from voltloom.program.formats import Floats
from voltloom.program.graph import Program
from voltloom.sched.image import Image
from voltloom.sched.registers import Status

_BATCH_CYCLES = 20_000


@dataclass(frozen=True, eq=False)
class Comparison:
    """What a regression found. It stops at the first step with a mismatch.

    `reference` and `rtl` hold the outputs at t = 0 and, if they were recorded, after each step.
    `flushed` says that an operator met a subnormal.
    """

    steps: int
    values_compared: int
    mismatch: MismatchError | None
    cycles_per_step: int
    flushed: bool
    simulate_s: float
    reference: Floats
    rtl: Floats

    @property
    def mismatches(self) -> int:
        return self.mismatch.count if self.mismatch else 0


def compare(
    simulation: Simulation,
    program: Program,
    image: Image,
    steps: int,
    record: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Comparison:
    """Loads an image through the host port, and checks every state after each of `steps` steps."""
    simulation.call("driver.load", image)
    simulation.call("keep_score", program)
    rows = [simulation.call("scoreboard.outputs")]
    began, batch, mismatch = perf_counter(), 1 + _BATCH_CYCLES // max(image.cycles, 200), None
    for done in range(0, steps, batch):
        if progress is not None:
            progress(done, steps)
        recorded, mismatch = simulation.call("check", min(batch, steps - done), record)
        rows += recorded
        if mismatch is not None:
            break
    else:
        try:
            simulation.call("scoreboard.compare")
        except MismatchError as error:
            mismatch = error
    reference, rtl = np.array(rows, np.float64).swapaxes(0, 1)
    return Comparison(
        steps=mismatch.step if mismatch else steps,
        values_compared=simulation.call("values_compared"),
        mismatch=mismatch,
        cycles_per_step=simulation.call("driver.cycles"),
        flushed=Status.FLUSHED in simulation.call("driver.status"),
        simulate_s=perf_counter() - began,
        reference=reference,
        rtl=rtl,
    )
