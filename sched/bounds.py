"""What no schedule can beat: the critical path, and the busiest kind of operator."""

from functools import cached_property

import numpy as np

from voltloom.program.target import Target
from voltloom.sched.machine import DRAIN_CYCLES
from voltloom.sched.tasks import KINDS, NONE, Integers, TaskGraph

_THRESHOLDS = 64


class Bounds:
    """The paths through a graph, on operators that get any operand at once.

    A task's start is the first cycle in which it could issue. Its height is the fewest cycles
    from its issue to the end of the step.
    """

    def __init__(self, graph: TaskGraph, target: Target) -> None:
        self._graph, self._target = graph, target
        by_kind = np.array([target.pool(kind).latency for kind in KINDS])
        writes = (graph.memories != NONE) & (graph.operands[:, 1] != NONE)
        self.latencies: Integers = np.where(writes, 1, by_kind[graph.kinds])

    @cached_property
    def waits(self) -> tuple[Integers, Integers, Integers]:
        """An earlier task, a later one, and the cycles between their issues; by the later one."""
        graph = self._graph
        values, users = (each[graph.uses[0] < len(graph.tasks)] for each in graph.uses)
        turns = [(each, n, 1) for n, task in enumerate(graph.tasks) for each in task.after]
        uses = np.stack([values, users, self.latencies[values]], axis=1)
        waits = np.concatenate([uses, np.array(turns, np.int64).reshape(-1, 3)])
        earlier, later, cycles = waits[np.argsort(waits[:, 1], kind="stable")].T
        return earlier, later, cycles

    @cached_property
    def _paths(self) -> tuple[Integers, Integers]:
        waits = list(zip(*(each.tolist() for each in self.waits), strict=True))
        starts, heights = [0] * len(self.latencies), (self.latencies + DRAIN_CYCLES).tolist()
        for earlier, later, cycles in waits:
            starts[later] = max(starts[later], starts[earlier] + cycles)
        for earlier, later, cycles in reversed(waits):
            heights[earlier] = max(heights[earlier], heights[later] + cycles)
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
        starts, (earlier, later, cycles) = self.starts, self.waits
        binding = starts[earlier] + cycles == starts[later]
        before = dict(zip(later[binding].tolist(), earlier[binding].tolist(), strict=True))
        path = [int(np.lexsort((starts, starts + self.heights))[-1])] if len(starts) else []
        while path and path[-1] in before:
            path.append(before[path[-1]])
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
