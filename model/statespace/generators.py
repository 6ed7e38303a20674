"""Waveforms as the outputs of small linear systems, so that an exponential carries them exactly.

Each generator has two states. A circuit's inputs are weighted sums of those and of a constant.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from voltloom.model.waveforms import Exponential, PiecewiseLinear, Pulse, Sine, Waveform
from voltloom.program.formats import Floats

type Point = tuple[float, float]


@dataclass(frozen=True)
class Ramp:
    """A value and its slope, along straight lines through (seconds, value) points.

    Two points at one time make a jump. After the last point, the `period_s` before it happens
    `repeats` more times. With no points, the solver gives the value and the slope.
    """

    points: tuple[Point, ...] = ()
    period_s: float = 0.0
    repeats: float = 0.0

    def dynamics(self, step_s: float) -> Floats:
        """The slope is the rise in one step, so that both states have the same unit."""
        return np.array([[0.0, 1 / step_s], [0.0, 0.0]])


@dataclass(frozen=True)
class Wave:
    """A decaying sine and cosine of the time since `start_s`. Before that, both are zero."""

    radians_s: float
    damping: float = 0.0
    start_s: float = 0.0

    def dynamics(self, step_s: float) -> Floats:
        return np.array([[-self.damping, self.radians_s], [-self.radians_s, -self.damping]])


type Generator = Ramp | Wave


class Part(NamedTuple):
    """`weight` times one state of a generator, or else times 1."""

    weight: float
    generator: Generator | None = None
    state: int = 0


_FAR_S = 2.0**40
CLOCK = PiecewiseLinear(((0.0, 0.0), (_FAR_S, _FAR_S)))
"""Time itself."""


def parts_of(waveform: Waveform) -> list[Part] | None:
    """What adds up to a waveform. None if it is of a kind that has no generator."""
    match waveform:
        case Sine():
            parts = _sine(waveform)
        case Pulse():
            swing = waveform.pulsed - waveform.initial
            parts = [Part(waveform.initial), Part(swing, _pulse(waveform))]
        case PiecewiseLinear():
            parts = [Part(1.0, _lines(waveform))]
        case Exponential():
            parts = _exponential(waveform)
        case _:
            return None
    return [part for part in parts if part.weight]


def _step(time_s: float) -> Ramp:
    return Ramp(((time_s, 0.0), (time_s, 1.0)))


def _sine(sine: Sine) -> list[Part]:
    wave = Wave(2 * math.pi * sine.frequency_hz, sine.damping, sine.delay_s)
    phase = math.radians(sine.phase_deg)
    first = sine.amplitude * math.sin(phase)
    parts = [Part(sine.offset), Part(sine.amplitude * math.cos(phase), wave), Part(first, wave, 1)]
    if sine.delay_s > 0:
        parts += [Part(first), Part(-first, _step(sine.delay_s))]
    return parts


def _exponential(shape: Exponential) -> list[Part]:
    def approach(swing: float, delay_s: float, constant_s: float) -> list[Part]:
        return [Part(swing, _step(delay_s)), Part(-swing, Wave(0.0, 1 / constant_s, delay_s), 1)]

    swing = shape.pulsed - shape.initial
    rise = approach(swing, shape.rise_delay_s, shape.rise_constant_s)
    fall = approach(-swing, shape.fall_delay_s, shape.fall_constant_s)
    return [Part(shape.initial), *rise, *fall]


def _pulse(pulse: Pulse) -> Ramp:
    """From 0 to 1. A period that is too short cuts the trapezoid off."""
    top_s = pulse.rise_s + pulse.width_s
    corners = [(0.0, 0.0), (pulse.rise_s, 1.0), (top_s, 1.0), (top_s + pulse.fall_s, 0.0)]
    points = [point for point in corners if math.isfinite(point[0])]
    if not math.isfinite(pulse.period_s):
        return Ramp(_later(points, pulse.delay_s))
    repeats = pulse.count - 1 if pulse.count else math.inf
    last = pulse.period_s, _value(points, pulse.period_s)
    kept = [point for point in points if point[0] < pulse.period_s]
    return Ramp(_later([*kept, last], pulse.delay_s), pulse.period_s, repeats)


def _lines(lines: PiecewiseLinear) -> Ramp:
    points = _later(list(lines.points), lines.delay_s)
    if lines.repeat_from_s is None:
        return Ramp(points)
    start_s = lines.repeat_from_s + lines.delay_s
    if all(time_s != start_s for time_s, _ in points):
        first = start_s, _value(list(points), start_s)
        points = tuple(sorted([*points, first], key=lambda point: point[0]))
    return Ramp(points, points[-1][0] - start_s, math.inf)


def _value(points: list[Point], time_s: float) -> float:
    """Just before this time."""
    earlier = [point for point in points if point[0] < time_s]
    times, values = zip(*points[max(len(earlier) - 1, 0) : len(earlier) + 1], strict=True)
    return float(np.interp(time_s, times, values))


def _later(points: list[Point], delay_s: float) -> tuple[Point, ...]:
    return tuple((time_s + delay_s, float(value)) for time_s, value in points)
