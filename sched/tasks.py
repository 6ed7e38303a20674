"""A step program as the single operations that the array carries out."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from voltloom.program.expand import expand
from voltloom.program.graph import Node, Program
from voltloom.program.ops import LEAVES, OPERATOR_KIND, Op, OperatorKind
from voltloom.program.target import Target
from voltloom.sched.isa import AdderMode
from voltloom.sched.machine import DRAIN_CYCLES


class Task(NamedTuple):
    """One operation. A task and its result share a number.

    `after` lists the tasks that must be issued earlier although it does not use their results.
    """

    kind: OperatorKind
    operands: tuple[int, ...]
    mode: AdderMode | None = None
    memory: int | None = None
    after: tuple[int, ...] = ()

    @property
    def writes(self) -> bool:
        return self.kind is OperatorKind.TABLE and len(self.operands) == 2


@dataclass(frozen=True)
class TaskGraph:
    """The tasks of one step, each after those it depends on, and the values that they start from.

    `results` holds, for each state, the task whose result it takes.
    """

    program: Program
    leaves: Mapping[int, Node]
    tasks: Mapping[int, Task]
    results: tuple[int, ...]

    @cached_property
    def users(self) -> Mapping[int, list[int]]:
        """For each value, the tasks that use it."""
        found = defaultdict(list)
        for number, task in self.tasks.items():
            for operand in dict.fromkeys(task.operands):
                found[operand].append(number)
        return found

    @cached_property
    def counts(self) -> Mapping[OperatorKind, int]:
        counted = Counter(task.kind for task in self.tasks.values())
        return {kind: counted[kind] for kind in OperatorKind}

    def heights(self, target: Target) -> dict[int, int]:
        """The fewest cycles from each task's issue to the end of the step."""
        latency = {pool.kind: pool.latency for pool in target.pools}
        heights = dict.fromkeys(self.tasks, DRAIN_CYCLES)
        for number, task in reversed(list(self.tasks.items())):
            heights[number] += 1 if task.writes else latency[task.kind]
            for earlier in task.after:
                gap = 1 - (1 if self.tasks[earlier].writes else latency[task.kind])
                heights[earlier] = max(heights[earlier], heights[number] + gap)
            for operand in task.operands:
                if operand in heights:
                    heights[operand] = max(heights[operand], heights[number])
        return heights

    def lower_bound(self, target: Target) -> int:
        """Cycles that no schedule can beat: the critical path, or the busiest kind of operator."""
        heights = self.heights(target)
        bound = max(heights.values(), default=DRAIN_CYCLES)
        for pool in target.pools:
            of_kind = [heights[n] for n, task in self.tasks.items() if task.kind is pool.kind]
            for rank, height in enumerate(sorted(of_kind, reverse=True)):
                bound = max(bound, rank // pool.operators + height)
        return bound


def task_graph(program: Program) -> TaskGraph:
    """Cuts a program into tasks. Work that reaches no state and no memory is left out."""
    scalar = expand(program)
    leaves: dict[Node, int] = {}
    tasks: dict[int, Task] = {}
    writes: list[tuple[int, Task]] = []
    value_of: dict[int, int] = {}
    for number in _live(scalar):
        node = scalar.nodes[number]
        operands = tuple(value_of[operand] for operand in node.operands)
        value_of[number] = number
        if node.op in LEAVES:
            value_of[number] = leaves.setdefault(node, number)
        elif node.op is Op.SELDOM:
            value_of[number] = operands[0]
        elif node.op is Op.WRITE:
            writes.append((number, Task(OperatorKind.TABLE, operands, memory=node.ref)))
        elif node.op is Op.READ:
            tasks[number] = Task(OperatorKind.TABLE, operands, memory=node.ref)
        else:
            mode = AdderMode.__members__.get(node.op.name)
            tasks[number] = Task(OPERATOR_KIND[node.op], operands, mode)
    _add_writes(tasks, writes)
    results = []
    for state in scalar.states:
        value = value_of[state.next]
        if value not in tasks:  # a leaf: its own word may be overwritten before it is stored
            tasks[len(scalar.nodes) + value] = Task(OperatorKind.ADD, (value,), AdderMode.COPY)
            value += len(scalar.nodes)
        results.append(value)
    return TaskGraph(program, {n: node for node, n in leaves.items()}, tasks, tuple(results))


def _live(program: Program) -> list[int]:
    needed = {state.next for state in program.states}
    for number in reversed(range(len(program.nodes))):
        node = program.nodes[number]
        if number in needed or node.op is Op.WRITE:
            needed.update((number, *node.operands))
    return sorted(needed)


def _add_writes(tasks: dict[int, Task], writes: list[tuple[int, Task]]) -> None:
    """Puts a memory's writes after its reads, and keeps them in order."""
    before = defaultdict(list)
    for number, task in tasks.items():
        before[task.memory].append(number)
    for number, task in writes:
        tasks[number] = task._replace(after=tuple(before[task.memory]))
        before[task.memory] = [number]
