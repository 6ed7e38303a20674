"""PSS/E power flow files, in versions 32 to 35 and the old version 23."""

import cmath
import math
from collections.abc import Sequence
from pathlib import Path

from voltloom.model.grid.conventions import JUMPER_IMPEDANCE, Names, assumed_kv, branch_rating
from voltloom.model.grid.grid import (
    DEFAULT_FREQUENCY_HZ,
    Branch,
    Bus,
    BusKind,
    Generator,
    Grid,
    Inventory,
    Load,
    Shunt,
    ThreeWinding,
)
from voltloom.model.grid.psse.fields import Record, as_identifier
from voltloom.model.grid.psse.generators import generator, with_step_ups
from voltloom.model.grid.psse.layouts import Section
from voltloom.model.grid.psse.sections import RawFile, read_sections
from voltloom.model.grid.psse.transformers import Transformers
from voltloom.model.grid.terminals import ENDS
from voltloom.model.notices import warn
from voltloom.program.errors import InputError, Place

_BUS_KINDS = {1: BusKind.LOAD, 2: BusKind.REGULATED, 3: BusKind.SLACK, 4: BusKind.LOAD}
_ISOLATED = 4
_MAX_BUS_NUMBER = 999_997


def read_raw(path: Path, frequency_hz: float | None = None, base_kv: float | None = None) -> Grid:
    """The equipment in service. `base_kv` serves buses that give none."""
    raw = read_sections(path)
    return _Converter(raw, base_kv).grid(
        frequency_hz or raw.header.positive("BASFRQ", DEFAULT_FREQUENCY_HZ)
    )


