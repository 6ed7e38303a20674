"""State-space equations and their exponentials, apart from any stepping."""

import numpy as np
import pytest
from scipy.linalg import expm
from simulation import netlist

from voltloom.model.equations import Equations
from voltloom.model.probes import resolve_probes
from voltloom.model.statespace import descriptor, exponentials
from voltloom.model.statespace.exponentials import changes, dense, h_phi1
from voltloom.model.statespace.reduction import state_space
from voltloom.model.statespace.system import System

STEP_S = 1e-6

BUCK = """
    V1 in 0 48
    Vg g 0 1
    S1 in x g 0 sw
    L1 x out 1m
    C1 out 0 10u
    R1 out 0 5
    """


def system_of(folder, cards):
    case = netlist(folder, cards)
    equations = Equations(case.circuit)
    return System(case, equations, resolve_probes(case, equations, ["v(out)"]), STEP_S)


def space_of(system, *pieces):
    return state_space(system.descriptor, np.array(pieces, int), system.dynamics, STEP_S)


@pytest.mark.parametrize(("piece", "ohms"), [(1, 0.01), (0, 1e6)])
def test_each_switch_state_has_the_textbook_matrices(tmp_path, piece, ohms):
    space = space_of(system_of(tmp_path, BUCK), piece)
    assert space.a == pytest.approx(np.array([[-ohms / 1e-3, -1e3], [1e5, -2e4]]))
    assert space.b == pytest.approx(np.array([[48e3], [0]]))
    assert space.observed[0] == pytest.approx([0, 0, 1])


def test_stores_that_are_not_free_are_left_out_and_jump_as_charge_demands(tmp_path):
    space = space_of(system_of(tmp_path, "C1 out 0 1u\nC2 out 0 3u\nR1 out 0 1k"))
    assert space.a == pytest.approx(np.array([[-250.0]]))
    assert space.expand @ space.project @ [1.0, 10.0, 2.0] == pytest.approx([1, 4, 4])


def test_a_floating_part_takes_the_mean_of_what_it_leaks_to(tmp_path):
    cards = """
        V1 in 0 100
        S1 in a 0 0 open
        S2 out 0 0 0 open
        R1 a out 1m
        C1 a out 1m
        .model open SW(Vt=1)
        """
    assert space_of(system_of(tmp_path, cards), 0, 0).observed[0, 0] == pytest.approx(50, rel=1e-3)


def test_phi1_and_the_halves_of_a_step_agree_with_scipy(tmp_path):
    space, step_s = space_of(system_of(tmp_path, BUCK), 1), 3e-4
    change = expm(step_s * space.a) - np.eye(2)
    assert h_phi1(space, step_s) == pytest.approx(np.linalg.solve(space.a, change), rel=1e-12)
    for halvings, found in zip(
        (2, 1, 0), changes(space.matrix, space.speed, step_s, 2), strict=True
    ):
        expected = expm(step_s / 2**halvings * space.matrix) - np.eye(3)
        assert found == pytest.approx(expected, rel=1e-12)


def test_a_slow_mode_keeps_its_digits_beside_a_fast_one():
    (change,) = changes(np.array([[-1e12, 1e12], [0.0, -1e-6]]), 2e12, 1.0, 0)
    assert change[1, 1] == pytest.approx(np.expm1(-1e-6), rel=1e-14, abs=0)


def test_the_sparse_way_for_large_systems_gives_the_same_matrices(tmp_path, monkeypatch):
    ladder = "\n".join(f"L{n} n{n} n{n + 1} 1m\nC{n} n{n + 1} 0 1u" for n in range(60))
    cards = f"V1 n0 0 SIN(0 1 50)\n{ladder}\nR1 n60 out 1\nR2 out 0 30"

    def ladder_of():
        space = space_of(system_of(tmp_path, cards))
        return list(changes(space.matrix, space.speed, 100 * STEP_S, 20))

    expected = ladder_of()
    for module in (descriptor, exponentials):
        monkeypatch.setattr(module, "LARGE", 10)
    assert np.array([*map(dense, ladder_of())]) == pytest.approx(np.array(expected), abs=1e-12)


def test_only_what_is_not_piecewise_linear_is_left_as_a_curve(tmp_path):
    cards = """
        V1 in 0 SIN(0 1 50)
        B1 out 0 V=v(in) > 0.2 ? max(v(in), 0.5) : -abs(v(in)) / 3
        B2 other 0 V=exp(v(in)) > 2
        """
    assert [curve.name for curve in system_of(tmp_path, cards).piecewise.curves] == ["B2"]
