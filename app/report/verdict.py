"""Whether a step fits, in words: by what margin, or else the limit and the ways round it."""

from collections.abc import Sequence
from typing import NamedTuple

from voltloom.flow.compilation import Compiled
from voltloom.flow.fit import limit_of, rounded_up
from voltloom.quantities import format_time
from voltloom.sched.machine import Machine

_MOST_OVERCLOCK = 2


class Verdict(NamedTuple):
    """`margin` is the share of the step that is spare. A late one has a `limit` and `remedies`."""

    margin: float
    limit: str = ""
    remedies: tuple[str, ...] = ()


def verdict(compiled: Compiled, fits: Sequence[Compiled] = ()) -> Verdict:
    """`fits` are other compilations of a late case, which are in real time."""
    step_s, shortest_s = compiled.prepared.step_s, compiled.shortest_step_s
    margin = 1 - shortest_s / step_s
    if compiled.real_time:
        return Verdict(max(margin, 0.0))
    schedule, machine = compiled.schedule, compiled.machine
    remedies = [remedy(each, machine, step_s) for each in fits]
    if not any(each.machine is machine for each in fits):
        remedies.insert(0, f"a step of about {format_time(rounded_up(shortest_s))} (not tried)")
    if shortest_s <= _MOST_OVERCLOCK * step_s:
        remedies.append(f"a clock of {rounded_up(schedule.cycles / step_s / 1e6, 3):g} MHz")
    return Verdict(margin, limit_of(schedule, compiled.image.period), tuple(remedies))


def remedy(fit: Compiled, machine: Machine, step_s: float) -> str:
    """The options that lead from this machine and step to `fit`, and the time that it takes."""
    options, taken = [], format_time(fit.shortest_step_s, 3)
    if fit.machine is not machine:
        options.append(f"--machine {fit.machine.name}")
        taken += f" at {clock(fit.machine.clock_hz, fit.machine.clock_basis)}"
    if fit.prepared.step_s != step_s:
        options.append(f"--step {format_time(fit.prepared.step_s).replace(' ', '')}")
    if not fit.real_time:
        options.append("--allow-late")
    return f"{' '.join(options)} (takes {taken})"


def clock(clock_hz: float, basis: str) -> str:
    return f"{'an' if basis == 'assumed' else 'a'} {basis} {clock_hz / 1e6:g} MHz"
