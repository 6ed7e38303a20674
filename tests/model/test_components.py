"""Each component against a closed form."""

from dataclasses import dataclass

import numpy as np
import pytest
from simulation import UIC, case_of, error, netlist, simulate

from voltloom.engines.cpu import CpuEngine
from voltloom.flow.prepare import prepare
from voltloom.model import SteadyState
from voltloom.model.components import (
    BehaviouralVoltage,
    Branch,
    Capacitor,
    CurrentSource,
    Diode,
    DiodeModel,
    External,
    Inductor,
    MutualImpedance,
    PiecewiseLinear,
    Resistor,
    Segment,
    Sine,
    Switch,
    SwitchModel,
    TwoTerminal,
    VoltageSource,
)
from voltloom.program.errors import InputError
from voltloom.program.functions import less, maximum


def test_every_element_has_a_current_with_spices_sign(tmp_path):
    case = netlist(
        tmp_path,
        """
        V1 a 0 10
        R1 a b 2k
        L1 b c 1m
        Vs c 0 0
        I1 0 d 1m
        Rd d 0 1k
        E1 e 0 d 0 -3
        Re e 0 100
        G1 0 g d 0 2m
        Rg g 0 1k
        F1 0 f Vs 4
        Rf f 0 50
        H1 h 0 Vs 70
        Rh h 0 10
        B1 0 k I=v(d)*v(g)/1k
        Rk k 0 1k
        .tran 1u 3u
        """,
    )
    expected = {"i(V1)": -5e-3, "i(R1)": 5e-3, "I(l1)": 5e-3, "i(I1)": 1e-3, "v(D)": 1.0}
    expected |= {"v(e)": -3.0, "i(E1)": 0.03, "v(g)": 2.0, "i(G1)": 2e-3, "v(f)": 1.0}
    expected |= {"i(F1)": 0.02, "v(h)": 0.35, "i(H1)": -0.035, "v(k)": 2.0, "v(e, g)": -5.0}
    _, *columns = simulate(case, *expected)
    for (probe, value), column in zip(expected.items(), columns, strict=True):
        assert column == pytest.approx(value, rel=1e-8), probe


def test_a_series_rlc_rings_as_its_closed_form_does():
    case = case_of(
        Capacitor("C1", "a", "0", 10e-6, ic=100.0),
        Inductor("L1", "a", "0", 1e-3, series_ohms=2.0),
        step_s=1e-6,
        stop_s=3e-3,
        start=UIC,
    )
    time, current, through_c = simulate(case, "i(L1)", "i(C1)", fixed_step=True)
    decay, omega = 1e3, np.sqrt(1e8 - 1e6)
    assert (
        error(current, 100 / (omega * 1e-3) * np.exp(-decay * time) * np.sin(omega * time)) < 1e-4
    )
    assert through_c == pytest.approx(-current, abs=1e-6)


@pytest.mark.parametrize("k", [0.9, -0.5, 1.0])
def test_coupled_windings_follow_their_phasors(tmp_path, k):
    case = netlist(
        tmp_path,
        f"""
        V1 a 0 SIN(0 10 1k)
        R1 a p 20
        L1 p 0 4m
        L2 s 0 1m
        K1 L1 L2 {k}
        R2 s 0 10
        .tran 1u 6m
        """,
    )
    time, secondary = simulate(case, "i(L2)")
    s = 2j * np.pi * 1e3
    impedance = [[20 + s * 4e-3, s * k * 2e-3], [s * k * 2e-3, 10 + s * 1e-3]]
    expected = (np.linalg.solve(impedance, [10, 0])[1] * np.exp(s * time)).imag
    assert error(secondary[-1000:], expected[-1000:]) < 1e-4


@pytest.mark.parametrize("delay_s", [10e-6, 10.4e-6, 1e-6])
def test_a_line_delays_and_reflects(tmp_path, delay_s):
    case = netlist(
        tmp_path,
        f"""
        V1 a 0 SIN(0 2 1k)
        R1 a near 50
        T1 near 0 far 0 Z0=50 TD={delay_s}
        R2 far 0 150
        .tran 1u 2m
        """,
    )
    time, near, far, into_far = simulate(case, "v(near)", "v(far)", "i(T1.far)", fixed_step=True)

    def wave(trips):
        return np.sin(2 * np.pi * 1e3 * np.maximum(time - trips * delay_s, 0))

    assert error(far, 1.5 * wave(1)) < 1e-4
    assert error(near, wave(0) + 0.5 * wave(2)) < 1e-4
    assert into_far == pytest.approx(-far / 150)


def test_coupled_branches_have_the_sequence_impedances():
    phases = {"a": 0.0, "b": -120.0, "c": 120.0}

    def current(angles):
        branches = [
            Branch(f"line.{p}", {p: 1.0}, 2.0, 30e-3, Sine(0, 100.0, 50.0, phase_deg=angle))
            for p, angle in zip(phases, angles, strict=True)
        ]
        mutual = MutualImpedance("mutual", [each.name for each in branches], 0.5, 10e-3)
        shorts = [Resistor(f"R{p}", p, "0", 0.0) for p in phases]
        case = case_of(branches, mutual, shorts, step_s=1e-4, stop_s=0.02, start=SteadyState(50.0))
        return np.sqrt(2 * np.mean(simulate(case, "i(line.a)")[1][1:] ** 2))

    s = 2j * np.pi * 50
    assert current(phases.values()) == pytest.approx(100 / abs(1.5 + s * 20e-3))
    assert current([0.0] * 3) == pytest.approx(100 / abs(3.0 + s * 50e-3))


