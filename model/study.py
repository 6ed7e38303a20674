"""Studies: TOML files that name a network, and say what happens to it and what to record."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, PositiveFloat, model_validator

from voltloom.model.case import Case, Overrides, Window
from voltloom.model.grid.assembly import GridOptions, grid_case
from voltloom.model.grid.equipment import LoadOptions
from voltloom.model.grid.grid import DEFAULT_FREQUENCY_HZ, Grid
from voltloom.model.layers import PATH_KEYS, VERSION, Layers
from voltloom.model.tables import Seconds
from voltloom.model.units import parse_number
from voltloom.program.errors import InputError, is_slip
from voltloom.program.tables import Table, check_table

GRID_SUFFIXES = (".m", ".raw")

_NO_NETWORKS = {
    ".toml": "to build on another study, write `extends`",
    ".dyr": "a DYR file is the `dynamics` of a RAW file",
    ".py": "a study never runs code",
}
_LATER = {
    "outputs": "analogue or digital outputs",
    "inputs": "analogue or digital inputs",
    "sweep": "sweeps",
    "measures": "sweeps",
}

Duration = Annotated[Seconds, Field(gt=0)]


class VerifyOptions(Table):
    """The part of the run that `voltloom verify` covers unless it is told otherwise."""

    start: Seconds = 0.0
    stop: Duration | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.stop is not None and self.stop <= self.start:
            raise ValueError("'stop' must be later than 'start'")
        return self


class Study(GridOptions):
    """A study file's keys. `parameters` are a netlist's `.param`s, or a grid's live values."""

    version: int = VERSION
    extends: str | None = None
    network: str
    dynamics: str | None = None
    title: str = ""
    step: Duration | None = None
    stop: Duration | None = None
    probes: tuple[str, ...] = ()
    frequency: PositiveFloat | None = None
    base_kv: PositiveFloat | None = None
    parameters: Mapping[str, float | str] = {}
    live: tuple[str, ...] | None = None
    verify: VerifyOptions = VerifyOptions()


_GRID_KEYS = frozenset({*GridOptions.model_fields, "dynamics", "frequency", "base_kv"})


def read_study(
    path: Path, overrides: Overrides, examples: Mapping[str, Path]
) -> tuple[Case, tuple[Path, ...]]:
    """The case of a study or of a bare grid file, and the files that were read.

    `overrides` replace keys by their dotted paths, and any other name is a parameter's.
    """
    layers = Layers.read(path, examples)
    for name, value in overrides.items():
        is_key = _is_key(name, _is_grid(layers.content.get("network")))
        layers.override(name.split(".") if is_key else ["parameters", name], name, value)
    _refuse_later_work(layers)
    study = check_table(Study, layers.content, layers.place)
    reader = _Reader(study, layers)
    case, files = reader.grid() if _is_grid(study.network) else reader.netlist()
    return reader.completed(case), tuple(dict.fromkeys([*layers.files, *files]))


def _is_grid(network: object) -> bool:
    return isinstance(network, str) and Path(network).suffix.lower() in GRID_SUFFIXES


def _is_key(name: str, is_grid: bool) -> bool:
    """A slip of a key counts, so that it gets a suggestion. A netlist's names can be anything."""
    head = name.partition(".")[0]
    if not is_grid:
        return head in Study.model_fields.keys() - _GRID_KEYS or head != name
    return head in _LATER or (not re.search(r"[\d(]", head) and is_slip(head, Study.model_fields))


def _refuse_later_work(layers: Layers) -> None:
    for key in _LATER.keys() & layers.content.keys():
        raise InputError(f"{key}: this version has no {_LATER[key]}", layers.place([key]))
    if layers.content.get("stop") == "never":
        cause = 'stop: this version cannot run without end; give a time, such as "1s"'
        raise InputError(cause, layers.place(["stop"]))


@dataclass(frozen=True)
class _Reader:
    study: Study
    layers: Layers

    def grid(self) -> tuple[Case, tuple[Path, ...]]:
        from voltloom.model.grid.psse.dyr import read_dyr

        paths = [self.layers.file(key) for key in PATH_KEYS if self.layers.content.get(key)]
        grid = self._read_grid(paths[0])
        dynamics = read_dyr(paths[1]) if self.study.dynamics else None
        with self._blaming_the_study():
            named, place = [*(self.study.live or ()), *self.study.parameters], self.layers.place
            options = self._with_live_loads(named)
            case = grid_case(grid, dynamics, options, parameters=named, place=place)
        return replace(case, parameters=self._numbers()), tuple(paths)

    def netlist(self) -> tuple[Case, tuple[Path, ...]]:
        from voltloom.model.spice.netlist import read_netlist

        if hint := _NO_NETWORKS.get(Path(self.study.network).suffix.lower()):
            cause = f"network: expected a RAW file, a MATPOWER file or a netlist; {hint}"
            raise InputError(cause, self.layers.place(["network"]))
        for key in sorted(_GRID_KEYS & self.study.model_fields_set):
            cause = f"{key}: this key is for grids, and the network is a netlist"
            raise InputError(cause, self.layers.place([key]))
        return read_netlist(self.layers.file("network"), self.study.parameters)

    def completed(self, case: Case) -> Case:
        """The network's case, with the study's times, probes and title in place of its own."""
        study, place = self.study, self.layers.place
        places = dict.fromkeys(study.probes, place(["probes"]))
        places |= dict.fromkeys(study.live or (), place(["live"]))
        places |= {name: place(["parameters", name]) for name in case.parameters}
        return replace(
            case,
            title=study.title or case.title or self.layers.files[0].stem,
            step_s=study.step or case.step_s,
            stop_s=study.stop or case.stop_s,
            probes=study.probes or case.probes,
            live=study.live,
            verified=Window(study.verify.start, study.verify.stop),
            place=place(()),
            places={**case.places, **places},
        )

    def _read_grid(self, path: Path) -> Grid:
        frequency_hz, base_kv = self.study.frequency, self.study.base_kv
        if path.suffix.lower() == ".m":
            from voltloom.model.grid.matpower import read_matpower

            return read_matpower(path, frequency_hz or DEFAULT_FREQUENCY_HZ, base_kv)
        from voltloom.model.grid.psse.raw import read_raw

        return read_raw(path, frequency_hz, base_kv)

    def _with_live_loads(self, named: list[str]) -> Study:
        """A load has its parameter only if that is asked for, which naming it does."""
        study = self.study
        names = [*named, *(event.set or "" for event in study.events or ())]
        loads = {name.lower(): table for name, table in study.loads.items()}
        for name in names:
            if match := re.fullmatch(r"(load\w+)\.power", name.lower()):
                table = loads.get(match[1], LoadOptions())
                loads[match[1]] = table.model_copy(update={"live": True})
        return study.model_copy(update={"loads": loads})

    def _numbers(self) -> dict[str, float]:
        numbers = {}
        for name, value in self.study.parameters.items():
            try:
                numbers[name] = parse_number(value) if isinstance(value, str) else value
            except InputError as error:
                place = self.layers.place(["parameters", name])
                raise InputError(f"{name}: {error.cause}", place) from None
        return numbers

    @contextmanager
    def _blaming_the_study(self) -> Iterator[None]:
        """The grid's models know the study's tables, but not where they were written."""
        try:
            yield
        except InputError as error:
            error.place = error.place or self.layers.place_of_name_in(error.cause)
            raise
