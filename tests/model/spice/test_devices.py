"""M cards, flux and charge expressions, XSPICE blocks, and linear B sources."""

import numpy as np
import pytest

import voltloom
from voltloom.model.components import BehaviouralVoltage, LinearSource, Pulse
from voltloom.model.components.pieces import height

MODELS = (
    ".model n NMOS(Vto=2 Kp=1m Rd=4)",
    ".model v VDMOS(pchan Vto=-3 Kp=5 Rb=0.2 BV=60 mfg=Acme Vds=-60 Ron=90m Qg=20n)",
    ".model bsim NMOS(Level=49 version=3.3)",
    ".model bare VDMOS",
    ".model vco sine(cntl_array=[0 1] freq_array=[1k 2k])",
    ".model flipflop d_dff",
    ".model sum summer(in_gain=[1 2 3])",
)


def test_a_level_one_card_scales_by_its_size_and_count(parts):
    found = parts("M1 d g s b n W=30u L=2u m=2 AD=1p off", *MODELS)
    assert found["M1.channel"].amperes_per_v2 == pytest.approx(30e-3)
    assert found["M1.rd"].ohms == 2.0
    diodes = [(found[name].a, found[name].b) for name in ("M1.diode", "M1.source_diode")]
    assert diodes == [("b", "M1.drain"), ("b", "s")]


@pytest.mark.parametrize("card", ["M1 d g s v", "M1 d g s s v", "m1 (d g s) V OFF"])
def test_a_vertical_card_takes_three_nodes_or_four(parts, card):
    found = {name.lower(): part for name, part in parts(card, *MODELS).items()}
    assert found["m1.channel"].p_type
    diode = found["m1.diode"]
    assert (diode.a, diode.b, diode.model.series_ohms, diode.model.breakdown_v) == (
        "d",
        "s",
        0.2,
        60,
    )


def test_a_mosfets_current_includes_its_diode(read):
    case = read(
        "V1 d 0 SIN(0 2 1k)",
        "Vg g 0 SIN(0 8 3k)",
        "M1 d g 0 v",
        *MODELS,
        ".tran 10u 1m",
        ".print tran i(V1) i(M1) Id(M1) @M1[id] i(M1.diode)",
    )
    source, *drains, diode = voltloom.run(case).values.T
    assert diode.max() > 1
    assert np.array(drains) == pytest.approx(np.tile(-source, (3, 1)), abs=1e-6)


def test_what_a_mosfet_leaves_out_is_named(read, caplog):
    read("M1 d g 0 f temp=100", ".model f VDMOS(Vto=3 Kp=5 Lambda=0.01 Cgs=1n Cjo=0)")
    assert "without its LAMBDA, CGS\n" in caplog.text
    assert "as at 27 °C" in caplog.text


@pytest.mark.parametrize(
    ("card", "law"),
    [
        ("L1 a 0 Flux=1m*tanh(x/2) + 10u*x", lambda i: 1e-3 * np.tanh(i / 2) + 1e-5 * i),
        ("L1 a 0 Flux=tanh(5*x)", lambda i: np.tanh(5 * i)),
        ("L1 a 0 L={1m / (1 + i(L1)^2)}", lambda i: 1e-3 * np.arctan(i)),
        ("C1 a b Q=1n*x + 2n*max(x, 0) + 5n", lambda v: 1e-9 * v + 2e-9 * max(v, 0)),
        ("C1 0 b C='1u * exp(v(b) / 100)' m=2", lambda v: 2e-4 * (1 - np.exp(-v / 100))),
        ("C1 a b C='v(a) - v(b) < 5 ? 2 : 1'", lambda v: v + min(v, 5)),
    ],
)
def test_curves_follow_their_expressions(parts, card, law):
    (part,) = parts(card).values()
    for x in np.concatenate([np.geomspace(1e-3, 100, 37), -np.geomspace(1e-3, 100, 37)]):
        assert height(part.points, x) == pytest.approx(law(x), rel=2.5e-3)


