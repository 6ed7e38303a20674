"""The three ways to start."""

import numpy as np
import pytest
from simulation import case_of, netlist, simulate

from voltloom.model import SteadyState
from voltloom.model.components import (
    Capacitor,
    Diode,
    Inductor,
    LosslessLine,
    Resistor,
    Sine,
    Switch,
    SwitchModel,
    VoltageSource,
)
from voltloom.program.errors import InputError


def test_a_circuit_rests_at_its_operating_point(tmp_path):
    case = netlist(
        tmp_path,
        """
        V1 a 0 10
        S1 a b a 0 sw
        D1 b c dp
        L1 c d 1m
        T1 d 0 e 0 Z0=50 TD=3.5u
        C1 e 0 1u
        R1 e 0 10
        .tran 1u 100u
        """,
    )
    _, volts, amperes = simulate(case, "v(e)", "i(L1)")
    assert volts[0] == pytest.approx(9.345, abs=0.02)
    assert volts == pytest.approx(volts[0], rel=1e-9)
    assert amperes == pytest.approx(volts[0] / 10, rel=1e-9)


def test_initial_voltages_hold_while_the_operating_point_is_found(tmp_path):
    case = netlist(tmp_path, "V1 a 0 10\nR1 a b 1k\nC1 b 0 1u\n.ic v(b)=4 v(a)=3\n.tran 10u 2m")
    time, source, volts = simulate(case, "v(a)", "v(b)")
    assert source == pytest.approx(10)
    assert volts == pytest.approx(10 - 6 * np.exp(-time / 1e-3), rel=1e-4)


def test_a_node_between_capacitors_starts_uncharged(tmp_path):
    case = netlist(tmp_path, "V1 a 0 12\nC1 a b 1n\nC2 b 0 3n\n.tran 1u 5u")
    assert simulate(case, "v(b)")[1] == pytest.approx(3)


def test_a_constant_power_load_starts_on_its_upper_branch(tmp_path):
    case = netlist(tmp_path, "V1 a 0 100\nR1 a b 1\nB1 b 0 I=900/v(b)\n.tran 1u 5u")
    assert simulate(case, "v(b)")[1] == pytest.approx(90)


def test_given_conditions_are_the_first_row(tmp_path):
    case = netlist(
        tmp_path,
        """
        V1 a 0 10
        R1 a b 1k
        C1 b 0 1u
        C2 c 0 1u
        R2 c 0 1k
        L1 d 0 1m ic=2
        D1 0 d dp
        .ic v(c)=5
        .tran 1u 10u uic
        """,
    )
    _, *columns = simulate(case, "v(b)", "v(c)", "i(L1)", "i(R1)", "i(D1)")
    first = [column[0] for column in columns]
    assert first[:3] == [0, 5, 2]
    assert first[3:] == pytest.approx([0.01, 2])


def test_conditions_that_cannot_hold_keep_charge_and_flux(tmp_path):
    case = netlist(
        tmp_path,
        """
        C1 a 0 1u ic=8
        C2 a 0 3u ic=0
        L1 b 0 1m ic=4
        L2 0 b 3m ic=0
        .tran 1u 10u uic
        """,
    )
    _, volts, amperes, *rates = simulate(case, "v(a)", "i(L1)", "i(C1)", "v(b)")
    assert volts == pytest.approx(2)
    assert amperes == pytest.approx(1)
    assert np.abs(rates).max() < 1e-6


@pytest.mark.parametrize("step_s", [50e-6, 2e-3])
def test_a_steady_state_meets_its_phasors_at_any_step(step_s):
    case = case_of(
        VoltageSource("V1", "a", "0", Sine(20.0, 100.0, 60.0, phase_deg=25.0)),
        VoltageSource("Vg", "g", "0", 1.0),
        Switch("S1", "a", "b", "g", "0", SwitchModel(on_ohms=0.5, threshold=0.5)),
        Inductor("L1", "b", "c", 0.1),
        Capacitor("C1", "c", "0", 50e-6),
        Resistor("R1", "c", "0", 1e3),
        stop_s=0.2,
        start=SteadyState(60.0),
    )
    time, volts = simulate(case, "v(c)", step_s=step_s)
    s = 2j * np.pi * 60
    gain = 1 / (1 + (0.5 + 0.1 * s) * (1e-3 + 50e-6 * s))
    expected = 20 / 1.0005 + (100 * gain * np.exp(s * time + 1j * np.radians(25))).imag
    assert volts == pytest.approx(expected, abs=1e-8)


def test_a_line_in_steady_state_is_already_full_of_waves():
    case = case_of(
        VoltageSource("V1", "a", "0", Sine(0.0, 1.0, 50.0)),
        LosslessLine("T1", "a", "0", "b", "0", 300.0, 1.23e-3),
        Resistor("R1", "b", "0", 1e6),
        stop_s=0.1,
        start=SteadyState(50.0),
    )
    _, volts = simulate(case, "v(b)", step_s=1e-4)
    assert volts[200:] == pytest.approx(volts[:-200], abs=1e-11)
    assert volts.max() == pytest.approx(1 / np.cos(2 * np.pi * 50 * 1.23e-3), rel=1e-3)


def test_a_diode_has_no_sinusoidal_steady_state():
    parts = VoltageSource("V1", "a", "0", Sine(0.0, 1.0, 50.0)), Diode("D1", "a", "0")
    with pytest.raises(InputError, match=r"D1\S* is not linear"):
        simulate(case_of(parts, step_s=1e-4, stop_s=0.1, start=SteadyState(50.0)))


@pytest.mark.parametrize("ohms", [1.0, 1e-3, 1e-5])
def test_given_conditions_hold_however_fast_they_decay(tmp_path, ohms):
    cards = f"""
        V1 in 0 10
        R1 in a {ohms}
        C1 a 0 100u ic=2
        L1 b 0 {ohms}m ic=3
        R2 b 0 100
        C2 in c 1u
        C3 c 0 4u
        .tran 1m 10m uic
    """
    _, *rows = simulate(netlist(tmp_path, cards), "v(a)", "i(R1)", "i(L1)", "v(b)", "v(c)")
    assert [row[0] for row in rows] == pytest.approx([2, 8 / ohms, 3, -300, 2], rel=1e-4)
