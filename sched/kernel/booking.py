"""List scheduling: each task in turn takes the operator and the cycle that suit it best.

A task may fill a gap that earlier tasks have left, and may book moves in their past.
"""

from voltloom.sched.kernel.board import MARGIN, NEVER, Board
from voltloom.sched.kernel.choice import born, choose, due
from voltloom.sched.kernel.cycles import WINDOW, toggle
from voltloom.sched.kernel.jit import compiled, entry
from voltloom.sched.kernel.moves import (
    add_copy,
    move,
    next_relay,
    next_store,
    note_read,
    origin,
    release,
    reserve,
    serve,
    shelve,
    toggle_move,
    undo_copies,
)
from voltloom.sched.kernel.reference import by_reference
from voltloom.sched.kernel.routing import bring, fetch, load_price, shared_copy, survey
from voltloom.sched.machine import DRAIN_CYCLES, OVERWRITE_LEAD
from voltloom.sched.tasks import NONE, Integers

_FEW_UNITS = 2
_TRIES = 24


@compiled
def _gather(board: Board, number: int, everywhere: bool) -> None:
    """Lists the places in the units that concern a value."""
    values, places, near, totals = board.values, board.places, board.near, board.totals[0]
    task = values[number]
    for unit in range(len(near)):
        near[unit] = everywhere or board.prices[0].anywhere or len(near) <= _FEW_UNITS
    for other in (number, task.a, task.b, task.user, task.renews):
        if other != NONE and not values[other].constant:
            value = values[other]
            near[value.home if value.site == NONE else places[value.site].unit] = 1
    totals.nearby = totals.banks = 0
    for place in range(len(places)):
        if places[place].unit != NONE and near[places[place].unit]:
            board.nearby[totals.nearby], board.floors[place] = place, 0
            totals.nearby += 1
            totals.banks += not places[place].length


@compiled
def _toggle_issue(board: Board, number: int, shared_a: bool, shared_b: bool) -> None:
    choice = board.choice[0]
    operator = board.places[choice.site]
    toggle(board.busy, operator.exit, choice.cycle)
    if not board.values[number].writes:
        toggle(board.busy, operator.entry, choice.cycle + operator.latency)
    if not shared_a:
        toggle(board.busy, choice.port_a, choice.cycle)
    if not shared_b and choice.port_b != choice.port_a:
        toggle(board.busy, choice.port_b, choice.cycle)


@compiled
def _book(board: Board, number: int, soonest: int) -> bool:
    """Books the choice, unless its moves, each possible alone, get in each other's way."""
    task, choice, totals = board.values[number], board.choice[0], board.totals[0]
    cycle, kept = choice.cycle, totals.copies
    other = task.a if task.b == NONE else task.b
    a = shared_copy(board, task.a, choice.port_a, cycle)
    b = shared_copy(board, other, choice.port_b, cycle)
    shared_a, shared_b = a != NONE, b != NONE
    _toggle_issue(board, number, shared_a, shared_b)
    if a == NONE:
        a = fetch(board, 0, task.a, choice.place_a, cycle, soonest)
    if choice.port_a == choice.port_b:
        b = a
    elif b == NONE and a != NONE:
        if other == task.a:  # it may have just been given its one home
            survey(board, 1, other, soonest)
        b = fetch(board, 1, other, choice.place_b, cycle, soonest)
    fits = a != NONE and b != NONE
    if fits and not task.writes:
        add_copy(board, number, choice.site, cycle + board.places[choice.site].latency)
        fits = reserve(board, number)
    if fits and board.values[task.a].unserved > 1:
        fits = reserve(board, task.a)
    if fits and other != task.a and board.values[other].unserved > 1:
        fits = reserve(board, other)
    if not fits:
        for value in (number, task.a, other):
            release(board, value)
        undo_copies(board, kept)
        _toggle_issue(board, number, shared_a, shared_b)
        return False
    task.site, task.cycle, task.swapped = choice.site, cycle, choice.swapped
    task.copy_a, task.copy_b = a, b
    for copy, port in ((a, choice.port_a), (b, choice.port_b)):
        note_read(board.copies, copy, cycle)
        value, read = board.values[board.copies[copy].value], board.reads[totals.reads]
        read.copy, read.port, read.cycle, read.older = copy, port, cycle, value.read
        value.read = totals.reads
        totals.reads += 1
    return True


@compiled
def _settle(board: Board, number: int, soonest: int, tries: int) -> bool:
    for _ in range(tries):
        if not choose(board, number, soonest):
            break
        if _book(board, number, soonest):
            return True
        board.floors[board.choice[0].site] = board.choice[0].cycle + 1
    return False


