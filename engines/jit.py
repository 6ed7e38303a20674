"""From LLVM IR to callable machine code, by way of a cache on disk."""

from __future__ import annotations

import hashlib
import os
import uuid
from contextlib import suppress
from pathlib import Path

from llvmlite import binding as llvm
from platformdirs import user_cache_path

CACHE_BYTES = 256 << 20
"""Past this size, the entries that were used longest ago are deleted."""

_SEAL_BYTES = hashlib.sha256().digest_size


class Library:
    """The machine code of one module, for this processor. It lives as long as this object."""

    def __init__(self, source: str) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        triple, processor, features = llvm.get_process_triple(), *_host()
        machine = llvm.Target.from_triple(triple).create_target_machine(
            cpu=processor, features=features, opt=2, reloc="pic", codemodel="small", jit=True
        )
        identity = f"{llvm.llvm_version_info} {triple} {processor} {features}\n{source}"
        entry = cache_folder() / f"{hashlib.sha256(identity.encode()).hexdigest()}.o"
        code = _fetch(entry)
        if code is None:
            module = llvm.parse_assembly(source)
            module.triple, module.data_layout = triple, str(machine.target_data)
            code = machine.emit_object(module)
            _keep(entry, code)
        self._linker = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        self._linker.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._linker.finalize_object()

    def address(self, function: str) -> int:
        return int(self._linker.get_function_address(function))


def cache_folder() -> Path:
    """Where machine code is kept: under `VOLTLOOM_CACHE`, or else the user's cache folder."""
    return Path(os.environ.get("VOLTLOOM_CACHE") or user_cache_path("voltloom")) / "cpu"


def _host() -> tuple[str, str]:
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system; the processor implies enough
        features = ""
    return llvm.get_host_cpu_name(), features


def _seal(entry: Path, code: bytes) -> bytes:
    return hashlib.sha256(entry.name.encode() + code).digest()


def _fetch(entry: Path) -> bytes | None:
    """The entry's code, unless it is missing or damaged."""
    try:
        data = entry.read_bytes()
    except OSError:
        return None
    seal, code = data[:_SEAL_BYTES], data[_SEAL_BYTES:]
    with suppress(OSError):
        os.utime(entry)
    return code if seal == _seal(entry, code) else None


def _keep(entry: Path, code: bytes) -> None:
    """Writes an entry whole or not at all. A cache that cannot be written only costs time."""
    draft = entry.with_suffix(f".{uuid.uuid4().hex}")
    with suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(_seal(entry, code) + code)
            draft.replace(entry)
        finally:
            draft.unlink(missing_ok=True)
        _trim(entry.parent)


def _trim(folder: Path) -> None:
    entries = [(path.stat(), path) for path in folder.glob("*.o")]
    size = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        size += status.st_size
        if size > CACHE_BYTES:
            path.unlink(missing_ok=True)
