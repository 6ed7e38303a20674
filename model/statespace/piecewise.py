"""Traced expressions, split into what is linear between switchings and what is not.

A comparison of linear forms is a plane in the state space, which a solver can find exactly. So the
rule of each mode becomes a table over the cells that its planes cut out. A formula that is made of
sums, comparisons, minima and the like becomes a linear form with modes of its own. What remains is
*curves*: inputs that a step program must work out.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voltloom.model.equations import Equations, Reading
from voltloom.model.forms import (
    ZERO,
    Contact,
    FormKey,
    Linear,
    Mode,
    Source,
    Symbol,
    as_form,
)
from voltloom.model.statespace.generators import CLOCK, parts_of
from voltloom.program.builder import Builder, Signal, Value
from voltloom.program.errors import InputError
from voltloom.program.expand import expand
from voltloom.program.formats import INTEGER_BIAS, Floats, from_word
from voltloom.program.graph import Program, State
from voltloom.program.ops import ARITHMETIC, Op, evaluate
from voltloom.program.rewrite import prune

MOST_CELLS = 1 << 16

_TESTS = (Op.LESS, Op.LESS_EQUAL)
_KINKS = (Op.MINIMUM, Op.MAXIMUM, Op.ABSOLUTE)
_SUMS = (Op.ADD, Op.SUBTRACT, Op.NEGATE, Op.SELDOM)

# A gate that rests exactly on its threshold must not be moved by rounding.
_GATE_MARGIN = 1e-11


class UnsupportedError(InputError):
    """The case is sound, but this method cannot take it."""


class Table(NamedTuple):
    """Where a mode goes from one piece. `pieces` has an axis for each form that the mode watches,
    and along it the index is the number of that form's `thresholds` which it exceeds."""

    thresholds: tuple[Floats, ...]
    pieces: NDArray[np.int64]


@dataclass(frozen=True)
class Selector:
    """A mode's rule, as the forms that it watches and a table for each of its pieces."""

    mode: Mode
    forms: tuple[Linear, ...]
    tables: tuple[Table, ...]


@dataclass(frozen=True, eq=False)
class Curve(Symbol):
    """An input that is a smooth function of the present values, or may be taken as one."""


class _Kind(IntEnum):
    CONSTANT = 0
    DISCRETE = 1  # it follows from the results of comparisons alone
    LINEAR = 2  # between the switchings of modes
    CURVED = 3


class _Test(NamedTuple):
    """True where the form exceeds the threshold, or if `below` where it does not."""

    form: Linear
    threshold: float
    below: bool
    strict: bool


class Tracer(Reading):
    """Makes each form that is read an input of a program. `forms` lists them in order."""

    def __init__(self, equations: Equations, step: Builder, time: Value | Linear) -> None:
        self.step = step
        self.forms: list[Linear] = []
        self._signals: dict[FormKey, Signal] = {}
        super().__init__(equations, self[time] if isinstance(time, Linear) else time)

    def __getitem__(self, form: Linear) -> Value:
        return self.read(form, 0.0)

    def read(self, form: Linear, initial: float) -> Signal:
        if form.key not in self._signals:
            self._signals[form.key] = self.step.input(f"solver.read{len(self.forms)}", initial)
            self.forms.append(form)
        return self._signals[form.key]


