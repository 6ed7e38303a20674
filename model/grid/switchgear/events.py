"""Timed events, as a study writes them."""

from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from voltloom.model.changes import Change
from voltloom.model.grid.switchgear.fault import AT_ONCE
from voltloom.model.grid.terminals import PHASES
from voltloom.model.tables import Seconds
from voltloom.program.tables import Table

_KEYS = {
    "fault": {"phases", "resistance", "angle", "position", "until"},
    "open": {"phases"},
    "close": {"phases"},
    "set": {"to"},
}


def _phases(text: str) -> str:
    letters = text.lower().replace("-", "")
    if not letters or not set(letters) <= set("abcg") or len(set(letters)) < len(letters):
        raise ValueError(f"{text!r} is not a choice of the letters a, b, c, and g for earth")
    return letters


Name = Annotated[str, AfterValidator(lambda name: name.strip().lower())]


class Event(Table):
    """One of `fault`, `open`, `close` and `set`, at a time.

    Contacts part or touch at that very time, with no operating time before it.
    """

    at: Seconds
    fault: Name | None = None
    open: Name | None = None
    close: Name | None = None
    set: Name | None = None
    phases: Annotated[str, AfterValidator(_phases)] | None = None
    resistance: Annotated[float, Field(ge=0)] = 0.0
    angle: float | None = None
    position: Annotated[float, Field(gt=0, lt=1)] | None = None
    until: Seconds | None = None
    to: float | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        kinds = [kind for kind in _KEYS if getattr(self, kind) is not None]
        if len(kinds) != 1:
            raise ValueError(f"an event needs exactly one of {', '.join(_KEYS)}")
        for key in sorted(self.model_fields_set - {"at", *_KEYS} - _KEYS[kinds[0]]):
            raise ValueError(f"{key!r} does not go with {kinds[0]!r}")
        if self.set is not None and self.to is None:
            raise ValueError("'set' needs a value, 'to'")
        if self.until is not None and self.until <= self.at:
            raise ValueError("'until' must be later than 'at'")
        if self.fault is not None and len(self.connections) < 2:
            raise ValueError("a fault joins two or more of a, b, c and g, such as 'ag'")
        if self.fault is None and "g" in (self.phases or ""):
            raise ValueError("a breaker's poles are a, b and c")
        return self

    @property
    def kind(self) -> str:
        """The key that says what it does."""
        return next(kind for kind in _KEYS if getattr(self, kind) is not None)

    @property
    def connections(self) -> str:
        """The phases of a fault, or the poles of a breaker."""
        return self.phases or (PHASES if self.fault is None else f"{PHASES}g")

    def fault_changes(self, point: str, later: Event | None) -> Iterator[Change]:
        """What makes this fault at its point. A `later` one there takes its place."""
        values = {f"fault({point}.{each})": float(each in self.connections) for each in "abcg"}
        if self.until is not None and (later is None or self.until < later.at):
            yield from (Change(self.until, name, 0.0) for name in values)
        values[f"resistance({point})"] = self.resistance
        values[f"inception({point})"] = AT_ONCE if self.angle is None else self.angle % 360
        yield from (Change(self.at, name, value) for name, value in values.items())
