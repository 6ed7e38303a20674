"""How the CPU engine divides a step: what it computes every time, and what it keeps.

A step is a sequence of stages. Each begins with *kept* work, which depends only on constants,
parameters and SELDOM values, and is skipped unless one of them has changed. Its other work runs
in every step, and ends with the SELDOM values that the next stage watches. A step that solves
twice thus keeps two factorisations, each redone only when its own switch states change.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from voltloom.program.graph import Program
from voltloom.program.ops import LEAVES, Op

CHUNK_OPERATIONS = 500
"""The most in one function. Longer ones take LLVM longer for each operation, and spill more."""

Chunk = tuple[int, ...]


@dataclass(frozen=True)
class Stage:
    """`follows` lists the earlier stages whose SELDOM values or kept work its kept work uses."""

    kept: tuple[Chunk, ...]
    follows: tuple[int, ...]
    always: tuple[Chunk, ...]


@dataclass(frozen=True)
class Plan:
    """The stages of a scalar program, and the layout of its work area, counted in words.

    The area holds the inputs, then the `slots`, then the memories. A node has a slot if it is an
    input, a constant or a SELDOM value, or if another chunk than its own needs it. `copied`
    lists the states that take a leaf or a kept value.
    """

    program: Program
    stages: tuple[Stage, ...]
    copied: tuple[int, ...]
    slots: dict[int, int]
    memory_offsets: tuple[int, ...]
    words: int


def plan(program: Program) -> Plan:
    """Plans a program that has no SUM, no DOT and no dead code."""
    stages = _stages(program)
    fresh = {index for stage in stages for chunk in stage.always for index in chunk}
    copied = tuple(ref for ref, state in enumerate(program.states) if state.next not in fresh)
    slots = _slots(program, stages, copied)
    words = max([len(program.inputs), *(slot + 1 for slot in slots.values())])
    offsets = []
    for memory in program.memories:
        offsets.append(words)
        words += len(memory.initial)
    return Plan(program, stages, copied, slots, tuple(offsets), words)


def _stages(program: Program) -> tuple[Stage, ...]:
    nodes = program.nodes
    earliest, slow, watched = _earliest(program)
    count = max(earliest, default=0) + 1

    # Work waits for the stage that first needs it, so that few values cross between functions.
    latest = [count - 1] * len(nodes)
    for index in reversed(range(len(nodes))):
        if slow[index]:
            latest[index] = earliest[index] - (index in watched)
        for operand in nodes[index].operands:
            latest[operand] = min(latest[operand], latest[index])

    kept: list[list[int]] = [[] for _ in range(count)]
    always: list[list[int]] = [[] for _ in range(count)]
    follows: list[set[int]] = [set() for _ in range(count)]
    writes = []
    for index, (op, operands, _) in enumerate(nodes):
        if op is Op.WRITE:
            writes.append(index)
        elif op not in LEAVES and slow[index] and index not in watched:
            kept[latest[index]].append(index)
            follows[latest[index]].update(earliest[each] for each in operands)
        elif op not in LEAVES:
            always[latest[index]].append(index)
    always[-1] += writes
    return tuple(
        Stage(_chunks(kept[n]), tuple(sorted(follows[n] - {n})), _chunks(always[n]))
        for n in range(count)
    )


def _earliest(program: Program) -> tuple[list[int], list[bool], set[int]]:
    """Each node's first possible stage, whether it seldom changes, and the SELDOMs to watch."""
    earliest: list[int] = []
    slow: list[bool] = []
    watched = set()
    for index, (op, operands, _) in enumerate(program.nodes):
        varies = op in (Op.STATE, Op.INPUT, Op.READ, Op.WRITE)
        varies = varies or not all(slow[each] for each in operands)
        if varies and op is Op.SELDOM:
            watched.add(index)
        earliest.append(max([earliest[each] for each in operands], default=0) + (index in watched))
        slow.append(not varies or op is Op.SELDOM)
    return earliest, slow, watched


def _chunks(nodes: Sequence[int]) -> tuple[Chunk, ...]:
    count = -(-len(nodes) // CHUNK_OPERATIONS)
    return tuple(
        tuple(nodes[len(nodes) * n // count : len(nodes) * (n + 1) // count]) for n in range(count)
    )


def _slots(program: Program, stages: Sequence[Stage], copied: Sequence[int]) -> dict[int, int]:
    nodes = program.nodes
    inputs = (Op.INPUT, Op.PARAMETER)
    slots = {index: node.ref for index, node in enumerate(nodes) if node.op in inputs}
    needed = []
    for chunk in (chunk for stage in stages for chunk in (*stage.kept, *stage.always)):
        own = set(chunk)
        needed += [each for index in chunk for each in nodes[index].operands if each not in own]
    needed += [index for index, node in enumerate(nodes) if node.op is Op.SELDOM]
    needed += [program.states[ref].next for ref in copied]
    free = len(program.inputs)
    for index in needed:
        if index not in slots and nodes[index].op is not Op.STATE:
            slots[index] = free
            free += 1
    return slots
