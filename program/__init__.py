"""The step program: operations, number format, target and optimiser.

The sine, the square root and their kin are in `voltloom.program.elementary`.
"""

from voltloom.program.builder import Builder, Signal, StateSignal, Table, Value
from voltloom.program.errors import CheckError, InputError, Place, VoltloomError
from voltloom.program.expand import expand
from voltloom.program.formats import NumberFormat
from voltloom.program.functions import (
    clamp,
    dot,
    equal,
    floor,
    gate,
    less,
    less_equal,
    matvec,
    maximum,
    minimum,
    seldom,
    select,
    total,
    unless,
)
from voltloom.program.graph import Program
from voltloom.program.ops import Op
from voltloom.program.optimise import optimise
from voltloom.program.target import DEFAULT_TARGET, Target

__all__ = [
    "DEFAULT_TARGET",
    "Builder",
    "CheckError",
    "InputError",
    "NumberFormat",
    "Op",
    "Place",
    "Program",
    "Signal",
    "StateSignal",
    "Table",
    "Target",
    "Value",
    "VoltloomError",
    "clamp",
    "dot",
    "equal",
    "expand",
    "floor",
    "gate",
    "less",
    "less_equal",
    "matvec",
    "maximum",
    "minimum",
    "optimise",
    "seldom",
    "select",
    "total",
    "unless",
]
