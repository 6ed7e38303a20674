"""Sharing the work among units, so that few values have to cross between them."""

import numpy as np
import pymetis

from voltloom.sched.bounds import Bounds
from voltloom.sched.tasks import NONE, Integers, TaskGraph


def partition(graph: TaskGraph, bounds: Bounds, parts: int, seed: int, crit=8, wid=0.2) -> Integers:
    """A part for each value. The parts have about as many tasks as each other."""
    count = len(graph.tasks)
    values, users = graph.uses
    movable = ~graph.constants[values]
    values, users = values[movable], users[movable]
    weights = np.maximum(12 // graph.user_counts[values], 1)
    made = np.minimum(values, count - 1)
    slack = bounds.cycles - bounds.starts[made] - bounds.heights[users]
    weights += np.where(
        values < count, (crit * np.maximum(1 - slack / (wid * bounds.cycles), 0)).astype(int), 0
    )
    read = graph.olds != NONE
    values = np.append(values, graph.olds[read])
    users = np.append(users, np.array(graph.results, np.int64)[read])
    weights = np.append(weights, np.full(read.sum(), 12))
    if parts == 1 or count < 8 * parts:
        return np.zeros(graph.values, np.int64)
    pairs = np.append(values * graph.values + users, users * graph.values + values)
    pairs, merged = np.unique(pairs, return_inverse=True)
    starts = np.searchsorted(pairs, np.arange(graph.values + 1) * graph.values)
    found = pymetis.part_graph(
        parts,
        pymetis.CSRAdjacency(starts, pairs % graph.values),
        eweights=np.bincount(merged, np.tile(weights, 2)).astype(np.int64),
        vweights=(np.arange(graph.values) < count).astype(np.int64),
        options=pymetis.Options(seed=seed),
    )
    return np.array(found.vertex_part, np.int64)
