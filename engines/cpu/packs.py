"""Gathering like tasks in packs, each of which is one vector instruction.

Grids repeat themselves: three phases, many poles, several machines. Every lane computes what it
would alone, so the choice of packs has no effect on the bits.

The search goes from the end of the step to its start, and takes a task only once all its users are
packed. So the tasks of a pack never depend on each other, and packs form no cycle.
"""

from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import groupby
from operator import contains

from voltloom.engines.cpu.stages import Move, Staged, Task
from voltloom.engines.cpu.trees import Trees
from voltloom.program.ops import Op

LANES = 4

LEAST_PACKED = 2000
"""A step with less work waits on its longest chain, which moving between lanes would lengthen."""

_NEIGHBOURS = 32
"""Partners are sought among so many on either side, in the program's order."""

type Pack = tuple[int, ...]
"""A value for each lane: one, two or four. Three fill four lanes, with the last repeated."""


def columns(tasks: Sequence[Task], pack: Pack) -> Iterable[Pack]:
    """For each operand, the value in each lane."""
    return zip(*[tasks[each][1] for each in pack], strict=True)


def find_packs(staged: Staged) -> list[list[Pack]]:
    """The work of every step, by stage and in order. The last stage ends with the writes."""
    writes = list(_side_by_side(staged, staged.writes))
    if sum(len(stage.always) for stage in staged.stages) < LEAST_PACKED:
        packed: list[list[Pack]] = [[(task,) for task in stage.always] for stage in staged.stages]
    else:
        packed = _packed(staged, writes)
    ordered = [_in_order(staged.tasks, packs) for packs in packed]
    ordered[-1] += writes
    return ordered


def _packed(staged: Staged, writes: Iterable[Pack]) -> list[list[Pack]]:
    """Accesses at constant addresses go by their words, and the rest try to line up with them."""
    tasks, fixed, search = staged.tasks, staged.fixed, _Search(staged)
    for pack in writes:
        search.want(tuple(tasks[each][1][-1] for each in pack))
    packed = []
    for stage in staged.stages:
        reads = sorted(fixed.keys() & stage.always, key=lambda x: (tasks[x][2], fixed[x], x))
        packed.append(list(_side_by_side(staged, reads)))
        for pack in packed[-1]:
            search.want(pack)
    for stage, packs in zip(reversed(staged.stages), reversed(packed), strict=True):
        packs += search.pack([task for task in stage.always if task not in fixed])
    return packed


def _side_by_side(staged: Staged, accesses: Iterable[int]) -> Iterator[Pack]:
    """Successive accesses that fill a vector of a memory make a pack."""

    def vector(numbered: tuple[int, int]) -> object:
        number, task = numbered
        if (word := staged.fixed.get(task)) is None:
            return number
        return staged.tasks[task][2], word // LANES, word - number

    for _, numbered in groupby(enumerate(accesses), vector):
        run = tuple(task for _, task in numbered)
        yield from [run] if len(run) == LANES else [(task,) for task in run]


def _in_order(tasks: Sequence[Task], packs: Sequence[Pack]) -> list[Pack]:
    """The program's own order, except that a pack with one user comes just before that user."""

    def position(pack: Pack) -> int:
        op, operands, _ = tasks[last := max(pack)]
        return operands[0] if op is Move.STORE else last

    owners = {task: pack for pack in packs for task in pack}
    needs = {
        pack: dict.fromkeys([owners[x] for task in pack for x in tasks[task][1] if x in owners])
        for pack in packs
    }
    users = Counter(each for needed in needs.values() for each in needed)
    sizes = dict.fromkeys(packs, 1)
    for pack in sorted(packs, key=max):
        sizes[pack] += sum([sizes[each] for each in needs[pack] if users[each] == 1])

    ordered: dict[Pack, None] = {}
    pending = sorted((pack for pack in packs if users[pack] != 1), key=position, reverse=True)
    while pending:
        if missing := [each for each in needs[pending[-1]] if each not in ordered]:
            pending += sorted(missing, key=sizes.__getitem__)  # the largest first saves registers
        else:
            ordered[pending.pop()] = None
    return list(ordered)


