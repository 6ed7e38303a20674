"""The operators and functions of SPICE expressions, on numbers and on signals alike."""

import math
import operator
from collections.abc import Callable, Mapping
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from voltloom.program import elementary
from voltloom.program.builder import Value, apply
from voltloom.program.elementary import divide, sign
from voltloom.program.errors import InputError
from voltloom.program.functions import (
    clamp,
    equal,
    floor,
    gate,
    less,
    less_equal,
    maximum,
    minimum,
    select,
    total,
    unless,
)
from voltloom.program.ops import Op


def add(*terms: Value) -> Value:
    return total(terms)


def multiply(*factors: Value) -> Value:
    return reduce(operator.mul, factors)


def _size(x: Value) -> Value:
    return apply(Op.ABSOLUTE, x)


def _truncated(x: Value) -> Value:
    return sign(x) * floor(_size(x))


def _power(base: Value, exponent: Value) -> Value:
    """A negative base keeps its sign under a whole exponent, and loses it under any other."""
    if isinstance(exponent, float) and exponent.is_integer():
        return elementary.power(base, exponent)
    if isinstance(exponent, float):
        return elementary.power(_size(base), exponent)
    return elementary.power(select(equal(floor(exponent), exponent), base, _size(base)), exponent)


def _signed_power(base: Value, exponent: Value) -> Value:
    return sign(base) * elementary.power(_size(base), exponent)


def _table(x: Value, *pairs: Value) -> Value:
    """Straight lines through (x, y) pairs, level beyond the first and the last."""
    if len(pairs) % 2:
        raise InputError("a table takes pairs of values")
    rises = [pairs[1]]
    for (left, low), (right, high) in pairwise(zip(pairs[::2], pairs[1::2], strict=True)):
        if isinstance(width := right - left, float) and width <= 0:
            raise InputError(f"a table's inputs must increase, but {right} follows {left}")
        rises.append((clamp(x, left, right) - left) * divide(high - low, width))
    return total(rises)


def _extended_table(x: Value, *pairs: Value) -> Value:
    """ngspice's `pwl`, whose first and last lines go on for ever."""
    within = _table(x, *pairs)
    before = minimum(x - pairs[0], 0.0) * divide(pairs[3] - pairs[1], pairs[2] - pairs[0])
    after = maximum(x - pairs[-2], 0.0) * divide(pairs[-1] - pairs[-3], pairs[-2] - pairs[-4])
    return within + before + after


class Function(NamedTuple):
    apply: Callable[..., Value]
    least: int = 1
    most: float = 1


def _binary(function: Callable[[Value, Value], Value]) -> Function:
    return Function(function, 2, 2)


_AS_THEY_ARE = "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp log log10 sqrt ceil"

FUNCTIONS: Mapping[str, Function] = {
    "+": _binary(operator.add),
    "-": _binary(operator.sub),
    "*": _binary(operator.mul),
    "/": _binary(divide),
    "%": _binary(lambda a, b: a - b * _truncated(divide(a, b))),
    "<": _binary(less),
    "<=": _binary(less_equal),
    ">": _binary(lambda a, b: less(b, a)),
    ">=": _binary(lambda a, b: less_equal(b, a)),
    "==": _binary(equal),
    **dict.fromkeys(["!=", "<>"], _binary(lambda a, b: 1.0 - equal(a, b))),
    **dict.fromkeys(["&&", "&"], _binary(lambda a, b: gate(gate(1.0, a), b))),
    **dict.fromkeys(["||", "|"], _binary(lambda a, b: 1.0 - unless(unless(1.0, a), b))),
    **dict.fromkeys(["**", "^", "pow"], _binary(_power)),
    **dict.fromkeys(["pwr", "pwrs"], _binary(_signed_power)),
    **dict.fromkeys(["if", "ternary_fcn"], Function(select, 3, 3)),
    **dict.fromkeys(["sgn", "sign"], Function(sign)),
    **dict.fromkeys(["u", "stp"], Function(lambda x: 0.5 + 0.5 * sign(x))),
    **{name: Function(getattr(elementary, name)) for name in _AS_THEY_ARE.split()},
    "!": Function(lambda x: unless(1.0, x)),
    "neg": Function(operator.neg),
    "abs": Function(_size),
    "ln": Function(elementary.log),
    "arctan": Function(elementary.atan),
    "atan2": _binary(elementary.atan2),
    "hypot": _binary(elementary.hypot),
    "sqr": Function(lambda x: x * x),
    "floor": Function(floor),
    "int": Function(_truncated),
    "nint": Function(elementary.nearest),
    "round": Function(lambda x: sign(x) * floor(_size(x) + 0.5)),
    "uramp": Function(lambda x: maximum(x, 0.0)),
    "u2": Function(lambda x: clamp(x, 0.0, 1.0)),
    "min": Function(lambda *values: reduce(minimum, values), 2, math.inf),
    "max": Function(lambda *values: reduce(maximum, values), 2, math.inf),
    "limit": Function(lambda x, a, b: clamp(x, minimum(a, b), maximum(a, b)), 3, 3),
    "table": Function(_table, 3, math.inf),
    "pwl": Function(_extended_table, 5, math.inf),
}


def builtin(name: str, count: int) -> Callable[..., Value]:
    """A function of `FUNCTIONS`, checked for this many arguments."""
    function = FUNCTIONS[name]
    if not function.least <= count <= function.most:
        more = " or more" if function.most > function.least else ""
        raise InputError(f"{name}() is given {count} arguments, but takes {function.least}{more}")
    return function.apply
