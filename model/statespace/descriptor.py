"""A circuit's forms as matrices, for any switch state.

With the stores' values `x` and the inputs `w` given, the unknowns and the stores' rates follow from
one linear system. Solving it with `x` a time `ahead_s` earlier is a step of backward Euler, which
exists even where capacitors form loops or inductors cut-sets, and conserves their charge and flux.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voltloom.model import topology
from voltloom.model.equations import Equations
from voltloom.model.forms import Choice, Linear, Mode, Store, Symbol
from voltloom.model.stamps import Path
from voltloom.program.formats import Floats

type Pieces = NDArray[np.int64]
"""A switch state: the piece that each mode is on."""

type Inputs = Mapping[Symbol | None, Sequence[tuple[int, float]]]
"""Each input as a weighted sum of the entries of `w`. None stands for the constant 1."""

LARGE = 300
"""With more stores than this, matrices are kept sparse for as long as they are."""

# With its switches open, a part hangs on their leakage, which must survive being added to the
# part's own conductances.
_LEAST_LEAKAGE = 1e-12
_WEAK_TIE_SIEMENS = 1e-8
_ROWS_AT_ONCE = 256
_REFINEMENTS = 2


class Descriptor:
    """The equations and the `observed` forms. Columns are those of `z`, which is `w` and then `x`.

    `stores` names the entries of `x`, and `sizes` gives the capacitance or inductance of each.
    `is_wound` marks the currents of coupled windings.
    """

    def __init__(
        self,
        equations: Equations,
        more_rows: Mapping[Symbol, Linear],
        modes: Sequence[Mode],
        inputs: Inputs,
        observed: Sequence[Linear],
    ) -> None:
        rows: dict[Symbol, Linear] = {**equations.rows, **more_rows}  # type: ignore[dict-item]
        sizes = _sizes(rows.values())
        self.stores = tuple(store for store in equations.stores if store in sizes)
        self.sizes = np.array([sizes[store] for store in self.stores])
        self.inputs = 1 + max(column for parts in inputs.values() for column, _ in parts)
        self.is_wound = _wound(equations, self.stores)
        self.is_large = len(self.stores) > LARGE
        self._modes = len(modes)
        self.unknowns = len(rows) + len(self.stores)
        self._shape = self.unknowns + len(observed), self.unknowns + self.inputs

        # A rate is solved for as a capacitor's current or an inductor's voltage, to keep the scale.
        columns = {s: [(self.unknowns + n, w) for n, w in parts] for s, parts in inputs.items()}
        columns |= {symbol: [(n, 1.0)] for n, symbol in enumerate(rows)}
        columns |= {s: [(n, 1 / sizes[s])] for n, s in enumerate(self.stores, len(rows))}
        choices: dict[Choice | None, int] = {None: 0}
        entries = [
            (row, column, weight * share, choices.setdefault(choice, len(choices)))
            for row, form in enumerate(
                [*rows.values(), *(s.quantity for s in self.stores), *observed]
            )
            for (symbol, choice), weight in form.terms.items()
            for column, share in columns.get(symbol, ())
        ]
        self._rows, self._columns, self._weights, self._choices = map(
            np.array, zip(*entries, strict=True)
        )
        self._rates = np.arange(len(rows), self.unknowns)
        self._coefficients = _Coefficients(equations, list(choices), modes)

    @property
    def entries(self) -> tuple[NDArray[Any], ...]:
        """The equations' places and weights, and their coefficients with all modes on piece 0."""
        own = self._rows < self.unknowns
        values = (
            self._weights * self._coefficients.of(np.zeros(self._modes, np.int64))[self._choices]
        )
        return self._rows[own], self._columns[own], values[own]

    @property
    def most_leakage(self) -> float:
        """The siemens that an open switch may be given, to keep a floating part solvable."""
        return self._coefficients.most_leakage

    def solve(self, pieces: Pieces, ahead_s: float, *, rates: bool = True) -> Floats:
        """Rows that give, from `z`, the stores' rates if wanted and then the observed forms.

        They are the values `ahead_s` after the time of `x`, which is the time of `w`. Raises
        `LinAlgError` if the equations are singular.

        Each row is solved for as a weighted sum of the equations, and refined. Found as the
        difference of two nodes' rows, the drop across a diode would be lost in their rounding.
        """
        values = self._weights * self._coefficients.of(pieces)[self._choices]
        known = self._shape[1] + np.arange(len(self.stores))
        rows = np.concatenate([self._rows, self._rates, self._rates])
        columns = np.concatenate([self._columns, self._rates, known])
        values = np.concatenate([values, -ahead_s / self.sizes, -np.ones(len(known))])
        shape = self._shape[0], self._shape[1] + len(known)
        solve = self._solve_sparse if self.is_large else self._solve_dense
        result = solve(rows, columns, values, shape, self._rates if rates else self._rates[:0])
        if rates:
            result[: len(self.stores)] /= self.sizes[:, None]
        return result

    def _solve_dense(
        self, rows: Pieces, columns: Pieces, values: Floats, shape: tuple[int, int], wanted: Pieces
    ) -> Floats:
        n = self.unknowns
        whole = np.bincount(rows * shape[1] + columns, values, shape[0] * shape[1]).reshape(shape)
        system = whole[:n] / _at_least_tiny(np.abs(whole[:n, :n]).max(axis=1, keepdims=True))
        asked = np.vstack([np.eye(n, shape[1])[wanted], whole[n:]])
        inverse = np.linalg.inv(system[:, :n])
        weights = asked[:, :n] @ inverse
        for _ in range(_REFINEMENTS):
            weights += (asked[:, :n] - weights @ system[:, :n]) @ inverse
        return np.asarray(asked[:, n:] - weights @ system[:, n:])

    def _solve_sparse(
        self, rows: Pieces, columns: Pieces, values: Floats, shape: tuple[int, int], wanted: Pieces
    ) -> Floats:
        from scipy import sparse  # it is slow to import
        from scipy.sparse.linalg import splu

        n = self.unknowns
        whole = sparse.csr_array((values, (rows, columns)), shape)
        largest = _at_least_tiny(abs(whole[:n, :n]).max(axis=1).toarray().ravel())
        system = sparse.diags_array(1 / largest) @ whole[:n]
        try:
            factors = splu(system[:, :n].T.tocsc())
        except RuntimeError as error:
            raise np.linalg.LinAlgError(error) from None
        asked: Any = sparse.vstack(
            [sparse.eye_array(n, shape[1]).tocsr()[wanted], whole[n:]], "csr"
        )
        result: Floats = asked[:, n:].toarray()
        given = system[:, n:].T.tocsr()
        for start in range(0, len(result), _ROWS_AT_ONCE):
            some = slice(start, start + _ROWS_AT_ONCE)
            forms = asked[some, :n].toarray().T
            weights = factors.solve(forms)
            if not len(wanted):
                weights += factors.solve(forms - system[:, :n].T @ weights)
            result[some] -= (given @ weights).T
        return result


