import numpy as np
import pytest
from pypower.api import ppoption, runpf

from voltloom.model.grid.matlab import read_matrices
from voltloom.model.grid.matpower import read_matpower
from voltloom.model.grid.powerflow import solve_power_flow
from voltloom.program.errors import InputError


def test_agrees_with_pypowers_own_model_of_the_case(awkward):
    path = awkward(("Inf", "999"))
    matrices = read_matrices(path.read_text(), path.name)
    case = {
        name: np.array([row.values for row in matrices[f"mpc.{name}"]])
        for name in ("bus", "gen", "branch")
    }
    case["gen"] = np.pad(case["gen"], ((0, 0), (0, 11)))
    solved, _ = runpf({**case, "baseMVA": 100.0}, ppoption(VERBOSE=0, OUT_ALL=0))
    voltages = solved["bus"][:, 7] * np.exp(1j * np.radians(solved["bus"][:, 8]))
    powers = (solved["gen"][:, 1] + 1j * solved["gen"][:, 2])[[0, 2]] / 100

    flow = solve_power_flow(read_matpower(path))
    assert list(flow.voltages.values()) == pytest.approx(voltages, abs=1e-7)
    assert list(flow.generation.values()) == pytest.approx(powers, abs=1e-6)


def test_a_dead_island_is_left_out_and_a_live_one_gets_a_slack(awkward, caplog):
    cut = ("1    30 1", "1    30 0")
    assert 5 not in solve_power_flow(read_matpower(awkward(cut))).voltages
    assert "left out: 5" in caplog.text
    fed = awkward(cut, ("2 99 0 300 -300 1.02 100 0", "5 99 0 300 -300 1.00 100 1"))
    assert solve_power_flow(read_matpower(fed)).generation["gen5"] == pytest.approx(0.37)


def test_an_impossible_load_is_refused(awkward):
    with pytest.raises(InputError, match=r"awkward\.m: the power flow does not converge"):
        solve_power_flow(read_matpower(awkward((" 90 ", " 90000 "))))
