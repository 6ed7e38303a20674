"""What the pilot runs choose, judged by the results."""

import numpy as np
import pytest
from simulation import error, netlist, recorded, simulate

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
