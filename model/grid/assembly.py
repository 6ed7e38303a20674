"""A grid and the options of its study, as one circuit that starts in its steady state."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import BeforeValidator

from voltloom.model.case import Case, SteadyState
from voltloom.model.circuit import Circuit
from voltloom.model.forms import Context, Expression
from voltloom.model.grid import equipment, machines, protection
from voltloom.model.grid.grid import Bus, BusKind, Grid
from voltloom.model.grid.powerflow import solve_power_flow
from voltloom.model.grid.protection import CtOptions, ProtectionOptions, VtOptions
from voltloom.model.grid.psse.dyr import Dynamics
from voltloom.model.grid.psse.toggles import toggled
from voltloom.model.grid.switchgear import BreakerOptions, Event
from voltloom.model.grid.switchgear.events import Name
from voltloom.model.grid.switchgear.indicators import indications
from voltloom.model.grid.switchgear.layout import ALL, Layout
from voltloom.model.grid.terminals import PHASES, Kind, Terminal, Terminals, phases_of, terminals_of
from voltloom.model.notices import note
from voltloom.program.builder import Value
from voltloom.program.elementary import sqrt
from voltloom.program.errors import InputError, Place, written_at
from voltloom.program.functions import total
from voltloom.program.tables import Keys, Table

STEP_S = 50e-6
STOP_S = 0.1

_Names = Annotated[tuple[Name, ...], BeforeValidator(lambda x: [x] if isinstance(x, str) else x)]


class GridOptions(Table):
    """What a grid's files do not say. With `events` unset, a DYR file's toggles are played."""

    reactive_limits: bool = False
    switchgear: _Names = ()
    events: tuple[Event, ...] | None = None
    breakers: Mapping[str, BreakerOptions] = {}
    lines: Mapping[str, equipment.LineOptions] = {}
    transformers: Mapping[str, equipment.TransformerOptions] = {}
    loads: Mapping[str, equipment.LoadOptions] = {}
    generators: Mapping[str, machines.GeneratorOptions] = {}
    cts: Mapping[str, CtOptions] = {}
    vts: Mapping[str, VtOptions] = {}
    protection: ProtectionOptions | None = None


type Places = Callable[[Keys], Place | None]


def grid_case(
    grid: Grid,
    dynamics: Dynamics | None = None,
    options: GridOptions | None = None,
    *,
    parameters: Iterable[str] = (),
    place: Places = lambda _: None,
) -> Case:
    """The case, with a bare grid file's step and probes. It runs on past the last of `events`.

    It gets the switchgear that these `parameters` belong to. `place` finds an option in its file.
    """
    options = options or GridOptions()
    data = equipment.settle(grid, options.lines, options.transformers, options.loads)
    flow = solve_power_flow(data.grid, options.reactive_limits)
    layout = _layout(flow.grid, dynamics, options, place)
    for name in parameters:
        layout.provide(name)
    _refuse_moves(layout, data)
    terminals = terminals_of(flow.grid, layout.switched)

    network = equipment.components(flow, data, terminals, layout.along)
    units, unit_probes = machines.generators(flow, terminals, dynamics, options.generators)
    meters, meter_probes = protection.instruments(flow, terminals, options.cts, options.vts)
    relays = protection.Protection([], {}, {}, {})
    if options.protection is not None:
        relays = protection.protect(
            flow, data, terminals, dynamics, options.cts, options.protection, options.generators
        )
    placed = [replace(each, place=place(["protection"])) for each in relays.components]
    gear = layout.components(terminals, options.breakers, relays.trips, relays.closes)
    for assumption in data.assumptions:
        note(assumption, grid.place)

    probes = {**dict(_network_probes(flow.grid, terminals)), **unit_probes, **meter_probes}
    probes |= {**relays.probes, **indications(gear)}
    last_s = max((event.until or event.at for event in options.events or ()), default=0.0)
    return Case(
        Circuit(network, units, meters, placed, gear),
        step_s=STEP_S,
        stop_s=round(last_s + STOP_S, 12),
        fixed_step=True,
        probes=_default_probes(flow.grid),
        start=SteadyState(grid.frequency_hz),
        named_probes=probes,
        changes=layout.changes,
        place=grid.place,
    )


def _layout(grid: Grid, dynamics: Dynamics | None, options: GridOptions, place: Places) -> Layout:
    layout = Layout(grid)
    if options.events is None and dynamics:
        layout.play(_toggle_events(grid, dynamics))
    events = enumerate(options.events or ())
    layout.play((event, place(["events", n, event.kind])) for n, event in events)
    with written_at(place(["switchgear"])):
        for name in options.switchgear + (ALL,) * (options.protection is not None):
            layout.add(name)
    return layout


def _refuse_moves(layout: Layout, data: equipment.EquipmentData) -> None:
    fixed = {f"position({n})": n for n in layout.along if not data.lines[n].is_one_section}
    for change in layout.changes:
        if line := fixed.get(change.name):
            cause = f"{line} has waves or sections, so all its faults must be at one position"
            raise InputError(cause, change.place)


def _toggle_events(grid: Grid, dynamics: Dynamics) -> Iterator[tuple[Event, Place | None]]:
    opened: set[str] = set()
    for toggle in sorted(dynamics.toggles, key=lambda toggle: toggle.time_s):
        name, at = toggled(toggle, grid, dynamics), toggle.time_s
        yield Event(at=at, close=name) if name in opened else Event(at=at, open=name), toggle.place
        opened ^= {name}


@dataclass(frozen=True)
class _Current:
    name: str

    def __call__(self, now: Context) -> Value:
        return now.i(self.name)


@dataclass(frozen=True)
class _VoltageMagnitude:
    """Per unit. The squares of balanced phases sum to a constant, with no delay."""

    bus: Bus

    def __call__(self, now: Context) -> Value:
        volts = [now.v(node) for node in phases_of(self.bus.name)]
        return sqrt(total(v * v for v in volts)) * (1e-3 / self.bus.base_kv)


@dataclass(frozen=True)
class _Power:
    """Instantaneous, into a terminal, and per unit on the grid's base."""

    at: Terminal

    def __call__(self, now: Context) -> Value:
        at = self.at
        pairs = zip(at.bus_nodes, at.currents, strict=True)
        watts = total(now.v(node) * now.i(current) for node, current in pairs)
        return watts / (1.5 * at.base.volts * at.base.amperes)


def _network_probes(grid: Grid, terminals: Terminals) -> Iterator[tuple[str, Expression]]:
    for bus in grid.buses:
        yield f"vmag({bus.name})", _VoltageMagnitude(bus)
    for terminal in terminals.values():
        if terminal.kind is not Kind.GENERATOR:
            yield f"pe({terminal.name})", _Power(terminal)
        if terminal.name.endswith(".from"):
            yield f"pe({terminal.equipment})", _Power(terminal)
            for phase, current in zip(PHASES, terminal.currents, strict=True):
                yield f"i({terminal.equipment}.{phase})", _Current(current)


def _default_probes(grid: Grid) -> tuple[str, ...]:
    """The voltages at the largest load, and the slack generator's current."""
    slack = next(bus.number for bus in grid.buses if bus.kind is BusKind.SLACK)
    unit = next(unit for unit in grid.generators if unit.bus == slack)
    bus = max(grid.loads, key=lambda load: load.power.real).bus if grid.loads else slack
    return (*(f"v(bus{bus}.{phase})" for phase in PHASES), f"vmag(bus{bus})", f"i({unit.name}.a)")
