"""Saved states: a moment of a run, by name, from which any engine can go on."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from voltloom.engines.engine import Snapshot
from voltloom.engines.exponential.layout import SOLVER_MEMORY
from voltloom.files import PathLike, draft_of
from voltloom.flow.prepared import Prepared
from voltloom.program.errors import InputError, Place
from voltloom.quantities import format_time, multiples

FORMAT = "voltloom state"
VERSION = 1

_HEADING = f'{{"format": "{FORMAT}"'.encode()


@dataclass(frozen=True, repr=False)
class SavedState:
    """All that a run holds after `steps` steps.

    `flags` are those of the list of events. `parameters` are the first values that the run was
    given, and `releases` what the commands in force go back to after the next step.
    """

    fingerprint: str
    title: str
    step_s: float
    steps: int
    horizon_s: float | None
    values: Mapping[str, float]
    tables: Mapping[str, Sequence[float]]
    flags: Sequence[int]
    parameters: Mapping[str, float]
    releases: Mapping[str, float]
    place: Place | None = field(default=None, compare=False)

    @classmethod
    def of(
        cls,
        prepared: Prepared,
        snapshot: Snapshot,
        flags: Sequence[int],
        releases: Mapping[str, float],
    ) -> Self:
        program, scalars = prepared.program, [*snapshot.states.tolist(), *snapshot.inputs.tolist()]
        tables = zip(program.memories, snapshot.memories, strict=True)
        return cls(
            fingerprint=prepared.fingerprint,
            title=prepared.details.title,
            step_s=prepared.step_s,
            steps=snapshot.steps,
            horizon_s=prepared.details.horizon_s,
            values=dict(zip(program.names, scalars, strict=False)),
            tables={table.name: words.tolist() for table, words in tables},
            flags=flags,
            parameters=dict(prepared.details.parameters),
            releases=dict(releases),
        )

    @property
    def time_s(self) -> float:
        return multiples(self.step_s, self.steps)

    def __repr__(self) -> str:
        return f"<SavedState at {format_time(self.time_s)}>"

    def snapshot(self, prepared: Prepared) -> Snapshot:
        """The state in a program's own order. Parameters that are given anew take their values."""
        self._require_same_case(prepared)
        program, given = prepared.program, prepared.details.parameters
        values = dict.fromkeys(prepared.probe_states, 0.0) | dict(self.values)
        values |= {name: new for name, new in given.items() if self.parameters.get(name) != new}
        try:
            states = np.array([values[each.name] for each in program.states], np.float64)
            inputs = np.array([values[each.name] for each in program.inputs], np.float64)
            tables = [np.array(self.tables[each.name], np.float64) for each in program.memories]
        except KeyError as missing:
            raise InputError(f"the state has no value for {missing}", self.place) from None
        return Snapshot(self.steps, states, inputs, tuple(tables))

    def save(self, path: PathLike) -> None:
        """Writes the file whole, or not at all."""
        content = {each.name: getattr(self, each.name) for each in fields(self) if each.compare}
        sealed = {"format": FORMAT, "version": VERSION, "sha256": _seal(content), **content}
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in sealed.items())
        with draft_of(path) as draft:
            draft.write_text("{" + ",\n".join(lines) + "}\n", "ascii", newline="\n")

    def _require_same_case(self, prepared: Prepared) -> None:
        if self.fingerprint == prepared.fingerprint:
            return
        is_same_title = self.title in ("", prepared.details.title)
        if is_same_title and (SOLVER_MEMORY in self.tables) != (prepared.plan is not None):
            cause = f"the state was not saved by the {prepared.method} method"
            raise InputError(f"{cause}; give both runs the same --method", self.place)
        if is_same_title and self.step_s != prepared.step_s:
            steps = f"{format_time(self.step_s)}, and this run takes {format_time(prepared.step_s)}"
            advice = "give both runs the same --step"
            raise InputError(f"the state was saved at a step of {steps}; {advice}", self.place)
        whose = f"another case, {self.title!r}"
        if is_same_title:
            whose = "a case with other data or events, or by another version of Voltloom"
        allowed = "only probes, the stop time and live parameters may differ"
        raise InputError(f"the state was saved from {whose}; {allowed}", self.place)


def load_state(source: SavedState | PathLike) -> SavedState:
    """The state in a file that `SavedState.save` wrote."""
    if isinstance(source, SavedState):
        return source
    place = Place(str(source))
    try:
        with Path(source).open("rb") as file:
            if file.read(len(_HEADING)) != _HEADING:
                raise InputError("this is not a saved state; --save-state writes one", place)
            content = json.loads(_HEADING + file.read())
        if (version := content.pop("version")) != VERSION:
            cause = f"this Voltloom reads states of version {VERSION}, not {version!r}"
            raise InputError(cause, place)
        del content["format"]
        if content.pop("sha256") == _seal(content):
            return SavedState(**content, place=place)
    except OSError as error:
        raise InputError(f"cannot read this state: {error.strerror}", place) from None
    except ValueError, KeyError, TypeError, RecursionError:
        pass
    raise InputError("the state is damaged: it was cut short, or changed", place)


def _seal(content: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
