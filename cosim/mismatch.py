"""Saying where the RTL and the reference differ."""

import numpy as np

from voltloom.engines.engine import Snapshot
from voltloom.program.errors import CheckError
from voltloom.program.formats import to_word
from voltloom.program.graph import Program


class MismatchError(CheckError):
    """The first value that differs, and how many do in the same step. `step` counts from 1."""

    def __init__(self, step: int, signal: str, reference: str, rtl: str, count: int) -> None:
        others = f" ({count - 1} more differ in that step)" if count > 1 else ""
        values = f"{signal} is {rtl} in the RTL and {reference} in the reference"
        super().__init__(f"mismatch in step {step}: {values}{others}")
        self.args = (step, signal, reference, rtl, count)
        self.step, self.signal, self.count = step, signal, count
        self.reference, self.rtl = reference, rtl


def differences(program: Program, reference: Snapshot, rtl: Snapshot) -> list[tuple[str, str, str]]:
    """The name and both values of each word whose bits differ, in the program's order."""
    names = list(program.names[: len(program.states) + len(program.inputs)])
    names += [f"{each.name}[{n}]" for each in program.memories for n in range(len(each.initial))]
    expected, found = (np.concatenate([s.states, s.inputs, *s.memories]) for s in (reference, rtl))
    differing = np.flatnonzero(expected.view(np.uint64) != found.view(np.uint64))
    return [(names[n], _shown(expected[n]), _shown(found[n])) for n in differing]


def _shown(value: float) -> str:
    return f"{float(value)!r} (0x{to_word(value):016x})"
