"""The three things that are done with the state. A GPU does them when Python asks it to."""

from voltloom.engines.exponential.kernel.native import (
    beyond,
    call,
    compiled,
    floats_at,
    integers_at,
    panel_product,
)
from voltloom.engines.exponential.layout import (
    BLEND,
    COLUMNS,
    ENTRY_WORDS,
    INTERRUPTED,
    MARCH,
    MULTIPLY,
    PANEL,
    STARTS,
    VALUES,
    Run,
)


@compiled
def ask(run: Run, request: int, first: int, second: int) -> int:
    """Python answers with one more than its result, so that a failure cannot pass for one."""
    answer: int = call(run.ask, request, first, second) - 1
    if answer < 0:
        run.status = INTERRUPTED
    return max(answer, 0)


@compiled
def swap(run: Run) -> None:
    """Accepts the vector that was worked out last."""
    run.now, run.next = run.next, run.now


@compiled
def multiply(run: Run, entry: int, first_row: int, end_row: int) -> bool:
    """Works out these rows of the next vector, at least. True if they are within their bounds."""
    if run.is_remote:
        return ask(run, MULTIPLY, entry, end_row) > 0
    if run.page[entry * ENTRY_WORDS + COLUMNS]:
        return _sparse_product(run, entry, first_row, end_row)
    return _dense_product(run, entry, first_row, end_row)


@compiled
def march(run: Run, steps: int) -> int:
    """Takes whole steps while all is within its bounds, tracing the probes. Returns how many."""
    if run.is_remote:
        done = ask(run, MARCH, 1 + run.bits, steps)
        if done % 2:
            swap(run)
        return done
    probes, trace = run.control_row, run.trace
    for done in range(steps):
        if not _dense_product(run, 1 + run.bits, 0, run.panels * PANEL):
            return done
        swap(run)
        for probe in range(probes):
            trace[done * probes + probe] = run.now[probe]
    return steps


@compiled
def blend(run: Run, share: float) -> None:
    """Moves the vector this share of the way to the next."""
    if run.is_remote:
        run.share = share
        ask(run, BLEND, 0, 0)
    now, later = run.now, run.next
    for row in range(run.panels * PANEL):
        now[row] += share * (later[row] - now[row])


@compiled
def _dense_product(run: Run, entry: int, first_row: int, end_row: int) -> bool:
    matrix = floats_at(run.page[entry * ENTRY_WORDS + VALUES])
    state, width = beyond(run.now, run.state_row), run.width
    result, low, high = run.next, run.low, run.high
    inside, row = True, first_row & -PANEL
    while row < end_row:
        bounds = beyond(low, row), beyond(high, row)
        inside &= panel_product(
            beyond(matrix, row * width), state, width, beyond(result, row), bounds[0], bounds[1]
        )
        row += PANEL
    return inside


@compiled
def _sparse_product(run: Run, entry: int, first_row: int, end_row: int) -> bool:
    words = beyond(run.page, entry * ENTRY_WORDS)
    values = floats_at(words[VALUES])
    columns, starts = integers_at(words[COLUMNS]), integers_at(words[STARTS])
    state, inside = beyond(run.now, run.state_row), True
    for row in range(first_row, end_row):
        total = 0.0
        for place in range(starts[row], starts[row + 1]):
            total += values[place] * state[columns[place]]
        run.next[row] = total
        inside &= run.low[row] < total <= run.high[row]
    return inside
