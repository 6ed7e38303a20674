"""Each example against an answer worked out another way."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import voltloom
from voltloom.model.components import Capacitor, Inductor


def test_rlc_follows_its_closed_form():
    result = voltloom.run("rlc")
    decay = 20 / (2 * 10e-3)
    ringing = np.sqrt(1 / (10e-3 * 1e-6) - decay**2)
    amperes = 10 / (10e-3 * ringing) * np.exp(-decay * result.time) * np.sin(ringing * result.time)
    assert result["i(L1)"] == pytest.approx(amperes, abs=1e-4)


def test_rectifier_settles_two_diode_drops_below_the_peak():
    result = voltloom.run("rectifier")
    assert len(result.time) == 2001
    out, supply_a = result["v(out)"][-500:], result["i(Ls)"][-500:]
    assert 34 - 4 < out.max() < 34 - 1.2
    assert abs(supply_a).mean() == pytest.approx(out.mean() / 47, rel=0.02)
    assert supply_a.max() == pytest.approx(-supply_a.min(), rel=0.02)


@pytest.mark.parametrize("duty", [0.3, 0.5])
def test_buck_follows_its_duty(duty):
    out = voltloom.run("buck", overrides={"duty": duty})["v(out)"][-1000:]
    assert out.mean() == pytest.approx(24 * duty - 0.4 * (1 - duty), rel=0.015)


def test_line_delays_and_doubles_the_wave():
    result = voltloom.run("line")
    arrival_s = 0.2e-3 + 120 / 295e3
    far = result["v(far)"]
    assert abs(far[result.time < arrival_s - 5e-6]).max() < 100
    assert far[result.time < arrival_s + 800e-6].max() == pytest.approx(2 * 180e3, rel=0.08)
    damped = voltloom.run("line", overrides={"closing": 400})["v(far)"]
    assert abs(damped).max() < 0.7 * abs(far).max()


def test_inrush_follows_its_differential_equation():
    def amperes(flux):
        return flux / 8 * (1 + (flux / 1.05) ** 8)

    def slope(time, flux):
        return 325 * np.sin(100 * np.pi * time) - 2 * amperes(flux)

    result = voltloom.run("inrush")
    flux = solve_ivp(slope, (0, 0.1), [0.0], t_eval=result.time, rtol=1e-8, atol=1e-10).y[0]
    assert result["i(Lm)"] == pytest.approx(amperes(flux), abs=0.005 * amperes(flux).max())
    assert abs(voltloom.run("inrush", overrides={"closing_deg": 90})["i(Lm)"]).max() < 0.3


def fundamental(result, probe, since_s, hertz=50):
    """The phasor of a sine, over whole periods from this time to the end."""
    late = result.time > since_s + 1e-9
    return 2j * np.mean(result[probe][late] * np.exp(-2j * np.pi * hertz * result.time[late]))


def test_inverter_feeds_the_demanded_current_in_phase_with_the_grid():
    result = voltloom.run("inverter")
    assert fundamental(result, "v(grid.a)", 0.04) == pytest.approx(325)
    assert fundamental(result, "i(La)", 0.04) == pytest.approx(40, abs=0.4)
    assert fundamental(result, "i(Lb)", 0.04) == pytest.approx(
        40 * np.exp(-2j * np.pi / 3), abs=0.4
    )


def test_llc_has_unit_gain_at_resonance_and_switches_at_zero_volts():
    probes = ["v(out)", "v(sw)", "v(low)"]
    result = voltloom.run("llc", overrides={"fs": "99k"}, probes=probes)
    out, bridge, gate = result.values[-4000:].T
    assert out.mean() == pytest.approx(400 / 2 / 4.3 - 0.6, rel=0.015)
    turning_on = (gate[:-1] < 1) & (gate[1:] > 1)
    assert turning_on.sum() > 15
    assert abs(bridge[:-1][turning_on]).max() < 1


def test_cable_has_the_states_asked_for_and_carries_the_fundamental():
    for states in (60, 2001):
        circuit = voltloom.load_case("cable", {"states": states}).circuit
        assert sum(isinstance(p, Inductor | Capacitor) for p in circuit) == states // 6 * 6
    with pytest.raises(voltloom.InputError, match="from 60 to 5,000"):
        voltloom.load_case("cable", {"states": 5001})

    result = voltloom.run("cable", overrides={"states": 60}, stop=0.025)
    ohms_per_km = 0.25 + 100j * np.pi * 0.4e-3
    loads = 1 / sum(1 / (r + km * ohms_per_km) for r, km in [(60, 3), (40, 2), (200, 1)])
    pump_v = 0.9 * 3e3 * loads / (loads + 4 * ohms_per_km) * 60 / (60 + 3 * ohms_per_km)
    line_v = pump_v * (1 - np.exp(-2j * np.pi / 3))
    assert fundamental(result, "v(pump.a,pump.b)", 0.005) == pytest.approx(line_v, rel=2e-3)
