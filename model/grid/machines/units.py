"""From a grid's generators, their dynamic data and a study's options to components."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from voltloom.model.circuit import Component
from voltloom.model.forms import Expression
from voltloom.model.grid.grid import Generator, Grid
from voltloom.model.grid.machines import exciters, governors, stabilisers
from voltloom.model.grid.machines.machine import SynchronousMachine
from voltloom.model.grid.machines.model import Model
from voltloom.model.grid.machines.options import GeneratorOptions, options_by_unit
from voltloom.model.grid.machines.plant import Exciter, Governor, Stabiliser
from voltloom.model.grid.machines.rotors import Gencls, Genrou, Gensal, Rotor, WoundRotor
from voltloom.model.grid.machines.stator import FixedSource, Stator
from voltloom.model.grid.powerflow import PowerFlow
from voltloom.model.grid.psse.dyr import DynamicRecord, Dynamics
from voltloom.model.grid.terminals import Terminal, Terminals
from voltloom.model.notices import note, warn
from voltloom.program.errors import InputError, suggestion

M = TypeVar("M", bound=Model)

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

_UNSTATED_REACTANCE = 1.0  # what a RAW file holds if nobody entered ZX


@dataclass(frozen=True)
class _Unit:
    """All that is known of one generator. `power` is its output on the grid's base."""

    generator: Generator
    power: complex
    options: GeneratorOptions
    models: Sequence[Model]

    def model(self, kind: type[M]) -> M | None:
        found = [each for each in self.models if isinstance(each, kind)]
        for second in found[1:]:
            role = kind.__name__.lower()
            second.require(False, f"{self.generator.name} already has {found[0].label} as {role}")
        return found[0] if found else None

    @property
    def rotor(self) -> Rotor | None:
        return self.model(Rotor)  # type: ignore[type-abstract]

    @property
    def has_typical_reactance(self) -> bool:
        if isinstance(self.rotor, WoundRotor) or self.options.reactance:
            return False
        given = (self.generator.impedance or 0j).imag
        return given <= 0 or (self.rotor is None and given >= _UNSTATED_REACTANCE)

    def stator(self) -> Stator:
        options, rotor, rating = self.options, self.rotor, self.generator.rating
        given = self.generator.impedance or 0j
        subtransient = transient = options.reactance or given.imag
        if isinstance(rotor, WoundRotor):
            cause = f"{self.generator.name} has its reactances here, so a study cannot set one"
            rotor.require(options.reactance is None, cause)
            subtransient, transient = rotor.axes[0].subtransient, rotor.axes[0].transient
        elif self.has_typical_reactance:
            subtransient = transient = TYPICAL_REACTANCE * rating / max(rating, abs(self.power))

        resistance, assumed = options.armature_resistance, 0.0
        if resistance is None and (resistance := given.real) <= 0:
            resistance = assumed = subtransient / TYPICAL_X_OVER_R
        zero = options.zero_sequence_reactance or subtransient
        impedances = (complex(resistance, x) for x in (subtransient, transient, zero))
        return Stator(rating, *impedances, options.neutral_ohms, assumed)  # type: ignore[arg-type]

    def component(self, terminal: Terminal, voltage: complex) -> FixedSource | SynchronousMachine:
        name, rotor, stator = self.generator.name, self.rotor, self.stator()
        start = (name, terminal, stator, voltage, self.power / stator.rating)
        if rotor is None or not rotor.swing[0]:
            for model in self.models:
                lack = "is an infinite bus" if rotor else "has no machine model"
                model.require(model is rotor, f"{name} {lack}")
            return FixedSource(*start, place=self.generator.place)
        exciter = self.model(Exciter)  # type: ignore[type-abstract]
        governor = self.model(Governor)  # type: ignore[type-abstract]
        stabiliser = self.model(Stabiliser)  # type: ignore[type-abstract]
        parts = rotor, exciter, governor, stabiliser
        return SynchronousMachine(*start, *parts, self.options.speed_effects, place=rotor.place)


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
    return components, probes


def stators(
    flow: PowerFlow,
    dynamics: Dynamics | None = None,
    options: Mapping[str, GeneratorOptions] | None = None,
) -> dict[str, Stator]:
    """Each unit's impedances and earthing, by its name."""
    return {unit.generator.name: unit.stator() for unit in _units(flow, dynamics, options)}


def _units(
    flow: PowerFlow, dynamics: Dynamics | None, options: Mapping[str, GeneratorOptions] | None
) -> list[_Unit]:
    grid = flow.grid
    chosen = options_by_unit(options or {}, [unit.name for unit in grid.generators])
    models: dict[tuple[int, str], list[Model]] = {unit.key: [] for unit in grid.generators}
    idle = grid.idle_units
    for record in dynamics.records if dynamics else ():
        key = record.bus, record.identifier
        if key not in idle:
            model = _model(record)
            if key not in models:
                raise InputError(f"{record.model}: {_no_such_unit(record, grid)}", record.place)
            models[key].append(model)
    return [
        _Unit(unit, flow.generation[unit.name], chosen[unit.name], models[unit.key])
        for unit in grid.generators
    ]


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
