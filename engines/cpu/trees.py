"""Which tasks are alike.

A task's *tree* is the task with the operands that only it uses, and theirs in turn. Trees of one
*shape* can run side by side from their roots to their *leaves*, the varying values that they read.

The rows of a substitution have no common shape, but many of them add a multiple of the same value
at about the same time. Such terms are *kin*, and one vector product serves four of them.
"""

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from voltloom.engines.cpu.stages import Move, Staged
from voltloom.program.ops import COMMUTATIVE, Op

_LEAST_KIN = 3
"""A value with fewer multiples is more likely part of one of several like instances."""

_LEAVES_KEPT = 12


class Tree(NamedTuple):
    """`depth` counts operations from the states on, and `size` only those of the tree."""

    size: int
    shape: int
    depth: int
    leaves: tuple[int, ...]


_SLOW = Tree(0, -2, 0, ())
_VARYING_SHAPE = -1


class Trees:
    """The tree of each task that runs in every step, and the `groups` in which partners are sought.

    Making it rewrites tasks in ways that change no bit: commutative operands come in a standard
    order, and a multiple that is subtracted becomes the opposite multiple, added.
    """

    def __init__(self, staged: Staged) -> None:
        self.of: dict[int, Tree] = {}
        self._staged = staged
        self._numbers: dict[Hashable, int] = {}
        self._kin: dict[int, tuple[Op, int, int]] = {}
        uses = Counter(each for _, operands, _ in staged.tasks for each in operands)
        for stage in staged.stages:
            inner = {x for x in stage.always if uses[x] == 1 and staged.tasks[x][0] is not Op.READ}
            for index in stage.always:
                self.of[index] = self._measure(index, inner)
        counts = Counter(self._kin.values())
        self.groups = {index: tree.shape for index, tree in self.of.items()}
        for index, kin in self._kin.items():
            if counts[kin] >= _LEAST_KIN:
                self.groups[index] = self._number(("kin", kin))

    def _measure(self, index: int, inner: set[int]) -> Tree:
        op, operands, ref = self._staged.tasks[index]
        if op is Op.SUBTRACT and operands[1] in inner and self._staged.negate(operands[1]):
            op = Op.ADD
            self._staged.tasks[index] = (op, operands, ref)
        a, b = operands[0], operands[-1]
        left, right = self._branch(a, inner), self._branch(b, inner)
        if op in COMMUTATIVE and (left.size, left.shape, b) > (right.size, right.shape, a):
            a, b, left, right = b, a, right, left
            self._staged.tasks[index] = (op, (a, b), ref)
        if op is Move.STORE:  # a state is best stored beside those that it is read with
            right = Tree(0, _VARYING_SHAPE, 0, (self._staged.leaves[ref],))
        elif len(operands) == 1:
            right = _SLOW
        elif op is Op.MULTIPLY and left is _SLOW and not right.size:
            self._kin[index] = (op, 0, b)
        elif op is Op.ADD or op is Op.SUBTRACT:
            terms = [
                (tree.depth, side, tree.leaves[0])
                for side, (term, tree) in enumerate([(a, left), (b, right)])
                if tree.size == 1 and term in self._kin
            ]
            if terms:
                self._kin[index] = (op, *max(terms)[1:])
        return Tree(
            1 + left.size + right.size,
            self._number((op, left.shape, right.shape)),
            1 + max(left.depth, right.depth),
            (left.leaves + right.leaves)[:_LEAVES_KEPT],
        )

    def _branch(self, value: int, inner: set[int]) -> Tree:
        if value in self._staged.slow:
            return _SLOW
        tree = self.of.get(value, _SLOW)
        return tree if value in inner else Tree(0, _VARYING_SHAPE, tree.depth, (value,))

    def _number(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))
