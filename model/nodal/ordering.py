"""The order of a factorisation's pivots, chosen for little fill and a shallow tree."""

import heapq
from collections.abc import Iterable, Sequence

_DEPTH_WEIGHT = 2  # the fill that it is worth to stand one level lower


def pivot_order(pattern: Sequence[Iterable[int]]) -> list[int]:
    """The rows of a matrix that has entries in these columns, least fill first."""
    neighbours = [0] * len(pattern)
    for row, columns in enumerate(pattern):
        for column in set(columns) - {row}:
            neighbours[row] |= 1 << column
            neighbours[column] |= 1 << row
    levels = [0] * len(pattern)

    def cost(row: int) -> int:
        around = neighbours[row]
        degree = around.bit_count()
        joined = sum((neighbours[each] & around).bit_count() for each in _members(around))
        return (degree * (degree - 1) - joined) // 2 + degree + _DEPTH_WEIGHT * levels[row]

    costs = {row: cost(row) for row in range(len(pattern))}
    queue = sorted((each, row) for row, each in costs.items())
    order = []
    while queue:
        queued, pivot = heapq.heappop(queue)
        if costs.get(pivot) != queued:
            continue
        del costs[pivot]
        order.append(pivot)
        touched = around = neighbours[pivot]
        for row in _members(around):
            if around & ~neighbours[row] != 1 << row:  # new entries lessen its neighbours' fill
                touched |= neighbours[row]
            neighbours[row] = (neighbours[row] | around) & ~(1 << row | 1 << pivot)
            levels[row] = max(levels[row], levels[pivot] + 1)
        for row in _members(touched & ~(1 << pivot)):
            if (new := cost(row)) != costs[row]:
                costs[row] = new
                heapq.heappush(queue, (new, row))
    return order


def _members(bits: int) -> list[int]:
    found = []
    while bits:
        found.append(bits.bit_length() - 1)
        bits ^= 1 << found[-1]
    return found
