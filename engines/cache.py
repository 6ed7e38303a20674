"""A cache on disk that can be damaged, deleted or read-only at no cost but time."""

import hashlib
import os
import uuid
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

CACHE_BYTES = 256 << 20
"""Past this size, the entries of a kind that were used longest ago are deleted."""

_SEAL_BYTES = hashlib.sha256().digest_size


def cache_root() -> Path:
    """The folder that `VOLTLOOM_CACHE` names, or else Voltloom's own in the user's cache."""
    return Path(os.environ.get("VOLTLOOM_CACHE") or user_cache_path("voltloom"))


class Entry:
    """The cached bytes of one kind that follow from `identity`, which must hold all they need."""

    def __init__(self, kind: str, identity: str) -> None:
        self._path = cache_root() / kind / f"{hashlib.sha256(identity.encode()).hexdigest()}.bin"

    def read(self) -> bytes | None:
        """The content, unless it is missing or damaged."""
        try:
            data = self._path.read_bytes()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(self._path)
        seal, content = data[:_SEAL_BYTES], data[_SEAL_BYTES:]
        return content if seal == self._seal(content) else None

    def write(self, content: bytes) -> None:
        """Stores the content whole, or not at all."""
        draft = self._path.with_suffix(f".{uuid.uuid4().hex}")
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(self._seal(content) + content)
                draft.replace(self._path)
            finally:
                draft.unlink(missing_ok=True)
            _trim(self._path.parent)

    def _seal(self, content: bytes) -> bytes:
        return hashlib.sha256(self._path.name.encode() + content).digest()


def _trim(folder: Path) -> None:
    entries = [(path.stat(), path) for path in folder.glob("*.bin")]
    size = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        size += status.st_size
        if size > CACHE_BYTES:
            path.unlink(missing_ok=True)
