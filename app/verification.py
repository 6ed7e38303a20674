"""Verifying a case: its image on the generated Verilog, against the NumPy reference."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack
from xml.etree import ElementTree

from voltloom.cosim.build import Model
from voltloom.cosim.regression import Comparison, compare
from voltloom.cosim.simulation import Simulation
from voltloom.engines.engine import DivergenceError
from voltloom.files import PathLike, check_writable, draft_of, drafts
from voltloom.flow.cases import Source
from voltloom.flow.compilation import meets_real_time
from voltloom.flow.prepare import Prepared
from voltloom.hardware import compile_case
from voltloom.model.case import Case
from voltloom.plots import check_plot_path, plot_comparison
from voltloom.preparation import CaseOptions, prepare_case
from voltloom.program.errors import CheckError, InputError
from voltloom.progress import progress as show_progress
from voltloom.sched.image import Image
from voltloom.sched.image_files import read_image
from voltloom.simulate import locate_divergence, row_times


@dataclass(frozen=True, eq=False)
class Verification(Comparison):
    """A comparison, and what it was run on."""

    machine: str
    simulator: str
    step_s: float
    real_time: bool

    def report(self) -> dict[str, Any]:
        left_out = ("reference", "rtl", "mismatch")
        figures = {key: value for key, value in vars(self).items() if key not in left_out}
        first = None
        if self.mismatch is not None:
            keys = ("step", "signal", "reference", "rtl")
            first = {key: getattr(self.mismatch, key) for key in keys}
        return figures | {"mismatches": self.mismatches, "first_mismatch": first}


def verify(
    case: Source,
    *,
    sim: str = "verilator",
    steps: int | None = None,
    image: Image | PathLike | None = None,
    waves: PathLike | None = None,
    plot: PathLike | None = None,
    junit: PathLike | None = None,
    **options: Unpack[CaseOptions],
) -> Verification:
    """Runs a case on the RTL under cocotb, and compares every state after every step.

    `steps` defaults to the case's own. `image`, or the folder that holds one, is tested in place
    of a fresh compilation. `waves` (VCD from Verilator, FST from Icarus), `plot` and `junit` are
    files to write, after a mismatch too. A mismatch raises nothing: see `mismatch` of the result.
    """
    if steps is not None and steps < 1:
        raise InputError(f"there must be at least one step to verify, not {steps}")
    if plot is not None:
        check_plot_path(plot)
    for path in filter(None, (waves, junit)):
        check_writable(path)
    loaded, prepared, image = _program_and_image(case, image, options)
    shown, machine = options.get("progress", False), image.machine
    names = {"name": case_name(case), "classname": f"{machine.name}.{sim}"}
    with show_progress(f"Building {machine.name} with {sim}", enabled=shown):
        simulation = Simulation(Model(machine, sim, waves is not None))
    with simulation, drafts() as files:
        try:
            with show_progress("Verifying", enabled=shown) as advance:
                count, record = steps or prepared.steps, plot is not None
                found = compare(simulation, prepared.program, image, count, record, advance)
        except DivergenceError as error:
            locate_divergence(error, prepared.step_s, loaded)
            if junit is not None:  # or else an earlier run's pass would stand
                with draft_of(junit) as path:
                    _write_junit(path, names, error)
            raise
        on_time = meets_real_time(found.cycles_per_step, machine, prepared.step_s)
        result = Verification(
            **vars(found),
            machine=machine.name,
            simulator=sim,
            step_s=prepared.step_s,
            real_time=on_time,
        )
        if waves is not None:
            simulation.save_waves(files.path(waves))
        if plot is not None:
            _plot(files.path(plot), loaded, prepared, result)
        if junit is not None:
            _write_junit(files.path(junit), names, result.mismatch, result.simulate_s)
    return result


def case_name(case: Source) -> str:
    return Path(case).stem if isinstance(case, str | Path) else "case"


def _program_and_image(
    case: Source, image: Image | PathLike | None, options: CaseOptions
) -> tuple[Case, Prepared, Image]:
    if image is None:
        loaded, compiled = compile_case(case, **options)
        return loaded, compiled.prepared, compiled.schedule.image
    if options.get("machine") is not None:
        raise InputError("an image names its own machine; give one or the other")
    given = image if isinstance(image, Image) else read_image(Path(image))
    loaded, prepared, _ = prepare_case(case, given.machine, options)
    return loaded, prepared, given


def _plot(path: Path, case: Case, prepared: Prepared, found: Comparison) -> None:
    time, names = row_times(prepared.step_s, 0, len(found.rtl)), prepared.program.output_names
    fault = f"MISMATCH in step {found.steps}, in {found.mismatch.signal}" if found.mismatch else ""
    plot_comparison(path, time, names, found.reference, found.rtl, case.title, fault)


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
