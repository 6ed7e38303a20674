"""A circuit as a switched linear system: all that an event-driven solver needs of it."""

from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from voltloom.model.case import Case, SteadyState
from voltloom.model.equations import Equations
from voltloom.model.forms import ZERO, Expression, Linear, Source, Symbol
from voltloom.model.nodal.graphs import in_loops
from voltloom.model.nodal.settle import number
from voltloom.model.nodal.start import begin
from voltloom.model.statespace.control import linear_probe, write_control
from voltloom.model.statespace.descriptor import Descriptor
from voltloom.model.statespace.generators import Generator, Ramp, parts_of
from voltloom.model.statespace.piecewise import Piecewise, UnsupportedError
from voltloom.model.statespace.reduction import look_ahead
from voltloom.model.status import Status
from voltloom.program.formats import Floats
from voltloom.program.ops import Op

_NO_INFLUENCE = 1e-9
_MOMENT = 1e-7  # of a step


class Observed(NamedTuple):
    """Where each group of observed forms begins. The probes come first."""

    control: int
    curves: int
    guards: int
    end: int


class System:
    """The equations, the rules and the programs, and how they are joined.

    The inputs `w` are a constant 1, two states for each of the `generators`, a value and a slope
    for each curve and each delay, and one state for each held value. `columns` says where those of
    a symbol or a generator begin. `initial` is `z` at t = 0, but for the generators and curves.
    """

    def __init__(
        self, case: Case, equations: Equations, probes: Mapping[str, Expression], step_s: float
    ) -> None:
        require_supported(case, equations)
        self.step_s, self.probes, self.delays = step_s, tuple(probes), equations.delays
        self.registers = equations.registers
        self.piecewise = piecewise = Piecewise(equations)
        self.selectors = piecewise.selectors
        self.modes = tuple(selector.mode for selector in self.selectors)
        start = begin(case, equations, step_s)

        forms = {name: linear_probe(equations, probe) for name, probe in probes.items()}
        others = {name: probes[name] for name, form in forms.items() if form is None}
        self.control = control = write_control(equations, piecewise.commands, others, start, step_s)
        groups = [
            [form or ZERO for form in forms.values()],
            control.reads if control else (),
            piecewise.reads,
            [form for selector in self.selectors for form in selector.forms],
        ]
        self.observed = Observed(*accumulate(map(len, groups)))
        observed = [form for group in groups for form in group]
        inputs = self._lay_out_inputs(equations, [*observed, *piecewise.rows.values()])
        self.descriptor = Descriptor(equations, piecewise.rows, self.modes, inputs, observed)

        first = {name: number(start.now[form]) for name, form in forms.items() if form}
        self.first_row = [(first | dict(control.first if control else {}))[n] + 0.0 for n in probes]
        self.pieces = np.array([start.pieces.get(mode, 0) for mode in self.modes], np.int64)
        stored = [number(start.now[store.quantity]) for store in self.descriptor.stores]
        self.initial = np.concatenate([[1.0], np.zeros(len(self.dynamics) - 1), stored])
        held: dict[Symbol, float] = {each: each.initial for each in equations.registers}
        held |= {command: contact.initial for contact, command in piecewise.commands.items()}
        for symbol, value in (*held.items(), *start.levels.items()):
            self.initial[self.columns[symbol]] = value
        self._require_explicit_curves()

    def _lay_out_inputs(
        self, equations: Equations, forms: list[Linear]
    ) -> dict[Symbol | None, list[tuple[int, float]]]:
        clock = self.piecewise.clock
        timed = any(clock in form.symbols for form in forms)
        sources: list[Source] = [*equations.sources, *[clock] * timed]
        parts = {s: found for s in sources if (found := parts_of(s.waveform)) is not None}
        used = (part.generator for listed in parts.values() for part in listed)
        self.generators = tuple(dict.fromkeys(each for each in used if each))
        ramps = [*self.piecewise.curves, *equations.delays]
        held = [*equations.registers, *self.piecewise.commands.values()]

        pairs: list[Generator | Symbol] = [*self.generators, *ramps]
        self.columns = {each: 1 + 2 * n for n, each in enumerate(pairs)}
        self.columns |= {each: n for n, each in enumerate(held, 1 + 2 * len(pairs))}
        self.dynamics: Floats = np.zeros((1 + 2 * len(pairs) + len(held),) * 2)
        for each in pairs:
            block = slice(self.columns[each], self.columns[each] + 2)
            generator = Ramp() if isinstance(each, Symbol) else each
            self.dynamics[block, block] = generator.dynamics(self.step_s)

        inputs: dict[Symbol | None, list[tuple[int, float]]] = {None: [(0, 1.0)]}
        inputs |= {symbol: [(self.columns[symbol], 1.0)] for symbol in (*ramps, *held)}
        for source, listed in parts.items():
            inputs[source] = [(self.columns[g] + state if g else 0, w) for w, g, state in listed]
        inputs[None].append((len(self.dynamics) - 1, 0.0))  # a last slope counts in the width too
        return inputs

    def _require_explicit_curves(self) -> None:
        """Refuses curves that feed back on themselves with no store in the way."""
        curves = self.piecewise.curves
        if not curves:
            return
        reads = slice(self.observed.curves, self.observed.guards)
        columns = [self.columns[curve] for curve in curves]
        last = np.array([mode.count - 1 for mode in self.modes], np.int64)
        influence = np.zeros((len(self.piecewise.reads), len(curves)), np.bool_)
        for pieces in (self.pieces, 0 * last, last):
            # What goes through a store is halved when the moment is.
            early, late = (
                look_ahead(self.descriptor, pieces, self.dynamics, share * self.step_s)
                for share in (_MOMENT, 2 * _MOMENT)
            )
            early, late = np.abs(early[reads, columns]), np.abs(late[reads, columns])
            influence |= (early > _NO_INFLUENCE) & (early > 0.75 * late)
        uses = dict(zip(range(len(curves)), self._reads_of_curves(), strict=True))
        looped = in_loops(uses, lambda n: np.flatnonzero(influence[uses[n]].any(axis=0)).tolist())
        if looped:
            curve = curves[min(looped)]
            cause = f"{curve.name} is not piecewise linear, and feeds back on itself directly"
            raise UnsupportedError(cause, curve.place)

    def _reads_of_curves(self) -> Iterator[list[int]]:
        program = self.piecewise.program
        inputs: list[frozenset[int]] = []
        for node in program.nodes:
            own = [node.ref] if node.op is Op.INPUT else []
            inputs.append(frozenset(own).union(*(inputs[each] for each in node.operands)))
        return (sorted(inputs[state.next]) for state in program.states)


def require_supported(case: Case, equations: Equations) -> None:
    """Refuses what belongs to grids, and so to the nodal method."""
    for parameter in equations.parameters:
        cause = f"{parameter.name} is a parameter that may change while running"
        raise UnsupportedError(cause, parameter.place)
    for register in equations.registers:
        if isinstance(register, Status):
            raise UnsupportedError(f"{register.name} keeps a list of events", register.place)
    if case.changes:
        raise UnsupportedError("the case has timed events", case.changes[0].place)
    if isinstance(case.start, SteadyState) and (equations.delays or equations.processes):
        symbol: Symbol = (*equations.delays, *equations.processes)[0]
        raise UnsupportedError(f"{symbol.name} must start in a steady state", symbol.place)
