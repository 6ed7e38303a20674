"""How a step is divided: what is computed every time, and what is kept.

A step is a sequence of stages. Each begins with *kept* work, which depends only on constants,
parameters and SELDOM values, and is skipped unless one of them has changed. Its other work runs
in every step, and includes the SELDOM values that the next stage watches. A step that solves
twice thus keeps two factorisations, each redone only when its own switch states change.
"""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto

from voltloom.program.formats import from_word, to_word
from voltloom.program.graph import Program
from voltloom.program.ops import LEAVES, Op


class Move(Enum):
    """What a step does besides its operations."""

    STORE = auto()  # gives the state `ref` its next value


type Task = tuple[Op | Move, tuple[int, ...], int]
"""A node of the program, or a move in the same form."""

_VARYING = frozenset({Op.STATE, Op.INPUT, Op.READ, Op.WRITE})


@dataclass(frozen=True)
class Stage:
    """`follows` holds the earlier stages whose SELDOM values or kept work its kept work uses."""

    kept: list[int] = field(default_factory=list)
    follows: set[int] = field(default_factory=set)
    always: list[int] = field(default_factory=list)


class Staged:
    """The tasks of a program that has no SUM, no DOT and no dead code, by stage.

    The `writes` come after the last stage. `slow` maps each value that seldom changes to the first
    stage that may use it, `fixed` each access at a constant address to its word in the memory, and
    `leaves` each state to the task that reads it.
    """

    def __init__(self, program: Program) -> None:
        self.tasks: list[Task] = list(program.nodes)
        self.slow: dict[int, int] = {}
        self.writes: list[int] = []
        self.fixed: dict[int, int] = {}
        self.leaves: dict[int, int] = {}
        self._watched: set[int] = set()
        self._opposites: dict[int, int] = {}
        self.stages = [Stage() for _ in range(self._find_slow() + 1)]
        latest = self._latest()
        for index, (op, operands, ref) in enumerate(program.nodes):
            if op is Op.STATE:
                self.leaves[ref] = index
            elif op not in LEAVES:
                self._enter(index, latest[index])
            if op is Op.READ or op is Op.WRITE:
                kind, _, bits = program.nodes[operands[0]]
                if kind is Op.CONSTANT:
                    self.fixed[index] = bits % len(program.memories[ref].initial)
        for ref, state in enumerate(program.states):
            if ref not in self.leaves:
                self.leaves[ref] = self._add((Op.STATE, (), ref))
            is_fresh = state.next not in self.slow and self.tasks[state.next][1]
            stage = self.stages[latest[state.next] if is_fresh else -1]
            stage.always.append(self._add((Move.STORE, (state.next,), ref)))
        self._keep_posted()

    def negate(self, task: int) -> bool:
        """Makes a product give the opposite value, if its first factor is a constant."""
        op, operands, _ = self.tasks[task]
        kind, _, bits = self.tasks[operands[0]]
        if op is not Op.MULTIPLY or kind is not Op.CONSTANT:
            return False
        bits = to_word(-from_word(bits))
        if bits not in self._opposites:
            self._opposites[bits] = self._add((Op.CONSTANT, (), bits))
            self.slow[self._opposites[bits]] = 0
        self.tasks[task] = (op, (self._opposites[bits], operands[1]), 0)
        return True

    def _add(self, task: Task) -> int:
        self.tasks.append(task)
        return len(self.tasks) - 1

    def _enter(self, index: int, number: int) -> None:
        op, operands, _ = self.tasks[index]
        stage, slow = self.stages[number], self.slow
        if op is Op.WRITE:
            self.writes.append(index)
        elif index in slow and index not in self._watched:
            stage.kept.append(index)
            stage.follows.update([slow[each] for each in operands if slow[each] < number])
        else:
            stage.always.append(index)

    def _keep_posted(self) -> None:
        """A slow value stays in a word that nothing else can write, so a last stage posts it."""
        places = {task: (self.tasks[task][2], self.fixed.get(task)) for task in self.writes}
        writers = Counter(places.values())
        posted = {
            task: self.slow[value]
            for task, (memory, word) in places.items()
            if (value := self.tasks[task][1][1]) in self.slow
            and writers[memory, word] == 1
            and not writers[memory, None]
        }
        if posted:
            self.writes = [task for task in self.writes if task not in posted]
            self.stages.append(Stage(list(posted), set(posted.values())))

    def _find_slow(self) -> int:
        """Returns the number of the last stage."""
        earliest: list[int] = []
        slow = self.slow
        for index, (op, operands, _) in enumerate(self.tasks):
            stage, varies = 0, op in _VARYING
            if operands:
                a, b = operands[0], operands[-1]
                stage = max(earliest[a], earliest[b])
                varies = varies or a not in slow or b not in slow
            if not varies:
                slow[index] = stage
            elif op is Op.SELDOM:
                self._watched.add(index)
                slow[index] = stage = stage + 1
            earliest.append(stage)
        return max(earliest, default=0)

    def _latest(self) -> list[int]:
        """Work waits for the stage that first needs it, so that few values cross between stages."""
        latest = [len(self.stages) - 1] * len(self.tasks)
        for index in reversed(range(len(latest))):
            if index in self.slow:
                latest[index] = self.slow[index] - (index in self._watched)
            for operand in self.tasks[index][1]:
                latest[operand] = min(latest[operand], latest[index])
        return latest
