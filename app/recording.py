"""Stepping an engine, and keeping its rows and its events."""

import math
from collections.abc import Sequence
from time import perf_counter

import numpy as np

from voltloom.engines.engine import DivergenceError, Engine
from voltloom.events import EventLog
from voltloom.flow.prepared import Prepared
from voltloom.program.formats import Floats
from voltloom.progress import Advance
from voltloom.quantities import format_time, multiples
from voltloom.spool import Spool

_FIRST_BATCH_STEPS = 32
_BATCH_S = 0.05
_BATCH_VALUES = 1 << 14


class Recording:
    """Each `every`th of a case's rows, from its start time on, and the events of every step.

    One that begins after `done` steps holds the later rows only, and so continues the run before.
    """

    def __init__(
        self,
        prepared: Prepared,
        every: int,
        done: int = 0,
        flags: Sequence[int] | None = None,
    ) -> None:
        self._prepared, self._probes = prepared, len(prepared.probes)
        self._stride = prepared.every * every
        self._interval_s = prepared.step_s * self._stride
        wanted = math.ceil(prepared.details.start_s / self._interval_s - 1e-9)
        self._first = max(wanted, done // self._stride + 1 if done else 0)
        self._times, self._values = Spool(1), Spool(self._probes)
        if self._first == 0:
            program = prepared.program
            self._reserve(1)
            self._add(np.array([[program.states[ref].initial for ref in program.outputs]]))
        self._batch_steps = _FIRST_BATCH_STEPS
        self.log = EventLog(prepared.status, prepared.step_s, flags)
        self.began = self.done = done
        self.is_broken = False

    @property
    def time(self) -> Floats:
        return self._times.rows[:, 0]

    @property
    def values(self) -> Floats:
        return self._values.rows

    def rows_by(self, end: int) -> int:
        """How many there are once `end` steps are done."""
        return max(end // self._stride + 1 - self._first, 0)

    def extend(self, engine: Engine, end: int, advance: Advance) -> None:
        """Steps until `end` steps are done. After an exception the engine is ahead of the rows."""
        self._reserve(self.rows_by(end))
        self.is_broken = True
        start, width = self.done, max(len(self._prepared.program.outputs), 1)
        while self.done < end:
            began = perf_counter()
            rows, every = self._next_batch(end - self.done)
            try:
                self._keep(engine.record(rows, every), every)
            except DivergenceError as error:
                locate_divergence(error, self._prepared)
                raise
            advance(self.done - start, end - start)
            # Engines differ a millionfold in speed, so a batch grows until it takes some time.
            is_small = rows * every >= self._batch_steps and rows * width < _BATCH_VALUES
            if is_small and perf_counter() - began < _BATCH_S:
                self._batch_steps *= 4
        self.is_broken = False

    def _next_batch(self, left: int) -> tuple[int, int]:
        """Its rows, and the steps in each. Status words must be seen in every step."""
        every = 1 if self._prepared.status else self._stride
        if self.done % every or left < every:
            return 1, min(every - self.done % every, left)
        return min(-(-self._batch_steps // every), left // every), every

    def _keep(self, outputs: Floats, every: int) -> None:
        done, self.done = self.done, self.done + len(outputs) * every
        if self._prepared.status:
            self.log.follow(outputs[:, self._probes :], done)
        if self.rows_by(self.done) > len(self._values):
            due = ((self._first + len(self._values)) * self._stride - done) // every - 1
            self._add(outputs[due :: self._stride // every])

    def _add(self, outputs: Floats) -> None:
        first = self._first + len(self._values)
        numbers = np.arange(first, first + len(outputs), dtype=np.float64)
        self._times.append(multiples(self._interval_s, numbers)[:, None])
        self._values.append(outputs[:, : self._probes])

    def _reserve(self, rows: int) -> None:
        self._values.reserve(rows)
        self._times.reserve(rows)


def locate_divergence(error: DivergenceError, prepared: Prepared) -> None:
    """Puts the simulated time and the case's file into the error's message."""
    when = f"t = {format_time(error.step * prepared.step_s, digits=9)} (step {error.step})"
    error.cause = f"the run diverged at {when}: {error.state} became {error.value:.6g}"
    error.place = prepared.details.place
