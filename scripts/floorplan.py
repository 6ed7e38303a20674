"""Chooses a site on an ECP5-85F for each block RAM and hard multiplier of a mapped design.

nextpnr snaps these cells to free sites one by one. On a chip whose block RAM is nearly all in use,
the last of them land far from their logic, and the design's wires double in length. Here METIS
cuts the logic into clusters, and annealing places those and the hard cells together. nextpnr is
given only the hard cells' sites, and draws the logic to them by itself.
"""

import math
from collections import Counter, defaultdict
from itertools import pairwise

import numba
import numpy as np
import pymetis

COLUMNS, ROWS = 124, 92
GROUP_COLUMNS = (*range(4, 59, 9), *range(69, 115, 9))
"""Where each group of four block RAMs, or of four multipliers, begins."""
HARD_SITES = {
    "DP16KD": [
        (x + 2 * index, y, f"EBR{index}")
        for y in (22, 46, 70, 82)
        for x in GROUP_COLUMNS
        for index in range(4)
    ],
    "MULT18X18D": [
        (x + offset, y, f"MULT18_{offset}")
        for y in (10, 34, 58)
        for x in GROUP_COLUMNS
        for offset in (0, 1, 4, 5)
    ],
}
SLOT_TILES = 4
SOFT_SITES = [
    (x + SLOT_TILES // 2, y + SLOT_TILES // 2, "")
    for y in range(1, ROWS, SLOT_TILES)
    for x in range(1, COLUMNS, SLOT_TILES)
]
SOFT_SITE_COUNT = len(SOFT_SITES)
SLOTS_FILLED = 0.92
WIDEST_RAM_BITS = 36
AREAS = {"LUT4": 3, "CCU2C": 6, "TRELLIS_DPR16X4": 18, "TRELLIS_FF": 1}

WIDEST_NET = 40
"""Nets with more pins are clocks and enables, which say little of what belongs together."""
HARD_WEIGHT = 2  # a hard cell's own delay leaves less time for its wires
LONG_TILES = 40.0  # a net of this span costs twice its length, since the longest set the clock
ROUNDS, MOVES_FOR_EACH = 120, 150


def fix_hard_cells(cells, seed):
    """Gives each hard cell of a Yosys netlist a BEL attribute."""
    hard = [cell for cell in cells.values() if cell["type"] in HARD_SITES]
    soft = [cell for cell in cells.values() if cell["type"] in AREAS]
    nets = _nets([*hard, *soft])
    clusters = round(SLOTS_FILLED * len(SOFT_SITES))
    blocks = [*range(len(hard)), *(len(hard) + _cluster(soft, nets, len(hard), clusters, seed))]
    weights = Counter()
    for net in nets:
        if len(joined := {blocks[cell] for cell in net}) > 1:
            weights[tuple(sorted(joined))] += HARD_WEIGHT if min(joined) < len(hard) else 1

    sites = [*(site for family in HARD_SITES.values() for site in family), *SOFT_SITES]
    options = [*map(_sites_for, hard), *[set(SOFT_SITES)] * clusters]
    allowed = np.array([[site in each for site in sites] for each in options])
    chosen = _place(allowed, np.array([site[:2] for site in sites], np.float64), weights, seed)
    for cell, number in zip(hard, chosen, strict=False):
        cell["attributes"]["BEL"] = "X{}/Y{}/{}".format(*sites[number])


def _sites_for(cell):
    """The widest block RAMs have so many wires that no two may be neighbours."""
    wide = int(cell["parameters"].get("DATA_WIDTH_A", "0"), 2) == WIDEST_RAM_BITS
    return set(HARD_SITES[cell["type"]][:: 2 if wide else 1])


def _nets(cells):
    """The numbers of the cells on each net."""
    pins = defaultdict(set)
    for number, cell in enumerate(cells):
        for bits in cell["connections"].values():
            for bit in bits:
                pins[bit].add(number)
    return [sorted(net) for net in pins.values() if 1 < len(net) <= WIDEST_NET]


def _cluster(soft, nets, first, clusters, seed):
    """A cluster for each cell of logic. `first` is the number that `nets` give the first cell."""
    edges = [Counter() for _ in soft]
    for net in nets:
        logic = [cell - first for cell in net if cell >= first]
        for cell, other in pairwise([*logic, *logic[:1]] if len(logic) > 1 else ()):
            edges[cell][other] += 1 + 8 // len(logic)
            edges[other][cell] += 1 + 8 // len(logic)
    starts, neighbours = _ragged(edges)
    found = pymetis.part_graph(
        clusters,
        pymetis.CSRAdjacency(starts, neighbours),
        eweights=[weight for each in edges for weight in each.values()],
        vweights=[AREAS[cell["type"]] for cell in soft],
        options=pymetis.Options(seed=seed),
    )
    return np.array(found.vertex_part)


def _ragged(rows):
    return np.cumsum([0, *map(len, rows)]), np.array([item for row in rows for item in row])


def _place(allowed, places, weights, seed):
    """The site of each block. `allowed` has a row for each block, and a column for each site."""
    chosen, free = np.empty(len(allowed), np.int64), np.ones(len(places), np.bool_)
    for block in np.argsort(allowed.sum(axis=1), kind="stable"):
        chosen[block] = np.flatnonzero(allowed[block] & free)[0]
        free[chosen[block]] = False
    nets_of = [[] for _ in allowed]
    for number, net in enumerate(weights):
        for block in net:
            nets_of[block].append(number)
    nets = (*_ragged(weights), np.array(list(weights.values()), np.float64))
    options = _ragged([np.flatnonzero(row) for row in allowed])
    _anneal(chosen, allowed, options, places, nets, _ragged(nets_of), np.random.default_rng(seed))
    return chosen


@numba.njit
def _cost(block, at, nets, nets_of):
    """Of the nets of a block."""
    starts, blocks, weights = nets
    total = 0.0
    for net in nets_of[1][nets_of[0][block] : nets_of[0][block + 1]]:
        left = top = math.inf
        right = bottom = 0.0
        for pin in range(starts[net], starts[net + 1]):
            x, y = at[blocks[pin], 0], at[blocks[pin], 1]
            left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
        span = right - left + bottom - top
        total += weights[net] * span * (1 + span / LONG_TILES)
    return total


@numba.njit
def _anneal(chosen, allowed, options, places, nets, nets_of, rng):
    """Swaps the contents of pairs of sites. `options` lists each block's allowed sites."""
    at, tenant = places[chosen], np.full(len(places), -1)
    tenant[chosen] = np.arange(len(chosen))
    reach, moves = float(COLUMNS), MOVES_FOR_EACH * len(chosen)
    for temperature in np.logspace(4, 1.3, ROUNDS):
        accepted = 0
        for _ in range(moves):
            block = int(rng.random() * len(chosen))
            sites = options[1][options[0][block] : options[0][block + 1]]
            old, new = chosen[block], _nearby(chosen[block], sites, places, reach, rng)
            other = tenant[new]
            if other >= 0 and not allowed[other, old]:
                continue
            rise = _move(block, places[new], at, nets, nets_of)
            if other >= 0:
                rise += _move(other, places[old], at, nets, nets_of)
            if rise < temperature * rng.exponential():
                accepted += 1
                old, new = new, old
            chosen[block], at[block], tenant[old] = old, places[old], block
            tenant[new] = other
            if other >= 0:
                chosen[other], at[other] = new, places[new]
        # Moves shrink so that about a third are taken.
        reach = min(max(reach * (0.67 + accepted / moves), 8.0), COLUMNS)


@numba.njit
def _nearby(site, sites, places, reach, rng):
    """Another of `sites`. Hard cells' rows are far apart, and they can always reach the next."""
    rows = reach if len(sites) == SOFT_SITE_COUNT else reach + 16
    while True:
        other = sites[int(rng.random() * len(sites))]
        across, down = places[other, 0] - places[site, 0], places[other, 1] - places[site, 1]
        if other != site and abs(across) <= reach and abs(down) <= rows:
            return other


@numba.njit
def _move(block, place, at, nets, nets_of):
    before = _cost(block, at, nets, nets_of)
    at[block] = place
    return _cost(block, at, nets, nets_of) - before
