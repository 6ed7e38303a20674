"""What the engines that keep a program's values in NumPy arrays have in common."""

import math
from abc import abstractmethod

import numpy as np
from numpy.typing import NDArray

from voltloom.engines.engine import DivergenceError, Engine, Snapshot
from voltloom.program.errors import InputError, suggestion
from voltloom.program.formats import Floats, diverged
from voltloom.program.graph import Program


class SoftwareEngine(Engine):
    """An engine over arrays that its subclass owns and steps in place.

    `layout` gives the state in each word of `states`, if they are not in the program's order; a
    state may have several words. After a `DivergenceError` the arrays hold what the diverging step
    stored.
    """

    def __init__(
        self,
        program: Program,
        states: Floats,
        inputs: Floats,
        memories: tuple[Floats, ...],
        layout: NDArray[np.intp] | None = None,
    ) -> None:
        self.program = program
        self._clock = np.zeros(1, np.int64)  # steps taken
        self._states = states
        self._inputs = inputs
        self._memories = memories
        self._layout = np.arange(len(states)) if layout is None else layout
        self._first_words = np.unique(self._layout, return_index=True)[1]
        self._named: dict[str, tuple[Floats, list[int]]] = {
            each.name: (inputs, [ref]) for ref, each in enumerate(program.inputs)
        }
        for word, ref in enumerate(self._layout.tolist()):
            self._named.setdefault(program.states[ref].name, (states, []))[1].append(word)
        self.restore(Snapshot.initial(program))

    @abstractmethod
    def _advance(self, rows: Floats, every: int) -> None:
        """Takes `every` steps for each of the rows, and fills them with the outputs."""

    def step(self, count: int = 1) -> None:
        if count < 0:
            raise InputError(f"cannot take {count} steps")
        if count:
            self.record(1, count)

    def record(self, rows: int, every: int = 1) -> Floats:
        if rows < 0 or every < 1:
            raise InputError(f"cannot record {rows} rows of {every} steps each")
        recorded = np.empty((rows, len(self.program.outputs)))
        self._advance(recorded, every)
        return recorded

    def set(self, name: str, value: float) -> None:
        array, words = self._find(name)
        if not math.isfinite(value):
            raise InputError(f"cannot set {name!r} to {value}")
        for word in words:
            array[word] = value

    def read(self, name: str) -> float:
        array, words = self._find(name)
        return float(array[words[0]])

    def save(self) -> Snapshot:
        memories = tuple(memory.copy() for memory in self._memories)
        states = self._states[self._first_words]
        return Snapshot(int(self._clock[0]), states, self._inputs.copy(), memories)

    def restore(self, snapshot: Snapshot) -> None:
        saved, held = (snapshot.inputs, *snapshot.memories), (self._inputs, *self._memories)
        shapes = [each.shape for each in (self._first_words, *held)]
        if [each.shape for each in (snapshot.states, *saved)] != shapes:
            raise InputError("the snapshot was saved from another program")
        self._states[:] = snapshot.states[self._layout]
        for array, values in zip(held, saved, strict=True):
            array[:] = values
        self._clock[0] = snapshot.steps

    def _find(self, name: str) -> tuple[Floats, list[int]]:
        if name not in self._named:
            hint = suggestion(name, self._named)
            raise InputError(f"the program has no state or input named {name!r}{hint}")
        return self._named[name]

    def _check_states(self) -> None:
        """Raises for the first state, in the program's order, that has diverged."""
        faults = diverged(self._states)
        if faults.any():
            name = self.program.states[self._layout[faults].min()].name
            raise DivergenceError(int(self._clock[0]), name, self.read(name))
