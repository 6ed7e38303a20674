"""Scheduling a step program onto a machine."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from voltloom.program.errors import InputError
from voltloom.program.graph import Program
from voltloom.program.ops import OperatorKind
from voltloom.sched.checker import check
from voltloom.sched.fabric import Fabric
from voltloom.sched.image import Image
from voltloom.sched.layout import Layout, TooLargeError, place_tables
from voltloom.sched.machine import DEFAULT_MACHINE, Machine, load_machine
from voltloom.sched.ordering import by_urgency
from voltloom.sched.placement import Costs, Placer
from voltloom.sched.tasks import TaskGraph, task_graph

_STRATEGIES = ((32, Costs(move=4, stray=16)), (1 << 30, Costs(move=3, stray=8)))
"""Widths of the ordering's bands, and costs. One suits deep programs, the other wide ones."""
_CLOSE_ENOUGH = 1.1
"""No further strategy is tried once a step is this near the lower bound."""


@dataclass(frozen=True)
class Schedule:
    """A program, and a checked image that runs it."""

    program: Program
    image: Image
    operations: Mapping[OperatorKind, int]
    lower_bound_cycles: int

    @property
    def cycles(self) -> int:
        return self.image.cycles


def schedule(
    program: Program,
    machine: str | Path | Machine = DEFAULT_MACHINE,
    progress: Callable[[int, int], None] | None = None,
) -> Schedule:
    """Fixes the operator and the cycle of every operation. The same input gives the same image.

    The program is taken as it is, so the hardware gives the bits that any engine gives for it.
    `progress` is called with the work done and the work in all.
    """
    machine = load_machine(machine)
    graph, fabric = task_graph(program), Fabric(machine)
    _refuse_hopeless(graph, machine)
    tables = place_tables(program, machine)
    heights = graph.heights(machine.target)

    def watched(order: list[int], attempt: int) -> Iterator[int]:
        for done, number in enumerate(order, attempt * len(order)):
            if progress is not None and done % 256 == 0:
                progress(done, len(_STRATEGIES) * len(order))
            yield number

    bound = graph.lower_bound(machine.target)
    images: list[Image] = []
    refusals = []
    for attempt, (band, costs) in enumerate(_STRATEGIES):
        if images and images[-1].cycles <= _CLOSE_ENOUGH * bound:
            break
        placer = Placer(fabric, graph, [table.memory for table in tables], costs)
        placement = placer.place(watched(by_urgency(graph, heights, band), attempt))
        try:
            images.append(Layout(fabric, graph, tables, placement).image())
        except TooLargeError as refusal:
            refusals.append(refusal)
    if not images:
        raise refusals[-1]
    image = min(images, key=lambda each: each.cycles)
    check(program, image)
    return Schedule(program, image, graph.counts, bound)


def _refuse_hopeless(graph: TaskGraph, machine: Machine) -> None:
    for pool in machine.target.pools:
        count, most = graph.counts[pool.kind], machine.most_operations(pool.kind)
        if count and not most:
            raise InputError(f"machine {machine.name} has no {pool.kind} operator; this needs one")
        if count > most:
            need = f"a step has {count} {pool.kind} operations, and the limit is {most}"
            raise TooLargeError(machine, need, f"more {pool.kind} operators or `program_words`")
    words = machine.bank_words * sum(unit.banks for _, unit in machine.named_units)
    if (preset := len(graph.leaves)) > words:
        need = f"its states and constants need {preset} words, and the banks have {words}"
        raise TooLargeError(machine, need, "more `bank_words` or banks")
