"""Prints the kernel as optimised LLVM IR, which calls nothing but the C library's mathematics."""

import re
from typing import Any

import numba
from llvmlite import binding as llvm

from voltloom.engines.exponential.kernel.native import OPTIONS
from voltloom.engines.exponential.kernel.stepping import advance


def optimised() -> str:
    compiled: Any = numba.njit("int64(int64, int64)", **OPTIONS)(advance)
    (result,) = compiled.overloads.values()
    module = llvm.parse_assembly(result.library.get_llvm_str())
    for function in module.functions:
        if function.name == result.fndesc.mangled_name:
            function.name = advance.__name__
        elif not function.is_declaration:
            function.linkage = "internal"
    machine = llvm.Target.from_default_triple().create_target_machine()
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2))
    passes.getModulePassManager().run(module, passes)
    source = str(module)
    assert not re.search(r"call .*@(numba|NRT|Py)", source), "the kernel needs Numba's run time"
    return source


if __name__ == "__main__":
    print(optimised())
