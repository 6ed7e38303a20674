"""Expressions as they are written, before their names mean anything."""

from functools import cache, lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple

from voltloom.model.units import is_number, parse_number
from voltloom.program.errors import InputError

if TYPE_CHECKING:
    from lark import Lark

MAX_EXPRESSION_CHARACTERS = 20_000


class Reading(NamedTuple):
    """`v(a)`, `v(a,b)` or `i(R1)`."""

    kind: str
    names: tuple[str, ...]


class Call(NamedTuple):
    """A function or an operator, by its name or symbol."""

    function: str
    arguments: tuple[Syntax, ...]


type Syntax = float | str | Reading | Call
"""A `str` is a parameter's name, in lower case."""


@lru_cache(maxsize=4096)
def parse(text: str) -> Syntax:
    """A number or an expression, bare or within braces or quotes."""
    bare = text.strip("{}'\" ")
    if is_number(bare):
        return parse_number(bare)
    if bare.isidentifier():
        return bare.lower()
    if len(text) > MAX_EXPRESSION_CHARACTERS:
        raise InputError(f"an expression is over {MAX_EXPRESSION_CHARACTERS:,} characters long")
    if bare.replace(",", ".", 1) != bare and is_number(bare.replace(",", ".", 1)):
        return parse_number(bare)  # refused there, as a decimal comma
    return _parse_expression(text)


def _parse_expression(text: str) -> Syntax:
    from lark import UnexpectedInput, UnexpectedToken

    code = text.strip('"')
    while "'" in code:
        code = code.replace("'", "(", 1).replace("'", ")", 1)
    try:
        syntax: Syntax = _parser().parse(code)  # type: ignore[assignment]
    except UnexpectedInput as error:
        shown = text if len(text) < 70 else f"{text[:66]}..."
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            raise InputError(f"the expression {shown} ends too soon") from None
        rest = code[error.pos_in_stream :][:20]
        raise InputError(f"cannot read the expression {shown} from {rest!r}") from None
    return syntax


@cache
def _parser() -> Lark:
    """Built on first use: a netlist of plain numbers and names never needs it."""
    from lark import Lark

    grammar = files(__package__).joinpath("expression.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", transformer=_Rules())


class _Rules:
    """What each rule of the grammar builds from its parts."""

    def number(self, parts: tuple[str]) -> Syntax:
        return parse_number(str(parts[0]))

    def name(self, parts: tuple[str]) -> Syntax:
        return parts[0].lower()

    def reading(self, parts: tuple[str]) -> Syntax:
        kind = parts[0][0].lower()
        names = tuple(parts[0].partition("(")[2][:-1].replace(",", " ").split())
        if not 1 <= len(names) <= (2 if kind == "v" else 1):
            raise InputError(f"{parts[0]} is not v(node), v(node,node) or i(element)")
        return Reading(kind, names)

    def call(self, parts: tuple[str, *tuple[Syntax, ...]]) -> Syntax:
        return Call(parts[0].lower(), tuple(parts[1:]))

    def choose(self, parts: tuple[Syntax, Syntax, Syntax]) -> Syntax:
        return Call("if", tuple(parts))

    def binary(self, parts: tuple[Syntax, str, Syntax]) -> Syntax:
        return Call(str(parts[1]), (parts[0], parts[2]))

    def unary(self, parts: tuple[str, Syntax]) -> Syntax:
        return parts[1] if parts[0] == "+" else Call("neg" if parts[0] == "-" else "!", (parts[1],))
