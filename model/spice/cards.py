"""A netlist as cards: its statements, with continuations joined and included files in place."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from voltloom.model.notices import warn
from voltloom.model.text import MAX_FILE_BYTES, read_text
from voltloom.program.errors import InputError, Place, suggestion

MAX_LINES = 200_000
MAX_CARD_CHARACTERS = 1_000_000
MAX_INCLUDES = 1_000
MAX_INCLUDE_DEPTH = 32

# `$G_` and `$N_` begin node names in LTspice and PSpice, not comments. Old libraries end in ^Z.
_COMMENT = re.compile(r"""("[^"]*")|^\s*[*#].*|[;\x1a].*|(?:^|(?<=\s))(?:\$(?![GN]_)|//).*""")
_AFTER_KEYWORD = re.compile(r"[\s(,]")
_FILE_AND_SECTION = re.compile(r"""(?:"([^"]+)"|'([^']+)'|(\S+))(?:\s+(\S+))?""")
_INCLUDES = frozenset({".include", ".inc", ".incl", ".lib"})
_CHANGING_COMMANDS = frozenset({"alter", "altermod", "alterparam", "source", "circbyline"})


class Card(NamedTuple):
    """One statement, and the line where it begins."""

    text: str
    place: Place

    @property
    def name(self) -> str:
        """The first word, as it was written."""
        return _AFTER_KEYWORD.split(self.text, maxsplit=1)[0]

    @property
    def keyword(self) -> str:
        return self.name.lower()

    @property
    def rest(self) -> str:
        """All that follows the first word."""
        return self.text[len(self.name) :]


@dataclass(frozen=True)
class Deck:
    """`files` are all those that were read, the netlist itself first."""

    title: str
    cards: tuple[Card, ...]
    files: tuple[Path, ...]


def read_deck(path: Path) -> Deck:
    """Reads a netlist and all that it includes."""
    loader = _Loader()
    lines = loader.lines(path, None)
    first = next((line for line in lines if line.text.strip()), Card("", Place(str(path))))
    start = first.place.line or 0
    title = _bounded(first).text.strip()
    if _is_card(first, lines[start:]):
        title, start = "", start - 1
    cards = tuple(loader.expanded(_before_end(_joined(lines[start:])), (path.resolve(),)))
    titles = [card.rest.strip() for card in cards if card.keyword == ".title"]
    return Deck(titles[-1] if titles else title.lstrip("* "), cards, tuple(loader.files))


def _is_card(first: Card, others: Iterable[Card]) -> bool:
    """Whether the first line is a statement rather than the title that SPICE takes it for."""
    if re.match(r"\s*\.[a-zA-Z]", first.text):
        return True
    words = first.text.lower().split(maxsplit=3)
    if len(words) < 4 or words[0][0] not in "bcdefghilrstvwx":
        return False
    nodes = {"0", "gnd"}
    for line in others:
        if line.text.lstrip()[:1].isalpha():
            nodes.update(line.text.lower().split(maxsplit=3)[1:3])
    if not nodes.issuperset(words[1:3]):
        return False
    if first.place.line == 1:
        cause = f"the first line is the title, so {first.text.split()[0]} would be left out"
        raise InputError(f"{cause}; put a title above it, or a * before it", first.place)
    return True


def _joined(lines: Iterable[Card]) -> Iterator[Card]:
    """Drops comments, and joins each line to those that continue it."""
    parts: list[str] = []
    place = Place("")
    for line in lines:
        text = _COMMENT.sub(lambda match: match[1] or "", _bounded(line).text).strip()
        if not text:
            continue
        if parts and (text.startswith("+") or parts[-1].endswith("\\\\")):
            parts[-1] = parts[-1].removesuffix("\\\\")
            parts.append(text.removeprefix("+"))
            continue
        if parts:
            yield _bounded(Card(" ".join(parts), place))
        parts, place = [text], line.place
    if parts:
        yield _bounded(Card(" ".join(parts), place))


def _bounded(card: Card) -> Card:
    if len(card.text) > MAX_CARD_CHARACTERS:
        cause = f"the statement passes the limit of {MAX_CARD_CHARACTERS:,} characters"
        raise InputError(cause, card.place)
    return card


