"""What the kernel needs beyond plain Python: addresses, calls, and products in vector registers."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from llvmlite import ir
from numba.core.datamodel import models
from numba.extending import intrinsic, register_jitable, register_model

from voltloom.engines.exponential.layout import FIELDS, PANEL, RECORD, Integers
from voltloom.program.formats import Floats

# Numba's type hints do not fit the way it is extended.
types: Any = import_module("numba.core.types")
cgutils: Any = import_module("numba.core.cgutils")
_bits: Any = import_module("numba.cpython.unsafe.numbers")

leading_zeros: Callable[[int], int] = _bits.leading_zeros
trailing_zeros: Callable[[int], int] = _bits.trailing_zeros

OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}

_FLOATS, _INTEGERS = types.CPointer(types.float64), types.CPointer(types.int64)
_TYPES = {int: types.int64, float: types.float64, Floats: _FLOATS, Integers: _INTEGERS}
_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(ir.DoubleType(), PANEL)


class _RunType(types.Record):  # type: ignore[misc]
    """Numba's records can hold pointers, but it cannot tell NumPy so."""

    dtype = RECORD

    def __init__(self) -> None:
        fields = [
            (name, {"type": _TYPES[kind], "offset": 8 * number})
            for number, (name, kind) in enumerate(FIELDS.items())
        ]
        super().__init__(fields, RECORD.itemsize, aligned=True)
        self.name = "Run"  # or else every field is spelt out in the name of every function


register_model(_RunType)(models.RecordModel)


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """For a function that only compiled code calls. It can neither allocate nor raise."""
    register_jitable(**OPTIONS)(function)
    return function


def _primitive(typer: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(typer)


def _cast(target: Any) -> Callable[..., Any]:
    def code(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(target))

    return _primitive(lambda _, address: (target(types.int64), code))


floats_at, integers_at, run_at = _cast(_FLOATS), _cast(_INTEGERS), _cast(_RunType())


@_primitive
def beyond(_: Any, pointer: Any, count: Any) -> Any:
    """The rest of an array after so many words."""

    def code(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])

    return pointer(pointer, types.int64), code


@_primitive
def call(_: Any, address: Any, first: Any, second: Any, third: Any) -> Any:
    """Calls a C function of three integers or pointers, which returns an integer."""

    def code(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_WORD, [each.type for each in arguments[1:]])
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])

    return types.int64(types.int64, *map(types.unliteral, (first, second, third))), code


@_primitive
def panel_product(
    _: Any, matrix: Any, state: Any, width: Any, result: Any, low: Any, high: Any
) -> Any:
    """Multiplies a panel, which is stored by columns. True if the result is within its bounds."""

    def code(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        matrix, state, width, *others = arguments
        result, low, high = (builder.bitcast(each, _VECTOR.as_pointer()) for each in others)
        columns = builder.bitcast(matrix, _VECTOR.as_pointer())
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_VECTOR, [_VECTOR] * 3), f"llvm.fmuladd.v{PANEL}f64"
        )
        total = cgutils.alloca_once_value(builder, ir.Constant(_VECTOR, None))
        with cgutils.for_range(builder, width) as loop:
            column = builder.load(builder.gep(columns, [loop.index]), align=8)
            weight = _everywhere(builder, builder.load(builder.gep(state, [loop.index])))
            builder.store(builder.call(fused, [column, weight, builder.load(total)]), total)
        value = builder.load(total)
        builder.store(value, result, align=8)
        above = builder.fcmp_ordered(">", value, builder.load(low, align=8))
        below = builder.fcmp_ordered("<=", value, builder.load(high, align=8))
        inside = builder.bitcast(builder.and_(above, below), ir.IntType(PANEL))
        return builder.icmp_signed("==", inside, inside.type(-1))

    return types.boolean(_FLOATS, _FLOATS, types.int64, _FLOATS, _FLOATS, _FLOATS), code


def _everywhere(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.Constant(_VECTOR, None), value, _WORD(0))
    lanes = ir.Constant(ir.VectorType(ir.IntType(32), PANEL), None)
    return builder.shuffle_vector(first, first, lanes)
