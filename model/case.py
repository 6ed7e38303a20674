"""A case: a circuit, and how to run it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple

from voltloom.model.changes import Change
from voltloom.model.circuit import Circuit
from voltloom.model.forms import Expression
from voltloom.program.errors import InputError, Place
from voltloom.program.graph import Program


@dataclass(frozen=True)
class OperatingPoint:
    """Start at rest, from the DC solution. The case's `node_voltages` hold while it is found."""


@dataclass(frozen=True)
class GivenConditions:
    """Start from the components' `ic`, else the case's `node_voltages`, else zero (`uic`)."""


@dataclass(frozen=True)
class SteadyState:
    """Start in the sinusoidal steady state of the sources that run at this frequency."""

    frequency_hz: float


type Start = OperatingPoint | GivenConditions | SteadyState


class Window(NamedTuple):
    """A part of a run. With no `stop_s` it lasts to the end."""

    start_s: float = 0.0
    stop_s: float | None = None


type Overrides = Mapping[str, str | float]
"""What `--set` gives."""


@dataclass(frozen=True)
class Case:
    """A circuit or a hand-written step program, with its times and probes.

    `step_s` is the interval between output rows, and `max_step_s` a limit on the solver's own
    step. With `fixed_step` there is one step for each row. A run always begins at t = 0; rows
    before `start_s` are not wanted. A time that is None must be given when the case is prepared.

    `probes` are spelt as the user wrote them; with none, every node is recorded. `named_probes`
    adds names beyond `v(...)` and `i(...)`, such as `vmag(bus13)`. `places` says where a probe or
    a key of `node_voltages` (SPICE's `.ic`) was written, and `place` where the times were.
    `changes` set the parameters of components at given times, and `parameters` before the first
    step. `live`, if given, names all that may be set while running. `verified` is the part of
    the run that `verify` covers by default.
    """

    circuit: Circuit | Program
    _: KW_ONLY
    step_s: float | None = None
    stop_s: float | None = None
    start_s: float = 0.0
    max_step_s: float | None = None
    fixed_step: bool = False
    title: str = ""
    probes: Sequence[str] = ()
    start: Start = field(default_factory=OperatingPoint)
    node_voltages: Mapping[str, float] = field(default_factory=dict)
    named_probes: Mapping[str, Expression] = field(default_factory=dict)
    changes: Sequence[Change] = ()
    parameters: Mapping[str, float] = field(default_factory=dict)
    live: Sequence[str] | None = None
    verified: Window = field(default_factory=Window)
    place: Place | None = None
    places: Mapping[str, Place] = field(default_factory=dict)

    def __post_init__(self) -> None:
        times = {"step": self.step_s, "stop time": self.stop_s, "maximum step": self.max_step_s}
        for name, seconds in times.items():
            if seconds is not None and not 0 < seconds < math.inf:
                raise InputError(f"the {name} must be positive, not {seconds:g} s", self.place)
        if not 0 <= self.start_s < (self.stop_s or math.inf):
            cause = f"the start time, {self.start_s:g} s, is not between 0 and the stop time"
            raise InputError(cause, self.place)

    @property
    def uic(self) -> bool:
        return isinstance(self.start, GivenConditions)
