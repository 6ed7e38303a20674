"""Passing a named tuple of arrays by its address, in compiled code.

Numba would pass every word of every array's description to every call. With a board's twenty
arrays, that doubles the time to compile and slows the calls.
"""

# Numba's extension interface is only partly typed.
# mypy: disable-error-code="no-untyped-call, override, untyped-decorator"

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model


class _Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Reference({target.instance_class.__name__})")


register_model(_Reference)(models.OpaqueModel)


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:
        return reference.target[reference.target.fields.index(name)]


@lower_getattr_generic(_Reference)
def _load_field(context: Any, builder: Any, reference: _Reference, address: Any, name: str) -> Any:
    whole = builder.bitcast(address, context.get_value_type(reference.target).as_pointer())
    index = reference.target.fields.index(name)
    return builder.load(cgutils.gep_inbounds(builder, whole, 0, index))


@intrinsic
def by_reference(_: Any, target: Any) -> Any:
    """Has the fields of `target`, until the caller returns. Only `compiled` code may read them."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(cgutils.alloca_once_value(builder, arguments[0]), cgutils.voidptr_t)

    return _Reference(target)(target), generate