class _Coefficients:
    """The value of each choice in a switch state. No leakage is raised above `most_leakage`."""

    def __init__(
        self, equations: Equations, choices: Sequence[Choice | None], modes: Sequence[Mode]
    ) -> None:
        number = {mode: n for n, mode in enumerate(modes)}
        tables = [choice.values if choice else (1.0,) for choice in choices]
        self._values = np.concatenate(tables)
        self._starts = np.cumsum([0, *map(len, tables[:-1])], dtype=np.int64)
        self._chosen = [n for n, choice in enumerate(choices) if choice]
        self._modes = [number[choice.mode] for choice in choices if choice and choice.mode]
        leaks, self._firmest = _leaks(equations)
        self._leaks = np.array([choice in leaks for choice in choices])
        firmest = max((max(choice.values) for choice in leaks), default=0.0)
        self.most_leakage = _LEAST_LEAKAGE * max(firmest, self._firmest) if leaks else 0.0

    def of(self, pieces: Pieces) -> Floats:
        places = self._starts.copy()
        places[self._chosen] += pieces[self._modes]
        values: Floats = self._values[places]
        leaks = values[self._leaks]
        values[self._leaks] = np.maximum(leaks, _LEAST_LEAKAGE * leaks.max(initial=self._firmest))
        return values


def _leaks(equations: Equations) -> tuple[set[Choice], float]:
    """The switched conductances that parts may hang on, and the largest fixed one in such parts."""

    def siemens(path: Path) -> float:
        own = path.voltage.symbols
        terms = path.current.terms.items()
        return max((abs(w) for t, w in terms if t.symbol in own and not t.choice), default=0.0)

    def ties(path: Path) -> bool:
        """Over a short time, an inductor is no tie."""
        if path.name.lower() in inductive:
            return False
        if any(term.symbol in path.voltage.symbols for term in path.current.terms):
            return siemens(path) > _WEAK_TIE_SIEMENS
        return topology.conducts(equations, path)

    inductive = {
        current.name.lower()
        for current, drop in equations.drops.items()
        if any(isinstance(symbol, Store) for symbol in drop.symbols)
    }
    groups = topology.islands(equations, ties) if equations.modes else []
    floating = {node for group in groups for node in group}
    paths = [path for path in equations.paths.values() if floating & set(path.voltage.symbols)]
    leaks = {
        term.choice
        for path in paths
        for term in path.current.terms
        if term.choice and term.symbol in path.voltage.symbols and min(term.choice.values) > 0
    }
    return leaks, max(map(siemens, paths), default=0.0)


def _sizes(rows: Iterable[Linear]) -> dict[Store, float]:
    sizes: dict[Store, float] = {}
    for form in rows:
        for (symbol, choice), weight in form.terms.items():
            if isinstance(symbol, Store):
                size = abs(weight) * (max(map(abs, choice.values)) if choice else 1.0)
                sizes[symbol] = max(sizes.get(symbol, 0.0), size)
    return sizes


def _wound(equations: Equations, stores: Sequence[Store]) -> NDArray[np.bool_]:
    drops = ([s for s in drop.symbols if isinstance(s, Store)] for drop in equations.drops.values())
    coupled = {store for rates in drops if len(rates) > 1 for store in rates}
    return np.array([store in coupled for store in stores], np.bool_)


def _at_least_tiny(sizes: Floats) -> Floats:
    return np.maximum(sizes, np.finfo(np.float64).tiny)
