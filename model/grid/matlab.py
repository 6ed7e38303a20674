"""The little of MATLAB that a case file uses: matrices assigned to names, and some arithmetic.

Any other statement could change the data, so it is refused.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voltloom.program.errors import InputError, Place

_STRING = r"""'(?:[^'\n]|'')*'|"[^"\n]*\""""
_BLOCK_COMMENT = r"^[ \t]*[%#]\{[ \t]*$(?s:.*?)(?:^[ \t]*[%#]\}[ \t]*$|\Z)"
_NOT_CODE = re.compile(rf"{_BLOCK_COMMENT}|[%#].*|(?P<more>\.\.\.).*|(?P<text>{_STRING})", re.M)

_NUMBER = re.compile(r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[eEdD][+-]?\d+)?|[Ii]nf|NaN|nan)", re.A)
_STATEMENT = re.compile(
    rf"""(?: function\b.* | end(?:function)? | (?P<last>return)
         | (?P<name>[\w.]++) [ \t]*=(?>(?:\s|\.\.\.)*)
           (?: \[(?P<matrix>[^\[\]=]*+)\] | \{{[^{{}}]*+\}} | '' | (?P<scalar>{_NUMBER.pattern}) )
         ) [^\S\n]*+ (?:[;\n]|\Z)
       | (?P<unclosed>[\w.]++) \s*=\s*\[ [^\[\]=]*+ (?!\])
       | (?P<code> (?:\.\.\.\n|[^;\s]) (?>(?:\.\.\.\n|[^;\n])*) )""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Row:
    """One row of a matrix."""

    values: tuple[float, ...]
    place: Place


def read_matrices(text: str, file: str) -> dict[str, tuple[Row, ...]]:
    """Each numeric variable as the file leaves it, such as `mpc.bus`. A number is one row."""
    code = _NOT_CODE.sub(_blanked, text)
    variables: dict[str, NDArray[np.float64]] = {}
    places: dict[str, list[Place]] = {}
    position, line = 0, 1
    for statement in _STATEMENT.finditer(code):
        line += code.count("\n", position, statement.start())
        position, place = statement.start(), Place(file, line)
        match statement.lastgroup:
            case "last":
                break
            case "unclosed":
                raise InputError(f"the matrix {statement['unclosed']} has no closing ']'", place)
            case "code":
                _execute(statement["code"], variables, place)
            case "matrix" | "scalar" as kind:
                first = line + code.count("\n", position, statement.start(kind))
                rows = _matrix(statement[kind], file, first)
                variables[statement["name"]] = np.array([row.values for row in rows], ndmin=2)
                places[statement["name"]] = [row.place for row in rows]
    return {name: _placed(array, places.get(name, []), file) for name, array in variables.items()}


def _blanked(match: re.Match[str]) -> str:
    """Empties a string or a comment, keeping the count of lines."""
    return "''" if match["text"] else match["more"] or "\n" * match[0].count("\n")


def _execute(code: str, variables: dict[str, NDArray[np.float64]], place: Place) -> None:
    from voltloom.model.grid.arithmetic import execute

    statement = " ".join(code.replace("...", " ").split())
    try:
        execute(statement, variables)
    except InputError as error:
        raise InputError(
            f"cannot read {statement[:60]!r}: {error.cause}; "
            "if MATPOWER loads the case, write it again with savecase",
            place,
        ) from None


def _placed(array: NDArray[np.float64], places: list[Place], file: str) -> tuple[Row, ...]:
    if len(places) != len(array):
        places = [Place(file)] * len(array)
    rows = zip(array.tolist(), places, strict=True)
    return tuple(Row(tuple(values), place) for values, place in rows if values)


def _matrix(body: str, file: str, first_line: int) -> tuple[Row, ...]:
    rows = tuple(_rows(body, file, first_line))
    for usual, _ in Counter(len(row.values) for row in rows).most_common(1):
        for row in rows:
            if len(row.values) != usual:
                cause = f"this row has {len(row.values)} columns, but others have {usual}"
                raise InputError(cause, row.place)
    return rows


def _rows(body: str, file: str, first_line: int) -> Iterator[Row]:
    pending = ""
    for number, line in enumerate(body.split("\n"), first_line):
        pending += line.removesuffix("...") + " "
        if line.endswith("..."):
            continue
        place = Place(file, number)
        for row in pending.split(";"):
            # Where blanks part the columns, a comma between digits is a decimal comma.
            by_blanks = "," not in row or (re.search(r"\d\s+[-\d]", row) and ", " not in row)
            if words := (row if by_blanks else row.replace(",", " ")).split():
                yield Row(tuple(_number(word, place) for word in words), place)
        pending = ""


def _number(word: str, place: Place) -> float:
    if not _NUMBER.fullmatch(word):
        raise InputError(f"{word!r} is not a number", place)
    return float(word.lower().replace("d", "e"))
