"""Planning a run by the exponential method: its step, its ticks and its diodes' chords."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from voltloom.engines.exponential.plan import Plan
from voltloom.flow import chords
from voltloom.flow.diode_fit import needs_fit
from voltloom.flow.leakage import with_suspected_leaks
from voltloom.flow.resolution import round_number, timed_formulas
from voltloom.flow.tuning import TOLERANCE, difference
from voltloom.model.case import Case
from voltloom.model.circuit import Circuit
from voltloom.model.components import Diode
from voltloom.model.equations import Equations
from voltloom.model.forms import Expression, Linear
from voltloom.model.notices import warn
from voltloom.model.probes import reading, resolve_probes
from voltloom.model.statespace.descriptor import LARGE
from voltloom.model.statespace.generators import parts_of
from voltloom.model.statespace.piecewise import Piecewise, UnsupportedError
from voltloom.model.statespace.system import System, require_supported
from voltloom.model.timing import STEPS_IN_A_PULSE
from voltloom.program.errors import CheckError, InputError
from voltloom.program.formats import Floats

PUBLISHED = "exponential-published"

# A step has 2**bits ticks: enough for any pulse or period, and for the run as a whole. With no
# switchings to find, fine ticks cost nothing.
_LEAST_BITS, _UNSWITCHED_BITS, _MOST_BITS = 20, 36, 40
_SPAN_BITS, _RUN_BITS = 16, 33
_SPANS_IN_SCALE = 1000

_SAMPLES = 1 << 13
_SCATTER = (math.sqrt(5) - 1) / 2  # keeps the samples off any one phase of a periodic waveform
_PILOT_SPANS = 4000
_PILOT_STEPS = 1 << 19
_PILOT_SWITCHINGS = 30_000
_PILOT_PARTS = 256
_MOST_HALVINGS = 12
_MOST_LEAKAGE = 5e-6  # siemens
_MOST_DIVISIONS = 1000
_FEW_DIVISIONS, _MOST_STEPS_IN_A_SAMPLE = 16, 10_000

# With so many modes, the switch states may not recur. A pilot spends this much on their matrices
# before it judges, against what the nodal method's own pilot runs would cost for each unknown.
_MANY_MODES = 24
_PILOT_OPERATIONS = 1e10
_NODAL_OPERATIONS = 1e9


class Planner:
    """Plans one case, with rows `row_s` apart until `stop_s`.

    With no `method`, it declines the cases that are better left to the nodal method.
    """

    def __init__(
        self, case: Case, equations: Equations, row_s: float, stop_s: float, method: str | None
    ) -> None:
        self._case, self._equations = case, equations
        self._method, self._published = method, method == PUBLISHED
        self._row_s, self._stop_s = row_s, stop_s
        self._is_large = len(equations.stores) > LARGE
        spans = [source.waveform.shortest_span_s for source in equations.sources]
        self._span_s = min(spans, default=math.inf)

    def plan(self, probes: Sequence[str] | None, *, refine: bool) -> tuple[Plan, int] | None:
        """The plan, and its steps in a row.

        Unless `refine`, they are no more than its lines, samples and formulas of time need. The
        published variant and a fixed step then divide a row only to fit a line's delay.
        """
        # On a large network, sparse factors are faster than a dense product.
        if self._method is None and (self._is_large or not self._equations.modes):
            return None
        try:
            equations, every = self._tuned(refine=refine)
            outputs = resolve_probes(self._case, equations, probes)
            plan = self._plan(equations, outputs, self._row_s / every)
        except UnsupportedError as error:
            if self._method is None:
                return None
            cause = f"the {self._method} method cannot take this case: {error.cause}"
            raise InputError(
                f"{cause}; use --method nodal", error.place or self._case.place
            ) from None
        if (siemens := plan.system.descriptor.most_leakage) > _MOST_LEAKAGE:
            cause = f"open switches and diodes may leak like {1 / siemens:.3g} ohms"
            advice = "give nothing less than a microohm"
            warn(f"{cause}, beside so small a resistance; {advice}", self._case.place)
        return replace(plan, published=self._published), every

    def _tuned(self, *, refine: bool) -> tuple[Equations, int]:
        equations = self._equations
        require_supported(self._case, equations)
        every = self._first_division(refine=refine)
        try:
            if not self._is_large:
                equations = self._with_fitted_diodes(self._row_s / every)
            if self._depends_on_step if refine else self._is_free and equations.delays:
                every = self._refined(equations, every)
        except CheckError as error:
            # Newton's method may cope with smooth formulas. Else the run will say what is wrong.
            if self._method is None and equations.formulas and Piecewise(equations).curves:
                raise UnsupportedError(error.cause, error.place) from None
        return equations, every

    @property
    def _is_free(self) -> bool:
        """Whether a step that was given sets only the rows."""
        return not (self._published or self._case.fixed_step or self._counts_steps)

    @property
    def _counts_steps(self) -> bool:
        """Whether a register or a process runs once in each step, however long that is."""
        equations = self._equations
        updates = any(register.update for register in equations.registers)
        return updates or any(not process.period_s for process in equations.processes)

    @property
    def _depends_on_step(self) -> bool:
        """Whether anything is worked out once in each step, and has no period of its own."""
        return self._counts_steps or bool(self._equations.delays)

    def _plan(self, equations: Equations, probes: Mapping[str, Expression], step_s: float) -> Plan:
        system = System(self._case, equations, probes, step_s)
        needs = [_LEAST_BITS, _RUN_BITS + math.log2(step_s / self._stop_s)]
        if math.isfinite(self._span_s):
            needs.append(_SPAN_BITS + math.log2(step_s / self._span_s))
        if not (system.modes or system.descriptor.is_large):
            needs.append(_UNSWITCHED_BITS)
        scale_s = min(step_s, _SPANS_IN_SCALE * self._span_s)
        return Plan(system, min(math.ceil(max(needs)), _MOST_BITS), scale_s)

    def _first_division(self, *, refine: bool) -> int:
        equations, row_s = self._equations, self._row_s
        needs = [row_s, *(delay.delay_s / 2 for delay in equations.delays)]
        if not (refine or self._is_free):
            return math.ceil(row_s / min(needs) * (1 - 1e-9))
        others = [s.waveform for s in equations.sources if parts_of(s.waveform) is None]
        needs += [waveform.longest_step_s for waveform in others]
        if curved := equations.formulas and Piecewise(equations).curves:
            names = {curve.name for curve in curved}
            for formula, timing in timed_formulas(equations, self._stop_s).items():
                if formula.name in names:
                    needs += [
                        timing.longest_step_s(row_s),
                        timing.shortest_pulse_s() / STEPS_IN_A_PULSE,
                    ]
        if refine and (curved or self._published or self._depends_on_step):
            needs.append(self._case.max_step_s or row_s)
        if self._published:
            needs.append(self._span_s / STEPS_IN_A_PULSE)
        every = round_number(row_s / min(needs) * (1 - 1e-9))
        for process in equations.processes:
            if process.period_s:
                every *= _division_for(process.period_s / (row_s / every))
        return every

    def _with_fitted_diodes(self, step_s: float) -> Equations:
        """Formulas and many modes are put to the test too, if the method is still open."""
        circuit, equations = self._case.circuit, self._equations
        assert isinstance(circuit, Circuit)
        diodes = {p.name: p for p in circuit if isinstance(p, Diode) and needs_fit(p)}
        is_doubtful = equations.formulas or len(equations.modes) >= _MANY_MODES
        if not (diodes or (self._method is None and is_doubtful)):
            return equations
        rough = Equations(
            Circuit(chords.roughly(diodes[p.name]) if p.name in diodes else p for p in circuit)
        )
        forms = [f for name, d in diodes.items() for f in (rough.v(d.a, d.b), rough.i(name))]
        reach_s = min(self._stop_s, _PILOT_SPANS * self._span_s, _PILOT_STEPS * step_s)
        if equations.processes or equations.formulas or self._depends_on_step:
            stride = max(int(reach_s / step_s / _SAMPLES), 1) | 1
        else:
            stride, step_s = 1, reach_s / (_SAMPLES - _SCATTER)
        samples = self._sample(rough, forms, step_s, stride, math.ceil(reach_s / step_s / stride))
        if not diodes:
            return equations

        complete = len(samples) * stride * step_s >= self._stop_s
        complete &= all(register.update for register in equations.registers)
        volts, amperes = (dict(zip(diodes, samples.T[n::2], strict=True)) for n in (0, 1))
        parts = [
            chords.fitted(p, volts[p.name], amperes[p.name], complete=complete)
            if isinstance(p, Diode) and p.name in diodes
            else p
            for p in with_suspected_leaks(circuit, volts, amperes) or circuit
        ]
        return Equations(Circuit(parts))

    def _refined(self, equations: Equations, every: int) -> int:
        """Halves the step until that changes the stores and the delays little."""
        forms = [store.quantity for store in equations.stores]
        forms += [delay.quantity for delay in equations.delays]
        steps = min(math.ceil(self._stop_s / self._row_s) * every, _PILOT_STEPS // 4)
        stride = max(steps // _SAMPLES, 1) | 1

        def run(finer: int) -> Floats:
            step_s = self._row_s / (every * finer)
            return self._sample(equations, forms, step_s, stride * finer, max(steps // stride, 1))

        coarse = run(finer := 1)
        while finer < 1 << _MOST_HALVINGS and finer * steps < 16 * _PILOT_STEPS:
            fine = run(finer := 2 * finer)
            rows = min(len(coarse), len(fine))
            if difference(coarse[:rows], fine[:rows], 2) <= TOLERANCE:
                return every * finer
            coarse = fine
        doubt = (
            f"the waveforms still change as the step shrinks to {self._row_s / every / finer:.3g} s"
        )
        warn(f"{doubt}; check them with a shorter --step", self._case.place)
        return every * finer

    def _sample(
        self, equations: Equations, forms: Sequence[Linear], step_s: float, stride: int, rows: int
    ) -> Floats:
        """A pilot run. It ends early if it meets many switchings, or too many switch states."""
        from voltloom.engines.exponential.engine import ExponentialEngine  # LLVM is slow to import

        probes = {f"pilot.{n}": reading(form) for n, form in enumerate(forms)}
        engine = ExponentialEngine(plan := self._plan(equations, probes, step_s))
        parts, book, reached_s = [], engine.book, 0.0
        affordable = _NODAL_OPERATIONS * plan.system.descriptor.unknowns
        for part in np.array_split(np.arange(rows), min(rows, _PILOT_PARTS)):
            parts.append(engine.record(len(part), stride))
            reached_s += len(part) * stride * step_s
            is_crowded = book.dropped and book.operations > _PILOT_OPERATIONS
            is_dear = is_crowded and book.operations * self._stop_s / reached_s > affordable
            if is_dear and self._method is None:
                raise UnsupportedError("its switch states do not recur")
            if is_dear or engine.switchings >= _PILOT_SWITCHINGS:
                break
        return np.vstack(parts)


def _division_for(period_steps: float) -> int:
    """What a step must be divided by for samples to fall on steps, or else close to them."""
    exact = Fraction(period_steps).limit_denominator(_MOST_DIVISIONS)
    is_cheap = exact.denominator <= _FEW_DIVISIONS or exact.numerator <= _MOST_STEPS_IN_A_SAMPLE
    if is_cheap and math.isclose(exact, period_steps, rel_tol=1e-9):
        return exact.denominator
    return math.ceil(STEPS_IN_A_PULSE / period_steps)
