"""A deck sorted into subcircuits, each with its own definitions."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from voltloom.model.spice.cards import Card
from voltloom.model.spice.words import assignments, listed, words
from voltloom.program.errors import InputError, suggestion

MAX_ELEMENTS = 100_000
MAX_SUBCIRCUIT_DEPTH = 50

_KEPT_CHARACTERS = 150  # at each end of a message that quotes a long card
_FUNCTION = re.compile(r"\s*(?P<name>\w+)\s*\((?P<arguments>[\w\s,]*)\)\s*=?\s*(?P<body>\S.*)")
_PARAMS = re.compile(r"(?i)(?<!\S)params\s*:")


class Definition(NamedTuple):
    """A parameter's or a function's expression. It is read only if it is used."""

    text: str
    card: Card
    arguments: tuple[str, ...] = ()


@dataclass(eq=False)
class Block:
    """The netlist's top level, or a subcircuit. The keys of its tables are in lower case."""

    name: str = ""
    card: Card | None = None
    outer: Block | None = None
    ports: tuple[str, ...] = ()
    cards: list[Card] = field(default_factory=list)
    parameters: dict[str, Definition] = field(default_factory=dict)
    functions: dict[str, Definition] = field(default_factory=dict)
    models: dict[str, list[Card]] = field(default_factory=dict)
    subcircuits: dict[str, list[Block]] = field(default_factory=dict)

    def outwards(self) -> Iterator[Block]:
        """This block, then those that it is written within."""
        block: Block | None = self
        while block:
            yield block
            block = block.outer

    def subcircuit(self, name: str) -> Block:
        for block in self.outwards():
            if found := block.subcircuits.get(name.lower()):
                require_alike(f"the subcircuit {name}", [each.written for each in found])
                return found[0]
        known = [known for block in self.outwards() for known in block.subcircuits]
        raise InputError(f"there is no .subckt named {name}{suggestion(name.lower(), known)}")

    @property
    def written(self) -> list[Card]:
        """The cards that make it what it is."""
        values = [definition.card for definition in self.parameters.values()]
        models = [card for cards in self.models.values() for card in cards]
        return [*filter(None, [self.card]), *self.cards, *values, *models]


@contextmanager
def reading(card: Card, name: str | None = None) -> Iterator[None]:
    """Lays the blame on this card for an error that has no place yet."""
    try:
        yield
    except InputError as error:
        if error.place is not None:
            raise
        cause = f"{name or card.name}: {error.cause}"
        if len(cause) > 2 * _KEPT_CHARACTERS:
            cause = f"{cause[:_KEPT_CHARACTERS]} ... {cause[-_KEPT_CHARACTERS:]}"
        raise InputError(cause, card.place) from None


def require_alike(what: str, versions: list[list[Card]]) -> None:
    """Libraries repeat definitions, which is harmless only if they agree."""
    first, *others = versions
    for other in others:
        if [c.text.lower().split() for c in other] != [c.text.lower().split() for c in first]:
            raise InputError(f"{what} is defined differently at {first[0].place}", other[0].place)


def sort_into_blocks(cards: Iterable[Card]) -> Block:
    """The top level. Elements, and statements that define nothing, stay in `cards`."""
    block = Block()
    for card in cards:
        if not card.text.startswith("."):
            block.cards.append(card)
            continue
        with reading(card):
            block = _file(card, block)
    if block.card:
        raise InputError(f"the subcircuit {block.name} has no .ends", block.card.place)
    return block


def _file(card: Card, block: Block) -> Block:
    """Files one statement, and returns the block that the next belongs to."""
    match card.keyword:
        case ".subckt":
            return _opened(card, block)
        case ".ends":
            if block.outer is None:
                raise InputError("no .subckt is open")
            return block.outer
        case ".param" | ".params" | ".global_param" if not _FUNCTION.match(card.rest):
            before, values = assignments(card.rest)
            if bare := re.fullmatch(r"\s*([^\W\d]\w*)\s+(\S+)\s*", before):  # LTspice omits `=`
                values = {bare[1].lower(): bare[2], **values}
            elif before.strip():
                raise InputError(f"expected NAME=VALUE, not {before.strip()!r}")
            block.parameters |= {name: Definition(text, card) for name, text in values.items()}
        case ".func" | ".param":
            if not (parts := _FUNCTION.match(card.rest)):
                raise InputError("expected NAME(ARGUMENTS) {EXPRESSION}")
            arguments = tuple(words(parts["arguments"].lower()))
            block.functions[parts["name"].lower()] = Definition(parts["body"], card, arguments)
        case ".model":
            if not (names := card.rest.split(maxsplit=1)):
                raise InputError("expected a name and a type")
            block.models.setdefault(names[0].lower(), []).append(card)
        case _:
            block.cards.append(card)
    return block


def _opened(card: Card, outer: Block) -> Block:
    names, values = call_parts(card)
    ports = tuple(port.lower() for port in names[1:])
    if len(set(ports)) < len(ports):
        raise InputError(f"{names[0]} names a port twice")
    if sum(1 for _ in outer.outwards()) > MAX_SUBCIRCUIT_DEPTH:
        raise InputError(f"subcircuits are nested more than {MAX_SUBCIRCUIT_DEPTH} deep")
    block = Block(names[0], card, outer, ports)
    block.parameters = {name: Definition(text, card) for name, text in values.items()}
    outer.subcircuits.setdefault(block.name.lower(), []).append(block)
    return block


def call_parts(card: Card) -> tuple[list[str], dict[str, str]]:
    """The names and the parameters on a `.subckt` or an X card."""
    before, values = assignments(_PARAMS.sub(" ", card.rest))
    if not (names := listed(words(before))):
        raise InputError("expected a subcircuit's name")
    return names, values


def check_expansion(top: Block) -> None:
    """Refuses a netlist that would expand without end or past the limit, before expanding it."""
    measured: dict[Block, tuple[int, int]] = {}

    def measure(block: Block, callers: tuple[Block, ...]) -> tuple[int, int]:
        size, depth = 0, 0
        for card in block.cards:
            size += 1
            if card.text[0] in "xX":
                with reading(card):
                    inner = block.subcircuit(call_parts(card)[0][-1])
                    if inner in callers:
                        raise InputError(f"the subcircuit {inner.name} calls itself")
                    if inner not in measured and len(callers) < MAX_SUBCIRCUIT_DEPTH:
                        measured[inner] = measure(inner, (*callers, inner))
                    if inner not in measured or measured[inner][1] >= MAX_SUBCIRCUIT_DEPTH:
                        raise InputError(f"subcircuits nest more than {MAX_SUBCIRCUIT_DEPTH} deep")
                size, depth = size + measured[inner][0], max(depth, measured[inner][1] + 1)
            if size > MAX_ELEMENTS:
                cause = f"the netlist expands past the limit of {MAX_ELEMENTS:,} elements"
                raise InputError(cause, card.place)
        return size, depth

    measure(top, ())
