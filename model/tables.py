"""The kinds of value that a study's tables hold."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from voltloom.model.units import parse_time
from voltloom.program.errors import InputError


def _seconds(value: object) -> object:
    try:
        return parse_time(value) if isinstance(value, str) else value
    except InputError as error:
        raise ValueError(error.cause) from None


Seconds = Annotated[float, BeforeValidator(_seconds), Field(ge=0, strict=True)]
"""A number of seconds, or text such as "25us"."""
