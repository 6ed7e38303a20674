"""The step timer."""

from __future__ import annotations

from myhdl import always, always_comb, block

from voltloom.hdl.buses import Timing
from voltloom.hdl.wires import Part, Wire, bit, like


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
    fetch, last, enable, done = timing.fetch, timing.last, timing.enable, timing.done
    phase, fetched, enabled = like(period), like(length), like(cycles)
    due, late, ending, ended, reporting = (bit() for _ in range(5))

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
            if due:
                late.next = 1
                overrun.next = 1
        else:
            fetch.next = ((due or late) and run) or (single and not active)
            fetched.next = 2
            last.next = 0
            late.next = due and late
        if rst:
            fetch.next = 0
            last.next = 0
            late.next = 0

    @always(clk.posedge)
    def finish() -> None:
        enable.next = fetch
        ending.next = last
        done.next = ending or rst
        ended.next = ending
        reporting.next = ended
        settled.next = reporting
        if ending or rst:
            enabled.next = 0
        elif enable:
            enabled.next = enabled + 1
        if ending:
            cycles.next = enabled + 1

    @always_comb
    def watch() -> None:
        active.next = fetch or ending or ended or reporting or settled

    return pace, step, finish, watch
