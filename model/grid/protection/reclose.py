"""One shot of three-pole reclosing, with a check of synchronism."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from voltloom.model.grid.protection.logic import Indications, every, largest, least
from voltloom.model.grid.protection.meters import voltage_square
from voltloom.model.grid.protection.phasors import Phasor
from voltloom.model.grid.protection.wiring import Wiring
from voltloom.program.builder import Value
from voltloom.program.elementary import absolute
from voltloom.program.functions import equal, gate, less, less_equal, maximum, unless
from voltloom.program.turns import Turn

CLOSE = ("reclose", "auto-reclose closes", None)
LOCKOUT = ("lock-out", "auto-reclose locks out", None)

_LIVE, _DEAD = voltage_square(0.7), voltage_square(0.3)


@dataclass(frozen=True)
class Recloser:
    """`dead_time` runs from the trip. A breaker must first have been closed for `reclaim_time`."""

    kind: ClassVar[str] = "reclose"

    name: str
    dead_time: float
    reclaim_time: float
    synchronism_degrees: float


class Reclosing:
    """The body that serves these reclosers. `has_shot` is true if a trip now would be reclosed."""

    def __init__(self, wiring: Wiring, turn: Turn, relays: Sequence[Recloser]) -> None:
        self._wiring, self._turn, self._relays = wiring, turn, relays
        reclaims = [max(wiring.clock.samples(relay.reclaim_time), 2) for relay in relays]
        self._reclaim = turn.setting("reclaim_time", reclaims)
        contacts = (wiring.now.signal(f"closed({relay.name}.a)") for relay in relays)
        self._closed = turn.pick("closed", contacts)
        closed_for = turn.state("closed_for", reclaims)
        closed_for.next = gate(closed_for + 1.0, self._closed)
        self._has_just_closed = equal(closed_for.next, 1.0)
        self._waited = turn.state("waited")
        self.has_shot = maximum(less_equal(self._reclaim, closed_for.next), self._waited)

    def operate(self, tripped: Value, for_good: Value, near: Phasor, far: Phasor) -> Indications:
        """`near` and `far` are the voltages of the line's two buses."""
        wiring, turn, relays, waited = self._wiring, self._turn, self._relays, self._waited
        dead = turn.setting(
            "dead_time", (max(wiring.clock.samples(r.dead_time), 1) for r in relays)
        )
        on = wiring.in_service(turn, relays)
        stops = maximum(for_good, less(dead + self._reclaim, waited))
        is_due = unless(less_equal(dead, waited), largest([tripped, stops, self._closed]))
        closes = every(is_due, self._may_close(near, far))
        ends = largest([stops, closes, self._has_just_closed])
        waited.next = unless(gate(waited + 1.0, maximum(waited, tripped)), ends)
        locked = turn.state("locked")
        locked.next = maximum(unless(locked, self._has_just_closed), stops)
        return {CLOSE: gate(closes, on), LOCKOUT: gate(locked.next, on)}

    def _may_close(self, near: Phasor, far: Phasor) -> Value:
        """One bus is live, and the other is dead or in step with it."""
        limits = (math.cos(math.radians(r.synchronism_degrees)) ** 2 for r in self._relays)
        along = near.dot(far)
        squares: list[Value] = [near.square, far.square]
        enough = self._turn.setting("synchronism", limits) * squares[0] * squares[1]
        in_step = every(less(enough, along * absolute(along)), less(_LIVE, least(squares)))
        return maximum(in_step, every(less(least(squares), _DEAD), less(_LIVE, largest(squares))))
