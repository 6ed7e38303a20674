"""The integration rule, and what happens in the step of a switching."""

import numpy as np
import pytest
from simulation import UIC, case_of, error, netlist, operations, simulate

from voltloom.engines.cpu import CpuEngine
from voltloom.engines.reference import ReferenceEngine
from voltloom.flow.prepare import prepare
from voltloom.model.components import Capacitor, Inductor, Resistor, Sine, VoltageSource
from voltloom.program.ops import Op

BUCK = """
    Vin in 0 48
    Vg g {reference} PULSE(0 1 0.5u 0 0 4u 10u)
    S1 in x g {reference} sw
    D1 0 x dp
    L1 x out 100u
    Vout out 0 {out}
    .tran 0.2u 30u uic
"""


def test_the_error_is_of_second_order():
    case = case_of(
        VoltageSource("V1", "a", "0", Sine(0, 1.0, 100.0)),
        Resistor("R1", "a", "b", 1e3),
        Capacitor("C1", "b", "0", 1e-6),
        stop_s=0.02,
    )

    def error_at(step_s):
        time, volts = simulate(case, "v(b)", step_s=step_s)
        gain = 1 / (1 + 0.2j * np.pi)
        exact = (gain * np.exp(200j * np.pi * time)).imag - gain.imag * np.exp(-time / 1e-3)
        return error(volts, exact)

    assert error_at(1e-4) / error_at(1e-5) == pytest.approx(100, rel=0.05)


def test_a_lossless_circuit_keeps_its_energy():
    parts = Capacitor("C1", "a", "0", 1e-6, ic=1.0), Inductor("L1", "a", "0", 1e-6)
    case = case_of(parts, step_s=1e-7, stop_s=0.1, start=UIC)
    _, volts, amperes = simulate(case, "v(a)", "i(L1)", fixed_step=True)
    assert np.ptp((volts**2 + amperes**2)[1:]) < 1e-9


@pytest.mark.parametrize("reference", ["0", "x"])
def test_a_diode_takes_over_in_the_step_where_the_switch_opens(tmp_path, reference):
    """A gate drive that rides on the switched node must not be a step late."""
    case = netlist(tmp_path, BUCK.format(reference=reference, out=5))
    probes = f"v(g,{reference})", "i(S1)", "i(D1)", "i(L1)", "v(x)"
    _, gate, switch, diode, inductor, node = simulate(case, *probes, fixed_step=True)
    closed = gate[3:] > 0.5
    assert switch[3:] == pytest.approx(inductor[3:] * closed, abs=1e-4)
    assert diode[3:] == pytest.approx(inductor[3:] * ~closed, abs=1e-4)
    assert np.diff(inductor).min() > -0.013
    assert node.min() > -1


@pytest.mark.parametrize("out", [30, 31.3, 37, 42.9])
def test_a_cut_current_leaves_no_ringing(tmp_path, out):
    case = netlist(tmp_path, BUCK.format(reference=0, out=out))
    _, gate, diode, node = simulate(case, "v(g)", "i(D1)", "v(x)", fixed_step=True)
    cuts = np.flatnonzero((diode[:-1] > 1e-3) & (diode[1:] < 1e-6)) + 1
    assert len(cuts) == 3
    for cut in cuts:
        idle = slice(cut + 1, cut + 10)
        assert not gate[idle].any()
        assert node[idle] == pytest.approx(out, rel=1e-5)


def test_a_switch_that_cuts_a_current_leaves_no_ringing(tmp_path):
    case = netlist(
        tmp_path,
        """
        V1 a 0 10
        Vg g 0 PWL(0 1 1m 1 1.001m 0)
        S1 a b g 0 open
        L1 b c 1m
        R1 c 0 10
        .model open SW(Ron=1m Vt=0.5)
        .tran 10u 2m
        """,
    )
    _, volts = simulate(case, "v(b)", fixed_step=True)
    assert volts[101] < -100
    assert np.abs(volts[102:]).max() < 1e-6


def test_damping_loses_no_time(tmp_path):
    """A circuit beside a busy switch is damped in every other step, and still keeps time."""
    case = netlist(
        tmp_path,
        """
        Vg g 0 PULSE(0 1 0 0 0 2u 4u)
        S1 g 0 g 0 sw
        V1 a 0 1
        R1 a b 1k
        C1 b 0 1u
        .tran 1u 2m uic
        """,
    )
    time, volts = simulate(case, "v(b)", fixed_step=True)
    assert error(volts, 1 - np.exp(-time / 1e-3)) < 1e-4


@pytest.mark.parametrize("rise", ["0", "1u", "2.5u"])
def test_a_peak_detector_does_not_overshoot(tmp_path, rise):
    case = netlist(
        tmp_path,
        f"""
        V1 a 0 PWL(0 0 5u 0 {{5u+{rise}}} 10)
        D1 a b ideal
        C1 b 0 1u
        .model ideal D(Ron=1m Vfwd=0)
        .tran 1u 20u
        """,
    )
    assert simulate(case, "v(b)", fixed_step=True)[1][10:] == pytest.approx(10, rel=1e-3)


def test_a_capacitor_across_a_source_does_not_ring_after_corners(tmp_path):
    case = netlist(tmp_path, "V1 a 0 PWL(0 0 10.5u 0 20.5u 5)\nC1 a 0 1u\n.tran 1u 40u")
    _, amperes = simulate(case, "i(C1)", fixed_step=True)
    assert amperes[12:21] == pytest.approx(0.5)
    assert amperes[22:] == pytest.approx(0, abs=1e-9)


