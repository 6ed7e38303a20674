"""The operations of a step program, and their meaning."""

from collections.abc import Callable, Mapping
from enum import Enum, StrEnum, auto

import numpy as np

from voltloom.program.formats import EXPONENT_MASK, FRACTION_BITS, Floats


class Op(Enum):
    """What a node of the graph computes from its operands `a` and `b`."""

    __hash__ = object.__hash__  # an Enum's own is written in Python, and every pass leans on it

    CONSTANT = auto()
    STATE = auto()  # the value stored by the step before
    PARAMETER = auto()  # set from outside, seldom
    INPUT = auto()  # set from outside, as often as every step

    ADD = auto()
    SUBTRACT = auto()
    LESS = auto()  # 1.0 or 0.0, like the next two
    LESS_EQUAL = auto()
    EQUAL = auto()
    MINIMUM = auto()  # a if a < b else b
    MAXIMUM = auto()  # a if a > b else b
    GATE = auto()  # a if b != 0 else +0
    UNLESS = auto()  # a if b == 0 else +0
    FLOOR = auto()
    NEGATE = auto()
    ABSOLUTE = auto()
    EXPONENT = auto()  # 2**52 plus the exponent field of a
    POWER = auto()  # the word whose exponent field is the low 11 bits of a; all else zero
    SELDOM = auto()  # a itself, with a hint that it seldom changes, as a switch state does

    MULTIPLY = auto()
    DIVIDE = auto()

    READ = auto()  # the word of a memory that the low bits of a address
    WRITE = auto()  # stores b there when the step ends; has no value

    SUM = auto()  # any number of terms, from the left; the optimiser may choose another order
    DOT = auto()  # a0 b0 + a1 b1 + ... over operands (a0, b0, a1, b1, ...), summed pairwise


class OperatorKind(StrEnum):
    """The kinds of pipelined operator that carry out the scalar operations."""

    ADD = "add"
    MULTIPLY = "mul"
    DIVIDE = "div"
    TABLE = "table"


def _exponent(a: Floats) -> Floats:
    field = (a.view(np.uint64) >> FRACTION_BITS) & EXPONENT_MASK
    return field.astype(np.float64) + 2.0**FRACTION_BITS


def _power(a: Floats) -> Floats:
    return ((a.view(np.uint64) & EXPONENT_MASK) << FRACTION_BITS).view(np.float64)


BINARY: Mapping[Op, Callable[[Floats, Floats], Floats]] = {
    Op.ADD: np.add,
    Op.SUBTRACT: np.subtract,
    Op.LESS: lambda a, b: (a < b).astype(np.float64),
    Op.LESS_EQUAL: lambda a, b: (a <= b).astype(np.float64),
    Op.EQUAL: lambda a, b: (a == b).astype(np.float64),
    Op.MINIMUM: lambda a, b: np.where(a < b, a, b),
    Op.MAXIMUM: lambda a, b: np.where(a > b, a, b),
    Op.GATE: lambda a, b: np.where(b != 0, a, 0.0),
    Op.UNLESS: lambda a, b: np.where(b == 0, a, 0.0),
    Op.MULTIPLY: np.multiply,
    Op.DIVIDE: np.divide,
}

UNARY: Mapping[Op, Callable[[Floats], Floats]] = {
    Op.FLOOR: np.floor,
    Op.NEGATE: np.negative,
    Op.ABSOLUTE: np.abs,
    Op.EXPONENT: _exponent,
    Op.POWER: _power,
    Op.SELDOM: np.positive,
}

ARITHMETIC: Mapping[Op, Callable[..., Floats]] = {**BINARY, **UNARY}
"""The definition of each scalar operation. Every engine and the hardware must match it."""

LEAVES = frozenset({Op.CONSTANT, Op.STATE, Op.PARAMETER, Op.INPUT})
COMMUTATIVE = frozenset({Op.ADD, Op.MULTIPLY, Op.EQUAL})

OPERATOR_KIND: Mapping[Op, OperatorKind] = {
    **dict.fromkeys(ARITHMETIC, OperatorKind.ADD),
    Op.MULTIPLY: OperatorKind.MULTIPLY,
    Op.DIVIDE: OperatorKind.DIVIDE,
    Op.READ: OperatorKind.TABLE,
    Op.WRITE: OperatorKind.TABLE,
}


def evaluate(op: Op, *operands: float) -> float:
    """One scalar operation on plain numbers."""
    with np.errstate(all="ignore"):
        return float(ARITHMETIC[op](*(np.array([x], np.float64) for x in operands))[0])
