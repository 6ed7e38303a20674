"""Sources that a coarse step would miss: resolved by default, and named at a fixed step."""

import numpy as np
import pytest
from simulation import error, netlist, simulate

from voltloom.flow.cases import load_case
from voltloom.flow.prepare import prepare

FILTER = "R1 in out 1k\nC1 out 0 1u\n.tran 100u 10m uic"


@pytest.mark.parametrize(
    ("formula", "mean"),
    [
        ("(time*20k-floor(time*20k))<0.3 ? 12 : 0", 3.6),
        ("sin(2*pi*80k*time)>0.5 ? 12 : 0", 4.0),
        ("(time*40k-floor(time*40k))>0.999 ? 1000 : 0", 1.0),
        ("v(level)>2/pi*asin(sin(2*pi*40k*time)) ? 10 : 0", 6.5),
        ("10*sin(2*pi*40k*time+v(level))^2", 5.0),
    ],
)
def test_a_formula_that_repeats_with_the_rows_is_not_aliased(tmp_path, formula, mean):
    case = netlist(tmp_path, f"V1 level 0 0.3\nB1 in 0 V={formula}\n{FILTER}")
    time, volts = simulate(case, "v(out)")
    assert error(volts, mean * (1 - np.exp(-time / 1e-3))) < 0.025


def test_a_formula_that_gates_a_switch_sets_its_duty(tmp_path):
    cards = """
        V1 dc 0 48
        B1 g 0 V=sin(2*pi*50k*time)>0.5 ? 1 : 0
        S1 dc sw g 0 sw
        D1 0 sw ideal
        L1 sw out 100u
        C1 out 0 100u
        R1 out 0 5
        .model ideal D(Vfwd=0 Ron=10m)
        .tran 100u 10m
    """
    assert simulate(netlist(tmp_path, cards), "v(out)")[1][-1] == pytest.approx(15.97, rel=5e-3)


@pytest.mark.parametrize(
    "surge",
    [
        "(time>1.03m && time<1.0301m ? 100k : 0)",
        "table(time, 0,0, 1.03m,0, 1.0301m,100k, 1.0302m,0)",
        "100k/sqrt(pi)*exp(-min(((time-1.03m)/0.1u)^2, 100))",
    ],
)
def test_a_formulas_single_pulse_between_rows_is_not_missed(tmp_path, surge):
    time, volts = simulate(netlist(tmp_path, f"B1 in 0 V={surge}\n{FILTER}"), "v(out)")
    assert volts[11:] == pytest.approx(10 * np.exp(-(time[11:] - 1.03e-3) / 1e-3), rel=0.01)


@pytest.mark.parametrize("formula", ["time*100", "sin(2*pi*50*time)", "1-exp(-time/5m)"])
def test_a_slow_formula_needs_no_finer_step(tmp_path, formula):
    cards = f"B1 in 0 V={formula}\nR1 in out 1k\nC1 out 0 10u\n.tran 20u 40m"
    assert prepare(netlist(tmp_path, cards)).every == 1


@pytest.mark.parametrize(
    ("source", "needed"),
    [
        ("V1 in 0 PWL(0 0 1u 10 15u 10 16u 0 50u 0) r=0", "2e-06"),
        ("V1 in 0 PWL(0 0 1.03m 0 1.031m 1k 1.037m 1k 1.038m 0)", "1e-06"),
        ("I1 0 in EXP(0 1k 1.01m 1u 1.012m 10u)", "1.5e-06"),
        ("V1 in 0 PULSE(0 1 0 1u 1u 159u 1m)", "2e-05"),
        ("V1 in 0 SIN(0 1 5k)", "2.5e-05"),
        ("B1 in 0 V=time>1m && time<1.08m ? 1 : 0", "6.25e-06"),
        ("B1 in 0 V=time<8u ? 1k : 0", "1e-06"),
        ("B1 in 0 V=sin(2*pi*10k*time)", "6.25e-06"),
    ],
)
def test_a_fixed_step_that_is_too_long_draws_a_warning(tmp_path, caplog, source, needed):
    case = netlist(tmp_path, f"{source}\n{FILTER}")
    prepare(case, fixed_step=True)
    assert f"case.cir:2: warning: {source[:2]} has a pulse" in caplog.text
    assert f"needs {needed} s or less" in caplog.text
    caplog.clear()
    prepare(case, step_s=float(needed))
    assert not caplog.text


@pytest.mark.parametrize(
    "source",
    [
        "V1 in 0 PULSE(0 1 0 1n 1n 199.999u 500u)",
        "V1 in 0 PULSE(0 1 1.03m 1n)",
        "V1 in 0 PWL(0 0 1m 0 1.001m 1 1.002m 3 1.003m 4)",
        "B1 in 0 V=time>1.03m ? 1 : 0",
        "B1 in 0 V=sin(2*pi*200*time-0.3)+cos(2*pi*200*time)",
    ],
)
def test_an_edge_a_slow_wave_or_a_pulse_of_whole_steps_draws_none(tmp_path, caplog, source):
    prepare(netlist(tmp_path, f"{source}\n{FILTER}"), fixed_step=True)
    assert not caplog.text


@pytest.mark.parametrize("name", ["rlc", "rectifier", "buck", "line", "inrush"])
def test_the_examples_are_resolved_at_their_own_steps(caplog, name):
    prepare(load_case(name), fixed_step=True)
    assert not caplog.text
