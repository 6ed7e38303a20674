import numpy as np
import pytest
from pypower.api import ppoption, runpf

from voltloom.model.grid import newton
from voltloom.model.grid.matlab import read_matrices
from voltloom.model.grid.matpower import read_matpower
from voltloom.model.grid.powerflow import solve_power_flow
from voltloom.program.errors import InputError


def pypowers_solution(path):
    matrices = read_matrices(path.read_text().replace("Inf", "999"), path.name)
    case = {
        name: np.array([row.values for row in matrices[f"mpc.{name}"]])
        for name in ("bus", "gen", "branch")
    }
    case["gen"] = np.pad(case["gen"], ((0, 0), (0, 11)))
    solved, _ = runpf({**case, "baseMVA": 100.0}, ppoption(VERBOSE=0, OUT_ALL=0))
    voltages = solved["bus"][:, 7] * np.exp(1j * np.radians(solved["bus"][:, 8]))
    return voltages, (solved["gen"][:, 1] + 1j * solved["gen"][:, 2]) / 100


def test_agrees_with_pypowers_own_model_of_the_case(awkward):
    voltages, powers = pypowers_solution(awkward())
    flow = solve_power_flow(read_matpower(awkward()))
    assert list(flow.voltages.values()) == pytest.approx(voltages, abs=1e-7)
    assert list(flow.generation.values()) == pytest.approx(powers[[0, 2]], abs=1e-6)


def test_a_dead_island_is_left_out_and_a_live_one_gets_a_slack(awkward, caplog):
    cut = ("1    30 1", "1    30 0")
    assert 5 not in solve_power_flow(read_matpower(awkward(cut))).voltages
    assert "left out: 5" in caplog.text
    fed = awkward(cut, ("2 99 0 300 -300 1.02 100 0", "5 99 0 300 -300 1.00 100 1"))
    assert solve_power_flow(read_matpower(fed)).generation["gen5"] == pytest.approx(0.37)


def test_an_impossible_load_is_refused(awkward):
    with pytest.raises(InputError, match=r"awkward\.m: the power flow does not converge"):
        solve_power_flow(read_matpower(awkward((" 90 ", " 90000 "))))


def test_agrees_with_pypower_on_300_buses(cases):
    path = cases / "grids/matpower/case300.m"
    flow = solve_power_flow(read_matpower(path))
    assert list(flow.voltages.values()) == pytest.approx(pypowers_solution(path)[0], abs=1e-7)


def test_the_sparse_solver_agrees_with_the_dense_one(awkward, monkeypatch):
    grid = read_matpower(awkward())
    dense = solve_power_flow(grid)
    monkeypatch.setattr(newton, "_MAX_DENSE_UNKNOWNS", 0)
    assert solve_power_flow(grid).voltages == pytest.approx(dense.voltages, abs=1e-12)
    with pytest.raises(InputError, match="does not converge"):
        solve_power_flow(read_matpower(awkward((" 90 ", " 90000 "))))


def test_a_unit_at_its_reactive_limit_is_a_fixed_injection(awkward):
    limited = read_matpower(awkward(("2 45 0 300 -300", "2 45 0 300 -5")))
    assert solve_power_flow(limited).generation["gen2_2"].imag < -0.05
    flow = solve_power_flow(limited, reactive_limits=True)
    voltages, _ = pypowers_solution(awkward(("2 45 0", "2 45 -5"), ("2 2  20", "2 1  20")))
    assert list(flow.voltages.values()) == pytest.approx(voltages, abs=1e-7)
