"""A RAW file as records, section by section. Equipment that is not simulated is refused here."""

import re
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from voltloom.model.grid.psse import layouts
from voltloom.model.grid.psse.corrections import Correction, read_correction
from voltloom.model.grid.psse.fields import Line, Record, read_lines
from voltloom.model.grid.psse.layouts import Section
from voltloom.model.notices import warn
from voltloom.program.errors import InputError, Place

_END_OF_SECTION = re.compile(r"\s*0([\s,/]|$)")
_END_OF_DATA = re.compile(r"\s*Q([\s,/]|$)", re.IGNORECASE)

# What the comment on a section's end calls it and the next. Other programs than PSS/E leave out
# sections that they have no use for, and then only this comment tells which one comes next.
_LABELS = {
    Section.BUS: "BUS",
    Section.LOAD: "LOAD",
    Section.FIXED_SHUNT: "FIXED",
    Section.GENERATOR: "GENERATOR",
    Section.BRANCH: "BRANCH",
    Section.TRANSFORMER: "TRANSFORMER DATA",
    Section.AREA: "AREA DATA",
    Section.DC_LINE: "TWO-TERMINAL",
    Section.VSC_LINE: "VSC",
    Section.CORRECTION: "IMPEDANCE",
    Section.DC_GRID: "MULTI-TERMINAL",
    Section.ZONE: "ZONE",
    Section.OWNER: "OWNER",
    Section.FACTS: "FACTS",
    Section.SWITCHED_SHUNT: "SWITCHED SHUNT",
    Section.GNE: "GNE",
    Section.INDUCTION: "INDUCTION",
    Section.SUBSTATION: "SUBSTATION DATA",
}


@dataclass(frozen=True)
class RawFile:
    """A transformer's record has its later lines as `more`."""

    header: Record
    records: Mapping[Section, Sequence[Record]]
    corrections: Mapping[int, Correction]
    place: Place


def read_sections(path: Path) -> RawFile:
    place = Place(str(path))
    lines = deque(line for line in read_lines(path) if not line.is_comment)
    _skip_blank(lines)
    if len(lines) < 4 or not lines[0].text.strip()[0].isdecimal():
        cause = "this is not a PSS/E RAW file: it must start like 0, 100.0, 33 and two title lines"
        raise InputError(cause, lines[0].place if lines else place)
    header = Record("header", layouts.HEADER, lines.popleft())
    if header.code("IC", default=0):
        raise InputError("this file holds changes to another case (IC is 1)", header.place)
    lines = deque(islice(lines, 2, None))
    reader = _Reader(lines, _version(header, lines))
    reader.read(place)
    records = reader.records
    if reader.version == layouts.OLD_VERSION:
        records[Section.LOAD] = [bus for bus in records[Section.BUS] if bus.pair("PL", "QL")]
        records[Section.FIXED_SHUNT] = [bus for bus in records[Section.BUS] if bus.pair("GL", "BL")]
    return RawFile(header, records, reader.corrections, place)


def _skip_blank(lines: deque[Line]) -> None:
    while lines and lines[0].text.strip(" \t\xa0,")[:1] in ("", "/"):
        lines.popleft()


def _version(header: Record, lines: deque[Line]) -> int:
    """Version 23 does not state itself. Its buses have a type where later ones have a name."""
    if version := header.whole("REV"):
        if version in layouts.VERSIONS:
            return version
        cause = f"version {version} of the RAW format is not read"
    else:
        _skip_blank(lines)
        if lines and re.match(r"\s*\d+[\s,]+[1-4][\s,]", lines[0].text):
            return layouts.OLD_VERSION
        cause = "the header gives no version as its third field"
    raise InputError(f"{cause}; save the case as version 32, 33, 34 or 35", header.place)


