"""Why a case misses a machine, and what it would fit instead.

Another step or machine makes another program, whose schedule may be a fifth longer. So nothing is
offered that has not been compiled.
"""

import math
from collections.abc import Callable, Iterator

from voltloom.flow.compilation import Compiled, meets_real_time
from voltloom.flow.prepared import Prepared
from voltloom.program.errors import InputError
from voltloom.sched.bounds import Bounds
from voltloom.sched.image import stores
from voltloom.sched.layout import place_tables
from voltloom.sched.limits import refuse_hopeless
from voltloom.sched.machine import Machine, load_machine, presets
from voltloom.sched.scheduler import Schedule
from voltloom.sched.tasks import TaskGraph, task_graph

_MOST_STEPS_TRIED = 4

type Trial = Callable[[Machine, float], Compiled | None]
"""Compiles the case for a machine and a step, or gives None if it is refused there."""


def limit_of(schedule: Schedule, cycles: int) -> str:
    """What keeps a schedule from fitting into fewer cycles than it takes."""
    limits = {"the critical path": schedule.critical_path_cycles}
    for pool in schedule.image.machine.target.pools:
        if count := schedule.operations[pool.kind]:
            work = f"issuing {count:,} {pool.kind} operations, {pool.operators} in a cycle,"
            limits[work] = math.ceil(count / pool.operators)
    tightest, needed = max(limits.items(), key=lambda limit: limit[1])
    busiest, busy = max(schedule.busy_cycles.items(), key=lambda use: use[1])
    crowded = f"the busiest resource, {busiest}, is in use for {busy:,} cycles"
    if needed > cycles:
        limit = f"{tightest} takes {needed:,} cycles"
    elif (needed := schedule.lower_bound_cycles) > cycles:
        limit = f"{tightest} takes {needed:,} cycles with the work before and after"
    else:
        return f"operands wait for ports and moves; {crowded}"
    return f"{limit}, and {crowded}" if busy > 1.1 * needed else limit


def on_time(late: Compiled, trial: Trial) -> list[Compiled]:
    """The case in real time: at a longer step, and at its own on the smallest preset that can."""
    graph, step_s = task_graph(late.prepared.program), late.prepared.step_s
    tried = (
        trial(other, step_s)
        for other in _larger_presets(graph, late.machine)
        if meets_real_time(Bounds(graph, other.target).cycles, other, step_s)
    )
    elsewhere = next((each for each in tried if each and each.real_time), None)
    return [each for each in (_slowed(late, trial), elsewhere) if each]


def with_room(prepared: Prepared, machine: Machine, trial: Trial) -> Compiled | None:
    """The case on the smallest preset that holds it in real time, or else at a longer step."""
    late = []
    for other in _larger_presets(task_graph(prepared.program), machine):
        if compiled := trial(other, prepared.step_s):
            if compiled.real_time:
                return compiled
            late.append(compiled)
    return (_slowed(late[0], trial) or late[0]) if late else None


def _slowed(late: Compiled, trial: Trial) -> Compiled | None:
    for _ in range(_MOST_STEPS_TRIED):
        compiled = trial(late.machine, rounded_up(late.shortest_step_s))
        if compiled is None or compiled.real_time:
            return compiled
        late = compiled
    return None


def _larger_presets(graph: TaskGraph, machine: Machine) -> Iterator[Machine]:
    """Those with more operators or memory that counting does not rule out, smallest first."""
    for other in sorted(map(load_machine, presets()), key=_operators):
        larger = _operators(other) > _operators(machine) or _bits(other) > _bits(machine)
        if not larger or other.number_format != machine.number_format:
            continue
        try:
            refuse_hopeless(graph, other)
            place_tables(graph.program, other)
        except InputError:
            continue
        yield other


def rounded_up(value: float, digits: int = 2) -> float:
    """The next number that has so few significant digits."""
    exponent = math.floor(math.log10(value)) - digits + 1
    return float(f"{math.ceil(value / 10**exponent - 1e-9)}e{exponent}")


def _operators(machine: Machine) -> int:
    return sum(pool.operators for pool in machine.target.pools)


def _bits(machine: Machine) -> int:
    return sum(store.width * store.depth for store in stores(machine).values())
