"""What all dynamic models share: PSS/E's names, in the order of a DYR record."""

from dataclasses import dataclass, field, fields
from typing import Self

from voltloom.model.controls import Saturation
from voltloom.model.grid.psse.dyr import DynamicRecord
from voltloom.model.notices import warn
from voltloom.program.errors import InputError, Place


@dataclass(frozen=True)
class Model:
    """Times are in seconds, and the rest is per unit on the machine's rating."""

    place: Place | None = field(default=None, kw_only=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        self.check()

    @classmethod
    def of(cls, record: DynamicRecord) -> Self:
        wanted = [each.name.upper() for each in fields(cls) if not each.kw_only]
        if len(record.values) != len(wanted):
            cause = f"needs {len(wanted)} values, not {len(record.values)}: {' '.join(wanted)}"
            raise InputError(f"{record.model} {cause}", record.place)
        return cls(*record.values, place=record.place)

    @property
    def label(self) -> str:
        return type(self).__name__.upper()

    def check(self) -> None:
        """Refuses values that the model cannot run with."""

    def require(self, condition: bool, cause: str) -> None:
        if not condition:
            raise InputError(f"{self.label}: {cause}", self.place)

    def require_positive(self, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            self.require(value > 0, f"{name.upper()} must be positive, not {value:g}")

    def remark(self, text: str) -> None:
        warn(f"{self.label}: {text}", self.place)

    def curve(self, first: tuple[float, float], second: tuple[float, float]) -> Saturation:
        """The saturation through two points, each a level and its factor."""
        try:
            saturation = Saturation.through(first, second)
        except InputError as error:
            raise InputError(f"{self.label}: {error.cause}", self.place) from None
        if not saturation and (all(first) or all(second)):
            self.remark("one saturation point is 0, so as in PSS/E there is no saturation")
        return saturation

    def lead(self, lead: str, lag: str) -> tuple[float, float]:
        """The times of a lead-lag, by their names. With no lag, the block is bypassed."""
        lead_s, lag_s = getattr(self, lead), getattr(self, lag)
        if lead_s and not lag_s:
            self.remark(f"{lead.upper()} has no effect, because {lag.upper()} is 0")
        return (lead_s, lag_s) if lag_s else (0.0, 0.0)
