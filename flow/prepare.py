"""From a case to the step program that every engine runs."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from voltloom.engines.exponential.plan import Plan
from voltloom.flow.exponential import PUBLISHED, Planner
from voltloom.flow.prepared import Details, Prepared, count_rows
from voltloom.flow.tuning import tune
from voltloom.model.case import Case, SteadyState
from voltloom.model.circuit import Circuit
from voltloom.model.couplings import require_passive_couplings
from voltloom.model.equations import Equations
from voltloom.model.nodal.step import write_step
from voltloom.model.probes import Secondary, folded, resolve_probes
from voltloom.model.status import Status
from voltloom.model.topology import require_grounded
from voltloom.program.errors import InputError, suggestion
from voltloom.program.graph import Program
from voltloom.program.ops import Op
from voltloom.program.optimise import optimise
from voltloom.program.target import DEFAULT_TARGET, Target

__all__ = ["Prepared", "prepare"]

_PROBE = "probe "


def prepare(
    case: Case,
    target: Target = DEFAULT_TARGET,
    *,
    step_s: float | None = None,
    stop_s: float | None = None,
    probes: Sequence[str] | None = None,
    fixed_step: bool = False,
    method: str | None = "nodal",
) -> Prepared:
    """Compiles a case. `step_s`, `stop_s` and `probes` replace the case's own.

    With `fixed_step`, or with `step_s` and the nodal method, the solver takes one step for each
    row. Otherwise it works as finely as accuracy needs. A `method` of None takes the best on a CPU.
    """
    row_s = _time("step", step_s, case.step_s, case)
    end_s = _time("stop time", stop_s, case.stop_s, case)
    rows = count_rows(row_s, end_s, case.place if step_s is None and stop_s is None else None)
    if isinstance(case.circuit, Program):
        if method not in (None, "nodal"):
            raise InputError(f"the {method} method takes a circuit, not a step program", case.place)
        program = _recording(case.circuit, probes or case.probes)
        details = _details(case, program)
        ready = optimise(_starting_from(program, details.parameters), target)
        names, fingerprint = program.output_names, _fingerprint(program, ())
        return Prepared(ready, "program", row_s, rows, 1, names, (), fingerprint, details)

    equations = _checked(case, case.circuit)
    resolve_probes(case, equations, probes)  # before the pilot runs, so that a slip costs no time
    # Stopping early changes no choice, so a short run is the beginning of the case's own.
    horizon_s = max(end_s, case.stop_s or 0.0)
    fixed_step |= case.fixed_step
    refine = step_s is None and not fixed_step
    if method != "nodal":
        planner = Planner(replace(case, fixed_step=fixed_step), equations, row_s, horizon_s, method)
        if planned := planner.plan(probes, refine=refine):
            return _with_plan(case, *planned, rows, horizon_s)
    tuned = tune(case, equations, row_s, horizon_s, refine=refine)
    solver_s = row_s / tuned.every
    outputs = resolve_probes(case, tuned.equations, probes)
    marked = {_PROBE + name: probe for name, probe in outputs.items()}
    program = write_step(case, tuned.equations, solver_s, marked, solves=tuned.solves)
    words = [each for each in tuned.equations.registers if isinstance(each, Status)]
    ratios = {name: probe.ratio for name, probe in outputs.items() if isinstance(probe, Secondary)}
    piloted = refine or equations.formulas or any(mode.natural for mode in equations.modes)
    horizon = horizon_s if piloted else None
    details = replace(_details(case, program), ratios=ratios, horizon_s=horizon)
    ready = _starting_from(_with_outputs(program, outputs, words), details.parameters)
    return Prepared(
        optimise(ready, target),
        method="nodal",
        step_s=solver_s,
        steps=rows * tuned.every,
        every=tuned.every,
        probes=tuple(outputs),
        status=tuple(word.turns for word in words),
        fingerprint=_fingerprint(program, marked),
        details=details,
    )


def _with_plan(case: Case, plan: Plan, every: int, rows: int, horizon_s: float) -> Prepared:
    details = replace(_details(case, plan.contents, plan.settable), horizon_s=horizon_s)
    return Prepared(
        _starting_from(plan.contents, details.parameters),
        method=PUBLISHED if plan.published else "exponential",
        step_s=plan.system.step_s,
        steps=rows * every,
        every=every,
        probes=plan.system.probes,
        status=(),
        fingerprint=plan.fingerprint,
        details=details,
        plan=plan,
    )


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


def _with_outputs(program: Program, probes: Iterable[str], words: Iterable[Status]) -> Program:
    """A probe's state takes the probe's name, unless that is the name of what it records."""
    taken = set(program.names)
    refs = {state.name: ref for ref, state in enumerate(program.states)}
    states, outputs = list(program.states), []
    for name in probes:
        outputs.append(ref := refs[_PROBE + name])
        if name not in taken:
            states[ref] = states[ref]._replace(name=name)
    outputs += [refs[word.name] for word in words]
    return replace(program, states=tuple(states), outputs=tuple(outputs))


def _details(case: Case, program: Program, settable: Sequence[str] = ()) -> Details:
    # A parameter that the case changes at given times is kept in a state.
    names = [*(each.name for each in program.inputs), *(each.name for each in case.changes)]
    names += settable
    spelling = {folded(name): name for name in names}

    def spelt(name: str) -> str:
        if name not in names and folded(name) not in spelling:
            cause = f"there is no parameter named {name}{suggestion(name, names)}"
            raise InputError(cause, case.places.get(name))
        return name if name in names else spelling[folded(name)]

    return Details(
        title=case.title,
        file=case.place.file if case.place else None,
        frequency_hz=case.start.frequency_hz if isinstance(case.start, SteadyState) else 0.0,
        start_s=case.start_s,
        stop_s=case.stop_s,
        verified=case.verified,
        parameters={spelt(name): float(value) for name, value in case.parameters.items()},
        live=None if case.live is None else tuple(map(spelt, case.live)),
    )


def _starting_from(program: Program, values: Mapping[str, float]) -> Program:
    for name, value in values.items():
        if not math.isfinite(value):
            raise InputError(f"cannot set {name!r} to {value}")
    states = tuple(s._replace(initial=values.get(s.name, s.initial)) for s in program.states)
    inputs = tuple(i._replace(initial=values.get(i.name, i.initial)) for i in program.inputs)
    return replace(program, states=states, inputs=inputs)


def _fingerprint(program: Program, probes: Iterable[str]) -> str:
    """A hash of what each value starts as and becomes, whatever the order of the nodes."""
    codes = {op: code for code, op in enumerate(Op)}
    hashes: list[int] = []
    for op, operands, ref in program.nodes:  # Python hashes integers alike in every process
        hashes.append(hash((codes[op], ref, *[hashes[each] for each in operands])))
    left_out = set(probes)
    states = [(s.name, s.initial, hashes[s.next]) for s in program.states if s.name not in left_out]
    writes = [each for each, node in zip(hashes, program.nodes, strict=True) if node.op is Op.WRITE]
    whole = (states, writes, program.inputs, program.memories)
    return hashlib.sha256(repr(whole).encode()).hexdigest()
