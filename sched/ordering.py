"""Orders in which to schedule tasks. In each, a task follows all that it depends on."""

from __future__ import annotations

from collections.abc import Mapping

from voltloom.sched.tasks import TaskGraph


def by_urgency(graph: TaskGraph, heights: Mapping[int, int], band: int) -> list[int]:
    """Longest remaining path first, counted in bands of `band` cycles.

    Within a band, a task comes straight after those that feed it, which lets their results reach
    it through the channels. So narrow bands favour the critical path, and wide ones the ports.
    """
    rank = {number: index for index, number in enumerate(_depth_first(graph, heights))}
    return sorted(graph.tasks, key=lambda number: (-(heights[number] // band), rank[number]))


def _depth_first(graph: TaskGraph, heights: Mapping[int, int]) -> list[int]:
    depth: dict[int, int] = {}
    for number, task in graph.tasks.items():
        depth[number] = 1 + max(depth.get(operand, 0) for operand in task.operands)
    order: dict[int, None] = {}
    stack = sorted(graph.tasks, key=lambda number: (-heights[number], -number))
    while stack:
        task = graph.tasks[stack[-1]]
        needed = [each for each in (*task.operands, *task.after) if each in depth]
        if missing := [each for each in needed if each not in order]:
            stack += sorted(missing, key=depth.__getitem__)
        else:
            order[stack.pop()] = None
    return list(order)
