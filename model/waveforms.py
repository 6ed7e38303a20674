"""What independent sources follow. Parameters are in SPICE's order.

A waveform is a pure function of time, so nothing accumulates and nothing drifts.
"""

import cmath
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise

from voltloom.program.builder import Builder, Signal, Value
from voltloom.program.elementary import exp, sin_turns
from voltloom.program.functions import clamp, floor, gate, less, maximum, minimum, total


class Waveform(ABC):
    """A function of time, smooth between its corners."""

    @abstractmethod
    def at(self, time: Value) -> Value:
        """The value at a time in seconds."""

    def corners_before(self, time: Value) -> Value:
        """A count that changes whenever the value or its slope jumps."""
        return 0.0

    def within(self, step: Builder, name: str) -> Waveform:
        """The same waveform, after adding to a program any tables that it needs there."""
        return self

    def steady(self, frequency_hz: float) -> tuple[Value, complex]:
        """The constant, and the peak phasor of a cosine, that it has been before t = 0."""
        return self.at(0.0), 0j

    @property
    def longest_step_s(self) -> float:
        """The step beyond which samples would miss or mistime its features."""
        return math.inf

    @property
    def shortest_span_s(self) -> float:
        """The length of its shortest pulse or period."""
        return math.inf

    def fits_steps(self, step_s: float) -> bool:
        """Whether steps of this length give each of its pulses the right width, however short."""
        return False

    @property
    def onsets_s(self) -> Sequence[float]:
        """The times at which it does something that it has not done before."""
        return ()

    @property
    def fault(self) -> str | None:
        """What is wrong with its parameters, if anything."""
        return None


@dataclass(frozen=True)
class Sine(Waveform):
    """`offset + amplitude * sin(2 pi f t + phase)`, decaying at `damping` per second."""

    offset: float
    amplitude: float
    frequency_hz: float
    delay_s: float = 0.0
    damping: float = 0.0
    phase_deg: float = 0.0

    def at(self, time: Value) -> Value:
        elapsed = maximum(time - self.delay_s, 0.0) if self.delay_s else time
        turns = elapsed * self.frequency_hz
        # Expanding the phase lets all sources of one frequency share one sine and one cosine.
        weight = self._phasor * 1j
        terms = [weight.real * sin_turns(turns)]
        if weight.imag:
            terms.append(weight.imag * sin_turns(turns + 0.25))
        swing = total(terms) * _decay(elapsed * self.damping) if self.damping else total(terms)
        return swing + self.offset if self.offset else swing

    def corners_before(self, time: Value) -> Value:
        return less(self.delay_s, time) if self.delay_s > 0 else 0.0

    def steady(self, frequency_hz: float) -> tuple[Value, complex]:
        if math.isclose(self.frequency_hz, frequency_hz) and not self.delay_s:
            return self.offset, self._phasor
        return super().steady(frequency_hz)

    @property
    def longest_step_s(self) -> float:
        return self.shortest_span_s / 32

    @property
    def shortest_span_s(self) -> float:
        return 1 / abs(self.frequency_hz) if self.frequency_hz else math.inf

    @property
    def onsets_s(self) -> Sequence[float]:
        return (self.delay_s,)

    @property
    def _phasor(self) -> complex:
        return -1j * cmath.rect(self.amplitude, math.radians(self.phase_deg))


