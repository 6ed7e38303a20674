"""The order of a factorisation's pivots, chosen for little fill and a shallow tree."""

import heapq
import random
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

_DEPTH_WEIGHTS = (2, 1, 3)  # the fill that it is worth to stand one level lower
_DEPTH_EXPONENT = 0.25  # a tree that is 4% shallower is worth 1% more work
_MOST_TRIES = 24
_MOST_PIVOTS = 4000  # in all the tries together


class Order(NamedTuple):
    """`heights` are the `rows`' levels in the tree of pivots. `work` counts the operations."""

    rows: tuple[int, ...]
    heights: tuple[int, ...]
    work: int

    @property
    def cost(self) -> float:
        return float(self.work * (1 + max(self.heights, default=0)) ** _DEPTH_EXPONENT)


def pivot_order(pattern: Sequence[Iterable[int]]) -> Order:
    """For a matrix that has entries in these columns."""
    neighbours = [0] * len(pattern)
    for row, columns in enumerate(pattern):
        for column in set(columns) - {row}:
            neighbours[row] |= 1 << column
            neighbours[column] |= 1 << row
    return _best_order(tuple(neighbours))


@lru_cache(maxsize=4)  # a circuit's start and its step have the same pattern
def _best_order(neighbours: tuple[int, ...]) -> Order:
    """Ties decide much, so they are broken in several ways, the same on every compile."""
    count, chance = len(neighbours), random.Random(0)
    ranks, orders = list(range(count)), []
    for tried in range(max(min(count // 4, _MOST_TRIES, _MOST_PIVOTS // max(count, 1)), 1)):
        weight = _DEPTH_WEIGHTS[tried % len(_DEPTH_WEIGHTS)]
        orders.append(_least_fill_first(list(neighbours), ranks, weight))
        chance.shuffle(ranks)
    return min(orders, key=lambda order: order.cost)


def _least_fill_first(neighbours: list[int], ranks: Sequence[int], depth_weight: int) -> Order:
    levels = [0] * len(neighbours)

    def cost(row: int) -> int:
        around = neighbours[row]
        degree = around.bit_count()
        joined = sum((neighbours[each] & around).bit_count() for each in _members(around))
        return (degree * (degree - 1) - joined) // 2 + degree + depth_weight * levels[row]

    costs = {row: cost(row) for row in range(len(neighbours))}
    queue = sorted((each, ranks[row], row) for row, each in costs.items())
    order, work = [], 0
    while queue:
        queued, _, pivot = heapq.heappop(queue)
        if costs.get(pivot) != queued:
            continue
        del costs[pivot]
        order.append(pivot)
        touched = around = neighbours[pivot]
        work += around.bit_count() * (around.bit_count() + 6)  # to factorise and to substitute
        for row in _members(around):
            if around & ~neighbours[row] != 1 << row:  # new entries lessen its neighbours' fill
                touched |= neighbours[row]
            neighbours[row] = (neighbours[row] | around) & ~(1 << row | 1 << pivot)
            levels[row] = max(levels[row], levels[pivot] + 1)
        for row in _members(touched & ~(1 << pivot)):
            if (new := cost(row)) != costs[row]:
                costs[row] = new
                heapq.heappush(queue, (new, ranks[row], row))
    return Order(tuple(order), tuple(levels[row] for row in order), work)


def _members(bits: int) -> list[int]:
    found = []
    while bits:
        found.append(bits.bit_length() - 1)
        bits ^= 1 << found[-1]
    return found
