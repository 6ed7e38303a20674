"""From a placement and its layout to the controllers' programs, and so to an image."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from voltloom.sched.fabric import Fabric
from voltloom.sched.image import LENGTH, PERIOD, Image, stores
from voltloom.sched.isa import Access, Action, Instruction, Mode, Move, Operand, WordFormat
from voltloom.sched.layout import Layout
from voltloom.sched.limits import Limit, TooLargeError
from voltloom.sched.placement import Placement
from voltloom.sched.tasks import NONE, SWAPPED_MODE, TaskGraph

type _Timed = Iterator[tuple[str, int, Instruction]]
"""Instructions, each with its controller and its cycle."""


def encode(fabric: Fabric, graph: TaskGraph, placement: Placement, layout: Layout) -> Image:
    machine, timed = fabric.machine, defaultdict(list)
    for part in (_operands, _modes, _moves):
        for name, cycle, instruction in part(fabric, graph, placement, layout):
            timed[name].append((cycle, instruction))
    memories, contents = stores(machine), {}
    for name, store in memories.items():
        if store.controller is None:
            contents[name] = tuple(layout.contents.get(name, ()))
        else:
            contents[name] = WordFormat.of(machine, store.controller).assemble(sorted(timed[name]))
    contents[LENGTH] = contents[PERIOD] = (placement.cycles,)
    fullest = max(memories, key=lambda name: len(contents[name]) / memories[name].depth)
    need, depth = len(contents[fullest]), memories[fullest].depth
    if need > depth:
        raise TooLargeError(machine, Limit.PROGRAM_WORDS, fullest, need, depth)
    symbols = (*layout.states, *layout.inputs, *layout.tables)
    return Image(machine, contents, symbols, graph.program.output_names)


def _operands(fabric: Fabric, graph: TaskGraph, placement: Placement, layout: Layout) -> _Timed:
    for column, field in enumerate(("copy_a", "copy_b")):
        issues = placement.issues[graph.operands[:, column] != NONE]
        sites, cycles, sides = issues["site"], issues["cycle"], issues["swapped"] ^ column
        places, ready = (placement.copies[each][issues[field]] for each in ("place", "ready"))
        sources = np.argmax(fabric.inlets["place"][sites, sides] == places[:, None], axis=1)
        addresses = np.where(places < fabric.banks, layout.addresses[issues[field]], cycles - ready)
        names = [(f"{name}_a", f"{name}_b") for name in fabric.names]
        rows = np.stack([sites, sides, cycles, sources, addresses], axis=1).tolist()
        for site, side, cycle, source, address in rows:
            yield names[site][side], cycle, Operand(source, address)


def _modes(fabric: Fabric, graph: TaskGraph, placement: Placement, layout: Layout) -> _Timed:
    names = [f"{name}_mode" for name in fabric.names]
    rows = placement.issues[["site", "cycle", "swapped"]].tolist()
    for task, (site, cycle, swapped) in zip(graph.tasks, rows, strict=True):
        if task.mode is not None:
            yield names[site], cycle, Mode(SWAPPED_MODE[task.mode] if swapped else task.mode)
        elif task.memory is not None:
            block = layout.tables[task.memory]
            yield names[site], cycle, Access(task.writes, block.word + block.words // 2)


def _moves(fabric: Fabric, graph: TaskGraph, placement: Placement, layout: Layout) -> _Timed:
    links = fabric.links[["mover", "choice"]].tolist()
    names, ready = fabric.resources, placement.copies["ready"].tolist()
    addresses = layout.addresses.tolist()
    copies = placement.copies[["place", "link", "cycle", "source", "last_read"]].tolist()
    for address, (place, link, cycle, source, last_read) in zip(addresses, copies, strict=True):
        if NONE in (link, last_read):
            continue
        mover, choice = links[link]
        if place < fabric.banks:
            yield names[mover], cycle, Move(Action.STORE, choice, cycle - ready[source], address)
        else:
            yield names[mover], cycle, Move(Action.LOAD, choice, 0, addresses[source])
    keeps = placement.keeps[["link", "cycle", "source"]].tolist()
    for state, (link, cycle, source) in zip(layout.states, keeps, strict=True):
        mover, choice = links[link]
        yield names[mover], cycle, Move(Action.KEEP, choice, cycle - ready[source], state.word)
