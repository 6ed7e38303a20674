"""Going through time: by exact steps and their halves, or by the published interpolation."""

from voltloom.engines.exponential.kernel.native import (
    beyond,
    compiled,
    leading_zeros,
    run_at,
    trailing_zeros,
)
from voltloom.engines.exponential.kernel.products import blend, march, multiply, swap
from voltloom.engines.exponential.kernel.programs import plan_curves, restart_curves, run_control
from voltloom.engines.exponential.kernel.sources import aim_ramps, clock, follow_sources
from voltloom.engines.exponential.kernel.switching import settle, since_jolt, switch
from voltloom.engines.exponential.layout import BATCH, ENTRY_WORDS, PANEL, PATIENCE, Run
from voltloom.program.formats import Floats

_GRAIN_BITS, _CALM_BITS = 10, 4
_GRAIN = 1 << _GRAIN_BITS  # ticks
_CALM = _GRAIN << _CALM_BITS


def advance(address: int, steps: int) -> int:
    """The entry point. Takes so many steps of the `Run` at this address, and gives its status."""
    run: Run = run_at(address)
    last = run.step + steps
    while run.step < last and not run.status:
        if run.is_published:
            _interpolated_step(run)
        else:
            _exact_stretch(run, last)
    return run.status


@compiled
def _exact_stretch(run: Run, last: int) -> None:
    """Goes on to a source's corner or the end of a step, after any steps that need no care."""
    whole = 1 << run.bits
    if _ticks_to_corner(run) <= 0:
        run.is_jolted |= follow_sources(run, clock(run))
    if run.is_jolted:
        settle(run)
    if run.status:
        return
    run.wall = 0
    is_plain = not (run.tick or run.hold or run.control or run.curve_count)
    if is_plain and _may_take(run, run.bits):
        steps = min(last - run.step, _ticks_to_corner(run) >> run.bits)
        done = march(run, steps) if steps > 0 else 0
        for step in range(done):
            _record(run, beyond(run.trace, step * run.control_row))
        if steps > 0:
            if done == steps or run.status:
                return
            _take_aim(run, whole)
    _walk(run, min(run.tick + max(_ticks_to_corner(run), 1), whole))
    if run.tick == whole:
        _end_step(run)


@compiled
def _walk(run: Run, goal: int) -> None:
    """Takes sub-steps to the tick `goal`, and switches on the way."""
    while run.tick < goal and not run.status:
        left = goal - run.tick
        if run.curve_count:
            if run.tick >= run.planned:
                plan_curves(run, _ticks_to_corner(run))
            left = min(left, run.planned - run.tick)
        if run.hold:
            _sub_step(run, _highest_bit(min(run.hold, left)))
        elif run.tick < run.wall:
            _approach(run, left)
        elif left < _GRAIN and _is_straight(run):
            _cross_grain(run, left)
        else:
            _sub_step(run, _next_bits(run, left))


@compiled
def _next_bits(run: Run, left: int) -> int:
    """Short sub-steps come first, to follow what a jolt has set off. Less than a grain is left to
    the end, where it can be interpolated."""
    if left < _GRAIN or since_jolt(run) + left < 2 * _CALM:
        bits = trailing_zeros(left)
    elif since_jolt(run) < _GRAIN:
        bits = _GRAIN_BITS
    else:
        bits = trailing_zeros(left & -_GRAIN)
    while not _may_take(run, bits):
        bits -= 1
    return bits


@compiled
def _approach(run: Run, left: int) -> None:
    """Closes in on a crossing before the `wall`: by the secant's `aim`, else by halves."""
    gap, to_aim = run.wall - run.tick, run.aim - run.tick
    is_straight = _is_straight(run)
    grain = _GRAIN if gap > _GRAIN or is_straight else 1
    if to_aim >= grain:
        _sub_step(run, _highest_bit(to_aim))
    elif to_aim < 0 and gap >= 2 * grain:
        _sub_step(run, _highest_bit(gap) - 1)
    elif is_straight:
        _cross_grain(run, left)
    else:
        _sub_step(run, _highest_bit(grain))


