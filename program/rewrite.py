"""What the passes over a program have in common."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate

from voltloom.program.graph import Node, Origin, Program
from voltloom.program.ops import Op


class Draft:
    """The nodes of a program that is being written. Equal nodes are one, except writes."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._known: dict[tuple[Op, tuple[int, ...], int], int] = {}

    def emit(self, op: Op, *operands: int, ref: int = 0) -> int:
        fresh = len(self.nodes)
        index = fresh if op is Op.WRITE else self._known.setdefault((op, operands, ref), fresh)
        if index == fresh:
            self.nodes.append(Node(op, operands, ref))
        return index


def with_nodes(program: Program, nodes: Sequence[Node], moved: Sequence[int]) -> Program:
    """The program on new nodes, where its node `i` has become `moved[i]`, or -1 for none."""
    states = tuple(state._replace(next=moved[state.next]) for state in program.states)
    newest = list(accumulate(moved, max, initial=-1))
    origins = (Origin(newest[first] + 1, *purpose) for first, *purpose in program.origins)
    last_at = {origin.first: origin for origin in origins}
    return replace(program, nodes=tuple(nodes), states=states, origins=tuple(last_at.values()))


def pairwise(terms: Sequence[int], add: Callable[[int, int], int]) -> int:
    """The root of a DOT's summation tree over these nodes."""
    while len(terms) > 1:
        sums = list(map(add, terms[::2], terms[1::2], strict=False))
        terms = [*sums, *terms[2 * len(sums) :]]
    return terms[0]


def count_uses(program: Program) -> list[int]:
    """How often each node is needed by a state, a write, or a node that is itself needed."""
    uses = [int(node.op is Op.WRITE) for node in program.nodes]
    for state in program.states:
        uses[state.next] += 1
    for index in reversed(range(len(uses))):
        if uses[index]:
            for operand in program.nodes[index].operands:
                uses[operand] += 1
    return uses


def prune(program: Program) -> Program:
    """The program without the nodes that no state and no write depends on."""
    counts = count_uses(program)
    if all(counts):
        return program
    nodes: list[Node] = []
    moved: list[int] = []
    for (op, operands, ref), uses in zip(program.nodes, counts, strict=True):
        moved.append(len(nodes) if uses else -1)
        if uses:
            nodes.append(Node(op, tuple([moved[each] for each in operands]), ref))
    return with_nodes(program, nodes, moved)
