"""The operations that Python has no operator for.

Each takes signals or plain numbers. Given numbers alone it returns a number, so one expression
serves both in a step and for working out an initial condition.
"""

from collections.abc import Iterable, Sequence

from voltloom.program.builder import Signal, Value, apply
from voltloom.program.ops import Op


def less(a: Value, b: Value) -> Value:
    """1.0 if `a < b`, else 0.0."""
    return apply(Op.LESS, a, b)


def less_equal(a: Value, b: Value) -> Value:
    """1.0 if `a <= b`, else 0.0."""
    return apply(Op.LESS_EQUAL, a, b)


def equal(a: Value, b: Value) -> Value:
    """1.0 if `a == b`, else 0.0."""
    return apply(Op.EQUAL, a, b)


def minimum(a: Value, b: Value) -> Value:
    return apply(Op.MINIMUM, a, b)


def maximum(a: Value, b: Value) -> Value:
    return apply(Op.MAXIMUM, a, b)


def clamp(x: Value, low: Value, high: Value) -> Value:
    return minimum(maximum(x, low), high)


def floor(x: Value) -> Value:
    return apply(Op.FLOOR, x)


def gate(x: Value, condition: Value) -> Value:
    """`x` if the condition is not zero, else 0. Unlike a product, it stops an infinity."""
    return apply(Op.GATE, x, condition)


def unless(x: Value, condition: Value) -> Value:
    """`x` if the condition is zero, else 0."""
    return apply(Op.UNLESS, x, condition)


def select(condition: Value, if_true: Value, if_false: Value) -> Value:
    """One of two values. Both are always computed."""
    return gate(if_true, condition) + unless(if_false, condition)


def seldom(x: Value) -> Value:
    """Marks `x` as seldom changing, like a switch state.

    Software redoes the work that depends only on such values and on parameters when one of them
    changes, not in every step. The bits are the same either way.
    """
    return apply(Op.SELDOM, x)


def total(terms: Iterable[Value]) -> Value:
    """A sum that the optimiser may re-associate, so that late terms are added last."""
    listed = list(terms)
    for term in listed:
        if isinstance(term, Signal):
            return term.builder.apply(Op.SUM, *listed)
    return sum(listed, 0.0)


def pairwise_sum(terms: Sequence[Value]) -> Value:
    """The summation tree of `dot`: neighbours are added, round by round, until one is left."""
    while len(terms) > 1:
        pairs = [a + b for a, b in zip(terms[::2], terms[1::2], strict=False)]
        terms = [*pairs, *terms[2 * len(pairs) :]]
    return terms[0] if terms else 0.0


def dot(row: Iterable[Value], vector: Iterable[Value]) -> Value:
    """A scalar product with a fixed summation tree. It stays one node until it is scheduled."""
    pairs = list(zip(row, vector, strict=True))
    operands = [factor for pair in pairs for factor in pair]
    for operand in operands:
        if isinstance(operand, Signal):
            return operand.builder.apply(Op.DOT, *operands)
    return pairwise_sum([a * b for a, b in pairs])


def matvec(matrix: Iterable[Iterable[Value]], vector: Sequence[Value]) -> list[Value]:
    """The `dot` of each row with the vector."""
    return [dot(row, vector) for row in matrix]
