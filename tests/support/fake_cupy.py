"""A stand-in for CuPy on NumPy, whose kernel does in Python what `gpu.cu` does on a device.

It tests the driver: layouts, arguments, and what crosses between host and device.
"""

import ctypes
from types import SimpleNamespace

import numpy as np

from voltloom.engines.exponential.layout import UNBOUNDED


class DeviceArray(np.ndarray):
    @property
    def data(self):
        return SimpleNamespace(ptr=self.ctypes.data)


def at(address, *shape, kind=ctypes.c_double):
    size = int(np.prod(shape))
    return np.ctypeslib.as_array((kind * size).from_address(address)).reshape(shape)


class FakeCupy:
    """Counts its `launches`, and the `transfers` of arrays to or from the device."""

    def __init__(self, devices=1, shared_bytes=1 << 16):
        self.launches = self.transfers = 0
        limits = {"MultiProcessorCount": 4, "MaxSharedMemoryPerBlockOptin": shared_bytes}
        self.cuda = SimpleNamespace(
            runtime=SimpleNamespace(getDeviceCount=lambda: devices),
            Device=lambda: SimpleNamespace(attributes=limits, mem_info=(1 << 32, 1 << 32)),
            get_current_stream=lambda: SimpleNamespace(synchronize=lambda: None),
            alloc_pinned_memory=bytearray,
        )

    def zeros(self, shape, dtype=np.float64):
        return np.zeros(shape, dtype).view(DeviceArray)

    def asarray(self, array):
        self.transfers += 1
        return np.array(array).view(DeviceArray)

    asnumpy = asarray

    def RawKernel(self, *_, **__):
        def launch(_grid, _block, arguments, shared_mem):
            self.launches += 1
            march(arguments[:3], *arguments[3:13], arguments[13:])

        return launch


def march(
    matrix, present, rows, steps, earlier, vectors, mirrors, bounds, trace, meeting, done, sizes
):
    height, probes, state_row, visible, width, pitch = sizes
    vectors, mirrors, bounds = (at(each, 2, height) for each in (vectors, mirrors, bounds))
    meeting, done = (at(each, 1, kind=ctypes.c_int64) for each in (meeting, done))
    assert meeting[0] == earlier, "the barrier would never open"
    low, high = np.where(np.arange(rows) < visible, bounds[:, :rows], [[-UNBOUNDED], [UNBOUNDED]])
    state = np.concatenate([mirrors[present, state_row:visible], vectors[present, visible:]])
    shown, step = min(rows, visible), 0
    while step < steps:
        result = vectors[1 - present, :rows] = product(matrix, rows, pitch, state[:width])
        mirrors[1 - present, :shown] = result[:shown]
        meeting[0] += 1
        if not np.all((low < result) & (result <= high)):
            break
        at(trace + 8 * step * probes, probes)[:] = result[:probes]
        step, present = step + 1, 1 - present
        state = vectors[present, state_row:].copy()
    done[0] = step


def product(matrix, rows, pitch, state):
    values, columns, starts = matrix
    if not columns:
        return at(values, rows, pitch)[:, : len(state)] @ state
    starts = at(starts, rows + 1, kind=ctypes.c_int64)
    terms = at(values, starts[-1]) * state[at(columns, starts[-1], kind=ctypes.c_int64)]
    return np.bincount(np.repeat(np.arange(rows), np.diff(starts)), terms, rows)
