"""The part of the matrix that changes, and its factorisation inside the step."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np

from voltloom.model.forms import Choice, Entry, Formula, Mode, Symbol
from voltloom.model.nodal.elimination import CANCELLED, Elimination, Row, SingularError
from voltloom.model.nodal.ordering import pivot_order
from voltloom.model.nodal.sums import Name, add, scaled
from voltloom.program.builder import Signal, Value
from voltloom.program.formats import Floats


class Slope(NamedTuple):
    """A formula's derivative by one of the things it reads; with None, its tangent's offset."""

    formula: Formula
    by: Symbol | None


type Coefficient = Choice | Slope | None
"""What changes the matrix. None is the constant 1."""

type Element = dict[Coefficient, float]

type Doing = Callable[[str, str], AbstractContextManager[None]]
"""`Builder.doing`, or nothing where the values are numbers."""

_SAMPLES = 24
_TRUNK = 0.25  # of the height of the tree of pivots; above this, few pivots share a level


class Equation(NamedTuple):
    """`sum(elements[x] x) + sum(c * known[c]) = 0`, naturally solved for `diagonal`."""

    diagonal: Symbol
    elements: dict[Symbol, Element]
    known: dict[Coefficient, Name]


class Factors(NamedTuple):
    """L, D and U by rows, each negated so that substitution only adds. D is inverted."""

    below: list[dict[int, Value]]
    inverses: list[Value]
    above: list[dict[int, Value]]

    def entries(self) -> list[Value]:
        triangles = [entry for row in (*self.below, *self.above) for entry in row.values()]
        return [*triangles, *self.inverses]

    def mapped(self, change: Callable[[Value], Value]) -> Factors:
        below, above = (
            [{k: change(entry) for k, entry in row.items()} for row in rows]
            for rows in (self.below, self.above)
        )
        return Factors(below, [change(entry) for entry in self.inverses], above)


class Core:
    """Equations with changing coefficients, in a pivot order that is fixed when compiling.

    A pivot must be sound in each of a sample of switch states, which are eliminated side by side:
    all open, all closed and random ones.
    """

    def __init__(
        self, equations: Sequence[Equation], values: Callable[[Choice], Sequence[float]]
    ) -> None:
        sampler = _Sampler(values)
        rows = {
            Row({x: sampler.element(e) for x, e in each.elements.items()}, {}, each.diagonal): each
            for each in equations
        }
        numbers = {each.diagonal: number for number, each in enumerate(equations)}
        order = pivot_order([map(numbers.__getitem__, each.elements) for each in equations])
        listed, elimination = list(rows), Elimination(rows)
        pivots = [elimination.pivot(listed[number]) for number in order.rows]
        tallest = max(order.heights, default=0)
        self._on_trunk = [height >= _TRUNK * tallest for height in order.heights]
        self.columns = {pivot.column: number for number, pivot in enumerate(pivots)}
        self.known = [rows[pivot.row].known for pivot in pivots]
        self._matrix = [
            {self.columns[x]: element for x, element in rows[pivot.row].elements.items()}
            for pivot in pivots
        ]
        self._restore_symmetry()

    def solve(
        self,
        factors: Factors,
        coefficient: Callable[[Coefficient], Value],
        value: Callable[[Name], Value],
        doing: Doing,
    ) -> list[Value]:
        """The value of each of the `columns`."""
        below, inverses, above = factors
        forward: list[Value] = []
        for column, known, multipliers in zip(self.columns, self.known, below, strict=True):
            with doing(column.name, "forward substitution"):
                terms = [
                    value(name) * coefficient(c) if c else value(name) for c, name in known.items()
                ]
                forward.append(add([*terms, *(m * forward[k] for k, m in multipliers.items())]))
        solution: list[Value] = [0.0] * len(forward)
        for column, k in reversed(self.columns.items()):
            with doing(column.name, "back substitution"):
                terms = [ratio * solution[j] for j, ratio in above[k].items()]
                solution[k] = add([inverses[k] * forward[k], *terms])
        return solution

    def factorise(self, coefficient: Callable[[Coefficient], Value], doing: Doing) -> Factors:
        """The factors of the matrix that has these coefficients.

        Where the matrix is symmetric, both halves are written as the same operations, which the
        program then shares.
        """
        rows: list[dict[int, list[Value]]] = [{} for _ in self._matrix]
        for column, k in self.columns.items():
            with doing(column.name, "conductances"):
                for j, element in self._matrix[k].items():
                    rows[k][j] = [scaled(w, coefficient(c)) for c, w in element.items()]
        users: list[dict[int, None]] = [{} for _ in rows]
        for i, row in enumerate(rows):
            for j in row:
                users[j][i] = None
        below: list[dict[int, Value]] = [{} for _ in rows]
        inverses, above = [], []
        for column, k in self.columns.items():
            with doing(column.name, "factorisation"):
                pivot = add(rows[k].pop(k))
                if not isinstance(pivot, Signal) and pivot == 0:
                    raise SingularError(column)
                inverses.append(-1.0 / pivot)
                across = {j: add(terms) for j, terms in rows[k].items()}
                down = {i: add(rows[i].pop(k)) for i in users[k] if i > k}
                above.append({j: entry * inverses[k] for j, entry in across.items()})
                mirrored = {i for i, entry in down.items() if _same(entry, across.get(i))}
                following = min(down, default=None) if self._on_trunk[k] else None
                for i, entry in down.items():
                    below[i][k] = entry * inverses[k]
                    for j, other in across.items():
                        swap = j < i and i in mirrored and j in mirrored
                        update = above[k][j] * entry if swap else below[i][k] * other
                        if i == j == following:  # one product more, but one fewer after the divider
                            update = entry * other * inverses[k]
                        rows[i].setdefault(j, []).append(update)
                        users[j][i] = None
        return Factors(below, inverses, above)

    def _restore_symmetry(self) -> None:
        """Makes one of two mirrored elements that differ only by rounding."""
        for i, row in enumerate(self._matrix):
            for j, element in row.items():
                if j < i and _alike(element, mirror := self._matrix[j].get(i, {})):
                    row[j] = mirror


def _alike(first: Element, second: Element) -> bool:
    return first.keys() == second.keys() and all(
        abs(weight - second[c]) <= 2 * CANCELLED * abs(weight) for c, weight in first.items()
    )


def _same(first: Value, second: Value | None) -> bool:
    if isinstance(first, Signal):
        return isinstance(second, Signal) and first.node == second.node
    return not isinstance(second, Signal) and first == second


class _Sampler:
    """Gives each coefficient a value in each of some states, the same on every compile."""

    def __init__(self, values: Callable[[Choice], Sequence[float]]) -> None:
        self._values = values
        self._random = np.random.default_rng(0)
        self._pieces: dict[Mode, list[int]] = {}
        self._drawn: dict[Coefficient, Floats] = {None: np.ones(_SAMPLES)}

    def element(self, element: Mapping[Coefficient, float]) -> Floats:
        for coefficient in element:
            if coefficient is not None and coefficient not in self._drawn:
                self._drawn[coefficient] = self._draw(coefficient)
        return np.asarray(sum(weight * self._drawn[c] for c, weight in element.items()))

    def _draw(self, coefficient: Choice | Slope) -> Floats:
        if isinstance(coefficient, Slope):
            return np.append(0.0, self._random.normal(size=_SAMPLES - 1))
        mode, _, parameter = coefficient
        if isinstance(mode, Entry):
            return np.zeros(_SAMPLES)
        values = np.array(self._values(coefficient))
        if parameter:
            values = values * parameter.law(parameter.initial)
        if mode is None:
            return values.repeat(_SAMPLES)
        if mode not in self._pieces:
            closed = self._random.integers(2, size=_SAMPLES - 2)
            pieces = closed * self._random.integers(1, mode.count, size=_SAMPLES - 2)
            self._pieces[mode] = [0, mode.count - 1, *pieces]
        return values[self._pieces[mode]]
