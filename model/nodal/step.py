"""Writing the step.

1. Gates move, before anything that depends on them is solved.
2. The network is solved. Diodes and looped formulas are corrected, and it is solved again.
3. Each history moves on to half a step past the new time. The trapezoidal rule does that along
   the present rate. After a switching, and around a source's corner, that rate would ring, so
   backward Euler takes the half step instead: one more substitution, through the same factors.
   A run that starts in a steady state has a rule that damps by itself, and needs no such step.
4. Processes run, and assign the held values and the contacts of the next step.
"""

import cmath
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial

import numpy as np

from voltloom.model.case import Case
from voltloom.model.changes import TimedBuilder
from voltloom.model.equations import Equations
from voltloom.model.forms import (
    Contact,
    Expression,
    Formula,
    Held,
    Linear,
    Mode,
    Register,
    Source,
    Store,
)
from voltloom.model.nodal.delays import Ring
from voltloom.model.nodal.instant import Instant, guesses_from
from voltloom.model.nodal.network import Network
from voltloom.model.nodal.scope import Outcome, StepScope
from voltloom.model.nodal.settle import number
from voltloom.model.nodal.start import begin
from voltloom.model.nodal.stiffness import following
from voltloom.model.nodal.sums import Name, add, magnitude
from voltloom.program.builder import Signal, StateSignal, Value
from voltloom.program.errors import written_at
from voltloom.program.functions import equal, gate, less, minimum, seldom, select, unless
from voltloom.program.graph import Program
from voltloom.program.heap import collector_paused

LEAST_SOLVES = 2
"""One solve finds the diodes that must move, and the next has them moved."""

_SOLVES_BEFORE_SEARCH = 3

# A formula's rise may change by these shares of its rises, and of its value, and not be a corner.
_SMOOTH = 0.25
_ROUNDING = 1e-9

type Tally = Callable[[Instant, Value], Value]
"""The next value of a state that starts at 0, from the step's solution and its present value."""


@collector_paused()
@np.errstate(all="ignore")
def write_step(
    case: Case,
    equations: Equations,
    step_s: float,
    probes: Mapping[str, Expression],
    *,
    solves: int = LEAST_SOLVES,
    tallies: Mapping[str, Tally] | None = None,
) -> Program:
    """The nodal method's program, not yet optimised.

    A circuit with no diodes and no looped formulas is solved once, whatever `solves` is.
    """
    writer = _Writer(case, equations, step_s)
    now = writer.solve(solves)
    with writer.step.doing("", "histories"):
        writer.carry(now)
    writer.run_processes(now)
    before, after = Outcome(writer.step, writer.start.now), Outcome(writer.step, now)
    for name, probe in probes.items():
        with writer.step.doing(name, "probe"):
            writer.step.output(name, probe(after), number(probe(before)) + 0.0)
    for name, tally in (tallies or {}).items():
        state = writer.step.state(name)
        state.next = tally(now, state)
    return writer.step.build()


