"""The step that a case's sources, formulas and delays call for, before anything is run."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from voltloom.model.case import Case
from voltloom.model.equations import Equations
from voltloom.model.forms import Formula, Symbol
from voltloom.model.notices import warn
from voltloom.model.timing import STEPS_IN_A_PULSE, Timing

MOST_STEPS = 1e9

FEWEST_STEPS = 8
"""A fixed step draws a warning if a pulse or a period spans fewer."""

_FIXED_ROUGHNESS = 0.6  # that of a sine, or of a train's pulse, which spans about as few
_MOST_WARNINGS = 3


class _Need(NamedTuple):
    step_s: float
    symbol: Symbol


def timed_formulas(equations: Equations, stop_s: float) -> dict[Formula, Timing]:
    """The formulas that read the time."""
    timings = {formula: Timing(equations, formula, stop_s) for formula in equations.formulas}
    return {formula: timing for formula, timing in timings.items() if timing.reads_time}


def first_division(
    case: Case, equations: Equations, timed: Mapping[Formula, Timing], row_s: float, stop_s: float
) -> int:
    """The steps in a row from which the search begins."""
    needs = [_Need(case.max_step_s or row_s, Symbol("the maximum step", case.place))]
    needs += [_Need(delay.delay_s / 2, delay) for delay in equations.delays]
    needs += [_Need(p.period_s / STEPS_IN_A_PULSE, p) for p in equations.processes if p.period_s]
    if _remembers(equations):
        needs += [_Need(source.waveform.longest_step_s, source) for source in equations.sources]
        for formula, timing in timed.items():
            needs.append(_Need(timing.longest_step_s(row_s), formula))
            needs.append(_Need(timing.shortest_pulse_s() / STEPS_IN_A_PULSE, formula))
    longest_s, symbol = min(needs, key=lambda need: need.step_s)
    if longest_s < min(row_s, stop_s / MOST_STEPS):
        remark = f"{symbol.name} needs a step of {longest_s:.3g} s, too short for so long a run"
        warn(remark, symbol.place)
        longest_s = stop_s / MOST_STEPS
    return round_number(row_s / longest_s * (1 - 1e-9))


def warn_of_unresolved(
    equations: Equations, timed: Mapping[Formula, Timing], step_s: float
) -> None:
    """Names the sources that a step of the user's own would miss or mistime."""
    if not _remembers(equations):
        return
    needs = [
        _Need(source.waveform.shortest_span_s / FEWEST_STEPS, source)
        for source in equations.sources
        if not source.waveform.fits_steps(step_s)
    ]
    for formula, timing in timed.items():
        pulse_s = timing.shortest_pulse_s() / FEWEST_STEPS
        needs.append(_Need(min(pulse_s, timing.longest_step_s(step_s, _FIXED_ROUGHNESS)), formula))
    unmet = [need for need in needs if need.step_s < step_s * (1 - 1e-9)]
    for needed_s, symbol in sorted(unmet, key=lambda need: need.step_s)[:_MOST_WARNINGS]:
        warn(
            f"{symbol.name} has a pulse or a period that a step of {step_s:.3g} s will miss or "
            f"mistime; it needs {needed_s:.3g} s or less",
            symbol.place,
        )


def last_onset_s(
    case: Case, equations: Equations, timed: Mapping[Formula, Timing], stop_s: float
) -> float:
    """The last time in the run at which the rows begin, or a source does something new."""
    times = [time_s for source in equations.sources for time_s in source.waveform.onsets_s]
    times += [time_s for timing in timed.values() for time_s in timing.landmarks_s]
    return max((time_s for time_s in (case.start_s, *times) if time_s < stop_s), default=0.0)


def _remembers(equations: Equations) -> bool:
    """Whether what a source does between two rows can show in the second."""
    return bool(equations.stores or equations.delays or equations.modes)


def round_number(least: float) -> int:
    """The next product of twos and fives, which keeps round times on the steps."""
    return min(odd << max(math.ceil(math.log2(least / odd)), 0) for odd in (1, 5, 25))
