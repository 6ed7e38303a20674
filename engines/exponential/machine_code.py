"""The kernel as machine code. Numba compiles it once, and is not even imported after that."""

import hashlib
import re
from collections.abc import Callable
from ctypes import CFUNCTYPE, byref, c_int32, c_int64, c_void_p
from functools import cache
from pathlib import Path

from llvmlite import binding as llvm

from voltloom.engines.cache import Entry
from voltloom.engines.jit import Library

_ENTRY = "advance"

# Numba's calling convention puts the places for the result and for an exception first.
_Numba = CFUNCTYPE(c_int32, c_void_p, c_void_p, c_int64, c_int64)


@cache
def kernel() -> Callable[[int, int], int]:
    """`advance` of `kernel.stepping`. Other threads run meanwhile."""
    folder = Path(__file__).parent
    digest = hashlib.sha256()
    for path in (folder / "layout.py", *sorted(folder.glob("kernel/*.py"))):
        digest.update(path.read_bytes())
    tools = llvm.llvm_version_info, llvm.get_host_cpu_name()
    entry = Entry("kernel", f"{digest.hexdigest()} {tools}")
    if (source := entry.read()) is None:
        entry.write(source := _compile().encode())
    library = Library(source.decode())
    function = _Numba(library.address(_ENTRY))

    def advance(run: int, steps: int, _keep: Library = library) -> int:
        status, exception = c_int64(), c_int64()
        function(byref(status), byref(exception), run, steps)
        return status.value

    return advance


def _compile() -> str:
    """Optimised LLVM IR, which calls nothing but the C library's mathematics."""
    import numba

    from voltloom.engines.exponential.kernel.native import OPTIONS
    from voltloom.engines.exponential.kernel.stepping import advance

    compiled = numba.njit("int64(int64, int64)", **OPTIONS)(advance)
    (result,) = compiled.overloads.values()
    source: str = result.library.get_llvm_str().replace(result.fndesc.mangled_name, _ENTRY)
    assert not re.search(r"call .*@(numba|NRT|Py)", source), "the kernel needs Numba's run time"
    return source
