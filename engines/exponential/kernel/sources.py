"""Setting the generators' states from the clock, at their corners and now and then in between."""

import math

from voltloom.engines.exponential.kernel.native import beyond, compiled
from voltloom.engines.exponential.layout import (
    BATCH,
    COLUMN,
    DAMPING,
    DUE,
    FIRST_POINT,
    GENERATOR_WORDS,
    IS_WAVE,
    LAST_POINT,
    MOMENT_BITS,
    PERIOD,
    RADIANS,
    REPEATS,
    START,
    UNBOUNDED,
    Run,
)
from voltloom.program.formats import SMALLEST, Floats

_ROUNDING = 2.0**-49
_SHORTEST_EDGE = 2 << MOMENT_BITS  # ticks; looking a moment ahead would overshoot a shorter one


@compiled
def clock(run: Run) -> float:
    return run.step + run.tick / (1 << run.bits)


@compiled
def follow_sources(run: Run, time: float) -> bool:
    """Sets the generators that are due, and finds when the next is. True at a corner."""
    lead = max(0.5 / (1 << run.bits), time * _ROUNDING)
    every_one = run.is_published or (run.tick == 0 and run.step % BATCH == 0)
    state, has_corner = beyond(run.now, run.state_row), False
    run.due = float((run.step // BATCH + 1) * BATCH)
    for number in range(run.generator_count):
        generator = beyond(run.generators, number * GENERATOR_WORDS)
        is_due = generator[DUE] <= time + lead
        if is_due or every_one:
            column = int(generator[COLUMN])
            state[column], state[column + 1], generator[DUE] = sample(run, generator, time, lead)
        has_corner |= is_due
        run.due = min(run.due, generator[DUE])
    if every_one:
        for column in range(run.width):  # what has died away would become subnormal, and slow
            if abs(state[column]) < SMALLEST:
                state[column] = 0.0
    return has_corner


@compiled
def aim_ramps(run: Run, time: float) -> None:
    """Gives each ramp the slope that leads to its value one step later, whatever lies between."""
    state = beyond(run.now, run.state_row)
    for number in range(run.generator_count):
        generator = beyond(run.generators, number * GENERATOR_WORDS)
        if not generator[IS_WAVE]:
            column = int(generator[COLUMN])
            state[column + 1] = sample(run, generator, time + 1, 0.0)[0] - state[column]


@compiled
def sample(run: Run, generator: Floats, time: float, lead: float) -> tuple[float, float, float]:
    """A generator's two states, and its next corner. Corners within `lead` count as passed."""
    if not generator[IS_WAVE]:
        return _ramp(run, generator, time, lead)
    if time + lead < generator[START]:
        return 0.0, 0.0, generator[START]
    elapsed = time - generator[START]
    size, angle = math.exp(-generator[DAMPING] * elapsed), generator[RADIANS] * elapsed
    return size * math.sin(angle), size * math.cos(angle), UNBOUNDED


@compiled
def _ramp(run: Run, generator: Floats, time: float, lead: float) -> tuple[float, float, float]:
    points, first, last = run.points, int(generator[FIRST_POINT]), int(generator[LAST_POINT])
    period, cycle, sought = generator[PERIOD], 0.0, time + lead
    loop = points[2 * last] - period
    if period and sought > loop:
        cycle = min(float(int((sought - loop) / period)), generator[REPEATS])
    shift = cycle * period
    if cycle:
        sought = max(sought - shift, loop + period * _ROUNDING)
    if sought < points[2 * first]:
        return points[2 * first + 1], 0.0, points[2 * first] + shift
    if sought >= points[2 * last]:
        return points[2 * last + 1], 0.0, time if cycle < generator[REPEATS] else UNBOUNDED
    while last - first > 1:
        middle = (first + last) >> 1
        first, last = (middle, last) if points[2 * middle] <= sought else (first, middle)

    start, end = points[2 * first], points[2 * last]
    before, after = points[2 * first + 1], points[2 * last + 1]
    if (end - start) * (1 << run.bits) >= _SHORTEST_EDGE:
        slope = (after - before) / (end - start)
        return before + slope * (time - shift - start), slope, end + shift
    half_way = (start + end) / 2
    return (before, 0.0, half_way + shift) if sought < half_way else (after, 0.0, end + shift)
