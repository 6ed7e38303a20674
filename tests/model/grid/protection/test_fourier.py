import cmath
import math

import numpy as np

from voltloom.engines.cpu import CpuEngine
from voltloom.model.grid.protection.fourier import Channel, Fourier, SampleClock
from voltloom.model.grid.protection.phasors import LAG
from voltloom.program import Builder, gate, less, optimise
from voltloom.program.elementary import cos_turns, exp
from voltloom.program.turns import Rota

STEP_S = 25e-6


def filtered(wave, rows, every, *, start=0j, lead=1.2):
    """The fundamental of each phase of `wave(time, phase)`, with a full scale of 4."""
    step = Builder(STEP_S)
    count = step.state("count")
    count.next = count + 1.0
    clock = SampleClock(step, "clock", 60.0)
    rota = Rota(clock, "rota", 1)
    fourier = Fourier(clock, rota, "filter", [Channel([start * LAG**k for k in range(3)], 4, lead)])
    (turn,) = rota
    (phasors,) = fourier.update(turn, [wave(count * STEP_S, phase) for phase in range(3)])
    for phase, phasor in enumerate(phasors):
        for part in ("real", "imag"):
            kept = turn.state(f"{part}{phase}")
            kept.next = getattr(phasor, part)
            step.output(f"out.{part}{phase}", kept.of(0))
    values = CpuEngine(optimise(step.build())).record(rows, every)
    return 4 * (values[:, ::2] + 1j * values[:, 1::2])


def sine(time, phase, harmonic=1):
    return cos_turns(harmonic * (60 * time - phase / 3))


def test_it_starts_steady_and_is_advanced_by_its_lead():
    phasors = filtered(sine, 200, 10, start=1.0)
    expected = [cmath.rect(1, 1.2) * LAG**k for k in range(3)]
    assert abs(phasors - expected).max() < 0.01


def test_it_rejects_harmonics():
    phasors = filtered(lambda t, k: sum(0.2 * sine(t, k, h) for h in (2, 3, 5)), 100, 40)
    assert abs(phasors[20:]).max() < 0.015


def test_it_removes_an_offset_that_decays_as_its_replica_would():
    """The lead is the replica's angle, less half a sample."""
    lead = math.atan(10) - math.pi / 16
    phasors = filtered(lambda t, _: exp(-t * 2 * math.pi * 60 / 10), 100, 40, lead=lead)
    assert abs(phasors[20:]).max() < 0.003


def test_its_sums_come_back_to_exactly_nothing_after_a_long_run():
    def wave(time, phase):
        return gate(9 * cos_turns(61.7 * time - phase / 3), less(time, 59.0))

    phasors = filtered(wave, 60, 40_000)
    assert abs(phasors[:58]).min() > 3
    assert np.array_equal(phasors[-1], np.zeros(3))
