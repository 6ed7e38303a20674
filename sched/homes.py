"""Sharing the work among units, so that few values cross between them and none holds up the rest.

METIS cuts the graph into small clusters. It balances one quantity only, whereas a unit needs its
share of each kind of operation in each stage of the step, and may lack a kind of operator. So a
tabu search deals the clusters to the units.
"""

from typing import NamedTuple

import numpy as np
import pymetis
from numpy.typing import NDArray

from voltloom.program.ops import OperatorKind
from voltloom.sched.image import Symbol
from voltloom.sched.layout import place_tables
from voltloom.sched.problem import Problem
from voltloom.sched.tasks import KINDS, NONE, Integers

type Reals = NDArray[np.float64]

_CROSSING = 12
"""The weight of an edge that would cost one value's crossing, if it were cut."""
_CRITICAL = 8
"""The most that an edge gains by being near the critical path."""
_CLUSTERS_IN_A_UNIT = 50
_MOST_CLUSTERS = 320
_SMALLEST_CLUSTER = 16
_STAGES = 4
_MOVES_OF_A_CLUSTER = 6


class Homes(NamedTuple):
    """A unit for each value, and a block of a table for each memory."""

    units: Integers
    tables: list[Symbol]


class _Edges(NamedTuple):
    values: Integers
    users: Integers
    weights: Integers


