"""A relay's front end: 16 samples a cycle, a replica impedance, and a running Fourier filter.

Samples are whole counts of a converter, and weights are short binary fractions. Every sum is
therefore exact, and what a sample adds is taken out again to the last bit, however long the run.
Three counts fit in one word, which makes the windows a third of the size.
"""

import cmath
import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from voltloom.model.grid.protection.phasors import Phasor
from voltloom.model.grid.terminals import PHASES
from voltloom.program.builder import Builder, Value
from voltloom.program.functions import clamp, floor
from voltloom.program.turns import Clock, Rota, Turn

SAMPLES = 16
"""In a cycle."""

SAMPLE_RADIANS = 2 * math.pi / SAMPLES

_FULL_SCALE = 2.0**16 - 1
_FIELD = 2.0**17
_COSINES = [
    round(4096 * math.cos(k * SAMPLE_RADIANS)) / (4096 * SAMPLES / 2 * 2.0**16)
    for k in range(SAMPLES)
]


class SampleClock(Clock):
    """Times the samples, and gives each its weights."""

    def __init__(self, step: Builder, name: str, hz: float) -> None:
        super().__init__(step, name, SAMPLES * hz)
        self.radians_s = 2 * math.pi * hz
        self._cosines = step.table(f"{name}.cosines", _COSINES)

    def weight(self, harmonic: int) -> Phasor:
        angle = harmonic * self.ticks
        return Phasor(self._cosines.read(angle), self._cosines.read(angle + SAMPLES // 4))

    def samples(self, seconds: float) -> int:
        return round(seconds * self.rate_hz)


class Channel(NamedTuple):
    """Three signals that begin as these peak `phasors`. A peak of `full_scale` will read as 1.

    Its phasors are advanced by `lead` radians: it is as if the signals passed through an R and an
    L, which removes an offset that decays with their time constant.
    """

    phasors: Sequence[complex]
    full_scale: float
    lead: float

    @property
    def memory(self) -> float:
        """The share of the last sample that is taken from each."""
        return math.sin(self.lead) / math.sin(self.lead + SAMPLE_RADIANS)

    def gain(self, harmonic: int = 1) -> complex:
        return 1 - self.memory * cmath.exp(-1j * harmonic * SAMPLE_RADIANS)

    @property
    def counts(self) -> float:
        """For each unit of the signal."""
        return _FULL_SCALE / (self.full_scale * abs(self.gain()))


DIFFERENCE = (math.pi - SAMPLE_RADIANS) / 2
"""The lead of a pure inductance, which takes the whole of the last sample from each."""


class Fourier:
    """A filter for each instance of a rota. It starts as if its channel had always been steady."""

    def __init__(
        self, clock: SampleClock, rota: Rota, name: str, channels: Sequence[Channel]
    ) -> None:
        self._clock, self._rota, self._name, self._channels = clock, rota, name, channels

    def update(
        self, turn: Turn, samples: Sequence[Value], harmonics: Sequence[int] = (1,)
    ) -> list[list[Phasor]]:
        """For each harmonic, the three phasors of the cycle that ends with these samples."""
        name, channels = self._name, self._channels
        memory = turn.setting(f"{name}.memory", (each.memory for each in channels))
        scale = turn.setting(f"{name}.counts", (each.counts for each in channels))
        counts = []
        for k, sample in enumerate(samples):
            last = turn.state(f"{name}.{PHASES[k]}.last", (each[k].real for each in self._lasts))
            last.next = sample
            counts.append(_count(scale * (sample - memory * last)))
        pasts = ([_packed(each) for each in zip(*past, strict=True)] for past in self._pasts)
        leaving = _unpacked(turn.delay(f"{name}.window", _packed(counts), pasts))  # type: ignore[arg-type]
        changes = [new - old for new, old in zip(counts, leaving, strict=True)]
        return [[self._sum(turn, h, *each) for each in enumerate(changes)] for h in harmonics]

    def starts(self, phase: int, harmonic: int = 1) -> list[complex]:
        """What each instance's phasor is at t = 0."""
        weights = [
            complex(_COSINES[angle % SAMPLES], _COSINES[(angle + SAMPLES // 4) % SAMPLES])
            for angle in range(0, harmonic * SAMPLES, harmonic)
        ]
        return [
            sum(map(complex.__mul__, weights, past[phase], strict=True), 0j) for past in self._pasts
        ]

    def _sum(self, turn: Turn, harmonic: int, phase: int, change: Value) -> Phasor:
        name, starts = f"{self._name}.{PHASES[phase]}.{harmonic}", self.starts(phase, harmonic)
        real = turn.state(f"{name}.real", (each.real for each in starts))
        imag = turn.state(f"{name}.imag", (each.imag for each in starts))
        phasor = Phasor(real, imag) + self._clock.weight(harmonic) * change
        real.next, imag.next = phasor.real, phasor.imag
        return phasor

    @cached_property
    def _lasts(self) -> list[list[complex]]:
        """Each channel's phasors, turned back to the sample before its first."""
        waits = (self._clock.radians_s * self._rota.wait_s(k) for k in range(self._rota.count))
        return [
            [phasor * cmath.exp(1j * (wait - SAMPLE_RADIANS)) for phasor in channel.phasors]
            for channel, wait in zip(self._channels, waits, strict=True)
        ]

    @cached_property
    def _pasts(self) -> list[list[list[float]]]:
        """The counts of the cycle before t = 0, by instance, phase and time."""
        turns = [cmath.exp(1j * SAMPLE_RADIANS * (k + 1)) for k in range(SAMPLES)]
        return [
            [[_clipped((last * factor * turn).real) for turn in turns] for last in lasts]
            for channel, lasts in zip(self._channels, self._lasts, strict=True)
            for factor in [channel.counts * channel.gain()]
        ]


def _count(value: Value) -> Value:
    return floor(clamp(value, -_FULL_SCALE, _FULL_SCALE))


def _clipped(value: float) -> float:
    """`_count` of a number, but quicker."""
    return math.floor(min(max(value, -_FULL_SCALE), _FULL_SCALE))


def _packed(counts: Sequence[Value]) -> Value:
    a, b, c = counts
    return a + _FIELD * b + _FIELD**2 * c


def _unpacked(word: Value) -> list[Value]:
    c = floor(word / _FIELD**2 + 0.5)
    rest = word - _FIELD**2 * c
    b = floor(rest / _FIELD + 0.5)
    return [rest - _FIELD * b, b, c]
