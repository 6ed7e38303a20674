"""From a program to the source and the data that run it, by way of the cache."""

import hashlib
import io
import marshal
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import voltloom.program
from voltloom.engines.cache import Entry
from voltloom.engines.cpu.loop import module
from voltloom.engines.cpu.plan import Plan
from voltloom.engines.cpu.tape import Tape
from voltloom.program.expand import expand
from voltloom.program.graph import Program
from voltloom.program.heap import collector_paused
from voltloom.program.rewrite import prune

LEAST_CACHED = 2000
"""A program with fewer nodes is planned about as quickly as its plan is found."""


class Build(NamedTuple):
    """An LLVM module, and its data.

    `work` is the work area with its constants in place, `memories` gives the first word of each
    memory there, and `states` the state in each word of a state buffer.
    """

    source: NDArray[np.uint8]
    tape: NDArray[np.int32]
    work: NDArray[np.uint64]
    memories: NDArray[np.intp]
    states: NDArray[np.intp]


def build(program: Program) -> Build:
    if len(program.nodes) < LEAST_CACHED:
        return _build(program)
    entry = Entry("plans", _identity(program))
    if (data := entry.read()) is not None:
        return Build(**np.load(io.BytesIO(data)))
    built = _build(program)
    np.savez(file := io.BytesIO(), **built._asdict())
    entry.write(file.getvalue())
    return built


@collector_paused()
def _build(program: Program) -> Build:
    plan = Plan(prune(expand(program)))
    tape = Tape(plan)
    source = module(plan, tape)
    work = np.zeros(plan.words, np.uint64)
    work[list(plan.constants)] = np.array(list(plan.constants.values()), np.uint64)
    return Build(
        np.frombuffer(source.encode(), np.uint8),
        np.array(tape.entries, np.int32),
        work,
        np.array(plan.memories, np.intp),
        np.array(plan.states, np.intp),
    )


def _identity(program: Program) -> str:
    """Names and initial values are no part of a build."""
    ops, operands, refs = zip(*program.nodes, strict=True)
    graph = (list(map(attrgetter("_value_"), ops)), operands, refs)
    sizes = (len(program.inputs), [len(memory.initial) for memory in program.memories])
    whole = (graph, [state.next for state in program.states], sizes, program.outputs)
    # Later versions of the format record which objects are shared, and that varies.
    return _own_code() + hashlib.sha256(marshal.dumps(whole, 2)).hexdigest()


@cache
def _own_code() -> str:
    folders = (Path(__file__).parent, Path(voltloom.program.__file__).parent)
    files = [path for folder in folders for path in sorted(folder.glob("*.py"))]
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
