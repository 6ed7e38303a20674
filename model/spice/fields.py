"""Reading an element's card from left to right."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from voltloom.model.spice.cards import Card
from voltloom.model.spice.scope import Scope
from voltloom.model.spice.words import (
    assignments,
    by_keyword,
    is_several_values,
    listed,
    require_known,
    words,
)
from voltloom.program.errors import InputError

# KiCad writes `Net-(R1-Pad1)`; elsewhere brackets only group, as in `E1 a b (c,d) 2`.
_WORD = re.compile(r"[\s,(]*+((?:(?<=-)\([^\s()]*\)|[^\s,()={}'])++)(?!\s*=)\)?")


class Fields:
    """One element's card. `rest` is the part that has not been read yet."""

    def __init__(self, card: Card, scope: Scope) -> None:
        self.card = card
        self.scope = scope
        self.name = scope.element(card.name)
        self.rest = card.rest
        self._named: dict[str, str] = {}

    def word(self, expected: str) -> str:
        if not (match := _WORD.match(self.rest)):
            raise InputError(f"expected {expected}")
        self.rest = self.rest[match.end() :]
        return match[1]

    def nodes(self, count: int) -> list[str]:
        return [self.scope.node(self.word(f"{count} nodes")) for _ in range(count)]

    def skip(self, pattern: str) -> re.Match[str] | None:
        """Reads past a keyword, if it comes next."""
        if match := re.match(rf"\s*(?:{pattern})", self.rest, re.IGNORECASE):
            self.rest = self.rest[match.end() :]
        return match

    def value(self, quantity: str, keys: Sequence[str]) -> str:
        """The main value of R, L or C, bare or under one of these keys. Call `options` next."""
        bare, self._named = assignments(self.rest)
        bare = re.sub(r"(?i)\snoiseless\b", "", bare).strip()
        texts = [*filter(None, [bare]), *(self._named.pop(k) for k in keys if k in self._named)]
        if len(texts) != 1:
            raise InputError(f"expected two nodes and one {quantity}")
        if is_several_values(texts[0]):
            raise InputError(f"expected two nodes and one {quantity}, not {texts[0]!r} after them")
        return texts[0]

    def assigns(self, key: str) -> bool:
        """Whether `KEY=` is in what has not been read."""
        return key in assignments(self.rest)[1]

    def options(self, *keys: str, ignored: Collection[str]) -> dict[str, float]:
        """The `NAME=VALUE` pairs that came with `value`."""
        require_known(self._named, [*keys, *ignored])
        texts = {key: text for key, text in self._named.items() if key in keys}
        if "tc" in texts:
            coefficients = listed(words(texts.pop("tc")))
            self.require_nothing(coefficients[2:])
            texts |= zip(("tc1", "tc2"), coefficients, strict=False)
        return {key: self.scope.number(text) for key, text in texts.items()}

    def groups(self, keywords: Collection[str]) -> dict[str, list[str]]:
        """The remaining words, under the keyword that each follows."""
        require_known(assignments(self.rest)[1], keywords)
        return by_keyword(words(self.rest), keywords)

    def singles(self, groups: Mapping[str, list[str]], keys: Iterable[str]) -> dict[str, float]:
        """The values of those keywords that are present, each of which takes one."""
        values = {}
        for key in keys:
            if key in groups:
                if not groups[key]:
                    raise InputError(f"{key} has no value")
                self.require_nothing(groups[key][1:])
                values[key] = self.scope.number(groups[key][0])
        return values

    def celsius(self, given: Mapping[str, float]) -> float:
        return given.get("temp", self.scope.settings.celsius + given.get("dtemp", 0.0))

    @staticmethod
    def count(given: Mapping[str, float]) -> float:
        """How many of the element stand in parallel."""
        if (count := given.get("m", 1.0)) <= 0:
            raise InputError(f"m must be positive, not {count:g}")
        return count

    @staticmethod
    def require_nothing(extra: Sequence[str]) -> None:
        if extra:
            raise InputError(f"{extra[0]!r} is not expected here")
