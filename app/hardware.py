"""Compiling a case for a machine, and writing images and Verilog."""

import dataclasses
import json
import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

from voltloom.files import PathLike, check_writable, drafts
from voltloom.flow.cases import Source
from voltloom.flow.compilation import Compiled, compile_prepared
from voltloom.flow.fit import Trial, on_time, with_room
from voltloom.model.notices import warn
from voltloom.preparation import CaseOptions, machine_of, prepare_case
from voltloom.program.errors import CheckError, InputError, VoltloomError
from voltloom.progress import progress as show_progress
from voltloom.quantities import format_time
from voltloom.report import page
from voltloom.report.verdict import Verdict, clock, remedy, verdict
from voltloom.sched.image import LENGTH, Image, blank_image
from voltloom.sched.image_files import FORMATS, MANIFEST, check_format, image_files
from voltloom.sched.limits import TooLargeError
from voltloom.sched.listing import listing as disassembly
from voltloom.sched.machine import Machine, presets
from voltloom.sched.scheduler import METHODS

REPORT, PAGE, LISTING, FILE_LIST = "report.json", "report.html", "listing.txt", "files.f"


class LateError(CheckError):
    """A step takes longer than the time that it simulates."""

    def __init__(self, compiled: Compiled, found: Verdict) -> None:
        _, limit, remedies = found
        super().__init__(
            f"not real time: {lateness(compiled)}; {limit}. It would fit with "
            f"{', or '.join(remedies)}; --allow-late keeps the images as they are"
        )
        self.compiled = compiled


def lateness(compiled: Compiled) -> str:
    machine = compiled.machine
    return (
        f"a step of {format_time(compiled.prepared.step_s)} takes {compiled.schedule.cycles:,} "
        f"cycles on {machine.name}, which is {format_time(compiled.shortest_step_s)} "
        f"at {clock(machine.clock_hz, machine.clock_basis)}"
    )


def compile(
    case: Source,
    folder: PathLike | None = None,
    *,
    format: str = "mem",
    listing: bool = False,
    depfile: PathLike | None = None,
    allow_late: bool = False,
    scheduler: str = METHODS[0],
    **options: Unpack[CaseOptions],
) -> Compiled:
    """Schedules a case on a machine. Given a folder, writes the images and a report into it.

    A schedule that misses real time gets its report and no images, and raises `LateError`, unless
    `allow_late` is set. With no folder, see `real_time` of the result.
    """
    check_format(format)
    if folder is not None:
        check_writable(Path(folder, MANIFEST))
    compiled = compile_case(case, options, scheduler=scheduler)
    if folder is None:
        return compiled
    if not (compiled.real_time or allow_late):
        trial = _trial(case, compiled.sources, options, scheduler)
        found = verdict(compiled, on_time(compiled, trial) if trial else ())
        late = {LISTING: disassembly(compiled.image)} if listing else {}
        _write(_inside(folder, _reports(compiled, found) | late))
        raise LateError(compiled, found)
    files = _image_folder(folder, compiled.image, _reports(compiled), format, listing)
    if depfile is not None:
        files = {Path(depfile): _make_rule(Path(folder, MANIFEST), compiled.sources)} | files
    _write(files)
    _warn_of_pace(compiled)
    return compiled


def export(
    case: Source | None,
    folder: PathLike,
    *,
    prefix: str = "voltloom",
    **options: Unpack[CaseOptions],
) -> Compiled | None:
    """Writes a machine's Verilog, whose top module is `<prefix>_core`, and its `.mem` images.

    The images are the case's, or blank if there is none. `files.f` lists the Verilog files.
    """
    from voltloom.hdl.core import verilog

    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", prefix):
        raise InputError(f"the prefix {prefix!r} must be a letter, then letters, digits or _")
    if case is None and any(options.get(key) for key in ("step", "stop", "probes", "overrides")):
        raise InputError("a step, a stop time, probes and parameters need a case")
    check_writable(Path(folder, MANIFEST))
    compiled = None if case is None else compile_case(case, options)
    image = compiled.image if compiled else blank_image(machine_of(options))
    with show_progress("Generating Verilog", enabled=options.get("progress", False)):
        modules = verilog(image.machine, prefix.rstrip("_"))
    reports = _reports(compiled) if compiled else {REPORT: _json({"machine": image.machine.name})}
    sources = _inside(folder, modules | {FILE_LIST: "\n".join(modules) + "\n"})
    _write(sources | _image_folder(folder, image, reports, "mem", listing=False))
    if compiled is None:
        Path(folder, PAGE).unlink(missing_ok=True)  # it spoke of the images that were there
    else:
        _warn_of_pace(compiled)
    return compiled


