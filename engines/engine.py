"""The few calls that every engine offers, whether software or RTL."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from voltloom.program.errors import CheckError
from voltloom.program.formats import Floats
from voltloom.program.graph import Program


@dataclass(frozen=True, eq=False)
class Snapshot:
    """All that a program holds between two steps, in the program's own order.

    It can be restored on any engine that runs the same program.
    """

    steps: int
    states: Floats
    inputs: Floats
    memories: tuple[Floats, ...]

    @classmethod
    def initial(cls, program: Program) -> Self:
        return cls(
            steps=0,
            states=np.array([state.initial for state in program.states], np.float64),
            inputs=np.array([external.initial for external in program.inputs], np.float64),
            memories=tuple(np.array(memory.initial, np.float64) for memory in program.memories),
        )


class DivergenceError(CheckError):
    """A step stored a NaN or a value out of range. `step` counts from 1."""

    def __init__(self, step: int, state: str, value: float) -> None:
        super().__init__(f"diverged in step {step}: {state} became {value:.6g}")
        self.args = (step, state, value)
        self.step = step
        self.state = state
        self.value = value


class Engine(ABC):
    """Runs one program. A step that diverges raises `DivergenceError`."""

    program: Program

    @abstractmethod
    def step(self, count: int = 1) -> None:
        """Takes `count` steps."""

    @abstractmethod
    def record(self, rows: int, every: int = 1) -> Floats:
        """Takes `rows * every` steps, and returns the outputs after each `every` of them."""

    @abstractmethod
    def set(self, name: str, value: float) -> None:
        """Changes an input, a parameter or a state, from the next step on."""

    @abstractmethod
    def read(self, name: str) -> float:
        """The present value of a state, an output, an input or a parameter."""

    @abstractmethod
    def save(self) -> Snapshot:
        """A copy of all that the program holds."""

    @abstractmethod
    def restore(self, snapshot: Snapshot) -> None:
        """Goes back, or forward, to a saved moment."""
