"""Time overcurrent, phase and earth: the backup at every breaker."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from voltloom.model.grid.protection.logic import SURE, Indications, every, pick_up, timer, trip
from voltloom.model.grid.protection.meters import Meter, Phasors, voltage_square
from voltloom.model.grid.protection.wiring import Wiring
from voltloom.program.builder import Value
from voltloom.program.functions import clamp, gate, less, less_equal, maximum, minimum, unless
from voltloom.program.turns import Turn

_DEFINITE = 3.0
"""From this multiple of the setting up, the time is the same. Below, it is extremely inverse."""

_LEAST_RESTRAINT = 0.25  # of the phase setting

PICK_UP, TRIP = pick_up("overcurrent"), trip("overcurrent")
HIGH_SET = trip("high-set overcurrent")


@dataclass(frozen=True)
class Overcurrent:
    """The phase setting falls with its bus's voltage, since a far fault may draw less than load."""

    kind: ClassVar[str] = "overcurrent"

    name: str
    meter: Meter
    phase_amperes: float
    earth_amperes: float
    overcurrent_delay: float
    high_set_amperes: float
    high_set_delay: float


def time_overcurrent(
    wiring: Wiring, turn: Turn, relays: Sequence[Overcurrent], seen: Phasors, forward: Value = 1.0
) -> Indications:
    """At M settings it takes `overcurrent_delay` times the greater of 1 and 8/(M^2 - 1)."""
    phase = turn.setting("phase", (r.meter.share(r.phase_amperes) ** -2 for r in relays))
    earth = turn.setting("earth", (r.meter.share(r.earth_amperes) ** -2 for r in relays))
    phase = phase / clamp(seen.v1.square / voltage_square(1.0), _LEAST_RESTRAINT**2, 1.0)
    # Load has no negative sequence, and three times that of a b-c fault exceeds its phase current.
    greatest = maximum(seen.largest_square, seen.i2.square)
    excess = maximum(phase * greatest, earth * seen.i0.square) - 1.0
    on = wiring.in_service(turn, relays)
    fastest = _DEFINITE**2 - 1
    travel = turn.state("travel")
    travel.next = gate(travel + minimum(excess, fastest), every(less(0.0, excess), forward, on))
    times = (max(wiring.clock.samples(r.overcurrent_delay), SURE) * fastest for r in relays)
    high = turn.setting("high_set", (r.meter.share(r.high_set_amperes) ** 2 for r in relays))
    # The setting allows for a three-phase fault behind, but an earth fault there can draw more.
    is_high = unless(less(high, seen.largest_square), seen.unbalance_behind)
    count = timer(turn, "high_set.timer", every(is_high, forward, on))
    delays = (max(wiring.clock.samples(relay.high_set_delay), SURE) for relay in relays)
    return {
        HIGH_SET: less_equal(turn.setting("high_set_delay", delays), count.next),
        PICK_UP: less_equal(SURE * fastest, travel.next),
        TRIP: less_equal(turn.setting("overcurrent_delay", times), travel.next),
    }


def trips(shown: Indications) -> Value:
    return maximum(shown[TRIP], shown[HIGH_SET])