class _Reader:
    def __init__(self, lines: deque[Line], version: int) -> None:
        self._lines = lines
        self._layout = layouts.layout(version)
        self.version = version
        self.records = defaultdict[Section, list[Record]](list)
        self.corrections: dict[int, Correction] = {}

    def read(self, place: Place) -> None:
        section: Section | None = next(iter(self._layout))
        unclosed: Line | None = None
        while line := self._next():
            if _END_OF_DATA.match(line.text):
                return
            if _END_OF_SECTION.match(line.text):
                section, unclosed = self._after(section, line), None
                continue
            if section is None:
                raise InputError("there is a record after the last section", line.place)
            if section is Section.SYSTEM and line.text.strip()[0].isdecimal():
                section = Section.BUS
            self._record(section, unclosed := line)
        if section and unclosed:
            cause = f"the file is cut short: no 0 or Q follows this {section.value}"
            raise InputError(cause, unclosed.place)
        order = list(self._layout)
        if section in order[: order.index(Section.SWITCHED_SHUNT) + 1]:
            warn(f"the file ends before any {section.value}, with no Q; is it whole?", place)

    def _next(self) -> Line | None:
        _skip_blank(self._lines)
        return self._lines.popleft() if self._lines else None

    def _following(self, first: Line) -> Line:
        """A record's next line. It may start with 0, or be blank to take every default."""
        if not self._lines:
            raise InputError("the file ends within this record", first.place)
        return self._lines.popleft()

    def _after(self, section: Section | None, end: Line) -> Section | None:
        order = list(self._layout)
        later = order[order.index(section) + 1 :] if section else []
        ended = self._labelled(end, "END OF")
        if section and ended and ended in later and self.records[section]:
            cause = f"no 0 stands between the {section.value} data and the {ended.value} data"
            raise InputError(f"{cause} that ends here", end.place)
        return self._labelled(end, "BEGIN") or next(iter(later), None)

    def _labelled(self, end: Line, word: str) -> Section | None:
        label = end.text.upper().partition(word)[2].strip()
        named = (section for section, start in _LABELS.items() if label.startswith(start))
        return next((section for section in named if section in self._layout), None)

    def _record(self, section: Section, line: Line) -> None:
        if section is Section.CORRECTION:
            number, table = read_correction(line, lambda: self._following(line), self.version)
            self.corrections[number] = table
        elif section is Section.SUBSTATION:
            self._substation(line)
        elif self._layout[section]:
            more = self._windings(line) if section is Section.TRANSFORMER else ()
            record = Record(section.value, self._layout[section], line, more)
            for _ in range(_lines_of_idle(section, record)):
                self._following(line)
            self.records[section].append(record)

    def _windings(self, first: Line) -> tuple[Record, ...]:
        what = Section.TRANSFORMER.value
        count = 3 if Record(what, "I J K", first).whole("K") else 2
        fields = [layouts.IMPEDANCES, *[layouts.winding_layout(self.version)] * count]
        return tuple(Record(what, layout, self._following(first)) for layout in fields)

    def _substation(self, first: Line) -> None:
        """Nodes, switches and terminals. With every switch closed, they add nothing to buses."""
        for part in ("nodes", "switches", "terminals"):
            while not _END_OF_SECTION.match((line := self._following(first)).text):
                if part == "switches":
                    switch = Record("switching device", layouts.NODE_SWITCH, line)
                    if not switch.code("STAT", (0, 1, 2)):
                        cause = f"the open substation switch {switch.text('NAME')!r} is not"
                        hint = "simulated; save the case without its node-breaker data"
                        raise InputError(f"{cause} {hint}", line.place)


def _lines_of_idle(section: Section, record: Record) -> int:
    """Refuses equipment that has no model. If it is idle, so many more lines belong to it."""
    name, lines = repr(record.text("NAME")), 0
    match section:
        case Section.DC_LINE | Section.VSC_LINE:
            running, lines = record.whole("MDC", int(section is Section.VSC_LINE)), 2
        case Section.DC_GRID:
            running = record.whole("MDC")
            lines = sum(record.whole(count, None) for count in ("NCONV", "NDCBS", "NDCLN"))
        case Section.FACTS:
            running = record.whole("MODE", 1)
        case Section.GNE:
            running = True
        case Section.INDUCTION:
            running, name = record.code("STAT"), f"at bus {record.text('I')}"
        case Section.ADJUSTMENT:
            running, name = record.whole("TAB"), "by an impedance correction table"
        case _:
            return 0
    if running:
        raise InputError(f"the {section.value} {name} is not simulated", record.place)
    return lines
