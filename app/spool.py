"""Tables that may outgrow memory. A long one goes to a nameless file, mapped read-only."""

import mmap
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from voltloom.engines.cache import cache_root
from voltloom.program.errors import InputError
from voltloom.program.formats import Floats

MEMORY_BYTES = 64 << 20
"""The most that one table keeps in memory."""

BLOCK_VALUES = 1 << 16


class Spool:
    """Rows that are only ever added to, so that an earlier `rows` stays valid."""

    def __init__(self, columns: int) -> None:
        self._held = np.empty((0, columns))
        self._file: BinaryIO | None = None
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def __del__(self) -> None:
        if self._file:
            self._file.close()

    @property
    def rows(self) -> Floats:
        if self._file is None or not self._count:
            return self._held[: self._count]
        self._file.flush()
        mapped = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        return np.ndarray((self._count, self._held.shape[1]), np.float64, mapped)

    def reserve(self, count: int) -> None:
        """Makes room for so many rows in all, or refuses."""
        earlier, columns = self._held[: self._count], self._held.shape[1]
        if 8 * count * columns > MEMORY_BYTES:
            folder = _folder()
            _check_disk(folder, count - self._count, columns)
            if self._file is None:
                self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
                self._file.write(earlier.data)
                self._held = np.empty((0, columns))
        elif count > len(self._held) and self._file is None:
            self._held = np.empty((max(count, 2 * self._count), columns))
            self._held[: self._count] = earlier

    def append(self, rows: Floats) -> None:
        if self._file:
            self._file.write(np.ascontiguousarray(rows).data)
        else:
            self._held[self._count : self._count + len(rows)] = rows
        self._count += len(rows)


def blocks(*tables: Floats, rows: int | None = None) -> Iterator[tuple[Floats, ...]]:
    """The same stretch of each table in turn. What has been passed is let out of memory."""
    rows = rows or 1 + BLOCK_VALUES // max(sum(each[:1].size for each in tables), 1)
    for start in range(0, len(tables[0]), rows):
        yield tuple(each[start : start + rows] for each in tables)
        for each in tables:
            _release(each)


def is_spooled(table: Floats) -> bool:
    return _mapping(table) is not None


def _mapping(table: object) -> mmap.mmap | None:
    while isinstance(table, np.ndarray):
        table = table.base
    return table if isinstance(table, mmap.mmap) else None


def _release(table: Floats) -> None:
    if (mapped := _mapping(table)) is not None and hasattr(mmap, "MADV_DONTNEED"):
        mapped.madvise(mmap.MADV_DONTNEED)


def _folder() -> Path:
    """The cache's, since the usual temporary folder is often in memory itself."""
    with suppress(OSError):
        cache_root().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache_root()).close()
        return cache_root()
    return Path(tempfile.gettempdir())


def _check_disk(folder: Path, rows: int, columns: int) -> None:
    if (needed := 8 * rows * columns) > shutil.disk_usage(folder).free:
        raise InputError(
            f"{rows:.3g} rows would take {needed / 1e9:.3g} GB, more than is free in {folder}; "
            "use --every, a longer step, an earlier stop or fewer probes"
        )
