"""Choosing the solver's step, its solves in each step and its diodes' lines, by pilot runs."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from voltloom.flow.diode_fit import fit_diodes, needs_fit
from voltloom.flow.pilot import Pilot, Trial
from voltloom.model.case import Case, SteadyState
from voltloom.model.circuit import Circuit
from voltloom.model.equations import Equations
from voltloom.model.nodal.network import Network
from voltloom.model.nodal.step import LEAST_SOLVES
from voltloom.model.notices import warn
from voltloom.program.formats import Floats

TOLERANCE = 3e-3
"""How much the stores may change, against their own size, when the step is halved."""

MOST_SOLVES = 6
MOST_STEPS = 1e9

_CURRENT_TOLERANCE = 2e-2  # for the currents of diodes, which jump
_MISFIT_TOLERANCE = 0.25
_MISS_TOLERANCE = 1e-3
_QUIET = 1e-4  # a waveform counts as at least this share of the largest

_USABLE = 3  # tolerances

# The most operations in one pilot run: once a usable step is known, and until then.
_CHEAP = 1e9
_DEAR = 2e10
_MOST_HALVINGS = 14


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
    every = _first_division(case, equations, row_s, stop_s) if refine else 1
    compare = refine and _has_transients(case, equations)
    if not (compare or equations.formulas or any(mode.natural for mode in equations.modes)):
        return Tuned(equations, every)

    division = 2 if compare else 1
    pilot = Pilot(case, equations, division * row_s / every, stop_s)
    solves, trial = _choose_solves(pilot, division)
    if compare:
        finer, trial, gap = _refine(
            pilot, solves, trial, self_timed=_times_itself(equations, row_s)
        )
        every *= finer
        if trial and gap.lasting > _USABLE:
            warn(
                f"the waveforms still change as the step shrinks to {row_s / every:.3g} s; "
                "check them with a shorter --step",
                case.place,
            )
    if trial and trial.misses > 10 * _MISS_TOLERANCE:
        warn(
            f"a behavioural source in a feedback loop did not converge in {trial.misses:.0%} of "
            "the steps; smooth its function, or shorten the step",
            case.place,
        )
    if any(map(needs_fit, case.circuit)):
        complete = pilot.complete and all(each.update for each in equations.registers)
        fitted = fit_diodes(case.circuit, trial, always=not refine, complete=complete)
        equations = Equations(fitted)
    return Tuned(equations, every, solves)


def _first_division(case: Case, equations: Equations, row_s: float, stop_s: float) -> int:
    """The steps in a row that the case, its sources and its delays call for."""
    limits = [(delay.delay_s / 2, delay.name) for delay in equations.delays]
    if equations.stores or equations.delays or equations.modes:
        limits += [(each.waveform.longest_step_s, each.name) for each in equations.sources]
    longest_s, name = min([*limits, (case.max_step_s or row_s, "the maximum step")])
    if longest_s < min(row_s, stop_s / MOST_STEPS):
        warn(f"{name} needs a step of {longest_s:.3g} s, too short for so long a run", case.place)
        longest_s = stop_s / MOST_STEPS
    return _round_number(row_s / longest_s * (1 - 1e-9))


def _round_number(least: float) -> int:
    """The next product of twos and fives, which keeps round times on the steps."""
    return min(odd << max(math.ceil(math.log2(least / odd)), 0) for odd in (1, 5, 25))


def _has_transients(case: Case, equations: Equations) -> bool:
    if isinstance(case.start, SteadyState) and not equations.modes:
        frequency_hz = case.start.frequency_hz
        return not all(source.waveform.steady(frequency_hz)[1] for source in equations.sources)
    return bool(equations.stores or equations.delays)


def _times_itself(equations: Equations, step_s: float) -> bool:
    """Whether any gate follows the circuit that it switches."""
    gates = sum(not mode.natural for mode in equations.modes)
    return gates > 0 and len(Network(equations, 2 / step_s).early_gates()) < gates


def _choose_solves(pilot: Pilot, division: int) -> tuple[int, Trial | None]:
    """The fewest solves that settle every step, or else that do about as well as any."""
    tried: list[tuple[float, int, Trial | None]] = []
    for solves in range(LEAST_SOLVES, MOST_SOLVES + 1):
        trial = pilot.run(division, solves)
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


def _refine(pilot: Pilot, solves: int, trial: Trial | None, *, self_timed: bool) -> _Attempt:
    """Halves the step until that changes little, no longer helps, or costs too much.

    An oscillator's period is a whole number of steps, so two runs can agree by chance. One gap is
    therefore not believed of a `self_timed` circuit, nor one that shrank faster than second order.
    """
    seen = _gap(pilot.run(1, solves), trial)
    best = last = _Attempt(1, trial, _gap(None, None) if self_timed else seen)
    while last.finer < 1 << (_MOST_HALVINGS if last.trial else 2) and max(last.gap) > 1:
        usable = best.gap.lasting <= _USABLE
        if usable and last.finer >= 4 * best.finer:
            break
        if last.trial and 2 * last.trial.operations > (_CHEAP if usable else _DEAR):
            break
        trial = pilot.run(4 * last.finer, solves)
        before, seen = seen, _gap(last.trial, trial)
        likely = _Gap(*(max(new, old / 4) for new, old in zip(seen, before, strict=True)))
        last = _Attempt(2 * last.finer, trial, likely)
        if trial and (max(last.gap) < max(best.gap) or not usable):
            best = last
    return best


def _gap(coarse: Trial | None, fine: Trial | None) -> _Gap:
    if coarse is None or fine is None:
        return _Gap(math.inf, math.inf)
    lasting = _difference(coarse.stored, fine.stored, 1) / TOLERANCE
    if fine.amperes:
        before, after = (np.column_stack([*trial.amperes.values()]) for trial in (coarse, fine))
        lasting = max(lasting, _difference(before, after, 1) / _CURRENT_TOLERANCE)
    return _Gap(_difference(coarse.stored, fine.stored, 2) / TOLERANCE, lasting)


def _difference(first: Floats, second: Floats, order: int) -> float:
    """The largest relative difference between two tables' columns, in the norm of this order."""
    sizes = np.linalg.norm(second, order, axis=0)
    least = _QUIET * sizes.max(initial=0.0) + 1e-12
    return float((np.linalg.norm(first - second, order, axis=0) / (sizes + least)).max(initial=0.0))
