import math

import numpy as np
import pytest
from relay_bench import Bench, radial
from simulation import case_of, simulate

from voltloom.model import SteadyState
from voltloom.model.components import CurrentSource, Resistor, Sine
from voltloom.model.grid.protection import CtOptions
from voltloom.model.grid.protection.instruments import CurrentTransformer, Reading

OMEGA = 2 * math.pi * 50


def driven(amperes, step_amperes=0.0, **options):
    """A 100:1 core whose primary carries this balanced peak, and from t = 0 a direct current."""
    parts = [CurrentTransformer("ct", "p", CtOptions(ratio="100:1", **options), OMEGA)]
    for k, phase in enumerate("abc"):
        wave = Sine(step_amperes, amperes, 50.0, phase_deg=90 - 120 * k)
        parts += [CurrentSource(f"p.{phase}", "0", phase, wave), Resistor(phase, phase, "0", 1.0)]
    probes = {"secondary": Reading("ct.a"), "flux": Reading("ct.a.flux")}
    case = case_of(*parts, start=SteadyState(50.0), named_probes=probes, stop_s=0.1)
    return simulate(case, "i(p.a)", "secondary", "flux", step_s=10e-6)


@pytest.mark.parametrize("power_factor", [1.0, 0.5])
def test_below_the_knee_it_is_exact_and_keeps_its_remanence(power_factor):
    options = {"burden": 4.0, "knee_volts": 100.0, "remanence": 0.3, "power_factor": power_factor}
    _, primary, secondary, flux = driven(1000 * math.sqrt(2), **options)
    assert secondary == pytest.approx(primary / 100, abs=1e-9)
    assert (flux.min(), flux.max()) == pytest.approx((0.3 - 0.4, 0.3 + 0.4), abs=1e-3)


@pytest.mark.parametrize("remanence", [0.0, 0.6, -0.6])
def test_it_saturates_when_the_volt_seconds_reach_the_knee(remanence):
    time, primary, secondary, _ = driven(0.0, 1000.0, knee_volts=200.0, remanence=remanence)
    expected = (1 - remanence) * 200 * math.sqrt(2) / OMEGA / (2.0 * 10)
    assert time[np.argmax(abs(secondary[1:] - primary[1:] / 100) > 0.1)] == pytest.approx(
        expected, abs=5e-5
    )
    assert abs(secondary[-1]) < 1e-6


def test_probes_are_in_secondary_units(tmp_path):
    probes = ["i(branch1_2.to.ct.b)", "i(branch1_2.to.b)", "v(bus2.vt.c)", "v(gen1.vt.a)"]
    text = f"""probes = {[*probes, "v(bus2.c)", "v(gen1.a)"]}
        cts."branch1_2.to".ratio = "600:5"
        vts = {{bus2 = {{}}, gen1 = {{ratio = 2000}}}}
        switchgear = "gen1" """
    grid = Bench(radial(tmp_path, text), every=1)
    grid.run.advance(0.02)
    waves = grid.run.waveforms
    assert waves[probes[0]] == pytest.approx(waves[probes[1]] / 120, abs=1e-6)
    assert waves[probes[2]] == pytest.approx(waves["v(bus2.c)"] * 115 / 220e3)
    assert waves[probes[3]] == pytest.approx(waves["v(gen1.a)"] / 2000)


def with_core(folder, knee_volts):
    text = f"""probes = ["i(branch2_7.from.ct.a)", "i(branch2_7.from.a)"]
        cts."branch2_7.from" = {{ratio = "300:5", knee_volts = {knee_volts}, remanence = 0.4}}
        [protection]"""
    return Bench(radial(folder, text), every=1)


def test_the_bus_differential_rides_through_saturation_and_still_finds_its_own_faults(tmp_path):
    grid = with_core(tmp_path, knee_volts=120)
    for angle in (0, 180):
        grid.assert_selective("branch2_7.from", "abc", 0.12, angle=angle)
        secondary, primary = grid.run.waveforms.values.T
        assert abs(60 * secondary - primary).max() > 0.6 * abs(primary).max()
    grid.assert_selective("bus2", "abc")


def test_a_core_that_is_far_too_small_misleads_the_relays(tmp_path):
    grid = with_core(tmp_path, knee_volts=3)
    grid.fault("branch2_7.from", "abc", 0.1)
    assert ("bus2", "differential trips") in grid.trips
