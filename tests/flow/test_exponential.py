"""Choosing the exponential method, and its diodes' chords."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from simulation import error, netlist

import voltloom
from voltloom.flow.exponential import Planner
from voltloom.flow.prepare import prepare
from voltloom.model.components.diode import THERMAL_VOLTS
from voltloom.model.equations import Equations

RECTIFIER = "V1 in 0 SIN(0 10 1k)\nD1 in out dp\nC1 out 0 1u\nR1 out 0 1k\n.tran 10u 2m\n"
LOOPED = RECTIFIER + "R2 out a 1k\nB1 a 0 I=1m*v(a)^3"
STEEP = RECTIFIER + "R2 out a 1k\nC2 a 0 1p\nB1 a 0 I=1e-9*(exp(v(a)/0.03)-1)"


@pytest.mark.parametrize(
    ("case", "options", "method"),
    [
        ("buck", {}, "exponential"),
        ("buck", {"step": "1us"}, "exponential"),
        ("buck", {"machine": "ecp5-85"}, "nodal"),
        ("buck", {"engine": "numpy", "step": "1us"}, "nodal"),
        ("rlc", {}, "nodal"),
        ("cable", {"overrides": {"states": 360}, "step": "1us"}, "nodal"),
    ],
)
def test_the_default_suits_the_case(case, options, method):
    assert voltloom.run(case, stop="20us", **options).summary.method == method


@pytest.mark.parametrize(
    ("cards", "words"),
    [(LOOPED, "case.cir:8: .* cannot take this case: B1 .* feeds back"), (STEEP, "B1")],
    ids=["looped", "steep"],
)
def test_a_formula_that_needs_newton_falls_to_nodal_or_is_refused(tmp_path, cards, words):
    case = netlist(tmp_path, cards)
    assert voltloom.run(case, step="1us").summary.method == "nodal"
    with pytest.raises(voltloom.VoltloomError, match=words):
        voltloom.run(case, method="exponential")


@pytest.mark.parametrize(
    ("case", "options", "words"),
    [
        ("ieee14", {"method": "exponential"}, "cannot take this case"),
        ("buck", {"method": "exponential", "engine": "numpy"}, "no step program"),
        ("buck", {"method": "exponential", "machine": "tiny"}, "takes no machine"),
        ("buck", {"method": "nodal", "engine": "gpu"}, "runs the exponential methods"),
    ],
)
def test_what_does_not_go_together_is_refused(case, options, words):
    with pytest.raises(voltloom.InputError, match=words):
        voltloom.run(case, **options)


@pytest.mark.parametrize(
    ("peak_v", "source_ohms", "load_ohms"),
    [(0.4, 1e3, 1e7), (1.0, 1.0, 100.0), (5.0, 0.1, 1e8), (30.0, 0.01, 0.2), (1e3, 1.0, 1e3)],
    ids=["faint", "a volt", "peak detector", "heavy", "a kilovolt"],
)
def test_few_chords_follow_the_junction_at_any_level(tmp_path, peak_v, source_ohms, load_ohms):
    farads = min(2e-3 / load_ohms, 1e-3) + 1e-8
    cards = f"""
        V1 in 0 SIN(0 {peak_v} 1k)
        D1 in out junction
        C1 out 0 {farads}
        R1 out 0 {load_ohms}
        .model junction D(Is=1p Rs={source_ohms})
        .tran 10u 5m uic
        """
    result = voltloom.run(netlist(tmp_path, cards))
    amperes = np.append(0.0, np.geomspace(1e-15, 1e6, 4000))
    drops = THERMAL_VOLTS * np.log1p(amperes / 1e-12) + source_ohms * amperes

    def rate(time, volts):
        drop = peak_v * np.sin(2e3 * np.pi * time) - volts
        return (np.interp(drop, drops, amperes) - volts / load_ohms) / farads

    exact = solve_ivp(rate, (0, 5e-3), [0.0], "LSODA", result.time, max_step=1e-5, rtol=1e-6)
    assert error(result["v(out)"], exact.y[0]) < (0.005 if peak_v < 1 else 0.002)


CHOPPER = "V1 p 0 24\nS1 p x g 0 sw\nD1 0 x dp\nL1 o 0 100u\n.print tran i(L1) v(o)\n"
FORMULA_OF_TIME = CHOPPER + "R1 x o 1\nBg g 0 V=time*50k - floor(time*50k) < 0.37\n.tran 2u 2m"
LINE = CHOPPER + "Vg g 0 PULSE(0 1 0 0.1u 0.1u 7u 20u)\nR1 x a 9\nT1 a 0 o 0 Z0=80 TD=0.45u\n"
LINE += "R2 o 0 500\nC2 o 0 1n\nR3 x 0 200\n.tran 50n 60u"


@pytest.mark.parametrize(
    ("cards", "stop", "rows"),
    [(FORMULA_OF_TIME, "2ms", 130), (LINE, "60us", 13), (None, "5ms", 130)],
    ids=["formula of time", "line", "sampled controller"],
)
def test_a_long_step_sets_only_the_rows(tmp_path, cards, stop, rows):
    case = netlist(tmp_path, cards) if cards else voltloom.load_case("inverter")
    usual = voltloom.run(case, stop=stop, every=rows)
    assert error(voltloom.run(case, stop=stop, step=usual.time[1]).values, usual.values) < 3e-3


def test_a_step_that_no_sample_falls_on_is_not_divided_without_end():
    prepared = prepare(voltloom.load_case("inverter"), step_s=73.1e-9, stop_s=1e-5, method=None)
    assert prepared.every == 1


@pytest.mark.parametrize(("spread", "is_taken"), [(0.0, True), (0.0137, False)])
def test_switch_states_that_do_not_recur_are_left_to_nodal(tmp_path, spread, is_taken):
    """Forty choppers on one bus, with one clock or each with its own."""
    cells = [
        f"V{n} g{n} 0 PULSE(0 1 0 1n 1n 4u {10 + spread * n}u)\nS{n} bus x{n} g{n} 0 sw\n"
        f"R{n} x{n} 0 100\nC{n} x{n} 0 1u"
        for n in range(40)
    ]
    case = netlist(tmp_path, "\n".join(["Vin in 0 10", "Rin in bus 1", *cells]))
    planner = Planner(case, Equations(case.circuit), 1e-6, 10e-3, None)
    assert (planner.plan(["v(bus)"], refine=True) is not None) == is_taken
