"""Choosing a task's operator and cycle, with an eye on the task that will use its result."""

from voltloom.sched.fabric import Records
from voltloom.sched.kernel.board import NEVER, SPAN, TIERS, Board
from voltloom.sched.kernel.cycles import WINDOW, Window, booked, first, lasting, starting
from voltloom.sched.kernel.jit import compiled
from voltloom.sched.kernel.moves import origin
from voltloom.sched.kernel.routing import PRESET, detour, list_offers, survey
from voltloom.sched.machine import STORE_LATENCY
from voltloom.sched.tasks import NONE

PARTNER = 2
_CROSSING = 2 * STORE_LATENCY + 1
_GENERATIONS = 4


@compiled
def born(board: Board, number: int) -> int:
    """The cycle in which a result enters its channel; 0 for a leaf, or a task not yet placed."""
    if number == NONE or board.values[number].site == NONE:
        return 0
    value = board.values[number]
    return int(value.cycle + board.places[value.site].latency)


@compiled
def due(board: Board, number: int) -> int:
    """The first issue from which a result would not wait: for the values that it will meet, or
    for the last read of the state that it replaces."""
    values, cycle, path = board.values, 0, 0
    task = values[number]
    if task.renews != NONE and task.unserved == 1 and values[task.renews].copy != NONE:
        last_read = board.copies[origin(board, task.renews)].last_read
        cycle = last_read - board.latencies[task.kind] - board.prices[0].hold
    for _ in range(_GENERATIONS):
        value = values[number]
        if value.unserved != 1 or value.user == NONE:
            break
        path += board.latencies[value.kind]
        number = value.user
        user = values[number]
        met = max(born(board, user.a), born(board, user.b))
        cycle = max(cycle, met - path - board.prices[0].patience)
    return cycle


@compiled
def list_options(
    board: Board, slot: int, site: int, side: int, start: int, free: Window, row: Records
) -> int:
    """Fills `row` with the ways in which one input of an operator could read a slot's value.

    A load is left out where two ports already serve without one, whatever the other input takes.
    """
    count, once, twice, prices = 0, 0, 0, board.prices[0]
    for inlet in board.inlets[site, side]:
        if inlet.place == NONE:
            break
        offer = board.offers[slot, inlet.place]
        if not (offer.held | offer.staged | offer.shared) & free:
            continue
        idle = free & ~booked(board.busy, inlet.port, start)
        in_bank = inlet.place < len(board.spare)
        cost = 0
        if in_bank:
            cost = board.routes[slot, inlet.place].cost + prices.read + board.tolls[inlet.port]
        if cost < 2 * prices.read + prices.load:
            twice |= once & offer.held & idle
            once |= offer.held & idle
        shared = offer.shared & free if offer.shared_port == inlet.port else 0
        staged = offer.staged & idle & ~twice
        for price, cycles in ((0, shared), (cost, offer.held & idle), (offer.staged_cost, staged)):
            if cycles:
                option = row[count]
                option.cost, option.cycles = price, cycles
                option.place, option.port = inlet.place, inlet.port
                count += 1
    return count


@compiled
def issue_cycles(board: Board, site: int, number: int, start: int) -> Window:
    """When an operator could take a task, its operands aside."""
    task, operator = board.values[number], board.places[site]
    if operator.kind != task.kind:
        return 0
    if task.memory != NONE and board.tables[task.memory].site != site:
        return 0
    taken = booked(board.busy, operator.exit, start)
    if not task.writes:
        taken |= booked(board.busy, operator.entry, start + operator.latency)
    return ~taken


@compiled
def _offer_anywhere(board: Board, kind: int) -> None:
    """Stands in for a partner that has no place yet: it will come from some operator of a kind."""
    for place in board.nearby[: board.totals[0].nearby]:
        offer = board.offers[PARTNER, place]
        offer.held = -1 if board.places[place].kind == kind or place < len(board.spare) else 0
        offer.staged = offer.shared = 0
        board.routes[PARTNER, place].cost = board.prices[0].store


