"""The diode: straight segments, given or fitted to the junction law."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from voltloom.model.components.passive import TwoTerminal
from voltloom.model.forms import Context
from voltloom.model.stamps import LEAKAGE_SIEMENS, Stamps
from voltloom.program.builder import Value
from voltloom.program.functions import gate, less, minimum, total, unless

THERMAL_VOLTS = 0.0258649  # kT/q at 27 degrees Celsius, SPICE's nominal temperature
_DECADES = 10


class Segment(NamedTuple):
    """The straight line v = volts + ohms * i."""

    volts: float
    ohms: float


@dataclass(frozen=True)
class DiodeModel:
    """SPICE's junction, i = Is (exp(v / (N Vt)) - 1), behind a series resistance.

    Beyond `breakdown_v` in reverse, where it carries `breakdown_a`, it follows the same law.
    """

    saturation_a: float = 1e-14
    emission: float = 1.0
    series_ohms: float = 0.0
    breakdown_v: float | None = None
    breakdown_a: float = 1e-3

    def volts(self, amperes: float) -> float:
        """The voltage at a forward current, or at a breakdown current, which is negative."""
        if amperes < 0 and self.breakdown_v is not None:
            junction = -self.breakdown_v - self._slope_v * math.log(-amperes / self.breakdown_a)
        else:
            junction = self._slope_v * math.log1p(amperes / self.saturation_a)
        return junction + self.series_ohms * amperes

    def chord(self, first_a: float, second_a: float) -> Segment:
        ohms = (self.volts(second_a) - self.volts(first_a)) / (second_a - first_a)
        return Segment(self.volts(first_a) - ohms * first_a, ohms)

    def near(self, forward_a: float, reverse_a: float) -> tuple[Segment, ...]:
        """One segment for each direction that conducts, fitted around a typical current."""
        currents = [forward_a, -reverse_a] if self.breakdown_v and reverse_a else [forward_a]
        return tuple(self.chord(0.3 * amperes, 1.3 * amperes) for amperes in currents)

    def by_decade(self, least_a: float = 1e-6) -> tuple[Segment, ...]:
        """A chord for each of ten decades, or until series resistance makes the law straight."""
        decades = [least_a * 10.0**n for n in range(_DECADES + 1)]
        currents = [amperes for amperes in decades if amperes > self.saturation_a]
        bent = [a for a in currents if a * self.series_ohms < 30 * self._slope_v]
        edges = currents[: max(len(bent) + 1, 2)] or [self.saturation_a, 10 * self.saturation_a]
        # A decade's chord sags below the curve, by 0.41 N Vt on average.
        chords = [self.chord(low, high) for low, high in pairwise(edges)]
        forward = [Segment(volts + 0.41 * self._slope_v, ohms) for volts, ohms in chords]
        if self.breakdown_v is None:
            return tuple(forward)
        return (*forward, *(self.chord(-low, -high) for low, high in pairwise(edges)))

    @property
    def tangent(self) -> Segment:
        """The law at zero volts."""
        return Segment(0.0, self._slope_v / self.saturation_a + self.series_ohms)

    @property
    def _slope_v(self) -> float:
        return self.emission * THERMAL_VOLTS


@dataclass(frozen=True)
class Diode(TwoTerminal):
    """Conducts from `a` to `b`, along its `segments` if given, else along its model's chords.

    A segment with negative `volts` is reverse breakdown. In each direction, the diode carries the
    largest current that any segment gives; where none gives any, it blocks. One that `leaks`
    follows its model's tangent through zero volts, and blocks with the saturation current.
    """

    model: DiodeModel = DiodeModel()
    segments: Sequence[Segment] = ()
    leaks: bool = False

    def check(self) -> None:
        model = self.model
        self.require(min(model.saturation_a, model.emission) > 0, "Is and N must be positive")
        self.require(model.series_ohms >= 0, "Rs cannot be negative")
        self.require(model.breakdown_v is None or model.breakdown_v > 0, "BV must be positive")
        self.require(model.breakdown_a > 0, "IBV must be positive")
        self.require(all(ohms > 0 for _, ohms in self.segments), "a segment needs a resistance")

    def stamp(self, net: Stamps) -> None:
        segments = self.segments or self.model.by_decade()
        leak_a = self.model.saturation_a if self.leaks else 0.0
        forward = self._forward(segments)
        reverse = _envelope([Segment(-volts, ohms) for volts, ohms in segments if volts < 0])
        v = net.v(self.a, self.b)

        # Piece 0 blocks; then come the forward segments, and then the reverse ones.
        def rule(now: Context, piece: Value) -> Value:
            ahead = _segment(forward, now[v], now.i(self.name), piece)
            if not reverse:
                return ahead
            amperes = now.i(self.name) + leak_a if leak_a else now.i(self.name)
            behind = _segment(reverse, -now[v], -amperes, piece)
            return ahead + gate(behind + len(forward), behind)

        lines = [*forward.values(), *(Segment(-volts, ohms) for volts, ohms in reverse.values())]
        mode = net.mode(f"{self.name}.segment", rule, count=len(lines) + 1, natural=True)
        siemens = mode.choose([LEAKAGE_SIEMENS, *(1 / ohms for _, ohms in lines)])
        offsets = [volts / ohms + (leak_a if volts < 0 else 0.0) for volts, ohms in lines]
        net.flow(self.name, self.a, self.b, siemens * v - mode.choose([leak_a, *offsets]))

    def _forward(self, segments: Sequence[Segment]) -> dict[float, Segment]:
        lines = [Segment(*line) for line in segments if line[0] >= 0]
        if not self.leaks:
            return _envelope(lines)
        (_, first), *others = _envelope([self.model.tangent, *lines]).items()
        return {first.volts - first.ohms * self.model.saturation_a: first, **dict(others)}


def _segment(lines: Mapping[float, Segment], volts: Value, amperes: Value, piece: Value) -> Value:
    """The number of the line that a solution on `piece` points to, or 0 for none."""
    by_voltage = total(less(knee, volts) for knee in lines)
    if len(lines) < 2:
        return by_voltage
    # The voltage alone overshoots, and then comes back by only one line in each solve.
    by_current = total(less((knee - v) / ohms, amperes) for knee, (v, ohms) in lines.items())
    return minimum(by_voltage, by_current + gate(1.0, by_current) + unless(len(lines), piece))


def _envelope(segments: Sequence[Segment]) -> dict[float, Segment]:
    """The segments that carry the most current somewhere, by the voltage where each takes over."""
    kept: dict[float, Segment] = {}
    for segment in sorted(segments):
        knee = segment.volts
        while kept:
            last_knee, last = next(reversed(kept.items()))
            if segment.ohms >= last.ohms:
                break
            knee = last.volts + last.ohms * (segment.volts - last.volts) / (
                last.ohms - segment.ohms
            )
            if knee > last_knee:
                kept[knee] = segment
                break
            kept.popitem()
        else:
            kept[knee] = segment
    return kept
