"""The optimiser: folding, sharing, dead code, and sums ordered by when their terms arrive.

It runs once, before any engine sees the program, so all engines still agree bit for bit. The
result differs from the program as written only in these ways:

- The terms of a SUM, and of the SUMs that only it uses, are added in another order.
- A division by a constant becomes a product with the constant's rounded reciprocal.
- Values are taken to be finite and zeros to have no sign, so `x * 0` and `x - x` are 0, and
  `x + 0` is `x`.
"""

import heapq
from collections.abc import Sequence

from voltloom.program.formats import LIMIT, SMALLEST, from_word, to_word
from voltloom.program.graph import Program
from voltloom.program.heap import collector_paused
from voltloom.program.ops import ARITHMETIC, COMMUTATIVE, OPERATOR_KIND, Op, evaluate
from voltloom.program.rewrite import Draft, count_uses, pairwise, prune, with_nodes
from voltloom.program.target import DEFAULT_TARGET, Target


@collector_paused()
def optimise(program: Program, target: Target = DEFAULT_TARGET) -> Program:
    """An equivalent program with less work and a shorter critical path.

    States, inputs, memories and outputs keep their names and their order.
    """
    uses = count_uses(program)
    inner = _inner_sums(program, uses)
    algebra = _Algebra(target)
    moved = [-1] * len(program.nodes)
    for index, node in enumerate(program.nodes):
        if not uses[index] or index in inner:
            continue
        operands = _terms(program, index, inner) if node.op is Op.SUM else node.operands
        first_new = len(algebra.nodes)
        moved[index] = algebra.apply(node.op, [moved[each] for each in operands], node.ref)
        if uses[index] > 1 and node.op is not Op.NEGATE and moved[index] >= first_new:
            # Some users might take the value and others its opposite, and both would be computed.
            algebra.opposite.pop(moved[index], None)
    return prune(with_nodes(program, algebra.nodes, moved))


def _inner_sums(program: Program, uses: Sequence[int]) -> set[int]:
    """The SUMs whose only use is as a term of another."""
    return {
        term
        for index, node in enumerate(program.nodes)
        if node.op is Op.SUM and uses[index]
        for term in node.operands
        if uses[term] == 1 and program.nodes[term].op is Op.SUM
    }


def _terms(program: Program, root: int, inner: set[int]) -> Sequence[int]:
    terms: list[int] = []
    sums = [root]
    while sums:
        for term in program.nodes[sums.pop()].operands:
            (sums if term in inner else terms).append(term)
    return terms