@compiled
def _issue(board: Board, number: int) -> bool:
    values, totals = board.values, board.totals[0]
    task = values[number]
    other = task.a if task.b == NONE else task.b
    soonest = max(born(board, task.a), born(board, other))
    soonest = max(soonest, task.release, due(board, number))
    if task.writes:
        soonest = max(soonest, board.tables[task.memory].accessed + 1)
    held_a, held_b = release(board, task.a), release(board, other)
    _gather(board, number, False)
    if not _settle(board, number, soonest, _TRIES):
        # From banks, and through any unit, the operands have all the time that they need.
        shelve(board, task.a, *held_a)
        shelve(board, other, *held_b)
        _gather(board, number, True)
        if not _settle(board, number, soonest, NEVER):
            return False
    serve(board, task.a)
    if other != task.a:
        serve(board, other)
    if task.memory != NONE:
        table = board.tables[task.memory]
        table.accessed = max(table.accessed, task.cycle)
    delay = 1 if task.writes else board.places[task.site].latency
    totals.end = max(totals.end, task.cycle + delay + DRAIN_CYCLES)
    totals.aim = max(totals.aim, task.cycle + task.height)
    return True


@compiled
def _plan_keep(board: Board, state: int, home: int, allowed: int) -> bool:
    """Chooses the store of a state: from a channel that has its value, or after a load into one."""
    keep, prices, totals = board.keeps[state], board.prices[0], board.totals[0]
    choice, routes = board.choice[0], board.routes[0]
    choice.score = NEVER
    for bank in board.nearby[: totals.banks]:
        if home != NONE and bank != home:
            continue
        base = totals.words - board.spare[bank] >> 6
        for over in range(board.places[bank].first_link, board.places[bank].stop_link):
            store = board.links[over]
            channel, index = board.places[store.channel], board.values[keep.value].copy
            toll = base + board.tolls[store.mover]
            while index != NONE:
                copy = board.copies[index]
                if copy.place == store.channel:
                    stop = copy.ready + channel.length
                    cycle = next_store(board.busy, store, max(copy.ready, allowed), stop)
                    score = toll + prices.cycle * max(cycle + DRAIN_CYCLES - totals.aim, 0)
                    if cycle != NEVER and score < choice.score:
                        choice.score, choice.port_a = score, NONE
                        keep.link, keep.cycle, keep.source = over, cycle, index
                index = copy.older
            for inward in range(channel.first_link, channel.stop_link):
                load = board.links[inward]
                route = routes[load.bank]
                cost = toll + route.cost + load_price(board, load)
                if load.loads and route.key != NEVER and cost < choice.score:
                    start = max(route.ready, allowed - 1)
                    cycle = next_relay(board.busy, load, store, channel.length, start)[1]
                    score = cost + prices.cycle * max(cycle + DRAIN_CYCLES - totals.aim, 0)
                    if score < choice.score:
                        choice.score, choice.port_a, keep.link = score, inward, over
    return bool(choice.score != NEVER)


@compiled
def _keep(board: Board, state: int) -> None:
    """Stores a state's new value, once its old one has been read for the last time."""
    keep, choice, totals = board.keeps[state], board.choice[0], board.totals[0]
    home, allowed = NONE, 0
    if keep.old != NONE:
        word = board.copies[origin(board, keep.old)]
        home, allowed = word.place, word.last_read - OVERWRITE_LEAD
    if board.values[keep.value].unserved == 1:
        release(board, keep.value)
    wanted = max(allowed, born(board, keep.value))
    for reach in range(2):
        _gather(board, keep.value, reach > 0)
        survey(board, 0, keep.value, wanted)
        if _plan_keep(board, state, home, allowed):
            break
        shelve(board, keep.value, *release(board, keep.value))
    store = board.links[keep.link]
    if choice.port_a != NONE:
        load, length = board.links[choice.port_a], board.places[store.channel].length
        source = bring(board, 0, keep.value, load.bank, wanted)
        start = max(board.copies[source].ready, allowed - 1)
        loaded, keep.cycle = next_relay(board.busy, load, store, length, start)
        keep.source = move(board, source, choice.port_a, loaded)
    toggle_move(board.busy, store, keep.cycle, False)
    note_read(board.copies, keep.source, keep.cycle)
    board.spare[store.bank] -= home == NONE
    serve(board, keep.value)
    totals.end = max(totals.end, keep.cycle + DRAIN_CYCLES)


@compiled
def _has_room(board: Board) -> bool:
    totals, cycles = board.totals[0], board.busy.shape[1] * WINDOW
    return bool(totals.end + MARGIN <= cycles and totals.copies + MARGIN <= len(board.copies))


@compiled
def _place(board: Board, entries: Integers) -> tuple[int, bool]:
    for done in range(len(entries)):
        if not _has_room(board):
            return done, False
        if entries[done] < 0:
            _keep(board, ~entries[done])
        elif not _issue(board, entries[done]):
            return done, True
    return len(entries), False


@entry
def place(board: Board, entries: Integers) -> tuple[int, bool]:
    """Places entries until the board is full. Returns how many, and whether it stopped instead
    at a task that no operator can take."""
    return _place(by_reference(board), entries)  # type: ignore[call-arg]