def test_a_curve_ends_where_its_expression_does(parts, caplog):
    points = parts("C1 a 0 C='1n / sqrt(1 + v(a) / 0.7)'")["C1"].points
    assert height(points, 400.0) == pytest.approx(1.4e-9 * (np.sqrt(1 + 400 / 0.7) - 1), rel=3e-3)
    assert "C1 follows its expression from -0.7 V to 1e+05 V" in caplog.text


def test_a_nonlinear_capacitor_starts_from_its_nodes(parts):
    found = parts("C1 a b Q=x+x^3/1e4", ".ic v(a)=7 v(b)=2", ".tran 1 10 uic")
    assert found["C1"].ic == 5


def test_an_oscillator_block_is_a_source(parts):
    found = parts("A1 c %vd(a b) t", ".model t triangle(freq_array=[{2*5} 10] duty_cycle=0.25)")
    assert (found["A1"].a, found["A1"].b) == ("a", "b")
    assert found["A1"].volts == Pulse(-1, 1, 0, 0.025, pytest.approx(0.075), 0, 0.1)


def test_linear_expressions_become_stamps(parts):
    found = parts("V1 a 0 1", "B1 b 0 V=3 - v(a,b)/4 + 2*(i(V1) + 1)", "B2 c 0 V=v(a)*v(b)")
    assert found["B1"] == LinearSource(
        "B1", "b", "0", True, 5.0, {"a": -0.25, "b": 0.25}, {"V1": 2.0}
    )
    assert isinstance(found["B2"], BehaviouralVoltage)


@pytest.mark.parametrize(
    ("card", "line", "cause"),
    [
        ("M1 d g s n", 2, "a bulk"),
        ("M1 d g", 2, "three or four nodes"),
        ("M1 d g s tj tc v thermal", 2, "self-heating"),
        ("M1 d g s s bsim", 2, "level 49"),
        ("M1 d g s s n W=0", 3, "must be positive"),
        ("M1 d g s s n width=1", 2, "width"),
        ("M1 d g s bare", 6, "needs Vto and Kp"),
        ("A1 c out vco", 7, "one positive frequency"),
        ("A1 d clk q flipflop", 2, "'d_dff' is not supported"),
        ("A1 [a b] out sum", 9, "each of 2 inputs"),
        ("A1 %i(a) out sum", 2, "other kinds of port"),
        ("A1 sum", 2, "expected an input"),
        ("C1 a b C={1 + v(a)^2}", 2, "own voltage"),
        ("C1 a 0 C={1 + time}", 2, "own voltage"),
        ("C1 a 0 Q=-x", 2, "positive and finite"),
        ("L1 a 0 L={1 + v(a)}", 2, "own current"),
        ("L1 a 0 L={1 + i(V1)^2 / 1e6}", 2, "V1 is not in series"),
    ],
)
def test_refusals(refusal, card, line, cause):
    found_line, found_cause = refusal(card, *MODELS, "V1 a 0 1", "R1 a 0 1")
    assert cause in found_cause
    assert found_line == line


def test_a_mosfet_that_turns_on_into_an_idle_inductor_settles_by_nodal(read):
    case = read(
        *("V1 in 0 12", "L1 in sw 33u", "D1 sw out d", "C1 out 0 22u ic=21", "R1 out 0 30"),
        *("Vg g 0 PULSE(0 12 0 20n 20n 8u 20u)", "M1 sw g 0 f", ".model d D(Is=1u Rs=20m)"),
        ".model f VDMOS(Vto=4 Rd=45m Rs=12m Rb=10m Kp=18 Is=50p BV=100)",
        ".tran 100n 100u uic",
    )
    nodal = voltloom.run(case, method="nodal", step=20e-9, probes=["i(L1)"])["i(L1)"]
    peak_a = 12 / 0.064 * (1 - np.exp(-8.03e-6 * 0.064 / 33e-6))
    assert nodal[1:].reshape(5, -1).max(axis=1) == pytest.approx(peak_a, rel=0.01)
