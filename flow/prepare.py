"""From a case to the step program that every engine runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from voltloom.model.case import Case
from voltloom.program.graph import Program
from voltloom.program.target import DEFAULT_TARGET, Target


@dataclass(frozen=True)
class Prepared:
    """A case, ready to run.

    The program's outputs are the probes, and their initial values are those at t = 0. A run takes
    `steps` steps of `step_s`, and records a row after each `every` of them.
    """

    program: Program
    method: str
    step_s: float
    steps: int
    every: int


def prepare(
    case: Case,
    target: Target = DEFAULT_TARGET,
    *,
    step_s: float | None = None,
    stop_s: float | None = None,
    probes: Sequence[str] | None = None,
    fixed_step: bool = False,
) -> Prepared:
    """Compiles a case. `step_s`, `stop_s` and `probes` replace the case's own.

    With `step_s` or `fixed_step` the solver takes exactly one step for each row. Otherwise it
    works as finely as accuracy needs.
    """
    raise NotImplementedError