class _Search:
    """`_mates` holds, for a value, those that some pack would like to find in a vector with it."""

    def __init__(self, staged: Staged) -> None:
        trees = Trees(staged)
        self._staged, self._tasks = staged, staged.tasks
        self._trees, self._groups = trees.of, trees.groups
        self._mates: dict[int, Pack] = {}
        self._users: dict[int, int] = {}  # how many are not packed yet, of a task that is not
        self._ready: defaultdict[int, list[int]] = defaultdict(list)
        self._deepest: list[tuple[int, int]] = []

    def want(self, column: Pack) -> None:
        for each in column:
            self._mates.setdefault(each, column)

    def pack(self, work: Sequence[int]) -> list[Pack]:
        self._users = users = dict.fromkeys(work, 0)
        for each in [x for task in work for x in self._tasks[task][1] if x in users]:
            users[each] += 1
        for task in work:
            if not users[task]:
                self._offer(task)
        packs: list[Pack] = []
        while self._deepest:
            if (task := -heappop(self._deepest)[1]) in users:
                packs += self._grow(self._with_partners(task))
        return packs

    def _offer(self, task: int) -> None:
        insort(self._ready[self._groups[task]], task)
        heappush(self._deepest, (-self._trees[task].depth, -task))

    def _with_partners(self, task: int) -> Pack:
        """The ready tasks of its group whose leaves are cheapest to put beside its own."""
        ready = self._ready[self._groups[task]]
        if self._tasks[task][0] is Op.READ:
            return (task,)
        if len(ready) > LANES:
            place = bisect_left(ready, task)
            near = ready[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS]
            welcome = [self._mates.get(x, (x,)) for x in self._trees[task].leaves]

            def distance(other: int) -> tuple[int, int]:
                shared = sum(map(contains, welcome, self._trees[other].leaves, strict=False))
                return -shared, abs(other - task)

            ready = sorted(sorted(near, key=distance)[:LANES])
        return (*ready, ready[-1]) if len(ready) == LANES - 1 else tuple(ready)

    def _grow(self, root: Pack) -> Iterator[Pack]:
        """The root, and its operands for as far as they are ready and alike."""
        pending = [self._take(root)]
        while pending:
            yield (pack := pending.pop())
            self._release(members := set(pack))
            if len(members) == 1:
                continue
            if self._tasks[pack[0]][0] is Move.STORE:
                held = tuple(self._staged.leaves[self._tasks[task][2]] for task in pack)
                self._mates.update(dict.fromkeys(held, held))
            for column in columns(self._tasks, pack):
                if column[0] not in self._staged.slow and len(set(column)) == len(members):
                    self.want(column)
                    if self._can_pack(column):
                        pending.append(self._take(column))

    def _can_pack(self, column: Pack) -> bool:
        op, first = self._tasks[column[0]][0], column[0]
        if op is Op.READ or any(self._users.get(each) != 0 for each in column):
            return False
        is_kin = self._groups[first] != self._trees[first].shape
        if is_kin and len(column) < LANES and op is not Op.MULTIPLY:
            return False  # a pair of rows would run on alone, though others could join it
        groups = {self._groups[each] for each in column}
        return len(groups) == 1 or len({self._trees[each].shape for each in column}) == 1

    def _take(self, pack: Pack) -> Pack:
        for task in set(pack):
            ready = self._ready[self._groups[task]]
            del ready[bisect_left(ready, task)], self._users[task]
        return pack

    def _release(self, tasks: Iterable[int]) -> None:
        users = self._users
        for each in [x for task in tasks for x in self._tasks[task][1] if x in users]:
            users[each] -= 1
            if not users[each]:
                self._offer(each)
