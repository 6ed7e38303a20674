"""What every command does first: read a case, and make its step program as the options ask."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from voltloom.flow.cases import Overrides, Source, read_case
from voltloom.flow.prepare import Prepared, prepare
from voltloom.model.case import Case
from voltloom.model.units import parse_time
from voltloom.program.errors import InputError
from voltloom.program.target import DEFAULT_TARGET
from voltloom.progress import progress as show_progress

if TYPE_CHECKING:
    from voltloom.sched.machine import Machine


class CaseOptions(TypedDict, total=False):
    """The keywords that `run`, `compile`, `verify` and `export` share."""

    machine: str | Path | Machine | None
    step: str | float | None
    stop: str | float | None
    probes: Sequence[str] | None
    overrides: Overrides | None
    progress: bool


class Preparation(NamedTuple):
    """A case, its program, and the files that the case was read from."""

    case: Case
    prepared: Prepared
    sources: tuple[Path, ...]


def machine_of(options: CaseOptions) -> Machine:
    from voltloom.sched.machine import DEFAULT_MACHINE, load_machine  # pydantic is slow to import

    given = options.get("machine")
    return load_machine(DEFAULT_MACHINE if given is None else given)


def prepare_case(source: Source, machine: Machine | None, options: CaseOptions) -> Preparation:
    """For a machine, the solver takes exactly the step that is asked for."""
    if unknown := options.keys() - CaseOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    probes = options.get("probes")
    with show_progress("Compiling", enabled=options.get("progress", False)):
        case, sources = read_case(source, options.get("overrides"))
        prepared = prepare(
            case,
            machine.target if machine else DEFAULT_TARGET,
            step_s=_seconds(options.get("step"), "step"),
            stop_s=_seconds(options.get("stop"), "stop time"),
            probes=[probes] if isinstance(probes, str) else probes or None,
            fixed_step=machine is not None,
        )
    return Preparation(case, prepared, sources)


def _seconds(time: str | float | None, name: str) -> float | None:
    """A positive time, from seconds or from text with a unit."""
    if time is None:
        return None
    value = parse_time(time) if isinstance(time, str) else float(time)
    if not 0 < value < math.inf:
        raise InputError(f"the {name} must be positive, not {value:g} s")
    return value
