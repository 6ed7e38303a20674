"""From a solved grid to the components of its lines, transformers, loads and shunts."""

from collections.abc import Mapping

from voltloom.model.circuit import Component
from voltloom.model.grid.equipment.data import EquipmentData
from voltloom.model.grid.equipment.lines import PiLine, WaveLine
from voltloom.model.grid.equipment.loads import Load
from voltloom.model.grid.equipment.transformers import Transformer
from voltloom.model.grid.grid import Branch, ThreeWinding
from voltloom.model.grid.powerflow import PowerFlow
from voltloom.model.grid.terminals import ENDS, Terminals


def components(
    flow: PowerFlow, data: EquipmentData, terminals: Terminals, along: Mapping[str, float]
) -> list[Component]:
    """Each line in `along` gets the nodes `NAME.along.a` and so on, at that share of its length."""
    grid, voltages = flow.grid, flow.voltages
    built: list[Component] = []
    branches: list[Branch | ThreeWinding] = [*grid.branches, *grid.three_windings]
    for branch in branches:
        name, place = branch.name, branch.place
        if line := data.lines.get(name):
            near, far = (terminals[f"{name}.{end}"] for end in ENDS[:2])
            kind = PiLine if line.model == "pi" else WaveLine
            starts = voltages[near.bus], voltages[far.bus]
            built.append(kind(name, (near, far), line, starts, along.get(name), place=place))
        else:
            transformer = data.transformers[name]
            ends = tuple(terminals[winding.terminal] for winding in transformer.windings)
            phasors = tuple(voltages[end.bus] for end in ends)
            built.append(Transformer(name, ends, transformer, phasors, place=place))
    for load in grid.loads:
        at, voltage, options = terminals[load.name], voltages[load.bus], data.loads[load.name]
        admittance = load.power.conjugate() / abs(voltage) ** 2
        built.append(Load(f"{at.name}.star", at, admittance, voltage, options, place=load.place))
    for shunt in grid.shunts:
        at, voltage = terminals[shunt.name], voltages[shunt.bus]
        built.append(Load(f"{at.name}.star", at, shunt.admittance, voltage, place=shunt.place))
    return built