class Piecewise:
    """A circuit's formulas and rules in that form.

    `rows` are further equations, each of which defines its symbol. `program` takes the `reads` as
    its inputs, and has the `curves` as its outputs. A contact follows the input of its `commands`.
    """

    def __init__(self, equations: Equations) -> None:
        self.rows: dict[Symbol, Linear] = {}
        self.selectors: list[Selector] = []
        self.clock = Source("time", None, CLOCK)
        self.commands = {m: Symbol(m.name, m.place) for m in equations.modes if _is_contact(m)}
        self._curves: dict[int, Curve] = {}
        self._forms: dict[int, Linear] = {}
        self._owner: Symbol = self.clock

        roots = self._trace(equations)
        for symbol, nodes in roots.items():
            self._owner = symbol
            if isinstance(symbol, Mode):
                self._select(symbol, [self._logic(node, symbol.count) for node in nodes])
            else:
                self.rows[symbol] = Linear.of(symbol) - self._form(nodes[0])
        self.curves = tuple(self._curves.values())
        self.program, self.reads = self._curve_program()

    def _trace(self, equations: Equations) -> dict[Symbol, list[int]]:
        """Traces everything into one graph, and gives the roots: one for each piece of a mode."""
        step = Builder()
        now = Tracer(equations, step, Linear.of(self.clock))
        values: dict[Symbol, list[Value]] = {f: [f.expression(now)] for f in equations.formulas}
        for source in equations.sources:
            if parts_of(source.waveform) is None:
                values[source] = [source.waveform.within(step, source.name).at(now.time)]
        for mode in equations.modes:
            values[mode] = [
                now[Linear.of(self.commands[mode])] if _is_contact(mode) else mode.rule(now, piece)
                for piece in map(float, range(mode.count))
            ]
        for number, value in enumerate(each for listed in values.values() for each in listed):
            step.state(f"root{number}").next = value
        self._graph, self._inputs = expand(step.build()), now.forms
        self._classify()
        nodes = (state.next for state in self._graph.states)
        return {symbol: [next(nodes) for _ in listed] for symbol, listed in values.items()}

    def _classify(self) -> None:
        self._kinds: list[_Kind] = []
        self._constants: dict[int, float] = {}
        for index, (op, operands, ref) in enumerate(self._graph.nodes):
            kinds = [self._kinds[each] for each in operands]
            if op is Op.CONSTANT:
                self._constants[index] = from_word(ref)
            elif op in ARITHMETIC and max(kinds) is _Kind.CONSTANT:
                self._constants[index] = evaluate(op, *(self._constants[n] for n in operands))
            # Adding a huge number is how a program rounds.
            rounds = any(abs(self._constants.get(n, 0.0)) >= INTEGER_BIAS for n in operands)
            known = index in self._constants
            self._kinds.append(_Kind.CONSTANT if known else _kind(op, kinds, rounds))

    def _form(self, root: int) -> Linear:
        """A node's value. The operands come first, since sums nest deeper than calls may."""
        for index in self._cone(root, _Kind.LINEAR):
            if index not in self._forms:
                self._forms[index] = self._lifted(index)
        return self._forms[root]

    def _cone(self, root: int, kind: _Kind) -> list[int]:
        """The root, and all that it reaches through nodes of this kind, in order."""
        found, pending = {root}, [root]
        while pending:
            index = pending.pop()
            if self._kinds[index] is kind and not self._is_test(index):
                fresh = set(self._graph.nodes[index].operands) - found
                found |= fresh
                pending += fresh
        return sorted(found)

    def _is_test(self, index: int) -> bool:
        op, operands, _ = self._graph.nodes[index]
        return op in _TESTS and max(self._kinds[each] for each in operands) >= _Kind.LINEAR

    def _lifted(self, index: int) -> Linear:
        op, operands, ref = self._graph.nodes[index]
        match self._kinds[index]:
            case _Kind.CONSTANT:
                return as_form(self._constants[index])
            case _Kind.CURVED:
                self._curves[index] = Curve(self._owner.name, self._owner.place)
                return Linear.of(self._curves[index])
            case _Kind.DISCRETE:
                return self._levels(index)
        if op is Op.INPUT:
            return self._inputs[ref]
        first, last = self._forms[operands[0]], self._forms[operands[-1]]
        if op in _KINKS:
            return self._kink(op, first, -first if op is Op.ABSOLUTE else last)
        if op in _SUMS:
            signs = {Op.ADD: (1, 1), Op.SUBTRACT: (1, -1), Op.NEGATE: (-1, 0)}.get(op, (1, 0))
            return first * signs[0] + last * signs[1]
        if op is Op.MULTIPLY and self._kinds[operands[-1]] is _Kind.LINEAR:
            first, last = last, first
        factor = _mapped(last, op)
        return (self._plain(first) if _chooses(factor) else first) * factor

    def _plain(self, form: Linear) -> Linear:
        """A form with no choice in it, which another choice can therefore scale."""
        if not _chooses(form):
            return form
        symbol = Symbol(self._owner.name, self._owner.place)
        self.rows[symbol] = Linear.of(symbol) - form
        return Linear.of(symbol)

    def _kink(self, op: Op, first: Linear, second: Linear) -> Linear:
        excess = second - first if op is Op.MINIMUM else first - second
        mode = self._new_mode(2, natural=True)
        self._select(mode, [_Logic({-1: _test(excess, strict=True)}, (), -1)] * 2)
        return second + self._plain(first - second) * mode.choose([0.0, 1.0])

    def _levels(self, index: int) -> Linear:
        """A discrete value, as a choice by a mode that has a piece for each of its levels."""
        logic = self._logic(index)
        forms = _watched([logic])
        thresholds, values = self._tabulate(logic, forms, _GATE_MARGIN)
        levels, pieces = np.unique(values, return_inverse=True)
        mode = self._new_mode(len(levels), natural=False)
        tables = [_table(thresholds, pieces.reshape(values.shape))] * mode.count
        self.selectors.append(Selector(mode, tuple(forms.values()), tuple(tables)))
        return mode.choose(levels.tolist())

    def _new_mode(self, count: int, *, natural: bool) -> Mode:
        return Mode(self._owner.name, self._owner.place, count, 0, lambda _, piece: piece, natural)

    def _logic(self, root: int, count: int = 0) -> _Logic:
        """A rule that gives its piece by arithmetic has it rounded to one of `count`."""
        if self._kinds[root] >= _Kind.LINEAR:
            halves = [self._form(root) - (piece + 0.5) for piece in range(count - 1)]
            return _Logic({-1 - n: _test(half, strict=True) for n, half in enumerate(halves)})
        cone = self._cone(root, _Kind.DISCRETE)
        tests = {}
        for index in filter(self._is_test, cone):
            op, (lesser, greater), _ = self._graph.nodes[index]
            tests[index] = _test(self._form(greater) - self._form(lesser), strict=op is Op.LESS)
        return _Logic(tests, [index for index in cone if index not in tests], root)

    def _select(self, mode: Mode, rules: Sequence[_Logic]) -> None:
        forms = _watched(rules)
        tables = []
        for logic in rules:
            thresholds, values = self._tabulate(logic, forms, 0.0 if mode.natural else _GATE_MARGIN)
            pieces = np.clip(values, 0, mode.count - 1).astype(np.int64)
            tables.append(_table(thresholds, pieces))
        self.selectors.append(Selector(mode, tuple(forms.values()), tuple(tables)))

    @np.errstate(all="ignore")
    def _tabulate(
        self, logic: _Logic, forms: Mapping[FormKey, Linear], margin: float
    ) -> tuple[list[Floats], Floats]:
        """The thresholds of each form, and the logic's value in each cell."""
        edges = {index: _edge(test, margin) for index, test in logic.tests.items()}
        axes = {index: list(forms).index(test.form.key) for index, test in logic.tests.items()}
        thresholds = [
            np.unique([edge for index, edge in edges.items() if axes[index] == axis])
            for axis in range(len(forms))
        ]
        shape = tuple(len(each) + 1 for each in thresholds)
        if math.prod(shape) > MOST_CELLS:
            cause = f"{self._owner.name} makes too many comparisons"
            raise UnsupportedError(cause, self._owner.place)
        cells = np.indices(shape, sparse=True)
        values: dict[int, Floats] = {}
        for index, test in logic.tests.items():
            exceeds = cells[axes[index]] > np.searchsorted(thresholds[axes[index]], edges[index])
            values[index] = (exceeds != test.below).astype(np.float64)
        for index in logic.nodes:
            op, operands, _ = self._graph.nodes[index]
            if index in self._constants:
                values[index] = np.array(self._constants[index])
            else:
                values[index] = ARITHMETIC[op](*(values[each] for each in operands))
        result = sum(values.values()) if logic.root is None else values[logic.root]
        return thresholds, np.broadcast_to(result, shape)

    def _curve_program(self) -> tuple[Program, tuple[Linear, ...]]:
        states = tuple(State(f"curve{n}", 0.0, index) for n, index in enumerate(self._curves))
        program = prune(replace(self._graph, states=states, outputs=tuple(range(len(states)))))
        used = [ref for op, _, ref in program.nodes if op is Op.INPUT]
        nodes = [
            n._replace(ref=used.index(n.ref)) if n.op is Op.INPUT else n for n in program.nodes
        ]
        program = replace(
            program, nodes=tuple(nodes), inputs=tuple(program.inputs[n] for n in used)
        )
        return program, tuple(self._inputs[ref] for ref in used)


