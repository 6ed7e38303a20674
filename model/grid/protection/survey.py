"""The study that settings come from: how much a fault can draw, and how much load can flow.

Both are estimates, per unit, that leave out taps, loads and charging. Settings have margins.
"""

from __future__ import annotations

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
    first, second = (np.array([index[link[n]] for link in links], int) for n in (1, 2))  # type: ignore[index]
    admittances = np.array([1 / max(abs(link.impedance), _LEAST_IMPEDANCE) for link in links])
    network = np.zeros((len(nodes), len(nodes)))
    for rows, columns, sign in ((first, first, 1), (second, second, 1), (first, second, -1)):
        np.add.at(network, (rows, columns), sign * admittances)
    np.add.at(network, (second, first), -admittances)

    through, sources = {}, np.zeros(len(nodes))
    emergency = {name: abs(power) for name, power in flow.generation.items()}
    for unit in grid.generators:
        through[unit.name] = stators[unit.name].rating / abs(stators[unit.name].subtransient)
        sources[index[unit.bus]] += through[unit.name]
    levels = 1 / np.diag(np.linalg.inv(network + np.diag(sources)))

    currents = np.array([link.current for link in links], complex)
    worst = _worst_flows(network, first, second, admittances, currents)
    for k, link in enumerate(links):
        strongest = max(levels[first[k]], levels[second[k]])
        through |= dict.fromkeys(link.terminals, float(1 / (1 / strongest + 1 / admittances[k])))
        emergency |= dict.fromkeys(link.terminals, float(worst[k]))
    fault_levels = {bus.number: float(levels[index[bus.number]]) for bus in grid.buses}
    return Survey(fault_levels, through, emergency)


def _worst_flows(
    network: NDArray[np.float64],
    first: NDArray[np.int_],
    second: NDArray[np.int_],
    admittances: NDArray[np.float64],
    currents: NDArray[np.complex128],
) -> NDArray[np.float64]:
    """By line outage distribution factors. A branch whose loss splits the grid shifts nothing."""
    impedances = np.linalg.inv(network + _STRAY * np.eye(len(network)))
    voltages = impedances[:, first] - impedances[:, second]
    shares = admittances[:, None] * (voltages[first] - voltages[second])
    elsewhere = 1 - np.diag(shares)
    shifted = np.where(elsewhere > _RADIAL, currents / np.maximum(elsewhere, _RADIAL), 0)
    np.fill_diagonal(shares, 0)
    return np.abs(currents[:, None] + shares * shifted).max(axis=1, initial=0)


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
