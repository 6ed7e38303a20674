"""Recognising the expressions that are weighted sums of voltages and currents."""

import operator
from collections.abc import Iterable, Sequence
from math import isfinite, prod

from voltloom.model.spice.formulas import Current, Operation, Term, Time, Voltage
from voltloom.model.spice.mathematics import add, multiply
from voltloom.program.elementary import divide

type Weights = dict[Voltage | Current | None, float]
"""Of nodes' voltages over ground, of currents, and under None the constant."""


def weights_of(term: Term) -> Weights | None:
    """None unless it is such a sum."""
    match term:
        case float():
            return {None: term}
        case Time():
            return None
        case Current():
            return {term: 1.0}
        case Voltage(node, reference):
            return _sum([(1.0, {Voltage(node): 1.0}), (-1.0, {Voltage(reference): 1.0})])
        case Operation():
            parts = []
            for scale, operand in _scaled_operands(term):
                if not isfinite(scale) or (weights := weights_of(operand)) is None:
                    return None
                parts.append((scale, weights))
            return _sum(parts) if parts else None


def _scaled_operands(operation: Operation) -> Sequence[tuple[float, Term]]:
    """What it is the sum of; nothing if it is not linear."""
    function, operands = operation.function, operation.operands
    varying = [each for each in operands if not isinstance(each, float)]
    if function in (operator.add, add):
        return [(1.0, each) for each in operands]
    if function is operator.sub:
        return [(1.0, operands[0]), (-1.0, operands[1])]
    if function is operator.neg:
        return [(-1.0, operands[0])]
    if function in (operator.mul, multiply) and len(varying) == 1:
        return [(prod(each for each in operands if isinstance(each, float)), varying[0])]
    if function is divide and isinstance(operands[1], float) and operands[1]:
        return [(1 / operands[1], operands[0])]
    return ()


def _sum(parts: Iterable[tuple[float, Weights]]) -> Weights:
    total: Weights = {}
    for scale, weights in parts:
        for key, weight in weights.items():
            total[key] = total.get(key, 0.0) + scale * weight
    return total
