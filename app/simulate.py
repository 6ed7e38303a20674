"""Running a case, and collecting its waveforms."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from fractions import Fraction
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np

from voltloom.engines.engine import DivergenceError, Engine
from voltloom.flow.cases import Overrides, Source
from voltloom.flow.prepare import Prepared
from voltloom.model.case import Case, SteadyState
from voltloom.preparation import CaseOptions, machine_of, prepare_case
from voltloom.program.errors import InputError, Place, suggestion
from voltloom.program.formats import Floats
from voltloom.program.graph import Program
from voltloom.progress import Advance
from voltloom.progress import progress as show_progress
from voltloom.quantities import format_time
from voltloom.results import RunSummary, Waveforms

if TYPE_CHECKING:
    from voltloom.sched.machine import Machine

RTL_ENGINES = ("verilator", "icarus")
ENGINES = ("cpu", "numpy", *RTL_ENGINES)
METHODS = ("nodal",)
_ABSENT = {"engine": ("gpu",), "method": ("paged", "exponential")}

_FIRST_BATCH_STEPS = 32
_BATCH_S = 0.05
_BATCH_VALUES = 1 << 18


def run(
    case: Source,
    *,
    engine: str = "cpu",
    method: str | None = None,
    machine: str | Path | Machine | None = None,
    step: str | float | None = None,
    stop: str | float | None = None,
    probes: Sequence[str] | None = None,
    overrides: Overrides | None = None,
    every: int = 1,
    progress: bool = False,
) -> Waveforms:
    """Simulates a case: a file, the name of an example, a `Case`, a `Circuit` or a `Program`.

    `step` and `stop` are seconds, or text such as `"25us"`; they and `probes` replace the case's
    own, and `overrides` its parameters. `every` keeps each Nth row. With a `machine` the results
    have that hardware's bits. Raises `InputError` for bad input, and `DivergenceError`.
    """
    began = perf_counter()
    _check_choice("engine", engine, ENGINES)
    _check_choice("method", method or METHODS[0], METHODS)
    if every < 1:
        raise InputError(f"`every` must be at least 1, not {every}")
    options = CaseOptions(machine=machine, step=step, stop=stop, probes=probes)
    options |= CaseOptions(overrides=overrides, progress=progress)
    hardware = machine_of(options) if machine is not None or engine in RTL_ENGINES else None
    loaded, prepared, _ = prepare_case(case, hardware, options)
    recording = _Recording(prepared, every, loaded.start_s)
    with ExitStack() as stack:
        with show_progress("Compiling", enabled=progress):
            running = stack.enter_context(_open_engine(engine, prepared.program, hardware))
        try:
            with show_progress("Simulating", enabled=progress) as advance:
                ready = perf_counter()
                recording.fill(running, advance)
                finished = perf_counter()
        except DivergenceError as error:
            locate_divergence(error, prepared.step_s, loaded)
            raise
    times = (ready - began, finished - ready)
    return Waveforms(
        recording.time,
        prepared.program.output_names,
        recording.values,
        loaded.title,
        loaded.start.frequency_hz if isinstance(loaded.start, SteadyState) else 0.0,
        RunSummary(prepared.method, engine, prepared.steps, prepared.step_s, *times),
    )


def row_times(interval_s: float, first: int, count: int) -> Floats:
    """Multiples of an interval, as a person would write them: 3e-06, not 2.9999999999999997e-06."""
    decimal = Fraction(f"{interval_s:.15g}")
    rows = np.arange(first, first + count, dtype=np.float64)
    if decimal.denominator > 2**53:
        return rows * interval_s
    return rows * float(decimal.numerator) / decimal.denominator


def locate_divergence(error: DivergenceError, step_s: float, case: Case) -> None:
    """Puts the simulated time and the case's file into the error's message."""
    when = f"t = {format_time(error.step * step_s, digits=9)} (step {error.step})"
    error.cause = f"the run diverged at {when}: {error.state} became {error.value:.6g}"
    error.place = Place(case.place.file) if case.place else None


def _check_choice(what: str, name: str, known: Sequence[str]) -> None:
    if name in _ABSENT[what]:
        raise InputError(f"this version has no {name} {what}; it has {', '.join(known)}")
    if name not in known:
        hint = suggestion(name, known) or f"; choose from {', '.join(known)}"
        raise InputError(f"unknown {what} {name!r}{hint}")


def _open_engine(
    name: str, program: Program, machine: Machine | None
) -> AbstractContextManager[Engine]:
    if name in RTL_ENGINES:
        from voltloom.cosim.engine import RtlEngine

        assert machine is not None
        return RtlEngine(program, machine, name)
    if name == "numpy":
        from voltloom.engines.reference import ReferenceEngine

        return nullcontext(ReferenceEngine(program))
    from voltloom.engines.cpu import CpuEngine

    return nullcontext(CpuEngine(program))


class _Recording:
    """The rows that a run keeps: each `every`th of the case's, from the start time on."""

    def __init__(self, prepared: Prepared, every: int, start_s: float) -> None:
        self._program = program = prepared.program
        self._steps = prepared.steps
        self._stride = prepared.every * every
        interval_s = prepared.step_s * self._stride
        last = prepared.steps // self._stride
        self._first = math.ceil(start_s / interval_s - 1e-9)
        if self._first > last:
            raise InputError(f"no row falls after the case's start time, {format_time(start_s)}")
        rows = last + 1 - self._first
        _check_memory(rows, len(program.outputs))
        self.time = row_times(interval_s, self._first, rows)
        self.values = np.empty((rows, len(program.outputs)))

    def fill(self, engine: Engine, advance: Advance) -> None:
        stride, values = self._stride, self.values
        if self._first:
            engine.step((self._first - 1) * stride)
        else:
            values[0] = [self._program.states[ref].initial for ref in self._program.outputs]
        row = 0 if self._first else 1
        # Engines differ a millionfold in speed, so a batch grows until it takes a noticeable time.
        batch = 1 + _FIRST_BATCH_STEPS // stride
        while row < len(values):
            began = perf_counter()
            count = min(batch, len(values) - row)
            values[row : row + count] = engine.record(count, stride)
            row += count
            advance((self._first + row - 1) * stride, self._steps)
            if perf_counter() - began < _BATCH_S and batch * values.shape[1] < _BATCH_VALUES:
                batch *= 4
        if self._steps % stride:
            engine.step(self._steps % stride)


def _check_memory(rows: int, probes: int) -> None:
    if not hasattr(os, "sysconf"):
        return
    needed = 8 * rows * (probes + 2)
    if needed > os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"):
        raise InputError(
            f"{rows:.3g} rows would take {needed / 1e9:.3g} GB, more than this computer's memory; "
            "use --every, a longer step, an earlier stop or fewer probes"
        )
