"""All that the search knows and has decided, as arrays that compiled code can work on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voltloom.sched.fabric import Records, record
from voltloom.sched.image import Symbol
from voltloom.sched.kernel.cycles import WINDOW
from voltloom.sched.machine import DRAIN_CYCLES
from voltloom.sched.problem import Problem
from voltloom.sched.tasks import KINDS, NONE, Integers, TaskGraph

NEVER = 1 << 40
"""A cost or a cycle beyond all others."""
SPAN = 32
"""The cycles that a task looks at in one go. The rest of a window is for its user."""
TIERS = 6
MARGIN = 1024
"""Cycles and copies that one task cannot run past."""

VALUE = record(
    "kind a b commutes writes memory constant renews height "  # from the graph
    "home user release unserved "  # from the plan; the last counts down
    "site cycle swapped copy_a copy_b "  # the task's issue
    "copy read reserved_link reserved_cycle"  # its newest copy and read, and a store held for it
)
"""A task's result or a leaf.

`renews` pairs a state's old and new values, both ways. `home` is the unit that the value should
be made in, `user` the next task in the order to read it, and `release` the first cycle allowed.
"""
COPY = record("value place ready link cycle source last_read older")
"""A value in a place, readable from `ready`.

A move over `link` in `cycle` made it from the copy `source`; without one, it is a result or is
preset. `older` is the value's copy before this one.
"""
READ = record("copy port cycle older")
"""An input's read of a copy. Other inputs on the same port can share it."""
KEEP = record("value old link cycle source")
"""The store that gives a state its new value."""
ROUTE = record("key cost ready copy load store fresh")
"""The best way to a bank: from a `copy` or from the bank of `load`, and last over `store`."""
OFFER = record("held staged staged_cost shared shared_port")
"""The cycles in which a place could serve an operand: as it is, after a load, or to a read that
is already booked."""
NEED = record("cost cycles")
OPTION = record("cost cycles place port")
CHOICE = record("score site cycle swapped place_a place_b port_a port_b")
TOTALS = record("end aim copies reads nearby banks words")
"""`end` is the step's length so far, and `aim` the least that it can still come to. A bank has
`words`. `nearby` counts the places in play, and `banks` those that are banks."""


class Prices(NamedTuple):
    """What the search would give to avoid each thing. Only their ratios matter.

    The last few are limits, and no prices.
    """

    cycle: int = 5  # of delay to the task, or to its user
    urgent: int = 200  # more, for a cycle on the longest path
    own: int = 2  # the share of `cycle` that goes to the task's delay rather than its user's
    read: int = 60
    store: int = 20
    load: int = 30
    stray: int = 110  # an issue outside the task's home
    detour: int = 40  # a state's new value that is made out of reach of its bank
    remote: int = 50  # a state's bank, for the share of operators that could not renew it there
    unreachable: int = 120  # more, if none could
    gap: int = 0  # an issue next to no other, which costs a word in each of its programs
    word: int = 40  # one more in a bank that is half full
    patience: int = 16  # cycles by which a result may come before its user can issue
    hold: int = 16  # cycles by which a state's new value may come before the old one's last read
    slack: int = 32  # cycles by which a path may be shorter than the longest, and still be urgent
    wear: int = 20  # tasks that may pass over a stretch of cycles before the rest skip it
    anywhere: int = 0  # whether a task looks beyond the units that concern it


class Board(NamedTuple):
    """The fabric, the graph and the bookings; and from `nearby` on, notes on the task in hand."""

    places: Records
    links: Records
    inlets: Records
    busy: Integers
    tolls: Integers  # what each resource costs beyond the prices, because it is scarce
    remoteness: Integers  # by kind and bank: the operators of its unit that cannot store to it
    spare: Integers  # each bank's words that are still free, from `bank_words`
    values: Records
    copies: Records
    reads: Records
    keeps: Records
    tables: Records  # the operator of each memory, and the cycle of its last access
    worn: Integers
    totals: Records
    near: Integers  # whether each unit is in play
    nearby: Integers  # their banks, and then their operators
    floors: Integers  # for each operator, the first cycle that has not failed
    routes: Records
    offers: Records
    needs: Records
    options: Records
    choice: Records
    latencies: Integers
    prices: Records


def blank_board(problem: Problem, tables: Sequence[Symbol], prices: Prices) -> Board:
    fabric, graph, bounds = problem
    cycles = (2 * bounds.cycles + 2 * MARGIN) // WINDOW * WINDOW
    places, units = len(fabric.places), len(fabric.machine.named_units)
    values, keeps = _values(graph), np.full(len(graph.results), NONE, KEEP)
    keeps["value"], keeps["old"] = graph.results, graph.olds
    totals = np.zeros(1, TOTALS)
    totals["end"], totals["words"] = DRAIN_CYCLES, fabric.machine.bank_words
    totals["aim"], values["height"][: len(graph.tasks)] = bounds.cycles, bounds.heights
    sites = [(fabric.number(table.memory), NONE) for table in tables]
    return Board(
        fabric.places,
        fabric.links,
        fabric.inlets,
        busy=np.zeros((len(fabric.resources), cycles // WINDOW), np.int64),
        tolls=np.zeros(len(fabric.resources), np.int64),
        remoteness=fabric.remoteness,
        spare=np.full(fabric.banks, fabric.machine.bank_words),
        values=values,
        copies=np.empty(3 * graph.values + 2 * MARGIN, COPY),
        reads=np.empty(2 * len(graph.tasks), READ),
        keeps=keeps,
        tables=np.array(sites, record("site accessed")),
        worn=np.zeros((len(KINDS), units, cycles // SPAN), np.int64),
        totals=totals,
        near=np.zeros(units, np.int64),
        nearby=np.zeros(places, np.int64),
        floors=np.zeros(places, np.int64),
        routes=np.zeros((3, places), ROUTE),
        offers=np.zeros((3, places), OFFER),
        needs=np.zeros((places + 1, TIERS), NEED),
        options=np.zeros((2, 3 * fabric.inlets.shape[2]), OPTION),
        choice=np.zeros(1, CHOICE),
        latencies=np.array([fabric.machine.latency_of(kind) for kind in KINDS]),
        prices=np.array([prices], record(" ".join(Prices._fields))),
    )


def enlarged(board: Board) -> Board:
    """The same board, with room for twice the cycles and the copies."""
    busy, worn, copies = (
        np.concatenate([each, np.zeros_like(each)], axis=-1)
        for each in (board.busy, board.worn, board.copies)
    )
    return board._replace(busy=busy, worn=worn, copies=copies)


def _values(graph: TaskGraph) -> Records:
    values = np.full(graph.values, NONE, VALUE)
    tasks = values[: len(graph.tasks)]
    tasks["kind"], (tasks["a"], tasks["b"]) = graph.kinds, graph.operands.T
    tasks["commutes"] = [task.commutes for task in graph.tasks]
    tasks["writes"] = [task.writes for task in graph.tasks]
    tasks["memory"] = graph.memories
    values["constant"], values["unserved"] = graph.constants, graph.user_counts
    values["release"] = 0
    read = graph.olds != NONE
    old, new = graph.olds[read], np.array(graph.results, np.int64)[read]
    values["renews"][old], values["renews"][new] = new, old
    return values
