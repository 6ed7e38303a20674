"""What the pilot runs choose, judged by the results."""

import numpy as np
import pytest
from simulation import error, netlist, operations, recorded, simulate

from voltloom.engines.engine import DivergenceError
from voltloom.flow.prepare import prepare


def test_a_step_that_is_fine_enough_is_kept(tmp_path):
    case = netlist(tmp_path, "V1 a 0 10\nR1 a b 1k\nC1 b 0 1u\n.tran 1u 1m uic")
    assert prepare(case).every == 1


def test_a_long_ring_keeps_its_phase_by_default(tmp_path):
    case = netlist(tmp_path, "L1 a 0 1m\nC1 a 0 1u ic=1\n.tran 20u 20m uic")
    time, volts = simulate(case, "v(a)")
    exact = np.cos(time / np.sqrt(1e-9))
    assert error(volts, exact) < 3e-3
    assert error(simulate(case, "v(a)", fixed_step=True)[1], exact) > 1


def test_a_pulse_between_two_rows_is_not_missed(tmp_path):
    case = netlist(tmp_path, "I1 0 a PULSE(0 1 13u 1n 1n 0.999u)\nC1 a 0 1u\n.tran 10u 50u uic")
    assert simulate(case, "v(a)")[1][2:] == pytest.approx(1, rel=3e-3)


def test_an_oscillator_that_times_itself_has_the_right_period(tmp_path):
    case = netlist(
        tmp_path,
        """
        V1 a 0 10
        R1 a c 10k
        C1 c 0 100n ic=3
        S1 c 0 c2 0 trigger
        E1 c2 0 c 0 1
        .model trigger SW(Vt=5 Vh=2 Ron=500 Roff=1T)
        .tran 5u 6m uic
        """,
    )
    time, volts = simulate(case, "v(c)")
    rising_s, floor, fast_s = 1e-3 * np.log(7 / 3), 10 / 21, 1e-3 / 21
    phase = time % (rising_s + fast_s * np.log((7 - floor) / (3 - floor)))
    falling = floor + (7 - floor) * np.exp(-(phase - rising_s) / fast_s)
    assert error(volts, np.where(phase < rising_s, 10 - 7 * np.exp(-phase / 1e-3), falling)) < 5e-3


def test_a_bridge_with_no_source_impedance_gets_the_solves_that_it_needs(tmp_path):
    """With two, all four diodes conduct for a step at each zero, and short the source."""
    case = netlist(
        tmp_path,
        """
        V1 a 0 SIN(0 100 50 0 0 0.3)
        D1 a p dp
        D2 0 p dp
        D3 n a dp
        D4 n 0 dp
        L1 p o 100m
        R1 o n 10
        .tran 50u 60m
        """,
    )
    _, source, load = simulate(case, "i(V1)", "i(L1)", fixed_step=True)
    assert np.all(np.abs(source) <= load + 1e-6)


@pytest.mark.parametrize("ohms", [0.01, 10.0, 1e4])
def test_a_diodes_line_is_fitted_where_it_works(tmp_path, ohms):
    case = netlist(tmp_path, f"V1 a 0 SIN(0 5 50)\nD1 a b d0\nR1 b 0 {ohms}\n.tran 100u 20m")
    _, volts, amperes = simulate(case, "v(a,b)", "i(D1)", fixed_step=True)
    on = amperes > 0.3 * amperes.max()
    assert volts[on] == pytest.approx(0.025865 * np.log(amperes[on] / 1e-14), abs=0.008)


def test_a_diode_that_one_line_cannot_fit_keeps_its_curve_by_default(tmp_path):
    case = netlist(tmp_path, "I1 0 a EXP(3u 1 0 1 10 1)\nD1 a 0 d0\n.tran 0.1m 1")
    _, volts, amperes = simulate(case, "v(a)", "i(D1)")
    stray = np.abs(volts - 0.025865 * np.log(amperes / 1e-14))
    # While the current still doubles in a step, the diode may be one chord out.
    assert stray[:3].max() < 0.1
    assert stray[3:].max() < 0.012


def test_a_diode_that_carries_nanoamperes_follows_its_law(tmp_path):
    case = netlist(tmp_path, "V1 a 0 SIN(2 1 50)\nR1 a b 100Meg\nD1 b 0 d0\n.tran 100u 20m")
    _, volts, amperes = simulate(case, "v(b)", "i(R1)")
    assert volts == pytest.approx(0.025865 * np.log(amperes / 1e-14), abs=0.012)


def test_a_pulse_too_short_for_its_run_draws_a_warning(tmp_path, caplog):
    case = netlist(tmp_path, "V1 a 0 PULSE(0 1 1 1p 1p 1p)\nS1 a 0 a2 0 sw\nV2 a2 0 1\n.tran 1 100")
    assert prepare(case).steps < 2e9
    assert "V1 needs a step of" in caplog.text


