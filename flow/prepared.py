"""A case as a run sees it: a step program, and the little else that is not in the program."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from voltloom.model.case import Window
from voltloom.model.status import Flag, Turns
from voltloom.program.errors import InputError, Place
from voltloom.program.graph import Input, Memory, Node, Origin, Program, State
from voltloom.program.ops import Op

if TYPE_CHECKING:
    from voltloom.engines.exponential.plan import Plan


@dataclass(frozen=True)
class Details:
    """What a run needs of its `Case`. `frequency_hz` is 0 unless it starts in a steady state.

    `parameters` and `live` are spelt as the program spells them. `ratios` holds the transformer's
    ratio for each probe that is in secondary units. `horizon_s` is how far pilot runs looked, and
    None if the program would be the same for any stop time.
    """

    title: str = ""
    file: str | None = None
    frequency_hz: float = 0.0
    start_s: float = 0.0
    stop_s: float | None = None
    horizon_s: float | None = None
    verified: Window = field(default_factory=Window)
    parameters: Mapping[str, float] = field(default_factory=dict)
    live: tuple[str, ...] | None = None
    ratios: Mapping[str, float] = field(default_factory=dict)

    @property
    def place(self) -> Place | None:
        return None if self.file is None else Place(self.file)


@dataclass(frozen=True)
class Prepared:
    """A case, ready to run.

    The program's outputs are the `probes`, then a word for each of `status`; their initial values
    are those at t = 0. A run takes `steps` steps of `step_s`, and records a row after each `every`
    of them. Programs with one `fingerprint` differ only in their probes, in the first values that
    were given to their parameters, and in the order of their sums.

    The exponential methods have no step program. They have a `plan`, and `program` only lists its
    values.
    """

    program: Program
    method: str
    step_s: float
    steps: int
    every: int
    probes: tuple[str, ...]
    status: tuple[Turns, ...]
    fingerprint: str
    details: Details
    plan: Plan | None = None

    @property
    def probe_states(self) -> tuple[str, ...]:
        """The states that only record. A hand-written program has none."""
        return () if self.method == "program" else self.program.output_names[: len(self.probes)]

    def steps_in(self, time_s: float) -> int:
        """The whole steps that fit into a time."""
        return whole_steps(time_s, self.step_s)

    def until(self, stop_s: float | None) -> Prepared:
        """The same program, for a run to this time, or else to the case's own if it has one."""
        if (stop_s := stop_s or self.details.stop_s) is None:
            return self
        return replace(self, steps=count_rows(self.step_s * self.every, stop_s) * self.every)


def whole_steps(time_s: float, step_s: float) -> int:
    return math.floor(time_s / step_s * (1 + 1e-12))


def count_rows(row_s: float, stop_s: float, place: Place | None = None) -> int:
    """Those after t = 0."""
    if (rows := whole_steps(stop_s, row_s)) < 1:
        raise InputError(f"the step, {row_s:g} s, is longer than the run, {stop_s:g} s", place)
    return rows


def to_plain(prepared: Prepared) -> dict[str, Any]:
    """What JSON can hold, and `from_plain` takes back."""
    nodes = [(op.name, operands, ref) for op, operands, ref in prepared.program.nodes]
    program = vars(prepared.program) | {"nodes": nodes}
    return vars(prepared) | {"program": program, "details": vars(prepared.details)}


def from_plain(plain: dict[str, Any]) -> Prepared:
    graph, details, ops = plain["program"], plain["details"], dict(Op.__members__)
    program = Program(
        nodes=tuple([Node(ops[op], tuple(operands), ref) for op, operands, ref in graph["nodes"]]),
        states=tuple(State(*each) for each in graph["states"]),
        inputs=tuple(Input(*each) for each in graph["inputs"]),
        memories=tuple(Memory(name, tuple(words)) for name, words in graph["memories"]),
        outputs=tuple(graph["outputs"]),
        origins=tuple(Origin(*each) for each in graph["origins"]),
    )
    details = details | {
        "verified": Window(*details["verified"]),
        "live": None if details["live"] is None else tuple(details["live"]),
    }
    status = tuple(
        tuple(tuple(Flag(*flag) for flag in turn) for turn in word) for word in plain["status"]
    )
    plain = plain | {"program": program, "probes": tuple(plain["probes"]), "status": status}
    plain["details"] = Details(**details)
    return Prepared(**plain)