class _Logic(NamedTuple):
    """A discrete value: `nodes` work out `root` from the tests. With no root, it counts them."""

    tests: Mapping[int, _Test]
    nodes: Sequence[int] = ()
    root: int | None = None


def _is_contact(mode: Mode) -> bool:
    return isinstance(mode, Contact)


def _kind(op: Op, operands: Sequence[_Kind], rounds: bool) -> _Kind:
    if op is Op.INPUT:
        return _Kind.LINEAR
    if op not in ARITHMETIC:
        return _Kind.CURVED
    if op in _TESTS or max(operands) <= _Kind.DISCRETE:
        return _Kind.DISCRETE
    if max(operands) is _Kind.CURVED or rounds:
        return _Kind.CURVED
    if op in _SUMS or op in _KINKS:
        return _Kind.LINEAR
    factor = min(operands) if op is Op.MULTIPLY else operands[-1]
    scales = op in (Op.MULTIPLY, Op.DIVIDE, Op.GATE, Op.UNLESS)
    return _Kind.LINEAR if scales and factor <= _Kind.DISCRETE else _Kind.CURVED


def _chooses(form: Linear) -> bool:
    return any(term.choice for term in form.terms)


def _mapped(operand: Linear, op: Op) -> Linear:
    """The factor that a product, a quotient or a gate has for a constant or a discrete operand."""
    for (_, choice), weight in operand.terms.items():
        if choice and choice.mode:
            return choice.mode.choose(evaluate(op, 1.0, value) for value in choice.values)
        return as_form(evaluate(op, 1.0, weight))
    return as_form(evaluate(op, 1.0, 0.0))


