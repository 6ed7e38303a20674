"""Differential protection: what flows into a bus, a generator or a transformer must flow out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from voltloom.model.grid.protection.fourier import DIFFERENCE, SAMPLES, Channel, Fourier
from voltloom.model.grid.protection.logic import (
    SURE,
    Annunciator,
    every,
    largest,
    pick_up,
    timer,
    trip,
)
from voltloom.model.grid.protection.phasors import LAG, Phasor
from voltloom.model.grid.protection.wiring import NOTHING, Wiring
from voltloom.program.builder import Value
from voltloom.program.elementary import absolute
from voltloom.program.functions import dot, less, less_equal, maximum, total
from voltloom.program.turns import Cell, Turn

_KNEE = 2.0
"""Times the rated current. Above it a current transformer may saturate, and the slope is steep."""

_STEEP_SLOPE = 2.0
_FADING = math.exp(-1 / (6 * SAMPLES))

_PICK_UP, _TRIP = pick_up("differential"), trip("differential")
_BLOCKED = ("inrush block", "second harmonic blocks the differential", None)


class Member(NamedTuple):
    """Currents into a zone.

    A winding has a `ratio`, which refers its positive sequence to the first member's side.
    """

    sensor: str
    ratio: complex | None = None

    def weight(self, phases_later: int) -> float:
        """A phase's weight in an earlier one. A winding's sum to 0, so no zero sequence passes."""
        if self.ratio is None:
            return float(phases_later == 0)
        return 2 / 3 * (self.ratio / LAG**phases_later).real


@dataclass(frozen=True)
class Differential:
    """One zone. Amperes are RMS, on the first member's side. The last two are a transformer's."""

    name: str
    kind: str
    members: tuple[Member, ...]
    rated_amperes: float
    full_scale_amperes: float
    differential_amperes: float
    slope: float
    second_harmonic: float | None = None
    unrestrained_amperes: float | None = None

    def share(self, amperes: float) -> float:
        return amperes / self.full_scale_amperes


class Zones:
    """All differential relays. A body has only the inputs and filters that its own zones need.

    They are restrained by the most that has lately flowed through. That is taken from the samples,
    so it is there before a current transformer saturates, and it is nil if all feed the fault.
    """

    def __init__(self, zones: Sequence[Differential]) -> None:
        self.zones = zones
        names, flags = [zone.name for zone in zones], [_PICK_UP, _TRIP, _BLOCKED]
        self.annunciator = Annunciator("relays.differential", names, flags)

    def run(self, wiring: Wiring) -> Cell:
        """Gives the state that is 1 while a zone trips."""
        rota = self.annunciator.rota(wiring.clock)
        channels = [_channel(wiring, zone) for zone in self.zones]
        fourier = Fourier(wiring.clock, rota, "difference", channels)
        for turn in rota:
            wound = any(self.zones[k].second_harmonic for k in turn.instances)
            phases = list(zip(*self._members(wiring, turn), strict=True))
            differences = [total(amperes) for amperes in phases]
            through = largest(
                total(map(absolute, amperes)) - absolute(difference)
                for amperes, difference in zip(phases, differences, strict=True)
            )
            harmonics = fourier.update(turn, differences, (1, 2) if wound else (1,))
            squares = [phasor.square for phasor in harmonics[0]]
            threshold = self._threshold(turn, through)
            on = wiring.in_service(turn, self.zones)
            operates = every(less(threshold * threshold, largest(squares)), on)
            free = self._is_no_inrush(turn, squares, harmonics[1]) if wound else 1.0
            count = timer(turn, "timer", every(operates, free))
            tripped = turn.state("trip")
            tripped.next = less_equal(SURE, count.next)
            shown = {_PICK_UP: operates, _TRIP: tripped.next, _BLOCKED: 0.0}
            if wound:
                held = timer(turn, "blocked", less(free, operates))
                shown[_BLOCKED] = less(SAMPLES + SURE, held.next)
            self.annunciator.show(wiring.now, turn, shown)
        return tripped

    def _members(self, wiring: Wiring, turn: Turn) -> list[Sequence[Value]]:
        width = max(len(self.zones[k].members) for k in turn.instances)
        rows = [(*zone.members, *[Member(NOTHING)] * width) for zone in self.zones]
        members: list[Sequence[Value]] = []
        for n in range(width):
            amperes = wiring.currents.read(turn, f"input{n}", (row[n].sensor for row in rows))
            if any(rows[k][n].ratio for k in turn.instances):
                weights = [
                    turn.setting(f"weight{n}.{later}", (row[n].weight(later) for row in rows))
                    for later in range(3)
                ]
                amperes = [dot(weights, amperes[k:] + amperes[:k]) for k in range(3)]
            members.append(amperes)
        return members

    def _threshold(self, turn: Turn, twice_through: Value) -> Value:
        zones = self.zones
        scale = turn.setting("scale", (z.share(1 / math.sqrt(8)) for z in zones))
        restraint = turn.state("restraint")
        restraint.next = maximum(scale * twice_through, _FADING * restraint)
        lowest = turn.setting("pick_up", (z.share(z.differential_amperes) for z in zones))
        knee = turn.setting("knee", (z.share(_KNEE * z.rated_amperes) for z in zones))
        gentle = turn.setting("slope", (z.slope for z in zones)) * restraint.next
        return maximum(lowest, gentle + _STEEP_SLOPE * maximum(restraint.next - knee, 0.0))

    def _is_no_inrush(
        self, turn: Turn, squares: Sequence[Value], second: Sequence[Phasor]
    ) -> Value:
        """The phases are judged together, since one of them may have little harmonic.

        A zone that has no transformer is unrestrained from 0 amperes up.
        """
        plain = Channel((), 1.0, DIFFERENCE)
        boost = abs(plain.gain(2) / plain.gain(1))
        limits = ((boost * (zone.second_harmonic or 0.0)) ** 2 for zone in self.zones)
        limit = turn.setting("second_harmonic", limits) * total(squares)
        is_pure = less(total(phasor.square for phasor in second), limit)
        highs = (zone.share(zone.unrestrained_amperes or 0.0) ** 2 for zone in self.zones)
        return maximum(is_pure, less(turn.setting("unrestrained", highs), largest(squares)))


def _channel(wiring: Wiring, zone: Differential) -> Channel:
    first = sum((m.ratio or 1) * wiring.currents.phasors[m.sensor][0] for m in zone.members)
    phasors = [first * LAG**k for k in range(3)]
    return Channel(phasors, math.sqrt(2) * zone.full_scale_amperes, DIFFERENCE)