def find_homes(problem: Problem, seed: int, balance: float) -> Homes:
    """`balance` says how much an even load matters, against few crossings."""
    graph, machine = problem.graph, problem.fabric.machine
    units = len(machine.named_units)
    size = min(_CLUSTERS_IN_A_UNIT * units, _MOST_CLUSTERS, len(graph.tasks) // _SMALLEST_CLUSTER)
    if units == 1 or size < units:
        return Homes(np.zeros(graph.values, np.int64), place_tables(graph.program, machine))
    edges = _edges(problem)
    clusters = _clusters(problem, edges, size, seed)
    accesses = np.flatnonzero(graph.memories != NONE)
    holders = np.zeros(len(graph.program.memories), np.int64)
    holders[graph.memories[accesses]] = clusters[accesses]

    costs = _Costs(size, units)
    costs.tie(clusters[edges.values], clusters[edges.users], edges.weights / _CROSSING)
    _share_operations(costs, problem, clusters[: len(graph.tasks)], balance)
    tables = problem.fabric.operators[KINDS.index(OperatorKind.TABLE)]
    if len(accesses) and tables.any():
        words = [len(memory.initial) / machine.table_words for memory in graph.program.memories]
        weight = len(accesses) * sum(words) / tables.sum() / units
        costs.share(np.bincount(holders, words, size)[:, None], tables, weight)
    dealt = costs.cheapest(seed)
    return Homes(dealt[clusters], place_tables(graph.program, machine, dealt[holders].tolist()))


def _edges(problem: Problem) -> _Edges:
    """From each value to its users, and from each state's old value to its new one."""
    graph, bounds = problem.graph, problem.bounds
    values, users = (each[~graph.constants[graph.uses[0]]] for each in graph.uses)
    # One crossing serves all the users in a unit.
    weights = np.maximum((_CROSSING / np.sqrt(graph.user_counts[values])).astype(int), 1)
    made = values < len(graph.tasks)
    slack = bounds.path_cycles - bounds.starts[values[made]] - bounds.heights[users[made]]
    nearness = np.maximum(1 - 5 * slack / bounds.path_cycles, 0)
    weights[made] += (_CRITICAL * nearness * (bounds.path_cycles / bounds.cycles) ** 2).astype(int)
    read = graph.olds != NONE
    return _Edges(
        np.append(values, graph.olds[read]),
        np.append(users, np.array(graph.results, np.int64)[read]),
        np.append(weights, np.full(read.sum(), _CROSSING)),
    )


def _clusters(problem: Problem, edges: _Edges, size: int, seed: int) -> Integers:
    """A cluster for each value. A memory's accesses stay together."""
    graph = problem.graph
    merged = np.arange(graph.values)
    accesses = np.flatnonzero(graph.memories != NONE)
    merged[accesses] = graph.values + graph.memories[accesses]
    vertices = np.unique(merged, return_inverse=True)[1]
    count, values, users = vertices.max() + 1, vertices[edges.values], vertices[edges.users]
    apart = np.tile(values != users, 2)
    both_ways = np.append(values * count + users, users * count + values)[apart]
    pairs, pair_of = np.unique(both_ways, return_inverse=True)
    found = pymetis.part_graph(
        size,
        pymetis.CSRAdjacency(np.searchsorted(pairs, np.arange(count + 1) * count), pairs % count),
        eweights=np.bincount(pair_of, np.tile(edges.weights, 2)[apart]).astype(np.int64),
        vweights=np.bincount(vertices[: len(graph.tasks)], minlength=count),
        options=pymetis.Options(seed=seed, ufactor=100),
        recursive=True,
    )
    return np.array(found.vertex_part, np.int64)[vertices]


def _share_operations(costs: _Costs, problem: Problem, clusters: Integers, balance: float) -> None:
    """A stage is the tasks that must be done by some time, or that cannot begin before one."""
    graph, bounds, (size, units) = problem.graph, problem.bounds, costs.alone.shape
    shares = np.arange(_STAGES) / _STAGES
    stages = [bounds.heights >= height for height in np.quantile(bounds.heights, shares)]
    stages += [bounds.starts >= start for start in np.quantile(bounds.starts, shares[1:])]
    for kind, operators in enumerate(problem.fabric.operators):
        chosen = graph.kinds == kind
        if not chosen.any():
            continue
        # Without the operator, an operand goes to another unit and the result comes back.
        costs.alone += 2 * np.outer(np.bincount(clusters[chosen], minlength=size), operators == 0)
        if np.count_nonzero(operators) > 1:
            counts = [np.bincount(clusters[chosen & stage], minlength=size) for stage in stages]
            pressure = min(1.5 * chosen.sum() / operators.sum() / bounds.cycles, 1)
            weight = balance * pressure / bounds.cycles / units
            costs.share(np.stack(counts, axis=1) / operators.max(), operators, weight)


class _Costs:
    """In crossings: of a cluster `alone` in each unit, and of two clusters `together` in any."""

    def __init__(self, clusters: int, units: int) -> None:
        self.alone: Reals = np.zeros((clusters, units))
        self.together: Reals = np.zeros((clusters, clusters))

    def tie(self, firsts: Integers, seconds: Integers, crossings: Reals) -> None:
        np.subtract.at(self.together, (firsts, seconds), crossings)
        np.subtract.at(self.together, (seconds, firsts), crossings)

    def share(self, loads: Reals, capacities: Integers, weight: float) -> None:
        """Charges for the square of each unit's excess over its share, of each column of loads."""
        overlap = 2 * weight * np.einsum("ak,bk->ab", loads, loads)
        self.together += overlap
        self.alone -= np.outer(overlap.sum(axis=1), capacities / capacities.sum())

    def cheapest(self, seed: int) -> Integers:
        """A unit for each cluster. The search counts in integers, to be the same on every CPU."""
        together, costs = (np.rint(256 * e).astype(np.int64) for e in (self.together, self.alone))
        np.fill_diagonal(together, 0)
        size, units = costs.shape
        rows, barred = np.arange(size), np.iinfo(np.int64).max
        dealt = rows * units // size  # METIS numbers neighbours in a row
        costs += together @ np.eye(units, dtype=np.int64)[dealt]
        rests = np.random.default_rng(seed).integers(1, size // 3 + 2, _MOVES_OF_A_CLUSTER * size)
        best: Integers = dealt.copy()
        thaws, total, least = np.zeros(size), 0, 0
        for turn, rest in enumerate(rests.tolist()):
            changes = costs - costs[rows, dealt][:, None]
            changes[rows, dealt] = changes[thaws > turn] = barred
            cluster, unit = divmod(int(changes.argmin()), units)
            total += changes[cluster, unit]
            costs[:, dealt[cluster]] -= together[cluster]
            costs[:, unit] += together[cluster]
            dealt[cluster], thaws[cluster] = unit, turn + rest
            if total < least:
                least, best = total, dealt.copy()
        return best
