"""The study that settings come from: how much a fault can draw, and how much load can flow.

Both are estimates, per unit, that leave out taps, loads and charging. Settings have margins.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voltloom.model.grid.equipment import EquipmentData
from voltloom.model.grid.machines import Stator
from voltloom.model.grid.powerflow import PowerFlow
from voltloom.model.grid.terminals import ENDS

_LEAST_IMPEDANCE = 1e-5
_STRAY = 1e-7
_RADIAL = 1e-3


@dataclass(frozen=True)
class Survey:
    """`fault_levels` are by bus. The rest are by terminal.

    `through` is the current into a branch or out of a generator, for a fault just beyond it.
    `emergency` is its load with any one other branch out of service.
    """

    fault_levels: Mapping[int, float]
    through: Mapping[str, float]
    emergency: Mapping[str, float]


class _Link(NamedTuple):
    """A series impedance between two nodes, and the current that the power flow sends in."""

    terminals: tuple[str, ...]
    first: int | str
    second: int | str
    impedance: complex
    current: complex


def survey(flow: PowerFlow, data: EquipmentData, stators: Mapping[str, Stator]) -> Survey:
    grid, links = flow.grid, list(_links(flow, data))
    nodes = [*(bus.number for bus in grid.buses), *(each.name for each in grid.three_windings)]
    index = {node: position for position, node in enumerate(nodes)}
    incidence = np.zeros((len(links), len(nodes)))
    for k, link in enumerate(links):
        incidence[k, [index[link.first], index[link.second]]] = 1, -1
    admittances = np.array([1 / max(abs(link.impedance), _LEAST_IMPEDANCE) for link in links])
    currents_of = admittances[:, None] * incidence
    network = incidence.T @ currents_of

    through, sources = {}, np.zeros(len(nodes))
    emergency = {name: abs(power) for name, power in flow.generation.items()}
    for unit in grid.generators:
        through[unit.name] = stators[unit.name].rating / abs(stators[unit.name].subtransient)
        sources[index[unit.bus]] += through[unit.name]
    sourced = np.diag(np.linalg.inv(network + np.diag(sources))).tolist()

    shares = currents_of @ np.linalg.solve(network + _STRAY * np.eye(len(nodes)), incidence.T)
    worst = _worst_flows(shares, np.array([link.current for link in links], complex))
    for link, load in zip(links, worst, strict=True):
        behind = min(sourced[index[link.first]], sourced[index[link.second]])
        through |= dict.fromkeys(link.terminals, 1 / (behind + abs(link.impedance)))
        emergency |= dict.fromkeys(link.terminals, load)
    levels = {bus.number: 1 / sourced[index[bus.number]] for bus in grid.buses}
    return Survey(levels, through, emergency)


def _worst_flows(shares: NDArray[np.float64], currents: NDArray[np.complex128]) -> list[float]:
    """By outage distribution factors, from each link's share of a transfer across each other.

    A link whose loss splits the grid shifts nothing.
    """
    elsewhere = 1 - np.diag(shares)
    shifted = np.where(elsewhere > _RADIAL, currents / np.maximum(elsewhere, _RADIAL), 0)
    after = currents[:, None] + (shares - np.diag(np.diag(shares))) * shifted
    return list(map(float, np.abs(after).max(axis=1, initial=0)))


def _links(flow: PowerFlow, data: EquipmentData) -> Iterator[_Link]:
    """Each current has the angle that it makes with its own voltage, whatever the vector groups."""
    volts = flow.voltages
    for branch in flow.grid.branches:
        near, far = volts[branch.from_bus] / branch.ratio, volts[branch.to_bus]
        names = tuple(f"{branch.name}.{end}" for end in ENDS[:2])
        current = (near - far) / branch.impedance * abs(far) / far
        yield _Link(names, branch.from_bus, branch.to_bus, branch.impedance, current)
    for each in flow.grid.three_windings:
        windings = data.transformers[each.name].windings
        legs = [(w.impedance or _LEAST_IMPEDANCE, volts[w.bus] / w.ratio) for w in windings]
        star = sum(v / z for z, v in legs) / sum(1 / z for z, _ in legs)
        for winding, (impedance, voltage) in zip(windings, legs, strict=True):
            current = (voltage - star) / impedance * abs(star) / star
            yield _Link((winding.terminal,), winding.bus, each.name, impedance, current)