@compiled
def _note_need(needs: Records, prices: Records, cost: int, cycles: Window) -> None:
    need = needs[min(2 * cost // (prices.read + prices.store), TIERS - 1)]
    if cycles:
        need.cost = min(cost, need.cost) if need.cycles else cost
        need.cycles |= cycles


@compiled
def list_needs(board: Board, number: int, partner: int, start: int) -> None:
    """For each place, when the user of a result could issue if it read the result there."""
    needs, prices, row = board.needs, board.prices[0], board.options[0]
    nearby = board.nearby[: board.totals[0].nearby]
    for tier in range(TIERS):
        needs[-1, tier].cycles = 0
        for place in nearby:
            needs[place, tier].cycles = 0
    user_number = board.values[number].user
    user = board.values[user_number]
    if partner != NONE:
        if board.values[partner].kind != NONE and board.values[partner].site == NONE:
            _offer_anywhere(board, board.values[partner].kind)
        else:
            list_offers(board, PARTNER, partner, start)
    for site in nearby[board.totals[0].banks :]:
        free = issue_cycles(board, site, user_number, start)
        if not free:
            continue
        price = _site_price(board, user_number, site)
        for side in range(2):
            if not user.commutes and (user.b if side else user.a) != number:
                continue
            count, row[0].cost, row[0].cycles, row[0].port = 1, 0, free, NONE
            if partner != NONE:
                count = list_options(board, PARTNER, site, 1 - side, start, free, row)
            for inlet in board.inlets[site, side]:
                if inlet.place == NONE or not count:
                    break
                idle = ~booked(board.busy, inlet.port, start)
                for option in row[:count]:
                    if option.port != inlet.port:
                        cost, cycles = option.cost + price, option.cycles & idle
                        _note_need(needs[inlet.place], prices, cost, cycles)
                        if inlet.place < len(board.spare):
                            _note_need(needs[-1], prices, cost, cycles)


@compiled
def outlook(board: Board, site: int, cycles: Window, haste: int, store: int) -> tuple[int, int]:
    """The least that an issue in one of these cycles costs, its user's included, and which one."""
    operator, prices = board.places[site], board.prices[0]
    own = haste * prices.own // prices.cycle
    soonest, haste = first(cycles), haste - own
    via_bank = own * soonest + store + prices.read
    via_station = via_bank + prices.read + prices.load + prices.store
    best, chosen = via_station + prices.stray + haste * WINDOW, soonest
    direct, stored = lasting(cycles, operator.length), starting(soonest + STORE_LATENCY)
    for tier in range(TIERS):
        need = board.needs[site, tier]
        usable = need.cycles & direct
        if usable:
            cycle = first(cycles & starting(first(usable) - operator.length + 1))
            cost = need.cost + own * cycle + haste * first(usable)
            if cost < best:
                best, chosen = cost, cycle
        if via_bank + haste * (soonest + STORE_LATENCY) >= best:
            continue
        for link in board.links[operator.first_link : operator.stop_link]:
            need = board.needs[link.bank, tier]
            usable = need.cycles & stored
            if usable:
                cost = via_bank + need.cost + haste * first(usable)
                if cost < best:
                    best, chosen = cost, soonest
        need = board.needs[-1, tier]
        usable = need.cycles & starting(soonest + _CROSSING)
        if usable:
            cost = via_station + need.cost + haste * first(usable)
            if cost < best:
                best, chosen = cost, soonest
    return best, chosen


@compiled
def _site_price(board: Board, number: int, site: int) -> int:
    task = board.values[number]
    price: int = board.tolls[board.places[site].exit]
    if board.places[site].unit != task.home:
        price += board.prices[0].stray
    if task.renews != NONE and board.values[task.renews].copy != NONE:
        price += detour(board, site, board.copies[origin(board, task.renews)].place)
    return price


@compiled
def _try_site(board: Board, number: int, site: int, start: int, haste: int, ahead: bool) -> None:
    """Updates the choice, if an operator does better in the span from `start`."""
    task, choice, prices = board.values[number], board.choice[0], board.prices[0]
    free = issue_cycles(board, site, number, start)
    free &= starting(board.floors[site] - start) & ~starting(SPAN)
    if not free:
        return
    base = _site_price(board, number, site) + haste * start
    store = prices.store if task.unserved == 1 else 0
    least = outlook(board, site, free, haste, store)[0] if ahead else haste * first(free)
    if base + least >= choice.score:
        return
    issues = booked(board.busy, board.places[site].exit, max(start - 1, 0)) << (start == 0)
    beside = issues | issues >> 2 if prices.gap else -1
    firsts, seconds = board.options[0], board.options[1]
    for swapped in range(1 + task.commutes):
        count_a, count_b = list_options(board, 0, site, swapped, start, free, firsts), 1
        if task.b != NONE and count_a:
            count_b = list_options(board, 1, site, 1 - swapped, start, free, seconds)
        for a in firsts[:count_a]:
            for index in range(count_b):
                b = a if task.b == NONE else seconds[index]
                cost, cycles = base + a.cost, a.cycles & b.cycles
                if a.port != b.port:
                    cost += b.cost
                elif task.b != NONE and task.a != task.b:
                    continue
                if task.renews == task.a and board.routes[0, a.place].copy == PRESET:
                    cost += detour(board, site, a.place)
                if task.renews == task.b != NONE and board.routes[1, b.place].copy == PRESET:
                    cost += detour(board, site, b.place)
                for gap, subset in ((0, cycles & beside), (prices.gap, cycles & ~beside)):
                    if not subset or cost + gap + max(haste * first(subset), least) >= choice.score:
                        continue
                    score, offset = haste * first(subset), first(subset)
                    if ahead:
                        score, offset = outlook(board, site, subset, haste, store)
                    if cost + gap + score < choice.score:
                        choice.score, choice.cycle = cost + gap + score, start + offset
                        choice.site, choice.swapped = site, swapped
                        choice.place_a, choice.place_b = a.place, b.place
                        choice.port_a, choice.port_b = a.port, b.port


@compiled
def choose(board: Board, number: int, soonest: int) -> bool:
    """Looks at one span after another, for as long as a later one could be better."""
    task, choice, prices = board.values[number], board.choice[0], board.prices[0]
    totals, latency = board.totals[0], board.latencies[task.kind]
    haste = prices.cycle
    if soonest + task.height + prices.slack >= totals.aim:
        haste += prices.urgent
    for slot in range(1 + (task.b != NONE)):
        survey(board, slot, task.b if slot else task.a, soonest)
    partner, ahead = NONE, task.user != NONE and prices.own < prices.cycle
    if ahead:
        user = board.values[task.user]
        partner = user.b if user.a == number else user.a
        partner = NONE if partner == number else partner
        ahead = born(board, partner) < soonest + latency + SPAN
    if ahead and partner != NONE:
        survey(board, PARTNER, partner, soonest + latency)
    worn = board.worn[task.kind, task.home]
    choice.score, start = NEVER, soonest
    while haste * start < choice.score and start < max(totals.end, soonest) + 4 * WINDOW:
        if worn[start // SPAN] < prices.wear or start == soonest > 0 or start >= totals.end:
            for slot in range(1 + (task.b != NONE)):
                list_offers(board, slot, task.b if slot else task.a, start)
            if ahead:
                list_needs(board, number, partner, start + latency)
            for site in board.nearby[totals.banks : totals.nearby]:
                _try_site(board, number, site, start, haste, ahead)
        start += SPAN
    if choice.score == NEVER:
        return False
    for start in range(soonest + SPAN, choice.cycle - SPAN + 1, SPAN):
        worn[start // SPAN] += 1
    if not soonest and choice.cycle >= SPAN:
        worn[0] += 1
    worn[choice.cycle // SPAN] = 0
    return True
