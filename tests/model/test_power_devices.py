"""Semiconductors, modulators, controllers and saturation against closed forms, by both methods."""

import numpy as np
import pytest
from simulation import UIC, case_of

import voltloom
from voltloom.model.components import (
    Capacitor,
    CurrentSource,
    Igbt,
    Inductor,
    MosChannel,
    Mosfet,
    NonlinearCapacitor,
    PiecewiseLinear,
    Pulse,
    PwmModulator,
    Resistor,
    SampledController,
    SaturableInductor,
    Segment,
    Sine,
    Thyristor,
    Vccs,
    VoltageSource,
)
from voltloom.model.controls import delay, integrator
from voltloom.program.errors import InputError


@pytest.fixture(params=["nodal", "exponential"])
def run(request):
    """The times, then each probe's values."""

    def run(case, *probes, **options):
        result = voltloom.run(case, method=request.param, probes=probes, **options)
        return result.time, *result.values.T

    return run


def ramp(low, high):
    return PiecewiseLinear([(0.0, low), (1.0, high)])


def fired_at(degrees, *load, **ratings):
    return case_of(
        VoltageSource("V1", "a", "0", Sine(0, 100.0, 50.0)),
        VoltageSource("Vg", "g", "0", Pulse(0, 1, degrees / 360 / 50, 0, 0, 0.4e-3, 0.02)),
        Thyristor("T1", "a", "k", "g", on_ohms=1e-4, **ratings),
        *load,
        step_s=1e-5,
        stop_s=0.04,
    )


def test_a_thyristor_conducts_past_the_voltage_zero_until_its_current_ends(run):
    case = fired_at(45.09, Inductor("L1", "k", "0", 0.1), knee_v=0.0)
    time, amperes = run(case, "i(T1)")
    angle, firing = 100 * np.pi * (time % 0.02), np.radians(45.09)
    expected = np.maximum(np.cos(firing) - np.cos(angle), 0) * 100 / (10 * np.pi)
    assert amperes == pytest.approx(expected, abs=0.01)


def test_a_thyristor_drops_out_at_its_holding_current(run):
    case = fired_at(90, Resistor("R1", "k", "0", 10.0), knee_v=2.0, holding_a=4.8)
    time, amperes = run(case, "i(T1)")
    assert amperes.max() == pytest.approx(9.8, rel=1e-3)
    assert time[amperes > 0.1][-1] == pytest.approx(0.02 + 150 / 360 / 50, abs=2e-5)


@pytest.mark.parametrize(
    ("degrees", "on_ohms", "off_ohms"), [(30, 1e-2, 1e7), (0, 1e-6, 1e9), (60, 1e-6, 1e9)]
)
def test_a_bridge_of_ideal_thyristors_starts_from_its_leakage(degrees, on_ohms, off_ohms):
    """Until a second one is fired, the load floats, and rounding blurs its voltage."""
    parts = [Inductor("Ld", "p", "q", 0.1), Resistor("R1", "q", "n", 5.0)]
    device = {"knee_v": 0.0, "on_ohms": on_ohms, "off_ohms": off_ohms}
    for n, phase in enumerate("abc"):
        mains = Sine(0, 1e3, 50, phase_deg=-120 * n)
        parts += [VoltageSource(f"V{phase}", f"s{phase}", "0", mains)]
        parts += [Inductor(f"L{phase}", f"s{phase}", phase, 1e-3)]
        for side, ends in enumerate([(phase, "p"), ("n", phase)]):
            gate, delay_s = f"g{phase}{side}", (30 + degrees + 120 * n + 180 * side) % 360 / 18e3
            parts += [VoltageSource(f"V{gate}", gate, "0", Pulse(0, 1, delay_s, 0, 0, 5e-3, 0.02))]
            parts += [Thyristor(f"T{phase}{side}", *ends, gate, **device)]
    result = voltloom.run(case_of(*parts, start=UIC), step="1us", stop="150ms", probes=["i(Ld)"])
    volts = 3e3 * np.sqrt(3) / np.pi * np.cos(np.radians(degrees))
    expected = volts / (5.0 + 2 * on_ohms + 6 * 50 * 1e-3)
    assert result["i(Ld)"][-10_000:].mean() == pytest.approx(expected, rel=0.01)