def _before_end(cards: Iterator[Card]) -> Iterator[Card]:
    for card in cards:
        if card.keyword == ".end":
            break
        yield card
    if late := next((card for card in cards if card.keyword != ".end"), None):
        warn("this line and the rest come after .end, and are not read", late.place)


def _control_block(opening: Card, cards: Iterator[Card]) -> Iterator[Card]:
    """What a block of ngspice's commands says about the analysis. No command is ever run."""
    for card in cards:
        if card.keyword == ".endc":
            return
        if card.keyword in _CHANGING_COMMANDS:
            cause = f"commands are not run, and {card.name!r} would change the circuit"
            raise InputError(f"{cause}; use a .param and --set", card.place)
        if card.keyword in ("tran", "option", "options"):
            yield Card(f".{card.text}", card.place)
        elif card.keyword == "set" and re.search(r"(?i)\btemp\s*=", card.rest):
            yield Card(f".options{card.rest}", card.place)
    raise InputError(".control has no .endc", opening.place)


def _section(cards: Iterable[Card], wanted: str, asked_at: Place) -> Iterator[Card]:
    """The cards of a library between `.lib NAME` and `.endl`."""
    names = []
    remaining = iter(cards)
    for card in remaining:
        if card.keyword == ".lib" and len(card.rest.split()) == 1:
            names.append(card.rest.strip().lower())
            if names[-1] == wanted.lower():
                return takewhile(lambda card: card.keyword != ".endl", remaining)
    hint = suggestion(wanted.lower(), names)
    raise InputError(f"the library has no section named {wanted}{hint}", asked_at)


class _Loader:
    """Reads files, and counts them against the limits."""

    def __init__(self) -> None:
        self.files: dict[Path, None] = {}
        self._includes = self._characters = self._lines = 0

    def lines(self, path: Path, named_at: Place | None) -> list[Card]:
        text = read_text(path, named_at)
        self.files[path] = None
        self._characters += len(text)
        if self._characters > MAX_FILE_BYTES:
            cause = f"the included files pass the limit of {MAX_FILE_BYTES >> 20} MB in all"
            raise InputError(cause, named_at)
        self._lines += text.count("\n")
        if self._lines > MAX_LINES:
            cause = f"the netlist passes the limit of {MAX_LINES:,} lines, includes counted"
            raise InputError(cause, named_at or Place(str(path)))
        file = str(path)
        return [Card(line, Place(file, n)) for n, line in enumerate(text.split("\n"), 1)]

    def expanded(self, cards: Iterator[Card], within: tuple[Path, ...]) -> Iterator[Card]:
        for card in cards:
            if card.keyword == ".control":
                yield from _control_block(card, cards)
            elif card.keyword in _INCLUDES:
                yield from self._included(card, within)
            elif card.keyword != ".end":
                yield card

    def _included(self, card: Card, within: tuple[Path, ...]) -> Iterator[Card]:
        path, section = _file_and_section(card)
        # LTspice names its own parts list in every netlist. A model that is missing is refused.
        if card.keyword == ".lib" and path.stem.lower() == "standard" and not path.is_file():
            return
        identity = path.resolve() / (section or "")
        if identity in within:
            raise InputError(f"{path.name} includes itself", card.place)
        self._includes += 1
        if len(within) > MAX_INCLUDE_DEPTH or self._includes > MAX_INCLUDES:
            cause = f"includes pass the limit of {MAX_INCLUDES:,}, or {MAX_INCLUDE_DEPTH} deep"
            raise InputError(cause, card.place)
        cards = _joined(self.lines(path, card.place))
        if section:
            cards = _section(cards, section, card.place)
        yield from self.expanded(cards, (*within, identity))


def _file_and_section(card: Card) -> tuple[Path, str | None]:
    """The file that a card names, which is relative to the card's own."""
    written = card.rest.strip()
    if not written or "\0" in written:
        raise InputError(f"{card.name} needs a file's name", card.place)
    section = None
    if match := _FILE_AND_SECTION.fullmatch(written):
        # An unquoted path may hold a blank, as `C:\Program Files\...` does.
        is_section = card.keyword == ".lib" and not re.search(r"[./\\]", match[4] or "")
        if is_section or not match[4]:
            written, section = match[1] or match[2] or match[3], match[4]
    return Path(card.place.file).parent / PureWindowsPath(written).as_posix(), section