class _Algebra(Draft):
    """A draft that simplifies each operation as it is added, and knows when its result arrives.

    `opposite` maps a node to a cheaper one of the other sign, which an adder can take instead.
    Both are written, and the one that nothing uses is pruned afterwards.
    """

    def __init__(self, target: Target) -> None:
        super().__init__()
        self.opposite: dict[int, int] = {}
        self._value: dict[int, float] = {}
        self._arrival: list[int] = []
        self._slow: list[bool] = []
        self._latency = {op: target.pool(kind).latency for op, kind in OPERATOR_KIND.items()}
        self._latency[Op.SELDOM] = 0

    def apply(self, op: Op, operands: Sequence[int], ref: int = 0) -> int:
        value = self._value
        if op in ARITHMETIC and operands[0] in value and operands[-1] in value:
            return self._constant(evaluate(op, *(value[each] for each in operands)))
        match op:
            case Op.ADD:
                return self._add(*operands)
            case Op.SUBTRACT:
                return self._subtract(*operands)
            case Op.MULTIPLY:
                return self._multiply(*operands)
            case Op.DIVIDE:
                return self._divide(*operands)
            case Op.NEGATE:
                return self._negate(*operands)
            case Op.ABSOLUTE:
                return self._absolute(*operands)
            case Op.GATE | Op.UNLESS:
                return self._gate(op, *operands)
            case Op.MINIMUM | Op.MAXIMUM if operands[0] == operands[1]:
                return operands[0]
            case Op.SELDOM if self._slow[operands[0]]:
                return operands[0]
            case Op.SUM:
                return self._sum(operands)
            case Op.DOT:
                return self._dot(operands)
        return self.emit(op, *operands, ref=ref)

    def emit(self, op: Op, *operands: int, ref: int = 0) -> int:
        if op in COMMUTATIVE and operands[0] > operands[1]:
            operands = operands[::-1]
        index = super().emit(op, *operands, ref=ref)
        arrival, slow = self._arrival, self._slow
        if index < len(arrival):
            return index
        if op is Op.DOT:
            rounds = (len(operands) // 2 - 1).bit_length()
            latency = self._latency[Op.MULTIPLY] + rounds * self._latency[Op.ADD]
            arrival.append(latency + max([arrival[each] for each in operands]))
            slow.append(all(slow[each] for each in operands))
        elif operands:
            a, b = operands[0], operands[-1]
            arrival.append(self._latency[op] + max(arrival[a], arrival[b]))
            slow.append(op is Op.SELDOM or (slow[a] and slow[b] and op is not Op.READ))
        else:
            arrival.append(0)
            slow.append(op is Op.CONSTANT or op is Op.PARAMETER)
            if op is Op.CONSTANT:
                self._value[index] = from_word(ref)
        return index

    def _constant(self, value: float) -> int:
        return self.emit(Op.CONSTANT, ref=to_word(value))

    def _add(self, a: int, b: int) -> int:
        if self._value.get(b) == 0:
            return a
        if self._value.get(a) == 0:
            return b
        if a in self.opposite and b in self.opposite:
            result = self.emit(Op.SUBTRACT, a, self.opposite[b])
            return self._pair(result, self.emit(Op.ADD, self.opposite[a], self.opposite[b]))
        if b in self.opposite:
            return self._difference(a, self.opposite[b])
        if a in self.opposite:
            return self._difference(b, self.opposite[a])
        return self.emit(Op.ADD, a, b)

    def _subtract(self, a: int, b: int) -> int:
        if self._value.get(b) == 0:
            return a
        if self._value.get(a) == 0:
            return self._negate(b)
        if b in self.opposite:
            return self._add(a, self.opposite[b])
        if a in self.opposite and b in self._value:
            return self._difference(self._negate(b), self.opposite[a])
        if a in self.opposite and a != b:
            return self._pair(self._difference(a, b), self.emit(Op.ADD, self.opposite[a], b))
        return self._difference(a, b)

    def _difference(self, a: int, b: int) -> int:
        return self._constant(0.0) if a == b else self.emit(Op.SUBTRACT, a, b)

    def _multiply(self, a: int, b: int) -> int:
        if a in self._value:
            a, b = b, a
        factor = self._value.get(b)
        if factor is None:
            return self._signed(Op.MULTIPLY, a, b)
        if factor == 0:
            return self._constant(0.0)
        if abs(factor) == 1:
            return a if factor > 0 else self._negate(a)
        if a in self.opposite:
            a, b = self.opposite[a], self._negate(b)
        return self.emit(Op.MULTIPLY, a, b)

    def _divide(self, a: int, b: int) -> int:
        if SMALLEST <= abs(divisor := self._value.get(b, 0.0)) <= LIMIT:
            return self._multiply(a, self._constant(1 / divisor))
        if a in self._value and b in self.opposite:
            a, b = self._negate(a), self.opposite[b]
        return self._signed(Op.DIVIDE, a, b)

    def _signed(self, op: Op, a: int, b: int) -> int:
        """A product or a quotient, through which an operand's sign passes."""
        if a not in self.opposite and b not in self.opposite:
            return self.emit(op, a, b)
        unsigned = self.emit(op, self.opposite.get(a, a), self.opposite.get(b, b))
        if a in self.opposite and b in self.opposite:
            return unsigned
        return self._pair(self.emit(op, a, b), unsigned)

    def _negate(self, a: int) -> int:
        if a in self._value:
            return self._constant(-self._value[a])
        if a in self.opposite:
            return self.opposite[a]
        op, operands, _ = self.nodes[a]
        if op is Op.SUBTRACT:
            return self._pair(self.emit(op, *operands[::-1]), a)
        if op in (Op.MULTIPLY, Op.DIVIDE) and any(each in self._value for each in operands):
            flipped = [self._negate(each) if each in self._value else each for each in operands]
            return self._pair(self.emit(op, *flipped), a)
        return self._pair(self.emit(Op.NEGATE, a), a)

    def _pair(self, node: int, cheaper_opposite: int) -> int:
        if cheaper_opposite not in self.opposite:
            self.opposite[node] = cheaper_opposite
        return node

    def _absolute(self, a: int) -> int:
        a = self.opposite.get(a, a)
        return a if self.nodes[a].op is Op.ABSOLUTE else self.emit(Op.ABSOLUTE, a)

    def _gate(self, op: Op, a: int, condition: int) -> int:
        if condition in self._value:
            passes = (self._value[condition] != 0) == (op is Op.GATE)
            return a if passes else self._constant(0.0)
        if self._value.get(a) == 0:
            return a
        result = self.emit(op, a, condition)
        if a in self.opposite:
            return self._pair(result, self.emit(op, self.opposite[a], condition))
        return result

    def _sum(self, terms: Sequence[int]) -> int:
        """Constants are added first, then the terms whose sum software can keep, then the rest."""
        constants = [each for each in terms if each in self._value]
        slow = [each for each in terms if self._slow[each] and each not in self._value]
        fast = [each for each in terms if not self._slow[each]]
        total = self._constant(0.0)
        for group in filter(None, (constants, slow, fast)):
            total = self._earliest_first([*group, total] if self._value.get(total) != 0 else group)
        return total

    def _earliest_first(self, terms: Sequence[int]) -> int:
        """Always adds the two terms that arrive first, which gives the earliest total."""
        heap = sorted(map(self._ready, terms))
        while len(heap) > 1:
            (_, a), (_, b) = heapq.heappop(heap), heapq.heappop(heap)
            heapq.heappush(heap, self._ready(self.apply(Op.ADD, (a, b))))
        return heap[0][1] if heap else self._constant(0.0)

    def _ready(self, term: int) -> tuple[int, int]:
        return self._arrival[self.opposite.get(term, term)], term

    def _dot(self, operands: Sequence[int]) -> int:
        """A DOT stays whole unless a product is trivial. Either way its tree is kept."""
        pairs = list(zip(operands[::2], operands[1::2], strict=True))
        trivial = any(self._value.get(each) in (0, 1, -1) for each in operands)
        if not trivial and not any(a in self._value and b in self._value for a, b in pairs):
            return self.emit(Op.DOT, *operands)
        products = [self.apply(Op.MULTIPLY, pair) for pair in pairs]
        return pairwise(products, lambda a, b: self.apply(Op.ADD, (a, b)))