def test_a_thyristor_ignores_its_gate_in_reverse(run):
    _, amperes = run(fired_at(270, Resistor("R1", "k", "0", 10.0)), "i(T1)")
    assert abs(amperes).max() < 2e-5


@pytest.mark.parametrize(
    ("kind", "options", "gate", "law"),
    [
        (Mosfet, {}, 0.0, lambda v: np.minimum(v + 0.8, 0) / 0.01),
        (Mosfet, {}, 1.0, lambda v: v / 0.1 + np.minimum(v + 0.8, 0) / 0.01),
        (Igbt, {"diode": Segment(2.0, 0.5)}, 0.0, lambda v: np.minimum(v + 2, 0) / 0.5),
        (Igbt, {"diode": None, "knee_v": 1.5}, 1.0, lambda v: np.maximum(v - 1.5, 0) / 0.1),
    ],
)
def test_output_characteristics(run, kind, options, gate, law):
    case = case_of(
        VoltageSource("V1", "a", "0", ramp(-3.0, 3.0)),
        VoltageSource("Vg", "g", "0", gate),
        kind("Q1", "a", "0", "g", on_ohms=0.1, **options),
        step_s=0.013,
        stop_s=1.0,
    )
    _, volts, amperes = run(case, "v(a)", "i(Q1)")
    assert amperes == pytest.approx(law(volts), abs=1e-5)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_channel_follows_the_square_law(run, sign):
    case = case_of(
        VoltageSource("Vd", "d", "0", ramp(-2.0 * sign, 12.0 * sign)),
        VoltageSource("Vg", "g", "0", 10.0 * sign),
        MosChannel("M1", "d", "0", "g", 3.0 * sign, 2.0, p_type=sign < 0),
        step_s=0.013,
        stop_s=1.0,
    )
    _, volts, amperes = run(case, "v(d)", "i(M1)")
    linear_v = np.minimum(sign * volts, 7.0)
    assert sign * amperes == pytest.approx(2.0 * (7 - linear_v / 2) * linear_v, abs=0.5)


def modulated(duty, **options):
    return case_of(
        VoltageSource("Vd", "duty", "0", duty),
        PwmModulator("pwm", "duty", "high", "low", 1e3, **options),
        step_s=1e-6,
        stop_s=2e-3,
    )


@pytest.mark.parametrize(
    ("options", "rise", "fall"),
    [
        ({}, 850, 150),
        ({"carrier": "sawtooth"}, 0, 300),
        ({"phase_deg": 90, "span": (-0.3, 1.7)}, 100, 400),
    ],
)
def test_each_output_waits_for_the_dead_time(run, options, rise, fall):
    case = modulated(0.3, dead_s=40e-6, **options)
    time, high, low = run(case, "v(high)", "v(low)", step=0.7e-6)
    for output, on, off in (high, rise + 40, fall), (low, fall + 40, rise):
        edges, microseconds = np.diff(np.round(output)), time[1:] * 1e6 % 1000
        assert microseconds[edges > 0] == pytest.approx(on + 0.35, abs=0.4)
        assert microseconds[edges < 0] == pytest.approx(off + 0.35, abs=0.4)
        assert np.count_nonzero(edges) >= 3
    assert not (np.round(high) * np.round(low)).any()


@pytest.mark.parametrize(("duty", "means"), [(0, (0, 1)), (1, (1, 0)), (0.03, (0, 0.93))])
def test_pulses_shorter_than_the_dead_time_are_dropped(run, duty, means):
    _, high, low = run(modulated(duty, dead_s=40e-6), "v(high)", "v(low)", step=1e-6)
    assert (high[1:].mean(), low[1:].mean()) == pytest.approx(means, abs=1.1e-3)
    assert high.max() == means[0]


