"""From a grid's generators, their dynamic data and a study's options to components."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from voltloom.model.case import Case
from voltloom.model.circuit import Circuit, Component
from voltloom.model.forms import Expression
from voltloom.model.grid.grid import Generator, Grid
from voltloom.model.grid.machines import exciters, governors, stabilisers
from voltloom.model.grid.machines.machine import SynchronousMachine
from voltloom.model.grid.machines.model import Model
from voltloom.model.grid.machines.options import GeneratorOptions
from voltloom.model.grid.machines.plant import Exciter, Governor, Stabiliser
from voltloom.model.grid.machines.rotors import Gencls, Genrou, Gensal, Rotor, WoundRotor
from voltloom.model.grid.machines.stator import FixedSource, Stator
from voltloom.model.grid.options import options_by_name
from voltloom.model.grid.powerflow import PowerFlow
from voltloom.model.grid.psse.dyr import DynamicRecord, Dynamics
from voltloom.model.grid.terminals import Terminal, Terminals
from voltloom.model.notices import note, warn
from voltloom.program.errors import InputError, suggestion

MODELS: Mapping[str, type[Model]] = {
    model.__name__.upper(): model
    for model in (
        *(Genrou, Gensal, Gencls),
        *(exciters.Sexs, exciters.Exst1, exciters.Esst3a, exciters.Esac1a),
        *(exciters.Ieeet1, exciters.Ieeex1, exciters.Exdc2, exciters.Esdc1a, exciters.Esdc2a),
        *(governors.Tgov1, governors.Ieeeg1, stabilisers.Ieeest, stabilisers.St2cut),
    )
}

TYPICAL_REACTANCE = 0.2
"""Subtransient, per unit on the unit's rating or its output, if that is larger."""

TYPICAL_X_OVER_R = 40.0

_ROLES = {"rotor": Rotor, "exciter": Exciter, "governor": Governor, "stabiliser": Stabiliser}
_UNSTATED_REACTANCE = 1.0  # what a RAW file holds if nobody entered ZX


@dataclass(frozen=True)
class _Unit:
    """All that is known of one generator. `power` is its output on the grid's base."""

    generator: Generator
    power: complex
    options: GeneratorOptions
    rotor: Rotor | None = None
    exciter: Exciter | None = None
    governor: Governor | None = None
    stabiliser: Stabiliser | None = None

    def fitted_with(self, model: Model) -> _Unit:
        [role] = part = _in_its_role(model)
        if first := getattr(self, role):
            model.require(False, f"{self.generator.name} already has a {first.label} as its {role}")
        return replace(self, **part)

    @property
    def has_typical_reactance(self) -> bool:
        if isinstance(self.rotor, WoundRotor) or self.options.reactance:
            return False
        given = (self.generator.impedance or 0j).imag
        return given <= 0 or (self.rotor is None and given >= _UNSTATED_REACTANCE)

    @property
    def has_unstated_reactance(self) -> bool:
        stated = self.options.reactance or self.generator.impedance != 1j * _UNSTATED_REACTANCE
        return isinstance(self.rotor, Gencls) and not stated

    def stator(self) -> Stator:
        options, rotor, rating = self.options, self.rotor, self.generator.rating
        given = self.generator.impedance or 0j
        subtransient = transient = options.reactance or given.imag
        if isinstance(rotor, WoundRotor):
            subtransient, transient = rotor.axes[0].subtransient, rotor.axes[0].transient
        elif self.has_typical_reactance:
            subtransient = transient = TYPICAL_REACTANCE * rating / max(rating, abs(self.power))

        resistance, assumed = given.real, 0.0
        if options.armature_resistance is not None:
            resistance = options.armature_resistance
        elif resistance <= 0:
            resistance = assumed = subtransient / TYPICAL_X_OVER_R
        zero = options.zero_sequence_reactance or subtransient
        z2, z1, z0 = (complex(resistance, x) for x in (subtransient, transient, zero))
        return Stator(rating, z2, z1, z0, options.neutral_ohms, assumed)

    def component(self, terminal: Terminal, voltage: complex) -> FixedSource | SynchronousMachine:
        name, rotor, stator = self.generator.name, self.rotor, self.stator()
        start = (name, terminal, stator, voltage, self.power / stator.rating)
        controls = self.exciter, self.governor, self.stabiliser
        if rotor and rotor.h:
            effects = self.options.speed_effects
            return SynchronousMachine(*start, rotor, *controls, effects, place=rotor.place)
        lack = "is an infinite bus" if rotor else "has no machine model"
        for control in filter(None, controls):
            control.require(False, f"{name} {lack}")
        return FixedSource(*start, place=self.generator.place)


