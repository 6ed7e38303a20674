"""Calling the step programs: that of the curves, and the control."""

from voltloom.engines.exponential.kernel.native import beyond, call, compiled
from voltloom.engines.exponential.kernel.products import multiply
from voltloom.engines.exponential.layout import CONTROL_FAILS, CURVE_FAILS, Run
from voltloom.program.formats import Floats

TOLERANCE = 1e-3
"""How far a curve may end from where its last slope pointed. The chord errs a twelfth as much."""

FINEST = 10
"""A curve's stretches are no shorter than a step halved so many times."""

_QUIET = 0.05  # a curve counts as at least this share of its peak
_NOTHING = 1e-12
_JUMP = 8.0  # tolerances
_WILD = 100.0  # tolerances
_MOST_STRAINED = 64


@compiled
def _evaluate_curves(run: Run, vector: Floats) -> bool:
    if call(run.curves, run.curves_context, beyond(vector, run.curve_row), run.results):
        run.status = CURVE_FAILS
    return not run.status


@compiled
def _allowed(run: Run, curve: int) -> float:
    return float(TOLERANCE * max(abs(run.results[curve]), _QUIET * run.peaks[curve]) + _NOTHING)


@compiled
def restart_curves(run: Run, vector: Floats) -> bool:
    """Gives the curves that have jumped their values from this vector. True if there was one."""
    run.planned, has_jumped = 0, False
    ramps = beyond(run.now, run.state_row + run.curve_column)
    for curve in range(run.curve_count if _evaluate_curves(run, vector) else 0):
        allowed = _JUMP * _allowed(run, curve) if run.step or run.tick else 0.0
        if abs(run.results[curve] - ramps[2 * curve]) > (0.0 if run.is_published else allowed):
            ramps[2 * curve], ramps[2 * curve + 1] = run.results[curve], 0.0
            has_jumped = True
    return has_jumped


@compiled
def plan_curves(run: Run, room: int) -> None:
    """Aims each curve along its chord over the next stretch, which is halved until that will do.

    The next corner of a source is `room` ticks away.
    """
    ramps = beyond(run.now, run.state_row + run.curve_column)
    finest, stride, worst = run.bits - FINEST, run.stride, 0.0
    while stride > finest and 1 << stride > room:
        stride -= 1
    while True:
        multiply(run, 1 + stride, run.curve_row, run.guard_row)
        if not _evaluate_curves(run, run.next):
            return
        share, worst = (1 << stride) / (1 << run.bits), 0.0
        for curve in range(run.curve_count):
            rise = run.results[curve] - ramps[2 * curve]
            error = abs(rise - ramps[2 * curve + 1] * share) / _allowed(run, curve)
            if error > worst:
                worst, run.culprit = error, curve
            ramps[2 * curve + 1] = rise / share
        if worst <= 1 or stride == finest:
            break
        run.stride = stride = stride - 1

    for curve in range(run.curve_count):
        run.peaks[curve] = max(run.peaks[curve], abs(run.results[curve]))
    run.planned = ((run.tick >> stride) + 1) << stride
    if worst < 0.2 and stride == run.stride:
        run.stride = min(stride + 1, run.bits)
    run.strained = run.strained + 1 if worst > _WILD else max(run.strained - 1, 0)
    if run.strained > _MOST_STRAINED:
        run.status = CURVE_FAILS


@compiled
def run_control(run: Run) -> None:
    """As a step ends. A held value that changes is a jolt."""
    now = run.now
    if call(run.control, run.control_context, beyond(now, run.control_row), run.results):
        run.status = CONTROL_FAILS
    for number in range(run.result_count):
        row, value = run.targets[number], run.results[number]
        if number < run.held_count:
            run.is_jolted |= now[row] != value
        if 0 <= number - run.held_count < run.delay_count:
            now[row + 1] = value - now[row]
        else:
            now[row] = value
