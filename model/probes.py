"""From the names of probes to the expressions that they record."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from voltloom.model.case import Case
from voltloom.model.equations import Equations
from voltloom.model.forms import Context, Expression, Linear
from voltloom.program.builder import Value
from voltloom.program.errors import InputError, suggestion

_PROBE = re.compile(r"(?i)([vi])\s*\(\s*(\S.*?)\s*\)")
_PAIR = re.compile(r"(\w+)\(([^,]+),([^,]+)\)")
_BUSES = re.compile(r"(?<=\(branch)(\d+)_(\d+)")


@dataclass(frozen=True)
class Secondary:
    """A probe in an instrument transformer's secondary units. `ratio` times it is the primary."""

    reading: Expression
    ratio: float

    def __call__(self, now: Context) -> Value:
        return self.reading(now)


def resolve_probes(
    case: Case, equations: Equations, names: Sequence[str] | None = None
) -> dict[str, Expression]:
    """Each probe under its own spelling: these, else the case's, else every node's voltage."""
    if not (names or case.probes):
        nodes = equations.nodes.values()
        return {f"v({node.name})": reading(Linear.of(node)) for node in nodes}
    named = {folded(name): expression for name, expression in case.named_probes.items()}
    probes = {}
    for name in names or case.probes:
        try:
            expression = _named(folded(name), named) or _plain(name, case, equations)
            equations.forms_read(lambda now, _, probe=expression: probe(now))  # type: ignore[misc]
        except InputError as error:
            place = None if names else case.places.get(name)
            raise InputError(f"probe {name}: {error.cause}", place) from None
        probes[name] = expression
    return probes


def reading(form: Linear) -> Expression:
    """The expression that is just this form's value."""
    return lambda now: now[form]


def _named(name: str, named: Mapping[str, Expression]) -> Expression | None:
    """As `v(a,b)` is `v(a)` less `v(b)`, so is `angle(gen2,gen1)` made of two named probes."""
    # A branch's buses are easily given in the other order, and the nearest name is then another's.
    if name not in named and (turned := _BUSES.sub(r"\2_\1", name)) in named:
        raise InputError(f"that branch is named the other way round{suggestion(turned, [turned])}")
    if name not in named and (pair := _PAIR.fullmatch(name)):
        first, second = (named.get(f"{pair[1]}({each})") for each in pair.groups()[1:])
        if first and second:
            return lambda now: first(now) - second(now)
    return named.get(name)


def folded(name: str) -> str:
    """A name with neither its letter case nor its blanks."""
    return "".join(name.lower().split())


def _unknown(name: str, case: Case, equations: Equations) -> str:
    kind, _, subjects = folded(name).removesuffix(")").partition("(")
    kinds = dict.fromkeys(each.partition("(")[0] for each in case.named_probes if "(" in each)
    if kind in kinds:
        alike = [each for each in case.named_probes if each.startswith(f"{kind}(")]
        singles = [f"{kind}({each})" for each in subjects.split(",")]
        absent = next((each for each in singles if each not in alike), name)
        return f"the case has no {absent}{suggestion(absent, alike)}"
    known = [*case.named_probes, *(f"v({node.name})" for node in equations.nodes.values())]
    others = ", ".join(each for each in kinds if each not in ("v", "i"))
    hint = suggestion(name, known) or suggestion(f"v({name})", known)
    more = f" (this case also has {others})" if others else ""
    return f"expected v(NODE), v(NODE,NODE) or i(ELEMENT){more}{hint}"


def _plain(name: str, case: Case, equations: Equations) -> Expression:
    match = _PROBE.fullmatch(name.strip())
    if match is None:
        raise InputError(_unknown(name, case, equations))
    if match[1] in "iI":
        return reading(equations.i(match[2]))
    nodes = [node.strip() for node in match[2].split(",")]
    if len(nodes) > 2 or not all(nodes):
        raise InputError("a voltage is that of one node, or between two")
    return reading(equations.v(*nodes))
