"""Expressions whose names are resolved: numbers, or functions of the circuit's present values."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from voltloom.model.forms import Context
from voltloom.program.builder import Value
from voltloom.program.errors import InputError

MAX_EXPRESSION_DEPTH = 150
MAX_EXPRESSION_OPERATIONS = 20_000


@dataclass(frozen=True)
class Time:
    def __call__(self, now: Context) -> Value:
        return now.time


@dataclass(frozen=True)
class Voltage:
    node: str
    reference: str = "0"

    def __call__(self, now: Context) -> Value:
        return now.v(self.node, self.reference)


@dataclass(frozen=True)
class Current:
    element: str

    def __call__(self, now: Context) -> Value:
        return now.i(self.element)


@dataclass(frozen=True)
class Operation:
    """A function of terms. `depth` and `size` count the operations at and below it."""

    function: Callable[..., Value]
    operands: tuple[Term, ...]
    depth: int = field(default=0, repr=False)
    size: int = field(default=0, repr=False)

    def __call__(self, now: Context) -> Value:
        return self.function(*[x if isinstance(x, float) else x(now) for x in self.operands])


type Term = float | Time | Voltage | Current | Operation


def operate(function: Callable[..., Value], *operands: Term) -> Term:
    """A function of terms, worked out at once if they are all numbers."""
    # Trying it here, with NaN for what is unknown, refuses a bad table while its card is at hand.
    value = function(*(x if isinstance(x, float) else math.nan for x in operands))
    if isinstance(value, float) and all(isinstance(x, float) for x in operands):
        return value
    nested = [operand for operand in operands if isinstance(operand, Operation)]
    depth = 1 + max((operation.depth for operation in nested), default=0)
    size = 1 + sum(operation.size for operation in nested)
    require_within_limits(depth, size)
    return Operation(function, operands, depth, size)


def readings(term: Term) -> Iterator[Time | Voltage | Current]:
    """What a term reads of the circuit."""
    if isinstance(term, Operation):
        for operand in term.operands:
            yield from readings(operand)
    elif not isinstance(term, float):
        yield term


def require_within_limits(depth: int, size: int) -> None:
    if depth > MAX_EXPRESSION_DEPTH:
        raise InputError(f"an expression is nested more than {MAX_EXPRESSION_DEPTH} deep")
    if size > MAX_EXPRESSION_OPERATIONS:
        raise InputError(f"an expression has more than {MAX_EXPRESSION_OPERATIONS:,} operations")