@dataclass(frozen=True)
class Pulse(Waveform):
    """A trapezoid from `initial` to `pulsed`, repeated `count` times or for ever.

    An edge of zero length is a jump, which comes just after its instant.
    """

    initial: float
    pulsed: float
    delay_s: float = 0.0
    rise_s: float = 0.0
    fall_s: float = 0.0
    width_s: float = math.inf
    period_s: float = math.inf
    count: int | None = None

    def at(self, time: Value) -> Value:
        _, elapsed = self._cycle(time)
        height = _ramp(elapsed, self.rise_s)
        if math.isfinite(self.width_s):
            height = height - _ramp(elapsed - (self.rise_s + self.width_s), self.fall_s)
        return self.initial + (self.pulsed - self.initial) * height

    def corners_before(self, time: Value) -> Value:
        cycle, elapsed = self._cycle(time)
        top = self.rise_s + self.width_s
        corners = [0.0, self.rise_s, top, top + self.fall_s]
        return total([4.0 * cycle, *(less(c, elapsed) for c in corners if math.isfinite(c))])

    @property
    def longest_step_s(self) -> float:
        span_s = self.shortest_span_s
        # Edges fall on the nearest step, and a converter's output follows the pulse's width.
        # A pulse that is a sliver of its period is more likely a trigger.
        return min(span_s / 20, max(span_s / 400, self.period_s / 8000))

    @property
    def shortest_span_s(self) -> float:
        low_s = self.period_s - self._high_s if math.isfinite(self.period_s) else math.inf
        return min(span for span in (self._high_s, low_s, self.period_s) if span > 0)

    def fits_steps(self, step_s: float) -> bool:
        counts = [span / step_s for span in (self._high_s, self.period_s) if math.isfinite(span)]
        return all(math.isclose(count, round(count), rel_tol=0.01) for count in counts)

    @property
    def onsets_s(self) -> Sequence[float]:
        end_s = self.delay_s + self.period_s * (self.count or math.inf)
        return self.delay_s, self.delay_s + self._high_s, end_s

    @property
    def fault(self) -> str | None:
        if not (min(self.rise_s, self.fall_s, self.width_s) >= 0 and self.period_s > 0):
            return "a pulse needs a positive period, and edges and a width that are not negative"
        return None

    @property
    def _high_s(self) -> float:
        return self.width_s + (self.rise_s + self.fall_s) / 2

    def _cycle(self, time: Value) -> tuple[Value, Value]:
        """The number of whole periods, and the time since the last one ended."""
        elapsed = time - self.delay_s if self.delay_s else time
        if not math.isfinite(self.period_s):
            return 0.0, elapsed
        cycle = floor(elapsed * (1 / self.period_s) - _NUDGE)
        if self.delay_s >= 0:
            cycle = maximum(cycle, 0.0)
        if self.count:
            cycle = minimum(cycle, self.count - 1.0)
        return cycle, elapsed - cycle * self.period_s


@dataclass(frozen=True)
class PiecewiseLinear(Waveform):
    """Straight lines through (seconds, value) points, level before the first and after the last.

    With `repeat_from_s`, the part from that time to the last point repeats for ever. A long list
    of points is searched in a table.
    """

    points: Sequence[tuple[float, float]]
    repeat_from_s: float | None = None
    delay_s: float = 0.0

    def at(self, time: Value) -> Value:
        if self._is_long and not isinstance(time, Signal):
            return self._searched.at(time)
        _, elapsed = self._cycle(time)
        changes = [
            (after - before) * _ramp(elapsed - start, end - start)
            for (start, before), (end, after) in pairwise(self.points)
            if after != before
        ]
        return total([self.points[0][1], *changes])

    def corners_before(self, time: Value) -> Value:
        if self._is_long and not isinstance(time, Signal):
            return self._searched.corners_before(time)
        cycle, elapsed = self._cycle(time)
        passed = [less(corner, elapsed) for corner, _ in self.points]
        return total([cycle * len(self.points), *passed])

    def within(self, step: Builder, name: str) -> Waveform:
        if not self._is_long:
            return self
        times, values = self._columns
        tables = step.table(f"{name}.times", times), step.table(f"{name}.values", values)
        return _Searched(self._cycle, len(times), tables[0].read, tables[1].read)

    @property
    def longest_step_s(self) -> float:
        # One edge may be as short as it likes, but an edge and the next must not share a step.
        times = [time for time, _ in self.points]
        spans = [end - start for start, end in zip(times, times[2:], strict=False) if end > start]
        return min(spans, default=math.inf) / 16

    @property
    def shortest_span_s(self) -> float:
        points = list(self.points)
        if self.repeat_from_s is not None:
            period_s = points[-1][0] - self.repeat_from_s
            points += [(t + period_s, value) for t, value in self.points if t >= self.repeat_from_s]
        spans = [end - start for (start, _), (_, end) in pairwise(_swings(points)) if end > start]
        return min(spans, default=math.inf)

    @property
    def onsets_s(self) -> Sequence[float]:
        moves = [start for (start, before), (_, after) in pairwise(self.points) if after != before]
        return [self.delay_s + start for start in moves]

    @property
    def fault(self) -> str | None:
        if not self.points:
            return "a piecewise-linear waveform needs at least one point"
        for (earlier, _), (later, _) in pairwise(self.points):
            if later < earlier:
                return f"time runs backwards in the waveform, from {earlier:g} s to {later:g} s"
        if self.repeat_from_s is not None and self.repeat_from_s >= self.points[-1][0]:
            return "the waveform must repeat from a time before its last point"
        return None

    @property
    def _is_long(self) -> bool:
        return len(self.points) > _MOST_POINTS_INLINE

    @cached_property
    def _columns(self) -> tuple[list[float], list[float]]:
        """Times and values, padded to a power of two with level points that are never reached."""
        padding = (1 << len(self.points).bit_length()) - len(self.points)
        padded = [*self.points, *[(_NEVER_S, self.points[-1][1])] * padding]
        return [time for time, _ in padded], [value for _, value in padded]

    @cached_property
    def _searched(self) -> Waveform:
        times, values = self._columns
        return _Searched(self._cycle, len(times), _lookup(times), _lookup(values))

    def _cycle(self, time: Value) -> tuple[Value, Value]:
        elapsed = time - self.delay_s if self.delay_s else time
        if self.repeat_from_s is None:
            return 0.0, elapsed
        period_s = self.points[-1][0] - self.repeat_from_s
        cycle = maximum(floor((elapsed - self.repeat_from_s) * (1 / period_s) - _NUDGE), 0.0)
        return cycle, elapsed - cycle * period_s


