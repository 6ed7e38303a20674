"""Verifying a case: its image on the generated Verilog, against the NumPy reference."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack
from xml.etree import ElementTree

import numpy as np

from voltloom.cosim.build import Model
from voltloom.cosim.regression import Comparison, compare
from voltloom.cosim.simulation import Simulation
from voltloom.engines.engine import DivergenceError
from voltloom.events import Event
from voltloom.files import PathLike, check_writable, draft_of, drafts
from voltloom.flow.cases import Source
from voltloom.flow.compilation import meets_real_time
from voltloom.flow.prepared import Prepared
from voltloom.hardware import compile_case
from voltloom.plots import check_plot_path, plot_comparison
from voltloom.preparation import CaseOptions, prepare_case
from voltloom.program.errors import CheckError, InputError
from voltloom.progress import progress as show_progress
from voltloom.quantities import multiples
from voltloom.recording import locate_divergence
from voltloom.sched.image import Image
from voltloom.sched.image_files import read_image
from voltloom.states import SavedState
from voltloom.stretches import Asked


@dataclass(frozen=True, eq=False)
class Verification(Comparison):
    """A comparison, and what it was run on. `events` are those of the steps that were compared."""

    machine: str
    simulator: str
    step_s: float
    start_s: float
    clock_hz: float
    clock_basis: str
    real_time: bool
    events: tuple[Event, ...]

    def report(self) -> dict[str, Any]:
        left_out = ("reference", "rtl", "mismatch")
        figures = {key: value for key, value in vars(self).items() if key not in left_out}
        first = None
        if self.mismatch is not None:
            keys = ("step", "signal", "reference", "rtl")
            first = {key: getattr(self.mismatch, key) for key in keys}
        events = [event._asdict() for event in self.events]
        return figures | {"mismatches": self.mismatches, "first_mismatch": first, "events": events}


def verify(
    case: Source,
    *,
    sim: str = "verilator",
    steps: int | None = None,
    start: str | float | None = None,
    state: SavedState | PathLike | None = None,
    image: Image | PathLike | None = None,
    waves: PathLike | None = None,
    plot: PathLike | None = None,
    junit: PathLike | None = None,
    **options: Unpack[CaseOptions],
) -> Verification:
    """Runs a case on the RTL under cocotb, and compares every state after every step.

    It begins at a saved `state`, or at the time `start`, which the CPU engine runs to, and goes on
    for `steps` or until `stop`; the defaults are the case's. `image`, or the folder that holds one,
    is tested in place of a fresh compilation. `waves` (VCD from Verilator, FST from Icarus), `plot`
    and `junit` are files to write, after a mismatch too. A mismatch raises nothing: see `mismatch`
    of the result.
    """
    if plot is not None:
        check_plot_path(plot)
    for path in filter(None, (waves, junit)):
        check_writable(path)
    asked = Asked.of(steps, start, state, options.get("stop") is not None)
    horizon_s = asked.state.horizon_s if asked.state else None
    prepared, image = _program_and_image(case, image, options, horizon_s)
    shown, machine = options.get("progress", False), image.machine
    names = {"name": case_name(case), "classname": f"{machine.name}.{sim}"}
    with _reporting_divergence(prepared, junit, names), ExitStack() as stack:
        stretch = asked.stretch(prepared)
        with show_progress(f"Building {machine.name} with {sim}", enabled=shown):
            simulation = stack.enter_context(Simulation(Model(machine, sim, waves is not None)))
        with show_progress("Verifying", enabled=shown) as advance:
            program, read_back = prepared.program, len(prepared.probes) if plot else 0
            found = compare(
                simulation, program, image, stretch.steps, read_back, advance, stretch.start
            )
        result = Verification(
            **vars(found),
            machine=machine.name,
            simulator=sim,
            step_s=prepared.step_s,
            start_s=multiples(prepared.step_s, stretch.done),
            clock_hz=machine.clock_hz,
            clock_basis=machine.clock_basis,
            real_time=meets_real_time(found.cycles_per_step, machine, prepared.step_s),
            events=stretch.events(prepared, found.reference),
        )
        files = stack.enter_context(drafts())
        if waves is not None:
            simulation.save_waves(files.path(waves))
        if plot is not None:
            _plot(files.path(plot), prepared, stretch.done, result)
        if junit is not None:
            _write_junit(files.path(junit), names, result.mismatch, result.simulate_s)
    return result


def case_name(case: Source) -> str:
    return Path(case).stem if isinstance(case, str | Path) else "case"


def _program_and_image(
    case: Source, image: Image | PathLike | None, options: CaseOptions, horizon_s: float | None
) -> tuple[Prepared, Image]:
    if image is None:
        compiled = compile_case(case, options, horizon_s)
        return compiled.prepared, compiled.schedule.image
    if options.get("machine") is not None:
        raise InputError("an image names its own machine; give one or the other")
    given = image if isinstance(image, Image) else read_image(Path(image))
    return prepare_case(case, given.machine, options, horizon_s)[0], given


@contextmanager
def _reporting_divergence(
    prepared: Prepared, junit: PathLike | None, names: dict[str, str]
) -> Iterator[None]:
    try:
        yield
    except DivergenceError as error:
        locate_divergence(error, prepared)
        if junit is not None:  # or else an earlier run's pass would stand
            with draft_of(junit) as path:
                _write_junit(path, names, error)
        raise


def _plot(path: Path, prepared: Prepared, done: int, found: Verification) -> None:
    rows = slice(1 if done else 0, None)  # a saved state may be of a run with other probes
    time = multiples(prepared.step_s, done + np.arange(found.steps + 1.0))[rows]
    names, rtl = prepared.probes, found.rtl[rows]
    reference = found.reference[rows, : len(names)]
    wrong, details = found.mismatch, prepared.details
    fault = f"MISMATCH in step {wrong.step}, in {wrong.signal}" if wrong else ""
    title, events = details.title, found.events
    plot_comparison(path, time, names, reference, rtl, title, fault, events, details.ratios)


def _write_junit(
    path: Path, names: dict[str, str], failure: CheckError | None, time_s: float = 0.0
) -> None:
    failures = {"tests": "1", "failures": str(int(failure is not None))}
    suites = ElementTree.Element("testsuites", failures)
    suite = ElementTree.SubElement(suites, "testsuite", failures, name="voltloom verify")
    test = ElementTree.SubElement(suite, "testcase", names, time=f"{time_s:.3f}")
    if failure is not None:
        ElementTree.SubElement(test, "failure", message=str(failure))
    ElementTree.ElementTree(suites).write(path, "utf-8", xml_declaration=True)
