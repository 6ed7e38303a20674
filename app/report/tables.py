"""A schedule summed up: by the work that it does, by resource, and along its critical path."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from voltloom.program.graph import Origin
from voltloom.program.ops import OPERATOR_KIND, OperatorKind
from voltloom.sched.image import Store
from voltloom.sched.scheduler import Schedule

OTHER = "other"
MOST_KINDS_OF_WORK = 11

_RESOURCES = {
    r"add\d+": "Adders",
    r"mul\d+": "Multipliers",
    r"div\d+": "Dividers",
    r"table\d+": "Tables",
    r"station\d+_out": "Station controllers",
    r".*_out": "Output controllers",
    r".* read\d*": "Banks' read ports",
    r".* write\d*": "Banks' write ports",
    r".* tap\d+": "Channels' taps",
    r".* head": "Channels' heads",
    r".*": "Others",
}


class Work(NamedTuple):
    name: str
    operations: Counter[OperatorKind]


class Use(NamedTuple):
    """How much of one resource's cycles, or of one memory's words, are taken."""

    name: str
    used: int
    capacity: int

    @property
    def share(self) -> float:
        return self.used / self.capacity


@dataclass(frozen=True)
class Group:
    name: str
    members: list[Use]

    @property
    def share(self) -> float:
        return sum(each.used for each in self.members) / sum(each.capacity for each in self.members)

    @property
    def fullest(self) -> Use:
        return max(self.members, key=lambda each: each.share)


class Stage(NamedTuple):
    """Consecutive operations of the critical path that serve one component.

    They begin in `cycle` and take `latency` cycles. The schedule puts `waiting` more before them
    and between them.
    """

    subject: str
    work: str
    operations: Counter[OperatorKind]
    cycle: int
    latency: int
    waiting: int


def kind_of_work(origin: Origin) -> str:
    """The same for all components of a kind: `gen2.rotor.exciter` does an exciter's work."""
    return origin.work or origin.subject.rpartition(".")[2].rstrip("0123456789_") or OTHER


def work_done(schedule: Schedule) -> list[Work]:
    """The largest kinds of work first. The last entry may hold all the rest."""
    counts: defaultdict[str, Counter[OperatorKind]] = defaultdict(Counter)
    for node, operator, _ in schedule.issues:
        kind = schedule.image.machine.kind_of(operator.partition("_")[2])
        counts[kind_of_work(schedule.program.origin_of(node))][kind] += 1
    rest = counts.pop(OTHER, Counter())
    ranked = sorted(map(Work._make, counts.items()), key=lambda work: -work.operations.total())
    rest = sum((work.operations for work in ranked[MOST_KINDS_OF_WORK:]), rest)
    return [*ranked[:MOST_KINDS_OF_WORK], *([Work(OTHER, rest)] if rest else [])]


def resources(schedule: Schedule) -> list[Group]:
    def title(name: str) -> str:
        part = re.sub(r"^u\d+_", "", name)
        return next(text for pattern, text in _RESOURCES.items() if re.fullmatch(pattern, part))

    uses = [Use(name, busy, schedule.cycles) for name, busy in schedule.busy_cycles.items()]
    order = list(_RESOURCES.values())
    groups = _grouped((title(use.name), use) for use in uses)
    return sorted(groups, key=lambda group: order.index(group.name))


def memories(schedule: Schedule) -> list[Group]:
    def title(store: Store) -> str:
        if store.controller:
            return f"{store.controller.role.name.capitalize()} programs"
        return "Banks" if "_bank" in store.name else "Tables"

    stores = schedule.image.stores
    return _grouped(
        (title(stores[name]), Use(name, words, stores[name].depth))
        for name, words in schedule.words_used.items()
    )


def critical_path(schedule: Schedule) -> list[Stage]:
    program, machine = schedule.program, schedule.image.machine
    cycles = {node: cycle for node, _, cycle in reversed(schedule.issues)}
    stages, ready = [], 0
    for origin, run in groupby(schedule.critical_path, lambda node: program.origin_of(node)[1:]):
        nodes = list(run)
        kinds = [OPERATOR_KIND.get(program.nodes[node].op, OperatorKind.ADD) for node in nodes]
        latency = sum(map(machine.latency_of, kinds))
        done = cycles[nodes[-1]] + machine.latency_of(kinds[-1])
        waiting = max(done - ready - latency, 0)
        stages.append(Stage(*origin, Counter(kinds), cycles[nodes[0]], latency, waiting))
        ready = done
    return stages


def _grouped(uses: Iterable[tuple[str, Use]]) -> list[Group]:
    groups: dict[str, Group] = {}
    for title, use in uses:
        groups.setdefault(title, Group(title, [])).members.append(use)
    return list(groups.values())
