"""All of a grid's relays as one process, and how their trips reach the breakers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from voltloom.model.circuit import Component
from voltloom.model.forms import Scope
from voltloom.model.grid.protection import distance, overcurrent, reclose
from voltloom.model.grid.protection.differential import Zones
from voltloom.model.grid.protection.distance import DistanceRelay
from voltloom.model.grid.protection.fourier import SampleClock
from voltloom.model.grid.protection.logic import Annunciator, Indications, largest
from voltloom.model.grid.protection.meters import Meters
from voltloom.model.grid.protection.overcurrent import Overcurrent, time_overcurrent
from voltloom.model.grid.protection.reclose import Reclosing
from voltloom.model.grid.protection.settings import BUS, Settings
from voltloom.model.grid.protection.wiring import Sensor, Wiring
from voltloom.model.stamps import Stamps
from voltloom.program.builder import Value
from voltloom.program.functions import floor, gate, less, maximum, unless
from voltloom.program.turns import Cell, Turn

_TRANSFER = ("transfer trip", "transfer trip received", None)
_BACKUP_FLAGS = [overcurrent.PICK_UP, overcurrent.TRIP, overcurrent.HIGH_SET]
_LINE_FLAGS = [
    *distance.PICK_UPS,
    *distance.TRIPS,
    *(distance.WEAK_INFEED, distance.COMPARISON, _TRANSFER),
    *_BACKUP_FLAGS,
    *(reclose.CLOSE, reclose.LOCKOUT),
]


def trip_signal(terminal: str) -> str:
    return f"relay_trip({terminal})"


def close_signal(terminal: str) -> str:
    return f"relay_close({terminal})"


@dataclass(frozen=True)
class Relays(Component):
    """Like relays take turns at one body. `switches` are parameters, with their first values."""

    settings: Settings
    sensors: Sequence[Sensor]
    switches: Mapping[str, bool]
    frequency_hz: float

    def stamp(self, net: Stamps) -> None:
        for annunciator in (self._zones.annunciator, self._ends, self._rest):
            annunciator.stamp(net)
        net.process(self.name, self._run)

    @cached_property
    def _zones(self) -> Zones:
        """Those of the buses come first, and those of a kind together."""
        return Zones(sorted(self.settings.differentials, key=lambda z: (z.kind != BUS, z.kind)))

    @cached_property
    def _buses(self) -> dict[str, int]:
        """The position of each bus's zone."""
        return {zone.name: k for k, zone in enumerate(self._zones.zones) if zone.kind == BUS}

    @cached_property
    def _ends(self) -> Annunciator:
        return Annunciator("relays.line", [r.name for r in self.settings.distances], _LINE_FLAGS)

    @cached_property
    def _rest(self) -> Annunciator:
        return Annunciator("relays.backup", [r.name for r in self.settings.backups], _BACKUP_FLAGS)

    def _run(self, now: Scope) -> None:
        clock = SampleClock(now.step, "relays.clock", self.frequency_hz)
        wiring = Wiring(now, clock, self.sensors, self._buses, self.switches)
        with now.step.within("differential"):
            zone_trips = self._zones.run(wiring)
        with now.step.within("backup"):
            trips = self._backups(wiring, zone_trips)
        for k, zone in list(enumerate(self._zones.zones))[len(self._buses) :]:
            for name in (member.sensor for member in zone.members if member.sensor in trips):
                trips[name] = maximum(trips[name], zone_trips.of(k))
        commands = {trip_signal(name): value for name, value in trips.items()}
        if self.settings.distances:
            with now.step.within("line"):
                commands |= self._lines(wiring, zone_trips)
        for name, value in commands.items():
            now.step.state(name).next = value

    def _backups(self, wiring: Wiring, bus_trips: Cell) -> dict[str, Value]:
        relays, rota = self.settings.backups, self._rest.rota(wiring.clock)
        meters = Meters(wiring, rota, [relay.meter for relay in relays])
        for turn in rota:
            shown = time_overcurrent(wiring, turn, relays, meters.read(turn))
            trip = turn.state("trip")
            trip.next = maximum(overcurrent.trips(shown), bus_trips.of(self._bus(turn, relays)))
            self._rest.show(wiring.now, turn, shown)
        return {relay.name: trip.of(k) for k, relay in enumerate(relays)}

    def _lines(self, wiring: Wiring, bus_trips: Cell) -> dict[str, Value]:
        """A line's two ends are neighbours in the rota, so their phasors are a step apart."""
        settings, rota = self.settings, self._ends.rota(wiring.clock)
        meters = Meters(wiring, rota, [relay.meter for relay in settings.distances])
        starts = [3 * first for first in meters.volts.starts(0)]
        for turn in rota:
            seen, far = meters.read(turn), 4.0 * floor(0.5 * turn.index) + 1.0 - turn.index
            relay = DistanceRelay(wiring, turn, settings.distances, seen, far, starts)
            shown = relay.operate()
            shown |= time_overcurrent(wiring, turn, settings.directionals, seen, relay.forward)
            reclosing = Reclosing(wiring, turn, settings.reclosers)
            by_bus = bus_trips.of(self._bus(turn, settings.directionals))
            trip, close = turn.state("trip"), turn.state("close")
            trip.next, for_good = _tripping(turn, relay, shown, by_bus, reclosing.has_shot)
            shown |= reclosing.operate(trip.next, for_good, relay.memory, relay.far_memory)
            close.next = shown[reclose.CLOSE]
            self._ends.show(wiring.now, turn, shown)
        names = list(enumerate(self._ends.devices))
        trips: dict[str, Value] = {trip_signal(name): trip.of(k) for k, name in names}
        return trips | {close_signal(name): close.of(k) for k, name in names}

    def _bus(self, turn: Turn, relays: Sequence[Overcurrent]) -> Value:
        """Zones and voltages are in one order, so this is the setting that the meters have."""
        return turn.setting("bus", (self._buses[f"bus{r.meter.at.bus}"] for r in relays))


def _tripping(
    turn: Turn, relay: DistanceRelay, shown: Indications, by_bus: Value, has_shot: Value
) -> tuple[Value, Value]:
    """Whether a line's breaker trips, and whether for good. It adds the transfer trip to `shown`.

    The channel carries 1 for a trip that may be reclosed, and 2 for one that may not.
    """
    zone1, zone2, zone3 = (shown[each] for each in distance.TRIPS)
    fast = largest([zone1, shown[distance.WEAK_INFEED], shown[distance.COMPARISON]])
    final = maximum(zone2, unless(fast, has_shot))
    sent = turn.state("sent")
    sent.next = gate(maximum(fast, 2.0 * final), relay.signals)
    received = gate(sent.of(relay.far), relay.signals)
    shown[_TRANSFER] = less(0.0, received)
    slow = largest([final, zone3, overcurrent.trips(shown), by_bus])
    tripped = largest([fast, slow, shown[_TRANSFER]])
    return tripped, largest([slow, less(1.0, received), unless(tripped, has_shot)])
