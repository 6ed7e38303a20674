"""MATPOWER case files. The columns are those of `caseformat` in MATPOWER's manual."""

import cmath
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from voltloom.model.grid.conventions import JUMPER_IMPEDANCE, Names, assumed_kv, branch_rating
from voltloom.model.grid.grid import (
    DEFAULT_FREQUENCY_HZ,
    Branch,
    Bus,
    BusKind,
    Generator,
    Grid,
    Load,
    Shunt,
)
from voltloom.model.grid.matlab import Row, read_matrices
from voltloom.model.text import read_text
from voltloom.program.errors import InputError, Place

# The leading columns of each matrix. Those marked "-" are limits and labels, which are not used.
_COLUMNS = {
    "baseMVA": ("baseMVA",),
    "bus": ("bus_i", "type", "Pd", "Qd", "Gs", "Bs", "-", "Vm", "Va", "baseKV"),
    "gen": ("bus", "Pg", "Qg", "Qmax", "Qmin", "Vg", "mBase", "status"),
    "branch": ("fbus", "tbus", "r", "x", "b", "rateA", "-", "-", "ratio", "angle", "status"),
    "dcline": ("fbus", "tbus", "status"),
}
_BUS_KINDS = {1.0: BusKind.LOAD, 2.0: BusKind.REGULATED, 3.0: BusKind.SLACK, 4.0: BusKind.LOAD}
_ISOLATED = 4.0


class _Record:
    """A row whose columns go by name."""

    def __init__(self, matrix: str, row: Row) -> None:
        columns = _COLUMNS[matrix]
        if len(row.values) < len(columns):
            raise InputError(
                f"a row of {matrix} needs {len(columns)} columns or more, not {len(row.values)}",
                row.place,
            )
        self._values = dict(zip(columns, row.values, strict=False))
        self.place = row.place

    def __getitem__(self, column: str) -> float:
        if not math.isfinite(value := self._values[column]):
            raise InputError(f"{column} must be finite, not {value}", self.place)
        return value

    def limit(self, column: str, if_none: float) -> float:
        return self._values[column] if math.isfinite(self._values[column]) else if_none

    def positive(self, column: str, if_zero: float = 0.0) -> float:
        if (value := self[column] or if_zero) <= 0:
            raise InputError(f"{column} must be positive, not {value:g}", self.place)
        return value

    def bus(self, column: str, known: Collection[int]) -> int:
        if (number := self[column]) not in known:
            raise InputError(f"there is no bus {number:g}", self.place)
        return int(number)


def read_matpower(
    path: Path, frequency_hz: float = DEFAULT_FREQUENCY_HZ, base_kv: float | None = None
) -> Grid:
    """The equipment in service in a MATPOWER case. `base_kv` serves buses that give none."""
    place = Place(str(path))
    records = _records(read_matrices(read_text(path), place.file), place)
    for record in records["dcline"]:
        if record["status"] > 0:
            raise InputError("DC lines (mpc.dcline) are not simulated", record.place)

    base_mva = records["baseMVA"][0].positive("baseMVA")
    buses = _by_number(records["bus"])
    base_kv = assumed_kv(base_kv, [bus.place for bus in buses.values() if not bus["baseKV"]])
    nodes = {number: _bus(number, record, base_kv) for number, record in buses.items()}
    grid = Grid(
        base_mva,
        buses=tuple(nodes.values()),
        branches=tuple(_branches(records["branch"], nodes, base_mva)),
        generators=tuple(_generators(records["gen"], buses, base_mva)),
        loads=tuple(_loads(buses, base_mva)),
        shunts=tuple(_shunts(buses, base_mva)),
        frequency_hz=frequency_hz,
        place=place,
    )
    return grid.within({number for number, record in buses.items() if record["type"] != _ISOLATED})


def _records(variables: Mapping[str, Sequence[Row]], place: Place) -> dict[str, list[_Record]]:
    """The matrices are fields of one structure, or plain variables in version 1 of the format."""
    owners = (name.removesuffix("bus") for name in variables if name.split(".")[-1] == "bus")
    prefix = "mpc." if "mpc.bus" in variables else next(owners, "mpc.")
    for name in ("bus", "gen", "branch", "baseMVA"):
        if prefix + name not in variables or not (variables[prefix + name] or name == "branch"):
            raise InputError(f"this is not a MATPOWER case: it gives no {prefix}{name}", place)
    return {
        name: [_Record(name, row) for row in variables.get(prefix + name, ())] for name in _COLUMNS
    }


def _by_number(records: Sequence[_Record]) -> dict[int, _Record]:
    buses: dict[int, _Record] = {}
    for record in records:
        number = int(record["bus_i"])
        if number != record["bus_i"] or number < 0:
            raise InputError(f"{record['bus_i']:g} is not a bus number", record.place)
        if number in buses:
            first = buses[number].place.line
            raise InputError(f"bus {number} is already defined on line {first}", record.place)
        buses[number] = record
    return buses


def _bus(number: int, record: _Record, default_kv: float) -> Bus:
    if record["type"] not in _BUS_KINDS:
        raise InputError(f"a bus's type is 1, 2, 3 or 4, not {record['type']:g}", record.place)
    voltage = cmath.rect(record.positive("Vm", if_zero=1.0), math.radians(record["Va"]))
    base_kv = record.positive("baseKV", if_zero=default_kv)
    return Bus(number, _BUS_KINDS[record["type"]], base_kv, voltage, record.place)


def _branches(
    records: Sequence[_Record], buses: Mapping[int, Bus], base_mva: float
) -> Iterator[Branch]:
    names = Names()
    for record in records:
        first, second = record.bus("fbus", buses), record.bus("tbus", buses)
        name = names.take("branch", first, second)
        if record["status"] <= 0:
            continue
        if first == second:
            raise InputError(f"both ends of {name} are at bus {first}", record.place)
        impedance = complex(record["r"], record["x"]) or JUMPER_IMPEDANCE
        ratio = cmath.rect(record.positive("ratio", if_zero=1.0), math.radians(record["angle"]))
        steps_voltage = buses[first].base_kv != buses[second].base_kv
        yield Branch(
            name,
            first,
            second,
            impedance,
            record["b"],
            ratio,
            record.place,
            is_transformer=steps_voltage or bool(record["ratio"] or record["angle"]),
            rating=branch_rating(record.limit("rateA", 0.0), base_mva),
        )


def _generators(
    records: Sequence[_Record], buses: Collection[int], base_mva: float
) -> Iterator[Generator]:
    names = Names()
    for record in records:
        bus = record.bus("bus", buses)
        name = names.take("gen", bus)
        if record["status"] > 0:
            power = complex(record["Pg"], record["Qg"]) / base_mva
            rating = record.positive("mBase", if_zero=base_mva) / base_mva
            low, high = record.limit("Qmin", -math.inf), record.limit("Qmax", math.inf)
            yield Generator(
                name,
                bus,
                power,
                record.positive("Vg"),
                rating,
                record.place,
                identifier=str(names.count("gen", bus)),
                reactive_limits=(low / base_mva, high / base_mva),
            )


def _loads(buses: Mapping[int, _Record], base_mva: float) -> Iterator[Load]:
    for number, record in buses.items():
        if power := complex(record["Pd"], record["Qd"]):
            yield Load(f"load{number}", number, power / base_mva, record.place)


def _shunts(buses: Mapping[int, _Record], base_mva: float) -> Iterator[Shunt]:
    for number, record in buses.items():
        if admittance := complex(record["Gs"], record["Bs"]):
            yield Shunt(f"shunt{number}", number, admittance / base_mva, record.place)