@dataclass(frozen=True)
class _Searched(Waveform):
    """Straight lines through `size` points, found by bisection."""

    cycle: Callable[[Value], tuple[Value, Value]]
    size: int
    times: Callable[[Value], Value]
    values: Callable[[Value], Value]

    def at(self, time: Value) -> Value:
        _, elapsed = self.cycle(time)
        index = self._last_point_before(elapsed)
        start, before = self.times(index), self.values(index)
        duration = maximum(self.times(index + 1.0) - start, _JUMP_DELAY_S)
        share = clamp((elapsed - start) / duration, 0.0, 1.0)
        return before + share * (self.values(index + 1.0) - before)

    def corners_before(self, time: Value) -> Value:
        cycle, elapsed = self.cycle(time)
        index = self._last_point_before(elapsed)
        return total([cycle * self.size, index, less(self.times(0.0), elapsed)])

    def _last_point_before(self, elapsed: Value) -> Value:
        index: Value = 0.0
        for bit in reversed(range(self.size.bit_length() - 1)):
            stride = float(1 << bit)
            index = index + gate(stride, less(self.times(index + stride), elapsed - _JUMP_DELAY_S))
        return index


@dataclass(frozen=True)
class Exponential(Waveform):
    """An exponential approach to `pulsed`, and later one back to `initial`."""

    initial: float
    pulsed: float
    rise_delay_s: float
    rise_constant_s: float
    fall_delay_s: float
    fall_constant_s: float

    def at(self, time: Value) -> Value:
        rise = _decay(maximum(time - self.rise_delay_s, 0.0) * (1 / self.rise_constant_s))
        fall = _decay(maximum(time - self.fall_delay_s, 0.0) * (1 / self.fall_constant_s))
        return self.initial + (self.pulsed - self.initial) * (fall - rise)

    def corners_before(self, time: Value) -> Value:
        return less(self.rise_delay_s, time) + less(self.fall_delay_s, time)

    @property
    def longest_step_s(self) -> float:
        return self.shortest_span_s / 16

    @property
    def shortest_span_s(self) -> float:
        return abs(self.fall_delay_s - self.rise_delay_s) + self.fall_constant_s

    @property
    def onsets_s(self) -> Sequence[float]:
        return self.rise_delay_s, self.fall_delay_s

    @property
    def fault(self) -> str | None:
        if not min(self.rise_constant_s, self.fall_constant_s) > 0:
            return "an exponential's time constants must be positive"
        return None


# A jump often falls exactly on a step. These keep rounding from deciding which side it is on.
_NUDGE = 2.0**-30
_JUMP_DELAY_S = 2.0**-43

_MOST_POINTS_INLINE = 24
_NEVER_S = 1e30
_RIPPLE = 0.05  # of a waveform's range


def _decay(time_constants: Value) -> Value:
    """exp(-x), stopped where it no longer counts and long before it is subnormal."""
    return exp(-minimum(time_constants, 100.0))


def _swings(points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """When each rise and each fall begins and ends, ripple apart."""
    values = [value for _, value in points]
    least = _RIPPLE * (max(values) - min(values))
    moves = [(t0, t1, v1 - v0) for (t0, v0), (t1, v1) in pairwise(points) if v1 != v0]
    runs = [list(run) for _, run in groupby(moves, key=lambda move: move[2] > 0)]
    return [(run[0][0], run[-1][1]) for run in runs if abs(sum(move[2] for move in run)) > least]


def _lookup(column: Sequence[float]) -> Callable[[Value], Value]:
    def read(index: Value) -> Value:
        assert not isinstance(index, Signal)
        return column[int(index)]

    return read


def _ramp(elapsed: Value, duration_s: float) -> Value:
    """0 until `elapsed` is 0, then rising to 1 over the duration."""
    if duration_s == 0:
        return less(_JUMP_DELAY_S, elapsed)
    return clamp(elapsed * (1 / duration_s), 0.0, 1.0)
