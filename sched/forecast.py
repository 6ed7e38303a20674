"""Rough schedules, in which only operators are scarce, to tell how urgent each task is.

A task's height ignores the work that will compete with its successors. Scheduling backwards from
the end of the step counts that too.
"""

import numpy as np

from voltloom.sched.problem import Problem
from voltloom.sched.tasks import Integers

_CROSSING_CYCLES = 9
"""A store, a station and a store again."""


def forecast_heights(problem: Problem, homes: Integers, ranks: Integers, duty: float) -> Integers:
    """The cycles from each task's issue to the end, if operators work `duty` of the time.

    A forward schedule gives the order for the backward one. `ranks` break ties.
    """
    fabric, graph, bounds = problem
    homes, (earlier, later, waits) = homes[: len(graph.tasks)], bounds.waits
    waits = waits + _CROSSING_CYCLES * (homes[earlier] != homes[later])
    pools = (graph.kinds * fabric.operators.shape[1] + homes).tolist()
    rates = (np.maximum(fabric.operators, 1) * duty).ravel().tolist()

    def fill(order: Integers, tails: Integers, heads: Integers, least: Integers) -> Integers:
        """Each task in turn takes the first free slot of its pool, and holds back its heads."""
        by_tail = np.argsort(tails, kind="stable")
        stops = np.searchsorted(tails[by_tail], np.arange(len(order) + 1)).tolist()
        following = list(zip(heads[by_tail].tolist(), waits[by_tail].tolist(), strict=True))
        cycles = least.tolist()
        skips: list[dict[int, int]] = [{} for _ in rates]
        for task in order.tolist():
            rate = rates[pools[task]]
            slot = _take(skips[pools[task]], int(cycles[task] * rate))
            cycle = cycles[task] = max(cycles[task], int(slot / rate))
            for head, wait in following[stops[task] : stops[task + 1]]:
                cycles[head] = max(cycles[head], cycle + wait)
        return np.array(cycles, np.int64)

    starts = fill(np.lexsort((ranks, -bounds.heights)), earlier, later, np.zeros_like(ranks))
    last_first = np.lexsort((ranks, starts + bounds.latencies))[::-1]
    return fill(last_first, later, earlier, bounds.latencies)


def _take(skips: dict[int, int], wanted: int) -> int:
    """Takes the first free slot from `wanted`. `skips` leads from each taken one to a later one."""
    slot = wanted
    while slot in skips:
        slot = skips[slot]
    while wanted != slot:
        skips[wanted], wanted = slot + 1, skips[wanted]
    skips[slot] = slot + 1
    return slot
