"""A case that is running: time goes on when asked, and anything live can be set in between."""

from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import replace
from time import perf_counter
from typing import Self

from voltloom.commands import Switchboard
from voltloom.engines.engine import Engine
from voltloom.events import Event
from voltloom.files import PathLike
from voltloom.flow.prepared import Prepared
from voltloom.model.probes import folded
from voltloom.preparation import seconds
from voltloom.program.errors import InputError, suggestion
from voltloom.progress import progress as show_progress
from voltloom.quantities import format_time, multiples
from voltloom.recording import Recording
from voltloom.results import RunSummary, Waveforms
from voltloom.states import SavedState, load_state


class Simulation:
    """What `voltloom.start` returns. Use it in a `with` block, which ends an engine's simulator.

    Whatever is set or commanded acts from the next step on. Times are seconds or text.
    """

    def __init__(
        self,
        prepared: Prepared,
        engine: Engine,
        *,
        engine_name: str = "cpu",
        prepare_s: float = 0.0,
        every: int = 1,
        progress: bool = False,
    ) -> None:
        self.prepared, self._engine, self.resources = prepared, engine, ExitStack()
        self._summary = RunSummary(prepared.method, engine_name, 0, prepared.step_s, prepare_s, 0.0)
        self._every, self._progress = every, progress
        program = prepared.program
        names = program.names[: len(program.states) + len(program.inputs)]
        self._switchboard = Switchboard(names)
        self._names = {folded(name): name for name in names} | {name: name for name in names}
        self._unknown: Collection[str] = ()
        self._recording = Recording(prepared, every)
        self._releases: dict[str, float] = {}
        self._simulate_s = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.resources.close()

    @property
    def time(self) -> float:
        """Seconds since the case's start."""
        return multiples(self.prepared.step_s, self._recording.done)

    @property
    def events(self) -> tuple[Event, ...]:
        """Those since the start, or since the last `restore`."""
        return self._recording.log.events

    @property
    def waveforms(self) -> Waveforms:
        """The rows since the start, or since the last `restore`."""
        recording, details = self._recording, self.prepared.details
        steps = recording.done - recording.began
        return Waveforms(
            recording.time,
            self.prepared.probes,
            recording.values,
            details.title,
            details.frequency_hz,
            replace(self._summary, steps=steps, simulate_s=self._simulate_s),
            recording.log.events,
            recording.log.indications,
            details.ratios,
        )

    def advance(self, duration: str | float) -> None:
        """Runs for the nearest whole number of steps. The case's stop time is no limit."""
        duration_s, step_s = seconds(duration, "duration"), self.prepared.step_s
        if (steps := round(duration_s / step_s)) < 1:
            raise InputError(
                f"{format_time(duration_s)} is less than a step, {format_time(step_s)}"
            )
        self._run(self._recording.done + steps)

    def advance_to(self, time: str | float) -> None:
        """Runs to the last step that ends by this time."""
        time_s = seconds(time, "time", or_zero=True)
        if (end := self.prepared.steps_in(time_s)) < self._recording.done:
            raise InputError(f"the run is past {format_time(time_s)}, at {format_time(self.time)}")
        self._run(end)

    def finish(self) -> Waveforms:
        """Runs to the stop time, and gives the waveforms."""
        end, recording = self.prepared.steps, self._recording
        if recording.began >= end:
            cause = f"the state is from {format_time(self.time)}, when the run is over"
            raise InputError(f"{cause}; give a later --stop")
        if not recording.rows_by(end):
            start_s = max(self.prepared.details.start_s, self.time)
            raise InputError(f"no row falls after the start time, {format_time(start_s)}")
        self._run(end)
        return self.waveforms

    def read(self, name: str) -> float:
        """The present value of a probe, a parameter or a state."""
        name = self._spelt(name, ", and it is not among the probes")
        if name in self._unknown and self._recording.done == self._recording.began:
            raise InputError(f"the state was saved without the probe {name}; take a step first")
        return self._engine.read(name)

    def set(self, name: str, value: float) -> None:
        """Changes a parameter or a state, unless the study has a `live` list that lacks it."""
        name, live = self._spelt(name), self.prepared.details.live
        if live is not None and name not in live:
            raise InputError(f"{name} is not in the study's `live` list, so it cannot be set")
        if name in self.prepared.probe_states:
            raise InputError(f"{name} is a probe, so it cannot be set")
        self._set({name: value})

    def fault(
        self,
        point: str,
        phases: str = "abcg",
        *,
        resistance: float = 0.0,
        angle: float | None = None,
        position: float | None = None,
    ) -> None:
        """Makes a short circuit, in place of any at that point. The keywords are an event's."""
        self._set(self._switchboard.fault(point, phases, resistance, angle, position))

    def clear(self, point: str) -> None:
        """Takes a fault away: each phase goes out at its current's zero."""
        self._set(self._switchboard.clear(point))

    def trip(self, breaker: str, poles: str = "abc") -> None:
        """Commands a breaker to open, or all of a branch's. Its operating time follows."""
        self._command(self._switchboard.commands("trip", breaker, poles))

    def close(self, breaker: str, poles: str = "abc") -> None:
        """Commands a breaker to close, or all of a branch's."""
        self._command(self._switchboard.commands("close", breaker, poles))

    def save(self, path: PathLike | None = None) -> SavedState:
        """The present state, which any engine can restore. Given a path, writes it too."""
        flags = self._recording.log.flags
        state = SavedState.of(self.prepared, self._engine.save(), flags, self._releases)
        if path is not None:
            state.save(path)
        return state

    def restore(self, state: SavedState | PathLike) -> None:
        """Goes back, or forward, to a saved state. Rows and events begin anew from there."""
        state = load_state(state)
        self._engine.restore(state.snapshot(self.prepared))
        self._recording = Recording(self.prepared, self._every, state.steps, state.flags)
        self._releases, self._simulate_s = dict(state.releases), 0.0
        self._unknown = set(self.prepared.probe_states) - state.values.keys()

    def _run(self, end: int) -> None:
        recording = self._recording
        if recording.is_broken:
            raise InputError("the run failed or was interrupted; restore a state to go on")
        with show_progress("Simulating", enabled=self._progress) as advance:
            began = perf_counter()
            if self._releases and recording.done < end:
                recording.extend(self._engine, recording.done + 1, advance)
                self._set(dict(self._releases))
            recording.extend(self._engine, end, advance)
            self._simulate_s += perf_counter() - began

    def _set(self, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self._engine.set(name, value)
            self._releases.pop(name, None)

    def _command(self, names: list[str]) -> None:
        """A breaker latches a command, so each lasts one step."""
        for name in names:
            self._releases.setdefault(name, self._engine.read(name))
            self._engine.set(name, 1.0)

    def _spelt(self, name: str, advice: str = "") -> str:
        if found := self._names.get(name) or self._names.get(folded(name)):
            return found
        hint = suggestion(name, self._names.values())
        raise InputError(f"there is no value named {name}{advice * ('(' in name)}{hint}")
