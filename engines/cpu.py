"""The compiled CPU engine."""

from ctypes import CFUNCTYPE, c_int64, c_void_p

import numpy as np

from voltloom.engines import cpu_code
from voltloom.engines.cpu_plan import plan
from voltloom.engines.engine import Snapshot
from voltloom.engines.jit import Library
from voltloom.engines.software import SoftwareEngine
from voltloom.program.expand import expand
from voltloom.program.formats import Floats, from_word
from voltloom.program.graph import Program
from voltloom.program.ops import Op
from voltloom.program.rewrite import prune

OPERATIONS_PER_CALL = 100_000_000
"""Python sees Ctrl-C only between calls, so none is longer than some tens of milliseconds."""

_Run = CFUNCTYPE(c_int64, *[c_void_p] * 4, *[c_int64] * 4)


class CpuEngine(SoftwareEngine):
    """Runs a program as machine code, with the reference's bits. Other threads run meanwhile."""

    def __init__(self, program: Program) -> None:
        planned = plan(prune(expand(program)))
        nodes = planned.program.nodes
        self._library = Library(cpu_code.module(planned))
        self._run = _Run(self._library.address(cpu_code.ENTRY))
        self._steps_per_call = 1 + OPERATIONS_PER_CALL // (len(nodes) + len(program.states) + 10)
        self._parameters = {program.inputs[ref].name for op, _, ref in nodes if op is Op.PARAMETER}
        self._stale = True

        buffers = np.zeros(2 * cpu_code.state_stride(len(program.states)))
        self._work = work = np.zeros(planned.words)
        for index, slot in planned.slots.items():
            if nodes[index].op is Op.CONSTANT:
                work[slot] = from_word(nodes[index].ref)
        memories = tuple(
            work[offset:][: len(memory.initial)]
            for offset, memory in zip(planned.memory_offsets, program.memories, strict=True)
        )
        states, inputs = buffers[: len(program.states)], work[: len(program.inputs)]
        super().__init__(program, states, inputs, memories)
        self._areas = (buffers.ctypes.data, work.ctypes.data, self._clock.ctypes.data)

    def set(self, name: str, value: float) -> None:
        self._stale |= name in self._parameters
        super().set(name, value)

    def restore(self, snapshot: Snapshot) -> None:
        self._stale = True
        super().restore(snapshot)

    def _advance(self, rows: Floats, every: int) -> None:
        total = len(rows) * every
        for done in range(0, total, self._steps_per_call):
            row, into_row = divmod(done, every)
            steps = min(self._steps_per_call, total - done)
            first_row = rows[row:].ctypes.data
            if self._run(*self._areas, first_row, steps, every, every - into_row, self._stale):
                self._check_states()
            self._stale = False