class _Writer:
    """The states of one program, and the inputs that they give the network."""

    def __init__(self, case: Case, equations: Equations, step_s: float) -> None:
        self.equations = equations
        self.step_s = step_s
        self.start = start = begin(case, equations, step_s)
        self.network = network = Network(equations, start.rule.gain, stride=start.rule.stride)
        network.fold()
        self.drivers = network.drivers()
        self.step = step = TimedBuilder(step_s, case.changes)

        # Time is a product, never a sum, so no error builds up.
        self.count = step.count
        self.time = self.count * step_s
        self.next_time = (self.count + 1.0) * step_s

        self.histories = {
            store: step.state(f"{store.name}.history", value)
            for store, value in start.histories.items()
        }
        self.pieces = {m: step.state(m.name, number(piece)) for m, piece in start.pieces.items()}
        self.guesses = {
            symbol: step.state(f"{symbol.name}.guess{n}", number(guess))
            for n, (symbol, guess) in enumerate(guesses_from(start.now, network).items())
        }
        self.registers = {each: self._register(each) for each in equations.registers}
        self.rings = {
            delay: Ring(step, delay, self.count, step_s, partial(start.past, delay))
            for delay in equations.delays
        }
        self.waveforms = {s: s.waveform.within(step, s.name) for s in equations.sources}
        self.sources = {source: self._sample(source) for source in equations.sources}
        self.late_gates: dict[Mode, StateSignal] = {}
        self.inputs: dict[Name, Value] = {network.history[s]: h for s, h in self.histories.items()}
        self.inputs.update(self.registers.items())
        self.inputs.update((p, step.parameter(p.name, p.initial)) for p in equations.parameters)
        self.inputs.update((delay, ring.value) for delay, ring in self.rings.items())
        self.inputs.update(self.sources.items())

    def solve(self, solves: int) -> Instant:
        """The circuit at the end of the step."""
        natural = [mode for mode in self.equations.modes if mode.natural]
        pieces = {mode: seldom(self.pieces[mode]) for mode in natural} | self._gates()
        now = first = Instant(self.network, self.time, self.inputs, pieces, self.guesses)
        inherits = bool(natural) and len(natural) == len(pieces) and not self.network.looped
        kept = self._inherit_factors(first) if inherits else {}
        earlier = now
        for done in range(1, solves if natural or self.network.looped else 1):
            ruled = {mode: now.ruled(mode) for mode in natural}
            if done >= _SOLVES_BEFORE_SEARCH:
                ruled = _withdrawing_first(ruled, now.pieces, earlier.pieces)
            pieces = pieces | {mode: seldom(piece) for mode, piece in ruled.items()}
            searches = done == _SOLVES_BEFORE_SEARCH
            guesses = now.guesses_between(earlier) if searches else now.better_guesses()
            earlier, now = now, Instant(self.network, self.time, self.inputs, pieces, guesses)
        if kept:
            entries = now.factors.entries()
            for position, state in kept.items():
                state.next = entries[position]
        return now

    def carry(self, now: Instant) -> None:
        """Gives every state the value that the next step needs."""
        for mode, piece in self.pieces.items():
            piece.next = now.pieces[mode]
        for mode, wanted in self.late_gates.items():
            wanted.next = now.ruled(mode)
        for symbol, guess in now.better_guesses().items():
            self.guesses[symbol].next = guess
        for delay, ring in self.rings.items():
            ring.feed(now[delay.quantity])
        for register, held in self.registers.items():
            if register.update and isinstance(held, StateSignal):
                held.next = register.update(now, held)
        if self.start.rule.tail:
            self._carry_damped_histories(now)
        elif self.histories:
            self._carry_histories(now)

    def run_processes(self, now: Instant) -> None:
        scope = StepScope(self.step, self.count, now, self.start.now)
        for process in self.equations.processes:
            with written_at(process.place), self.step.within(process.name):
                process.run(scope)

    def _register(self, register: Register) -> Signal:
        if isinstance(register, Held):
            turned = register.phasor * cmath.exp(1j * self.start.radians_s * self.step_s)
            return self.step.state(register.name, register.initial + turned.real)
        declare = self.step.state if register.update else self.step.input
        return declare(register.name, register.initial)

    def _sample(self, source: Source) -> StateSignal:
        """A source is worked out a step ahead, which keeps it off the critical path."""
        first = number(source.waveform.at(self.step_s))
        sample = self.step.state(f"{source.name}.sample", first)
        with self.step.doing(source.name, "waveform"):
            sample.next = self.waveforms[source].at(self.next_time)
        return sample

    def _inherit_factors(self, first: Instant) -> dict[int, StateSignal]:
        """With no gates, a step's first matrix is the last of the step before: keep its factors.

        Returns the states that hold them, by position among the factors' entries.
        """
        initial = Instant(self.network, 0.0, {}, self.start.pieces, {}).factors.entries()
        kept: dict[int, StateSignal] = {}
        by_node: dict[int, Value] = {}
        for position, entry in enumerate(first.factors.entries()):
            if isinstance(entry, Signal) and entry.node not in by_node:
                state = self.step.state(f"solver.factor{position}", number(initial[position]))
                kept[position] = by_node[entry.node] = state
        first.factors = first.factors.mapped(
            lambda entry: by_node[entry.node] if isinstance(entry, Signal) else entry
        )
        return kept

    def _gates(self) -> dict[Mode, Value]:
        """A gate that senses the switched circuit acts on what the step before found."""
        early = set(self.network.early_gates())
        ahead = Instant(self.network, self.time, self.inputs, self.pieces, self.guesses)
        pieces = {}
        for mode in self.equations.modes:
            if mode in early:
                pieces[mode] = seldom(ahead.ruled(mode))
            elif not mode.natural:
                first = number(mode.rule(self.start.now, self.start.pieces[mode]))
                self.late_gates[mode] = self.step.state(f"{mode.name}.next", first)
                pieces[mode] = seldom(self.late_gates[mode])
        return pieces

    def _carry_damped_histories(self, now: Instant) -> None:
        rule = self.start.rule
        for store, history in self.histories.items():
            change = now.value(self.network.change[store])
            tail = self.step.state(f"{store.name}.tail", self.start.tails[store])
            history.next, tail.next = history + tail + change, rule.tail / rule.stride * change

    def _carry_histories(self, now: Instant) -> None:
        bends = {source: self._bends(source) for source in self.sources if source in self.drivers}
        led = self._led_stores([s for s, bend in bends.items() if isinstance(bend, Signal)])
        # Carried past a corner, a source would overshoot, and a diode would keep the excess.
        held = bends if any(mode.natural for mode in self.pieces) else {}
        coming = bends.values() if led or held else ()
        pairs = [_openness(mode, now.pieces[mode], old) for mode, old in self.pieces.items()]
        contacts = [mode for mode in self.pieces if isinstance(mode, Contact)]
        pairs += [self._and_before(each.name) for each in (*contacts, *self.equations.parameters)]
        kinks = [self._kinks(f, now) for f in self.equations.formulas if f in self.drivers]
        jolted = add([_any_differ(pairs), self._bent(bends), *coming, *kinks])
        change = {store: now.value(name) for store, name in self.network.change.items()}
        if not isinstance(jolted, Signal):
            for store, history in self.histories.items():
                history.next = history + change[store]
            return
        present = {store: old + 0.5 * change[store] for store, old in self.histories.items()}
        usual = self._half_a_step_on(now, present, held, jolted)
        ahead = self._half_a_step_on(now, present, {}, jolted) if led and held else usual
        for store, history in self.histories.items():
            later = ahead if store in led else usual
            rest = select(jolted, later.value(self.network.change[store]), change[store])
            history.next = present[store] + 0.5 * rest

    def _and_before(self, name: str) -> tuple[Value, Value]:
        """A contact or a parameter, and what it was in the step before."""
        value = self.step.named(name)
        before = self.step.state(f"{name}.before", self.step.initial_value(value))
        before.next = value
        return value, before

    def _led_stores(self, cornered: Collection[Source]) -> set[Store]:
        """The stores whose histories must turn a corner with the source, before it is reached.

        If one that follows a source went straight on, its rate would double for a step.
        """
        if not cornered:
            return set()
        switched = self.network.switched_stores()
        led = following(self.network, cornered, [s for s in self.histories if s not in switched])
        return led if any(mode.natural for mode in self.pieces) else led | switched

    def _bends(self, source: Source) -> Value:
        """Not zero if the source has a corner in the next step."""
        ahead = self.waveforms[source].corners_before(self.next_time)
        if not isinstance(ahead, Signal):
            return 0.0
        first = number(source.waveform.corners_before(self.step_s))
        passed = self.step.state(f"{source.name}.corners", first)
        passed.next = ahead
        return magnitude(ahead - passed)

    def _bent(self, bends: Mapping[Source, Value]) -> Value:
        """Not zero if one of these sources has a corner in this step."""
        bending = add(list(bends.values()))
        if not isinstance(bending, Signal):
            return 0.0
        counts = [source.waveform.corners_before for source in bends]
        bent = self.step.state("solver.bent", any(c(self.step_s) != c(0.0) for c in counts))
        bent.next = bending
        return bent

    def _kinks(self, formula: Formula, now: Instant) -> Value:
        """1 if a formula's slope has changed abruptly. Its corners cannot be known beforehand."""
        value = now.value(formula)
        last = self.step.state(f"{formula.name}.last", number(self.start.now[Linear.of(formula)]))
        rise = self.step.state(f"{formula.name}.rise")
        last.next, rise.next = value, value - last
        smooth = _SMOOTH * (magnitude(rise.next) + magnitude(rise)) + _ROUNDING * magnitude(value)
        return less(smooth, magnitude(rise.next - rise))

    def _half_a_step_on(
        self,
        now: Instant,
        present: Mapping[Store, Value],
        held: Mapping[Source, Value],
        needed: Signal,
    ) -> Instant:
        """Its inputs are zero unless it is needed, which lets software skip it."""
        inputs = dict(self.inputs)
        inputs.update((self.network.history[store], value) for store, value in present.items())
        for source, sample in self.sources.items():
            inputs[source] = sample + unless(0.5 * (sample.next - sample), held.get(source, 0.0))
        quiet = {name: seldom(gate(value, needed)) for name, value in inputs.items()}
        time = seldom(gate(self.time + self.step_s / 2, needed))
        later = Instant(self.network, time, quiet, now.pieces, now.guesses)
        if not self.network.looped:
            later.factors = now.factors
        return later


