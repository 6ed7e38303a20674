"""The step program: a dataflow graph that does the same work in every step."""

from bisect import bisect_right
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from voltloom.program.ops import Op


class Node(NamedTuple):
    """One operation. Its operands are the indices of earlier nodes.

    `ref` is a constant's bit pattern, or else an index into the program's `states` (STATE),
    `inputs` (PARAMETER, INPUT) or `memories` (READ, WRITE).
    """

    op: Op
    operands: tuple[int, ...] = ()
    ref: int = 0


class State(NamedTuple):
    """A value that one step stores for the next. `next` is the node that it takes."""

    name: str
    initial: float
    next: int


class Input(NamedTuple):
    """An input or a parameter: a value that is set from outside, between steps."""

    name: str
    initial: float


class Memory(NamedTuple):
    """An array for indexed access. Its length is a power of two, and addresses wrap.

    Every read sees it as it was when the step began. Writes land when the step ends, in the
    order of their nodes.
    """

    name: str
    initial: tuple[float, ...]


class Origin(NamedTuple):
    """The nodes from `first` up to the next origin's do this `work` for a part of the case."""

    first: int
    subject: str = ""
    work: str = ""


@dataclass(frozen=True)
class Program:
    """One step. `outputs` are the indices of the states that a run records, in order.

    `origins` only explain the program to its user, and have no effect on it.
    """

    nodes: tuple[Node, ...]
    states: tuple[State, ...]
    inputs: tuple[Input, ...] = ()
    memories: tuple[Memory, ...] = ()
    outputs: tuple[int, ...] = ()
    origins: tuple[Origin, ...] = field(default=(), compare=False)

    @property
    def names(self) -> tuple[str, ...]:
        """Of the states, then the inputs, then the memories."""
        named: tuple[State | Input | Memory, ...] = (*self.states, *self.inputs, *self.memories)
        return tuple(each.name for each in named)

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(self.states[index].name for index in self.outputs)

    def origin_of(self, node: int) -> Origin:
        later = bisect_right(self.origins, node, key=attrgetter("first"))
        return self.origins[later - 1] if later else Origin(0)

    def __repr__(self) -> str:
        return f"<Program of {len(self.nodes)} nodes and {len(self.states)} states>"
