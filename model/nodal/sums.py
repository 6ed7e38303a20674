"""Weighted sums with constant weights: folding them together, and writing them as operations."""

from collections.abc import Collection, Iterable, Mapping

from voltloom.model.forms import Symbol
from voltloom.model.nodal.elimination import Entry, accumulate
from voltloom.program.builder import Signal, Value, apply
from voltloom.program.functions import total
from voltloom.program.ops import Op

type Name = Symbol | int | None
"""A value in a step: a symbol, a numbered intermediate result, or None for the constant 1."""

type Sum = dict[Name, Entry]

_ROUNDS = 3
_WIDEST_TRIAL = 400  # terms looked at for one substitution; keeps a hub's cost linear


def combine(terms: Iterable[tuple[Entry, Value]]) -> Value:
    """The sum of weights times values, with one product for each distinct magnitude."""
    constant: Value = 0.0
    alike: dict[float, tuple[list[Value], list[Value]]] = {}
    for weight, value in terms:
        if isinstance(value, Signal):
            alike.setdefault(abs(weight), ([], []))[weight < 0].append(value)
        else:
            constant += weight * value
    parts = [constant] if constant or not alike else []
    for size, (added, taken) in alike.items():
        if size == 1:
            parts += [*added, *(-value for value in taken)]
        elif added:
            parts.append(size * add([*added, *(-value for value in taken)]))
        else:
            parts.append(scaled(-size, add(taken)))
    return add(parts)


def scaled(weight: Entry, value: Value) -> Value:
    """A product that is shared with the one of the opposite weight."""
    if not isinstance(value, Signal):
        return weight * value  # type: ignore[no-any-return]
    product = value if abs(weight) == 1 else float(abs(weight)) * value
    return product if weight > 0 else -product


def add(terms: list[Value]) -> Value:
    """`total`, without a node for a lone term."""
    return terms[0] if len(terms) == 1 else total(terms)


def magnitude(value: Value) -> Value:
    return apply(Op.ABSOLUTE, value)


def fold(sums: dict[Name, Sum], wanted: Collection[Name]) -> None:
    """Substitutes sums into their users wherever that adds no operation to the wanted ones.

    A sum that is no longer used stays defined, so a probe can still ask for it.
    """
    users = _users(sums, wanted)
    for _ in range(_ROUNDS):
        before = len(users)
        for name in [name for name in sums if name in users]:
            if name in users:
                _substitute(name, sums, users, keep=name in wanted)
        if len(users) == before:
            break


def _users(sums: Mapping[Name, Sum], wanted: Iterable[Name]) -> dict[Name, dict[Name, None]]:
    """For each sum that is needed, the needed sums that use it."""
    users: dict[Name, dict[Name, None]] = {name: {} for name in wanted if name in sums}
    pending = list(users)
    while pending:
        user = pending.pop()
        for name in sums[user]:
            if name in sums:
                if name not in users:
                    pending.append(name)
                users.setdefault(name, {})[user] = None
    return users


def _substitute(
    name: Name, sums: dict[Name, Sum], users: dict[Name, dict[Name, None]], keep: bool
) -> None:
    own = sums[name]
    if len(own) > 1 and sum(len(own) + len(sums[user]) for user in users[name]) > _WIDEST_TRIAL:
        return
    merged = {user: _merged(sums[user], name, own) for user in users[name]}
    extra = sum(_operations(new) - _operations(sums[user]) for user, new in merged.items())
    if extra > (0 if keep else _operations(own)):
        return
    for user, new in merged.items():
        sums[user] = new
        for term in own.keys() & users.keys():
            if term in new:
                users[term][user] = None
            else:
                users[term].pop(user, None)
    users[name] = {}
    if not keep:
        del users[name]
        for term in own.keys() & users.keys():
            del users[term][name]


def _merged(user: Sum, name: Name, own: Sum) -> Sum:
    merged = dict(user)
    scale = merged.pop(name)
    for term, weight in own.items():
        accumulate(merged, term, scale * weight)
    return merged


def _operations(terms: Sum) -> int:
    magnitudes = {abs(weight) for name, weight in terms.items() if name is not None}
    return max(len(terms) - 1, 0) + len(magnitudes - {1.0})
