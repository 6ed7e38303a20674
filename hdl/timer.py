"""The step timer."""

from myhdl import always, always_comb, block, concat

from voltloom.hdl.buses import Timing
from voltloom.hdl.wires import Part, Wire, bit, bits, delay, like

_LEAD_CYCLES = 4
"""How long `play` runs before the array wakes."""
_TAIL_CYCLES = _LEAD_CYCLES + 4
"""From the last cycle of `fetch` until the step's flags are in STATUS."""


@block
def step_timer(
    clk: Wire,
    rst: Wire,
    length: Wire,
    period: Wire,
    run: Wire,
    single: Wire,
    timing: Timing,
    active: Wire,
    settled: Wire,
    overrun: Wire,
    cycles: Wire,
) -> Part:
    """Starts steps of `length` cycles: every `period` cycles while `run`, or on `single`.

    Steps of a run may follow each other with no gap. One that falls due during another pulses
    `overrun`, and starts as soon as it can. `single` counts only while not `active`. `settled`
    pulses once a step's flags and signature have reached the host port, and `cycles` is how long
    that step enabled the array.
    """
    play, gap, waking, ending = timing.play, timing.gap, timing.waking, timing.ending
    phase, fetched, enabled = like(period), like(length), like(cycles)
    fetch, last, due, late, played = (bit() for _ in range(5))
    tail = bits(_TAIL_CYCLES)  # `last`, as it was 1, 2, ... cycles ago

    @always(clk.posedge)
    def pace() -> None:
        due.next = run and phase == 1
        if not run or phase >= period:
            phase.next = 1
        else:
            phase.next = phase + 1

    @always(clk.posedge)
    def step() -> None:
        overrun.next = 0
        if fetch and not last:
            fetched.next = fetched + 1
            last.next = fetched >= length
            play.next = fetched < length
            if due:
                late.next = 1
                overrun.next = 1
        else:
            starts = ((due or late) and run) or (single and not active)
            fetch.next = starts
            play.next = starts
            fetched.next = 2
            last.next = 0
            late.next = due and late
        if rst:
            fetch.next = 0
            play.next = 0
            last.next = 0
            late.next = 0

    @always(clk.posedge)
    def finish() -> None:
        gap.next = not played
        tail.next = concat(tail[_TAIL_CYCLES - 1 :], last)
        ending.next = tail[_LEAD_CYCLES] or rst
        if tail[_LEAD_CYCLES - 1] or rst:
            enabled.next = 0
        elif waking:
            enabled.next = enabled + 1
        if tail[_LEAD_CYCLES - 1]:
            cycles.next = enabled + 1
        if rst:
            tail.next = 0

    @always_comb
    def watch() -> None:
        settled.next = tail[_TAIL_CYCLES - 1]
        active.next = fetch or tail != 0

    lags = delay(clk, fetch, waking, _LEAD_CYCLES), delay(clk, play, played, _LEAD_CYCLES - 2)
    return pace, step, finish, watch, lags