def generators(
    flow: PowerFlow,
    terminals: Terminals,
    dynamics: Dynamics | None = None,
    options: Mapping[str, GeneratorOptions] | None = None,
) -> tuple[list[Component], dict[str, Expression]]:
    """A component for each unit, and their probes by name."""
    units = _units(flow, dynamics, options)
    components: list[Component] = []
    probes: dict[str, Expression] = {}
    for unit in units:
        terminal = terminals[unit.generator.name]
        components.append(component := unit.component(terminal, flow.voltages[terminal.bus]))
        probes |= component.probes()
    if assumed := "; ".join(_assumptions(units)):
        note(f"generators are assumed to have {assumed}", flow.grid.place)
    if dynamics and (fixed := [unit.generator.name for unit in units if unit.rotor is None]):
        warn(f"with no machine model, these are fixed sources: {_some(fixed)}", dynamics.place)
    if unset := [unit.generator.name for unit in units if unit.has_unstated_reactance]:
        cause = f"the GENCLS reactance of {_some(unset)} is ZX = 1, which is PSS/E's default"
        warn(f"{cause}; a study can set `reactance`", flow.grid.place)
    return components, probes


def stators(
    flow: PowerFlow,
    dynamics: Dynamics | None = None,
    options: Mapping[str, GeneratorOptions] | None = None,
) -> dict[str, Stator]:
    """Each unit's impedances and earthing, by its name."""
    return {unit.generator.name: unit.stator() for unit in _units(flow, dynamics, options)}


def with_control(case: Case, unit: str, control: Exciter | Governor | Stabiliser) -> Case:
    """The case with this control on one of its machines, in place of any that it had."""
    parts = case.circuit if isinstance(case.circuit, Circuit) else Circuit()
    machines = {part.name: part for part in parts if isinstance(part, SynchronousMachine)}
    if unit not in machines:
        raise InputError(f"there is no machine named {unit}{suggestion(unit, machines)}")
    fitted = replace(machines[unit], **_in_its_role(control))
    return replace(case, circuit=Circuit(fitted if part.name == unit else part for part in parts))


def _in_its_role(model: Model) -> dict[str, Any]:
    return {role: model for role, kind in _ROLES.items() if isinstance(model, kind)}


def _units(
    flow: PowerFlow, dynamics: Dynamics | None, options: Mapping[str, GeneratorOptions] | None
) -> list[_Unit]:
    grid = flow.grid
    given = {name.lower(): table for name, table in (options or {}).items()}
    names = [unit.name for unit in grid.generators]
    chosen = options_by_name(given, names, "generator", GeneratorOptions())
    units = {
        unit.key: _Unit(unit, flow.generation[unit.name], chosen[unit.name])
        for unit in grid.generators
    }
    idle = grid.idle_units
    for record in dynamics.records if dynamics else ():
        key = record.bus, record.identifier
        if key not in idle:
            model = _model(record)
            if key not in units:
                raise InputError(f"{record.model}: {_no_such_unit(record, grid)}", record.place)
            units[key] = units[key].fitted_with(model)
    for unit in units.values():
        name, own = unit.generator.name, given.get(unit.generator.name)
        if own and own.reactance and isinstance(unit.rotor, WoundRotor):
            unit.rotor.require(False, f"{name} has its reactances here, so a study cannot set one")
    return list(units.values())


def _model(record: DynamicRecord) -> Model:
    if record.model not in MODELS:
        hint = suggestion(record.model, MODELS)
        raise InputError(f"the model {record.model} is not simulated{hint}", record.place)
    return MODELS[record.model].of(record)


def _no_such_unit(record: DynamicRecord, grid: Grid) -> str:
    others = [repr(unit.identifier) for unit in grid.generators if unit.key[0] == record.bus]
    hint = f", only {_some(others)}" if others else ""
    return f"bus {record.bus} has no generator {record.identifier!r}{hint}"


def _assumptions(units: Sequence[_Unit]) -> Iterator[str]:
    """Each assumed value, and whose it is unless it is every unit's."""
    holders = {
        f"a reactance of {TYPICAL_REACTANCE:g}": [u.has_typical_reactance for u in units],
        f"X/R = {TYPICAL_X_OVER_R:g}": [bool(u.stator().assumed_resistance) for u in units],
        "X0 = X''": [
            not u.options.zero_sequence_reactance and u.options.earthing != "none" for u in units
        ],
        "solid earthing": [not u.options.states_earthing for u in units],
    }
    for assumption, applies in holders.items():
        names = [u.generator.name for u, flag in zip(units, applies, strict=True) if flag]
        if names:
            yield assumption if all(applies) else f"{assumption} ({_some(names)})"


def _some(names: Sequence[str], most: int = 4) -> str:
    rest = f" and {len(names) - most} more" if names[most:] else ""
    return ", ".join(names[:most]) + rest
