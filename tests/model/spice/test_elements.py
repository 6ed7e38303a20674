import math

import pytest

from voltloom.model import components as c

INF = math.inf


@pytest.mark.parametrize(
    ("card", "expected"),
    [
        ("R1 a b r = 2*3 m=2", c.Resistor("R1", "a", "b", 3.0)),
        ("R1 a b 100 tc=0.01,0.0 temp=77", c.Resistor("R1", "a", "b", 150.0)),
        ("R1 Net-(C1-Pad1) +5V 1 tol=1 pwr=0.1", c.Resistor("R1", "Net-(C1-Pad1)", "+5V", 1.0)),
        ("C1 a b 1u IC = -3 m=2", c.Capacitor("C1", "a", "b", 2e-6, -3.0)),
        ("L1 a b 1m Rser=0.5 ic=2", c.Inductor("L1", "a", "b", 1e-3, 2.0, 0.5)),
        ("K1 La Lb {1/2}", c.Coupling("K1", "La", "Lb", 0.5)),
        ("E1 1 2 (3,4) -10", c.Vcvs("E1", "1", "2", "3", "4", -10.0)),
        ("G1 a b c d 1m m=2", c.Vccs("G1", "a", "b", "c", "d", 2e-3)),
        ("F1 a b Vs 2", c.Cccs("F1", "a", "b", "Vs", 2.0)),
        ("H1 a b Vs {2 + 1}", c.Ccvs("H1", "a", "b", "Vs", 3.0)),
        ("B1 a b V = 2 * 3", c.VoltageSource("B1", "a", "b", 6.0)),
        ("T1 a b c d Z0=50 TD=1n", c.LosslessLine("T1", "a", "b", "c", "d", 50.0, 1e-9)),
        ("T1 a b c d Zo=50 F=1k", c.LosslessLine("T1", "a", "b", "c", "d", 50.0, 0.25e-3)),
    ],
)
def test_elements(read, card, expected):
    assert list(read(card).circuit) == [expected]


@pytest.mark.parametrize(
    ("text", "drive"),
    [
        ("", 0.0),
        ("DC=-5V AC 1 90", -5.0),
        ("AC 1", 0.0),
        ("dc 3 sin(0 1)", c.Sine(0, 1, 100)),
        ("SINE(1, 2, 50, 1m, 3, -120) AC 1", c.Sine(1, 2, 50, 1e-3, 3, -120)),
        ("sin 0,1,50", c.Sine(0, 1, 50)),
        ("PULSE(0 1)", c.Pulse(0, 1, 0, 1e-6, 1e-6, INF, INF)),
        ("PULSE(0 1 1m 0 0 2m 4m 3)", c.Pulse(0, 1, 1e-3, 1e-6, 1e-6, 2e-3, 4e-3, 3)),
        ("PULSE(0 1 0 2m 2m 0 4m)", c.Pulse(0, 1, 0, 2e-3, 2e-3, 0, 4e-3)),
        ("EXP(0 1)", c.Exponential(0, 1, 1e-6, 1e-6, 2e-6, 1e-6)),
        ("PWL(0,0 1m,5) r=0 td=1m", c.PiecewiseLinear(((0, 0), (1e-3, 5)), 0, 1e-3)),
        ("PWL (1 0) (+2, 5)", c.PiecewiseLinear(((1, 0), (3, 5)))),
    ],
)
def test_waveforms_and_their_defaults(parts, text, drive):
    assert parts(f"I1 a 0 {text}", ".tran 1u 10m")["I1"].amperes == drive


def test_parasitics_become_components(parts):
    found = parts("C1 a b 1u Rser=2 Lser=1n Rpar=1k", "V1 a 0 SINE(0 1 50) Rser=3")
    assert found["C1"] == c.Capacitor("C1", "a", "C1.inner", 1e-6)
    assert found["C1.lser"] == c.Inductor("C1.lser", "C1.inner", "b", 1e-9, series_ohms=2)
    assert found["C1.rpar"] == c.Resistor("C1.rpar", "a", "b", 1e3)
    assert found["V1.rser"] == c.Resistor("V1.rser", found["V1"].b, "0", 3)


