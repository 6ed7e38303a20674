"""The regression behind `voltloom verify`: an image on the RTL, against the NumPy reference."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from voltloom.cosim.mismatch import MismatchError
from voltloom.cosim.simulation import Simulation
from voltloom.engines.engine import Snapshot
from voltloom.program.formats import Floats
from voltloom.program.graph import Program
from voltloom.sched.image import Image
from voltloom.sched.registers import Status

_BATCH_CYCLES = 20_000


@dataclass(frozen=True, eq=False)
class Comparison:
    """What a regression found. It stops at the first step with a mismatch.

    `reference` holds the outputs at the start and after each step, and `rtl` those that were read
    back. `flushed` says that an operator met a subnormal.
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
    read_back: int = 0,
    progress: Callable[[int, int], None] | None = None,
    start: Snapshot | None = None,
) -> Comparison:
    """Loads an image through the host port, and checks every state after each of `steps` steps.

    Both sides go on from `start`, if it is given. The first `read_back` outputs are read from the
    core after each step, which takes time.
    """
    simulation.call("driver.load", image)
    simulation.call("keep_score", program)
    if start is not None:
        simulation.call("scoreboard.restore", start)
    rows = [simulation.call("scoreboard.outputs", read_back)]
    began, batch, mismatch = perf_counter(), 1 + _BATCH_CYCLES // max(image.cycles, 200), None
    for done in range(0, steps, batch):
        if progress is not None:
            progress(done, steps)
        recorded, mismatch = simulation.call("check", min(batch, steps - done), read_back)
        rows += recorded
        if mismatch is not None:
            break
    else:
        try:
            simulation.call("scoreboard.compare")
        except MismatchError as error:
            mismatch = error
    reference, rtl = (np.array(side, np.float64) for side in zip(*rows, strict=True))
    return Comparison(
        steps=len(rows) - 1,
        values_compared=simulation.call("values_compared"),
        mismatch=mismatch,
        cycles_per_step=simulation.call("driver.cycles"),
        flushed=Status.FLUSHED in simulation.call("driver.status"),
        simulate_s=perf_counter() - began,
        reference=reference,
        rtl=rtl,
    )
