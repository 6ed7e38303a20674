"""The AC power flow: which buses are live, what holds each voltage, and what each unit supplies."""

import cmath
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from voltloom.model.grid.grid import Bus, BusKind, Generator, Grid, Load, ThreeWinding
from voltloom.model.grid.newton import MAX_ITERATIONS, Balance, Phasors, Regulation, solve_balance
from voltloom.model.notices import warn
from voltloom.program.errors import InputError

_MAX_LIMIT_ROUNDS = 50
_ROUNDING = 1e-4  # of a file's voltages and powers, per unit


@dataclass(frozen=True)
class PowerFlow:
    """The energised part of a grid, its buses' voltages and its generators' output, per unit."""

    grid: Grid
    voltages: Mapping[int, complex]
    generation: Mapping[str, complex]


def solve_power_flow(grid: Grid, reactive_limits: bool = False) -> PowerFlow:
    """Solves every island that has a generator, and leaves out the others.

    With `reactive_limits`, a unit that reaches one stays there and lets the voltage go. Those at a
    slack bus have no limits.
    """
    grid = _energised(grid)
    if reactive_limits:
        return _solve_within_limits(grid)
    if limited := _limited_in_file(grid):
        remark = f"the file's solution has {_listed(limited)} at a reactive limit"
        hint = "here units hold their scheduled voltages, unless reactive_limits is true"
        warn(f"{remark}; {hint}", grid.place)
    return _solve(grid, {})


def _listed(items: Sequence[object]) -> str:
    return ", ".join(map(str, items[:8])) + (", ..." if items[8:] else "")


def _energised(grid: Grid) -> Grid:
    """Drops dead islands, and gives each of the others a slack bus that has a generator."""
    if not grid.generators:
        raise InputError("the grid has no generator in service", grid.place)
    island = {number: root for number, (root, _) in _spread(grid, grid.buses).items()}
    units_in = defaultdict[int, list[Generator]](list)
    for unit in grid.generators:
        units_in[island[unit.bus]].append(unit)

    generating = {unit.bus for unit in grid.generators}
    declared = {bus.number for bus in grid.buses if bus.kind is BusKind.SLACK}
    slacks = declared & generating
    for units in units_in.values():
        if slacks.isdisjoint(unit.bus for unit in units):
            slacks.add(max(units, key=lambda unit: unit.power.real).bus)

    def settled(bus: Bus) -> Bus:
        if bus.number in slacks:
            return replace(bus, kind=BusKind.SLACK)
        return bus if bus.number in generating else replace(bus, kind=BusKind.LOAD)

    def within_reach(unit: Generator) -> Generator:
        """As in PSS/E, no unit regulates a bus that is cut off, nor to or from a slack bus."""
        remote = _regulated_bus(unit)
        if island.get(remote) == island[unit.bus] and declared.isdisjoint((remote, unit.bus)):
            return unit
        return replace(unit, remote_bus=unit.plant_bus)

    if dead := [bus.number for bus in grid.buses if island[bus.number] not in units_in]:
        warn(f"buses that no generator feeds are left out: {_listed(dead)}", grid.place)
    grid = grid.within(island.keys() - dead)
    return replace(
        grid,
        buses=tuple(map(settled, grid.buses)),
        generators=tuple(map(within_reach, grid.generators)),
    )


def _spread(grid: Grid, roots: Iterable[Bus]) -> dict[int, tuple[int, float]]:
    """For each bus, the first root that it is joined to, and its angle if nothing were loaded."""
    links = [(each.from_bus, each.to_bus, each.ratio) for each in grid.branches]
    for first, *others in (each.windings for each in grid.three_windings):
        links += [(first.bus, other.bus, first.ratio / other.ratio) for other in others]
    neighbours = defaultdict[int, list[tuple[int, float]]](list)
    for near, far, ratio in links:
        neighbours[near].append((far, -cmath.phase(ratio)))
        neighbours[far].append((near, cmath.phase(ratio)))
    found: dict[int, tuple[int, float]] = {}
    for root in roots:
        reached = [(root.number, cmath.phase(root.voltage))]
        while reached:
            number, angle = reached.pop()
            if number not in found:
                found[number] = root.number, angle
                reached += [(far, angle + shift) for far, shift in neighbours[number]]
    return found


def _starts(grid: Grid) -> list[Phasors]:
    """The file's voltages, and a flat start for a file in which they are stale."""
    flat = _spread(grid, (bus for bus in grid.buses if bus.kind is BusKind.SLACK))
    voltages = [
        (
            bus.voltage,
            bus.voltage if bus.kind is BusKind.SLACK else cmath.rect(1, flat[bus.number][1]),
        )
        for bus in grid.buses
    ]
    return list(np.array(voltages, np.complex128).T)


def _admittances(grid: Grid) -> Iterator[tuple[int, int, complex]]:
    """The entries of the admittance matrix, by bus number. Those at one position add up."""
    for shunt in grid.shunts:
        yield shunt.bus, shunt.bus, shunt.admittance
    for branch in grid.branches:
        first, second, charging = branch.from_bus, branch.to_bus, 0.5j * branch.charging
        yield from _series(1 / branch.impedance, (first, branch.ratio), (second, 1.0))
        yield first, first, branch.shunts[0] + charging / abs(branch.ratio) ** 2
        yield second, second, branch.shunts[1] + charging
    for transformer in grid.three_windings:
        yield transformer.windings[0].bus, transformer.windings[0].bus, transformer.magnetising
        yield from _delta(transformer)


