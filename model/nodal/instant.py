"""One solution of a network: with numbers for the start, with signals inside the step."""

import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property

from voltloom.model.equations import Reading
from voltloom.model.forms import Choice, Contact, Context, FormKey, Formula, Linear, Mode, Symbol
from voltloom.model.nodal.core import Coefficient, Factors, Slope
from voltloom.model.nodal.elimination import SingularError
from voltloom.model.nodal.network import Network
from voltloom.model.nodal.newton import Point, Surface
from voltloom.model.nodal.sums import Name, add, combine, magnitude, scaled
from voltloom.model.topology import why_singular
from voltloom.program.builder import Signal, Value
from voltloom.program.errors import InputError
from voltloom.program.functions import equal, gate, less, unless

_NEWTON_TOLERANCE = 1e-4
_NEWTON_FLOOR = 1e-9


class Instant(Reading):
    """Works out each value when it is first asked for.

    `inputs` holds histories, sources, delays and registers, and `pieces` the modes. A parameter
    that is not in `inputs` has its initial value. A looped formula is replaced by its tangent at
    the `guesses` for what it reads, or with no guesses by 0.
    """

    def __init__(
        self,
        network: Network,
        time: Value,
        inputs: Mapping[Name, Value],
        pieces: Mapping[Mode, Value],
        guesses: Mapping[Symbol, Value],
    ) -> None:
        super().__init__(network.equations, time)
        self.network = network
        self.pieces = pieces
        self.guesses = guesses
        self._values: dict[Name, Value] = {None: 1.0, **inputs}
        self._forms: dict[FormKey, Value] = {}
        self._coefficients: dict[Coefficient, Value] = {None: 1.0}

    def __getitem__(self, form: Linear) -> Value:
        if form.key not in self._forms:
            self._forms[form.key] = self._evaluate(form)
        return self._forms[form.key]

    def __setitem__(self, form: Linear, value: Value) -> None:
        """Reports this value for a form that is known better than it can be solved for."""
        self._forms[form.key] = value

    def _evaluate(self, form: Linear) -> Value:
        if form.key in self.network.controls:
            return self.value(self.network.controls[form.key])
        parts: dict[Choice | None, list[tuple[float, Value]]] = {}
        for (symbol, choice), weight in form.terms.items():
            parts.setdefault(choice, []).append((weight, self.value(symbol)))
        return add([self._switched(c, t) if c else combine(t) for c, t in parts.items()])

    def _switched(self, choice: Choice, terms: Sequence[tuple[float, Value]]) -> Value:
        """A switch's current uses the conductance that the matrix has."""
        size, *others = {abs(weight) for weight, _ in terms}
        if others:
            return combine(terms) * self.coefficient(choice)
        signed = combine((weight / size, value) for weight, value in terms)
        return signed * scaled(size, self.coefficient(choice))

    def value(self, name: Name) -> Value:
        """The value of a symbol or of one of the network's sums."""
        if name not in self._values:
            with self._doing(name.name if isinstance(name, Symbol) else "", "network"):
                self._work_out(name)
        return self._values[name]

    def _doing(self, subject: str, work: str) -> AbstractContextManager[None]:
        time = self.time
        return time.builder.doing(subject, work) if isinstance(time, Signal) else nullcontext()

    def _work_out(self, name: Name) -> None:
        sums, values = self.network.sums, self._values
        pending = [name]  # a stack, because sums nest deeper than Python's calls may
        while pending:
            top = pending[-1]
            if top in values:
                pending.pop()
            elif top not in sums:
                values[top] = self._solved(top)
            elif missing := [each for each in sums[top] if each not in values]:
                pending += missing
            else:
                values[top] = combine((weight, values[each]) for each, weight in sums[top].items())

    def coefficient(self, coefficient: Coefficient) -> Value:
        if coefficient not in self._coefficients:
            if isinstance(coefficient, Choice):
                self._coefficients[coefficient] = self._choice(coefficient)
            elif coefficient is not None:
                self._coefficients |= self._tangent(coefficient.formula)
        return self._coefficients[coefficient]

    def ruled(self, mode: Mode) -> Value:
        """The piece that this solution says a mode should be on."""
        with self._doing(mode.name, "switching"):
            return mode.rule(self, self.pieces[mode])

    def better_guesses(self) -> dict[Symbol, Value]:
        return {x: self.value(x) for symbols in self.network.looped.values() for x in symbols}

    def guesses_between(self, earlier: Instant) -> dict[Symbol, Value]:
        """Better guesses still, where this solve and an earlier one overshot in turn."""
        guesses: dict[Symbol, Value] = {}
        for formula, symbols in self.network.looped.items():
            near, far = (
                Point([each.value(symbol) for symbol in symbols], each.value(formula))
                for each in (self, earlier)
            )
            crossing = Surface(self.equations, formula, self.time).crossing(near, far)
            guesses.update(zip(symbols, crossing, strict=True))
        return guesses

    def off_tangent(self, formula: Formula) -> Value:
        """1 if a looped formula's true value is far from the one that was solved with."""
        true, used = formula.expression(self), self.value(formula)
        allowed = _NEWTON_TOLERANCE * (magnitude(true) + magnitude(used)) + _NEWTON_FLOOR
        return 1.0 - less(magnitude(true - used), allowed)

    @cached_property
    def factors(self) -> Factors:
        """The core's. They may be assigned instead, if they are known already."""
        try:
            return self.network.core.factorise(self.coefficient, self._doing)
        except SingularError as error:
            at_dc = not self.network.gain
            raise why_singular(self.equations, error.symbol, at_dc=at_dc) from None

    @cached_property
    def _core(self) -> list[Value]:
        return self.network.core.solve(self.factors, self.coefficient, self.value, self._doing)

    def _solved(self, name: Name) -> Value:
        if isinstance(name, Formula) and name not in self.network.looped:
            value = name.expression(self)
            if not (isinstance(value, Signal) or math.isfinite(value)):
                raise InputError(f"{name.name} is {value} at the start", name.place)
            return value
        assert isinstance(name, Symbol)
        return self._core[self.network.core.columns[name]]

    def _choice(self, choice: Choice) -> Value:
        mode, values, parameter = choice
        if isinstance(mode, Contact) and values == (0.0, 1.0) and not parameter:
            return self.pieces[mode]
        scale = parameter.law(self._values.get(parameter, parameter.initial)) if parameter else 1.0
        return _chosen(self.network.values(choice), self.pieces[mode] if mode else 0.0, scale)

    def _tangent(self, formula: Formula) -> dict[Coefficient, Value]:
        symbols = self.network.looped[formula]
        if not self.guesses:
            return {Slope(formula, symbol): 0.0 for symbol in (None, *symbols)}
        surface = Surface(self.equations, formula, self.time)
        offset, slopes = surface.tangent([self.guesses[symbol] for symbol in symbols])
        pairs = zip((None, *symbols), (offset, *slopes), strict=True)
        return {Slope(formula, symbol): value for symbol, value in pairs}


def guesses_from(now: Context, network: Network) -> dict[Symbol, Value]:
    """The guesses that any other solution of the same circuit gives."""
    return {
        symbol: now[form]
        for formula, symbols in network.looped.items()
        for symbol, form in zip(symbols, network.equations.reads[formula], strict=True)
    }


def _chosen(values: Sequence[float], piece: Value, scale: Value) -> Value:
    if not isinstance(piece, Signal):
        return scale * values[int(piece)]
    on = [piece] if len(values) == 2 else [equal(piece, n) for n in range(1, len(values))]
    terms = [
        gate(scale * each, chosen) for each, chosen in zip(values[1:], on, strict=True) if each
    ]
    return add([unless(scale * values[0], piece), *terms] if values[0] else terms)
