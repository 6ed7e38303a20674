"""Finding the switch state that agrees with the circuit.

Modes are judged by a step of backward Euler over a moment. The values at the instant would show
an open switch's resistance times any residue of current, and those of an exact step would miss the
kick of an inductor that is really cut off.
"""

from voltloom.engines.exponential.kernel.native import beyond, compiled, integers_at
from voltloom.engines.exponential.kernel.products import ask, multiply
from voltloom.engines.exponential.kernel.programs import restart_curves
from voltloom.engines.exponential.layout import (
    CHATTERS,
    ENTRY_WORDS,
    FIRST_GUARD,
    GUARDS,
    IS_NATURAL,
    LOOK_PAGE,
    MODE_WORDS,
    MOMENT_BITS,
    PAGE_SLOTS,
    PIECE,
    RULES,
    STEP_PAGE,
    UNBOUNDED,
    VALUES,
    Integers,
    Run,
)

_ROUNDS_TOGETHER = 8
_ROUNDS = 32  # and four for each mode

# In volts or amperes. A diode that sits on its knee is on either side of it by rounding.
_LEAST_SLACK, _MOST_SLACK, _STUCK_SLACK = 1e-13, 1e-6, 1.0

_HURRY_BITS = MOMENT_BITS + 6
_STUCK, _MOST_HURRIED = 100, 1000
_LONG_AGO = 1 << 20  # steps


@compiled
def since_jolt(run: Run) -> int:
    """In ticks."""
    return (min(run.step - run.jolt_step, _LONG_AGO) << run.bits) + run.tick - run.jolt_tick


@compiled
def switch(run: Run) -> None:
    """A guard has just left its bounds."""
    run.hurried += 1
    if run.hurried > _MOST_HURRIED:
        run.status = CHATTERS
        return
    for row in range(run.guard_row, run.hull_row):
        if not run.low[row] < run.now[row] <= run.high[row]:
            _bound(run, row, UNBOUNDED, UNBOUNDED)  # to be looked up
    if not settle(run):
        # The look ahead may differ by rounding. Doubling the excess soon outgrows that. In a part
        # that hangs on leakage, it differs by more, and goes on doing so.
        most = _MOST_SLACK if run.hurried < _STUCK else _STUCK_SLACK
        for row in range(run.guard_row, run.hull_row):
            excess = max(run.now[row] - run.high[row], run.low[row] - run.now[row])
            if 0 <= excess < most:
                slack = 2 * excess + _LEAST_SLACK
                _bound(run, row, run.low[row] - slack, run.high[row] + slack)
    run.hold, run.wall = 1 << MOMENT_BITS, 0


@compiled
def settle(run: Run) -> bool:
    """Moves modes until all agree with where they lead. True if any moved.

    Gates wait for the diodes, so that none is tripped by a state that is only being tried. Moving
    all together is quick but may cycle; moving only the first does not (Murty). Gates that never
    agree are stopped first, since an inductor loses its current in a moment without its diode.
    """
    if since_jolt(run) >= 1 << _HURRY_BITS:
        run.hurried = 0
    run.is_jolted, run.jolt_step, run.jolt_tick = 0, run.step, run.tick
    before, slack, rounds, gate = run.key, 0.0, _ROUNDS + 4 * run.mode_count, -1
    for done in range(2 * rounds):
        if not _turn_to_page(run, LOOK_PAGE):
            return False
        multiply(run, 0, run.curve_row, run.hull_row)
        if run.curve_count and restart_curves(run, run.next) and done < _ROUNDS_TOGETHER:
            continue
        singly = done >= _ROUNDS_TOGETHER
        if singly:
            slack = min(max(4 * slack, _LEAST_SLACK), _MOST_SLACK)
        if _move(run, True, singly, slack):
            continue
        if done >= rounds or not _move(run, False, False, 0.0):
            break
        gate = run.culprit
    if gate >= 0:  # its diodes only follow it
        run.culprit = gate
    _turn_to_page(run, STEP_PAGE)
    if run.key != before:
        run.hold = 1 << MOMENT_BITS
        run.switchings += 1
    return run.key != before


@compiled
def _turn_to_page(run: Run, request: int) -> bool:
    slot = beyond(run.slots, 2 * (run.key >> 32 & PAGE_SLOTS - 1))
    is_known = slot[0] == run.key and slot[1] != 0
    entry = 1 + run.bits if request == STEP_PAGE else 0
    if not (run.status or (is_known and integers_at(slot[1])[entry * ENTRY_WORDS + VALUES])):
        address = ask(run, request, run.key, run.step)
        slot[0], slot[1] = run.key, address
    run.page = integers_at(slot[1])
    return not run.status


@compiled
def _move(run: Run, natural: bool, singly: bool, slack: float) -> bool:
    has_moved = False
    for number in range(run.mode_count):
        mode = beyond(run.modes, number * MODE_WORDS)
        if mode[IS_NATURAL] != natural or _is_within_bounds(run, mode):
            continue
        piece = _look_up(run, mode, 0.0)
        if piece == mode[PIECE]:
            continue
        if slack and _look_up(run, mode, slack) == mode[PIECE]:
            continue
        if slack and _look_up(run, mode, -slack) == mode[PIECE]:
            continue
        run.key ^= _scrambled(mode[RULES] + mode[PIECE]) ^ _scrambled(mode[RULES] + piece)
        mode[PIECE], run.culprit, has_moved = piece, number, True
        _bound(run, run.guard_row + mode[FIRST_GUARD], UNBOUNDED, UNBOUNDED)  # to be looked up
        if singly:
            break
    return has_moved


@compiled
def _is_within_bounds(run: Run, mode: Integers) -> bool:
    first, inside = run.guard_row + mode[FIRST_GUARD], True
    for row in range(first, first + mode[GUARDS]):
        inside &= run.low[row] < run.next[row] <= run.high[row]
    return inside


@compiled
def _look_up(run: Run, mode: Integers, nudge: float) -> int:
    """The piece for the guards' values plus `nudge`. Their bounds become those of that cell."""
    rule = beyond(run.rules, run.rules[mode[RULES] + mode[PIECE]])
    cell, slack = 0, 2 * abs(nudge)
    for guard in range(mode[GUARDS]):
        row = run.guard_row + mode[FIRST_GUARD] + guard
        first, end = rule[1 + guard], rule[2 + guard]
        place = first
        while place < end and run.next[row] + nudge > run.thresholds[place]:
            place += 1
        cell = cell * (end - first + 1) + place - first
        low = run.thresholds[place - 1] if place > first else -UNBOUNDED
        high = run.thresholds[place] if place < end else UNBOUNDED
        _bound(run, row, low - slack, high + slack)
    return int(run.rules[rule[0] + cell])


@compiled
def _bound(run: Run, row: int, low: float, high: float) -> None:
    hull = row + run.hull_row - run.guard_row
    run.low[row], run.high[row] = low, high
    run.low[hull], run.high[hull] = low, high


@compiled
def _scrambled(number: int) -> int:
    """A hash, whose products wrap."""
    mixed = (number + 1) * 0x2545F4914F6CDD1D
    mixed = (mixed ^ mixed >> 29) * 0x5851F42D4C957F2D
    return mixed ^ mixed >> 31
