"""A RAW file's generators, and the step-up transformers that their records may include."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

from voltloom.model.grid.grid import Branch, Bus, BusKind, Generator, Grid
from voltloom.model.grid.psse.fields import Record, as_identifier

_NO_LIMIT_MVAR = 9999.0
_BEYOND_BUS_NUMBERS = 1_000_000  # PSS/E's end at 999,997


def generator(name: str, record: Record, buses: Collection[int], base_mva: float) -> Generator:
    bus = record.bus("I", buses)
    regulated = record.bus("IREG", buses) if record.whole("IREG") else bus
    low, high = _reactive_limits(record)
    return Generator(
        name,
        bus,
        power=record.pair("PG", "QG") / base_mva,
        setpoint=record.positive("VS", 1.0),
        rating=record.positive("MBASE", base_mva) / base_mva,
        place=record.place,
        impedance=complex(record.number("ZR"), record.number("ZX", 1.0)) or None,
        identifier=as_identifier(record.text("ID")),
        reactive_limits=(low / base_mva, high / base_mva),
        remote_bus=None if regulated == bus else regulated,
        participation=record.positive("RMPCT", 100.0) / 100,
    )


def _reactive_limits(record: Record) -> tuple[float, float]:
    """In Mvar. A wind machine may have a power factor as its limit (2) or as its output (3)."""
    if (mode := record.whole("WMOD")) not in (2, 3):
        return record.number("QB", -_NO_LIMIT_MVAR), record.number("QT", _NO_LIMIT_MVAR)
    if not 0 < abs(factor := record.number("WPF", 1.0)) <= 1:
        raise record.error(f"WPF must be a power factor, not {factor:g}")
    mvar = record.number("PG") * math.tan(math.acos(factor))
    return (mvar, mvar) if mode == 3 else (-abs(mvar), abs(mvar))


def with_step_ups(grid: Grid, records: Mapping[str, Record]) -> Grid:
    """Gives each unit with an RT or XT a bus of its own, behind a transformer.

    The first such unit at bus 7 moves to bus 1000007, and the second to bus 2000007.
    """
    buses = {bus.number: bus for bus in grid.buses}
    stepped = {name for name, record in records.items() if record.pair("RT", "XT")}
    taken_up = {unit.bus for unit in grid.generators if unit.name not in stepped}
    units, branches, count = [], [], Counter[int]()
    for unit in grid.generators:
        if unit.name not in stepped:
            units.append(unit)
            continue
        plant = buses[unit.bus]
        count[plant.number] += 1
        number = plant.number + count[plant.number] * _BEYOND_BUS_NUMBERS
        moved, branch, voltage = _behind_step_up(unit, records[unit.name], plant, number)
        # The slack passes to one unit, unless another stands on the bus itself.
        kind = BusKind.REGULATED if plant.number in taken_up else plant.kind
        taken_up.add(plant.number)
        buses[number] = Bus(number, kind, plant.base_kv, voltage, unit.place)
        units.append(moved)
        branches.append(branch)
    return replace(
        grid,
        buses=tuple(buses.values()),
        branches=(*grid.branches, *branches),
        generators=tuple(units),
    )


def _behind_step_up(
    unit: Generator, record: Record, plant: Bus, number: int
) -> tuple[Generator, Branch, complex]:
    """The file's output and limits are at the plant's bus, so the unit adds the losses."""
    impedance, tap = record.pair("RT", "XT") / unit.rating, record.positive("GTAP", 1.0)
    current = (unit.power * tap / plant.voltage).conjugate()
    losses = impedance * abs(current) ** 2
    low, high = unit.reactive_limits
    moved = replace(
        unit,
        bus=number,
        power=unit.power + losses,
        reactive_limits=(low + losses.imag, high + losses.imag),
        remote_bus=unit.remote_bus or plant.number,
        plant_bus=plant.number,
    )
    branch = Branch(
        f"branch{plant.number}_{number}",
        plant.number,
        number,
        impedance,
        ratio=tap,
        place=unit.place,
        is_transformer=True,
        rating=unit.rating,
    )
    return moved, branch, plant.voltage / tap + impedance * current