def _series(admittance: complex, *ends: tuple[int, complex]) -> Iterator[tuple[int, int, complex]]:
    """An admittance between two buses, each behind a ratio."""
    for row, near in ends:
        for column, far in ends:
            sign = 1 if row == column else -1
            yield row, column, sign * admittance / (near.conjugate() * far)


def _delta(transformer: ThreeWinding) -> Iterator[tuple[int, int, complex]]:
    """The star's equivalent, which holds even if one leg has no impedance."""
    windings = transformer.windings
    products = sum(one.impedance * other.impedance for one, other in combinations(windings, 2))
    if not products:
        cause = f"the impedances of {transformer.name} cancel, and short-circuit its windings"
        raise InputError(cause, transformer.place)
    for pair, opposite in zip(combinations(windings, 2), reversed(windings), strict=True):
        yield from _series(opposite.impedance / products, *((w.bus, w.ratio) for w in pair))


def _regulated_bus(unit: Generator) -> int:
    return unit.bus if unit.remote_bus is None else unit.remote_bus


def _limited_in_file(grid: Grid) -> list[str]:
    """The units that the file shows at a limit, with their bus off its schedule in consequence."""
    buses = {bus.number: bus for bus in grid.buses}
    limited = []
    for unit in grid.generators:
        low, high = unit.reactive_limits
        shortfall = unit.setpoint - abs(buses[_regulated_bus(unit)].voltage)
        at_limit = abs(unit.power.imag - (high if shortfall > 0 else low)) < _ROUNDING
        if buses[unit.bus].kind is BusKind.REGULATED and at_limit and abs(shortfall) > _ROUNDING:
            limited.append(unit.name)
    return limited


def _solve_within_limits(grid: Grid) -> PowerFlow:
    """Pins units at the limits that they pass, and frees those whose voltage has come back."""
    kinds = {bus.number: bus.kind for bus in grid.buses}
    units = [unit for unit in grid.generators if kinds[unit.bus] is BusKind.REGULATED]
    pinned: dict[str, float] = {}
    for _ in range(_MAX_LIMIT_ROUNDS):
        flow, before = _solve(grid, pinned), dict(pinned)
        for unit in units:
            low, high = unit.reactive_limits
            output = flow.generation[unit.name].imag
            shortfall = unit.setpoint - abs(flow.voltages[_regulated_bus(unit)])
            if unit.name not in before:
                if not low <= output <= high:
                    pinned[unit.name] = min(max(output, low), high)
            elif low < high and shortfall * (1 if before[unit.name] == low else -1) > 1e-8:
                del pinned[unit.name]
        if pinned == before:
            return flow
    cause = "the power flow finds no set of reactive limits at which its units come to rest"
    raise InputError(cause, grid.place)


def _solve(grid: Grid, pinned: Mapping[str, float]) -> PowerFlow:
    """`pinned` units supply this reactive power, and hold no voltage."""
    index = {bus.number: position for position, bus in enumerate(grid.buses)}
    output = {
        unit.name: complex(unit.power.real, pinned.get(unit.name, unit.power.imag))
        for unit in grid.generators
    }
    demand = np.zeros((3, len(index)), np.complex128)
    for load in grid.loads:
        demand[:, index[load.bus]] += load.power, load.constant_current, load.constant_admittance
    for unit in grid.generators:
        demand[0, index[unit.bus]] -= output[unit.name]
    slacks = {bus.number for bus in grid.buses if bus.kind is BusKind.SLACK}
    plants = _plants(grid, pinned)
    balance = Balance(
        [(index[row], index[column], value) for row, column, value in _admittances(grid)],
        demand,
        slacks=[index[number] for number in slacks],
        regulations=_regulations(plants.values(), index),
    )
    solution = solve_balance(balance, _starts(grid))
    if solution is None:
        cause = f"the power flow does not converge in {MAX_ITERATIONS} iterations"
        raise InputError(f"{cause}; are loads in MW, and impedances per unit?", grid.place)

    # The units at a bus share what the schedule left open, by rating.
    for bus, units in plants.items():
        per_rating = complex(solution.unscheduled[index[bus]]) / sum(u.rating for u in units)
        for unit in units:
            output[unit.name] += per_rating * unit.rating
    voltages = dict(zip(index, solution.voltages.tolist(), strict=True))
    loads = tuple(_at_voltage(load, abs(voltages[load.bus])) for load in grid.loads)
    return PowerFlow(replace(grid, loads=loads), voltages, output)


def _plants(grid: Grid, pinned: Collection[str]) -> dict[int, list[Generator]]:
    """The units that hold a voltage, by the bus on which they stand."""
    regulating = {bus.number for bus in grid.buses if bus.kind is not BusKind.LOAD}
    plants = defaultdict[int, list[Generator]](list)
    for unit in grid.generators:
        if unit.bus in regulating and unit.name not in pinned:
            plants[unit.bus].append(unit)
    return plants


def _regulations(
    plants: Iterable[Sequence[Generator]], index: Mapping[int, int]
) -> list[Regulation]:
    """Where units disagree, the last one in the file speaks for its plant, and for its bus."""
    holding = defaultdict[int, list[Generator]](list)
    for *_, unit in plants:
        holding[_regulated_bus(unit)].append(unit)
    return [
        Regulation(index[bus], units[-1].setpoint, {index[u.bus]: u.participation for u in units})
        for bus, units in holding.items()
    ]


def _at_voltage(load: Load, magnitude: float) -> Load:
    power = load.power + (load.constant_current + load.constant_admittance * magnitude) * magnitude
    return replace(load, power=power, constant_current=0j, constant_admittance=0j)
