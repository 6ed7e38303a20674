"""Images as files: one for each memory, in the formats that FPGA tools read, and a manifest."""

import hashlib
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from voltloom.program.errors import InputError, Place
from voltloom.sched.image import Image, Symbol, SymbolKind, stores
from voltloom.sched.machine import Machine

MANIFEST = "manifest.json"


def _digits(words: Sequence[int], width: int) -> list[str]:
    count = -(-width // 4)
    return [f"{word:0{count}X}" for word in words]


def _mem(words: Sequence[int], width: int) -> str:
    return "\n".join(_digits(words, width)) + "\n"


def _mif(words: Sequence[int], width: int) -> str:
    head = f"DEPTH = {len(words)};\nWIDTH = {width};\nADDRESS_RADIX = HEX;\nDATA_RADIX = HEX;\n"
    rows = (f"{address:X} : {word};\n" for address, word in enumerate(_digits(words, width)))
    return f"{head}CONTENT\nBEGIN\n{''.join(rows)}END;\n"


def _coe(words: Sequence[int], width: int) -> str:
    vector = ",\n".join(_digits(words, width))
    return f"memory_initialization_radix=16;\nmemory_initialization_vector=\n{vector};\n"


def _intel_hex(words: Sequence[int], width: int) -> str:
    """One record for each word, addressed by word, as Quartus expects."""
    size, lines = -(-width // 8), []
    for address, word in enumerate(words):
        record = bytes([size]) + address.to_bytes(2) + bytes(1) + word.to_bytes(size)
        lines.append(f":{record.hex().upper()}{-sum(record) & 0xFF:02X}\n")
    return "".join(lines) + ":00000001FF\n"


class FileFormat(NamedTuple):
    """A writer, and a pattern that finds each word in what it writes."""

    write: Callable[[Sequence[int], int], str]
    word_pattern: str


FORMATS = {
    "mem": FileFormat(_mem, r"^(\w+)$"),
    "mif": FileFormat(_mif, r" : (\w+);$"),
    "coe": FileFormat(_coe, r"^(\w+)[,;]$"),
    "hex": FileFormat(_intel_hex, r"^:\w{6}00(\w+)\w\w$"),
}


class _File(BaseModel):
    name: str
    memory: str
    width: int
    depth: int
    words_used: int
    address: int
    sha256: str


class _Value(BaseModel):
    name: str
    kind: SymbolKind
    memory: str
    word: int
    words: int
    address: int


class _Manifest(BaseModel):
    format_version: Literal[1]
    format: Literal["mem", "mif", "coe", "hex"]
    machine_hash: str
    cycles_per_step: int
    period_cycles: int
    files: list[_File]
    values: list[_Value]
    outputs: list[str]
    machine: Machine


def check_format(name: str) -> None:
    if name not in FORMATS:
        raise InputError(f"unknown format {name!r}; the formats are {', '.join(FORMATS)}")


def image_files(image: Image, file_format: str = "mem") -> dict[str, str]:
    """The text of each file by name. The manifest comes last, and should be written last."""
    check_format(file_format)
    texts, files = {}, []
    for store in image.stores.values():
        words, name = image.contents[store.name], f"{store.name}.{file_format}"
        padded = (*words, *[0] * (store.depth - len(words)))
        texts[name] = FORMATS[file_format].write(padded, store.width)
        shape = {"width": store.width, "depth": store.depth, "words_used": len(words)}
        place = {"name": name, "memory": store.name, "address": store.address}
        files.append({**place, **shape, "sha256": _sha256(texts[name])})
    manifest = {
        "format_version": 1,
        "format": file_format,
        "machine_hash": image.machine.digest,
        "cycles_per_step": image.cycles,
        "period_cycles": image.period,
        "files": files,
        "values": [{**each._asdict(), "address": image.address(each)} for each in image.symbols],
        "outputs": image.outputs,
        "machine": image.machine,
    }
    return texts | {MANIFEST: _Manifest.model_validate(manifest).model_dump_json(indent=1) + "\n"}


def read_image(folder: str | Path) -> Image:
    """The image in a folder that `voltloom compile` or `export` wrote. Damage is refused."""
    path = Path(folder, MANIFEST)
    try:
        manifest = _Manifest.model_validate_json(_read(path))
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"not a manifest that this version reads: {'.'.join(map(str, fault['loc']))}"
        raise InputError(f"{cause} {fault['msg']}", Place(str(path))) from None
    files = {each.memory: each for each in manifest.files}
    if manifest.machine.digest != manifest.machine_hash or set(files) != set(
        stores(manifest.machine)
    ):
        raise InputError("the manifest does not match its machine", Place(str(path)))
    contents = {}
    for memory, file in files.items():
        path = Path(folder, f"{memory}.{manifest.format}")
        text = _read(path)
        if _sha256(text) != file.sha256:
            raise InputError(
                "the file is damaged: its hash is not the manifest's", Place(str(path))
            )
        digits = re.findall(FORMATS[manifest.format].word_pattern, text, re.MULTILINE)
        contents[memory] = tuple(int(each, 16) for each in digits[: file.words_used])
    symbols = (Symbol(**value.model_dump(exclude={"address"})) for value in manifest.values)
    return Image(manifest.machine, contents, tuple(symbols), tuple(manifest.outputs))


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", Place(str(path))) from None


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
