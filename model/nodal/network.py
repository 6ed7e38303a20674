"""A circuit's equations with companions for its rates, solved as far as compile time allows.

A rate becomes `gain * (quantity - history)`. A gain of 2/h makes that both the trapezoidal rule
and backward Euler over half a step, 0 gives the operating point, and jw the phasors. Every
equation with constant coefficients is then eliminated, which leaves weighted sums around a core.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import count

from voltloom.model import topology
from voltloom.model.equations import Equations
from voltloom.model.forms import Choice, Delay, Formula, Linear, Mode, Store, Symbol, Unknown
from voltloom.model.nodal.core import Coefficient, Core, Equation, Slope
from voltloom.model.nodal.elimination import Elimination, Pivot, Row, SingularError, accumulate
from voltloom.model.nodal.graphs import in_loops, reachable
from voltloom.model.nodal.sums import Name, Sum, fold
from voltloom.model.stamps import Path

Layers = dict[Coefficient, Row]
"""An equation, as the form that each coefficient multiplies."""

# With its switches open, a part hangs on their leakage, which must survive being added to the
# part's own conductances.
_LEAST_LEAKAGE = 1e-13
_WEAK_TIE_SIEMENS = 1e-8

_NO_INFLUENCE = 1e-12
_CORE: Name = -1  # the name that stands for the whole core among dependencies


class Network:
    """Defines every symbol as a weighted sum of inputs, histories and the core's columns.

    `history` names each store's input, and `change` `stride` times its quantity's excess.
    `looped` gives the formulas that feed back on themselves, with a symbol for each form they
    read; they are solved by Newton's method. `controls` names the forms that gates read, where
    the core has no influence on them.

    `replaced` equations stand in for the circuit's own. With `echo`, a delay is that multiple of
    its quantity, and not an input.
    """

    def __init__(
        self,
        equations: Equations,
        gain: complex,
        *,
        stride: float = 2.0,
        replaced: Mapping[Unknown, Linear] | None = None,
        echo: Callable[[Delay], complex] | None = None,
    ) -> None:
        self.equations = equations
        self.gain = gain
        self._stride = stride
        self.looped: dict[Formula, tuple[Symbol, ...]] = {}
        self._rows = {**equations.rows, **(replaced or {})}
        self._echo = echo
        self._numbers = count()
        self.history = {store: next(self._numbers) for store in equations.stores}
        self.change = {store: next(self._numbers) for store in equations.stores}
        try:
            self._reduce()
            while formulas := self._formulas_in_loops():
                for formula in formulas:
                    reads = equations.reads[formula]
                    self.looped[formula] = tuple(Symbol(formula.name, formula.place) for _ in reads)
                self._reduce()
        except SingularError as error:
            raise topology.why_singular(equations, error.symbol, at_dc=not gain) from None

    def values(self, choice: Choice) -> Sequence[float]:
        """A choice's values, where a floating part's leakage has been raised to count."""
        if choice not in self._leaks:
            return choice.values
        return [max(siemens, self._least_leakage) for siemens in choice.values]

    def fold(self) -> None:
        """Simplifies the sums for the work of a step."""
        equations = self.equations
        forms = [form for reads in equations.reads.values() for form in reads]
        forms += [delay.quantity for delay in equations.delays]
        wanted: list[Name] = [symbol for form in forms for symbol in form.symbols]
        wanted += [symbol for symbols in self.looped.values() for symbol in symbols]
        wanted += [*self._needs(_CORE), *self.change.values(), *self.controls.values()]
        fold(self.sums, dict.fromkeys(wanted))

    def drivers(self) -> Collection[Name]:
        """All that the stores depend on while the modes stand still."""
        return self._all_needs(self.change.values())

    def early_gates(self) -> list[Mode]:
        """The gates whose rules can be applied before the core is solved."""
        gates = [mode for mode in self.equations.modes if not mode.natural]
        late = self._after_core(self.controls.values())
        return [
            gate
            for gate in gates
            if all(self.controls.get(f.key, _CORE) not in late for f in self.equations.reads[gate])
        ]

    def switched_stores(self) -> set[Store]:
        """The stores that switches and diodes have an influence on."""
        late = self._after_core(self.change.values())
        return {store for store, change in self.change.items() if change in late}

    def _after_core(self, names: Iterable[Name]) -> set[Name]:
        """Of these and all that they need, what depends on the core."""
        users: dict[Name, list[Name]] = {}
        for name in self._all_needs(names):
            for needed in self._needs(name):
                users.setdefault(needed, []).append(name)
        return reachable([_CORE], lambda name: users.get(name, ()))

    def _all_needs(self, names: Iterable[Name]) -> set[Name]:
        return reachable(names, self._needs)

    def _needs(self, name: Name) -> Iterable[Name]:
        if name in self.sums:
            return self.sums[name]
        if name == _CORE:
            return [each for known in self.core.known for each in known.values()]
        if name in self.core.columns:
            return [_CORE]
        if isinstance(name, Formula):
            terms = [term for form in self.equations.reads[name] for term in form.terms]
            return [_CORE if term.choice else term.symbol for term in terms]
        return ()

    def _formulas_in_loops(self) -> list[Formula]:
        free = [formula for formula in self.equations.formulas if formula not in self.looped]
        looping: set[Name] = in_loops(free, self._needs)
        return [formula for formula in free if formula in looping]

    def _reduce(self) -> None:
        self.sums: dict[Name, Sum] = {}
        system = dict(self._system())
        floating = self._floating_nodes()
        largest = _largest_link(system, floating)
        controls = self._control_rows()
        rows = [row for layers in system.values() for row in layers.values()]
        elimination = Elimination([*rows, *controls.values()])
        fixed = {symbol: layers[None] for symbol, layers in system.items() if len(layers) == 1}
        # Branch currents go first, which leaves the usual nodal matrix.
        for nodes in (False, True):
            chosen = [row for x, row in fixed.items() if _is_node(x) == nodes]
            for pivot in elimination.pivots(chosen):
                self._define(pivot)
        changing = {symbol: layers for symbol, layers in system.items() if symbol not in fixed}
        largest = max(largest, _largest_link(changing, floating))
        self._least_leakage = _LEAST_LEAKAGE * largest
        self._leaks = self._leaks_of(floating)
        self.core = Core([self._equation(layers) for layers in changing.values()], self.values)
        self.controls = {
            form.key: self._named(row.known)
            for form, row in controls.items()
            if all(abs(entry) < _NO_INFLUENCE for entry in row.entries.values())
        }
        for store, change in self.change.items():
            quantity: Sum = {t.symbol: self._stride * w for t, w in store.quantity.terms.items()}
            self.sums[change] = {**quantity, self.history[store]: -self._stride}
            self.sums[store] = {change: self.gain / self._stride}

    def _system(self) -> Iterator[tuple[Symbol, Layers]]:
        for unknown, form in self._rows.items():
            yield unknown, self._layers(form, unknown)
        for delay in self.equations.delays if self._echo else ():
            assert self._echo
            yield delay, self._equal(delay, delay.quantity, self._echo(delay))
        for formula, symbols in self.looped.items():
            tangent: Layers = {None: Row({formula: 1.0}, diagonal=formula)}
            tangent[Slope(formula, None)] = Row(known={None: -1.0}, switched=True)
            for symbol, form in zip(symbols, self.equations.reads[formula], strict=True):
                tangent[Slope(formula, symbol)] = Row({symbol: -1.0}, switched=True)
                yield symbol, self._equal(symbol, form, 1.0)
            yield formula, tangent

    def _equal(self, symbol: Symbol, form: Linear, scale: complex) -> Layers:
        layers = self._layers(form, symbol, -scale)
        accumulate(layers[None].entries, symbol, 1.0)
        return layers

    def _layers(self, form: Linear, diagonal: Symbol | None, scale: complex = 1.0) -> Layers:
        layers: Layers = {None: Row(diagonal=diagonal)}
        for (symbol, choice), weight in form.terms.items():
            row = layers.get(choice) or layers.setdefault(choice, Row(switched=True))
            if isinstance(symbol, Store):
                companion = scale * weight * self.gain
                accumulate(row.known, self.history[symbol], -companion)
                for term, share in symbol.quantity.terms.items():
                    accumulate(row.entries, term.symbol, companion * share)
            else:
                side = row.entries if self._is_solved(symbol) else row.known
                accumulate(side, symbol, scale * weight)
        return layers

    def _is_solved(self, symbol: Symbol | None) -> bool:
        if isinstance(symbol, Delay):
            return self._echo is not None
        return isinstance(symbol, Unknown) or symbol in self.looped

    def _control_rows(self) -> dict[Linear, Row]:
        """Reduced with the rest, a high-side gate's voltage loses the node that it rides on."""
        gates = [mode for mode in self.equations.modes if not mode.natural]
        forms = {form.key: form for gate in gates for form in self.equations.reads[gate]}
        layered = {form: self._layers(form, None) for form in forms.values()}
        return {form: layers[None] for form, layers in layered.items() if len(layers) == 1}

    def _define(self, pivot: Pivot) -> None:
        row, column, factors = pivot
        divisor = -row.entries[column]
        solved: Sum = {x: entry / divisor for x, entry in row.entries.items() if x is not column}
        if row.known:
            name = self._named({each: weight / divisor for each, weight in row.known.items()})
            solved[name] = 1.0
            for other, factor in factors.items():
                other.known[name] = factor
        self.sums[column] = solved

    def _named(self, terms: Sum) -> int:
        name = next(self._numbers)
        self.sums[name] = terms
        return name

    def _equation(self, layers: Layers) -> Equation:
        diagonal = layers[None].diagonal
        assert diagonal
        # Negated, a conductance between two nodes is positive, and needs no negation in the step.
        equation = Equation(diagonal, {}, {})
        for coefficient, row in layers.items():
            for column, weight in row.entries.items():
                equation.elements.setdefault(column, {})[coefficient] = -weight
            if row.known:
                equation.known[coefficient] = self._named({n: -w for n, w in row.known.items()})
        return equation

    def _floating_nodes(self) -> set[Symbol]:
        """The nodes that only switches, diodes and insulation join to ground."""

        def ties(path: Path) -> bool:
            terms = path.current.terms.items()
            firm = any(
                not term.choice and (abs(w) > _WEAK_TIE_SIEMENS or isinstance(term.symbol, Store))
                for term, w in terms
            )
            return firm and topology.conducts(self.equations, path, at_dc=not self.gain)

        groups = topology.islands(self.equations, ties) if self.equations.modes else []
        return {node for group in groups for node in group}

    def _leaks_of(self, floating: set[Symbol]) -> set[Choice]:
        return {
            term.choice
            for path in (self.equations.paths.values() if floating else ())
            for term in path.current.terms
            if term.choice and term.symbol in floating and term.symbol in path.voltage.symbols
            if term.choice.values[0]  # a contact has no leakage, and its owner provides one
        }


def _largest_link(system: Mapping[Symbol, Layers], nodes: set[Symbol]) -> float:
    """The largest conductance between two of these nodes. It is what their leakage is added to."""
    sizes = [0.0]
    for symbol, layers in system.items() if nodes else ():
        for coefficient, row in layers.items():
            links = [abs(e) for x, e in row.entries.items() if x in nodes and x is not symbol]
            if symbol in nodes:
                scale = max(coefficient.values) if isinstance(coefficient, Choice) else 1.0
                sizes += [link * scale for link in links]
            elif len(links) > 1 and symbol in row.entries and not _is_node(symbol):
                sizes.append(max(links) ** 2 / abs(row.entries[symbol]))
    return float(max(sizes))


def _is_node(symbol: Symbol) -> bool:
    return isinstance(symbol, Unknown) and symbol.is_node
