"""The two ways in which Voltloom says no: bad input, and a check that fails."""

from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator


@dataclass(frozen=True)
class Place:
    """Where in a user's file something stands."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


class VoltloomError(Exception):
    """A failure whose message is complete without a traceback."""

    def __init__(self, cause: str, place: Place | None = None) -> None:
        super().__init__(cause, place)
        self.cause = cause
        self.place = place

    def __str__(self) -> str:
        return self.cause if self.place is None else f"{self.place}: {self.cause}"


class InputError(VoltloomError):
    """The input, or the way it was used, is wrong. Commands exit with status 2."""


class CheckError(VoltloomError):
    """The input was accepted, but its result fails a check. Commands exit with status 1."""


@contextmanager
def written_at(place: Place | None) -> Iterator[None]:
    """Gives this place to a complaint that has none."""
    try:
        yield
    except InputError as error:
        error.place = error.place or place
        raise


def is_slip(name: str, known: Iterable[str]) -> bool:
    """Whether a name is one of these, or so near to one that it was surely meant for it."""
    return bool(get_close_matches(name.lower(), [each.lower() for each in known], 1, 0.8))


def suggestion(name: str, known: Iterable[str]) -> str:
    """The tail of a message about an unknown name: the nearest known one, if any is near."""
    nearest = get_close_matches(name, list(known), n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""
