"""Splitting a card into words, keywords and assignments."""

import re
from collections.abc import Collection, Iterable

from voltloom.program.errors import InputError, suggestion

_GROUP = r"""\{(?:[^{}]|\{[^{}]*\})*\}|'[^']*'|"[^"]*\""""

# Commas separate words, but a lone `1,5k` is a decimal comma. It is kept whole, to be refused.
_DECIMAL_COMMA = r"(?<![,\w.+-])[+-]?\d+,\d[\w.+-]*+(?!\s*,)"
_WORD = re.compile(rf"""{_DECIMAL_COMMA}|(?>(?:{_GROUP}|[^\s,()={{}}'"])+)|(?P<stray>[{{}}'"])""")
_TARGET = re.compile(rf"{_GROUP}|(?<![^\s,(:])(?P<name>[^\W\d][\w.]*+)\s*=(?!=)")


def words(text: str) -> list[str]:
    """What stands between blanks, commas, brackets and `=`. `{...}` and `'...'` stay whole."""
    found = []
    for match in _WORD.finditer(text):
        if match["stray"]:
            raise InputError(f"{match['stray']} has no partner")
        found.append(match[0])
    return found


def is_several_values(text: str) -> bool:
    """Tells `1 k` or `node 1k`, where one value was expected, from an expression like `a - 1`."""
    return re.fullmatch(r"\s*[+-]?[\w.]+(\s+[\w.][\w.+-]*)+\s*", text) is not None


def listed(items: Iterable[str]) -> list[str]:
    """Words that come in pairs or lists, where `1,2` is two of them."""
    return [part for word in items for part in ([word] if word[0] in "{'" else word.split(","))]


def assignments(text: str) -> tuple[str, dict[str, str]]:
    """What precedes the first `NAME=`, and then each name's text, which may hold blanks."""
    targets = [match for match in _TARGET.finditer(text) if match["name"]]
    ends = [*(match.start() for match in targets), len(text)]
    values = {}
    for target, end in zip(targets, ends[1:], strict=True):
        if not (value := text[target.end() : end].strip().rstrip(",")):
            raise InputError(f"{target['name']}= has no value")
        values[target["name"].lower()] = value
    return text[: ends[0]], values


def by_keyword(items: Iterable[str], keywords: Collection[str]) -> dict[str, list[str]]:
    """The words that follow each keyword. Those before the first keyword come under ""."""
    groups: dict[str, list[str]] = {"": []}
    current = groups[""]
    for word in items:
        if word.lower() not in keywords:
            current.append(word)
        elif word.lower() in groups:
            raise InputError(f"{word} is given twice")
        else:
            current = groups[word.lower()] = []
    return groups


def require_known(names: Iterable[str], known: Collection[str]) -> None:
    """Refuses a parameter that would otherwise be skipped."""
    for name in names:
        if name not in known:
            raise InputError(f"the parameter {name!r} is not supported{suggestion(name, known)}")
