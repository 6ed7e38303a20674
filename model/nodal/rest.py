"""The operating point: the circuit at rest, with inductors as shorts and capacitors open."""

from collections.abc import Mapping

from voltloom.model import topology
from voltloom.model.equations import Equations
from voltloom.model.forms import Linear, Store, Symbol, Unknown, weighted_sum
from voltloom.model.nodal.instant import Instant
from voltloom.model.nodal.network import Network
from voltloom.model.nodal.settle import number, settle
from voltloom.model.nodal.sums import Name
from voltloom.program.builder import Value
from voltloom.program.errors import InputError

_NO_CURRENT_A = 1e-15


def operating_point(
    equations: Equations, held: Mapping[Symbol, float], inputs: Mapping[Name, Value]
) -> Instant:
    """The DC solution for these inputs, with the `held` nodes at their given voltages."""
    replaced = _holds(equations, held)
    groups = topology.islands(equations, lambda p: topology.conducts(equations, p, at_dc=True))
    isolated = []
    for group, leaving in zip(groups, topology.crossings(equations, groups), strict=True):
        controlled = any(topology.is_controlled(path.current) for path in leaving)
        if not controlled and replaced.keys().isdisjoint(group):
            replaced[group[0]] = _charge(equations, group)
            isolated.append(group)
    network = Network(equations, 0.0, replaced=replaced, echo=lambda _: 1.0)
    now = settle(network, 0.0, {**inputs, **dict.fromkeys(network.history.values(), 0.0)})
    for group in isolated:
        fed = [now[_driven_part(equations.rows[node])] for node in group]
        if abs(sum(map(number, fed))) > _NO_CURRENT_A:
            raise InputError(
                f"there is no operating point: a current source feeds "
                f"{topology.nodes_named(group)}, with no DC path to ground; add one, or use uic",
                group[0].place,
            )
    return now


def _holds(equations: Equations, held: Mapping[Symbol, float]) -> dict[Unknown, Linear]:
    """Equations that hold nodes at their given voltages, unless sources already fix them."""
    fixed = topology.Groups()
    for path in topology.shorts(equations, at_dc=True) if held else ():
        fixed.join(*(topology.ends(path) or (None, None)))
    return {
        node: Linear.of(node) - volts
        for node, volts in held.items()
        if isinstance(node, Unknown) and fixed.join(node, None)
    }


def _charge(equations: Equations, nodes: list[Unknown]) -> Linear:
    """The charge on nodes that only capacitors reach, scaled to volts. It starts at zero."""
    charge = weighted_sum(
        (farads, term.symbol.quantity)
        for node in nodes
        for term, farads in equations.rows[node].terms.items()
        if isinstance(term.symbol, Store)
    )
    return charge / max(map(abs, charge.terms.values()), default=1.0)


def _driven_part(form: Linear) -> Linear:
    terms = form.terms.items()
    return Linear({t: w for t, w in terms if not (t.choice or isinstance(t.symbol, Unknown))})
