"""Compiling the search to machine code, once.

Left to itself, Numba optimises each function and makes machine code of it, and does both again
within each of its callers. Here only the entry gets that, which takes a third of the time.
"""

# Numba's extension interface is only partly typed.
# mypy: disable-error-code="assignment, call-overload, misc, no-untyped-call"

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba import types
from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, Flags, compile_extra
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from voltloom.sched.machine import DRAIN_CYCLES, OVERWRITE_LEAD, STORE_LATENCY

_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class _PlainCompiler(CompilerBase):
    """For code without closures, exceptions or array expressions."""

    def define_pipelines(self) -> list[Any]:
        passes = PassManager("plain")
        for each in _PASSES:
            passes.add_pass(each)
        passes.finalize()
        return [passes]


class _Part(JITCodeLibrary):
    """One function's LLVM code, left as it is. An entry links all the parts that it reaches."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True


@functools.cache
def _compile_part(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    flags = Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.error_model = "numpy"
    contexts = cpu_target.typing_context, cpu_target.target_context
    part = _Part(cpu_target.target_context.codegen(), function.__name__)
    return compile_extra(*contexts, function, arguments, None, flags, {}, part, _PlainCompiler)


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """For a function that only compiled code calls. It cannot allocate, so counts no references."""

    class Call(AbstractTemplate):
        key = function

        def generic(self, arguments: Any, _: Any) -> Any:
            return _compile_part(function, tuple(map(types.unliteral, arguments))).signature

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        part = _compile_part(function, signature.args)
        context.add_linking_libs([part.library, *part.library._linking_libraries])
        return context.call_internal(builder, part.fndesc, signature, arguments)

    infer_global(function, types.Function(Call))
    lower_builtin(function, types.VarArg(types.Any))(call)
    return function


def entry[Function: Callable[..., Any]](function: Function) -> Function:
    """For a function that Python calls.

    Numba caches it beside this package or, if that is read-only, in the user's cache folder. It
    would not notice a change to another file that the function draws on, so the cache's name
    carries a hash of them all.
    """
    digest = hashlib.sha256(repr((DRAIN_CYCLES, OVERWRITE_LEAD, STORE_LATENCY)).encode())
    for path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    function.__qualname__ += f"_{digest.hexdigest()[:16]}"
    try:
        return cast("Function", numba.njit(cache=True, no_cfunc_wrapper=True)(function))
    except RuntimeError:  # no folder is writable
        return cast("Function", numba.njit(no_cfunc_wrapper=True)(function))