class _Converter:
    """Turns records into equipment, and notes the name of each for the inventory."""

    def __init__(self, raw: RawFile, base_kv: float | None) -> None:
        self._raw, self._names = raw, Names()
        self._base_mva = raw.header.positive("SBASE", 100.0)
        records = _by_number(raw.records[Section.BUS], raw.place)
        self._bare = {number for number, bus in records.items() if not bus.number("BASKV")}
        base_kv = assumed_kv(base_kv, [records[number].place for number in sorted(self._bare)])
        self._buses = {number: _bus(number, bus, base_kv) for number, bus in records.items()}
        self._isolated = {n for n, bus in records.items() if bus.whole("IDE") == _ISOLATED}
        self._circuits: dict[tuple[frozenset[int], str], Place] = {}

    def grid(self, frequency_hz: float) -> Grid:
        records = self._raw.records
        lines, switches = (self._lines(section) for section in (Section.BRANCH, Section.SWITCH))
        transformers, windings = self._transformers()
        loads = self._loads(records[Section.LOAD])
        shunts = self._shunts([*records[Section.FIXED_SHUNT], *records[Section.SWITCHED_SHUNT]])
        units, listed, unit_records = self._generators()
        branches = (*lines.values(), *switches.values(), *transformers)
        grid = Grid(
            self._base_mva,
            buses=tuple(self._buses.values()),
            branches=tuple(each for each in branches if isinstance(each, Branch)),
            generators=units,
            loads=tuple(filter(None, loads.values())),
            shunts=tuple(filter(None, shunts.values())),
            frequency_hz=frequency_hz,
            place=self._raw.place,
            three_windings=tuple(each for each in branches if isinstance(each, ThreeWinding)),
            inventory=Inventory(listed, (*lines, *windings), tuple(loads), tuple(shunts)),
        )
        return with_step_ups(grid.within(self._buses.keys() - self._isolated), unit_records)

    def _loads(self, records: Sequence[Record]) -> dict[str, Load | None]:
        loads: dict[str, Load | None] = {}
        for record in records:
            bus = record.bus("I", self._buses)
            name = self._names.take("load", bus)
            power = record.pair("PL", "QL")
            if record.code("DGENF", default=0):
                power -= record.pair("DGENP", "DGENQ")
            # YQ is a susceptance: unlike QL and IQ, it is negative for an inductive load.
            parts = power, record.pair("IP", "IQ"), record.pair("YP", "YQ").conjugate()
            power, current, admittance = (part / self._base_mva for part in parts)
            load = Load(name, bus, power, record.place, current, admittance)
            loads[name] = load if record.code("STAT") and any(parts) else None
        return loads

    def _shunts(self, records: Sequence[Record]) -> dict[str, Shunt | None]:
        """A switched shunt stays as the file leaves it."""
        shunts: dict[str, Shunt | None] = {}
        for record in records:
            bus = record.bus("I", self._buses)
            admittance = (record.pair("GL", "BL") + 1j * record.number("BINIT")) / self._base_mva
            name = self._names.take("shunt", bus)
            shunt = Shunt(name, bus, admittance, record.place)
            shunts[name] = shunt if record.code("STAT") and admittance else None
        return shunts

    def _generators(
        self,
    ) -> tuple[tuple[Generator, ...], tuple[tuple[int, str], ...], dict[str, Record]]:
        """Those in service, the keys of all, and the records of the former by name."""
        running, records, listed = [], {}, dict[tuple[int, str], Place]()
        for record in self._raw.records[Section.GENERATOR]:
            name = self._names.take("gen", record.bus("I", self._buses))
            unit = generator(name, record, self._buses, self._base_mva)
            if first := listed.get(unit.key):
                cause = f"bus {unit.bus} already has a unit {unit.identifier} on line {first.line}"
                raise InputError(cause, record.place)
            listed[unit.key] = record.place
            if not record.code("STAT") or unit.bus in self._isolated:
                continue
            if self._buses[unit.bus].kind is BusKind.LOAD:
                warn(f"{name} is left out, because bus {unit.bus} is of type 1", record.place)
                continue
            running.append(unit)
            records[name] = record
        return tuple(running), tuple(listed), records

    def _lines(self, section: Section) -> dict[str, Branch | None]:
        lines: dict[str, Branch | None] = {}
        for record in self._raw.records[section]:
            ends = [record.bus(field, self._buses) for field in "IJ"]
            name = self._branch_name(record, ends)
            # A switching device has a third state: stuck closed.
            closed = record.code("STAT", (0, 1, 2) if section is Section.SWITCH else (0, 1))
            reactance = record.number("X", 1e-4 if section is Section.SWITCH else None)
            lines[name] = self._line(name, record, ends, reactance) if closed else None
        return lines

    def _line(self, name: str, record: Record, ends: Sequence[int], reactance: float) -> Branch:
        first, second = (self._buses[end] for end in ends)
        has_ratio = bool(record.pair("RATIO", "ANGLE"))  # in version 23 alone
        return Branch(
            name,
            first.number,
            second.number,
            impedance=complex(record.number("R"), reactance) or JUMPER_IMPEDANCE,
            charging=record.number("B"),
            ratio=cmath.rect(record.positive("RATIO", 1.0), math.radians(record.number("ANGLE"))),
            place=record.place,
            is_transformer=has_ratio or first.base_kv != second.base_kv,
            shunts=(record.pair("GI", "BI"), record.pair("GJ", "BJ")),
            rating=branch_rating(record.number("RATE"), self._base_mva),
            km=record.positive("LEN", 0.0),
        )

    def _transformers(self) -> tuple[list[Branch | ThreeWinding], list[str]]:
        """Those in service, and the inventory's names for all."""
        units = Transformers(
            self._base_mva, self._buses, self._bare, self._isolated, self._raw.corrections
        )
        records = self._raw.records[Section.TRANSFORMER]
        # Three windings are named last, so that they give way to a circuit such as branch1_2_3.
        names = {
            record: self._branch_name(record, units.ends(record))
            for record in sorted(records, key=lambda record: len(record.more))
        }
        running, listed = [], []
        for record in records:
            name, connected = names[record], units.connected(record)
            if connected:
                running.append(units.convert(name, record))
            if len(units.ends(record)) == 2:
                listed.append(name)
            else:
                terminals = {k: f"{name}.{end}" for k, end in zip(connected, ENDS, strict=False)}
                listed += [terminals.get(k, f"winding {k + 1} of {name}") for k in range(3)]
        return running, listed

    def _branch_name(self, record: Record, ends: Sequence[int]) -> str:
        name = self._names.take("branch", *ends)
        if len(set(ends)) < len(ends):
            raise InputError(f"two ends of {name} are at the same bus", record.place)
        circuit = as_identifier(record.text("CKT"))
        first = self._circuits.setdefault((frozenset(ends), circuit), record.place)
        if first != record.place:
            remark = f"{name} repeats circuit {circuit} of line {first.line}"
            warn(f"{remark}; the two are taken to be in parallel", record.place)
        return name


def _by_number(records: Sequence[Record], place: Place) -> dict[int, Record]:
    if not records:
        raise InputError("the file has no buses", place)
    buses: dict[int, Record] = {}
    for record in records:
        if not 1 <= (number := record.whole("I", None)) <= _MAX_BUS_NUMBER:
            raise record.error(f"number must be from 1 to {_MAX_BUS_NUMBER}, not {number}")
        if number in buses:
            first = buses[number].place.line
            raise InputError(f"bus {number} is already defined on line {first}", record.place)
        buses[number] = record
    return buses


def _bus(number: int, record: Record, default_kv: float) -> Bus:
    kind = _BUS_KINDS[record.code("IDE", _BUS_KINDS)]
    voltage = cmath.rect(record.positive("VM", 1.0), math.radians(record.number("VA")))
    return Bus(number, kind, record.positive("BASKV", default_kv), voltage, record.place)