@compiled
def _sub_step(run: Run, bits: int) -> None:
    """Goes 2**`bits` ticks, unless that passes a crossing by more than a tick."""
    ticks = 1 << bits
    nears_end = run.tick + ticks + _GRAIN > 1 << run.bits
    inside = multiply(run, 1 + bits, 0 if nears_end else run.guard_row, run.panels * PANEL)
    if not (inside or run.hold or bits == 0):
        _take_aim(run, ticks)
        return
    swap(run)
    run.tick += ticks
    run.hold = max(run.hold - ticks, 0)
    if not (inside or run.hold):
        switch(run)


@compiled
def _take_aim(run: Run, ticks: int) -> None:
    """After a sub-step that left the bounds. If only a hull did, it is tried in halves."""
    share = _first_crossing(run)
    run.wall = run.tick + ticks
    run.aim = run.tick + (int(share * ticks) if share < 1 else ticks // 2)


@compiled
def _cross_grain(run: Run, left: int) -> None:
    """Goes up to a grain along a straight line, and stops just past a crossing."""
    inside = multiply(run, 1 + _GRAIN_BITS, 0, run.panels * PANEL)
    crossing = _GRAIN + 1 if inside else min(int(_first_crossing(run) * _GRAIN) + 1, _GRAIN)
    ticks = min(left, crossing, _GRAIN)
    blend(run, ticks / _GRAIN)
    run.tick += ticks
    if ticks == crossing:
        switch(run)


@compiled
def _is_straight(run: Run) -> bool:
    """Over a grain. Whatever is so fast that it would bend there has died away."""
    return since_jolt(run) >= _CALM and _may_take(run, _GRAIN_BITS + _CALM_BITS)


@compiled
def _interpolated_step(run: Run) -> None:
    """Takes whole steps only, and interpolates to each switching and then back to the grid."""
    reached, height = 0.0, run.panels * PANEL
    while not run.status:
        follow_sources(run, run.step + reached)
        if run.is_jolted:
            settle(run)
        elif run.curve_count:
            restart_curves(run, run.now)
        aim_ramps(run, run.step + reached)
        if run.status:
            return
        multiply(run, 0, 0, run.hull_row)
        for row in range(run.hull_row):
            run.now[row] = run.next[row]
        inside = multiply(run, 1 + run.bits, 0, height)
        # Where the circuit disagrees with the interpolation, the next try goes further.
        past = 2.0 ** min(run.hurried - run.bits, 0)
        share = 1.0 if inside else _first_crossing(run) + past
        if reached + share >= 1:
            blend(run, 1 - reached)
            _end_step(run)
            return
        blend(run, share)
        reached += share
        run.tick = int(reached * (1 << run.bits))
        switch(run)


@compiled
def _first_crossing(run: Run) -> float:
    """The share of the way to the next vector at which a guard leaves its bounds, or else 1."""
    least = 1.0
    for row in range(run.guard_row, run.hull_row):
        before, after, low, high = run.now[row], run.next[row], run.low[row], run.high[row]
        if not low < after <= high:
            share = (min(max(after, low), high) - before) / (after - before)
            least = min(least, share if low < before <= high and share > 0 else 0.0)
    return least


@compiled
def _end_step(run: Run) -> None:
    run.tick = run.planned = 0
    if run.control:
        run_control(run)
    _record(run, run.now)


@compiled
def _record(run: Run, probes: Floats) -> None:
    """Counts a step, and keeps its probes if a row is due."""
    run.step += 1
    run.until_row -= 1
    if not run.until_row:
        for probe in range(run.control_row):
            run.rows[probe] = probes[probe]
        run.rows, run.until_row = beyond(run.rows, run.control_row), run.every


@compiled
def _ticks_to_corner(run: Run) -> int:
    return int(max(min(run.due - run.step, BATCH), 0.0) * (1 << run.bits) + 0.5) - run.tick


@compiled
def _may_take(run: Run, bits: int) -> bool:
    """Not if the circuit may still ring so fast that a guard could cross and come back unseen."""
    patience = run.page[(1 + bits) * ENTRY_WORDS + PATIENCE]
    return bool(not patience or patience <= since_jolt(run))


@compiled
def _highest_bit(ticks: int) -> int:
    return 63 - leading_zeros(ticks)
