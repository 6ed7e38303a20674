"""What relays are wired to: currents, voltages, and the switches that take them out of service."""

import cmath
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from voltloom.model.forms import Scope
from voltloom.model.grid.protection.fourier import DIFFERENCE, Channel, SampleClock
from voltloom.model.grid.protection.instruments import CurrentTransformer
from voltloom.model.grid.protection.phasors import starting_phasors
from voltloom.model.grid.terminals import PHASES, Terminal, phases_of
from voltloom.program.builder import Builder, Value
from voltloom.program.functions import gate
from voltloom.program.turns import Board, Turn

ALL = "all"
NOTHING = ""
"""The name of currents that are always zero."""

FULL_SCALE_VOLTS = 2.5
"""Per unit."""


def switch(kind: str, name: str = ALL) -> str:
    """The parameter that is 1 while a relay, or a whole kind, is in service."""
    return f"{kind}({name})"


class Switched(Protocol):
    """A relay, as its switches know it."""

    @property
    def kind(self) -> str: ...

    @property
    def name(self) -> str: ...


@dataclass(frozen=True)
class Sensor:
    """Three currents, and the sign that makes them flow into their equipment."""

    name: str
    inward: float = 1.0
    transformer: CurrentTransformer | None = None

    def amperes(self, now: Scope) -> list[Value]:
        if self.transformer:
            return [self.inward * each for each in self.transformer.seen(now)]
        return [self.inward * now.i(name) for name in phases_of(self.name)]


class _Panel:
    """Named sets of three signals, of which a body reads those that its instance is wired to."""

    def __init__(self, step: Builder, name: str, sets: Mapping[str, Sequence[Value]]) -> None:
        self._positions = {each: position for position, each in enumerate(sets)}
        self._boards = [
            Board(step, f"{name}.{phase}", signals)
            for phase, signals in zip(PHASES, zip(*sets.values(), strict=True), strict=True)
        ]
        self.phasors = {each: starting_phasors(step, signals) for each, signals in sets.items()}

    def read(self, turn: Turn, input_name: str, names: Iterable[str]) -> list[Value]:
        position = turn.setting(input_name, (self._positions[name] for name in names))
        return [board.read(position) for board in self._boards]


class Wiring:
    """Currents are sampled as they are. Voltages are averaged from one sample to the next.

    That average keeps ringing from being taken for the fundamental. It is also just what a line's
    R and L make of two samples of its current, so a distance relay compares like with like.
    """

    def __init__(
        self,
        now: Scope,
        clock: SampleClock,
        sensors: Iterable[Sensor],
        buses: Iterable[str],
        switches: Mapping[str, bool],
    ) -> None:
        self.now, self.clock = now, clock
        self._switches = {name: now.step.parameter(name, on) for name, on in switches.items()}
        self._summing = 1 / (1 - cmath.exp(-1j * clock.radians_s * now.step_s))
        amperes = {sensor.name: sensor.amperes(now) for sensor in sensors} | {NOTHING: [0.0] * 3}
        self.currents = _Panel(now.step, "relays.amperes", amperes)
        sums = {bus: self._running_sums(phases_of(bus)) for bus in buses}
        self.voltages = _Panel(now.step, "relays.volts", sums)

    def current(self, at: Terminal, full_scale_amperes: float, radians: float) -> Channel:
        """A terminal's current, advanced over the voltages by the angle of an impedance."""
        lead = radians + DIFFERENCE + cmath.phase(self._summing)
        return Channel(self.currents.phasors[at.name], math.sqrt(2) * full_scale_amperes, lead)

    def voltage(self, at: Terminal) -> Channel:
        """That of a terminal's bus."""
        full_scale = FULL_SCALE_VOLTS * at.base.volts * abs(self._summing)
        return Channel(self.voltages.phasors[f"bus{at.bus}"], full_scale, DIFFERENCE)

    def switch(self, kind: str, name: str = ALL) -> Value:
        return self._switches[switch(kind, name)]

    def in_service(self, turn: Turn, relays: Sequence[Switched]) -> Value:
        """Not zero if neither the instance's relay nor its whole kind is switched off."""
        first = relays[0].kind
        if all(relay.kind == first for relay in relays):
            own = turn.pick(first, (self.switch(first, relay.name) for relay in relays))
            return gate(own, self.switch(first))
        both = (gate(self.switch(r.kind, r.name), self.switch(r.kind)) for r in relays)
        return turn.pick("in_service", both)

    def _running_sums(self, nodes: Sequence[str]) -> list[Value]:
        step, volts = self.now.step, [self.now.v(node) for node in nodes]
        sums: list[Value] = []
        for node, value, phasor in zip(nodes, volts, starting_phasors(step, volts), strict=True):
            before = step.state(f"relays.{node}.sum", (phasor * self._summing).real)
            before.next = before + value
            step.assume(before.next, step.initial_value(before))
            sums.append(before.next)
        return sums