def test_a_loop_with_no_solution_draws_a_warning(tmp_path, caplog):
    cards = "V1 a 0 PWL(0 -2 1m 2)\nR1 a b 1\nB1 b 0 I=u(v(b))\n.tran 1u 1m"
    prepare(netlist(tmp_path, cards))
    assert "did not converge" in caplog.text


def test_an_unstable_circuit_is_left_to_diverge_in_the_run(tmp_path):
    prepared = prepare(netlist(tmp_path, "R1 a 0 -1\nC1 a 0 1u ic=1\n.tran 0.1u 1m uic"))
    with pytest.raises(DivergenceError, match=r"v\(C1\)"):
        recorded(prepared)


@pytest.mark.parametrize(
    ("control", "start"),
    [("Vg g 0 PULSE(0 1 2 1n)", 1.999), ("Vg g 0 PULSE(0 1 2 1n)", 0), ("Vg g 0 PWL(0 0 4 1)", 0)],
)
def test_a_short_event_in_a_long_run_is_refined(tmp_path, control, start):
    cards = f"""
        V1 a 0 SIN(100 0 1)
        {control}
        S1 a b g 0 tight
        R1 b c 3.99
        L1 c d 0.5m
        C1 d 0 2u
        .model tight SW(Vt=0.5 Ron=10m Roff=1T)
        .tran 100u 2.5 {start} uic
    """
    time, volts = simulate(netlist(tmp_path, cards), "v(d)")
    since, decay = time[20001:20020] - 2, 4000
    turning = np.sqrt(1e9 - decay**2)
    ring = np.cos(turning * since) + decay / turning * np.sin(turning * since)
    assert volts[20001:20020] == pytest.approx(100 - 100 * np.exp(-decay * since) * ring, abs=2)


def test_an_event_beyond_the_pilots_reach_draws_a_warning(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("voltloom.flow.pilot.PILOT_OPERATIONS", 1e5)
    prepare(netlist(tmp_path, "V1 a 0 PULSE(0 1 9 1u)\nR1 a b 1\nC1 b 0 1u\n.tran 10u 10"))
    assert "check the rest" in caplog.text


def test_a_diode_in_an_amplifiers_loop_turns_on_without_a_spike(tmp_path):
    cards = """
        V1 in 0 SIN(0 1 1k)
        R1 in m 10k
        R2 m out 10k
        E1 o 0 0 m 1e5
        D1 o out small
        D2 m o small
        RL out 0 10k
        .model small D(Is=2.5n N=1.75 Rs=0.6)
        .tran 2u 2m
    """
    _, source, volts = simulate(netlist(tmp_path, cards), "v(in)", "v(o)")
    amperes = np.where(source > 0, source, -2 * source) / 10e3
    drop = 1.75 * 0.025865 * np.log1p(amperes / 2.5e-9)
    assert volts == pytest.approx(np.where(source > 0, -drop, drop - source), abs=0.04)


@pytest.mark.parametrize("fixed_step", [False, True])
@pytest.mark.parametrize("breakdown", ["", "BV=40"])
def test_a_reverse_current_flows_where_it_counts(tmp_path, fixed_step, breakdown):
    cards = f"""
        V1 in 0 SIN(0 10 50)
        D1 in o leaky
        R1 o 0 100k
        .model leaky D(Is=30u N=1.3 {breakdown})
        .tran 100u 40m
    """
    _, source, volts = simulate(netlist(tmp_path, cards), "v(in)", "v(o)", fixed_step=fixed_step)
    assert volts[source < -3.5] == pytest.approx(-3, rel=1e-4)
    assert volts == pytest.approx(np.maximum(source, -3), abs=0.12)
    assert volts[0] == pytest.approx(0, abs=1e-9)


def test_a_reverse_current_drains_a_capacitor(tmp_path):
    cards = "D1 0 a leaky\nC1 a 0 10n ic=5\n.model leaky D(Is=1u)\n.tran 100u 40m uic"
    time, volts = simulate(netlist(tmp_path, cards), "v(a)")
    assert volts == pytest.approx(5 - 100 * time, rel=1e-4)


def test_a_reverse_current_that_does_not_count_costs_nothing(tmp_path):
    cards = "V1 a 0 SIN(0 10 50)\nD1 a b dp\nD2 0 b dp\nR1 b 0 10\nR2 a 0 1G\n.tran 100u 40m"
    counts = [
        operations(prepare(netlist(tmp_path, text), fixed_step=True).program)
        for text in (cards, cards.replace("dp", "d0"))
    ]
    assert counts[0] == counts[1]


def test_the_leakage_of_idle_diodes_does_not_shorten_the_step(tmp_path, caplog):
    cards = """
        V1 a 0 SIN(0 1 50)
        S1 a p on 0 sw
        S2 n b on 0 sw
        Von on 0 1
        C1 p n 3m ic=100
        D1 n a dp
        R1 b 0 1k
        .tran 10u 20m uic
    """
    assert prepare(netlist(tmp_path, cards)).every == 1
    assert not caplog.text
