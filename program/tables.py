"""Checked TOML: what machine files and studies have in common."""

from __future__ import annotations

import tomllib
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from voltloom.program.errors import InputError, Place, suggestion


class Table(BaseModel):
    """A table of a TOML file. Python code makes one with the same keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


T = TypeVar("T", bound=Table)


def read_table(kind: type[T], text: str, place: Place) -> T:
    """The table that a file's text describes, or an error that names its first fault."""
    try:
        return kind.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise InputError(str(error), place) from None
    except ValidationError as error:
        raise InputError(_first_fault(error), place) from None


def _first_fault(error: ValidationError) -> str:
    # A misspelt key is also a missing one, and the misspelling is the better clue.
    fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        keys = [name for table in Table.__subclasses__() for name in table.model_fields]
        return f"unknown key {key!r}{suggestion(str(fault['loc'][-1]), keys)}"
    cause = fault["msg"].removeprefix("Value error, ")
    return f"{key}: {cause}" if key else cause
