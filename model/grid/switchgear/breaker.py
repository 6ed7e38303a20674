"""A three-pole breaker, with a mechanism for each pole."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from voltloom.model.circuit import Component
from voltloom.model.forms import Scope
from voltloom.model.grid.options import Options
from voltloom.model.grid.switchgear.arc import CHOPPED_PU, CLOSED_PU, burns_on
from voltloom.model.grid.terminals import Base, Terminal
from voltloom.model.stamps import Stamps
from voltloom.model.status import Flag
from voltloom.model.tables import Seconds
from voltloom.program.builder import Value
from voltloom.program.functions import gate, less, less_equal, maximum, unless

_FAR_FUTURE = 2.0**50

_STRETCHED_PU = 1e-2
"""About what an arc chops after two cycles. An offset with no zero would else flow for seconds."""


class BreakerOptions(Options):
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
        at, options = self.terminal, self.options
        trip = _command(now, f"trip({at.name})", self.relay_trip)
        close = _command(now, f"close({at.name})", self.relay_close)
        clock = _Clock(now, at.base)
        for pole in at.currents:
            closed = now.signal(f"closed({pole})")
            tripped = trip + _command(now, f"trip({pole})")
            closing = now.step.state(f"{pole}.closing")
            wanted = close + _command(now, f"close({pole})")
            touches = unless(clock.stroke(closing, wanted, options.closing_time), closed + tripped)
            opening = now.step.state(f"{pole}.opening")
            if times_s := self.touches_at.get(pole):  # parted contacts touch, arc or no arc
                is_free = unless(less_equal(clock.present, opening), tripped)
                touches = maximum(touches, gate(clock.earliest(0.0, times_s), is_free))
            closing.next = touches

            timed = clock.earliest(opening, self.parts_at.get(pole, ()))
            parts = clock.stroke(timed, tripped, options.opening_time)
            opening.next = parts = unless(parts, less_equal(clock.present, closing.next))
            arcs = burns_on(now, pole, now.i(pole), clock.least_square(parts))
            now.assign(f"closed({pole})", maximum(less(parts, clock.present), arcs))


def _command(now: Scope, name: str, relay: str | None = None) -> Value:
    outside = now.step.parameter(name, 0.0)
    return outside + now.signal(relay) if relay else outside


class _Clock:
    """Gives an instant as the time from it to the far future.

    Then 0 means never, and of two instants the earlier is the larger. A step counts for as much as
    a long arc's least current, squared, grows in it. That is a power of two, so times are exact.
    """

    def __init__(self, now: Scope, base: Base) -> None:
        self._now, self._least = now, (CHOPPED_PU * base.amperes) ** 2
        self._cycle = round(1 / (base.hz * now.step_s))
        self._step = 2.0 ** round(math.log2((_STRETCHED_PU * base.amperes) ** 2 / self._cycle))
        self.present = (_FAR_FUTURE - now.count) * self._step

    def earliest(self, end: Value, times_s: Sequence[float]) -> Value:
        """Of `end`, and of the present if it is one of these times."""
        for time_s in times_s:
            end = maximum(end, gate(self.present, self._now.reaches(time_s)))
        return end

    def stroke(self, end: Value, command: Value, lasts_s: float) -> Value:
        """When a pole's travel ends: at `end`, or after a command if that is earlier."""
        steps = max(round(lasts_s / self._now.step_s) - 1, 0)  # the command came before this step
        return maximum(end, gate(self.present - steps * self._step, command))

    def least_square(self, parted: Value) -> Value:
        """Of the current that keeps an arc alight. It grows once the arc has lasted a cycle."""
        return maximum(parted - (self.present + self._cycle * self._step), self._least)