def test_one_card_couples_every_pair(read):
    pairs = [(k.first, k.second) for k in read("K1 L1 L2 L3 1").circuit]
    assert pairs == [("L1", "L2"), ("L1", "L3"), ("L2", "L3")]


def test_diode_models(parts, caplog):
    found = parts(
        "D1 a b junction 2 off",
        "D2 a b ideal",
        "D3 a b junction",
        ".model junction D (IS=1n, N=1.5 Rs=4 BV=100 Cjo=1p mfg=Any)",
        ".model ideal D(Ron=0.1 Roff=1Meg Vfwd=0.7 Vrev=12)",
    )
    assert found["D1"].model == c.DiodeModel(2e-9, 1.5, 2.0, 100.0)
    assert found["D2"].segments == ((0.7, 0.1), (-12, 0.1))
    assert found["D2.roff"].ohms == 1e6
    assert caplog.text.count("test.cir:5: warning: the diode junction") == 1


def test_switch_models(parts):
    found = parts(
        "S1 a b c d plain ON",
        "S2 a b c d inverted",
        "W1 a b Vs sensing",
        ".model plain SW Ron 2, Vt=1 Vh=0.1",
        ".model inverted VSWITCH(Ron=2 Roff=1k Von=1 Voff=3)",
        ".model sensing CSW(It=1m)",
    )
    assert (found["S1"].model, found["S1"].on) == (c.SwitchModel(2, 1e12, 1, 0.1), True)
    assert found["S2"].model == c.SwitchModel(1e3, 2, 2)
    assert found["W1"] == c.CurrentSwitch("W1", "a", "b", "Vs", c.SwitchModel(threshold=1e-3))


@pytest.mark.parametrize(
    ("card", "cause"),
    [
        ("R1 a 1k", "one resistance"),
        ("R1 a b c 1k", "one resistance"),
        ("R1 a b 1 k", "one resistance"),
        ("R1 a b 1,5k", "decimal point"),
        ("R1 a b 1k tc3=1", "'tc3' is not supported"),
        ("C1 a b -1u", "C1: a capacitance cannot be negative"),
        ("V1 a b 1,5", "decimal point"),
        ("V1 a b SIN(0 1,5 50)", "decimal point"),
        ("V1 a b 5 6", "one value"),
        ("V1 a b SIN(0)", "2 to 6 values"),
        ("V1 a b SIN(0 1)", "needs a frequency"),
        ("V1 a b SFFM(0 1 2 3 4)", "SFFM is not supported"),
        ("V1 a b PWL(0 0 1)", "pairs"),
        ("V1 a b PWL file=wave.txt", "FILE is not supported"),
        ("V1 a b SIN(0 1 50) PULSE(0 1)", "one waveform"),
        ("E1 a b c d", "expected a gain"),
        ("E1 a b c d 2 3", "'3' is not expected"),
        ("E1 a b c d 2,5", "decimal point"),
        ("E1 a b LAPLACE {v(c)} = {1/s}", "LAPLACE is not supported"),
        ("B1 a b V=1 Rpar=2", "'rpar' is not supported"),
        ("T1 a b c d Z0=50", "TD or F"),
        ("T1 a b c d Z0=50 TD=1n IC=1,0", "initial conditions"),
        ("D1 a b sw", "of type SW, not D"),
        ("D1 a b dioda", "did you mean 'diode'"),
        ("S1 a b sw", "4 nodes"),
        ("S1 a b c d sw of", "'of' is not expected"),
        ("J1 d g s fet", "a junction FET cannot be simulated"),
        ("1R a b 1", "not an element"),
    ],
)
def test_refusals(refusal, card, cause):
    line, message = refusal(card, ".model sw SW", ".model diode D")
    assert line == 2
    assert cause in message


@pytest.mark.parametrize(
    ("model", "cause"),
    [("D(Ibw=1n)", "did you mean 'ib"), ("D(Is=1,5n)", "decimal point"), ("D(Is)", "no value")],
)
def test_a_bad_model_is_blamed_on_its_own_line(refusal, model, cause):
    line, message = refusal("D1 a b diode", f".model diode {model}")
    assert line == 3
    assert cause in message
