"""Scheduling a graph several times over, in different ways, within a budget of work."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from voltloom.program.errors import InputError
from voltloom.sched.bounds import Bounds
from voltloom.sched.fabric import Fabric
from voltloom.sched.homes import partition
from voltloom.sched.kernel.board import Board, Prices, blank_board
from voltloom.sched.kernel.booking import DONE, NO_ROOM, place
from voltloom.sched.ordering import bundles, by_urgency, depth_first, first_users, with_keeps
from voltloom.sched.placement import Placement
from voltloom.sched.tasks import Integers, TaskGraph


def search(
    fabric: Fabric,
    graph: TaskGraph,
    bounds: Bounds,
    tables: Sequence[int],
    progress: Callable[[int, int], None] | None,
) -> Iterator[Placement]:
    """Placements, the shortest first."""
    ranks, found = depth_first(graph, bounds), []
    homes = partition(graph, bounds, len(fabric.machine.named_units), 0)
    roots = bundles(graph, bounds.heights, 20)
    for attempt, band in enumerate((8, 32)):
        if progress is not None:
            progress(attempt, 2)
        order = by_urgency(bounds.heights, ranks, roots, band)
        found.append(_attempt(fabric, graph, bounds, tables, order, homes, Prices()))
    return iter(sorted(found, key=lambda each: each.cycles))


def _attempt(
    fabric: Fabric,
    graph: TaskGraph,
    bounds: Bounds,
    tables: Sequence[int],
    order: Integers,
    homes: Integers,
    prices: Prices,
) -> Placement:
    cycles, outcome = bounds.cycles, NO_ROOM
    while outcome == NO_ROOM:
        cycles *= 4
        board = blank_board(fabric, graph, tables, cycles)
        board.values["height"][: len(order)] = bounds.heights
        board.values["user"], board.values["home"] = first_users(graph, order), homes
        board.prices[0], board.totals["aim"] = (*prices, fabric.machine.bank_words), bounds.cycles
        outcome = place(board, with_keeps(graph, order))
    if outcome != DONE:
        raise InputError(
            f"no {graph.tasks[outcome].kind} operator of machine {fabric.machine.name} can be "
            "given two operands at once; connect its inputs to more banks or channels"
        )
    return _placement(board, len(order))


def _placement(board: Board, tasks: int) -> Placement:
    busy = np.bitwise_count(board.busy.view(np.uint64)).sum(axis=1, dtype=np.int64)
    copies = board.copies[: board.totals["copies"][0]].copy()
    return Placement(int(board.totals["end"][0]), board.values[:tasks], copies, board.keeps, busy)
