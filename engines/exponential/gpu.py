"""The matrices and the stores on an NVIDIA GPU, by way of CuPy.

The kernel on the CPU still takes every decision. It sees the guards, the probes and the inputs,
which the GPU writes to pinned memory, and it is consulted at corners and switchings.
"""

import math
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import numpy as np

from voltloom.engines.exponential.device import Remote, Stored, csr_arrays
from voltloom.engines.exponential.layout import Shape, whole_panels
from voltloom.model.statespace.exponentials import Matrix
from voltloom.program.errors import InputError
from voltloom.program.formats import Floats

SOURCE = files(__package__) / "gpu.cu"
OPTIONS = ("--std=c++17",)

THREADS = 1024
_PARTS = 4  # as in the source
_STATIC_SHARED_BYTES = 1024


def require_gpu() -> Any:
    """CuPy, if it is installed and has a device."""
    try:
        import cupy
    except ImportError:
        raise InputError("the gpu engine needs CuPy; install voltloom[gpu]") from None
    try:
        count = cupy.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        raise InputError(f"the gpu engine found no GPU ({error}); use --engine cpu") from None
    if not count:
        raise InputError("the gpu engine found no GPU; use --engine cpu")
    return cupy


class Gpu(Remote):
    """CuPy's current device. `products` counts those that it has worked out."""

    def __init__(self, shape: Shape) -> None:
        self._cupy = cupy = require_gpu()
        super().__init__(shape)
        self.products = 0
        self._pitch = whole_panels(shape.width)
        self._vectors = cupy.zeros((2, shape.height))
        self._meeting, self._done = cupy.zeros(2, np.int64), self._allocate(1).view(np.int64)
        self._stream = cupy.cuda.get_current_stream()

        limits = cupy.cuda.Device().attributes
        self._blocks = limits["MultiProcessorCount"]
        rows = -(-shape.height // self._blocks)
        self._shared_bytes = 8 * (self._pitch + _PARTS * rows)
        most_bytes = limits["MaxSharedMemoryPerBlockOptin"] - _STATIC_SHARED_BYTES
        if rows > THREADS or self._shared_bytes > most_bytes:
            raise InputError(f"this GPU's shared memory cannot hold {shape.width:,} states")
        self._kernel = cupy.RawKernel(
            SOURCE.read_text(), "march", OPTIONS, enable_cooperative_groups=True
        )
        self._kernel.max_dynamic_shared_size_bytes = most_bytes
        self._arguments = (
            self._vectors.data.ptr,
            *(each.ctypes.data for each in (self.vectors, self.bounds, self.trace)),
            *(self._meeting.data.ptr, self._done.ctypes.data),
            *(shape.height, shape.control, shape.state, shape.stores, shape.width, self._pitch),
        )

    @property
    def memory_bytes(self) -> int:
        return int(self._cupy.cuda.Device().mem_info[0])

    def store_dense(self, matrices: Floats) -> Stored:
        stack = self._cupy.zeros((*matrices.shape[:2], self._pitch))
        stack[:, :, : self.shape.width] = self._cupy.asarray(matrices)
        return Stored([(each.data.ptr, 0, 0) for each in stack], stack, stack.nbytes)

    def store_sparse(self, matrix: Matrix) -> Stored:
        values, columns, starts = arrays = [self._cupy.asarray(a) for a in csr_arrays(matrix)]
        addresses = values.data.ptr, columns.data.ptr, starts.data.ptr
        return Stored([addresses], arrays, sum(each.nbytes for each in arrays))

    def fetch(self, present: int) -> None:
        stores = present, slice(self.shape.stores, None)
        self.vectors[stores] = self._cupy.asnumpy(self._vectors[stores])

    def send(self, present: int) -> None:
        self._vectors[present] = self._cupy.asarray(self.vectors[present])
        self._stream.synchronize()

    def march(self, matrix: Sequence[int], present: int, rows: int, steps: int) -> int:
        arguments = *matrix, present, rows, steps, self.products, *self._arguments
        self._kernel((self._blocks,), (THREADS,), arguments, shared_mem=self._shared_bytes)
        self._stream.synchronize()
        done = int(self._done[0])
        self.products += min(done + 1, steps)
        return done

    def blend(self, present: int, share: float) -> None:
        now = self._vectors[present]
        now += share * (self._vectors[1 - present] - now)

    def _allocate(self, *shape: int) -> Floats:
        size = math.prod(shape)
        memory = self._cupy.cuda.alloc_pinned_memory(8 * max(size, 1))
        array = np.frombuffer(memory, np.float64, size).reshape(shape)
        array[:] = 0.0
        return array
