"""The little of MATLAB that a case file uses: numbers and matrices assigned to names.

Any other statement could change the data, as the code that converts ohms and kilowatts at the
end of some case files does, so it is refused.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from voltloom.program.errors import InputError, Place

_STRING = r"""'(?:[^'\n]|'')*'|"[^"\n]*\""""
_BLOCK_COMMENT = r"^[ \t]*[%#]\{[ \t]*$(?s:.*?)(?:^[ \t]*[%#]\}[ \t]*$|\Z)"
_NOT_CODE = re.compile(rf"{_BLOCK_COMMENT}|[%#].*|(?P<more>\.\.\.).*|(?P<text>{_STRING})", re.M)

_NUMBER = re.compile(r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[eEdD][+-]?\d+)?|[Ii]nf|NaN|nan)", re.A)
_STATEMENT = re.compile(
    rf"""(?: function\b.* | end(?:function)? | return
         | (?:\w+\.)? (?P<name>[\w.]+) [ \t]*=\s*
           (?: \[(?P<matrix>[^\[\]=]*)\] | \{{[^{{}}]*\}} | '' | (?P<scalar>{_NUMBER.pattern}) )
         ) [^\S\n]* (?:[;\n]|\Z)""",
    re.VERBOSE,
)
_BETWEEN_STATEMENTS = re.compile(r"[\s;]*")
_ASSIGNMENT = re.compile(r"(?P<target>[\w.]+)\s*=\s*(?:(?P<open>\[[^\[\]=]*+(?!\]))|[\d.])")


@dataclass(frozen=True)
class Row:
    """One row of a matrix."""

    values: tuple[float, ...]
    place: Place


def read_matrices(text: str, file: str) -> dict[str, tuple[Row, ...]]:
    """The numeric assignments, each under its field's name. A number is a matrix of one."""
    code = _NOT_CODE.sub(_blanked, text)
    matrices = {}
    position, line = 0, 1
    while (start := _next_statement(code, position)) < len(code):
        line += code.count("\n", position, start)
        statement = _STATEMENT.match(code, start)
        if statement is None:
            raise InputError(_why_not_data(code, start), Place(file, line))
        if (kind := statement.lastgroup) in ("matrix", "scalar"):
            first = line + code.count("\n", start, statement.start(kind))
            matrices[statement["name"]] = _matrix(statement[kind], file, first)
        position = statement.end()
        line += code.count("\n", start, position)
    return matrices


def _blanked(match: re.Match[str]) -> str:
    """Empties a string or a comment, keeping the count of lines."""
    return "''" if match["text"] else match["more"] or "\n" * match[0].count("\n")


def _next_statement(code: str, position: int) -> int:
    gap = _BETWEEN_STATEMENTS.match(code, position)
    return gap.end() if gap else position


def _why_not_data(code: str, start: int) -> str:
    statement = code[start : start + 60].partition("\n")[0].strip()
    match _ASSIGNMENT.match(code, start):
        case None:
            return (
                f"{statement!r} is MATLAB code, which is not run and may convert the data; "
                "load the case in MATPOWER and write it again with savecase"
            )
        case assignment if assignment["open"]:
            return f"the matrix {assignment['target']} has no closing ']'"
        case assignment:
            return f"the value of {assignment['target']} is not a plain number: {statement!r}"


def _matrix(body: str, file: str, first_line: int) -> tuple[Row, ...]:
    rows = tuple(_rows(body, file, first_line))
    for row in rows:
        if len(row.values) != len(rows[0].values):
            raise InputError(
                f"this row has {len(row.values)} columns, but the one on line "
                f"{rows[0].place.line} has {len(rows[0].values)}",
                row.place,
            )
    return rows


def _rows(body: str, file: str, first_line: int) -> Iterator[Row]:
    pending = ""
    for number, line in enumerate(body.split("\n"), first_line):
        pending += line.removesuffix("...") + " "
        if line.endswith("..."):
            continue
        place = Place(file, number)
        for row in pending.split(";"):
            if words := row.replace(",", " ").split():
                yield Row(tuple(_number(word, place) for word in words), place)
        pending = ""


def _number(word: str, place: Place) -> float:
    if not _NUMBER.fullmatch(word):
        raise InputError(f"{word!r} is not a number", place)
    return float(word.lower().replace("d", "e"))
