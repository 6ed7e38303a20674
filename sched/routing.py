"""Where each value is, and the moves that can bring it somewhere else."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from voltloom.program.ops import Op
from voltloom.sched.cycles import Cycles, between, first, last, lasting, starting
from voltloom.sched.fabric import Fabric, Link
from voltloom.sched.machine import STORE_LATENCY
from voltloom.sched.tasks import TaskGraph

_SHARE_FOR_DUPLICATES = 0.6
"""A constant gets a second home only in a bank that is less full than this."""


class Hop(NamedTuple):
    """A move over a link, which reads `source` in `cycle`."""

    link: Link
    cycle: int
    source: Copy


@dataclass(eq=False, slots=True)
class Copy:
    """A value in a place, readable from `ready`. Without a `hop` it is a result or is preset."""

    value: int
    place: int
    ready: int
    hop: Hop | None = None
    last_read: int | None = None


class Router:
    """The bookings of every resource, and the copies of every value, as a schedule grows.

    Nothing is preset in a bank until something reads it there. A constant may then have several
    homes; a state or an input has one.
    """

    def __init__(self, fabric: Fabric, graph: TaskGraph) -> None:
        self.fabric = fabric
        self.leaves = graph.leaves
        self.busy: list[Cycles] = [0] * fabric.resource_count
        self.copies: dict[int, tuple[Copy, ...]] = dict.fromkeys(graph.leaves, ())
        self.preset = [0 for _ in fabric.banks]

    def held(self, copy: Copy) -> Cycles:
        """The cycles in which a copy can be read."""
        if copy.place in self.fabric.banks:
            return starting(copy.ready)
        return between(copy.ready, copy.ready + self.fabric.lengths[copy.place])

    def new_homes(self, value: int) -> list[int]:
        """The banks in which a value could still be preset."""
        leaf, homes = self.leaves.get(value), self.copies[value]
        if leaf is None or (homes and leaf.op is not Op.CONSTANT):
            return []
        room = self.fabric.machine.bank_words * _SHARE_FOR_DUPLICATES
        if not homes:
            room = max(room, min(self.preset) + 1)
        return [bank for bank, words in enumerate(self.preset) if words < room]

    def free(self, link: Link) -> Cycles:
        """The cycles in which a move over a link could start."""
        taken = self.busy[link.mover] | self.busy[link.port]
        return ~taken if link.head is None else ~(taken | self.busy[link.head] >> 1)

    def toggle(self, link: Link, cycle: int) -> None:
        """Books a move, or cancels it."""
        self.busy[link.mover] ^= 1 << cycle
        self.busy[link.port] ^= 1 << cycle
        if link.head is not None:
            self.busy[link.head] ^= 2 << cycle

    def move(self, source: Copy, link: Link, cycle: int) -> Copy:
        """Books a move, and returns the copy that it makes."""
        self.toggle(link, cycle)
        ready = cycle + (STORE_LATENCY if link.head is None else 1)
        return self.add(Copy(source.value, link.target, ready, Hop(link, cycle, source)))

    def add(self, copy: Copy) -> Copy:
        self.copies[copy.value] = (*self.copies.get(copy.value, ()), copy)
        return copy

    def note_read(self, copy: Copy, cycle: int) -> None:
        """Records a read that is final, and with it the reads that the copy came from."""
        if copy.last_read is None:
            if copy.hop is not None:
                self.note_read(copy.hop.source, copy.hop.cycle)
            elif copy.value in self.leaves:
                self.preset[copy.place] += 1
        copy.last_read = max(cycle, copy.last_read or 0)

    def retire(self, value: int) -> None:
        """Cancels the moves that no user of a value has come to need."""
        kept = []
        for copy in self.copies[value]:
            if copy.last_read is None and copy.hop is not None:
                self.toggle(copy.hop.link, copy.hop.cycle)
            else:
                kept.append(copy)
        self.copies[value] = tuple(kept)


class Reach:
    """When a value could be read in each place: `levels[n]` is what n further moves add.

    It is a breadth-first search over all cycles at once, and holds until something is booked.
    """

    def __init__(self, router: Router, value: int) -> None:
        self._router, self.value = router, value
        start = dict.fromkeys(router.new_homes(value), -1)
        self.unborn = set(start)
        for copy in router.copies[value]:
            start[copy.place] = start.get(copy.place, 0) | router.held(copy)
            self.unborn.discard(copy.place)
        self.levels = [start]
        self._seen = dict(start)

    def level(self, moves: int) -> dict[int, Cycles]:
        while len(self.levels) <= moves:
            self._extend()
        return self.levels[moves]

    def _extend(self) -> None:
        router, seen = self._router, self._seen
        added: dict[int, Cycles] = {}
        for place, cycles in self.levels[-1].items():
            for link in router.fabric.links_from[place]:
                if starts := cycles & router.free(link):
                    if link.head is None:
                        arrived = starting(first(starts) + STORE_LATENCY)
                    else:
                        arrived = lasting(starts << 1, router.fabric.lengths[link.target])
                    if arrived := arrived & ~seen.get(link.target, 0):
                        seen[link.target] = seen.get(link.target, 0) | arrived
                        added[link.target] = added.get(link.target, 0) | arrived
        self.levels.append(added)

    def fetch(self, place: int, cycle: int) -> Copy | None:
        """Books the fewest moves that make the value readable there and then, if any do."""
        moves = 0
        while level := self.level(moves):
            if level.get(place, 0) >> cycle & 1:
                return self._trace(place, cycle, moves)
            moves += 1
        return None

    def _trace(self, place: int, cycle: int, moves: int) -> Copy:
        router = self._router
        if moves == 0:
            for copy in router.copies[self.value]:
                if copy.place == place and router.held(copy) >> cycle & 1:
                    return copy
            return router.add(Copy(self.value, place, 0))
        if place in router.fabric.banks:
            in_time, pick = between(0, cycle - STORE_LATENCY + 1), first
        else:
            in_time, pick = between(cycle - router.fabric.lengths[place], cycle), last
        before = self.levels[moves - 1]
        link, starts = next(
            (link, starts)
            for link in router.fabric.links_to[place]
            if (starts := before.get(link.source, 0) & router.free(link) & in_time)
        )
        return router.move(self._trace(link.source, pick(starts), moves - 1), link, pick(starts))
