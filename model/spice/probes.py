"""What `.print`, `.plot`, `.probe` and `.save` ask to record."""

import re
from collections.abc import Collection, Iterator, Mapping

from voltloom.model.circuit import Circuit, Component
from voltloom.model.components import LosslessLine, TwoTerminal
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
    parts = {part.name.lower(): part for part in circuit if isinstance(part, TwoTerminal)}
    nodes = {end.lower(): end for part in circuit for end in _ends(part) if end != "0"}
    for item in items:
        if item.lower() in ("all", "allv", "v(*)", "v(alias(*))"):
            yield from ((f"v({node})", None) for node in nodes.values())
        elif item.lower() in ("alli", "i(*)", "i(alias(*))"):
            yield from ((f"i({c.name})", None) for c in parts.values())
        elif not _NOT_PROBES.fullmatch(item):
            yield _probe(item, scope, parts, nodes)


def _ends(part: Component) -> tuple[str, ...]:
    if isinstance(part, LosslessLine):
        return part.a, part.b, part.far_a, part.far_b
    return (part.a, part.b) if isinstance(part, TwoTerminal) else ()


def _probe(
    item: str, scope: Scope, parts: Mapping[str, TwoTerminal], nodes: Collection[str]
) -> tuple[str, Term | None]:
    # ngspice calls a subcircuit's V1 `v.x1.v1`, and has two more ways to write a current.
    if match := re.fullmatch(r"(?i)i\([a-z]\.(x.*)\)|(?:[a-z]\.)?(.+)#branch|@(.+)\[id?\]", item):
        return item, Current(match[1] or match[2] or match[3])
    kind, name = item[0].lower(), item[2:-1].strip().lower()
    if _PLAIN.fullmatch(item):
        part = parts.get(name) if kind == "v" and name not in nodes else None
        return item, Voltage(part.a, part.b) if part else None
    if re.fullmatch(r"(?i)id\([^()]+\)", item):  # LTspice's and PSpice's drain current
        return item, Current(item[3:-1].strip())
    if re.fullmatch(r"(?i)[pw]\([^()]+\)", item):
        if not (part := parts.get(name)):
            raise InputError(f"there is no two-terminal element named {name}")
        return item, operate(multiply, Voltage(part.a, part.b), Current(part.name))
    if not re.search(r"[({']", item):
        return f"v({item})", None
    return item, scope.term(re.sub(r"(?i)^par(?=\()", "", item))
