"""Waveforms, as numbers and inside a step."""

import numpy as np
import pytest
from simulation import case_of, operations, simulate

from voltloom.engines.cpu import CpuEngine
from voltloom.flow.prepare import prepare
from voltloom.model.components import (
    Exponential,
    PiecewiseLinear,
    Pulse,
    Resistor,
    Sine,
    VoltageSource,
)

TIMES = np.cumsum(np.random.default_rng(1).uniform(0.001, 0.004, 300)) + 0.1
VALUES = np.random.default_rng(2).normal(size=300)
LONG = PiecewiseLinear(list(zip(TIMES.tolist(), VALUES.tolist(), strict=True)))


def after(t, start):
    return np.maximum(t - start, 0)


WAVEFORMS = {
    "sine": (
        Sine(1.0, 2.0, 7.0, delay_s=0.2, damping=3.0, phase_deg=30.0),
        lambda t: 1 + 2 * np.exp(-3 * after(t, 0.2)) * np.sin(np.pi * (14 * after(t, 0.2) + 1 / 6)),
    ),
    "pulse": (
        Pulse(-1.0, 3.0, 0.1, 0.02, 0.04, 0.1, 0.25, count=3),
        lambda t: (
            np.interp(after(t, 0.1) % 0.25, [0, 0.02, 0.12, 0.16], [0, 4, 4, 0]) * (t < 0.8) - 1
        ),
    ),
    "repeating lines": (
        PiecewiseLinear([(0.0, 0.0), (0.1, 2.0), (0.3, 0.0)], repeat_from_s=0.0),
        lambda t: np.interp(t % 0.3, [0, 0.1, 0.3], [0, 2, 0]),
    ),
    "many lines": (LONG, lambda t: np.interp(t, TIMES, VALUES)),
    "exponential": (
        Exponential(1.0, 4.0, 0.1, 0.05, 0.5, 0.1),
        lambda t: 1 + 3 * (np.exp(-after(t, 0.5) / 0.1) - np.exp(-after(t, 0.1) / 0.05)),
    ),
}


def driven_by(waveform, step_s=1e-3):
    source = VoltageSource("V1", "a", "0", waveform)
    return case_of(source, Resistor("R1", "a", "0", 1.0), step_s=step_s, stop_s=1000 * step_s)


@pytest.mark.parametrize("name", WAVEFORMS)
def test_a_source_follows_its_waveform(name):
    waveform, expected = WAVEFORMS[name]
    time, volts = simulate(driven_by(waveform), "v(a)")
    assert volts == pytest.approx(expected(time), abs=1e-11)
    assert [waveform.at(t) for t in time[::50]] == pytest.approx(volts[::50], abs=1e-11)


def test_a_long_list_of_points_costs_less_than_an_operation_for_each():
    assert operations(prepare(driven_by(LONG)).program) < len(TIMES) / 3


def test_a_jump_on_a_step_always_comes_just_after_it():
    square = Pulse(0.0, 1.0, width_s=0.3e-6, period_s=0.7e-6)
    _, volts = simulate(driven_by(square, step_s=0.1e-6), "v(a)")
    assert volts.tolist() == [0, *([1, 1, 1, 0, 0, 0, 0] * 143)[:1000]]


def test_a_sine_keeps_its_phase_after_a_year():
    engine = CpuEngine(prepare(driven_by(Sine(0.0, 1.0, 50.0), step_s=50e-6)).program)
    engine.set("solver.steps", 20_000 * 86_400 * 365)
    volts = engine.record(400)[1:, 0]
    assert volts == pytest.approx(np.sin(2 * np.pi * np.arange(2, 401) / 400), abs=1e-5)


def test_a_decay_never_reaches_the_subnormals():
    for time in np.linspace(0.6, 0.9, 31):
        swing = Sine(0.0, 1.0, 0.0, damping=1000.0, phase_deg=90.0).at(time)
        assert 1e-100 < swing < 1e-30
