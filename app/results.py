"""The results of a run, and their files."""

import csv
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from voltloom.comtrade import write_comtrade
from voltloom.events import Event, Indication
from voltloom.files import Drafts, PathLike, check_writable, draft_of, drafts
from voltloom.model.probes import folded
from voltloom.plots import plot_waveforms
from voltloom.program.errors import InputError, Place, suggestion
from voltloom.program.formats import Floats
from voltloom.spool import blocks, is_spooled

SUFFIXES = (".csv", ".npz", ".cfg")

_PLOTTED_STRETCHES = 8000
_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class RunSummary:
    """How a run was made. `steps` and `step_s` are the solver's, which may be finer than the rows.

    `prepare_s` is the time taken to read and compile, and `simulate_s` to step and record.
    """

    method: str
    engine: str
    steps: int
    step_s: float
    prepare_s: float
    simulate_s: float


@dataclass(frozen=True, eq=False, repr=False)
class Waveforms:
    """Probes against time. `waveforms["v(out)"]` is one column of `values`, in any letter case.

    `frequency_hz` is the power frequency of a grid, and 0 for a case that states none. `events`
    lists what switchgear and relays did, and `indications` how each of their flags went. `ratios`
    holds the transformer's ratio for each probe that is in secondary units.
    """

    time: Floats
    names: tuple[str, ...]
    values: Floats
    title: str = ""
    frequency_hz: float = 0.0
    summary: RunSummary | None = None
    events: tuple[Event, ...] = ()
    indications: tuple[Indication, ...] = ()
    ratios: Mapping[str, float] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Floats:
        if name == "time" and name not in self.names:
            return self.time
        column = self._column(name)
        if column is None:
            raise KeyError(f"no probe is named {name!r}{suggestion(name, self.names)}")
        return self.values[:, column]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self._column(name) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __repr__(self) -> str:
        return f"<Waveforms of {len(self.time)} rows: {', '.join(self.names)}>"

    def save(self, path: PathLike) -> None:
        """Writes `.csv`, `.npz`, or COMTRADE's `.cfg` with its `.dat` beside it."""
        with drafts() as files:
            self.save_among(files, path)

    def save_among(self, files: Drafts, path: PathLike) -> None:
        """Like `save`, as part of a set of files that appear together or not at all."""
        path = Path(path)
        check_result_path(path)
        match path.suffix.lower():
            case ".npz":
                self._write_npz(files.path(path))
            case ".cfg":
                self._require_rows()
                data = files.path(path.with_suffix(".DAT" if path.suffix.isupper() else ".dat"))
                write_comtrade(self, files.path(path), data)
            case _:
                self._write_csv(files.path(path))

    def save_events(self, path: PathLike) -> None:
        """Writes the sequence of events as CSV."""
        with draft_of(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            rows = [(time_s, *map(_as_text, words)) for time_s, *words in self.events]
            csv.writer(file, lineterminator="\n").writerows([("time", "device", "event"), *rows])

    def plot(self, path: PathLike) -> None:
        """Saves a picture as `.png`, `.svg`, `.pdf` or `.jpg`."""
        self._require_rows()
        time, values = self._outline() if is_spooled(self.values) else (self.time, self.values)
        plot_waveforms(path, time, self.names, values, self.title, self.events, self.ratios)

    def extremes(self) -> tuple[Floats, Floats]:
        """Each probe's least and greatest value."""
        self._require_rows()
        found = np.array([(part.min(axis=0), part.max(axis=0)) for (part,) in blocks(self.values)])
        return found[:, 0].min(axis=0), found[:, 1].max(axis=0)

    def _outline(self) -> tuple[Floats, Floats]:
        """The ends of each stretch, and the rows in which a probe is highest or lowest there."""
        kept = []
        stretch = 1 + len(self.time) // _PLOTTED_STRETCHES
        for time, values in blocks(self.time, self.values, rows=stretch):
            rows = np.unique([0, len(time) - 1, *values.argmin(axis=0), *values.argmax(axis=0)])
            kept.append(np.column_stack([time[rows], values[rows]]))
        table = np.vstack(kept)
        return table[:, 0], table[:, 1:]

    def _require_rows(self) -> None:
        if not len(self.time):
            raise InputError("there are no rows yet")

    def _column(self, name: str) -> int | None:
        if name in self.names:
            return self.names.index(name)
        names = [folded(each) for each in self.names]
        return names.index(folded(name)) if folded(name) in names else None

    def _write_csv(self, path: Path) -> None:
        import orjson  # it finds the shortest digits that round-trip ten times faster than `repr`

        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerow(["time", *map(_as_text, self.names)])
            for table in map(np.column_stack, blocks(self.time, self.values)):
                lists = orjson.dumps(np.ascontiguousarray(table), option=orjson.OPT_SERIALIZE_NUMPY)
                file.write(
                    lists[2:-2].replace(b"],[", b"\n").replace(b"null", b"nan").decode() + "\n"
                )

    def _write_npz(self, path: Path) -> None:
        # `np.savez` takes the names as keywords, so a probe called `file` would break it.
        if "time" in self.names:
            raise InputError("an .npz file cannot hold a probe named 'time'")
        header = {"descr": "<f8", "fortran_order": False, "shape": self.time.shape}
        with zipfile.ZipFile(path, "w") as archive:
            for name in dict.fromkeys(["time", *self.names]):
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array_header_1_0(member, header)
                    for (part,) in blocks(self[name]):
                        member.write(part.astype("<f8").data)


def check_result_path(path: PathLike) -> None:
    """Refuses a file that waveforms could not be saved as. A pipe or a device takes CSV."""
    path = Path(path)
    check_writable(path)
    is_stream = path.exists() and not path.is_file()
    if path.suffix.lower() not in SUFFIXES and not is_stream:
        cause = "the name of a result must end in .csv, .npz or .cfg (COMTRADE)"
        raise InputError(cause, Place(str(path)))


def _as_text(name: str) -> str:
    """A spreadsheet would run a name that begins like a formula; an apostrophe keeps it text."""
    return f"'{name}" if name.startswith(_FORMULA_SIGNS) else name
