"""The NumPy reference, against which every other engine and the hardware are compared."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voltloom.engines.software import SoftwareEngine
from voltloom.program.expand import expand
from voltloom.program.formats import Floats, from_word, stored
from voltloom.program.graph import Program
from voltloom.program.ops import ARITHMETIC, LEAVES, Op


class _Batch(NamedTuple):
    """Alike operations, none of which needs the result of another."""

    function: Callable[..., Floats]
    operands: tuple[NDArray[np.intp], ...]
    results: slice


class ReferenceEngine(SoftwareEngine):
    """Evaluates a whole level of the graph at once, by the definitions in `program.ops`."""

    def __init__(self, program: Program) -> None:
        scalar = expand(program)
        states, inputs = len(program.states), len(program.inputs)
        self._values = np.zeros(states + inputs + len(scalar.nodes))
        memories = tuple(np.empty(len(memory.initial)) for memory in program.memories)
        super().__init__(program, self._values[:states], self._values[states:][:inputs], memories)

        slots = self._place_leaves(scalar)
        self._batches: list[_Batch] = []
        free = max([states + inputs, *(slots + 1)])
        for (_, op, ref), members in _levels(scalar):
            function = partial(_read, memories[ref]) if op is Op.READ else ARITHMETIC[op]
            columns = np.array([scalar.nodes[index].operands for index in members]).T
            results = slice(free, free + len(members))
            self._batches.append(_Batch(function, tuple(slots[each] for each in columns), results))
            slots[members] = range(results.start, results.stop)
            free = results.stop
        self._next = slots[[state.next for state in scalar.states]]
        self._outputs = np.array(program.outputs, np.intp)
        writes: defaultdict[int, list[tuple[int, ...]]] = defaultdict(list)
        for node in scalar.nodes:
            if node.op is Op.WRITE:
                writes[node.ref].append(node.operands)
        self._writes = [(memories[ref], slots[np.array(each).T]) for ref, each in writes.items()]

    def _place_leaves(self, scalar: Program) -> NDArray[np.intp]:
        """The slot in `_values` of each leaf: states, then inputs, then constants."""
        slots = np.full(len(scalar.nodes), -1, np.intp)
        free = len(scalar.states) + len(scalar.inputs)
        for index, (op, _, ref) in enumerate(scalar.nodes):
            if op is Op.CONSTANT:
                slots[index], self._values[free] = free, from_word(ref)
                free += 1
            elif op in LEAVES:
                slots[index] = ref if op is Op.STATE else len(scalar.states) + ref
        return slots

    def _advance(self, rows: Floats, every: int) -> None:
        with np.errstate(all="ignore"):
            for row in rows:
                for _ in range(every):
                    self._step()
                row[:] = self._states[self._outputs]

    def _step(self) -> None:
        values = self._values
        for function, operands, results in self._batches:
            values[results] = function(*[values[each] for each in operands])
        for memory, operands_at in self._writes:  # of two writes to a word, the later stands
            addresses, words = values[operands_at]
            memory[_address(memory, addresses)] = stored(words)
        self._states[:] = stored(values[self._next])
        self._clock += 1
        self._check_states()


def _levels(scalar: Program) -> list[tuple[tuple[int, Op, int], list[int]]]:
    """The operations that have a result, grouped by depth, kind and memory, shallowest first."""
    depths: list[int] = []
    groups: defaultdict[tuple[int, Op, int], list[int]] = defaultdict(list)
    for index, (op, operands, ref) in enumerate(scalar.nodes):
        depths.append(1 + max([depths[each] for each in operands], default=0))
        if op not in LEAVES and op is not Op.WRITE:
            groups[depths[index], op, ref].append(index)
    return sorted(groups.items(), key=lambda group: group[0][0])


def _address(memory: Floats, biased: Floats) -> NDArray[np.int64]:
    return biased.view(np.int64) & (len(memory) - 1)


def _read(memory: Floats, biased: Floats) -> Floats:
    return memory[_address(memory, biased)]
