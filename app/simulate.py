"""Starting a case on an engine, and running it to its end."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from time import perf_counter
from typing import TYPE_CHECKING, Unpack

from voltloom.engines.engine import Engine
from voltloom.files import PathLike, check_writable
from voltloom.flow.cases import Source
from voltloom.flow.prepared import Prepared
from voltloom.live import Simulation
from voltloom.preparation import CaseOptions, machine_of, prepare_case
from voltloom.program.errors import InputError, suggestion
from voltloom.progress import progress as show_progress
from voltloom.results import Waveforms
from voltloom.states import SavedState, load_state

if TYPE_CHECKING:
    from voltloom.engines.exponential.plan import Plan
    from voltloom.sched.machine import Machine

RTL_ENGINES = ("verilator", "icarus")
ENGINES = ("cpu", "gpu", "numpy", *RTL_ENGINES)
METHODS = ("nodal", "exponential", "exponential-published")
_ABSENT = {"engine": (), "method": ("paged",)}


def run(
    case: Source,
    *,
    engine: str = "cpu",
    method: str | None = None,
    every: int = 1,
    state: SavedState | PathLike | None = None,
    save_state: PathLike | None = None,
    **options: Unpack[CaseOptions],
) -> Waveforms:
    """Simulates a case: a file, the name of an example, a `Case`, a `Circuit` or a `Program`.

    `step` and `stop` are seconds, or text such as `"25us"`; they and `probes` replace the case's
    own, and `overrides` its parameters. `every` keeps each Nth row. With a `machine` the results
    have that hardware's bits. The run goes on from `state`, and ends in the file `save_state`.
    Raises `InputError` for bad input, and `DivergenceError`.
    """
    if save_state is not None:
        check_writable(save_state)
    with start(case, engine=engine, method=method, every=every, state=state, **options) as running:
        waveforms = running.finish()
        if save_state is not None:
            running.save(save_state)
    return waveforms


def start(
    case: Source,
    *,
    engine: str = "cpu",
    method: str | None = None,
    every: int = 1,
    state: SavedState | PathLike | None = None,
    **options: Unpack[CaseOptions],
) -> Simulation:
    """Makes a case ready to be stepped and set, with `run`'s keywords. No time has passed yet."""
    began = perf_counter()
    _check_choice("engine", engine, ENGINES)
    _check_choice("method", method or METHODS[0], METHODS)
    if every < 1:
        raise InputError(f"`every` must be at least 1, not {every}")
    saved = None if state is None else load_state(state)
    for_hardware = options.get("machine") is not None or engine in RTL_ENGINES
    machine = machine_of(options) if for_hardware else None
    method = _method_for(engine, method, for_hardware=for_hardware)
    prepared, _ = prepare_case(case, machine, options, saved.horizon_s if saved else None, method)
    shown = options.get("progress", False)
    with ExitStack() as stack:
        with show_progress("Compiling", enabled=shown):
            opened = stack.enter_context(_open_engine(engine, prepared, machine))
        taken_s = perf_counter() - began
        running = Simulation(
            prepared, opened, engine_name=engine, prepare_s=taken_s, every=every, progress=shown
        )
        if saved is not None:
            running.restore(saved)
        running.resources.push(stack.pop_all())
    return running


def _check_choice(what: str, name: str, known: Sequence[str]) -> None:
    if name in _ABSENT[what]:
        raise InputError(f"this version has no {name} {what}; it has {', '.join(known)}")
    if name not in known:
        hint = suggestion(name, known) or f"; choose from {', '.join(known)}"
        raise InputError(f"unknown {what} {name!r}{hint}")


def _method_for(engine: str, method: str | None, *, for_hardware: bool) -> str | None:
    """None leaves it to the case. Only step programs run on hardware, and only plans on a GPU."""
    if engine == "gpu":
        if method == "nodal" or for_hardware:
            raise InputError("the gpu engine runs the exponential methods, and takes no machine")
        from voltloom.engines.exponential.gpu import require_gpu

        require_gpu()
        return method or "exponential"
    if engine == "cpu" and not for_hardware:
        return method
    if method not in (None, "nodal"):
        cause = f"the {method} method is no step program, so it runs on the cpu and gpu engines"
        raise InputError(f"{cause}, and takes no machine")
    return "nodal"


def _open_engine(
    name: str, prepared: Prepared, machine: Machine | None
) -> AbstractContextManager[Engine]:
    program = prepared.program
    if prepared.plan:
        return nullcontext(_exponential_engine(name, prepared.plan, prepared.details.parameters))
    if name in RTL_ENGINES:
        from voltloom.cosim.engine import RtlEngine

        assert machine is not None
        return RtlEngine(program, machine, name)
    if name == "numpy":
        from voltloom.engines.reference import ReferenceEngine

        return nullcontext(ReferenceEngine(program))
    from voltloom.engines.cpu import CpuEngine

    return nullcontext(CpuEngine(program))


def _exponential_engine(name: str, plan: Plan, parameters: Mapping[str, float]) -> Engine:
    from voltloom.engines.exponential.engine import ExponentialEngine

    if name == "gpu":
        from voltloom.engines.exponential.gpu import Gpu

        engine = ExponentialEngine(plan, Gpu)
    else:
        engine = ExponentialEngine(plan)
    for parameter, value in parameters.items():
        engine.set(parameter, value)
    return engine
