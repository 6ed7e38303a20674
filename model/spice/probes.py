"""What `.print`, `.plot`, `.probe` and `.save` ask to record."""

from __future__ import annotations

import re
from collections.abc import Iterator

from voltloom.model.circuit import Circuit
from voltloom.model.components import TwoTerminal
from voltloom.model.spice.cards import Card
from voltloom.model.spice.formulas import Current, Term, Voltage, operate
from voltloom.model.spice.mathematics import multiply
from voltloom.model.spice.scope import Scope
from voltloom.program.errors import InputError

_BRACKETS = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
_ITEM = re.compile(rf"(?:\{{[^{{}}]*\}}|'[^']*'|{_BRACKETS}|[^\s,])+")
_OTHER_ANALYSES = frozenset({"ac", "dc", "op", "noise", "disto", "sens", "hb", "sp"})
_NOT_PROBES = re.compile(r"(?i)tran|time|\w+=.*|\([^a-z]\S*,\s*\S+\)")  # or options, or plot limits
_PLAIN = re.compile(r"(?i)[vi]\([^()]*(?:\([^()]*\)[^()]*)*\)")


def read_probes(card: Card, scope: Scope, circuit: Circuit) -> Iterator[tuple[str, Term | None]]:
    """Each probe as it is spelt, with its meaning unless that is a plain `v(...)` or `i(...)`."""
    items = _ITEM.findall(re.sub(r"(?i)\b([vi])\s+\(", r"\1(", card.rest))
    analysis = card.keyword.partition("/")[2] or (items[0].lower() if items else "")
    if card.keyword != ".save" and analysis in _OTHER_ANALYSES:
        return
    for item in items:
        if item.lower() in ("all", "allv", "v(*)", "v(alias(*))"):
            yield from ((f"v({node})", None) for node in _nodes(circuit))
        elif item.lower() in ("alli", "i(*)", "i(alias(*))"):
            yield from ((f"i({c.name})", None) for c in circuit if isinstance(c, TwoTerminal))
        elif not _NOT_PROBES.fullmatch(item):
            yield _probe(item, scope, circuit)


def _nodes(circuit: Circuit) -> list[str]:
    ends = [end for part in circuit if isinstance(part, TwoTerminal) for end in (part.a, part.b)]
    return list({end.lower(): end for end in ends if end != "0"}.values())


def _probe(item: str, scope: Scope, circuit: Circuit) -> tuple[str, Term | None]:
    # ngspice calls a subcircuit's V1 `v.x1.v1`, and has two more ways to write a current.
    if match := re.fullmatch(r"(?i)i\([a-z]\.(x.*)\)|(?:[a-z]\.)?(.+)#branch|@(.+)\[id?\]", item):
        return item, Current(match[1] or match[2] or match[3])
    if _PLAIN.fullmatch(item):
        return item, None
    if match := re.fullmatch(r"(?i)[pw]\(([^()]+)\)", item):
        return item, _power(match[1].strip(), circuit)
    if not re.search(r"[({']", item):
        return f"v({item})", None
    return item, scope.term(re.sub(r"(?i)^par(?=\()", "", item))


def _power(name: str, circuit: Circuit) -> Term:
    for part in circuit:
        if part.name.lower() == name.lower() and isinstance(part, TwoTerminal):
            return operate(multiply, Voltage(part.a, part.b), Current(part.name))
    raise InputError(f"there is no two-terminal element named {name}")
