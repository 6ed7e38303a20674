"""What no schedule can beat: the critical path, and the busiest kind of operator."""

from functools import cached_property

import numpy as np

from voltloom.program.target import Target
from voltloom.sched.machine import DRAIN_CYCLES
from voltloom.sched.tasks import KINDS, Integers, TaskGraph

_THRESHOLDS = 64


class Bounds:
    """The paths through a graph, on operators that get any operand at once.

    A task's start is the first cycle in which it could issue. Its height is the fewest cycles
    from its issue to the end of the step.
    """

    def __init__(self, graph: TaskGraph, target: Target) -> None:
        self._graph, self._target = graph, target
        latency = {pool.kind: pool.latency for pool in target.pools}
        self._latencies = [1 if task.writes else latency[task.kind] for task in graph.tasks]

    def _waits(self, number: int) -> list[tuple[int, int]]:
        """The tasks that one waits for, each with the cycles from its issue to this one's."""
        task, count = self._graph.tasks[number], len(self._latencies)
        waits = [(each, self._latencies[each]) for each in task.operands if each < count]
        return waits + [(each, 1) for each in task.after] if task.after else waits

    @cached_property
    def _paths(self) -> tuple[Integers, Integers]:
        edges = [(n, *wait) for n in range(len(self._latencies)) for wait in self._waits(n)]
        starts = [0] * len(self._latencies)
        for number, earlier, cycles in edges:
            starts[number] = max(starts[number], starts[earlier] + cycles)
        heights = [latency + DRAIN_CYCLES for latency in self._latencies]
        for number, earlier, cycles in reversed(edges):
            heights[earlier] = max(heights[earlier], heights[number] + cycles)
        return np.array(starts, np.int64), np.array(heights, np.int64)

    @property
    def starts(self) -> Integers:
        return self._paths[0]

    @property
    def heights(self) -> Integers:
        return self._paths[1]

    @property
    def path_cycles(self) -> int:
        return int(self.heights.max(initial=DRAIN_CYCLES))

    @cached_property
    def critical_path(self) -> list[int]:
        """The tasks of one longest path, first to last."""
        starts = self.starts
        path = [int(np.lexsort((starts, starts + self.heights))[-1])] if len(starts) else []
        while path and (waits := self._waits(path[-1])):
            path.append(max(waits, key=lambda wait: starts[wait[0]] + wait[1])[0])
        return path[::-1]

    @cached_property
    def cycles(self) -> int:
        """The lower bound.

        Take the tasks of one kind that cannot start before cycle s, and whose heights are h or
        more. The last of them issues no sooner than s plus their number over the operators, and
        h cycles follow it.
        """
        bound = self.path_cycles
        for pool in self._target.pools:
            chosen = self._graph.kinds == KINDS.index(pool.kind)
            order = np.argsort(-self.heights[chosen], kind="stable")
            starts, heights = self.starts[chosen][order], self.heights[chosen][order]
            thresholds = np.unique(starts)
            for start in thresholds[:: len(thresholds) // _THRESHOLDS + 1]:
                late = heights[starts >= start]
                ends = start + np.arange(len(late)) // pool.operators + late
                bound = max(bound, int(ends.max()))
        return bound
