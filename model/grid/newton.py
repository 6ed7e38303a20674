"""Newton's method on the balance of power at each bus, in polar form.

PYPOWER's solver has neither remote regulation nor loads that vary with voltage, and it brings in
SciPy, which takes longer to import than a small grid takes to solve.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

type Phasors = NDArray[np.complex128]
type Reals = NDArray[np.float64]
type Positions = NDArray[np.intp]

MAX_ITERATIONS = 30
_LAST_STEP = 1e-8  # in radians and per unit; the error that it leaves is about its square
_MAX_DENSE_UNKNOWNS = 1000


@dataclass(frozen=True)
class Regulation:
    """A bus held at a voltage, by reactive power that enters at buses in these proportions."""

    bus: int
    voltage: float
    shares: Mapping[int, float]


@dataclass(frozen=True)
class Balance:
    """Buses are positions. The rows of `demand` go with the voltage to the power 0, 1 and 2."""

    admittances: Sequence[tuple[int, int, complex]]
    demand: Phasors
    slacks: Sequence[int]
    regulations: Sequence[Regulation]


@dataclass(frozen=True)
class Solution:
    """`unscheduled` is the power that each bus takes in from slack and regulating units."""

    voltages: Phasors
    unscheduled: Phasors


@np.errstate(all="ignore")  # a search that runs away ends in NaN, and so in None
def solve_balance(balance: Balance, starts: Sequence[Phasors]) -> Solution | None:
    """Searches from each start in turn, the one that best balances active power first."""
    network = _Network(balance)
    for start in sorted(starts, key=lambda start: np.abs(network.drawn(start).real).sum()):
        if solution := _search(balance, network, start):
            return solution
    return None


def _search(balance: Balance, network: _Network, start: Phasors) -> Solution | None:
    """The solution near `start`, whose angles the slack buses keep.

    There are two equations and two unknowns for each bus. Where an angle or a magnitude is held,
    the power that holds it takes its place among the unknowns. That power enters linearly, so each
    step finds the whole of it afresh.
    """
    size = len(start)
    state = np.concatenate([np.angle(start), np.abs(start)])
    free = np.ones(2 * size, np.bool_)
    free[list(balance.slacks)] = False
    supplies = [(bus, bus, -1.0) for bus in balance.slacks]
    for each in balance.regulations:
        state[size + each.bus], free[size + each.bus] = each.voltage, False
        supplies += [(size + bus, size + each.bus, -share) for bus, share in each.shares.items()]
    held_rows, held_columns, shares = map(np.array, zip(*supplies, strict=True))

    for _ in range(MAX_ITERATIONS):
        voltages = state[size:] * np.exp(1j * state[:size])
        mismatch = network.drawn(voltages)
        rows, columns, slopes = network.slopes(voltages)
        kept = free[columns]
        step = _solve_linear(
            np.concatenate([rows[kept], held_rows]),
            np.concatenate([columns[kept], held_columns]),
            np.concatenate([slopes[kept], shares]),
            -np.concatenate([mismatch.real, mismatch.imag]),
        )
        state[free] += step[free]
        if not np.isfinite(state).all() or (state[size:] <= 0).any():
            break
        if np.abs(step[free]).max(initial=0.0) < _LAST_STEP:
            voltages = state[size:] * np.exp(1j * state[:size])
            return Solution(voltages, network.drawn(voltages))
    return None


class _Network:
    def __init__(self, balance: Balance) -> None:
        entries = np.array(balance.admittances, np.complex128).reshape(-1, 3)
        self._rows, self._columns = entries[:, :2].real.astype(np.intp).T
        self._admittances = entries[:, 2]
        self._demand = balance.demand

    def drawn(self, voltages: Phasors) -> Phasors:
        """The power that the network and the demand draw from each bus."""
        constant, linear, square = self._demand
        drawn: Phasors = constant + (linear + square * abs(voltages)) * abs(voltages)
        np.add.at(drawn, self._rows, self._flows(voltages))
        return drawn

    def slopes(self, voltages: Phasors) -> tuple[Positions, Positions, Reals]:
        """The Jacobian's entries: active then reactive power, by angle then magnitude."""
        near, far, flows = self._rows, self._columns, self._flows(voltages)
        size, magnitudes, buses = len(voltages), abs(voltages), np.arange(len(voltages))
        _, linear, square = self._demand
        terms = [
            (near, near, 1j * flows),
            (near, far, -1j * flows),
            (near, size + near, flows / magnitudes[near]),
            (near, size + far, flows / magnitudes[far]),
            (buses, size + buses, linear + 2 * square * magnitudes),
        ]
        rows, columns, slopes = map(np.concatenate, zip(*terms, strict=True))
        return (
            np.concatenate([rows, size + rows]),
            np.concatenate([columns, columns]),
            np.concatenate([slopes.real, slopes.imag]),
        )

    def _flows(self, voltages: Phasors) -> Phasors:
        """Each entry's part of the power drawn from the bus of its row."""
        currents = self._admittances * voltages[self._columns]
        flows: Phasors = voltages[self._rows] * currents.conj()
        return flows


def _solve_linear(rows: Positions, columns: Positions, values: Reals, right: Reals) -> Reals:
    """Entries at one position add up. A singular matrix gives NaN."""
    size = len(right)
    try:
        if size <= _MAX_DENSE_UNKNOWNS:
            matrix = np.zeros((size, size))
            np.add.at(matrix, (rows, columns), values)
            return np.asarray(np.linalg.solve(matrix, right), np.float64)

        from scipy.sparse import csc_matrix, linalg

        factors = linalg.splu(csc_matrix((values, (rows, columns)), shape=(size, size)))
        return np.asarray(factors.solve(right), np.float64)
    except np.linalg.LinAlgError, RuntimeError:
        return np.full(size, np.nan)
