"""Checked TOML: what machine files and studies have in common."""

import re
import tomllib
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from voltloom.program.errors import InputError, Place, suggestion

type Keys = Sequence[str | int]
"""The way to a value: a key for each table, and an index for each array."""

_MOST_LINES_SEARCHED = 20_000
_LONGEST_VALUE_LINES = 200

_CAUSES = {
    "missing": "this key is required",
    **dict.fromkeys(("model_type", "dict_type"), "expected a table"),
    **dict.fromkeys(("tuple_type", "list_type"), "expected a list in [ ], or tables under [[ ]]"),
}


class Table(BaseModel):
    """A table of a TOML file. Python code makes one with the same keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def read_table[T: Table](kind: type[T], text: str, place: Place) -> T:
    """The table that a file's text describes, or an error that names its first fault."""
    content = parse_toml(text, place)
    return check_table(kind, content, lambda keys: Place(place.file, line_of(text, keys)))


def parse_toml(text: str, place: Place) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{error}{_quoting_hint(text, str(error))}", place) from None
    except RecursionError, ValueError:
        raise InputError("a value is too long, or nested too deeply", place) from None


def check_table[T: Table](
    kind: type[T], content: Mapping[str, Any], locate: Callable[[Keys], Place | None]
) -> T:
    """The table with this content. `locate` says where the keys of a fault were written."""
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the better clue.
        fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    keys = _written(content, fault["loc"], missing=fault["type"] == "missing")
    name = ".".join(map(str, keys))
    if fault["type"] == "extra_forbidden":
        tables = _tables_at(kind, keys[:-1])
        known = [each.alias or key for table in tables for key, each in table.model_fields.items()]
        hint = (
            suggestion(str(keys[-1]).lower(), known) or f"; the keys there are {', '.join(known)}"
        )
        raise InputError(f"unknown key {name!r}{hint}", locate(keys))
    cause = _CAUSES.get(fault["type"], fault["msg"].removeprefix("Value error, "))
    written = keys[:-1] if fault["type"] == "missing" else keys
    raise InputError(f"{name}: {cause}" if name else cause, locate(written))


def line_of(text: str, keys: Keys) -> int | None:
    """Where the statement begins that gives these keys a value.

    `tomllib` keeps no positions, so this finds the shortest beginning of the text that has them.
    """
    lines = text.split("\n")
    if not keys or len(lines) > _MOST_LINES_SEARCHED:
        return None

    def has_begun(line: int) -> bool:
        for end in range(line, line + _LONGEST_VALUE_LINES):
            with suppress(tomllib.TOMLDecodeError):
                return holds(tomllib.loads("\n".join([*lines[:end], ""])), keys)
        raise LookupError

    with suppress(LookupError):
        line = bisect_left(range(len(lines) + 1), True, key=has_begun)
        return line if line <= len(lines) else None
    return None


def holds(content: object, keys: Keys) -> bool:
    """Whether there is a value at these keys. A key with dots may be written as several."""
    wanted = ".".join(map(str, keys)).lower()
    for key, value in entries(content):
        if wanted == (name := str(key).lower()):
            return True
        if wanted.startswith(f"{name}.") and holds(value, [wanted[len(name) + 1 :]]):
            return True
    return False


def entries(content: object) -> Iterator[tuple[str | int, Any]]:
    """A table's keys or an array's indices, each with its value."""
    if isinstance(content, Mapping):
        yield from content.items()
    elif isinstance(content, list):
        yield from enumerate(content)


def _quoting_hint(text: str, message: str) -> str:
    where = re.search(r"at line (\d+)", message)
    line = text.split("\n")[int(where[1]) - 1] if where else ""
    bare = re.fullmatch(r"[^=]+=\s*+(?!true|false)([\w.]*[^\W\d][\w.]*)\s*+(#.*)?", line[:200])
    return f'; text needs quotes: "{bare[1]}"' if bare and "overwrite" not in message else ""


def _written(content: object, location: Keys, *, missing: bool) -> Keys:
    """A fault's location, less the names of types that pydantic puts into it."""
    keys = []
    for key in location[:-1] if missing else location:
        if key in (values := dict(entries(content))):
            keys.append(key)
            content = values[key]
    return (*keys, location[-1]) if missing else keys


def _tables_at(kind: type[Table], keys: Keys) -> list[type[Table]]:
    """The kinds of table that can stand at these keys. Those that are no field are names."""
    tables = [kind]
    for key in keys:
        fields = [table.model_fields[key] for table in tables if key in table.model_fields]
        tables = [each for field in fields for each in _tables_in(field.annotation)] or tables
    return tables


def _tables_in(annotation: object) -> list[type[Table]]:
    if arguments := get_args(annotation):
        return [table for each in arguments for table in _tables_in(each)]
    return [annotation] if isinstance(annotation, type) and issubclass(annotation, Table) else []
