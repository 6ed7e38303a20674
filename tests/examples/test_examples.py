"""Each example against an answer worked out another way."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import voltloom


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
