"""Running a compiled program."""

from ctypes import CFUNCTYPE, c_int64, c_void_p

import numpy as np

from voltloom.engines.cpu.build import build
from voltloom.engines.cpu.scans import state_stride
from voltloom.engines.engine import Snapshot
from voltloom.engines.jit import Library
from voltloom.engines.software import SoftwareEngine
from voltloom.program.formats import Floats
from voltloom.program.graph import Program
from voltloom.program.ops import Op

OPERATIONS_PER_CALL = 100_000_000
"""Python sees Ctrl-C only between calls, so none is longer than some tens of milliseconds."""

_CACHE_LINE_BYTES = 64

_Run = CFUNCTYPE(c_int64, c_void_p, c_void_p, c_int64, c_int64, c_int64)


class CpuEngine(SoftwareEngine):
    """Runs a program as machine code, with the reference's bits. Other threads run meanwhile."""

    def __init__(self, program: Program) -> None:
        built = build(program)
        self._library = Library(built.source.tobytes().decode())
        self._run = _Run(self._library.address("run"))
        size = len(program.nodes) + len(program.states) + 10
        self._steps_per_call = 1 + OPERATIONS_PER_CALL // size
        self._parameters = {
            program.inputs[ref].name for op, _, ref in program.nodes if op is Op.PARAMETER
        }

        states, work = _aligned(2 * state_stride(len(built.states))), _aligned(len(built.work))
        work[:] = built.work.view(np.float64)
        memories = tuple(
            work[first:][: len(memory.initial)]
            for first, memory in zip(built.memories, program.memories, strict=True)
        )
        self._context = np.zeros(5, np.uint64)
        inputs = work[: len(program.inputs)]
        super().__init__(program, states[: len(built.states)], inputs, memories, built.states)
        self._arrays = (states, work, built.tape, self._clock)
        self._context[:-1] = [each.ctypes.data for each in self._arrays]
        self._address: int = self._context.ctypes.data

    def function(self) -> tuple[int, int]:
        """The address of one step as a C function, and its context, while this engine lives.

        `int64_t once(void *context, const double *inputs, double *outputs)` sets all the program's
        inputs, takes a step, and writes the outputs. It returns 1 if the step diverged, else 0.
        """
        return self._library.address("once"), self._address

    def set(self, name: str, value: float) -> None:
        if name in self._parameters:
            self._forget_kept_work()
        super().set(name, value)

    def restore(self, snapshot: Snapshot) -> None:
        self._forget_kept_work()
        super().restore(snapshot)

    def _forget_kept_work(self) -> None:
        self._context[-1] = 1

    def _advance(self, rows: Floats, every: int) -> None:
        total = len(rows) * every
        for done in range(0, total, self._steps_per_call):
            row, into_row = divmod(done, every)
            steps = min(self._steps_per_call, total - done)
            if self._run(self._address, rows[row:].ctypes.data, steps, every, every - into_row):
                self._check_states()


def _aligned(words: int) -> Floats:
    spare = np.zeros(words + _CACHE_LINE_BYTES // 8)
    return spare[-spare.ctypes.data % _CACHE_LINE_BYTES // 8 :][:words]
