"""Why a case misses a machine, and what it would fit instead."""

import math
from typing import NamedTuple

from voltloom.program.errors import InputError
from voltloom.program.graph import Program
from voltloom.sched.bounds import Bounds
from voltloom.sched.layout import place_tables
from voltloom.sched.limits import refuse_hopeless
from voltloom.sched.machine import Machine, load_machine, presets
from voltloom.sched.scheduler import Schedule
from voltloom.sched.tasks import task_graph

_USUAL_EXCESS = 1.3
"""Schedules of grids come within this many times their lower bound."""


class Alternative(NamedTuple):
    """A larger preset, and the step that it should reach: projected, since nothing is scheduled."""

    machine: Machine
    step_s: float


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


def alternatives(program: Program, machine: Machine) -> list[Alternative]:
    """The presets with more operators that counting does not rule out, smallest first."""
    graph, found = task_graph(program), []
    for other in sorted(map(load_machine, presets()), key=_operators):
        if _operators(other) <= _operators(machine) or other.number_format != machine.number_format:
            continue
        try:
            refuse_hopeless(graph, other)
            place_tables(program, other)
        except InputError:
            continue
        cycles = _USUAL_EXCESS * Bounds(graph, other.target).cycles
        found.append(Alternative(other, cycles / other.clock_hz))
    return found


def rounded_up(value: float, digits: int = 2) -> float:
    """The next number that has so few significant digits."""
    exponent = math.floor(math.log10(value)) - digits + 1
    return float(f"{math.ceil(value / 10**exponent - 1e-9)}e{exponent}")


def _operators(machine: Machine) -> int:
    return sum(pool.operators for pool in machine.target.pools)
