"""What each resource costs beyond the plain prices, as an attempt uses it up."""

import numpy as np

from voltloom.sched.fabric import Fabric
from voltloom.sched.kernel.board import Board
from voltloom.sched.kernel.cycles import WINDOW
from voltloom.sched.problem import Problem
from voltloom.sched.tasks import NONE, Integers

_RECENT_WINDOWS = 3
_AHEAD = 20
"""For each hundredth of its depth by which a program is ahead of an allowance that grows."""
_NEARLY_FULL = 100
"""For each of the last ten hundredths."""


def standing(problem: Problem, most: int) -> Integers:
    """A load takes a place in a channel: from a crossing, or from a result of a busy operator."""
    fabric, graph, bounds = problem
    places, tolls = fabric.places, np.zeros(len(fabric.resources), np.int64)
    slots = np.maximum(fabric.operators.sum(axis=1) * bounds.cycles, 1)
    by_kind = most * np.bincount(graph.kinds, minlength=len(slots)) // slots
    operators = places[places["kind"] != NONE]
    tolls[operators["entry"]] = by_kind[operators["kind"]]
    tolls[places["entry"][places["unit"] == NONE]] = most
    return tolls


def crowding(fabric: Fabric, board: Board, cycle: int, most: int) -> Integers:
    """Rises to `most` for a port that was always busy just before `cycle`.

    An issue has none, since a task must have one wherever it goes.
    """
    stop = cycle // WINDOW + 1
    recent = board.busy[:, max(stop - _RECENT_WINDOWS, 0) : stop].view(np.uint64)
    busy = np.bitwise_count(recent).sum(axis=1, dtype=np.int64)
    busy[fabric.places["exit"][fabric.places["kind"] != NONE]] = 0
    tolls: Integers = most * busy**3 // (recent.shape[1] * WINDOW) ** 3
    return tolls


def filling(fabric: Fabric, board: Board, percent_done: int) -> Integers:
    """Rises for a resource whose program grows so fast that it would overflow.

    A program has a word for each busy cycle, and one for each pause, at the most.
    """
    busy = board.busy[:, : board.totals["end"][0] // WINDOW + 1].view(np.uint64)
    resumed = busy & ~(busy << np.uint64(1))
    words = (np.bitwise_count(busy) + np.bitwise_count(resumed)).sum(axis=1, dtype=np.int64)
    percent_used = 100 * words // fabric.program_words
    ahead = np.maximum(percent_used - (25 + 65 * percent_done // 100), 0)
    tolls: Integers = _AHEAD * ahead + _NEARLY_FULL * np.maximum(percent_used - 90, 0)
    tolls[fabric.program_words > 2 * board.totals["aim"][0]] = 0
    return tolls
