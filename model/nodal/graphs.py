"""Searches in a graph that is given as a function from a vertex to its successors."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence


def reachable[V: Hashable](starts: Iterable[V], successors: Callable[[V], Iterable[V]]) -> set[V]:
    """The starts, and all that they lead to."""
    found = set(starts)
    pending = list(found)
    while pending:
        fresh = set(successors(pending.pop())) - found
        found |= fresh
        pending += fresh
    return found


def in_loops[V: Hashable](starts: Iterable[V], successors: Callable[[V], Iterable[V]]) -> set[V]:
    """The reachable vertices that lie on a loop, or on a way from one loop to another."""
    after = {vertex: list(successors(vertex)) for vertex in reachable(starts, successors)}
    before: dict[V, list[V]] = {vertex: [] for vertex in after}
    for vertex, others in after.items():
        for other in others:
            before[other].append(vertex)
    return _behind_a_loop(after) & _behind_a_loop(before)


def _behind_a_loop[V: Hashable](edges: Mapping[V, Sequence[V]]) -> set[V]:
    """What is left when vertices that nothing leads to are taken away, again and again."""
    incoming = Counter(other for others in edges.values() for other in others)
    free = [vertex for vertex in edges if not incoming[vertex]]
    while free:
        for other in edges[free.pop()]:
            incoming[other] -= 1
            if not incoming[other]:
                free.append(other)
    return set(+incoming)
