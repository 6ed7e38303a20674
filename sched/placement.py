"""List scheduling: each task in turn takes the operator and the cycle that suit it best.

A task may fill a gap that earlier tasks have left. Every result is given a store at once, so it
can never be lost from its channel; the store is cancelled if no user turns out to need it.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from voltloom.program.errors import InputError
from voltloom.program.ops import Op, OperatorKind
from voltloom.sched.cycles import Cycles, first, leading_to, starting
from voltloom.sched.fabric import Fabric, Inlet, Site
from voltloom.sched.isa import AdderMode
from voltloom.sched.machine import DRAIN_CYCLES, OVERWRITE_LEAD
from voltloom.sched.routing import Copy, Hop, Reach, Router
from voltloom.sched.tasks import Task, TaskGraph

SWAPPED_MODE = {
    AdderMode.ADD: AdderMode.ADD,
    AdderMode.EQUAL: AdderMode.EQUAL,
    AdderMode.SUBTRACT: AdderMode.SUBTRACT_REVERSED,
}
_ATTEMPTS = 1000
_MOST_OPTIONAL_MOVES = 3
"""Enough to cross a station. An operand gets more only if it cannot arrive otherwise."""


class Costs(NamedTuple):
    """What the search would give, in cycles of delay, to avoid each thing."""

    move: float
    stray: float  # a result in another unit than the values that it will meet


class Issue(NamedTuple):
    """A task's operator and cycle, and the copy that each of the operator's inputs reads."""

    task: int
    site: Site
    cycle: int
    operands: tuple[Copy, ...]
    swapped: bool


@dataclass(frozen=True)
class Placement:
    """A schedule without addresses. `keeps` holds the store of each state."""

    cycles: int
    issues: Sequence[Issue]
    copies: Sequence[Copy]
    keeps: Mapping[int, Hop]


class _Option(NamedTuple):
    cost: float
    place: int
    port: int
    cycles: Cycles


class _Way(NamedTuple):
    """An operator and an order of its inputs, with the options found so far for each operand."""

    site: Site
    swapped: bool
    options: list[list[_Option]]


class _Choice(NamedTuple):
    score: float
    site: Site
    cycle: int
    places: tuple[int, ...]
    swapped: bool


class Placer:
    """Builds one schedule. `tables` names the operator that holds each memory."""

    def __init__(
        self, fabric: Fabric, graph: TaskGraph, tables: Sequence[str], costs: Costs
    ) -> None:
        self._fabric, self._graph, self._tables, self._costs = fabric, graph, tables, costs
        self._router = Router(fabric, graph)
        self._issues: dict[int, Issue] = {}
        self._keeps: dict[int, Hop] = {}
        self._end = DRAIN_CYCLES
        self._old = {leaf.ref: value for value, leaf in graph.leaves.items() if leaf.op is Op.STATE}
        self._replaced: set[int | None] = set()  # the old states that the task in hand renews
        self._takers = defaultdict(list)
        for state, value in enumerate(graph.results):
            self._takers[value].append(state)
        self._unserved = Counter({value: len(users) for value, users in graph.users.items()})
        self._unserved.update(graph.results)

    def place(self, order: Iterable[int]) -> Placement:
        """Schedules the tasks in this order, in which each follows those that it depends on."""
        for number in order:
            self._issue(number)
            states = list(self._takers[number])
            for operand in dict.fromkeys(self._graph.tasks[number].operands):
                self._serve(operand)
                leaf = self._graph.leaves.get(operand)
                if leaf is not None and leaf.op is Op.STATE:
                    states.append(leaf.ref)
            for state in dict.fromkeys(states):
                old_is_needed = state in self._old and self._unserved[self._old[state]]
                if self._graph.results[state] in self._issues and not old_is_needed:
                    self._keep(state)
        copies = itertools.chain(*self._router.copies.values())
        used = [copy for copy in copies if copy.last_read is not None]
        return Placement(self._end, list(self._issues.values()), used, self._keeps)

    def _serve(self, value: int) -> None:
        self._unserved[value] -= 1
        if not self._unserved[value]:
            self._router.retire(value)

    def _issue(self, number: int) -> None:
        task, router = self._graph.tasks[number], self._router
        earliest = max((self._issues[other].cycle + 1 for other in task.after), default=0)
        sites = [site for site in self._fabric.sites if site.kind is task.kind]
        if task.memory is not None:
            sites = [site for site in sites if site.name == self._tables[task.memory]]
        free = {site.name: self._free(site, task) & starting(earliest) for site in sites}
        self._replaced = {self._old.get(state) for state in self._takers[number]}
        strays = self._strays(number, sites)
        reaches = [Reach(router, operand) for operand in task.operands]
        for _ in range(_ATTEMPTS):
            if (choice := self._choose(task, reaches, sites, free, strays)) is None:
                break
            busy, copies = list(router.busy), {each: router.copies[each] for each in task.operands}
            if self._book(number, choice):
                return
            # The two operands' routes, each possible alone, got in each other's way.
            router.busy = busy
            router.copies.update(copies)
            free[choice.site.name] &= ~(1 << choice.cycle)
        raise InputError(
            f"no {task.kind} operator of machine {self._fabric.machine.name} can be given two "
            "operands at once; connect its inputs to more banks or channels"
        )

    def _free(self, site: Site, task: Task) -> Cycles:
        """The cycles in which an operator could take a task, and get its result stored."""
        router = self._router
        if task.writes:
            return ~router.busy[site.issue]
        stores = 0
        for link in self._fabric.links_from[site.channel]:
            stores |= router.free(link)
        births = leading_to(stores, self._fabric.lengths[site.channel]) & ~router.busy[site.head]
        return births >> site.latency & ~router.busy[site.issue]

    def _strays(self, number: int, sites: list[Site]) -> dict[str, float]:
        """What each operator's result would cost to bring to its partners, and to its states."""
        near: Counter[int] = Counter()
        for user in self._graph.users[number]:
            partners = (self._issues.get(each) for each in self._graph.tasks[user].operands)
            near.update(partner.site.unit for partner in partners if partner is not None)
        most, share = max(near.values(), default=0), self._costs.stray / (near.total() or 1)
        olds = [self._old[state] for state in self._takers[number] if state in self._old]
        homes = [copies[0].place for old in olds if (copies := self._router.copies[old])]
        return {
            site.name: share * (most - near[site.unit]) + sum(self._detour(site, h) for h in homes)
            for site in sites
        }

    def _detour(self, site: Site, bank: int) -> float:
        """A result reaches a bank that its own controller cannot by two more moves, at least."""
        direct = any(link.target == bank for link in self._fabric.links_from[site.channel])
        return 0.0 if direct else 2 * self._costs.move

    def _choose(
        self,
        task: Task,
        reaches: list[Reach],
        sites: list[Site],
        free: dict[str, Cycles],
        strays: dict[str, float],
    ) -> _Choice | None:
        """Allows more and more moves, for as long as they could pay for themselves."""
        born = [
            self._router.copies[each][0].ready for each in task.operands if each in self._issues
        ]
        floors = {
            site.name: first(free[site.name] & starting(max(born, default=0))) + strays[site.name]
            for site in sites
        }
        swappable = task.kind is OperatorKind.MULTIPLY or task.mode in SWAPPED_MODE
        ways: list[_Way] = [
            _Way(site, swapped, [[] for _ in reaches])
            for site in sorted(sites, key=lambda site: floors[site.name])
            for swapped in (False, True)[: 1 + swappable]
        ]
        same_value = task.operands[0] == task.operands[-1]
        best, score = None, math.inf
        for moves in itertools.count():
            if best is not None and moves > _MOST_OPTIONAL_MOVES:
                break
            searched = False
            for site, swapped, options in ways:
                if floors[site.name] + moves * self._costs.move >= score:
                    break
                limit, known = score - strays[site.name], sum(map(len, options))
                inlets = site.inlets[::-1] if swapped else site.inlets
                for reach, inlet, listed in zip(reaches, inlets, options, strict=False):
                    searched |= bool(reach.level(moves))
                    listed.extend(self._options(reach, site, inlet, moves, free[site.name], limit))
                grew = sum(map(len, options)) > known
                if grew and (found := _best_pair(options, same_value, limit)):
                    score = found[0] + strays[site.name]
                    best = _Choice(score, site, found[1], found[2], swapped)
            if not searched:
                break
        return best

    def _options(
        self, reach: Reach, site: Site, inlet: Inlet, moves: int, free: Cycles, limit: float
    ) -> Iterator[_Option]:
        """Where an input could read a value after this many moves, and score below `limit`."""
        router, level = self._router, reach.levels[moves]
        for place, port in inlet.ports.items():
            if place in level and (cycles := level[place] & free & ~router.busy[port]):
                cost = moves * self._costs.move
                if place in reach.unborn:  # a word more, best spent in the emptiest bank
                    cost += 0.25 + router.preset[place] / self._fabric.machine.bank_words
                    if reach.value in self._replaced:
                        cost += self._detour(site, place)
                if cost + first(cycles) < limit:
                    yield _Option(cost, place, port, cycles)

    def _book(self, number: int, choice: _Choice) -> bool:
        task, router, site, cycle = (
            self._graph.tasks[number],
            self._router,
            choice.site,
            choice.cycle,
        )
        router.busy[site.issue] |= 1 << cycle
        if not task.writes:
            router.busy[site.head] |= 1 << cycle + site.latency
        fetched: dict[tuple[int, int], Copy] = {}
        wanted = list(zip(task.operands, choice.places, strict=True))
        for value, place in dict.fromkeys(wanted):
            if (copy := Reach(router, value).fetch(place, cycle)) is None:
                return False
            fetched[value, place] = copy
        operands = [fetched[each] for each in wanted][:: -1 if choice.swapped else 1]
        for copy, inlet in zip(operands, site.inlets, strict=False):
            router.busy[inlet.ports[copy.place]] |= 1 << cycle
            router.note_read(copy, cycle)
        if task.writes:
            self._end = max(self._end, cycle + DRAIN_CYCLES + 1)
        else:
            self._shelve(router.add(Copy(number, site.channel, cycle + site.latency)))
        self._issues[number] = Issue(number, site, cycle, tuple(operands), choice.swapped)
        return True

    def _shelve(self, result: Copy) -> None:
        """Books the earliest store of a result, in the less busy bank if there is a choice."""
        router = self._router
        _, _, link = min(
            (first(starts), router.busy[link.port].bit_count(), link)
            for link in self._fabric.links_from[result.place]
            if (starts := router.held(result) & router.free(link))
        )
        router.move(result, link, first(router.held(result) & router.free(link)))

    def _keep(self, state: int) -> None:
        """Stores a state's new value, once its old one has been read for the last time."""
        router, value = self._router, self._graph.results[state]
        self._serve(value)  # first, so that this store can take the cycle of one that is cancelled
        banks: Iterable[int] = self._fabric.banks
        allowed = starting(0)
        if state in self._old:
            home = router.copies[self._old[state]][0]
            banks, allowed = [home.place], starting((home.last_read or 0) - OVERWRITE_LEAD)
        links = [link for bank in banks for link in self._fabric.links_to[bank]]
        reach, best, score = Reach(router, value), None, math.inf
        for moves in itertools.count():
            if moves * self._costs.move >= score or not reach.level(moves):
                break
            for link in links:
                if starts := reach.levels[moves].get(link.source, 0) & router.free(link) & allowed:
                    overrun = max(first(starts) + DRAIN_CYCLES - self._end, 0)
                    if moves * self._costs.move + overrun < score:
                        best, score = (link, first(starts)), moves * self._costs.move + overrun
        assert best is not None, "every bank is connected to every other"
        link, cycle = best
        source = reach.fetch(link.source, cycle)
        assert source is not None
        router.toggle(link, cycle)
        router.note_read(source, cycle)
        router.preset[link.target] += state not in self._old
        self._keeps[state] = Hop(link, cycle, source)
        self._end = max(self._end, cycle + DRAIN_CYCLES)


def _best_pair(
    options: list[list[_Option]], same_value: bool, limit: float
) -> tuple[float, int, tuple[int, ...]] | None:
    """The score, cycle and places of the best way to read all operands in one cycle."""
    best = None
    for a, b in itertools.product(options[0], options[-1]):
        shared = same_value and a.place == b.place
        if (shared or (a.port != b.port and len(options) == 2)) and (cycles := a.cycles & b.cycles):
            score = first(cycles) + (max(a.cost, b.cost) if shared else a.cost + b.cost)
            if score < limit:
                best, limit = (score, first(cycles), (a.place, b.place)[: len(options)]), score
    return best