def test_a_controller_runs_its_blocks_once_for_each_sample(run):
    def law(now):
        return now.v("in"), delay(now.v("in"), 0.2), integrator(now.v("in"), 10.0)

    case = case_of(
        VoltageSource("V1", "in", "0", ramp(0.0, 1.0)),
        SampledController("C", {"held": -1.0, "late": 0.0, "sum": 0.0}, 0.1, law),
        step_s=0.025,
        stop_s=1.0,
    )
    _, held, late, total = (each[2::4] for each in run(case, "v(held)", "v(late)", "v(sum)"))
    samples = np.arange(10) / 10
    assert held == pytest.approx([-1.0, *samples[1:]])
    assert late == pytest.approx(np.maximum(samples - 0.2, 0))
    assert total == pytest.approx(np.cumsum(samples))


def test_a_controller_is_on_time_between_rows(run):
    """Deadbeat control of a capacitor's voltage is exact only if every sample is."""
    case = case_of(
        SampledController("C", {"drive": 0.0}, 3e-4, lambda now: (5 - now.v("out")) / 0.3),
        Vccs("G1", "0", "out", "drive", "0", 1e-3),
        Capacitor("C1", "out", "0", 1e-6),
        step_s=1e-3,
        stop_s=5e-3,
        start=UIC,
    )
    assert run(case, "v(out)")[1][1:] == pytest.approx(5.0, rel=1e-2)


def test_a_step_longer_than_the_sampling_period_is_refused():
    control = SampledController("C", {"out": 0.0}, 1e-3, lambda now: now.time)
    with pytest.raises(InputError, match=r"C: it samples every 0\.001 s"):
        voltloom.run(case_of(control, step_s=2e-3, stop_s=1.0), method="nodal", step=2e-3)


def test_an_inductor_saturates_both_ways_from_its_initial_current(run):
    amperes, webers = [-5.0, -1.0, 1.0, 5.0], [-1.2, -1.0, 1.0, 1.2]
    case = case_of(
        VoltageSource("V1", "a", "0", -2.2),
        SaturableInductor("L1", "a", "0", [(1.0, 1.0), (5.0, 1.2)], ic=3.0),
        step_s=0.013,
        stop_s=1.0,
        start=UIC,
    )
    time, current = run(case, "i(L1)")
    assert current == pytest.approx(np.interp(1.1 - 2.2 * time, webers, amperes), abs=1e-6)


def test_saturable_inductors_in_series_start_at_the_operating_point(run):
    case = case_of(
        VoltageSource("V1", "a", "0", 6.0),
        SaturableInductor("L1", "a", "b", [(1.0, 1.0), (5.0, 1.2)], series_ohms=2.0),
        SaturableInductor("L2", "b", "0", [(2.0, 1.0), (5.0, 1.2)]),
        step_s=0.1,
        stop_s=1.0,
    )
    assert run(case, "i(L2)")[1] == pytest.approx(3.0)


def test_a_capacitor_follows_its_charge(run):
    volts, coulombs = [-1.0, 0.0, 2.0, 20.0], [-3.0, 0.0, 0.4, 1.0]
    case = case_of(
        CurrentSource("I1", "0", "a", 1.0),
        NonlinearCapacitor("C1", "a", "0", list(zip(volts, coulombs, strict=True))),
        step_s=0.013,
        stop_s=0.9,
        start=UIC,
    )
    time, voltage = run(case, "v(a)")
    assert voltage == pytest.approx(np.interp(time, coulombs, volts), abs=1e-6)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Mosfet("Q1", "a", "0", "g", on_ohms=0.0), "Q1: on_ohms must be positive"),
        (lambda: Igbt("Q1", "a", "0", "g", knee_v=-1.0), "knee_v cannot be negative"),
        (lambda: Thyristor("T1", "a", "0", "g", holding_a=-1.0), "holding_a cannot be negative"),
        (lambda: PwmModulator("P", "d", "h", "l", 1e3, dead_s=5e-4), "half a period"),
        (lambda: PwmModulator("P", "d", "h", "l", 1e3, carrier="sine"), "triangle or a sawtooth"),
        (lambda: SaturableInductor("L1", "a", "0", [(1, 1), (2, 1)]), "must rise"),
        (lambda: SaturableInductor("L1", "a", "0", [(0, 0)]), "besides the origin"),
        (lambda: SampledController("C", {}, 0.0, lambda now: 0.0), "must be positive"),
    ],
)
def test_unphysical_parameters_are_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