def compile_case(
    case: Source, options: CaseOptions, horizon_s: float | None = None, scheduler: str = METHODS[0]
) -> Compiled:
    machine, named = machine_of(options), options.get("machine")
    prepared, sources = prepare_case(case, machine, options, horizon_s)
    try:
        with show_progress("Scheduling", enabled=options.get("progress", False)) as advance:
            compiled = compile_prepared(prepared, machine, sources, advance, scheduler)
    except TooLargeError as error:
        if trial := _trial(case, sources, options, scheduler):
            if fit := with_room(prepared, machine, trial):
                error.cause += f". It would fit with {remedy(fit, machine, prepared.step_s)}"
            else:
                error.cause += ". No larger preset holds it"
        raise
    if isinstance(named, str | Path) and named not in presets():
        compiled = dataclasses.replace(compiled, sources=(*sources, Path(named)))
    return compiled


def _trial(
    case: Source, sources: Sequence[Path], options: CaseOptions, scheduler: str
) -> Trial | None:
    """None for a case that came through a pipe, which cannot be read again."""

    def trial(machine: Machine, step_s: float) -> Compiled | None:
        label = f"Trying {machine.name} at {format_time(step_s)}"
        notices = logging.getLogger("voltloom")
        level = notices.level
        notices.setLevel(logging.ERROR)  # the case's own have been given
        try:
            with show_progress(label, enabled=options.get("progress", False)) as advance:
                changed: CaseOptions = {**options, "step": step_s, "progress": False}
                prepared, _ = prepare_case(case, machine, changed)
                return compile_prepared(prepared, machine, (), advance, scheduler)
        except VoltloomError:
            return None
        finally:
            notices.setLevel(level)

    return trial if all(path.is_file() for path in sources) else None


def _image_folder(
    folder: PathLike, image: Image, reports: Mapping[str, str], file_format: str, listing: bool
) -> dict[Path, str]:
    """The files asked for. Other formats and a listing that are already there are kept current."""
    texts = dict(reports)
    if listing or Path(folder, LISTING).exists():
        texts[LISTING] = disassembly(image)
    for other in FORMATS:
        if other != file_format and Path(folder, f"{LENGTH}.{other}").exists():
            texts |= image_files(image, other)
            del texts[MANIFEST]
    return _inside(folder, texts | image_files(image, file_format))


def _warn_of_pace(compiled: Compiled) -> None:
    if compiled.real_time and (error := compiled.pace_error):
        whole = format_time(compiled.image.period / compiled.machine.clock_hz)
        drift = f"{100 * abs(error):.2g}% {'fast' if error > 0 else 'slow'}"
        warn(f"the step is no whole number of cycles, so a run is {drift}; {whole} is exact", None)


def _reports(compiled: Compiled, found: Verdict | None = None) -> dict[str, str]:
    return {REPORT: _json(compiled.report()), PAGE: page(compiled, found or verdict(compiled))}


def _json(report: Mapping[str, object]) -> str:
    return json.dumps(report, indent=2) + "\n"


def _inside(folder: PathLike, texts: Mapping[str, str]) -> dict[Path, str]:
    return {Path(folder, name): text for name, text in texts.items()}


def _write(texts: Mapping[Path, str]) -> None:
    with drafts() as files:
        for path, text in texts.items():
            files.path(path).write_text(text, "utf-8", newline="\n")


def _make_rule(target: Path, sources: Sequence[Path]) -> str:
    """Each source gets an empty rule too, so that make carries on when one is deleted."""
    made, *needed = (
        re.sub(r"([ #:])", r"\\\1", str(path)).replace("$", "$$") for path in (target, *sources)
    )
    return "".join([f"{made}: {' '.join(needed)}\n", *(f"{each}:\n" for each in needed)])
