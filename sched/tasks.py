"""A step program as the single operations that the array carries out."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voltloom.program.expand import expand
from voltloom.program.graph import Node, Program
from voltloom.program.ops import LEAVES, OPERATOR_KIND, Op, OperatorKind
from voltloom.sched.isa import AdderMode

type Integers = NDArray[np.int64]

NONE = -1
"""In an array of numbers, the absence of one."""
KINDS = tuple(OperatorKind)
SWAPPED_MODE = {
    AdderMode.ADD: AdderMode.ADD,
    AdderMode.EQUAL: AdderMode.EQUAL,
    AdderMode.SUBTRACT: AdderMode.SUBTRACT_REVERSED,
}
_MODES = {op: AdderMode.__members__.get(op.name) for op in Op}


class Task(NamedTuple):
    """One operation, for a `node` of the expanded program.

    `after` lists the tasks that must be issued earlier although it does not use their results.
    """

    node: int
    kind: OperatorKind
    operands: tuple[int, ...]
    mode: AdderMode | None = None
    memory: int | None = None
    after: tuple[int, ...] = ()

    @property
    def writes(self) -> bool:
        return self.memory is not None and len(self.operands) == 2

    @property
    def commutes(self) -> bool:
        """Whether an operator can take its operands on either side."""
        return self.kind is OperatorKind.MULTIPLY or self.mode in SWAPPED_MODE


@dataclass(frozen=True)
class TaskGraph:
    """The tasks of one step, each after those it depends on, and the leaves that they start from.

    Values are numbered: the tasks' results first, then the leaves. `results` holds, for each
    state, the task whose result it takes. `program` is the expanded one.
    """

    program: Program
    tasks: Sequence[Task]
    leaves: Sequence[Node]
    results: Sequence[int]

    @property
    def values(self) -> int:
        return len(self.tasks) + len(self.leaves)

    @cached_property
    def counts(self) -> Mapping[OperatorKind, int]:
        counted = Counter(task.kind for task in self.tasks)
        return {kind: counted[kind] for kind in OperatorKind}

    @cached_property
    def kinds(self) -> Integers:
        """Each task's kind, as an index into `KINDS`."""
        return np.array([KINDS.index(task.kind) for task in self.tasks], np.int64)

    @cached_property
    def memories(self) -> Integers:
        """The memory that each task reads or writes, if any."""
        return np.array([NONE if t.memory is None else t.memory for t in self.tasks], np.int64)

    @cached_property
    def operands(self) -> Integers:
        """Two columns; the second is `NONE` for a task with one operand."""
        return np.array([(*t.operands, NONE)[:2] for t in self.tasks], np.int64).reshape(-1, 2)

    @cached_property
    def uses(self) -> tuple[Integers, Integers]:
        """Each distinct pair of a value and a task that reads it, as two arrays."""
        distinct = self.operands != NONE
        distinct[:, 1] &= self.operands[:, 0] != self.operands[:, 1]
        return self.operands[distinct], np.nonzero(distinct)[0]

    @cached_property
    def user_counts(self) -> Integers:
        """For each value, how many tasks read it and how many states take it."""
        return np.bincount(np.append(self.uses[0], self.results).astype(int), minlength=self.values)

    @cached_property
    def constants(self) -> NDArray[np.bool_]:
        """For each value, whether it is a constant."""
        flags = [False] * len(self.tasks) + [leaf.op is Op.CONSTANT for leaf in self.leaves]
        return np.array(flags, np.bool_)

    @cached_property
    def olds(self) -> Integers:
        """For each state, the value that it holds as the step begins, if anything reads that."""
        olds = np.full(len(self.results), NONE)
        for value, leaf in enumerate(self.leaves, len(self.tasks)):
            if leaf.op is Op.STATE:
                olds[leaf.ref] = value
        return olds


def task_graph(program: Program) -> TaskGraph:
    """Cuts a program into tasks. Work that reaches no state and no memory is left out."""
    program = expand(program)
    nodes, live = program.nodes, _live(program)
    source: dict[int, int] = {}  # the node that makes each node's value
    leaves: dict[Node, int] = {}
    for number in live:
        node = nodes[number]
        if node.op in LEAVES:
            source[number] = leaves.setdefault(node, number)
        else:
            source[number] = source[node.operands[0]] if node.op is Op.SELDOM else number
    work = [n for n in live if source[n] == n and nodes[n].op not in LEAVES]
    work.sort(key=lambda number: nodes[number].op is Op.WRITE)
    # A state cannot take a leaf directly: the leaf's word may be overwritten before it is stored.
    taken = [source[state.next] for state in program.states]
    copied = list(dict.fromkeys(each for each in taken if nodes[each].op in LEAVES))
    value_of = {n: value for value, n in enumerate([*work, *copied, *leaves.values()])}

    tasks = []
    for number in work:
        op, operands, ref = nodes[number]
        values = tuple([value_of[source[each]] for each in operands])
        memory = ref if op is Op.READ or op is Op.WRITE else None
        tasks.append(Task(number, OPERATOR_KIND[op], values, _MODES[op], memory))
    _order_writes(tasks)
    copies = {number: value for value, number in enumerate(copied, len(work))}
    tasks += [Task(n, OperatorKind.ADD, (value_of[n],), AdderMode.COPY) for n in copied]
    results = [copies.get(number, value_of[number]) for number in taken]
    return TaskGraph(program, tasks, list(leaves), results)


def _live(program: Program) -> list[int]:
    needed = {state.next for state in program.states}
    for number in reversed(range(len(program.nodes))):
        node = program.nodes[number]
        if number in needed or node.op is Op.WRITE:
            needed.update((number, *node.operands))
    return sorted(needed)


def _order_writes(tasks: list[Task]) -> None:
    """Puts a memory's writes, which come last in the list, after its reads and in order."""
    before: dict[int, list[int]] = defaultdict(list)
    for number, task in enumerate(tasks):
        if task.memory is None:
            continue
        if task.writes:
            tasks[number] = task._replace(after=tuple(before.pop(task.memory, ())))
        before[task.memory].append(number)
