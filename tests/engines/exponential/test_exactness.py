"""The exponential method against closed forms."""

import numpy as np
import pytest
from simulation import UIC, case_of, netlist

import voltloom
from voltloom.model.components import (
    Capacitor,
    Exponential,
    PiecewiseLinear,
    Pulse,
    Resistor,
    Sine,
    VoltageSource,
)


def run(case, *probes, method="exponential", **options):
    result = voltloom.run(case, method=method, probes=probes, **options)
    return result.time, *result.values.T


def assert_close(values, expected, tolerance=1e-9):
    assert np.abs(values - expected).max() <= tolerance * np.abs(expected).max()


def lag_of_sine(time, tau_s, radians_s):
    response = 1 / (1 + 1j * radians_s * tau_s)
    return (response * np.exp(1j * radians_s * time)).imag - response.imag * np.exp(-time / tau_s)


@pytest.mark.parametrize("step_s", [1e-7, 3.3e-5, 1e-3, 0.0437, 0.3717])
def test_a_driven_rlc_meets_its_closed_form_at_any_step(tmp_path, step_s):
    case = netlist(tmp_path, "V1 in 0 SIN(0 100 50)\nR1 in a 2\nL1 a out 1m\nC1 out 0 10u")
    time, volts = run(case, "v(out)", step=step_s, stop=5000 * step_s)
    s, pole = 2j * np.pi * 50, np.roots([1e-8, 2e-5, 1])[0]
    forced = 100 / (1e-8 * s**2 + 2e-5 * s + 1)
    free = np.linalg.solve([[1, 0], [pole.real, -pole.imag]], [-forced.imag, -(s * forced).imag])
    expected = (forced * np.exp(s * time)).imag + (complex(*free) * np.exp(pole * time)).real
    assert_close(volts, expected)


@pytest.mark.parametrize(
    ("cards", "probe", "gain"),
    [
        ("R1 in out 1k\nC1 out 0 0.4u\nC2 out 0 0.6u\nC3 in 0 1u", "v(out)", 1.0),
        ("L1 in a 0.3\nL2 a out 0.7\nR1 out 0 1k", "v(out)", 1.0),
        ("L1 in a 0.3\nL2 a out 0.7\nR1 out 0 1k\nR2 a 0 1e18", "v(out)", 1.0),
        ("R1 in a 1u\nC1 a 0 1p\nE1 b 0 a 0 1e6\nR2 b out 1k\nC2 out 0 1u", "v(out)", 1e6),
        ("R1 in out 1k\nC1 out 0 0.5u\nR2 out b 1n\nC2 b 0 0.5u", "v(b)", 1.0),
    ],
    ids=["capacitor loops", "cut-set", "nearly a cut-set", "stiff, with gain", "nearly a loop"],
)
def test_dependent_stores_need_no_help(tmp_path, cards, probe, gain):
    time, volts = run(netlist(tmp_path, f"V1 in 0 SIN(0 1 50)\n{cards}\n.tran 0.1m 0.2"), probe)
    # A nanohm beside a kilohm leaves the conductances twelve digits apart.
    tolerance = 1e-3 if "1n" in cards else 1e-9
    assert_close(volts, gain * lag_of_sine(time, 1e-3, 100 * np.pi), tolerance)


def test_a_capacitor_across_a_source_carries_its_derivative(tmp_path):
    time, amperes = run(netlist(tmp_path, "V1 a 0 SIN(0 1 50)\nC1 a 0 1m\n.tran 1m 0.1"), "i(C1)")
    assert_close(amperes[1:], 0.1 * np.pi * np.cos(100 * np.pi * time[1:]))


@pytest.mark.parametrize("step_s", [1e-7, 1e-5, 1e-4])
@pytest.mark.parametrize(
    ("more", "tolerance"), [("C1 a 0 10u ic=5", 1e-9), ("C1 a 0 4u ic=5\nC2 a 0 6u ic=5", 1e-8)]
)
def test_a_lossless_lc_keeps_its_energy(tmp_path, step_s, more, tolerance):
    case = netlist(tmp_path, f"L1 a 0 1m\n{more}\n.tran 1u 1m uic")
    _, volts, amperes = run(case, "v(a)", "i(L1)", step=step_s, stop=1e6 * step_s, every=1000)
    assert_close(1e-5 * volts**2 + 1e-3 * amperes**2, np.array(25e-5), tolerance)


