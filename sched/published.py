"""The list scheduler of the FRTDS patent (CN104899074), as a baseline.

Ready tasks go by earliest start, then by latest start descending, then by how far down its channel
an operand is. Each prefers its predecessor's unit. When a value would fall off its channel before
its use, the scheduler backtracks and delays the producer.

The patent does not say how operands are routed, so this shares the routing and its prices with the
default method. It has no partition, no look-ahead, no tolls and no choice among attempts.
"""

import heapq
from collections.abc import Iterator
from graphlib import TopologicalSorter

import numpy as np

from voltloom.sched.attempt import Attempt
from voltloom.sched.kernel.board import NEVER, Prices
from voltloom.sched.layout import place_tables
from voltloom.sched.placement import Placement
from voltloom.sched.problem import Problem, Progress
from voltloom.sched.tasks import NONE, Integers

_BACKTRACKS = 8
"""A value that still falls off after so many waits in a bank."""
_CYCLE = 120
"""Time comes first: a cycle is worth a relay, or leaving the predecessor's unit."""
_PRICES = Prices(cycle=_CYCLE, urgent=0, stray=_CYCLE, hold=NEVER, anywhere=1)


def search(problem: Problem, progress: Progress) -> Iterator[Placement]:
    """Each backtrack delays every producer whose value fell off, and schedules again.

    Delays can lengthen the step, so the baseline is given the best of its passes: of equals, the
    latest.
    """
    releases = np.zeros(len(problem.graph.tasks), np.int64)
    passes: list[Placement] = []
    for backtracks in range(_BACKTRACKS + 1):
        progress(backtracks, _BACKTRACKS + 1)
        passes.insert(0, _Pass(problem, releases).run())
        producers, delayed = _fallen(problem, passes[0])
        if not len(producers):
            break
        releases[producers] = delayed
    yield from sorted(passes, key=lambda placement: placement.cycles)


def _fallen(problem: Problem, placement: Placement) -> tuple[Integers, Integers]:
    """The tasks whose result leaves its channel before its only use, and when each should issue.

    A value that goes to another unit has to pass through banks anyway.
    """
    graph, issues = problem.graph, placement.issues
    values, users = graph.uses
    single = (values < len(graph.tasks)) & (graph.user_counts[values] == 1)
    values, users = values[single], users[single]
    channels, readers = (problem.fabric.places[issues["site"][each]] for each in (values, users))
    needed = issues["cycle"][users] - channels["latency"] - channels["length"] + 1
    early = (issues["cycle"][values] < needed) & (channels["unit"] == readers["unit"])
    return values[early], needed[early]


class _Pass:
    """Places every task once, none before its release."""

    def __init__(self, problem: Problem, releases: Integers) -> None:
        self._problem, (fabric, graph, bounds) = problem, problem
        self._attempt = Attempt(problem, place_tables(graph.program, fabric.machine), _PRICES)
        self._values = self._attempt.board.values
        self._values["release"][: len(releases)] = releases
        # Tasks without a predecessor take the units in turn.
        self._values["home"] = np.arange(graph.values) % len(fabric.machine.named_units)
        self._releases, self._heights = releases.tolist(), bounds.heights.tolist()
        self._born: dict[int, tuple[int, int]] = {}  # each result's first cycle, and its unit
        self._ready: list[tuple[int, int, int, int]] = []

    def run(self) -> Placement:
        waiting = TopologicalSorter(_predecessors(self._problem))
        waiting.prepare()
        shortest = min(pool.latency for pool in self._problem.fabric.machine.target.pools)
        while waiting.is_active():
            entries = waiting.get_ready()
            batch = [each for each in entries if each < 0]
            for number in entries:
                if number >= 0:
                    self._enqueue(number)
            # No result of these tasks comes soon enough to put another ahead of them.
            horizon = self._ready[0][0] + shortest if self._ready else 0
            while self._ready and self._ready[0][0] < horizon:
                batch.append(heapq.heappop(self._ready)[-1])
            self._place(np.array(batch, np.int64))
            waiting.done(*batch)
        return self._attempt.placement()

    def _enqueue(self, number: int) -> None:
        operands = self._problem.graph.tasks[number].operands
        arrivals = sorted(self._born[each] for each in operands if each in self._born)
        start, position = self._releases[number], 0
        if arrivals:
            latest, self._values["home"][number] = arrivals[-1]
            start = max(start, latest)
            position = start - arrivals[0][0]
        heapq.heappush(self._ready, (start, self._heights[number], -position, number))

    def _place(self, batch: Integers) -> None:
        self._attempt.place(batch)
        tasks = batch[batch >= 0]
        channels = self._problem.fabric.places[self._values["site"][tasks]]
        cycles = self._values["cycle"][tasks] + channels["latency"]
        arrivals = zip(cycles.tolist(), channels["unit"].tolist(), strict=True)
        self._born.update(zip(tasks.tolist(), arrivals, strict=True))


def _predecessors(problem: Problem) -> dict[int, list[int]]:
    """Of each task; and of each state's complement, its new value and the readers of its old."""
    graph, count = problem.graph, len(problem.graph.tasks)
    before = {n: [e for e in t.operands + t.after if e < count] for n, t in enumerate(graph.tasks)}
    before |= {~state: [result] for state, result in enumerate(graph.results)}
    states = {old: state for state, old in enumerate(graph.olds.tolist()) if old != NONE}
    for value, user in np.transpose(graph.uses).tolist():
        if value in states:
            before[~states[value]].append(user)
    return before
