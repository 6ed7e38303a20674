"""Sparse Gaussian elimination at compile time, in an order chosen for depth as well as fill."""

import heapq
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from voltloom.model.forms import Symbol, Unknown

type Entry = Any
"""A real or complex number, or an array that holds an entry for several states of the switches."""

CANCELLED = 2e-15
"""A sum this much smaller than its terms is rounding error."""

NEGLIGIBLE = 1e-40
"""Fill decays along a ladder. Dropping it here keeps products clear of the subnormal range."""

# Shares of the row's largest entry. A passive network is stable on any diagonal pivot.
_NATURAL_PIVOT = 1e-7
_ANY_PIVOT = 0.1

_DEPTH_WEIGHT = 0.5  # how many more neighbours a pivot may have, to stand one level lower


class SingularError(Exception):
    """The equations do not fix this symbol."""

    def __init__(self, symbol: Symbol) -> None:
        super().__init__(symbol.name)
        self.symbol = symbol


@dataclass(eq=False)
class Row:
    """`sum(entries[x] x) + sum(known[n] n)`, where `known` holds what is not solved for.

    An equation's `diagonal` is the column that it would naturally be solved for. A `switched`
    row is multiplied by something that changes, so fill in it costs work in every step.
    """

    entries: dict[Symbol, Entry] = field(default_factory=dict)
    known: dict[Any, Entry] = field(default_factory=dict)
    diagonal: Symbol | None = None
    switched: bool = False
    level: int = 0


class Pivot(NamedTuple):
    """One elimination. `factors` holds what each of the other rows had in the column."""

    row: Row
    column: Symbol
    factors: dict[Row, Entry]


def accumulate(terms: dict[Any, Entry], key: Any, value: Entry) -> bool:
    """Adds to one term of a sparse sum, and returns whether the term is still there."""
    total = terms.get(key, 0.0) + value
    if isinstance(total, np.ndarray):
        total[np.abs(total) <= CANCELLED * np.abs(value)] = 0.0
        present = bool(np.count_nonzero(total))  # several times quicker than any()
    else:
        present = abs(total) > CANCELLED * abs(value) + NEGLIGIBLE
    if present:
        terms[key] = total
    else:
        terms.pop(key, None)
    return present


class Elimination:
    """Eliminates one column for each chosen equation, from all the rows, in place."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._users: dict[Symbol, dict[Row, None]] = {}
        self._equation: dict[Symbol, Row] = {}
        self._switched: set[Symbol] = set()
        for row in rows:
            if row.diagonal:
                self._equation[row.diagonal] = row
            for column in row.entries:
                self._enter(row, column)

    def pivots(self, equations: Iterable[Row]) -> Iterator[Pivot]:
        """Takes the cheapest and shallowest equation first."""
        rank = {row: number for number, row in enumerate(equations)}
        cost = {row: self._cost(row) for row in rank}
        queue = [(cost[row], rank[row], row) for row in rank]
        heapq.heapify(queue)
        while queue:
            queued_cost, _, row = heapq.heappop(queue)
            if cost.get(row) != queued_cost:
                continue
            del cost[row]
            pivot = self.pivot(row)
            for other in pivot.factors:
                if other in cost and (new := self._cost(other)) != cost[other]:
                    cost[other] = new
                    heapq.heappush(queue, (new, rank[other], other))
            yield pivot

    def pivot(self, row: Row) -> Pivot:
        """Takes this equation next."""
        return self._eliminate(row, self._column(row))

    def _enter(self, row: Row, column: Symbol) -> None:
        self._users.setdefault(column, {})[row] = None
        if row.switched:
            self._switched.add(column)

    def _cost(self, row: Row) -> float:
        across = max(len(row.entries) - 1, 0)
        down = len(self._users[row.diagonal]) - 1 if row.diagonal in row.entries else across
        return math.sqrt(across * down) + _DEPTH_WEIGHT * row.level

    def _column(self, row: Row) -> Symbol:
        assert row.diagonal
        shares = _shares(row)
        if not any(shares.values()):
            raise SingularError(row.diagonal)
        if shares.get(row.diagonal, 0.0) >= _NATURAL_PIVOT and row.diagonal not in self._switched:
            return row.diagonal
        natural = [
            c for c, share in shares.items() if share >= _NATURAL_PIVOT and self._suits(row, c)
        ]
        least = _ANY_PIVOT * max(shares.values())
        return min(
            natural or [column for column, share in shares.items() if share >= least],
            key=lambda c: (c in self._switched, c is not row.diagonal, len(self._users[c])),
        )

    def _suits(self, row: Row, column: Symbol) -> bool:
        """A node's equation also suits a current, and a source's suits its own terminals."""
        if column is row.diagonal:
            return True
        if _is_node(row.diagonal):
            return not _is_node(column)
        return _is_node(column) and row.diagonal in self._equation[column].entries

    def _eliminate(self, row: Row, column: Symbol) -> Pivot:
        assert row.diagonal
        displaced = self._equation.pop(column)
        if displaced is not row:
            displaced.diagonal = row.diagonal
            self._equation[row.diagonal] = displaced
        for each in row.entries:
            del self._users[each][row]
        ratios = {c: e / row.entries[column] for c, e in row.entries.items() if c is not column}
        factors = {}
        for other in self._users.pop(column):
            factors[other] = entry = other.entries.pop(column)
            other.level = max(other.level, row.level + 1)
            for each, ratio in ratios.items():
                if accumulate(other.entries, each, -entry * ratio):
                    self._enter(other, each)
                else:
                    self._users[each].pop(other, None)
        return Pivot(row, column, factors)


def _is_node(symbol: Symbol | None) -> bool:
    return isinstance(symbol, Unknown) and symbol.is_node


def _shares(row: Row) -> dict[Symbol, float]:
    """Each entry's size against the row's largest, in the state where that is least."""
    sizes = [abs(entry) for entry in row.entries.values()]
    if sizes and isinstance(sizes[0], np.ndarray):
        table = np.array(sizes)
        shares = (table / np.maximum(table.max(axis=0), NEGLIGIBLE)).min(axis=1)
        return dict(zip(row.entries, shares.tolist(), strict=True))
    largest = max(sizes, default=0.0)
    return {column: size / largest for column, size in zip(row.entries, sizes, strict=True)}