@pytest.mark.parametrize("duty", [0.137, 0.5, 0.8123])
def test_a_buck_follows_its_duty_with_ten_steps_in_a_period(tmp_path, duty):
    cards = f"""
        V1 in 0 48
        Vg g 0 PULSE(0 1 0.13u 1n 1n {duty * 1e-5 - 1e-9} 10u)
        S1 in x g 0 high
        S2 x 0 0 g low
        L1 x out 100u
        C1 out 0 100u
        R1 out 0 2
        .model high SW(Ron=1u Vt=0.5)
        .model low SW(Ron=1u Vt=-0.5)
        """
    _, volts = run(netlist(tmp_path, cards), "v(out)", step="1us", stop="10ms")
    assert volts[-100:].mean() == pytest.approx(48 * duty, rel=1e-5)


@pytest.mark.parametrize(
    "waveform",
    [
        Sine(1.0, 2.0, 700.0, 1.23e-3, 300.0, 40.0),
        Pulse(-1.0, 2.0, 0.37e-3, 0.11e-3, 0.05e-3, 0.4e-3, 0.93e-3, 5),
        Pulse(0.0, 1.0, -0.21e-3, 0.31e-3, 0.5e-3, 0.2e-3, 0.73e-3),
        Pulse(0.0, 1.0, 1e-3, 0.0, 0.0, 0.5e-3, 1e-3),
        PiecewiseLinear([(1e-4, 1.0), (7.7e-4, -2.0), (1.3e-3, 0.5)], 3.3e-4, 0.211e-3),
        Exponential(1.0, 3.0, 0.51e-3, 1e-3, 4.02e-3, 2e-3),
    ],
    ids=lambda waveform: type(waveform).__name__,
)
def test_sources_are_followed_exactly_between_the_rows(waveform):
    parts = VoltageSource("V1", "in", "0", waveform), Resistor("R1", "in", "out", 1e3)
    case = case_of(*parts, Capacitor("C1", "out", "0", 1e-6), start=UIC, stop_s=0.01)
    time, driven, coarse = run(case, "v(in)", "v(out)", step=2.5e-4)
    assert_close(driven, np.array([waveform.at(each) for each in time]))
    assert_close(coarse, run(case, "v(out)", step=1e-6, every=250)[1])


@pytest.mark.parametrize("width_s", [1e-6, 1e-9, 1e-11])
def test_a_pulse_far_shorter_than_a_step_delivers_its_charge(tmp_path, width_s):
    cards = f"""
        V1 in 0 1
        Vg g 0 PULSE(0 1 0.3337m {width_s / 10} {width_s / 10} {0.9 * width_s} 1)
        S1 in out g 0 gate
        C1 out 0 {width_s}
        .model gate SW(Ron=1 Roff=1e20 Vt=0.5)
        .tran 1m 3m uic
        """
    _, volts = run(netlist(tmp_path, cards), "v(out)", step="1ms")
    assert volts[-1] == pytest.approx(1 - np.exp(-1), rel=1e-3)


def test_a_threshold_that_a_sine_only_grazes_between_rows_is_found(tmp_path):
    cards = """
        Vs s 0 SIN(0 1 1k 0 0 17)
        V1 in 0 1
        S1 in out s 0 gate
        C1 out 0 1
        .model gate SW(Ron=1 Vt=0.9999)
        .tran 10m 0.1 uic
        """
    _, volts = run(netlist(tmp_path, cards), "v(out)", step="10ms")
    assert volts[-1] == pytest.approx(1 - np.exp(-0.1 * np.arccos(0.9999) / np.pi), rel=1e-3)


