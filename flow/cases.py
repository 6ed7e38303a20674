"""From what a user names, a file or an example, to a case."""

from __future__ import annotations

import inspect
import runpy
import traceback
from collections.abc import Callable, Mapping
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from voltloom.model.case import Case
from voltloom.model.circuit import Circuit
from voltloom.model.units import parse_number
from voltloom.program.errors import InputError, Place, VoltloomError, suggestion
from voltloom.program.graph import Program

Source: TypeAlias = str | PathLike[str] | Case | Circuit | Program
Overrides: TypeAlias = Mapping[str, str | float]

_NOT_READ = {
    ".raw": "PSS/E RAW files cannot be read yet; a MATPOWER .m file can",
    ".dyr": "PSS/E DYR files cannot be read yet",
    ".toml": "studies cannot be read yet; name the netlist or the grid itself",
    ".asc": "this is an LTspice schematic; export its netlist (View, SPICE Netlist)",
    ".kicad_sch": "this is a KiCad schematic; export its SPICE netlist",
    ".mat": "this is a binary MATLAB file; write the case as a .m file with savecase",
}
_PYTHON_NAMES = ("case", "circuit", "program")


def load_case(source: Source, overrides: Overrides | None = None) -> Case:
    """The case in a netlist, a MATPOWER file or a Python file, or the example of that name.

    `overrides` replace parameters: a netlist's `.param`s, a grid's `frequency` and `base_kv`, or
    the arguments of a Python file's `case` function.
    """
    return read_case(source, overrides)[0]


def read_case(source: Source, overrides: Overrides | None = None) -> tuple[Case, tuple[Path, ...]]:
    """`load_case`, and every file that was read for it."""
    overrides = overrides or {}
    if isinstance(source, Case | Circuit | Program):
        _numbers(overrides, (), None)
        return _as_case(source), ()
    path = _located(Path(source))
    match path.suffix.lower():
        case suffix if suffix in _NOT_READ:
            raise InputError(_NOT_READ[suffix], Place(str(path)))
        case ".py":
            return _read_python(path, overrides), (path,)
        case ".m":
            return _read_grid(path, overrides), (path,)
        case _:
            from voltloom.model.spice.netlist import read_netlist

            return read_netlist(path, overrides)


def examples() -> dict[str, Path]:
    """The built-in cases' files, by name."""
    paths = sorted(Path(str(files("voltloom.examples"))).iterdir())
    return {p.stem: p for p in paths if p.suffix in (".cir", ".py") and p.stem != "__init__"}


def _located(path: Path) -> Path:
    """A file comes before an example of the same name, but a folder does not."""
    known = examples()
    if str(path) in known and not path.is_file():
        return known[str(path)]
    if not path.exists():
        beside = [str(other) for other in path.parent.glob("*") if other.is_file()]
        hint = suggestion(str(path), [*known, *beside]) or f"; the examples are {', '.join(known)}"
        raise InputError(f"there is no file or example named {path}{hint}")
    return path


def _as_case(made: Case | Circuit | Program) -> Case:
    return made if isinstance(made, Case) else Case(made)


def _numbers(overrides: Overrides, known: tuple[str, ...], place: Place | None) -> dict[str, float]:
    numbers = {}
    for name, value in overrides.items():
        if name not in known:
            raise InputError(f"there is no parameter named {name}{suggestion(name, known)}", place)
        try:
            numbers[name] = parse_number(value) if isinstance(value, str) else value
        except InputError as error:
            raise InputError(f"--set {name}: {error.cause}") from None
    return numbers


def _read_grid(path: Path, overrides: Overrides) -> Case:
    from voltloom.model.grid.grid import DEFAULT_FREQUENCY_HZ
    from voltloom.model.grid.matpower import read_matpower
    from voltloom.model.grid.network import grid_case

    given = _numbers(overrides, ("frequency", "base_kv"), Place(str(path)))
    for name, value in given.items():
        if value <= 0:
            raise InputError(f"--set {name}: it must be positive, not {value:g}")
    frequency_hz = given.get("frequency", DEFAULT_FREQUENCY_HZ)
    return grid_case(read_matpower(path, frequency_hz, given.get("base_kv")))


def _read_python(path: Path, overrides: Overrides) -> Case:
    """Runs the file, which defines `case`, `circuit` or `program`, or a function of that name."""
    place = Place(str(path))
    names = _users_code(path, lambda: runpy.run_path(str(path)))
    name = next((name for name in _PYTHON_NAMES if name in names), None)
    if name is None:
        raise InputError(f"the file defines none of {', '.join(_PYTHON_NAMES)}", place)
    made = names[name]
    known = tuple(inspect.signature(made).parameters) if callable(made) else ()
    arguments = _numbers(overrides, known, place)
    if callable(made):
        made = _users_code(path, lambda: names[name](**arguments))
    if not isinstance(made, Case | Circuit | Program):
        kind = type(made).__name__
        raise InputError(f"{name} must be a Case, a Circuit or a Program, not {kind}", place)
    return _as_case(made)


def _users_code(path: Path, run: Callable[[], Any]) -> Any:
    """Turns whatever the file's code raises into a message with the line."""
    try:
        return run()
    except SyntaxError as error:
        raise InputError(error.msg, Place(error.filename or str(path), error.lineno)) from error
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = Place(str(path), lines[-1] if lines else None)
        if isinstance(error, VoltloomError):
            raise type(error)(error.cause, error.place or place) from error
        raise InputError(f"{type(error).__name__}: {error}", place) from error
