import cmath
import math

import pytest
from pydantic import ValidationError
from small_grids import grid_of

from voltloom.model.grid.equipment import (
    Connection,
    LineOptions,
    LoadOptions,
    TransformerOptions,
    settle,
)
from voltloom.model.grid.grid import Branch, ThreeWinding, Winding
from voltloom.model.grid.powerflow import solve_power_flow
from voltloom.program.errors import InputError

KINDS = {"lines": LineOptions, "transformers": TransformerOptions, "loads": LoadOptions}

# Two transformers in a loop, and a series capacitor beyond it.
GRID = grid_of(
    [230.0, 230.0, 33.0, 33.0, 33.0],
    Branch("branch1_2", 1, 2, 0.01 + 0.1j, 0.2),
    Branch("branch1_3", 1, 3, 0.2j, ratio=0.98),
    Branch("branch4_2", 4, 2, 0.2j),
    Branch("branch3_4", 3, 4, 0.02 + 0.05j),
    Branch("branch4_5", 4, 5, -0.02j),
    loads={5: 0.4 + 0.1j},
)


def settled(grid=GRID, **tables):
    checked = {
        key: {name: kind(**table) for name, table in tables.get(key, {}).items()}
        for key, kind in KINDS.items()
    }
    return settle(grid, **checked)


def test_defaults_leave_the_power_flow_alone_and_are_stated_briefly():
    data = settled()
    assert solve_power_flow(data.grid).voltages == pytest.approx(solve_power_flow(GRID).voltages)
    line = data.lines["branch1_2"]
    assert (line.z0, line.b0) == pytest.approx((0.03 + 0.3j, 0.12))
    assert data.lines["branch4_5"].z0 == -0.02j
    assert len(data.assumptions) == 2
    assert "x0_x1 = 3" in data.assumptions[0]
    assert "branch1_3, branch4_2" in data.assumptions[1]


def test_nothing_is_assumed_that_the_study_states():
    lines = {"default": {"r0_r1": 4, "x0_x1": 2, "b0_b1": 1}, "Branch1_2": {"x0": 0.5}}
    data = settled(lines=lines, transformers={"default": {"vector_group": "YNyn0"}})
    assert data.assumptions == ()
    assert data.lines["branch1_2"].z0 == pytest.approx(0.04 + 0.5j)
    assert data.lines["branch3_4"].z0 == pytest.approx(0.08 + 0.1j)


def test_a_vector_group_turns_everything_behind_it():
    data = settled(transformers={"default": {"vector_group": "Dyn5", "neutral_resistance": 3}})
    before, after = solve_power_flow(GRID).voltages, solve_power_flow(data.grid).voltages
    degrees = [math.degrees(cmath.phase(after[bus] / before[bus])) for bus in before]
    assert degrees == pytest.approx([0, 0, -150, -150, -150], abs=1e-6)
    low, high = data.transformers["branch4_2"].windings
    assert (low.connection, low.clock, low.neutral_ohms) == (Connection.EARTHED_STAR, 5, 3)
    assert (high.connection, high.clock, high.neutral_ohms) == (Connection.DELTA, 0, 0)


def test_a_shift_that_the_file_has_is_not_made_twice():
    branch = Branch("branch1_2", 1, 2, 0.1j, ratio=cmath.rect(1.0, math.radians(-30)))
    data = settled(
        grid_of([230.0, 20.0], branch), transformers={"default": {"vector_group": "Yd11"}}
    )
    assert data.grid.branches[0].ratio == pytest.approx(branch.ratio)
    assert "the file's phase shift" in data.assumptions[0]


@pytest.mark.parametrize(
    "key, name, table, cause",
    [
        ("transformers", "branch1_3", {"vector_group": "Dyn1"}, "30 degrees round .*branch1_3"),
        ("transformers", "branch1_3", {"vector_group": "YNyn0d1"}, "has 2 windings, but"),
        ("transformers", "branch1_3", {"neutral_reactance": {"third": 1}}, "no earthed star at"),
        ("transformers", "default", {"vector_group": "Dd0", "neutral_resistance": 1}, "no earthed"),
        ("transformers", "branch1_33", {}, "named branch1_33; did you mean 'branch1_3'"),
        ("transformers", "branch1_3", {"knee": 1.3}, "needs saturation = true"),
        ("lines", "branch1_3", {}, "no line in service is named branch1_3"),
        ("lines", "branch4_5", {"x0": 0.1}, "branch4_5: a series capacitor"),
        ("lines", "branch3_4", {"b0": 0.1}, "branch3_4: it has no charging"),
        ("lines", "branch1_2", {"b0": 30, "sections": 9}, "quarter of a wave"),
        ("lines", "branch1_2", {"b0": 0, "model": "travelling-wave"}, "zero-sequence charging"),
        ("loads", "load55", {}, "did you mean 'load5'"),
    ],
)
def test_what_does_not_suit_the_grid_is_refused(key, name, table, cause):
    with pytest.raises(InputError, match=cause):
        settled(**{key: {name: table}})


@pytest.mark.parametrize(
    "key, table, cause",
    [
        ("transformers", {"vector_group": "Dyn0"}, "must be odd"),
        ("transformers", {"vector_group": "Yy13"}, "must be even and below 12"),
        ("transformers", {"vector_group": "Yzn11"}, "not a group of Y, YN and D"),
        ("transformers", {"knee": 1.3, "air_core_reactance": 0}, "greater than 0"),
        ("lines", {"x0": 0.3, "x0_x1": 3}, "not both"),
        ("lines", {"sections": 0}, "greater than or equal to 1"),
        ("loads", {"model": "constant"}, "'impedance', 'current' or 'power'"),
    ],
)
def test_bad_tables_are_refused(key, table, cause):
    with pytest.raises(ValidationError, match=cause):
        KINDS[key](**table)


def test_windings_that_would_store_negative_energy_are_refused():
    windings = tuple(Winding(n + 1, 1j * x) for n, x in enumerate((0.1, -0.08, 0.1)))
    grid = grid_of([230.0, 110.0, 11.0], three_windings=(ThreeWinding("branch1_2_3", windings),))
    with pytest.raises(InputError, match=r"branch1_2_3: .* negative energy"):
        settled(grid)