def test_a_diode_stops_a_ringing_that_is_faster_than_the_step(tmp_path):
    cards = "V1 in 0 PULSE(0 1k 1.3u)\nD1 in a d0\nL1 a out 1u\nC1 out 0 10n\n.tran 1n 100u"
    _, volts = run(netlist(tmp_path, cards), "v(out)", step="10us")
    assert volts[-1] == pytest.approx(2000, rel=2e-3)


@pytest.mark.parametrize("ohms", [1e-3, 1e-9])
def test_charge_is_conserved_when_capacitors_are_joined(tmp_path, ohms):
    cards = f"""
        C1 a 0 1u ic=10
        C2 b 0 3u ic=2
        Vg g 0 PULSE(0 1 0.25m)
        S1 a b g 0 gate
        .model gate SW(Ron={ohms} Roff=1e18 Vt=0.5)
        .tran 0.1m 1m uic
        """
    _, first, second = run(netlist(tmp_path, cards), "v(a)", "v(b)")
    assert (first[-1], second[-1]) == pytest.approx((4.0, 4.0), rel=1e-9)


def test_flux_is_conserved_when_inductors_are_put_in_series(tmp_path):
    cards = """
        L1 0 a 1m ic=10
        L2 a 0 3m ic=2
        Vg g 0 PULSE(1 0 0.25m)
        S1 a 0 g 0 gate
        .model gate SW(Ron=1n Vt=0.5)
        .tran 0.1m 1m uic
        """
    _, first, second = run(netlist(tmp_path, cards), "i(L1)", "i(L2)")
    assert (first[-1], second[-1]) == pytest.approx((4.0, 4.0), rel=1e-6)


def test_windings_with_no_leakage_hand_their_current_over(tmp_path):
    cards = """
        V1 in 0 100
        Vg g 0 PULSE(1 0 10u 1n)
        L1 in x 1m
        L2 0 y 4m
        K1 L1 L2 1
        S1 x 0 g 0 gate
        D1 y out d0
        V2 out 0 100
        .model gate SW(Ron=1u Vt=0.5)
        .tran 1u 40u uic
        """
    time, amperes = run(netlist(tmp_path, cards), "i(L2)")
    expected = np.where(time > 10.5e-6, np.maximum(0.5 - 100.8 / 4e-3 * (time - 1e-5), 0), 0)
    assert_close(amperes, expected, 2e-3)


def test_the_published_variant_holds_its_inputs_and_so_is_first_order(tmp_path):
    case = netlist(tmp_path, "V1 in 0 SIN(0 1 50)\nR1 in out 1k\nC1 out 0 1u\n.tran 1m 40m")
    time, volts = run(case, "v(out)", method="exponential-published", step=1e-4)
    decay, expected = np.exp(-0.1), [0.0]
    for held in np.sin(100 * np.pi * time[:-1]):
        expected.append(decay * expected[-1] + (1 - decay) * held)
    assert_close(volts, np.array(expected))


def test_the_published_variant_interpolates_several_switchings_in_one_step(tmp_path):
    cards = """
        Vr ramp 0 PWL(0 0 1 1)
        V1 in 0 1
        S1 in a ramp 0 early
        S2 a out 0 ramp late
        C1 out 0 1k
        .model early SW(Ron=0.5 Vt=0.32)
        .model late SW(Ron=0.5 Vt=-0.37)
        .tran 0.1 0.5 uic
        """
    _, volts = run(netlist(tmp_path, cards), "v(out)", method="exponential-published", step=0.1)
    assert volts[-1] == pytest.approx(0.05 / 1e3, rel=1e-3)


def test_capacitors_on_ideal_windings_share_their_charge_and_do_not_ring(tmp_path):
    cards = "L1 a 0 1m\nC1 a 0 1u ic=10\nL2 b 0 4m\nC2 b 0 1u\nK1 L1 L2 1\n.tran 1u 1m uic"
    time, first, second = run(netlist(tmp_path, cards), "v(a)", "v(b)")
    expected = 2 * np.cos(time / np.sqrt(1e-3 * 5e-6))
    assert_close(np.array([first, second / 2])[:, 1:], expected[1:], 1e-5)
