import numpy as np
import pytest

from voltloom.model.nodal.rules import DAMPED, TRAPEZOIDAL, exact_at

RADIANS_S, STEP_S = 377.0, 50e-6


def growth(rule, eigenvalue):
    """The largest factor by which a step multiplies the solutions of x' = eigenvalue x."""
    excess = eigenvalue / (rule.gain - eigenvalue)  # for a history of 1
    return abs(np.roots([1, -1 - rule.stride * excess, -rule.tail * excess])).max()


@pytest.mark.parametrize("tail", [TRAPEZOIDAL, DAMPED])
def test_a_rule_is_exact_at_its_frequency(tail):
    rule, ahead = exact_at(RADIANS_S, STEP_S, tail), np.exp(1j * RADIANS_S * STEP_S)
    excess = 1j * RADIANS_S / rule.gain
    history = 1 - excess
    expected = history + rule.stride * excess + rule.tail * excess / ahead
    assert history * ahead == pytest.approx(expected, abs=1e-13)


def test_the_damped_rule_lets_nothing_grow_and_ends_ringing():
    rule = exact_at(RADIANS_S, STEP_S, DAMPED)
    sizes, angles = np.logspace(-3, 8, 60) / STEP_S, np.linspace(np.pi / 2, np.pi, 7)
    assert max(growth(rule, r * np.exp(1j * a)) for r in sizes for a in angles) < 1 + 1e-9
    assert growth(rule, -1e9 / STEP_S) < 0.35
    assert growth(exact_at(RADIANS_S, STEP_S, TRAPEZOIDAL), -1e9 / STEP_S) > 0.999
