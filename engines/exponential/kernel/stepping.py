"""Going through time: by exact steps and their halves, or by the published interpolation."""

from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from voltloom.engines.exponential.kernel.native import beyond, compiled, run_at
from voltloom.engines.exponential.kernel.products import blend, march, multiply, swap
from voltloom.engines.exponential.kernel.programs import plan_curves, restart_curves, run_control
from voltloom.engines.exponential.kernel.sources import aim_ramps, clock, follow_sources
from voltloom.engines.exponential.kernel.switching import settle, since_jolt, switch
from voltloom.engines.exponential.layout import BATCH, ENTRY_WORDS, PANEL, PATIENCE, Run
from voltloom.program.formats import Floats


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
    longest = run.bits
    is_plain = not (run.tick or run.hold or run.control or run.curve_count)
    if is_plain and _may_take(run, run.bits):
        steps = min(last - run.step, _ticks_to_corner(run) >> run.bits)
        done = march(run, steps) if steps > 0 else 0
        for step in range(done):
            _record(run, beyond(run.trace, step * run.control_row))
        if steps > 0:
            if done == steps or run.status:
                return
            longest -= 1
    _walk(run, min(run.tick + max(_ticks_to_corner(run), 1), whole), longest)
    if run.tick == whole:
        _end_step(run)


@compiled
def _walk(run: Run, goal: int, longest: int) -> None:
    """Takes exact sub-steps to the tick `goal`, short ones first.

    One that ends out of bounds is not taken. Its end becomes a `wall`, which is approached by
    halves until the tick of the crossing is found.
    """
    wall, height = 0, run.panels * PANEL
    while run.tick < goal and not run.status:
        end = goal
        if run.curve_count:
            if run.tick >= run.planned:
                plan_curves(run, _ticks_to_corner(run))
            end = min(goal, run.planned)
        if run.hold:
            bits = _highest_bit(min(run.hold, end - run.tick))
        elif run.tick < wall:
            bits = max(_highest_bit(wall - run.tick) - 1, 0)
        else:
            bits = min(trailing_zeros(end - run.tick), longest)
            while not _may_take(run, bits):
                bits -= 1
        ends_step = run.tick + (1 << bits) == 1 << run.bits
        inside = multiply(run, 1 + bits, 0 if ends_step else run.guard_row, height)
        if not (inside or run.hold or bits == 0):
            wall = run.tick + (1 << bits)
            continue
        swap(run)
        run.tick += 1 << bits
        run.hold = max(run.hold - (1 << bits), 0)
        if not (inside or run.hold):
            wall = 0
            switch(run)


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
        share = 1.0 if inside else _first_crossing(run)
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
    """The share of a step after which the first guard is beyond its bounds, by straight lines."""
    least = 1.0
    for row in range(run.guard_row, run.hull_row):
        before, after = run.now[row], run.next[row]
        bound = min(max(after, run.low[row]), run.high[row])
        if not run.low[row] < before <= run.high[row]:
            bound = before if bound != after else after
        if bound != after:
            least = min(least, (bound - before) / (after - before))
    return least + 1 / (1 << run.bits)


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
    return int(63 - leading_zeros(ticks))
