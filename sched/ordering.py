"""Orders in which to schedule tasks. In each, a task follows all that it depends on."""

import numpy as np

from voltloom.sched.bounds import Bounds
from voltloom.sched.tasks import NONE, Integers, TaskGraph


def depth_first(graph: TaskGraph, bounds: Bounds) -> Integers:
    """Each task's rank in a walk that puts it right after what feeds it, the latest first."""
    count, starts = len(graph.tasks), bounds.starts.tolist()
    rank, placed = [NONE] * count, 0
    stack = np.lexsort((-np.arange(count), -bounds.heights)).tolist()
    while stack:
        number = stack[-1]
        task = graph.tasks[number]
        if missing := [n for n in task.operands + task.after if n < count and rank[n] == NONE]:
            stack += sorted(missing, key=starts.__getitem__)
        elif rank[stack.pop()] == NONE:
            rank[number], placed = placed, placed + 1
    return np.array(rank, np.int64)


def bundles(graph: TaskGraph, heights: Integers, reach: int) -> Integers:
    """For each task, the last one of its bundle: a tree of results that have one user each.

    No task of a bundle is more than `reach` cycles higher than the last.
    """
    values, users = graph.uses
    single = (values < len(graph.tasks)) & (graph.user_counts[values] == 1)
    roots, height = list(range(len(graph.tasks))), heights.tolist()
    for value, user in zip(
        values[single][::-1].tolist(), users[single][::-1].tolist(), strict=True
    ):
        if height[value] - height[roots[user]] <= reach and graph.tasks[value].memory is None:
            roots[value] = roots[user]
    return np.array(roots, np.int64)


def by_urgency(heights: Integers, ranks: Integers, roots: Integers, band: int) -> Integers:
    """Whole bundles, the highest first, with heights counted in bands of `band` cycles."""
    return np.lexsort((ranks, ranks[roots], -(heights[roots] // band)))


def with_keeps(graph: TaskGraph, order: Integers) -> Integers:
    """Adds each state's complement, after its new value and the last reader of its old one."""
    position = np.argsort(order)
    last_read = np.full(graph.values + 1, NONE)
    np.maximum.at(last_read, graph.uses[0], position[graph.uses[1]])
    keeps = np.maximum(position[list(graph.results)], last_read[graph.olds])
    entries = np.append(order, ~np.arange(len(keeps)))
    return entries[np.argsort(np.append(np.arange(len(order)), keeps), kind="stable")]


def first_users(graph: TaskGraph, order: Integers) -> Integers:
    """For each value, the first task in an order to read it."""
    first = np.full(graph.values, len(order))
    np.minimum.at(first, graph.uses[0], np.argsort(order)[graph.uses[1]])
    users: Integers = np.append(order, NONE)[first]
    return users
