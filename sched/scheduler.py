"""Scheduling a step program onto a machine."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from voltloom.program.errors import InputError
from voltloom.program.graph import Program
from voltloom.program.heap import collector_paused
from voltloom.program.ops import OperatorKind
from voltloom.sched.bounds import Bounds
from voltloom.sched.checker import check
from voltloom.sched.encoding import encode
from voltloom.sched.fabric import Fabric
from voltloom.sched.image import Image
from voltloom.sched.layout import Layout, place_tables
from voltloom.sched.limits import TooLargeError, refuse_hopeless
from voltloom.sched.machine import DEFAULT_MACHINE, Machine, load_machine
from voltloom.sched.placement import Placement
from voltloom.sched.problem import Problem, Progress
from voltloom.sched.tasks import task_graph

METHODS = ("lookahead", "published")
"""The default, and the patent's list scheduler as a baseline."""


class Issue(NamedTuple):
    """An operation: its node in the expanded program, its operator, and the cycle of its issue.

    The node is a leaf where an adder only copies that leaf for a state.
    """

    node: int
    operator: str
    cycle: int


@dataclass(frozen=True)
class Schedule:
    """A checked image that runs a program, and how it uses the machine.

    `program` is the expanded one, whose nodes `issues` and `critical_path` name. That path takes
    `critical_path_cycles` if every operand arrives at once. `busy_cycles` has each resource: an
    operator (`u0_add0`), an output controller (`u0_add0_out`), or a port (`u0_bank0 read`,
    `u0_bank0 write`, `u0_add0 tap0`, `station0 head`). `words_used` has each bank, table and
    program, by its name in `image.stores`.
    """

    program: Program
    image: Image
    operations: Mapping[OperatorKind, int]
    lower_bound_cycles: int
    critical_path: tuple[int, ...]
    critical_path_cycles: int
    issues: tuple[Issue, ...]
    busy_cycles: Mapping[str, int]
    words_used: Mapping[str, int]

    @property
    def cycles(self) -> int:
        return self.image.cycles


@collector_paused()
def schedule(
    program: Program,
    machine: str | Path | Machine = DEFAULT_MACHINE,
    progress: Progress | None = None,
    method: str = METHODS[0],
) -> Schedule:
    """Fixes the operator and the cycle of every operation. The same input gives the same image.

    The program is taken as it is, so the hardware gives the bits that any engine gives for it.
    `progress` is called with the work done and the work in all. `method` is one of `METHODS`.
    """
    if method not in METHODS:
        raise InputError(f"no scheduler is named {method!r}; there are {' and '.join(METHODS)}")
    machine = load_machine(machine)
    graph, fabric = task_graph(program), Fabric(machine)
    refuse_hopeless(graph, machine)
    place_tables(program, machine)
    problem = Problem(fabric, graph, Bounds(graph, machine.target))

    from voltloom.sched import published, search  # Numba is slow to import

    placements = published.search if method == "published" else search.search
    refusals = []
    for placement in placements(problem, progress or (lambda done, total: None)):
        try:
            layout = Layout(fabric, graph, placement)
            image = encode(fabric, graph, placement, layout)
        except TooLargeError as refusal:
            refusals.append(refusal)
        else:
            check(graph.program, image)
            return _described(problem, placement, layout, image)
    raise min(refusals, key=lambda refusal: refusal.need / refusal.capacity)


def _described(problem: Problem, placement: Placement, layout: Layout, image: Image) -> Schedule:
    fabric, graph, bounds = problem
    placed = zip(graph.tasks, placement.issues[["site", "cycle"]].tolist(), strict=True)
    busy = zip(fabric.resources, placement.busy_cycles.tolist(), strict=True)
    programs = {name: len(image.contents[name]) for name, s in image.stores.items() if s.controller}
    return Schedule(
        graph.program,
        image,
        graph.counts,
        bounds.cycles,
        tuple(graph.tasks[number].node for number in bounds.critical_path),
        bounds.path_cycles,
        tuple(Issue(task.node, fabric.names[site], cycle) for task, (site, cycle) in placed),
        MappingProxyType(dict(busy)),
        MappingProxyType(layout.words_used | programs),
    )
