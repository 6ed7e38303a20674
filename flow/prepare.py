"""From a case to the step program that every engine runs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from voltloom.flow.tuning import tune
from voltloom.model.case import Case
from voltloom.model.circuit import Circuit
from voltloom.model.couplings import require_passive_couplings
from voltloom.model.equations import Equations
from voltloom.model.nodal.step import write_step
from voltloom.model.probes import resolve_probes
from voltloom.model.topology import require_grounded
from voltloom.program.errors import InputError, suggestion
from voltloom.program.graph import Program
from voltloom.program.optimise import optimise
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
    row_s = _time("step", step_s, case.step_s, case)
    end_s = _time("stop time", stop_s, case.stop_s, case)
    rows = math.floor(end_s / row_s * (1 + 1e-12))
    if rows < 1:
        place = case.place if step_s is None and stop_s is None else None
        raise InputError(f"the step, {row_s:g} s, is longer than the run, {end_s:g} s", place)
    if isinstance(case.circuit, Program):
        program = _recording(case.circuit, probes or case.probes)
        return Prepared(optimise(program, target), "program", row_s, rows, 1)

    equations = _checked(case, case.circuit)
    resolve_probes(case, equations, probes)  # before the pilot runs, so that a slip costs no time
    # Stopping early changes no choice, so a short run is the beginning of the case's own.
    horizon_s = max(end_s, case.stop_s or 0.0)
    refine = step_s is None and not (fixed_step or case.fixed_step)
    tuned = tune(case, equations, row_s, horizon_s, refine=refine)
    solver_s = row_s / tuned.every
    outputs = resolve_probes(case, tuned.equations, probes)
    program = write_step(case, tuned.equations, solver_s, outputs, solves=tuned.solves)
    steps = rows * tuned.every
    return Prepared(optimise(program, target), "nodal", solver_s, steps, tuned.every)


def _time(name: str, given: float | None, own: float | None, case: Case) -> float:
    seconds = own if given is None else given
    if seconds is None:
        option = name.split()[0]
        cause = f"the case has no {name}; give one with --{option}, or a .tran line in a netlist"
        raise InputError(cause, case.place)
    if not 0 < seconds < math.inf:
        raise InputError(f"the {name} must be positive, not {seconds:g} s")
    return seconds


def _checked(case: Case, circuit: Circuit) -> Equations:
    equations = Equations(circuit)
    if not equations.nodes:
        raise InputError("the circuit has no nodes but ground", case.place)
    require_grounded(equations)
    require_passive_couplings(circuit)
    return equations


def _recording(program: Program, probes: Sequence[str]) -> Program:
    """A hand-written program that records these states, or else its own outputs."""
    refs = {state.name: ref for ref, state in enumerate(program.states)}
    for name in probes:
        if name not in refs:
            raise InputError(f"probe {name}: the program has no such state{suggestion(name, refs)}")
    return replace(program, outputs=tuple(refs[name] for name in probes) or program.outputs)
