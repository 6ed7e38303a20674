"""A grid and the options of its study, as one circuit that starts in its steady state."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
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
from voltloom.model.grid.terminals import PHASES, Terminals, phases_of, terminals_of
from voltloom.model.notices import note
from voltloom.program.builder import Value
from voltloom.program.elementary import sqrt
from voltloom.program.functions import total
from voltloom.program.tables import Table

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


def grid_case(
    grid: Grid, dynamics: Dynamics | None = None, options: GridOptions | None = None
) -> Case:
    """The case, with a bare grid file's times and probes."""
    options = options or GridOptions()
    data = equipment.settle(grid, options.lines, options.transformers, options.loads)
    flow = solve_power_flow(data.grid, options.reactive_limits)
    layout = _layout(flow.grid, dynamics, options)
    terminals = terminals_of(flow.grid, layout.switched)

    network = equipment.components(flow, data, terminals, layout.along)
    units, unit_probes = machines.generators(flow, terminals, dynamics, options.generators)
    meters, meter_probes = protection.instruments(flow, terminals, options.cts, options.vts)
    relays = protection.Protection([], {}, {}, {})
    if options.protection is not None:
        relays = protection.protect(
            flow, data, terminals, dynamics, options.cts, options.protection, options.generators
        )
    gear = layout.components(terminals, options.breakers, relays.trips, relays.closes)
    for assumption in data.assumptions:
        note(assumption, grid.place)

    probes = {**dict(_network_probes(flow.grid, terminals)), **unit_probes, **meter_probes}
    probes |= {**relays.probes, **indications(gear)}
    return Case(
        Circuit(network, units, meters, relays.components, gear),
        step_s=STEP_S,
        stop_s=STOP_S,
        fixed_step=True,
        probes=_default_probes(flow.grid),
        start=SteadyState(grid.frequency_hz),
        named_probes=probes,
        changes=layout.changes,
        place=grid.place,
    )


def _layout(grid: Grid, dynamics: Dynamics | None, options: GridOptions) -> Layout:
    layout = Layout(grid)
    if options.events is None and dynamics:
        layout.play(list(_toggle_events(grid, dynamics)))
    layout.play(options.events or ())
    for name in options.switchgear + (ALL,) * (options.protection is not None):
        layout.add(name)
    return layout


def _toggle_events(grid: Grid, dynamics: Dynamics) -> Iterator[Event]:
    opened: set[str] = set()
    for toggle in sorted(dynamics.toggles, key=lambda toggle: toggle.time_s):
        name, at = toggled(toggle, grid, dynamics), toggle.time_s
        yield Event(at=at, close=name) if name in opened else Event(at=at, open=name)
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


def _network_probes(grid: Grid, terminals: Terminals) -> Iterator[tuple[str, Expression]]:
    for bus in grid.buses:
        yield f"vmag({bus.name})", _VoltageMagnitude(bus)
    for terminal in terminals.values():
        if terminal.name.endswith(".from"):
            for phase, current in zip(PHASES, terminal.currents, strict=True):
                yield f"i({terminal.equipment}.{phase})", _Current(current)


def _default_probes(grid: Grid) -> tuple[str, ...]:
    """The voltages at the largest load, and the slack generator's current."""
    slack = next(bus.number for bus in grid.buses if bus.kind is BusKind.SLACK)
    unit = next(unit for unit in grid.generators if unit.bus == slack)
    bus = max(grid.loads, key=lambda load: load.power.real).bus if grid.loads else slack
    return (*(f"v(bus{bus}.{phase})" for phase in PHASES), f"vmag(bus{bus})", f"i({unit.name}.a)")
