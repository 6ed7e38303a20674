"""From a grid's generators, their dynamic data and a study's options to components."""

from __future__ import annotations

from collections.abc import Mapping

from voltloom.model.circuit import Component
from voltloom.model.forms import Expression
from voltloom.model.grid.machines.options import GeneratorOptions, options_by_unit
from voltloom.model.grid.machines.stator import FixedSource, Stator
from voltloom.model.grid.powerflow import PowerFlow
from voltloom.model.grid.psse.dyr import Dynamics
from voltloom.model.grid.terminals import Terminals


def stators(
    flow: PowerFlow,
    dynamics: Dynamics | None = None,
    options: Mapping[str, GeneratorOptions] | None = None,
) -> dict[str, Stator]:
    """Each unit's impedances and earthing, by its name."""
    chosen = options_by_unit(options or {}, [unit.name for unit in flow.grid.generators])
    found = {}
    for unit in flow.grid.generators:
        z, rating = 0.005 + 0.2j, max(unit.rating, abs(flow.generation[unit.name]))
        found[unit.name] = Stator(rating, z, z, z, chosen[unit.name].neutral_ohms)
    return found


def generators(
    flow: PowerFlow,
    terminals: Terminals,
    dynamics: Dynamics | None = None,
    options: Mapping[str, GeneratorOptions] | None = None,
) -> tuple[list[Component], dict[str, Expression]]:
    """A component for each unit, and their probes by name."""
    components: list[Component] = []
    probes: dict[str, Expression] = {}
    for name, stator in stators(flow, dynamics, options).items():
        at, power = terminals[name], flow.generation[name] / stator.rating
        components.append(source := FixedSource(name, at, stator, flow.voltages[at.bus], power))
        probes |= source.probes()
    return components, probes
