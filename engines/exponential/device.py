"""Where the matrices and the state live."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voltloom.engines.exponential.layout import BATCH, PANEL, Integers, Shape, aligned
from voltloom.model.statespace.exponentials import Matrix
from voltloom.program.formats import Floats


class Stored(NamedTuple):
    """Matrices on a device: for each, the addresses of its values, columns and starts."""

    addresses: Sequence[tuple[int, int, int]]
    arrays: object
    bytes: int


class Device:
    """The computer's own memory, in which the kernel does the products itself.

    `vectors` are the kernel's two, `bounds` their low and high ones, and `trace` a march's probes.
    """

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.vectors = self._allocate(2, shape.height)
        self.bounds = self._allocate(2, shape.height)
        self.trace = self._allocate(BATCH, shape.control)

    @property
    def memory_bytes(self) -> int:
        if not hasattr(os, "sysconf"):
            return 8 << 30
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")

    def store_dense(self, matrices: Floats) -> Stored:
        """Takes a stack of matrices, each of whole panels."""
        count, height, width = matrices.shape
        panels = aligned(count, height // PANEL, width, PANEL)
        panels[:] = matrices.reshape(count, -1, PANEL, width).swapaxes(2, 3)
        first, stride = panels.ctypes.data, 8 * height * width
        return Stored([(first + n * stride, 0, 0) for n in range(count)], panels, panels.nbytes)

    def store_sparse(self, matrix: Matrix) -> Stored:
        values, columns, starts = arrays = csr_arrays(matrix)
        addresses = values.ctypes.data, columns.ctypes.data, starts.ctypes.data
        return Stored([addresses], arrays, sum(each.nbytes for each in arrays))

    def fetch(self, present: int) -> None:
        """Brings one of the `vectors` up to date, stores and all."""

    def send(self, present: int) -> None:
        """Takes note of changes to the stores in one of the `vectors`."""

    def _allocate(self, *shape: int) -> Floats:
        return aligned(*shape)


class Remote(Device, ABC):
    """A device that does the products itself, when the kernel asks; see `kernel.products`."""

    @abstractmethod
    def march(self, matrix: Sequence[int], present: int, rows: int, steps: int) -> int:
        """Multiplies the first `rows` again and again, from one of the `vectors` into the other.

        Returns how many of the `steps` stayed within the bounds. It stops at one that does not.
        """

    @abstractmethod
    def blend(self, present: int, share: float) -> None:
        """Moves the stores this share of the way to those of the other vector."""


def csr_arrays(matrix: Matrix) -> tuple[Floats, Integers, Integers]:
    """None is empty, since an address of zero would mean that the matrix is dense."""
    columns = np.append(matrix.indices, 0).astype(np.int64)
    return np.append(matrix.data, 0.0), columns, matrix.indptr.astype(np.int64)
