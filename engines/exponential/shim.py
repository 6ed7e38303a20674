"""A step program as one C function."""

from ctypes import c_void_p, cast

from voltloom.engines import cpu
from voltloom.engines.jit import Library

_SOURCE = """\
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
define i64 @once(ptr %context, ptr %inputs, ptr %outputs) {
%words = load [6 x ptr], ptr %context
%run = extractvalue [6 x ptr] %words, 0
%states = extractvalue [6 x ptr] %words, 1
%work = extractvalue [6 x ptr] %words, 2
%clock = extractvalue [6 x ptr] %words, 3
%own = extractvalue [6 x ptr] %words, 4
%size = extractvalue [6 x ptr] %words, 5
%bytes = ptrtoint ptr %size to i64
call void @llvm.memcpy.p0.p0.i64(ptr %own, ptr %inputs, i64 %bytes, i1 0)
%r = call i64 %run(ptr %states, ptr %work, ptr %clock, ptr %outputs, i64 1, i64 1, i64 1, i64 1)
ret i64 %r
}"""


class CpuEngine(cpu.CpuEngine):
    def function(self) -> tuple[int, int]:
        import numpy as np

        self._once = Library(_SOURCE)
        words = cast(self._run, c_void_p).value, *self._areas, self._inputs.ctypes.data
        self._context = np.array([*words, self._inputs.nbytes], np.int64)
        return self._once.address("once"), self._context.ctypes.data
