"""The exponential method's formulas, controllers, limits and saved states."""

import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pytest
from simulation import UIC, case_of, error, netlist

import voltloom
from voltloom.engines.exponential.engine import ExponentialEngine
from voltloom.engines.exponential.pages import Book
from voltloom.model import Component
from voltloom.model.components import Capacitor, External, Resistor, VoltageSource
from voltloom.program.functions import less

EXPONENTIAL = {"method": "exponential"}


def test_a_formula_that_is_piecewise_linear_is_exact(tmp_path):
    cards = """
        V1 s 0 SIN(0 2 50)
        B1 0 out I=min(abs(v(s)), 1) + (time > 3.3m ? v(s) : 0) * (v(s) > 0)
        C1 out 0 1
        .tran 20m 40m uic
        """
    result = voltloom.run(netlist(tmp_path, cards), step="20ms", **EXPONENTIAL)
    clipped = 8 * (2 - np.sqrt(3) + np.pi / 3) / (100 * np.pi)
    gated = 2 * (3 + np.cos(0.33 * np.pi)) / (100 * np.pi)
    assert result["v(out)"][-1] == pytest.approx(clipped + gated, rel=1e-6)


def test_a_saturating_amplifier_in_a_loop_finds_its_linear_range(tmp_path):
    cards = """
        V1 in 0 SIN(0 2 1k)
        R1 in minus 1k
        R2 minus out 10k
        B1 out 0 V=max(-12, min(12, -1e6 * v(minus)))
        .tran 10u 3m
        """
    result = voltloom.run(netlist(tmp_path, cards), **EXPONENTIAL)
    assert result["v(out)"] == pytest.approx(np.clip(-10 * result["v(in)"], -12, 12), abs=1e-3)


@pytest.mark.parametrize("step", ["1ms", "0.5s"])
def test_a_smooth_formula_is_accurate_at_any_step(tmp_path, step):
    cards = "B1 out 0 I=v(out)^2\nC1 out 0 1 ic=2\n.tran 1m 5 uic"
    result = voltloom.run(netlist(tmp_path, cards), step=step, **EXPONENTIAL)
    assert result["v(out)"] == pytest.approx(2 / (1 + 2 * result.time), rel=3e-4)


def test_a_comparison_of_curves_switches_on_time(tmp_path):
    cards = """
        Bsaw saw 0 V=time*1k - floor(time*1k)
        B1 0 out I=(0.5 + 0.4*sin(2*pi*50*time) > v(saw)) * v(one)
        V1 one 0 1
        C1 out 0 1
        .tran 0.1m 20m uic
        """
    result = voltloom.run(netlist(tmp_path, cards), **EXPONENTIAL)
    time = (np.arange(2_000_000) + 0.5) * 1e-8
    on = 0.5 + 0.4 * np.sin(100 * np.pi * time) > time * 1e3 % 1
    assert result["v(out)"][1:] == pytest.approx(np.cumsum(on)[9999::10000] * 1e-8, abs=1e-6)


@dataclass(frozen=True)
class Thermostat(Component):
    """Closes a contact while the output is low, and counts the steps in which it was."""

    def stamp(self, net):
        def run(now):
            low = less(now.v("out"), 0.5)
            now.assign("heater", low)
            now.assign("count", now.signal("count") + low)

        net.flow(self.name, "in", "out", net.contact("heater", True) * net.v("in", "out"))
        net.held("count")
        net.process("thermostat", run)


def test_processes_contacts_and_their_probes_agree_with_the_nodal_method():
    parts = VoltageSource("V1", "in", "0", 1.0), Resistor("R1", "out", "0", 5.0)
    named = {
        "count": lambda now: now.signal("count"),
        "power": lambda now: now.v("out") * now.i("R1"),
    }
    case = case_of(*parts, Capacitor("C1", "out", "0", 1.0), Thermostat("T1"), start=UIC)
    options = {"step": 1e-3, "stop": 3, "probes": ["count", "v(out)", "power"]}
    ours, theirs = (
        voltloom.run(replace(case, named_probes=named), method=method, **options)
        for method in ("exponential", "nodal")
    )
    assert all(error(ours[name], theirs[name]) < 2e-3 for name in ours)


def test_an_input_is_set_while_running():
    source = VoltageSource("V1", "in", "0", External("demand", 1.0))
    case = case_of(source, Resistor("R1", "in", "out", 1.0), Capacitor("C1", "out", "0", 1.0))
    options = {"step": 0.5, "stop": 2, "overrides": {"demand": 3}}
    with voltloom.start(case, **options, **EXPONENTIAL) as running:
        running.advance(1)
        assert running.read("v(out)") == pytest.approx(3 - 2 / np.e)
        running.set("demand", 0.0)
        assert running.finish()["v(out)"][-1] == pytest.approx((3 - 2 / np.e) / np.e)


