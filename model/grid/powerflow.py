"""The AC power flow, by PYPOWER's Newton solver. Reactive limits are not enforced."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pypower.newtonpf import newtonpf
from pypower.ppoption import ppoption
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from voltloom.model.grid.grid import Bus, BusKind, Generator, Grid
from voltloom.model.notices import warn
from voltloom.program.errors import InputError

Phasors: TypeAlias = NDArray[np.complex128]
Matrix: TypeAlias = Any  # SciPy's sparse matrices carry no annotations

TOLERANCE = 1e-8
MAX_ITERATIONS = 30


@dataclass(frozen=True)
class PowerFlow:
    """The energised part of a grid, its buses' voltages and its generators' output, per unit."""

    grid: Grid
    voltages: Mapping[int, complex]
    generation: Mapping[str, complex]


def solve_power_flow(grid: Grid) -> PowerFlow:
    """Solves every island that has a generator, and leaves out the others."""
    grid = _energised(grid)
    index = _positions(grid)
    admittance = _admittance_matrix(grid)
    scheduled = np.zeros(len(index), np.complex128)
    start = np.array([bus.voltage for bus in grid.buses], np.complex128)
    for load in grid.loads:
        scheduled[index[load.bus]] -= load.power
    for unit in grid.generators:
        at = index[unit.bus]
        scheduled[at] += unit.power
        if grid.buses[at].kind is not BusKind.LOAD:
            start[at] *= unit.setpoint / abs(start[at])

    voltages = _newton(grid, admittance, scheduled, start)

    # The generators at a bus share what the schedule left open, by rating.
    unscheduled = voltages * np.conj(admittance @ voltages) - scheduled
    capacity = defaultdict[int, float](float)
    for unit in grid.generators:
        capacity[unit.bus] += unit.rating
    generation = {
        unit.name: complex(
            unit.power + unscheduled[index[unit.bus]] * unit.rating / capacity[unit.bus]
        )
        for unit in grid.generators
    }
    return PowerFlow(grid, dict(zip(index, voltages.tolist(), strict=True)), generation)


def _positions(grid: Grid) -> dict[int, int]:
    return {bus.number: position for position, bus in enumerate(grid.buses)}


def _energised(grid: Grid) -> Grid:
    """Drops dead islands, and gives each of the others a slack bus that has a generator."""
    if not grid.generators:
        raise InputError("the grid has no generator in service", grid.place)
    _, labels = connected_components(abs(_admittance_matrix(grid)), directed=False)
    island = {bus.number: label for bus, label in zip(grid.buses, labels, strict=True)}
    units_in = defaultdict[int, list[Generator]](list)
    for unit in grid.generators:
        units_in[island[unit.bus]].append(unit)

    generating = {unit.bus for unit in grid.generators}
    slacks = {bus.number for bus in grid.buses if bus.kind is BusKind.SLACK} & generating
    for units in units_in.values():
        if slacks.isdisjoint(unit.bus for unit in units):
            slacks.add(max(units, key=lambda unit: unit.power.real).bus)

    def settled(bus: Bus) -> Bus:
        if bus.number in slacks:
            return replace(bus, kind=BusKind.SLACK)
        return bus if bus.number in generating else replace(bus, kind=BusKind.LOAD)

    if dead := [number for number, label in island.items() if label not in units_in]:
        listed = ", ".join(map(str, dead[:8])) + (", ..." if dead[8:] else "")
        warn(f"buses that no generator feeds are left out: {listed}", grid.place)
    grid = grid.within(island.keys() - dead)
    return replace(grid, buses=tuple(map(settled, grid.buses)))


def _admittance_matrix(grid: Grid) -> Matrix:
    index = _positions(grid)
    entries = [(index[shunt.bus], index[shunt.bus], shunt.admittance) for shunt in grid.shunts]
    for branch in grid.branches:
        first, second = index[branch.from_bus], index[branch.to_bus]
        series = 1 / branch.impedance
        own = series + 0.5j * branch.charging
        entries += [
            (first, first, own / abs(branch.ratio) ** 2),
            (first, second, -series / branch.ratio.conjugate()),
            (second, first, -series / branch.ratio),
            (second, second, own),
        ]
    rows, columns, values = np.array(entries, np.complex128).reshape(-1, 3).T
    positions = rows.real.astype(int), columns.real.astype(int)
    return sparse.csr_matrix((values, positions), shape=(len(index), len(index)))


def _newton(grid: Grid, admittance: Matrix, scheduled: Phasors, start: Phasors) -> Phasors:
    slack, regulated, load = (
        np.flatnonzero([bus.kind is kind for bus in grid.buses])
        for kind in (BusKind.SLACK, BusKind.REGULATED, BusKind.LOAD)
    )
    if len(slack) == len(grid.buses):
        return start
    options = ppoption(PF_TOL=TOLERANCE, PF_MAX_IT=MAX_ITERATIONS, VERBOSE=0)
    voltages: Phasors
    with warnings.catch_warnings(action="ignore"):  # a singular Jacobian fails to converge, below
        voltages, converged, _ = newtonpf(
            admittance, scheduled, start, slack, regulated, load, options
        )
    if not converged:
        cause = f"the power flow does not converge in {MAX_ITERATIONS} iterations"
        raise InputError(f"{cause}; are loads in MW, and impedances per unit?", grid.place)
    return voltages
