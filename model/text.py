"""A user's file as text, however it was saved."""

from pathlib import Path

from charset_normalizer import from_bytes

from voltloom.program.errors import InputError, Place

MAX_FILE_BYTES = 32 << 20

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]
_ANY_MESS = 10.0  # comments in another code page look like noise, but do no harm


def read_text(path: Path, named_at: Place | None = None) -> str:
    """The file's text, with `\\n` ending each line. `named_at` is where another file names it."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}", named_at) from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MB", named_at)
    decoded = from_bytes(data, cp_isolation=_ENCODINGS, threshold=_ANY_MESS).best()
    if decoded is None:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252", named_at)
    return str(decoded).replace("\r\n", "\n").replace("\r", "\n")