@pytest.mark.parametrize("method", ["exponential", "exponential-published"])
@pytest.mark.parametrize("name", ["buck", "line", "curved"])
def test_a_saved_state_goes_on_with_the_same_bits(tmp_path, name, method):
    cards = "V1 in 0 SIN(0 5 3k)\nD1 in out dp\nC1 out 0 1u\nB1 out 0 I=1m*v(out)^2\n.tran 1u 2m"
    case = netlist(tmp_path, cards) if name == "curved" else name
    whole = voltloom.run(case, method=method, stop="1ms")
    voltloom.run(case, method=method, stop="0.37ms", save_state=tmp_path / "state")
    rest = voltloom.run(case, method=method, stop="1ms", state=tmp_path / "state")
    assert len(rest.time) > 100
    assert np.array_equal(rest.values, whole.values[-len(rest.time) :])


def test_a_state_of_another_method_is_refused():
    with voltloom.start("buck") as running:
        state = running.save()
    with pytest.raises(voltloom.InputError, match="same --method"):
        voltloom.run("buck", method="nodal", step="1us", state=state)


def test_matrices_stay_within_their_budget_and_give_the_same_bits():
    plan = voltloom.prepare(voltloom.load_case("rectifier"), **EXPONENTIAL).plan
    roomy = ExponentialEngine(plan)
    expected = roomy.record(100, 100)
    tight = ExponentialEngine(replace(plan, budget_bytes=roomy.book.bytes // 3))
    assert np.array_equal(tight.record(100, 100), expected)
    assert tight.book.bytes <= tight.book.budget_bytes
    assert tight.book.built > roomy.book.built


def test_chattering_ends_with_a_message(tmp_path):
    cards = """
        V1 in 0 10
        Vref ref 0 5
        S1 in out ref out comparator
        C1 out 0 1u
        R1 out 0 1k
        .model comparator SW(Ron=100 Vt=0)
        .tran 1u 1m uic
        """
    message = r"case.cir:4: S1.closed chatters at t = 7\.\d+e-05 s.*hysteresis"
    with pytest.raises(voltloom.CheckError, match=message):
        voltloom.run(netlist(tmp_path, cards))
    relaxed = netlist(tmp_path, cards.replace("Vt=0", "Vt=0 Vh=0.1"))
    volts = voltloom.run(relaxed)["v(out)"][200:]
    assert (volts.min(), volts.max()) == pytest.approx((4.9, 5.1), abs=0.01)


@pytest.mark.parametrize(
    ("control", "model"), [("B1 g 0 V=i(L1) < 1", "sw"), ("H1 g 0 L1 0.5", "opens")]
)
def test_chattering_does_not_pass_for_a_loss_of_the_inductors_current(tmp_path, control, model):
    cards = f"""
        V1 in 0 24
        S1 in x g 0 {model}
        D1 0 x d0
        L1 x out 100u
        R1 out 0 6
        {control}
        .model opens SW(Ron=1Meg Roff=10m Vt=0.5)
        .tran 1u 20u uic
        """
    with pytest.raises(voltloom.CheckError, match=r"S1.closed chatters at t = 4\.[78]"):
        voltloom.run(netlist(tmp_path, cards))


def test_divergence_names_the_store(tmp_path):
    case = netlist(tmp_path, "R1 a 0 -1\nC1 a 0 1 ic=1\n.tran 1 1000 uic")
    with pytest.raises(voltloom.DivergenceError, match=r"step 139\): v\(a\) became"):
        voltloom.run(case, **EXPONENTIAL)


def test_an_interruption_while_matrices_are_made_comes_through_the_kernel(monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    with voltloom.start("buck", **EXPONENTIAL) as running, pytest.raises(KeyboardInterrupt):
        monkeypatch.setattr(Book, "page", interrupt)
        running.finish()


def test_a_later_command_imports_neither_numba_nor_scipy():
    voltloom.run("rlc", **EXPONENTIAL)
    code = "import sys, voltloom; voltloom.run('buck', method='exponential'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert not {"numba", "scipy"} & set(loaded)


@pytest.mark.parametrize(("ohms", "warns"), [("1u", False), ("1n", True)])
def test_leakage_that_is_raised_far_draws_a_warning(tmp_path, caplog, ohms, warns):
    cards = f"""
        V1 a 0 SIN(0 10 1k)
        D1 a p ideal
        D2 n 0 ideal
        R1 p n 10
        .model ideal D(Ron={ohms} Vfwd=0)
        .tran 10u 1m
        """
    voltloom.run(netlist(tmp_path, cards))
    assert ("may leak like 1e+03 ohms" in caplog.text) == ("leak" in caplog.text) == warns
