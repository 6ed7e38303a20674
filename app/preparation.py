"""What every command does first: read a case, and make its step program as the options ask."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from voltloom.flow.cache import Request, prepare_cached
from voltloom.flow.cases import Source
from voltloom.flow.prepared import Prepared
from voltloom.model.case import Overrides
from voltloom.model.units import parse_time
from voltloom.program.errors import InputError
from voltloom.program.target import DEFAULT_TARGET
from voltloom.progress import progress as show_progress

if TYPE_CHECKING:
    from voltloom.sched.machine import Machine


class CaseOptions(TypedDict, total=False):
    """The keywords that `run`, `start`, `compile`, `verify` and `export` share."""

    machine: str | Path | Machine | None
    step: str | float | None
    stop: str | float | None
    probes: Sequence[str] | None
    overrides: Overrides | None
    progress: bool


def machine_of(options: CaseOptions) -> Machine:
    from voltloom.sched.machine import DEFAULT_MACHINE, load_machine  # pydantic is slow to import

    given = options.get("machine")
    return load_machine(DEFAULT_MACHINE if given is None else given)


def prepare_case(
    source: Source,
    machine: Machine | None,
    options: CaseOptions,
    horizon_s: float | None = None,
    method: str | None = "nodal",
) -> tuple[Prepared, tuple[Path, ...]]:
    """The case and its files. For a machine, the solver takes exactly the step asked for.

    With a saved state's `horizon_s`, pilot runs choose as they did for that state.
    """
    if unknown := options.keys() - CaseOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    step, stop, probes = options.get("step"), options.get("stop"), options.get("probes")
    stop_s = None if stop is None else seconds(stop, "stop time")
    request = Request(
        source,
        dict(options.get("overrides") or {}),
        machine.target if machine else DEFAULT_TARGET,
        step_s=None if step is None else seconds(step, "step"),
        stop_s=horizon_s or stop_s,
        probes=[probes] if isinstance(probes, str) else list(probes or ()) or None,
        fixed_step=machine is not None,
        method=method,
    )
    with show_progress("Compiling", enabled=options.get("progress", False)):
        prepared, files = prepare_cached(request)
    return prepared.until(stop_s) if horizon_s else prepared, files


def seconds(time: str | float, name: str, *, or_zero: bool = False) -> float:
    """A positive time, from seconds or from text with a unit."""
    value = parse_time(time) if isinstance(time, str) else float(time)
    if not (0 < value < math.inf or (or_zero and value == 0)):
        raise InputError(f"the {name} must be positive, not {value:g} s")
    return value
