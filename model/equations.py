"""A circuit's equations, gathered from its components. Every method starts from these."""

from collections.abc import Callable
from difflib import get_close_matches

import numpy as np

from voltloom.model.circuit import Circuit
from voltloom.model.forms import (
    GROUND,
    ZERO,
    Context,
    Delay,
    Formula,
    Linear,
    Mode,
    Parameter,
    Process,
    Register,
    Source,
    Store,
    Symbol,
    Unknown,
    weighted_sum,
)
from voltloom.model.stamps import GROUND_NAMES, Stamps
from voltloom.program.builder import Builder, Signal, Value
from voltloom.program.errors import InputError, suggestion


class Equations:
    """One form for each unknown, which must be zero, and the symbols that the forms use.

    `reads` lists the forms that each formula, mode and register looks at.
    """

    def __init__(self, circuit: Circuit) -> None:
        stamps = Stamps(circuit)
        self.nodes = stamps.nodes
        self.paths = stamps.paths
        self.meters = stamps.meters
        self.drops = stamps.drops
        self.rows = _rows(stamps)
        self.stores = _of_kind(stamps, Store)
        self.sources = _of_kind(stamps, Source)
        self.delays = _of_kind(stamps, Delay)
        self.formulas = _of_kind(stamps, Formula)
        self.registers = _of_kind(stamps, Register)
        self.modes = _of_kind(stamps, Mode)
        self.parameters = _of_kind(stamps, Parameter)
        self.processes = _of_kind(stamps, Process)
        self.reads: dict[Symbol, tuple[Linear, ...]] = {}
        for formula in self.formulas:
            self._trace(formula, _ignoring_state(formula.expression))
        for mode in self.modes:
            self._trace(mode, mode.rule)
        for register in self.registers:
            if register.update:
                self._trace(register, register.update)

    def v(self, node: str, reference: str = GROUND) -> Linear:
        """The voltage of one node over another."""
        return self._node(node) - self._node(reference)

    def i(self, element: str) -> Linear:
        """The current through an element."""
        if element.lower() in self.meters:
            return self.meters[element.lower()]
        if element.lower() not in self.paths:
            hint = _suggestion(element, [*self.meters, *(p.name for p in self.paths.values())])
            raise InputError(f"there is no element named {element} that carries a current{hint}")
        return self.paths[element.lower()].current

    def forms_read(self, function: Callable[[Context, Value], Value]) -> tuple[Linear, ...]:
        """What a function looks at. It cannot branch on a signal, so one call shows it all."""
        tracer = _Tracer(self)
        function(tracer, tracer.time)
        return tuple({form.key: form for form in tracer.forms}.values())

    def _node(self, name: str) -> Linear:
        if name.lower() in GROUND_NAMES:
            return ZERO
        if name.lower() not in self.nodes:
            hint = _suggestion(name, [node.name for node in self.nodes.values()])
            raise InputError(f"there is no node named {name}{hint}")
        return Linear.of(self.nodes[name.lower()])

    def _trace(self, symbol: Symbol, function: Callable[[Context, Value], Value]) -> None:
        try:
            self.reads[symbol] = self.forms_read(function)
        except InputError as error:
            raise InputError(f"{symbol.name}: {error.cause}", symbol.place) from None


class Reading(Context):
    """A context that finds voltages and currents by name in a circuit's equations."""

    def __init__(self, equations: Equations, time: Value) -> None:
        self.equations = equations
        self._time = time

    @property
    def time(self) -> Value:
        return _ieee(self._time)

    def v(self, node: str, reference: str = GROUND) -> Value:
        return _ieee(self[self.equations.v(node, reference)])

    def i(self, element: str) -> Value:
        return _ieee(self[self.equations.i(element)])


class _Tracer(Reading):
    def __init__(self, equations: Equations) -> None:
        super().__init__(equations, Builder().input("anything"))
        self.forms: list[Linear] = []

    def __getitem__(self, form: Linear) -> Value:
        self.forms.append(form)
        return self.time

    def signal(self, name: str) -> Value:
        return self.time


def _ieee(value: Value) -> Value:
    """A number that divides by zero as a signal does, where Python's would raise."""
    return value if isinstance(value, Signal) else np.float64(value)


def _ignoring_state(expression: Callable[[Context], Value]) -> Callable[[Context, Value], Value]:
    return lambda now, _: expression(now)


def _of_kind[S: Symbol](stamps: Stamps, kind: type[S]) -> tuple[S, ...]:
    return tuple(symbol for symbol in stamps.symbols.values() if isinstance(symbol, kind))


def _rows(stamps: Stamps) -> dict[Unknown, Linear]:
    leaving: dict[Symbol | None, list[tuple[float, Linear]]] = {}
    for path in stamps.paths.values():
        for term, weight in path.voltage.terms.items():
            leaving.setdefault(term.symbol, []).append((weight, path.current))
    rows = {node: weighted_sum(leaving.get(node, ())) for node in stamps.nodes.values()}
    for current, drop in stamps.drops.items():
        rows[current] = stamps.paths[current.name.lower()].voltage - drop
    return rows


def _suggestion(name: str, known: list[str]) -> str:
    """The nearest name whatever its case, in its own spelling."""
    spelling = {each.lower(): each for each in known}
    nearest = [spelling[each] for each in get_close_matches(name.lower(), spelling, n=1)]
    return suggestion(nearest[0], nearest) if nearest else ""
