"""Whether a step fits, in words: by what margin, or else the limit and the ways round it."""

from typing import NamedTuple

from voltloom.flow.compilation import Compiled
from voltloom.flow.fit import alternatives, limit_of, rounded_up
from voltloom.quantities import format_time


class Verdict(NamedTuple):
    """`margin` is the share of the step that is spare. A late one has a `limit` and `remedies`."""

    margin: float
    limit: str = ""
    remedies: tuple[str, ...] = ()


def verdict(compiled: Compiled) -> Verdict:
    step_s, shortest_s = compiled.prepared.step_s, compiled.shortest_step_s
    margin = 1 - shortest_s / step_s
    if compiled.real_time:
        return Verdict(max(margin, 0.0))
    schedule, machine = compiled.schedule, compiled.machine
    remedies = [
        f"--step {format_time(rounded_up(shortest_s)).replace(' ', '')}",
        f"a clock of {rounded_up(schedule.cycles / step_s / 1e6, 3):g} MHz",
    ]
    remedies += [
        f"--machine {other.name} (projected: {format_time(rounded_up(needed_s))} "
        f"at its {other.clock_basis} clock)"
        for other, needed_s in alternatives(schedule.program, machine)
        if needed_s <= step_s
    ]
    return Verdict(margin, limit_of(schedule, compiled.image.period), tuple(remedies))
