import cmath
import math

import pytest

from voltloom.model.grid.matpower import read_matpower
from voltloom.program.errors import InputError


def test_equipment_is_named_and_per_unit(awkward):
    grid = read_matpower(awkward())
    assert [unit.name for unit in grid.generators] == ["gen1", "gen2_2"]
    branches = {branch.name: branch for branch in grid.branches}
    assert "branch1_5" not in branches
    assert (branches["branch1_2_2"].impedance, branches["branch1_2_2"].ratio) == (0.02 + 0.11j, 1)
    assert branches["branch3_4"].ratio == pytest.approx(cmath.rect(0.96, math.radians(-6)))
    assert {load.name: load.power for load in grid.loads}["load3"] == 0.9 + 0.3j
    assert {shunt.name: shunt.admittance for shunt in grid.shunts}["shunt3"] == 0.02 + 0.12j


@pytest.mark.parametrize(
    "change",
    [
        (" 1.1 0.9;", " 1.1 0.9 % no semicolon; 1 2 3"),
        ("1 3   0   0  0   0 1 1 0 230 1 1.1 0.9", "1,3,0,0,0,0,1,1,0,230,1,1.1,0.9"),
        ("1 3   0   0  0   0 1 1", "1, 3, 0, 0 0 ... continued\n 0 1 1"),
        ("= 100;", "= 2 * 5e1;"),
        ("mpc.", "grid."),
        ("mpc.", ""),
        ("mpc.bus_name", "baseMVA = 1;\n%{\nmpc.baseMVA = 1;\n%}\nmpc.bus_name"),
        ("mpc.bus_name", "return\nmpc.baseMVA = 1;\nmpc.bus_name"),
    ],
)
def test_other_ways_to_write_the_same(awkward, change):
    def essence(grid):
        return [bus.base_kv for bus in grid.buses], [load.power for load in grid.loads]

    plain = essence(read_matpower(awkward()))
    assert essence(read_matpower(awkward(change))) == plain


def test_units_are_converted(awkward):
    conversion = """
        [PQ, PV, REF, NONE, BUS_I, BUS_TYPE, PD, QD, GS, BS, BUS_AREA, VM, ...
            VA, BASE_KV] = idx_bus;
        [F_BUS, T_BUS, BR_R, BR_X] = idx_brch;
        ohms = (mpc.bus(1, BASE_KV) * 1e3)^2 / (mpc.baseMVA * 1e6);  % the base
        mpc.branch(:, [BR_R BR_X]) = mpc.branch(:, [BR_R, BR_X]) / ohms;
        pf = 0.8; mpc.bus(:, QD) = mpc.bus(:, PD) * sin(acos(pf)) / 1e3;
        mpc.bus(:, PD) = mpc.bus(:, PD) .* pf / 1e3;
    """
    grid = read_matpower(awkward(tail=conversion))
    assert grid.branches[0].impedance == pytest.approx((0.01 + 0.08j) / 529)
    assert grid.loads[1].power == pytest.approx(90e-5 * (0.8 + 0.6j))


@pytest.mark.parametrize(
    "code",
    [
        "mpc = scale_load(2, mpc);",
        "for k = 1:6",
        "mpc.bus(:, PD) = 0;",
        "mpc.bus(7, 3) = 1;",
        "mpc.bus(:, 3) = mpc.bus(:, [3 4]);",
        "mpc.bus(:, 3) = mpc.bus(:, 3) * mpc.bus(:, 4);",
        "mpc.bus(2, :) = [];",
    ],
)
def test_other_code_is_refused(awkward, code):
    with pytest.raises(InputError, match=r"awkward\.m:29: cannot read"):
        read_matpower(awkward(tail=code))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ((" 90 ", " 9O "), "7: '9O' is not a number"),
        ((" 1.1 0.9", " 1,1 0,9"), "5: '1,1' is not a number"),
        (("1 3   0", "1 3"), "5: this row has 12 columns, but others have 13"),
        ((" 90 ", " NaN "), "7: Pd must be finite"),
        (("6 1   0", "5 1   0"), "10: bus 5 is already defined on line 9"),
        (("6 3  0", "6 7  0"), "22: there is no bus 7"),
        (("360;\n];", "360;\n"), "17: the matrix mpc.branch has no closing"),
        (("mpc.gen", "mpc.gens"), "gives no mpc.gen"),
        (("mpc.bus_name", "mpc.dcline = [1 2 1];\nmpc.bus_name"), "28: DC lines"),
    ],
)
def test_garbled_files_are_refused(awkward, change, message):
    with pytest.raises(InputError, match=message):
        read_matpower(awkward(change))


def test_a_missing_base_voltage_is_assumed_aloud(awkward, caplog):
    path = awkward(("  20 1 1.1", "   0 1 1.1"))
    assert read_matpower(path, base_kv=33.0).buses[4].base_kv == 33
    assert not caplog.text
    assert read_matpower(path).buses[4].base_kv == 138
    assert "awkward.m:9: warning" in caplog.text


def test_a_ratio_or_a_change_of_base_voltage_makes_a_transformer(awkward):
    path = awkward(
        ("0.16 0 0 0 0 ", "0.16 250 0 0 1 "), ("0.10 0 0", "0.10 9900 0"), ("1.03 ", "0 ")
    )
    branches = read_matpower(path).branches
    transformers = [branch.name for branch in branches if branch.is_transformer]
    assert transformers == ["branch1_2", "branch3_4", "branch2_4", "branch5_4"]
    assert [branch.rating for branch in branches[:3]] == [2.5, 1.0, 1.0]
