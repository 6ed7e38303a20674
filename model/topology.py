"""What the way a circuit is joined says about whether it can be solved."""

from collections.abc import Callable, Iterable, Sequence

from voltloom.model.equations import Equations
from voltloom.model.forms import Formula, Linear, Store, Symbol, Unknown
from voltloom.model.stamps import Path
from voltloom.program.errors import InputError

Vertex = Symbol | None
"""A node, or None for ground."""

_NAMES_SHOWN = 4


class Groups:
    """Sets of nodes that have been joined (union-find)."""

    def __init__(self) -> None:
        self._parent: dict[Vertex, Vertex] = {}

    def find(self, node: Vertex) -> Vertex:
        while (parent := self._parent.get(node, node)) is not node:
            grandparent = self._parent.get(parent, parent)
            self._parent[node] = grandparent
            node = grandparent
        return node

    def join(self, first: Vertex, second: Vertex) -> bool:
        """Returns whether they were apart."""
        first, second = self.find(first), self.find(second)
        self._parent[first] = second
        return first is not second


def ends(path: Path) -> list[Vertex]:
    """The nodes that a path touches. What its weights do not balance returns through ground."""
    balanced = abs(sum(path.voltage.terms.values())) < 1e-12
    return [*path.voltage.symbols] if balanced else [*path.voltage.symbols, None]


def conducts(equations: Equations, path: Path, *, at_dc: bool = False) -> bool:
    """Whether the voltage across a path is tied to its current, unlike a current source's."""
    own = path.voltage.symbols
    for symbol in path.current.symbols:
        if isinstance(symbol, Store):
            if not at_dc:
                return True
        elif symbol in own or (symbol in equations.drops and symbol.name == path.name):
            return True
    return False


def islands(equations: Equations, joins: Callable[[Path], bool]) -> list[list[Unknown]]:
    """The groups of nodes that the chosen paths do not join to ground."""
    groups = Groups()
    for path in filter(joins, equations.paths.values()):
        touched = ends(path)
        for node in touched[1:]:
            groups.join(touched[0], node)
    found: dict[Vertex, list[Unknown]] = {}
    for node in equations.nodes.values():
        found.setdefault(groups.find(node), []).append(node)
    found.pop(groups.find(None), None)
    return list(found.values())


def crossings(equations: Equations, groups: Sequence[Sequence[Unknown]]) -> list[list[Path]]:
    """For each group of nodes, the paths that lead out of it."""
    number: dict[Vertex, int] = {node: n for n, group in enumerate(groups) for node in group}
    found: list[list[Path]] = [[] for _ in groups]
    for path in equations.paths.values():
        sides = {number.get(node, -1) for node in ends(path)}
        for side in sides - {-1} if len(sides) > 1 else ():
            found[side].append(path)
    return found


def is_controlled(current: Linear) -> bool:
    """Whether a current depends on the circuit's voltages and currents, rates aside."""
    return any(isinstance(symbol, Unknown | Formula) for symbol in current.symbols)


def require_grounded(equations: Equations) -> None:
    """Refuses nodes whose voltage nothing fixes: floating parts, and current-source cut-sets."""
    groups = islands(equations, lambda path: conducts(equations, path))
    sensed = _sensed(equations, groups)
    for n, (group, leaving) in enumerate(zip(groups, crossings(equations, groups), strict=True)):
        if n in sensed and any(is_controlled(path.current) for path in leaving):
            continue  # feedback may fix it, as in a gyrator
        if leaving:
            sources = listed(path.name for path in leaving)
            cause = f"only current sources ({sources}) join {nodes_named(group)} to the circuit"
            raise InputError(f"{cause}; add a resistor in parallel", leaving[-1].owner.place)
        if len(group) == len(equations.nodes):
            raise InputError("the circuit has no ground: name one node 0", group[0].place)
        cause = f"there is no path to ground from {nodes_named(group)}"
        raise InputError(f"{cause}; a floating part needs one, such as 1 megohm", group[0].place)


def _sensed(equations: Equations, groups: Sequence[Sequence[Unknown]]) -> set[int]:
    """The groups whose common voltage matters to some equation or formula."""
    number: dict[Vertex, int] = {node: n for n, group in enumerate(groups) for node in group}
    forms = [form for formula in equations.formulas for form in equations.reads[formula]]
    sensed = set()
    for form in (*equations.rows.values(), *forms) if groups else ():
        weights: dict[int, list[float]] = {}
        for term, weight in form.terms.items():
            if term.symbol in number:
                weights.setdefault(number[term.symbol], []).append(weight)
        sensed |= {n for n, w in weights.items() if abs(sum(w)) > 1e-13 * max(map(abs, w))}
    return sensed


def shorts(equations: Equations, *, at_dc: bool) -> list[Path]:
    """The two-ended branches whose voltage does not depend on their own current."""
    found = []
    for current, drop in equations.drops.items():
        path = equations.paths[current.name.lower()]
        inductive = any(isinstance(symbol, Store) for symbol in drop.symbols)
        if len(ends(path)) in (0, 2) and current not in drop.symbols and (at_dc or not inductive):
            found.append(path)
    return found


def why_singular(equations: Equations, symbol: Symbol, *, at_dc: bool) -> InputError:
    """The error for equations that turned out not to fix this symbol."""
    if loop := _loop(shorts(equations, at_dc=False)):
        cause = f"a loop of voltage sources or shorts: {listed(path.name for path in loop)}"
        return InputError(f"{cause}; add a resistance in series", loop[-1].owner.place)
    if at_dc and (loop := _loop(shorts(equations, at_dc=True))):
        return InputError(
            f"a loop of inductors and voltage sources has no operating point: "
            f"{listed(path.name for path in loop)}; add a resistance in series, or use uic",
            loop[-1].owner.place,
        )
    is_node = isinstance(symbol, Unknown) and symbol.is_node
    where = f"node {symbol.name}" if is_node else symbol.name
    if at_dc:
        cause = f"the circuit has no single operating point: its equations are singular at {where}"
        return InputError(f"{cause}; add a resistance there, or use uic", symbol.place)
    return InputError(f"the circuit's equations are singular at {where}", symbol.place)


def listed(names: Iterable[str]) -> str:
    shown = list(names)
    more = len(shown) - _NAMES_SHOWN
    return ", ".join(shown[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


def nodes_named(nodes: Sequence[Symbol]) -> str:
    return f"node{'s' * (len(nodes) > 1)} {listed(node.name for node in nodes)}"


def _loop(paths: Iterable[Path]) -> list[Path]:
    """The first loop that these paths make, ending with the one that closes it."""
    groups = Groups()
    forest: dict[Vertex, list[tuple[Vertex, Path]]] = {}
    for path in paths:
        first, second = ends(path) or (None, None)
        if not groups.join(first, second):
            return [*_route(forest, first, second), path]
        forest.setdefault(first, []).append((second, path))
        forest.setdefault(second, []).append((first, path))
    return []


def _route(
    forest: dict[Vertex, list[tuple[Vertex, Path]]], start: Vertex, goal: Vertex
) -> list[Path]:
    came_by: dict[Vertex, tuple[Vertex, Path]] = {}
    pending = [start]
    while pending:
        node = pending.pop()
        for neighbour, path in forest.get(node, ()):
            if neighbour is not start and neighbour not in came_by:
                came_by[neighbour] = node, path
                pending.append(neighbour)
    route = []
    while goal is not start:
        goal, path = came_by[goal]
        route.append(path)
    return route
