"""Choosing the solver's step, its solves in each step and its diodes' lines, by pilot runs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from voltloom.flow.diode_fit import fit_diodes, needs_fit
from voltloom.flow.leakage import with_suspected_leaks
from voltloom.flow.pilot import Pilot, Trial
from voltloom.flow.resolution import (
    first_division,
    last_onset_s,
    timed_formulas,
    warn_of_unresolved,
)
from voltloom.flow.sampling import QUIET
from voltloom.model.case import Case, SteadyState
from voltloom.model.circuit import Circuit
from voltloom.model.components import Diode
from voltloom.model.equations import Equations
from voltloom.model.nodal.network import Network
from voltloom.model.nodal.step import LEAST_SOLVES
from voltloom.model.notices import warn
from voltloom.program.formats import Floats

TOLERANCE = 3e-3
"""How much the stores may change, against their own size, when the step is halved."""

MOST_SOLVES = 6

_CURRENT_TOLERANCE = 2e-2  # for the currents of diodes, which jump
_MISFIT_TOLERANCE = 0.25
_STRAY_TOLERANCE = 1e-2
_MISS_TOLERANCE = 1e-3
_BLOCKING_SIEMENS = 1e-7

_USABLE = 3  # tolerances

# The most operations in one pilot run: once a usable step is known, and until then.
_CHEAP = 1e9
_DEAR = 2e10
_MOST_HALVINGS = 14

type _Run = Callable[[int, int], Trial | None]
"""A pilot run of one circuit, from its division of the coarsest step and its solves."""


@dataclass(frozen=True)
class Tuned:
    """The equations to compile, with `every` steps for each row and `solves` in each step."""

    equations: Equations
    every: int = 1
    solves: int = LEAST_SOLVES


class _Gap(NamedTuple):
    """How far two runs differ, in tolerances: by RMS, and by the mean, which forgives edges."""

    brief: float
    lasting: float


class _Attempt(NamedTuple):
    """A run whose step is `finer` than the first, and its gap to a run at twice that step."""

    finer: int
    trial: Trial | None
    gap: _Gap


def tune(case: Case, equations: Equations, row_s: float, stop_s: float, *, refine: bool) -> Tuned:
    """The choices for a run to `stop_s`. Unless `refine`, the step is `row_s`."""
    assert isinstance(case.circuit, Circuit)
    timed = timed_formulas(equations, stop_s)
    every = first_division(case, equations, timed, row_s, stop_s) if refine else 1
    if not refine:
        warn_of_unresolved(equations, timed, row_s)
    compare = refine and _has_transients(case, equations, timed=bool(timed))
    if not (compare or equations.formulas or any(mode.natural for mode in equations.modes)):
        return Tuned(equations, every)

    division = 2 if compare else 1
    onset_s = last_onset_s(case, equations, timed, stop_s)
    pilot = Pilot(case, division * row_s / every, stop_s, onset_s=onset_s, watchful=compare)
    circuit, run = case.circuit, partial(pilot.run, equations)
    solves, trial = _choose_solves(run, division)
    if trial and (leaky := with_suspected_leaks(circuit, trial.volts, trial.amperes)):
        leaky_equations = Equations(leaky)
        if _leaks_count(trial, pilot.run(leaky_equations, division, solves)):
            circuit, equations = leaky, leaky_equations
            run = partial(pilot.run, equations)
            solves, trial = _choose_solves(run, division)
    if compare:
        self_timed = _times_itself(equations, row_s)
        finer, trial, gap = _refine(run, solves, trial, self_timed=self_timed, confirm=bool(timed))
        every, division = every * finer, division * finer
        if trial and (gap.lasting > _USABLE or pilot.reach_s < onset_s):
            _warn_of_step(case, row_s / every, pilot.reach_s if gap.lasting <= _USABLE else None)
    if trial and trial.misses > 10 * _MISS_TOLERANCE:
        warn(
            f"a behavioural source in a feedback loop did not converge in {trial.misses:.0%} of "
            "the steps; smooth its function, or shorten the step",
            case.place,
        )
    if trial and trial.misfit > 10 * _MISFIT_TOLERANCE:
        warn(
            f"the diodes do not always settle in {solves} solves, so current may be lost at a "
            "switching; check the waveforms with --method exponential",
            case.place,
        )
    if any(map(needs_fit, circuit)):
        complete = pilot.complete and all(each.update for each in equations.registers)
        fitted = fit_diodes(circuit, trial, always=not refine, complete=complete)
        solves = _solves_for_curves(partial(run, division), fitted, solves, trial)
        equations = Equations(fitted)
    return Tuned(equations, every, solves)


def _warn_of_step(case: Case, step_s: float, checked_to_s: float | None) -> None:
    doubt = f"the waveforms still change as the step shrinks to {step_s:.3g} s; check them"
    if checked_to_s is not None:
        doubt = f"the step, {step_s:.3g} s, suits the first {checked_to_s:.3g} s; check the rest"
    warn(f"{doubt} with a shorter --step", case.place)


def _has_transients(case: Case, equations: Equations, *, timed: bool) -> bool:
    if isinstance(case.start, SteadyState) and not (equations.modes or timed):
        frequency_hz = case.start.frequency_hz
        return not all(source.waveform.steady(frequency_hz)[1] for source in equations.sources)
    return bool(equations.stores or equations.delays)


def _times_itself(equations: Equations, step_s: float) -> bool:
    """Whether any gate follows the circuit that it switches."""
    gates = sum(not mode.natural for mode in equations.modes)
    return gates > 0 and len(Network(equations, 2 / step_s).early_gates()) < gates


def _choose_solves(run: _Run, division: int) -> tuple[int, Trial | None]:
    """The fewest solves that settle every step, or else that do about as well as any."""
    tried: list[tuple[float, int, Trial | None]] = []
    for solves in range(LEAST_SOLVES, MOST_SOLVES + 1):
        trial = run(division, solves)
        tried.append((_unsettled(trial), solves, trial))
        if tried[-1][0] <= 1:
            break
    best = min(unsettled for unsettled, _, _ in tried)
    enough = 1.0 if best <= 1 else 1.5 * best
    return next((solves, trial) for unsettled, solves, trial in tried if unsettled <= enough)


def _unsettled(trial: Trial | None) -> float:
    if trial is None:
        return math.inf
    return max(trial.misfit / _MISFIT_TOLERANCE, trial.misses / _MISS_TOLERANCE)


def _solves_for_curves(
    run: Callable[[int], Trial | None], fitted: Circuit, solves: int, trial: Trial | None
) -> int:
    """More solves, while they help a diode that keeps its decades to find the right one."""
    curved = [p.name for p in fitted if isinstance(p, Diode) and len(p.segments) not in (1, 2)]

    def stray(trial: Trial | None) -> float:
        return max((trial.strays[name] for name in curved), default=0.0) if trial else math.inf

    while trial and solves < MOST_SOLVES and stray(trial) > _STRAY_TOLERANCE:
        before, trial = trial, run(solves + 1)
        if stray(trial) > stray(before) / 2:
            break
        solves += 1
    return solves


def _leaks_count(tight: Trial, leaky: Trial | None) -> bool:
    if leaky is None:
        return False
    before, after = (np.column_stack([*trial.volts.values()]) for trial in (tight, leaky))
    return max(difference(before, after, 1), difference(tight.stored, leaky.stored, 1)) > TOLERANCE


def _refine(
    run: _Run, solves: int, trial: Trial | None, *, self_timed: bool, confirm: bool
) -> _Attempt:
    """Halves the step until that changes little, no longer helps, or costs too much.

    An oscillator's period is a whole number of steps, so two runs can agree by chance. One gap is
    therefore not believed of a `self_timed` circuit, nor one that shrank faster than second order.
    Halved steps can also keep meeting a formula of time at the same phases. To `confirm` is to
    compare as well with a step that shares no factor with them.
    """

    def attempt(finer: int, trial: Trial | None, gap: _Gap) -> _Attempt:
        if confirm and gap.lasting <= _USABLE:
            odd = next(n for n in count(4 * finer + 3, 2) if n % 5)
            gap = _Gap(*map(max, gap, _gap(trial, run(odd, solves)), strict=True))
        return _Attempt(finer, trial, gap)

    seen = _gap(run(1, solves), trial)
    best = last = attempt(1, trial, _gap(None, None) if self_timed else seen)
    while last.finer < 1 << (_MOST_HALVINGS if last.trial else 2) and max(last.gap) > 1:
        usable = best.gap.lasting <= _USABLE
        if usable and last.finer >= 4 * best.finer:
            break
        if last.trial and 2 * last.trial.operations > (_CHEAP if usable else _DEAR):
            break
        trial = run(4 * last.finer, solves)
        before, seen = seen, _gap(last.trial, trial)
        likely = _Gap(*(max(new, old / 4) for new, old in zip(seen, before, strict=True)))
        last = attempt(2 * last.finer, trial, likely)
        if trial and (max(last.gap) < max(best.gap) or not usable):
            best = last
    return best


def _gap(coarse: Trial | None, fine: Trial | None) -> _Gap:
    if coarse is None or fine is None:
        return _Gap(math.inf, math.inf)
    brief, lasting = (_stored_difference(coarse, fine, order) / TOLERANCE for order in (2, 1))
    if fine.amperes:
        before, after = _conducted(coarse), _conducted(fine)
        lasting = max(lasting, difference(before, after, 1) / _CURRENT_TOLERANCE)
    return _Gap(brief, lasting)


def _conducted(trial: Trial) -> Floats:
    """The diodes' currents without their leakage, which in a floating part follows the step."""
    volts, amperes = (np.column_stack([*each.values()]) for each in (trial.volts, trial.amperes))
    return np.where(np.abs(amperes) > _BLOCKING_SIEMENS * np.abs(volts), amperes, 0.0)


def _stored_difference(coarse: Trial, fine: Trial, order: int) -> float:
    """Over the whole run, or in a closeup if that is worse."""
    usual = _mean(fine.stored, order)
    pairs = zip((coarse.stored, *coarse.closeups), (fine.stored, *fine.closeups), strict=True)
    return max(difference(first, second, order, usual) for first, second in pairs)


def difference(first: Floats, second: Floats, order: int, usual: Floats | float = 0.0) -> float:
    """The largest difference between two tables' columns, against their own or `usual` size."""
    sizes = np.maximum(_mean(second, order), usual)
    least = QUIET * sizes.max(initial=0.0) + 1e-14
    return float((_mean(first - second, order) / (sizes + least)).max(initial=0.0))


def _mean(table: Floats, order: int) -> Floats:
    """Each column's mean magnitude, or with order 2 its RMS."""
    return np.asarray(np.mean(np.abs(table) ** order, axis=0) ** (1 / order))
