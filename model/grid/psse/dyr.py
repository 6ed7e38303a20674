"""PSS/E dynamics files: records of `BUS 'MODEL' ID values /`, whatever the model means."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from voltloom.model.grid.psse.fields import as_identifier, as_number, read_lines
from voltloom.program.errors import InputError, Place

_TOGGLES = ("TOGGLE", "TOGGLER")


@dataclass(frozen=True)
class DynamicRecord:
    """One model of one unit. `values` are its ICONs and then its CONs, as the file lists them."""

    bus: int
    model: str
    identifier: str
    values: tuple[float, ...]
    place: Place | None = None


@dataclass(frozen=True)
class Toggle:
    """ANDES's `Line 'Toggle' Line_8 2.0 /`: a device leaves service, or returns to it."""

    kind: str
    device: str
    time_s: float
    place: Place | None = None


@dataclass(frozen=True)
class Dynamics:
    """All of a DYR file, in its order."""

    records: tuple[DynamicRecord, ...] = ()
    toggles: tuple[Toggle, ...] = ()
    place: Place | None = None


class _Field(NamedTuple):
    text: str | None
    place: Place


def read_dyr(path: Path) -> Dynamics:
    """The file's records. Whoever binds them to models refuses those that it does not know."""
    records, toggles = [], []
    for fields in _statements(path):
        first, place = fields[0]
        model = (fields[1].text or "").upper() if fields[1:] else ""
        if first is None or not model[:1].isalpha() or len(fields) < 3:
            raise InputError("a record must start with BUS 'MODEL' ID", place)
        if model in _TOGGLES:
            toggles.append(_toggle(first, fields[2:], place))
        else:
            records.append(_record(first, model, fields[2:], place))
    if not records and not toggles:
        raise InputError("this is not a DYR file: it holds no record", Place(str(path)))
    return Dynamics(tuple(records), tuple(toggles), Place(str(path)))


def _statements(path: Path) -> Iterator[list[_Field]]:
    """The fields up to each slash, over as many lines as it takes."""
    fields: list[_Field] = []
    for line in read_lines(path):
        if line.is_comment:
            continue
        texts, ended = line.split()
        if fields and texts[:1] == [None]:  # the comma that follows the line before
            del texts[0]
        fields += (_Field(text, line.place) for text in texts)
        if ended and fields:
            yield fields
            fields = []
    if fields:
        raise InputError("the file ends before this record's closing /", fields[0].place)


def _record(bus: str, model: str, fields: Sequence[_Field], place: Place) -> DynamicRecord:
    if model.startswith("USR"):
        name = fields[1].text if fields[1:] else model
        raise InputError(f"the user-written model {name} ({model}) is not simulated", place)
    if not (number := as_number(bus)) or not number.is_integer() or number < 0:
        raise InputError(f"{model} must stand at a bus's number, not at {bus!r}", place)
    values = tuple(_value(model, count, field) for count, field in enumerate(fields[1:], 1))
    return DynamicRecord(int(number), model, as_identifier(fields[0].text), values, place)


def _toggle(kind: str, fields: Sequence[_Field], place: Place) -> Toggle:
    if len(fields) != 2 or not fields[0].text:
        raise InputError("a toggle reads like Line 'Toggle' Line_8 2.0 /", place)
    if (time_s := _value("Toggle", 1, fields[1])) < 0:
        raise InputError(f"a toggle's time must not be negative, as {time_s:g} is", place)
    return Toggle(kind, fields[0].text, time_s, place)


def _value(model: str, count: int, field: _Field) -> float:
    if field.text is None:
        raise InputError(f"value {count} of {model} is left out", field.place)
    # Blank quotes are a second unit's identifier where there is no second unit, as in IEEEG1.
    if (value := as_number(field.text or "0")) is None:
        hint = "; is a / missing before it?" if field.text[0].isalpha() else ""
        cause = f"value {count} of {model} must be a number, not {field.text!r}"
        raise InputError(cause + hint, field.place)
    return value