def _withdrawing_first(
    ruled: Mapping[Mode, Value], tried: Mapping[Mode, Value], before: Mapping[Mode, Value]
) -> dict[Mode, Value]:
    """The next pieces. While a diode that was just turned on proves wrong, no other is turned off.

    Its false current may be all that reverses theirs. Turned off together, the clamp of a bridge
    and the rectifiers behind its transformer would take over from one another for ever.
    """
    stops = {mode: unless(minimum(tried[mode], 1.0), piece) for mode, piece in ruled.items()}
    mistakes = add([unless(stop, before[mode]) for mode, stop in stops.items()])
    return {
        mode: select(gate(gate(stops[mode], before[mode]), mistakes), tried[mode], piece)
        for mode, piece in ruled.items()
    }


def switches(mode: Mode, first: Value, second: Value) -> Value:
    """1 if going from one piece to the other is a switching."""
    return _any_differ([_openness(mode, first, second)])


def _openness(mode: Mode, first: Value, second: Value) -> tuple[Value, Value]:
    if mode.count == 2:
        return first, second
    return minimum(first, 1.0), minimum(second, 1.0)


def _any_differ(pairs: Iterable[tuple[Value, Value]]) -> Value:
    same = [equal(first, second) for first, second in pairs]
    return less(add(same), len(same))
