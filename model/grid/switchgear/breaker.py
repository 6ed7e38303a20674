"""A three-pole breaker, with a mechanism for each pole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from voltloom.model.circuit import Component
from voltloom.model.forms import Scope
from voltloom.model.grid.switchgear.arc import CHOPPED_PU, CLOSED_PU, goes_out
from voltloom.model.grid.terminals import Terminal
from voltloom.model.stamps import Stamps
from voltloom.model.status import Flag
from voltloom.model.tables import Seconds
from voltloom.program.builder import Value
from voltloom.program.functions import gate, less_equal, maximum, unless
from voltloom.program.tables import Table

# A stroke is kept as the number of steps from its end to this one. Then 0 means that there is
# none, and of two commands the earlier gives the larger number.
_FAR_FUTURE = 2.0**50


class BreakerOptions(Table):
    """From a command until the contacts part, or until they touch."""

    opening_time: Seconds = 0.033
    closing_time: Seconds = 0.050


@dataclass(frozen=True)
class Breaker(Component):
    """It stands between a terminal's bus and its equipment, and starts closed.

    The parameters `trip(NAME)` and `close(NAME)` command all poles, and `trip(NAME.a)` and its
    like command one. `relay_trip` and `relay_close` name signals that do the same. A command need
    last only a step, and a trip cancels a close. `closed(NAME.a)` is a pole's auxiliary contact.

    `parts_at` and `touches_at` give times, by pole, at which contacts move with no command.
    """

    terminal: Terminal
    options: BreakerOptions = field(default_factory=BreakerOptions)
    relay_trip: str | None = None
    relay_close: str | None = None
    parts_at: Mapping[str, Sequence[float]] = field(default_factory=dict)
    touches_at: Mapping[str, Sequence[float]] = field(default_factory=dict)

    @property
    def flags(self) -> dict[str, Flag]:
        """By the names of their signals."""
        poles = self.terminal.currents
        return {f"closed({p})": Flag(p, "closed", "closes", "opens", initial=True) for p in poles}

    def stamp(self, net: Stamps) -> None:
        at = self.terminal
        for pole, outer, inner in zip(at.currents, at.bus_nodes, at.nodes, strict=True):
            a, b = (outer, inner) if at.inward > 0 else (inner, outer)
            siemens = net.contact(f"closed({pole})", closed=True) / (CLOSED_PU * at.base.ohms)
            net.flow(pole, a, b, siemens * net.v(a, b))
        net.process(self.name, self._operate)

    def _operate(self, now: Scope) -> None:
        at = self.terminal
        trip = _command(now, f"trip({at.name})", self.relay_trip)
        close = _command(now, f"close({at.name})", self.relay_close)
        least_volts = CHOPPED_PU * CLOSED_PU * at.base.volts
        for pole, outer, inner in zip(at.currents, at.bus_nodes, at.nodes, strict=True):
            closed = now.signal(f"closed({pole})")
            tripped = trip + _command(now, f"trip({pole})")
            opening = _Stroke(now, f"{pole}.opening", self.parts_at.get(pole, ()))
            opening.start(tripped, self.options.opening_time)
            opening.state.next = gate(opening.end, closed)

            closing = _Stroke(now, f"{pole}.closing", self.touches_at.get(pole, ()))
            closing.start(close + _command(now, f"close({pole})"), self.options.closing_time)
            closing.state.next = closing.end = unless(closing.end, closed + tripped)

            across = now.v(outer, inner) if at.inward > 0 else now.v(inner, outer)
            out = goes_out(now, pole, opening.over, across, least_volts)
            now.assign(f"closed({pole})", maximum(unless(closed, out), closing.over))


def _command(now: Scope, name: str, relay: str | None = None) -> Value:
    outside = now.step.parameter(name, 0.0)
    return outside + now.signal(relay) if relay else outside


class _Stroke:
    """A pole's travel one way. It also ends at each of the given times."""

    def __init__(self, now: Scope, name: str, times_s: Sequence[float]) -> None:
        self._now = now
        self._present = _FAR_FUTURE - now.count
        self.state = now.step.state(name)
        self.end: Value = self.state
        for time_s in times_s:
            self.end = maximum(self.end, gate(self._present, now.reaches(time_s)))

    def start(self, command: Value, lasts_s: float) -> None:
        steps = max(round(lasts_s / self._now.step_s) - 1, 0)  # the command came before this step
        self.end = maximum(self.end, gate(self._present - steps, command))

    @property
    def over(self) -> Value:
        return less_equal(self._present, self.end)
