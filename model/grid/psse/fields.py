"""PSS/E's free format: fields parted by commas or blanks, quoted text, and a slash as the end."""

import math
import re
from collections.abc import Collection, Iterator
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
_LARGEST = 1e30  # so that no product of a few fields overflows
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


class Record:
    """A line whose fields go by name. One that is left out takes the default that is asked for."""

    def __init__(self, what: str, layout: str, line: Line, more: tuple[Record, ...] = ()) -> None:
        self._what = what
        self._fields = dict(zip(layout.split(), line.split()[0], strict=False))
        self.place = line.place
        self.more = more

    def text(self, field: str) -> str:
        return self._fields.get(field) or ""

    def number(self, field: str, default: float | None = 0.0) -> float:
        """With a default of None, the field must be given."""
        if (text := self._fields.get(field)) is None:
            if default is None:
                raise self.error(f"{field} is missing")
            return default
        if (value := as_number(text)) is None:
            raise self.error(f"{field} must be a number, not {text!r}")
        if abs(value) > _LARGEST:
            raise self.error(f"{field} is out of range: {text}")
        return value

    def pair(self, real: str, imaginary: str) -> complex:
        return complex(self.number(real), self.number(imaginary))

    def positive(self, field: str, default: float) -> float:
        """Files write 0 where they mean the default."""
        if (value := self.number(field)) and value < 1 / _LARGEST:
            raise self.error(f"{field} must be positive, not {value:g}")
        return value or default

    def whole(self, field: str, default: int | None = 0) -> int:
        if (value := self.number(field, default)) % 1:
            raise self.error(f"{field} must be a whole number, not {value:g}")
        return int(value)

    def code(self, field: str, allowed: Collection[int] = (0, 1), default: int = 1) -> int:
        if (value := self.whole(field, default)) not in allowed:
            *others, last = allowed
            choices = f"{', '.join(map(str, others))} or {last}"
            raise self.error(f"{field} must be {choices}, not {value}")
        return value

    def bus(self, field: str, known: Collection[int]) -> int:
        """A minus sign marks the metered end of a branch, which changes nothing here."""
        if (number := abs(self.whole(field, None))) not in known:
            raise InputError(f"there is no bus {number}", self.place)
        return number

    def error(self, cause: str) -> InputError:
        return InputError(f"this {self._what}'s {cause}", self.place)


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
