"""Scheduling a graph several times over, in different ways, within a budget of work."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from voltloom.sched.attempt import Attempt
from voltloom.sched.forecast import forecast_heights
from voltloom.sched.homes import find_homes
from voltloom.sched.kernel.board import Prices
from voltloom.sched.ordering import bundles, by_urgency, depth_first, first_users, with_keeps
from voltloom.sched.placement import Placement
from voltloom.sched.problem import Problem, Progress
from voltloom.sched.tasks import Integers
from voltloom.sched.tolls import crowding, filling, standing

_BUDGET = 600_000
"""Tasks placed, times the operators of a unit: about two seconds' work, counted and not timed."""
_CLOSE_ENOUGH = 1.05
_WIDE = 1.15
_SMALLEST_BATCH = 256
_MOST_BATCHES = 128


class Strategy(NamedTuple):
    band: int = 8  # heights within so many cycles are taken as equal
    reach: int = 18  # the height of a bundle of tasks that are placed in a row
    balance: float = 30  # of the units' loads, against crossings
    duty: float = 0.95  # the share of its cycles in which the forecast lets an operator work
    crowding: int = 64  # the toll of a port that is always busy
    standing: int = 18  # the toll of a load into a station, or an operator that is never idle
    gap: int = 60  # the price of a pause in a program, on a machine that is nearly idle
    prices: Prices = Prices()


DEEP = Strategy()
"""For a step that its critical path limits. The numbers here come from a search over grids."""
WIDE = Strategy(
    band=5,
    reach=4,
    standing=29,
    prices=Prices(cycle=2, own=1, urgent=60, read=48, stray=120, detour=130, remote=60, wear=12),
)
"""For a step that its operators limit, where a move costs more than a delay."""
THRIFTY = Strategy(band=64, gap=240, prices=Prices(urgent=10, word=160))
"""For when nothing else fits the memories."""


def search(problem: Problem, progress: Progress) -> Iterator[Placement]:
    """Placements, the shortest first, and at last one that spends cycles to save memory."""
    planner, strategies, found = Planner(problem), _strategies(problem), []
    for seed, strategy in enumerate(strategies):

        def advance(percent: int, done: int = 100 * seed) -> None:
            progress(done + percent, 100 * len(strategies))

        found.append(planner.attempt(strategy, seed, advance))
        if found[-1].cycles <= _CLOSE_ENOUGH * problem.bounds.cycles:
            break
    yield from sorted(found, key=lambda placement: placement.cycles)
    yield planner.attempt(THRIFTY, 0, lambda percent: progress(percent, 100))


def _strategies(problem: Problem) -> tuple[Strategy, ...]:
    """Each gets a seed of its own, so a repeat has other homes."""
    fabric, graph, bounds = problem
    likely, other = (WIDE, DEEP) if bounds.cycles > _WIDE * bounds.path_cycles else (DEEP, WIDE)
    widest = max(len(unit.operators) for unit in fabric.machine.units)
    affordable = max(_BUDGET // (widest * len(graph.tasks) + 1), 1)
    return (likely, likely, other, likely)[:affordable]


class Planner:
    """Makes attempts at a problem, and keeps what they have in common."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._ranks = depth_first(problem.graph, problem.bounds)

    def attempt(self, strategy: Strategy, seed: int, advance: Callable[[int], None]) -> Placement:
        """`advance` is told the percentage done."""
        fabric, graph, bounds = problem = self._problem
        homes = find_homes(problem, 2 * seed + 1, strategy.balance)  # METIS takes 0 for 1
        heights = forecast_heights(problem, homes.units, self._ranks, strategy.duty)
        roots = bundles(graph, bounds.heights, strategy.reach)
        order = by_urgency(heights, self._ranks, roots, strategy.band)

        idle = 1 - len(order) / (fabric.operators.sum() * bounds.cycles)
        prices = strategy.prices._replace(gap=round(strategy.gap * idle * idle))
        attempt = Attempt(problem, homes.tables, prices)
        attempt.board.values["home"] = homes.units
        attempt.board.values["user"] = first_users(graph, order)
        fixed, batches = standing(problem, strategy.standing), _batches(with_keeps(graph, order))
        for done, batch in enumerate(batches, 1):
            attempt.place(batch)
            board, percent = attempt.board, 100 * done // len(batches)
            if len(cycles := board.values["cycle"][batch[batch >= 0]]):
                crowded = crowding(fabric, board, int(np.median(cycles)), strategy.crowding)
                board.tolls[:] = fixed + crowded + filling(fabric, board, percent)
            advance(percent)
        return attempt.placement()


def _batches(entries: Integers) -> list[Integers]:
    return np.array_split(entries, min(len(entries) // _SMALLEST_BATCH + 1, _MOST_BATCHES))