def test_a_switch_has_hysteresis():
    case = case_of(
        VoltageSource("Vc", "c", "0", PiecewiseLinear([(0.0, 0.0), (1.0, 2.0), (2.0, 0.0)])),
        VoltageSource("V1", "a", "0", 1.0),
        Switch("S1", "a", "0", "c", "0", SwitchModel(1.0, 1e6, threshold=1.0, hysteresis=0.25)),
        step_s=0.01,
        stop_s=2.0,
    )
    time, current = simulate(case, "i(S1)")
    assert time[current > 0.5][[0, -1]] == pytest.approx([0.63, 1.62])


@pytest.mark.parametrize("amperes", [3e-6, 2e-3, 0.5, 40.0, -2e-3, -0.5])
def test_a_diode_follows_the_junction_law(amperes):
    model = DiodeModel(saturation_a=1e-12, emission=1.3, series_ohms=0.01, breakdown_v=6.0)
    case = case_of(
        CurrentSource("I1", "0", "a", amperes), Diode("D1", "a", "0", model), step_s=1, stop_s=2
    )
    slope = 1.3 * 0.025865
    junction = slope * np.log(amperes / 1e-12 if amperes > 0 else 1e-3 / -amperes)
    expected = junction + 0.01 * amperes - 6.0 * (amperes < 0)
    assert simulate(case, "v(a)")[1] == pytest.approx(expected, abs=0.7 * slope)


def test_a_diode_keeps_the_segments_that_it_is_given():
    case = case_of(
        VoltageSource("V1", "a", "0", Sine(0, 5.0, 1.0)),
        Diode("D1", "a", "b", segments=[Segment(1.0, 2.0)]),
        Resistor("R1", "b", "0", 6.0),
        step_s=0.01,
        stop_s=1.0,
    )
    _, source, current = simulate(case, "v(a)", "i(D1)", fixed_step=True)
    assert current == pytest.approx(np.maximum(source - 1, 0) / 8, abs=1e-9)


def test_an_external_drive_is_an_input_of_the_program():
    case = case_of(
        VoltageSource("V1", "a", "0", External("demand", 2.0)),
        Resistor("R1", "a", "0", 4.0),
        step_s=1.0,
        stop_s=2.0,
    )
    engine = CpuEngine(prepare(case, probes=["i(R1)"]).program)
    before = engine.record(1)
    engine.set("demand", 6.0)
    assert [before.item(), engine.record(1).item()] == [0.5, 1.5]


def test_a_formula_in_plain_python_may_divide_by_what_starts_at_zero():
    case = case_of(
        VoltageSource("V1", "a", "0", 4.0),
        BehaviouralVoltage("B1", "b", "0", lambda now: 1 / (1 + 1 / now.time) * now.v("a")),
        step_s=1.0,
        stop_s=3.0,
    )
    assert simulate(case, "v(b)")[1] == pytest.approx([0, 2, 8 / 3, 3])


@dataclass(frozen=True)
class Thyristor(TwoTerminal):
    """The example in docs/models.md."""

    gate: str
    on_ohms: float = 1e-3

    def stamp(self, net):
        v = net.v(self.a, self.b)

        def conducts(now, was_on):
            fired = less(0.5, now.v(self.gate))
            return less(0.0, now[v]) * maximum(was_on, fired)

        mode = net.mode(f"{self.name}.on", conducts, natural=True)
        net.flow(self.name, self.a, self.b, mode.choose([1e-9, 1 / self.on_ohms]) * v)


def test_a_users_own_component_needs_only_a_stamp():
    firing = PiecewiseLinear([(5e-3, 0.0), (5e-3, 1.0), (6e-3, 1.0), (6e-3, 0.0)])
    case = case_of(
        VoltageSource("V1", "a", "0", Sine(0, 100.0, 50.0)),
        VoltageSource("Vg", "g", "0", firing),
        Thyristor("T1", "a", "b", "g"),
        Resistor("R1", "b", "0", 10.0),
        step_s=1e-5,
        stop_s=0.04,
    )
    time, source, load = simulate(case, "v(a)", "v(b)")
    assert load == pytest.approx(source * ((time > 5.001e-3) & (time < 0.01)), abs=0.02)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Capacitor("C1", "a", "0", -1.0), "C1: a capacitance cannot be negative"),
        (lambda: Resistor("R1", "a", "0", float("nan")), "R1: ohms is nan"),
        (lambda: Diode("D1", "a", "0", segments=[Segment(0.7, 0.0)]), "needs a resistance"),
        (lambda: Switch("S1", "a", "0", "c", "0", SwitchModel(0.0)), "must be positive"),
    ],
)
def test_unphysical_parameters_are_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
