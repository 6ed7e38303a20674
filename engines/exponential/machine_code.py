"""The kernel as machine code. Numba compiles it once, and is not even imported after that."""

import hashlib
import os
import subprocess
import sys
from ctypes import CFUNCTYPE, byref, c_int32, c_int64, c_void_p
from functools import cache
from pathlib import Path

from llvmlite import binding as llvm

from voltloom.engines.cache import Entry
from voltloom.engines.jit import Library

# Numba's calling convention puts the places for the result and for an exception first.
_Numba = CFUNCTYPE(c_int32, c_void_p, c_void_p, c_int64, c_int64)


class Kernel:
    """Calls `kernel.stepping.advance`. Other threads run meanwhile."""

    def __init__(self, source: str) -> None:
        self._library = Library(source)
        self._function = _Numba(self._library.address("advance"))

    def __call__(self, run: int, steps: int) -> int:
        status, exception = c_int64(), c_int64()
        self._function(byref(status), byref(exception), run, steps)
        return status.value


@cache
def kernel() -> Kernel:
    folder, digest = Path(__file__).parent, hashlib.sha256()
    for path in (folder / "layout.py", *sorted(folder.glob("kernel/*.py"))):
        digest.update(path.read_bytes())
    entry = Entry(
        "kernel", f"{digest.hexdigest()} {llvm.llvm_version_info} {llvm.get_process_triple()}"
    )
    if (source := entry.read()) is None:
        entry.write(source := _compile())
    return Kernel(source.decode())


def _compile() -> bytes:
    """In a process of its own, whose Numba can be told not to optimise each function apart.

    That halves the time, and its memory is not left to the run.
    """
    settings = os.environ | {"NUMBA_OPT": "0", "NUMBA_DISABLE_JIT": "0"}
    command = [sys.executable, "-P", "-m", f"{__package__}.kernel"]
    return subprocess.run(command, env=settings, stdout=subprocess.PIPE, check=True).stdout
