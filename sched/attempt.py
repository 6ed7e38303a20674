"""One attempt at a schedule, which takes its tasks a batch at a time."""

from collections.abc import Sequence

import numpy as np

from voltloom.program.errors import InputError
from voltloom.sched.image import Symbol
from voltloom.sched.kernel.board import Prices, blank_board, enlarged
from voltloom.sched.kernel.booking import place
from voltloom.sched.placement import Placement
from voltloom.sched.problem import Problem
from voltloom.sched.tasks import Integers


class Attempt:
    """The caller plans in `board.values`, and may change `board.tolls`, before each batch."""

    def __init__(self, problem: Problem, tables: Sequence[Symbol], prices: Prices) -> None:
        self._problem, self._tables = problem, tables
        self.board = blank_board(problem, tables, prices)

    def place(self, entries: Integers) -> None:
        """Schedules tasks, and for each negative entry keeps the state that is its complement."""
        while True:
            done, stuck = place(self.board, entries)
            if not len(entries := entries[done:]):
                return
            if stuck:
                fabric, graph, _ = self._problem
                raise InputError(
                    f"no {graph.tasks[entries[0]].kind} operator of machine {fabric.machine.name} "
                    "can be given two operands at once; connect its inputs to more banks or "
                    "channels"
                )
            self.board = enlarged(self.board)

    def placement(self) -> Placement:
        board, totals = self.board, self.board.totals[0]
        return Placement(
            int(totals["end"]),
            issues=board.values[: len(self._problem.graph.tasks)],
            copies=board.copies[: totals["copies"]].copy(),
            keeps=board.keeps,
            tables=self._tables,
            busy_cycles=np.bitwise_count(board.busy.view(np.uint64)).sum(axis=1, dtype=np.int64),
        )