def _test(excess: Linear, *, strict: bool) -> _Test:
    """That `excess` is positive. Multiples of one form, plus any constant, come out as one form."""
    varying = {term: w for term, w in excess.terms.items() if term.symbol or term.choice}
    if not varying:
        return _Test(ZERO, -sum(excess.terms.values()), False, strict)
    constant = sum(w for term, w in excess.terms.items() if term not in varying)
    scale = varying[min(varying, key=lambda term: term.symbol.name if term.symbol else "~")]
    form = Linear({term: weight / scale for term, weight in varying.items()})
    return _Test(form, -constant / scale, scale < 0, strict)


def _edge(test: _Test, margin: float) -> float:
    """The value that the form must exceed, with equality on the side where the test puts it."""
    margin *= 1 + abs(test.threshold)
    return test.threshold + (margin if test.strict != test.below else -margin)


def _watched(rules: Sequence[_Logic]) -> dict[FormKey, Linear]:
    return {test.form.key: test.form for logic in rules for test in logic.tests.values()}


def _table(thresholds: Sequence[Floats], pieces: NDArray[np.int64]) -> Table:
    """Without the thresholds that make no difference, at which a solver would stop in vain."""
    kept = []
    for axis, edges in enumerate(thresholds):
        changes = np.moveaxis(np.diff(pieces, axis=axis), axis, 0)
        matters = np.array([each.any() for each in changes], np.bool_)
        pieces = np.compress(np.append(True, matters), pieces, axis=axis)
        kept.append(edges[matters])
    return Table(tuple(kept), pieces)
