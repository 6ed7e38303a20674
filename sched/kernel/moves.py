"""Booking moves between channels and banks, and the copies that they make."""

from voltloom.sched.fabric import Records
from voltloom.sched.kernel.board import NEVER, Board
from voltloom.sched.kernel.cycles import WINDOW, Window, booked, first, toggle
from voltloom.sched.kernel.jit import compiled
from voltloom.sched.machine import STORE_LATENCY
from voltloom.sched.tasks import NONE, Integers


@compiled
def load_cycles(busy: Integers, link: Records, start: int) -> Window:
    """When a load over a link could start."""
    head = booked(busy, link.head, start + 1)
    return ~(booked(busy, link.mover, start) | booked(busy, link.read, start) | head)


@compiled
def next_load(busy: Integers, link: Records, start: int) -> int:
    while not load_cycles(busy, link, start):
        start += WINDOW
    return start + first(load_cycles(busy, link, start))


@compiled
def next_store(busy: Integers, link: Records, start: int, stop: int) -> int:
    """The first cycle for a store over a link, from `start` up to but without `stop`."""
    while start < stop:
        free = ~(booked(busy, link.mover, start) | booked(busy, link.write, start))
        if free:
            cycle = start + first(free)
            return cycle if cycle < stop else NEVER
        start += WINDOW
    return NEVER


@compiled
def next_relay(
    busy: Integers, load: Records, store: Records, length: int, start: int
) -> tuple[int, int]:
    """The first cycles for a load into a channel of this length, and for a store out of it."""
    while True:
        loaded = next_load(busy, load, start)
        stored = next_store(busy, store, loaded + 1, NEVER)
        if stored <= loaded + length:
            return loaded, stored
        start = stored - length


@compiled
def toggle_move(busy: Integers, link: Records, cycle: int, is_load: bool) -> None:
    """Books a move, or cancels it."""
    toggle(busy, link.mover, cycle)
    toggle(busy, link.read if is_load else link.write, cycle)
    if is_load:
        toggle(busy, link.head, cycle + 1)


@compiled
def add_copy(board: Board, value: int, place: int, ready: int) -> int:
    number = board.totals[0].copies
    board.totals[0].copies += 1
    copy = board.copies[number]
    copy.value, copy.place, copy.ready, copy.older = value, place, ready, board.values[value].copy
    copy.link = copy.cycle = copy.source = copy.last_read = NONE
    board.values[value].copy = number
    if place < len(board.spare):
        board.spare[place] -= 1
    return int(number)


@compiled
def move(board: Board, source: int, over: int, cycle: int) -> int:
    """Books a move of a copy over a link, and returns the copy that it makes."""
    link, value = board.links[over], board.copies[source].value
    is_load = board.copies[source].place == link.bank
    toggle_move(board.busy, link, cycle, is_load)
    place, delay = (link.channel, 1) if is_load else (link.bank, STORE_LATENCY)
    number = add_copy(board, value, place, cycle + delay)
    copy = board.copies[number]
    copy.link, copy.cycle, copy.source = over, cycle, source
    return number


@compiled
def undo_copies(board: Board, kept: int) -> None:
    """Cancels all but the first `kept` copies, and the moves that made them."""
    for number in range(board.totals[0].copies - 1, kept - 1, -1):
        copy = board.copies[number]
        board.values[copy.value].copy = copy.older
        in_bank = copy.place < len(board.spare)
        if in_bank:
            board.spare[copy.place] += 1
        if copy.link != NONE:
            toggle_move(board.busy, board.links[copy.link], copy.cycle, not in_bank)
    board.totals[0].copies = kept


@compiled
def note_read(copies: Records, number: int, cycle: int) -> None:
    """Records a read that is final, and with it the reads that the copy came from."""
    while number != NONE:
        copy = copies[number]
        copy.last_read = max(copy.last_read, cycle)
        number, cycle = copy.source, copy.cycle


@compiled
def origin(board: Board, number: int) -> int:
    """A value's first copy: a result in its channel, or a state in its home."""
    index = board.values[number].copy
    while index != NONE and board.copies[index].older != NONE:
        index = board.copies[index].older
    return int(index)


@compiled
def reserve(board: Board, number: int) -> bool:
    """Holds a store for a result that is in no bank yet, so that it cannot fall off its channel."""
    value = board.values[number]
    result = board.copies[value.copy]
    while result.place >= len(board.spare) and result.older != NONE:
        result = board.copies[result.older]
    if result.place < len(board.spare):
        return True
    channel, best = board.places[result.place], NEVER
    for over in range(channel.first_link, channel.stop_link):
        cycle = next_store(
            board.busy, board.links[over], result.ready, result.ready + channel.length
        )
        if cycle < best:
            best = cycle
            value.reserved_link, value.reserved_cycle = over, cycle
    if best != NEVER:
        toggle_move(board.busy, board.links[value.reserved_link], best, False)
    return best != NEVER


@compiled
def release(board: Board, number: int) -> tuple[int, int]:
    """Gives up the store that was held for a value, if one was. Returns its link and cycle."""
    value = board.values[number]
    over, value.reserved_link = value.reserved_link, NONE
    if over != NONE:
        toggle_move(board.busy, board.links[over], value.reserved_cycle, False)
    return over, value.reserved_cycle


@compiled
def shelve(board: Board, number: int, over: int, cycle: int) -> None:
    """Makes the store that `release` has just given up."""
    if over != NONE:
        move(board, origin(board, number), over, cycle)


@compiled
def serve(board: Board, number: int) -> None:
    """Counts off a user. After the last, the words that the value passed through are free."""
    value = board.values[number]
    value.unserved -= 1
    index = NONE if value.unserved else value.copy
    while index != NONE:
        copy = board.copies[index]
        if copy.place < len(board.spare) and copy.link != NONE:
            board.spare[copy.place] += 1
        index = copy.older
