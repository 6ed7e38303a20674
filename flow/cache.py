"""Prepared cases on disk, so that a second run reads no netlist and solves no power flow.

An entry follows from the case's name, the options, and Voltloom's own code. It lists the files that
were read, and counts only while their content is the same.
"""

import hashlib
import json
import logging
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from voltloom.engines.cache import Entry
from voltloom.flow.cases import Source, dynamics_beside, locate, read_case
from voltloom.flow.prepared import Prepared, from_plain, to_plain
from voltloom.model.case import Case, Overrides
from voltloom.model.circuit import Circuit
from voltloom.program.graph import Program
from voltloom.program.target import DEFAULT_TARGET, Target

_OWN_PACKAGES = ("voltloom.program", "voltloom.model", "voltloom.engines", "voltloom.flow")
_LIBRARIES = ("numpy", "scipy")

_Found = tuple[Prepared, tuple[Path, ...]]
_Notices = list[tuple[int, str]]


@dataclass(frozen=True)
class Request:
    """The arguments of `read_case` and `prepare`."""

    source: Source
    overrides: Overrides | None = None
    target: Target = DEFAULT_TARGET
    step_s: float | None = None
    stop_s: float | None = None
    probes: Sequence[str] | None = None
    fixed_step: bool = False
    method: str | None = "nodal"


def prepare_cached(request: Request) -> _Found:
    """The prepared case, and the files that it was read from. Notices are given again on a hit."""
    if isinstance(request.source, Case | Circuit | Program):
        return _prepare(request)
    path = locate(request.source)
    if path.suffix.lower() == ".py" or not path.is_file():  # code can read anything, a pipe once
        return _prepare(request)
    general, particular = _entry(replace(request, stop_s=None), path), _entry(request, path)
    if found := _recall(general, request.stop_s) or _recall(particular, request.stop_s):
        return found
    began_ns = time.time_ns()
    with _notices() as notices:
        prepared, files = _prepare(request)
    if prepared.plan is None:  # a plan is made of equations, and is quick to make again
        _keep(
            general if _serves(prepared, None) else particular, prepared, files, notices, began_ns
        )
    return prepared, files


def _prepare(request: Request) -> _Found:
    from voltloom.flow.prepare import prepare

    case, files = read_case(request.source, request.overrides)
    prepared = prepare(
        case,
        request.target,
        step_s=request.step_s,
        stop_s=request.stop_s,
        probes=request.probes,
        fixed_step=request.fixed_step,
        method=request.method,
    )
    return prepared, files


def _serves(prepared: Prepared, stop_s: float | None) -> bool:
    """Whether this is the program for a run to that time, or else to the case's own."""
    horizon_s = max(stop_s or 0.0, prepared.details.stop_s or 0.0)
    return horizon_s > 0 and prepared.details.horizon_s in (None, horizon_s)


def _entry(request: Request, path: Path) -> Entry:
    noticing = logging.getLogger("voltloom").isEnabledFor(logging.WARNING)
    setting = (_code(), path.resolve(), dynamics_beside(path), noticing)
    return Entry("cases", repr((setting, replace(request, source=str(path)))))


def _recall(entry: Entry, stop_s: float | None) -> _Found | None:
    if (data := entry.read()) is None:
        return None
    content = json.loads(data)
    if any(_digest(Path(name)) != digest for name, digest in content["files"].items()):
        return None
    prepared = from_plain(content["prepared"])
    if not _serves(prepared, stop_s):
        return None
    for level, notice in content["notices"]:
        logging.getLogger("voltloom").log(level, "%s", notice)
    return prepared.until(stop_s), tuple(map(Path, content["files"]))


def _keep(
    entry: Entry, prepared: Prepared, files: Sequence[Path], notices: _Notices, began_ns: int
) -> None:
    """A file that has changed since the work began may not be what was read."""
    digests = {str(path): _digest(path) for path in files}
    with suppress(OSError):
        if all(digests.values()) and all(path.stat().st_ctime_ns < began_ns for path in files):
            content = {"files": digests, "notices": notices, "prepared": to_plain(prepared)}
            entry.write(json.dumps(content, separators=(",", ":")).encode())


def _digest(path: Path) -> str | None:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


@cache
def _code() -> str:
    """A hash of the code that prepares cases. A library counts by when it was installed."""
    digest = hashlib.sha256(sys.version.encode())
    for name in (*_OWN_PACKAGES, *_LIBRARIES):
        spec = find_spec(name)
        assert spec and spec.origin, name
        if name in _LIBRARIES:
            digest.update(f"{spec.origin} {Path(spec.origin).stat().st_mtime_ns}".encode())
            continue
        for path in sorted(Path(spec.origin).parent.rglob("*")):
            if path.suffix in (".py", ".lark"):
                digest.update(path.read_bytes())
    return digest.hexdigest()


@contextmanager
def _notices() -> Iterator[_Notices]:
    """Collects with a filter, since a handler would silence Python's last resort."""
    notices: _Notices = []

    def collect(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            notices.append((record.levelno, record.getMessage()))
        return True

    logger, thread = logging.getLogger("voltloom"), threading.get_ident()
    logger.addFilter(collect)
    try:
        yield notices
    finally:
        logger.removeFilter(collect)
