"""From what a user names, a file or an example, to a case."""

import inspect
import runpy
import traceback
from collections.abc import Callable, Collection
from dataclasses import replace
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

from voltloom.model.case import Case, Overrides
from voltloom.model.circuit import Circuit
from voltloom.model.notices import note
from voltloom.model.units import parse_number
from voltloom.program.errors import InputError, Place, VoltloomError, is_slip, suggestion
from voltloom.program.graph import Program

type Source = str | PathLike[str] | Case | Circuit | Program

_NOT_READ = {
    ".dyr": "a DYR file holds no network; run its RAW file with --set dynamics={path}, or name "
    "both in a study",
    ".sav": "this is a binary PSS/E case; save it as a RAW file",
    ".rawx": "RAWX files are not read; save the case as a RAW file",
    ".asc": "this is an LTspice schematic; export its netlist (View, SPICE Netlist)",
    ".kicad_sch": "this is a KiCad schematic; export its SPICE netlist",
    ".mat": "this is a binary MATLAB file; write the case as a .m file with savecase",
}
_EXAMPLE_SUFFIXES = (".cir", ".py", ".toml")
_PYTHON_NAMES = ("case", "circuit", "program")


def load_case(source: Source, overrides: Overrides | None = None) -> Case:
    """The case in a netlist, a grid file, a study or a Python file, or the example of that name.

    `overrides` replace a netlist's `.param`s, a study's keys by their dotted paths, the arguments
    of a Python file's `case` function, or the first values of the program's parameters.
    """
    return read_case(source, overrides)[0]


def read_case(source: Source, overrides: Overrides | None = None) -> tuple[Case, tuple[Path, ...]]:
    """`load_case`, and every file that was read for it."""
    overrides = overrides or {}
    if isinstance(source, Case | Circuit | Program):
        return _as_case(source, _numbers(overrides)), ()
    path = locate(source)
    match path.suffix.lower():
        case suffix if suffix in _NOT_READ:
            raise InputError(_NOT_READ[suffix].format(path=path), Place(str(path)))
        case ".py":
            return _read_python(path, overrides), (path,)
        case ".toml" | ".raw" | ".m":
            from voltloom.model.study import read_study

            if (dynamics := dynamics_beside(path)) and "dynamics" not in overrides:
                hint = f"to simulate the machines of {dynamics.name}, add --set dynamics={dynamics}"
                note(hint, Place(str(path)))
            return read_study(path, overrides, examples())
        case _:
            from voltloom.model.spice.netlist import read_netlist

            return read_netlist(path, overrides)


def examples() -> dict[str, Path]:
    """The built-in cases' files, by name."""
    paths = sorted(Path(str(files("voltloom.examples"))).iterdir())
    return {p.stem: p for p in paths if p.suffix in _EXAMPLE_SUFFIXES and p.stem != "__init__"}


def locate(name: str | PathLike[str]) -> Path:
    """A file comes before an example of the same name, but a folder does not."""
    path, known = Path(name), examples()
    if str(path) in known and not path.is_file():
        return known[str(path)]
    if not path.exists():
        beside = [str(other) for other in path.parent.glob("*") if other.is_file()]
        hint = suggestion(str(path), [*known, *beside]) or f"; the examples are {', '.join(known)}"
        raise InputError(f"there is no file or example named {path}{hint}")
    return path


def dynamics_beside(path: Path) -> Path | None:
    """The DYR file that has a RAW file's stem. It is never read unasked."""
    twins = [path.with_suffix(each) for each in (".dyr", ".DYR") if path.suffix.lower() == ".raw"]
    return next((each for each in twins if each.is_file()), None)


def _as_case(made: Case | Circuit | Program, parameters: dict[str, float]) -> Case:
    case = made if isinstance(made, Case) else Case(made)
    return replace(case, parameters={**case.parameters, **parameters}) if parameters else case


def _numbers(overrides: Overrides) -> dict[str, float]:
    numbers = {}
    for name, value in overrides.items():
        try:
            numbers[name] = parse_number(value) if isinstance(value, str) else value
        except InputError as error:
            raise InputError(f"--set {name}: {error.cause}") from None
    return numbers


def _read_python(path: Path, overrides: Overrides) -> Case:
    """Runs the file, which defines `case`, `circuit` or `program`, or a function of that name."""
    place = Place(str(path))
    names = _users_code(path, lambda: runpy.run_path(str(path)))
    name = next((name for name in _PYTHON_NAMES if name in names), None)
    if name is None:
        raise InputError(f"the file defines none of {', '.join(_PYTHON_NAMES)}", place)
    made = names[name]
    known = tuple(inspect.signature(made).parameters) if callable(made) else ()
    numbers = _numbers(overrides)
    arguments = {key: numbers.pop(key) for key in overrides if _is_argument(key, known, place)}
    if callable(made):
        made = _users_code(path, lambda: names[name](**arguments))
    if not isinstance(made, Case | Circuit | Program):
        kind = type(made).__name__
        raise InputError(f"{name} must be a Case, a Circuit or a Program, not {kind}", place)
    return _as_case(made, numbers)


def _is_argument(name: str, known: Collection[str], place: Place) -> bool:
    if name not in known and is_slip(name, known):
        raise InputError(f"there is no parameter named {name}{suggestion(name, known)}", place)
    return name in known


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
