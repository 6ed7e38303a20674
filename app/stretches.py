"""The stretch of a run that `verify` covers, and the state from which it begins."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from voltloom.engines.engine import Snapshot
from voltloom.events import Event, EventLog
from voltloom.files import PathLike
from voltloom.flow.prepared import Prepared
from voltloom.live import Simulation
from voltloom.preparation import seconds
from voltloom.program.errors import InputError
from voltloom.program.formats import Floats
from voltloom.quantities import format_time
from voltloom.states import SavedState, load_state


@dataclass(frozen=True)
class Stretch:
    """So many steps from `start`, or from t = 0 if that is None."""

    steps: int
    start: Snapshot | None = None
    flags: Sequence[int] | None = None

    @property
    def done(self) -> int:
        return self.start.steps if self.start else 0

    def events(self, prepared: Prepared, outputs: Floats) -> tuple[Event, ...]:
        """From the outputs at the start and after each step."""
        log = EventLog(prepared.status, prepared.step_s, self.flags)
        if prepared.status:
            log.follow(outputs[1:, len(prepared.probes) :], self.done)
        return log.events


@dataclass(frozen=True)
class Asked:
    """What the user says of a stretch. The case's own window supplies the rest, where it fits."""

    steps: int | None
    start_s: float | None
    state: SavedState | None
    has_stop: bool

    @classmethod
    def of(
        cls,
        steps: int | None,
        start: str | float | None,
        state: SavedState | PathLike | None,
        has_stop: bool,
    ) -> Self:
        if steps is not None and steps < 1:
            raise InputError(f"there must be at least one step to verify, not {steps}")
        start_s = None if start is None else seconds(start, "start time", or_zero=True)
        return cls(steps, start_s, None if state is None else load_state(state), has_stop)

    def stretch(self, prepared: Prepared) -> Stretch:
        first = self._first(prepared)
        steps = self.steps or self._last(prepared, first) - first
        if steps < 1:
            since = format_time(first * prepared.step_s)
            raise InputError(f"the run is over at {since}; give a later --stop, or --steps")
        state = self.state
        if first != (state.steps if state else 0):
            state = self._run_to(first, prepared)
        return Stretch(steps, state.snapshot(prepared), state.flags) if state else Stretch(steps)

    def _first(self, prepared: Prepared) -> int:
        if self.start_s is not None:
            return prepared.steps_in(self.start_s)
        if self.state is not None:
            return self.state.steps
        own = prepared.steps_in(prepared.details.verified.start_s)
        return own if own < prepared.steps else 0

    def _last(self, prepared: Prepared, first: int) -> int:
        own = prepared.steps_in(prepared.details.verified.stop_s or 0.0)
        return prepared.steps if self.has_stop or own <= first else min(own, prepared.steps)

    def _run_to(self, steps: int, prepared: Prepared) -> SavedState:
        from voltloom.engines.cpu import CpuEngine

        running = Simulation(prepared, CpuEngine(prepared.program), every=max(steps, 1))
        if self.state is not None:
            running.restore(self.state)
        running.advance_to(steps * prepared.step_s)
        return running.save()
