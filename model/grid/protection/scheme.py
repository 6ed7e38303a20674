"""A grid's protection: derived settings, a study's changes to them, and the list of both."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from voltloom.model.case import Case
from voltloom.model.circuit import Circuit, Component
from voltloom.model.forms import Expression
from voltloom.model.grid.equipment import EquipmentData
from voltloom.model.grid.machines import GeneratorOptions, stators
from voltloom.model.grid.powerflow import PowerFlow
from voltloom.model.grid.protection.distance import PILOT
from voltloom.model.grid.protection.instruments import (
    CtOptions,
    Reading,
    current_transformers,
    named,
    neutral_end,
)
from voltloom.model.grid.protection.options import ProtectionOptions, RelayOptions
from voltloom.model.grid.protection.relays import Relays, close_signal, trip_signal
from voltloom.model.grid.protection.settings import Relay, Settings, derive_settings
from voltloom.model.grid.protection.wiring import ALL, Sensor, switch
from voltloom.model.grid.psse.dyr import Dynamics
from voltloom.model.grid.terminals import Kind, Terminals
from voltloom.model.notices import note
from voltloom.program.errors import InputError


class Protection(NamedTuple):
    """`trips` and `closes` name, for a terminal, the signal that commands its breaker."""

    components: list[Component]
    trips: Mapping[str, str]
    closes: Mapping[str, str]
    probes: Mapping[str, Expression]


def protect(
    flow: PowerFlow,
    data: EquipmentData,
    terminals: Terminals,
    dynamics: Dynamics | None,
    cts: Mapping[str, CtOptions],
    options: ProtectionOptions,
    generators: Mapping[str, GeneratorOptions] | None = None,
) -> Protection:
    """Relays for every breaker. They must follow the `instruments` in the circuit."""
    derived = derive_settings(flow, data, terminals, stators(flow, dynamics, generators))
    study = _Study(options, derived, terminals)
    settings = Settings(*(list(map(study.changed, each)) for each in vars(derived).values()))
    cores = current_transformers(terminals, cts)
    # In the order of their relays, which then need no table to find them.
    signs = {relay.name: 1.0 for relay in settings.overcurrents}
    signs |= {name: terminal.inward for name, terminal in terminals.items()}
    signs |= {neutral_end(n): 1.0 for n, at in terminals.items() if at.kind is Kind.GENERATOR}
    sensors = [Sensor(name, sign, cores.get(name)) for name, sign in signs.items()]
    switches = study.switches() | {switch(PILOT): any(r.pilot for r in settings.distances)}
    relays = Relays("relays", settings, sensors, switches, flow.grid.frequency_hz)
    if options.list_settings:
        note(f"the relays' settings are\n{_listing(relays)}", None)

    trips = {r.name: trip_signal(r.name) for r in settings.overcurrents}
    closes = {relay.name: close_signal(relay.name) for relay in settings.reclosers}
    probes = {name: Reading(name) for name in (*trips.values(), *closes.values())}
    return Protection([relays], trips, closes, probes)


def relay_settings(case: Case) -> str:
    """The settings in force, as tables that can be pasted into a study."""
    for component in case.circuit if isinstance(case.circuit, Circuit) else ():
        if isinstance(component, Relays):
            return _listing(component)
    raise InputError("the case has no relays; a study's [protection] table adds them")


def _listing(relays: Relays) -> str:
    tables = defaultdict[str, list[str]](list)
    for relay in relays.settings:
        on = all(relays.switches[switch(relay.kind, name)] for name in (relay.name, ALL))
        values = {relay.kind: on, **{key: getattr(relay, key) for key in _keys(relay)}}
        tables[relay.name] += [f"{key} = {_toml(value)}" for key, value in values.items()]
    return "\n".join(
        "\n".join([f'[protection.relays."{name}"]', *lines, ""]) for name, lines in tables.items()
    )


def _toml(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(float(f"{value:.4g}") + 0.0)


def _keys(relay: Relay) -> list[str]:
    """Those of a study that set this relay."""
    return [key for key in RelayOptions.model_fields if getattr(relay, key, None) is not None]


class _Study:
    """An end's table comes before its equipment's, and that before `[protection]` itself."""

    def __init__(self, options: ProtectionOptions, derived: Settings, terminals: Terminals) -> None:
        self._common = options.model_dump(exclude_none=True)
        self._relays = list(derived)
        self._equipment = {name: terminal.equipment for name, terminal in terminals.items()}
        known = defaultdict[str, set[str]](set)
        for relay in self._relays:
            for name in self._names(relay):
                known[name].update(_keys(relay), [relay.kind])
        self._tables: dict[str, dict[str, Any]] = {}
        for name, table in named(options.relays, known, "protection.relays", "protected place"):
            self._tables[name] = table.model_dump(exclude_none=True)
            for key in sorted(self._tables[name].keys() - known[name]):
                keys = ", ".join(each for each in RelayOptions.model_fields if each in known[name])
                raise InputError(f"protection.relays: {name} has no {key}; its keys are {keys}")

    def changed[R: Relay](self, relay: R) -> R:
        given = self._common | self._own(relay)
        return replace(relay, **{key: given[key] for key in _keys(relay) if key in given})

    def switches(self) -> dict[str, bool]:
        """A kind that is off as a whole leaves each relay's switch on, unless one relay is on."""
        own = [(relay, self._own(relay).get(relay.kind)) for relay in self._relays]
        kinds = {relay.kind: self._common.get(relay.kind, True) for relay in self._relays}
        excepted = {relay.kind for relay, on in own if on and not kinds[relay.kind]}
        switches = {switch(kind): on or kind in excepted for kind, on in kinds.items()}
        for relay, on in own:
            switches[switch(relay.kind, relay.name)] = (
                relay.kind not in excepted if on is None else on
            )
        return switches

    def _own(self, relay: Relay) -> dict[str, Any]:
        tables = (self._tables.get(name, {}) for name in self._names(relay))
        return {key: value for table in tables for key, value in table.items()}

    def _names(self, relay: Relay) -> Iterable[str]:
        return self._equipment.get(relay.name, relay.name), relay.name