def test_a_formula_that_jumps_leaves_no_ringing(tmp_path):
    case = netlist(tmp_path, "B1 a 0 V=u(time-10.5u)\nC1 a 0 1u\nR1 a 0 1\n.tran 1u 40u")
    assert simulate(case, "i(B1)", fixed_step=True)[1][12:] == pytest.approx(-1)


def test_a_floating_part_survives_beside_large_conductances(tmp_path):
    """The capacitor's companion is 1e17 times the leakage that its side of the bridge hangs on."""
    case = netlist(
        tmp_path,
        """
        V1 a 0 1
        D1 a p d0
        D2 0 p d0
        D3 n a d0
        D4 n 0 d0
        C1 p n 1m ic=100
        R1 p n 1
        .tran 20n 200u uic
        """,
    )
    time, volts = simulate(case, "v(p,n)", fixed_step=True)
    assert error(volts, 100 * np.exp(-time / 1e-3)) < 1e-6


@pytest.mark.parametrize("limited", ["max(-12, min(12, -1e5*v(m)))", "12*tanh(-1e4*v(m))"])
def test_a_saturating_amplifier_in_a_loop_converges(tmp_path, limited, caplog):
    case = netlist(
        tmp_path, f"V1 a 0 SIN(0 2 1k)\nR1 a m 1k\nR2 m o 10k\nB1 o 0 V={limited}\n.tran 2u 2m"
    )
    _, source, output = simulate(case, "v(a)", "v(o)")
    assert output == pytest.approx(np.clip(-10 * source, -12, 12), abs=0.01)
    assert not caplog.records


def test_a_formula_with_no_feedback_is_exact_and_needs_no_solve(tmp_path):
    case = netlist(
        tmp_path, "V1 a 0 SIN(0 2 1k)\nB1 b 0 V=v(a)*v(a)\nB2 c 0 V=v(b)*v(a)\n.tran 10u 1m"
    )
    _, source, cube = simulate(case, "v(a)", "v(c)")
    assert cube == pytest.approx(source**3, rel=1e-14)
    assert Op.DIVIDE not in {node.op for node in prepare(case).program.nodes}


def test_the_reference_engine_gives_the_same_bits_across_switchings(tmp_path):
    program = prepare(netlist(tmp_path, BUCK.format(reference=0, out=30)), fixed_step=True).program
    assert (
        ReferenceEngine(program).record(150).tobytes() == CpuEngine(program).record(150).tobytes()
    )


def test_a_ladder_takes_linear_work_and_logarithmic_depth():
    def measured(sections):
        parts = [VoltageSource("V1", "n0", "0", 1.0)]
        for n in range(1, sections + 1):
            parts.append(Resistor(f"R{n}", f"n{n - 1}", f"n{n}", 1.0 + n % 3))
            parts.append(Capacitor(f"C{n}", f"n{n}", "0", 1e-9))
        program = prepare(case_of(parts, stop_s=1e-3), step_s=1e-6, probes=["v(n1)"]).program
        depths = []
        for node in program.nodes:
            depths.append(1 + max((depths[each] for each in node.operands), default=0))
        return operations(program), max(depths)

    (few, shallow), (many, deep) = measured(100), measured(1600)
    assert many < 17.5 * few
    assert deep < 2.2 * shallow


@pytest.mark.parametrize(
    "load",
    [
        "C1 in 0 10u",
        "C1 in m 20u\nC2 m 0 20u",
        "R1 in m 1m\nC1 m 0 10u",
        "Von on 0 1\nS1 in m on 0 sw\nC1 m 0 10u",
        "C1 in 0 10u\nD1 in m dp\nR1 m 0 1k\nC2 m 0 1u",
    ],
)
def test_a_corner_on_a_step_gives_a_capacitor_no_spike(tmp_path, load):
    case = netlist(tmp_path, f"V1 in 0 PULSE(0 10 1m 0.5m 0.5m 1m 4m)\n{load}\n.tran 20u 8m")
    _, volts, amperes = simulate(case, "v(in)", "i(C1)", fixed_step=True)
    assert amperes[1:] == pytest.approx(10e-6 * np.diff(volts) / 20e-6, abs=0.005)


def test_rectifiers_behind_an_ideal_transformer_keep_the_current_of_their_inductor(tmp_path):
    """As a switch opens, a clamp diode is tried and must be withdrawn on its own."""
    case = netlist(
        tmp_path,
        """
        Vp p 0 5
        Vn 0 n 5
        Vg g 0 PULSE(0 1 1u 0 0 25u 100u)
        S1 p x g 0 sw
        D1 x p d0
        D2 n x d0
        Lm x 0 10m
        E1 a 0 x 0 2
        E2 0 b x 0 2
        F1 x 0 D3 2
        F2 0 x D4 2
        D3 a k d0
        D4 b k d0
        L1 k 0 1m
        .tran 0.2u 50u uic
        """,
    )
    time, amperes = simulate(case, "i(L1)", fixed_step=True)
    falling = amperes[time > 26.3e-6]
    assert falling[0] == pytest.approx(9.2 * 25.2e-6 / 1e-3, rel=0.02)
    assert falling[-1] == pytest.approx(falling[0] - 0.77 * 23.6e-6 / 1e-3, rel=0.01)
