"""PSS/E's free format: fields parted by commas or blanks, quoted text, and a slash as the end."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from voltloom.model.text import read_text
from voltloom.program.errors import InputError, Place

# PSS/E does not escape a quote within a name, as in 'O'NEIL' or 'KINGS' LYNN  '. So a quote closes
# a field only before a separator, and only if no odd quote stands before the next comma.
_FIELD = re.compile(
    r"""\s*(?:
        (?P<quote>['"]) (?P<quoted>.{0,200}?) (?P=quote) (?=[\s,/]|$) (?![^'",/]*(?P=quote)\s*,)
        | (?P<bare>[^\s,/'"]*)
    )\s*,?""",
    re.VERBOSE,
)
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([ED][+-]?\d+)?", re.IGNORECASE | re.ASCII)
_END_OF_FILE = "\x1a"  # DOS's mark


@dataclass(frozen=True)
class Line:
    """One line of a file, without its end."""

    text: str
    place: Place

    @property
    def is_comment(self) -> bool:
        return self.text.lstrip().startswith("@!")

    def split(self) -> tuple[list[str | None], bool]:
        """Its fields, with None for one left out between commas, and whether a slash ends them."""
        fields: list[str | None] = []
        text, at = self.text.strip(), 0
        while (found := _FIELD.match(text, at)) and found[0].strip():
            fields.append(found["quoted"].strip() if found["quote"] else found["bare"] or None)
            at = found.end()
        rest = text[at:].lstrip()
        if rest and not rest.startswith("/"):
            raise InputError(f"the quote at {rest[:16]} is not closed", self.place)
        return fields, bool(rest)


def read_lines(path: Path) -> Iterator[Line]:
    for number, text in enumerate(read_text(path).removesuffix(_END_OF_FILE).split("\n"), 1):
        yield Line(text, Place(str(path), number))


def as_number(text: str) -> float | None:
    """The value of a finite number as Fortran writes it, and None for anything else."""
    if not _NUMBER.fullmatch(text):
        return None
    value = float(text.upper().replace("D", "E"))
    return value if math.isfinite(value) else None


def as_identifier(text: str | None) -> str:
    """What tells a bus's units apart. PSS/E knows no lower case, and takes 1 for none."""
    return (text or "1").upper()
