"""The ways by which a value can reach the banks and channels near a task.

Routes and offers are kept in slots: one for each operand, and one for the value that the task's
result will meet.
"""

from voltloom.sched.fabric import Records
from voltloom.sched.kernel.board import NEVER, Board
from voltloom.sched.kernel.cycles import WINDOW, last, lasting, starting
from voltloom.sched.kernel.jit import compiled
from voltloom.sched.kernel.moves import add_copy, load_cycles, move, next_relay, next_store
from voltloom.sched.machine import STORE_LATENCY
from voltloom.sched.tasks import NONE

PRESET = -2
"""In place of a route's copy: a word that the image would hold from the start."""
LOOKBACK = 64
"""Moves towards a task start no more than this before it could issue, to keep banks empty."""
_SHARED_READS = 8
"""How many of a value's latest reads are looked at for sharing."""


@compiled
def word_price(board: Board, bank: int) -> int:
    """Rises slowly until a bank is two thirds full, and then steeply."""
    words: int = board.totals[0].words
    used = words - board.spare[bank]
    return int(board.prices[0].word * (2 * used + 24 * max(3 * used - 2 * words, 0)) // words)


@compiled
def load_price(board: Board, link: Records) -> int:
    prices, tolls = board.prices[0], board.tolls
    return int(prices.read + prices.load + tolls[link.mover] + tolls[link.read] + tolls[link.head])


@compiled
def store_price(board: Board, link: Records) -> int:
    return int(board.prices[0].store + board.tolls[link.mover] + board.tolls[link.write])


@compiled
def _propose(
    route: Records, wait: int, cost: int, ready: int, copy: int, load: int, store: int
) -> None:
    """Takes a route if it is the best so far. `wait` is the price of its lateness, if positive."""
    key = cost + max(wait, 0)
    if key < route.key:
        route.key, route.cost, route.ready, route.fresh = key, cost, ready, 1
        route.copy, route.load, route.store = copy, load, store


@compiled
def survey(board: Board, slot: int, number: int, wanted: int) -> None:
    """Finds a value's best route to each bank, given that it is of no use before `wanted`."""
    value, routes, prices = board.values[number], board.routes[slot], board.prices[0]
    for route in routes:
        route.key, route.fresh = NEVER, 0
    index = value.copy
    while index != NONE:
        copy = board.copies[index]
        place = board.places[copy.place]
        if not place.length:
            wait = prices.cycle * (copy.ready - wanted)
            _propose(routes[copy.place], wait, 0, copy.ready, index, NONE, NONE)
        for over in range(place.first_link, place.stop_link if place.length else 0):
            link = board.links[over]
            if place.unit == NONE and not board.near[board.places[link.bank].unit]:
                continue
            cycle = next_store(board.busy, link, copy.ready, copy.ready + place.length)
            if cycle != NEVER:
                cost = store_price(board, link) + word_price(board, link.bank) // 4
                ready = cycle + STORE_LATENCY
                wait = prices.cycle * (ready - wanted)
                _propose(routes[link.bank], wait, cost, ready, index, NONE, over)
        index = copy.older
    if value.constant or value.copy == NONE:
        _propose_presets(board, slot, number)
    while not value.constant and _relay_fresh(board, slot, wanted):
        pass


@compiled
def _propose_presets(board: Board, slot: int, number: int) -> None:
    """A constant may have many homes. A state or an input has one, chosen at its first read."""
    value, prices = board.values[number], board.prices[0]
    for bank in board.nearby[: board.totals[0].banks]:
        cost = word_price(board, bank)
        if not value.constant and board.places[bank].unit != value.home:
            cost += prices.stray // 2
        if value.renews != NONE:
            new = board.values[value.renews]
            if new.site == NONE:
                percent = board.remoteness[new.kind, bank]
                cost += prices.remote * percent // 100 + prices.unreachable * (percent == 100)
            else:
                cost += detour(board, new.site, bank)
        route = board.routes[slot, bank]
        _propose(route, 0, cost, 0, PRESET, NONE, NONE)
        route.fresh = 0


@compiled
def detour(board: Board, site: int, bank: int) -> int:
    """What it costs more to store an operator's result in a bank that it has no link to."""
    for link in board.links[board.places[site].first_link : board.places[site].stop_link]:
        if link.bank == bank:
            return 0
    return int(board.prices[0].detour)


@compiled
def _relay_fresh(board: Board, slot: int, wanted: int) -> bool:
    """Extends each route that has improved, through a channel to other banks."""
    routes, prices, found = board.routes[slot], board.prices[0], False
    for bank in range(len(board.spare)):
        source, origin = routes[bank], board.places[bank]
        if not source.fresh:
            continue
        source.fresh, found = 0, True
        start = max(source.ready, wanted - LOOKBACK)
        wait = prices.cycle * max(start + 1 + STORE_LATENCY - wanted, 0)
        for inward in range(origin.first_link, origin.stop_link):
            load = board.links[inward]
            loaded = source.cost + load_price(board, load)
            least = loaded + prices.store + wait
            if not load.loads or routes[load.channel].key <= least:
                continue
            routes[load.channel].key, channel = least, board.places[load.channel]
            for outward in range(channel.first_link, channel.stop_link):
                store = board.links[outward]
                unit, route = board.places[store.bank].unit, routes[store.bank]
                if route.key > least and (board.near[unit] or unit == origin.unit):
                    ready = next_relay(board.busy, load, store, channel.length, start)[1]
                    ready += STORE_LATENCY
                    cost, late = loaded + store_price(board, store), prices.cycle * (ready - wanted)
                    _propose(route, late, cost, ready, NONE, inward, outward)
    return found


@compiled
def list_offers(board: Board, slot: int, number: int, start: int) -> None:
    """When, in the window from `start`, each place nearby could serve a surveyed value."""
    routes, offers = board.routes[slot], board.offers[slot]
    for place in board.nearby[: board.totals[0].nearby]:
        offer, channel = offers[place], board.places[place]
        offer.held = offer.staged = offer.shared = 0
        offer.staged_cost = NEVER
        if not channel.length:
            if routes[place].key != NEVER:
                offer.held = starting(routes[place].ready - start)
            continue
        for link in board.links[channel.first_link : channel.stop_link]:
            route = routes[link.bank]
            cost = route.cost + load_price(board, link)
            if link.loads and route.key != NEVER and cost < offer.staged_cost:
                # A load can come before the window; the latest that does lasts longest into it.
                before = max(start - min(channel.length, WINDOW), 0)
                early = load_cycles(board.busy, link, before) & starting(route.ready - before)
                early &= ~starting(start - before)
                loads = load_cycles(board.busy, link, start) & starting(route.ready - start)
                cycles = lasting(loads << 1, channel.length)
                if early:
                    cycles |= ~starting(before + last(early) + 1 + channel.length - start)
                if cycles:
                    offer.staged, offer.staged_cost = cycles, cost
    index = board.values[number].copy
    while index != NONE:
        copy = board.copies[index]
        offset, length = copy.ready - start, board.places[copy.place].length
        offers[copy.place].held |= starting(offset) & ~starting(offset + length)
        index = copy.older
    index = board.values[number].read
    for _ in range(_SHARED_READS):
        if index == NONE:
            break
        read = board.reads[index]
        offer = offers[board.copies[read.copy].place]
        if 0 <= read.cycle - start < WINDOW and (
            not offer.shared or offer.shared_port == read.port
        ):
            offer.shared, offer.shared_port = offer.shared | 1 << read.cycle - start, read.port
        index = read.older


@compiled
def shared_copy(board: Board, number: int, port: int, cycle: int) -> int:
    """The copy of a value that a port is already booked to read in a cycle, if there is one."""
    index = board.values[number].read
    for _ in range(_SHARED_READS):
        if index == NONE:
            break
        read = board.reads[index]
        if read.port == port and read.cycle == cycle:
            return int(read.copy)
        index = read.older
    return NONE


@compiled
def bring(board: Board, slot: int, number: int, bank: int, wanted: int) -> int:
    """Books the surveyed route to a bank, as early as is still possible. Returns the copy there."""
    routes = board.routes[slot]
    while routes[bank].copy < 0 or routes[bank].store != NONE:
        step = bank  # the first stop on the route that the value has not reached
        while routes[step].load != NONE:
            before = board.links[routes[step].load].bank
            if routes[before].copy >= 0 and routes[before].store == NONE:
                break
            step = before
        route = routes[step]
        if route.copy == PRESET:
            route.copy = add_copy(board, number, step, 0)
            continue
        store = board.links[route.store]
        length, source = board.places[store.channel].length, route.copy
        if route.load != NONE:
            load = board.links[route.load]
            source = routes[load.bank].copy
            start = max(board.copies[source].ready, wanted - LOOKBACK)
            loaded, _ = next_relay(board.busy, load, store, length, start)
            source = move(board, source, route.load, loaded)
        ready = board.copies[source].ready
        cycle = next_store(board.busy, store, ready, ready + length)
        if cycle == NEVER:
            return NONE
        route.copy = move(board, source, route.store, cycle)
        route.load = route.store = NONE
    return int(routes[bank].copy)


@compiled
def fetch(board: Board, slot: int, number: int, place: int, cycle: int, wanted: int) -> int:
    """Books the moves that let a surveyed value be read there and then. Returns that copy."""
    channel, routes = board.places[place], board.routes[slot]
    bank, over, loaded = place, NONE, cycle
    if channel.length:
        index = board.values[number].copy
        while index != NONE:
            copy = board.copies[index]
            if copy.place == place and 0 <= cycle - copy.ready < channel.length:
                return int(index)
            index = copy.older
        start, best = max(cycle - min(channel.length, WINDOW), 0), NEVER
        for index in range(channel.first_link, channel.stop_link):
            link = board.links[index]
            route = routes[link.bank]
            if link.loads and route.key != NEVER and route.cost < best:
                free = load_cycles(board.busy, link, start) & ~starting(cycle - start)
                free = free & starting(route.ready - start)
                if free:
                    best, bank, over, loaded = route.cost, link.bank, index, start + last(free)
        if over == NONE:
            return NONE
    index = bring(board, slot, number, bank, wanted)
    if index == NONE or board.copies[index].ready > loaded:
        return NONE
    if over == NONE:
        return index
    if not load_cycles(board.busy, board.links[over], loaded) & 1:
        return NONE
    return move(board, index, over, loaded)
