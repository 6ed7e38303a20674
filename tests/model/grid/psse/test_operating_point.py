"""The power flow of what only RAW files hold, and of files that PSS/E has solved."""

import cmath
import math

import pytest

from voltloom.model.grid.powerflow import solve_power_flow
from voltloom.model.grid.psse.dyr import read_dyr
from voltloom.model.grid.psse.raw import read_raw
from voltloom.model.grid.psse.toggles import toggled

STORED = 5e-5  # files round magnitudes to 1e-5, and PSS/E stops at a mismatch of 0.1 MVA
ON_FOUR_BUSES = {
    "bus": "1,,230,3\n2,,230,2\n3,,230\n4,,230,2",
    "branch": "1,3,,0.01,0.1\n2,3,,0.01,0.1\n4,3,,0.02,0.15",
}


def stored(grid):
    return {bus.number: bus.voltage for bus in grid.buses}


@pytest.mark.parametrize(
    "name",
    [
        "three_bus/ThreeBusMulti",
        "kundur/11BUS_KUNDUR",
        "gridpack/case9",
        "paraemt/ieee9",
        "paraemt/wecc179",
    ],
)
def test_agrees_with_the_solution_in_the_file(cases, name, caplog):
    grid = read_raw(cases / f"grids/{name}.raw")
    flow = solve_power_flow(grid)
    assert flow.voltages == pytest.approx(stored(grid), abs=STORED)
    assert flow.generation == pytest.approx({u.name: u.power for u in grid.generators}, abs=1e-3)
    assert not caplog.text


@pytest.mark.parametrize("name", ["npcc/npcc", "wecc/wecc", "ieee14/ieee14"])
def test_agrees_with_the_solution_in_andes_files(andes_cases, name):
    grid = read_raw(andes_cases / f"{name}.raw")
    flow = solve_power_flow(grid, reactive_limits=True)
    assert flow.voltages == pytest.approx(stored(grid), abs=STORED)


def test_andes_ieee14_starts_where_andes_starts_it(andes_cases, caplog):
    grid = read_raw(andes_cases / "ieee14/ieee14.raw")
    assert abs(solve_power_flow(grid).voltages[6]) == pytest.approx(1.03)
    assert "gen2, gen3, gen6, gen8 at a reactive limit" in caplog.text
    dynamics = read_dyr(andes_cases / "ieee14/ieee14.dyr")
    assert [toggled(each, grid, dynamics) for each in dynamics.toggles] == ["branch1_2"] * 2


def test_loads_that_vary_with_voltage_are_settled(small):
    flow = solve_power_flow(small(load="3,'1',1,,,50,10,100,40,150,-60"))
    v = abs(flow.voltages[3])
    (load,) = flow.grid.loads
    assert load.power == pytest.approx(0.5 + 0.1j + (1 + 0.4j) * v + (1.5 + 0.6j) * v * v)
    assert solve_power_flow(flow.grid).voltages == pytest.approx(flow.voltages, abs=1e-12)


def test_a_lines_reactors_act_as_shunts_at_its_buses(small):
    on_line = small(branch="1,3,,0.01,0.1,0,,,,0.01,-0.2,0.02,-0.3\n1,2,,0,0.1")
    at_buses = small(branch="1,3,,0.01,0.1\n1,2,,0,0.1", shunt="1,,,1,-20\n3,,,2,-30")
    assert solve_power_flow(on_line).generation == pytest.approx(
        solve_power_flow(at_buses).generation
    )


def test_plants_share_a_remote_bus_by_their_participation(small):
    gen = "1\n2,,40,0,,,1.02,3,,,,,,,,75\n4,,20,0,,,1.02,3,,,,,,,,25"
    flow = solve_power_flow(small(gen=gen, **ON_FOUR_BUSES))
    assert abs(flow.voltages[3]) == pytest.approx(1.02)
    assert flow.generation["gen2"].imag == pytest.approx(3 * flow.generation["gen4"].imag)
    current = (flow.voltages[2] - flow.voltages[3]) / (0.01 + 0.1j)
    assert flow.generation["gen2"] == pytest.approx(flow.voltages[2] * current.conjugate())


@pytest.mark.parametrize("remote", [1, 5])
def test_a_slack_or_dead_bus_is_not_regulated_from_afar(small, remote):
    flow = solve_power_flow(small(gen=f"1\n2,,40,0,,,1.02,{remote}"))
    assert [abs(flow.voltages[bus]) for bus in (1, 2)] == pytest.approx([1.0, 1.02])


def test_a_unit_leaves_its_limit_when_its_voltage_comes_back(small):
    """Unit 4 passes its lower limit only while unit 2 is beyond its upper one."""
    grid = small(gen="1\n2,,40,0,10,-10,1.15\n4,,20,0,50,-5,1.0", **ON_FOUR_BUSES)
    assert solve_power_flow(grid).generation["gen4"].imag < -0.05
    flow = solve_power_flow(grid, reactive_limits=True)
    assert flow.generation["gen2"] == pytest.approx(0.4 + 0.1j)
    assert abs(flow.voltages[4]) == pytest.approx(1.0)


def test_a_step_up_in_the_record_leaves_the_files_buses_as_they_were(small):
    plain = solve_power_flow(small())
    buses = "\n".join(
        f"{n},,230,{max(4 - n, 1)},,,,{abs(v)},{math.degrees(cmath.phase(v))}"
        for n, v in plain.voltages.items()
    )
    gen = "\n".join(
        f"{n},,{100 * s.real},{100 * s.imag},,,{abs(plain.voltages[n])},0,200,0,0.2,0.004,0.14,1.05"
        for n, s in enumerate(plain.generation.values(), 1)
    )
    flow = solve_power_flow(small(bus=buses, gen=gen))
    assert {n: flow.voltages[n] for n in plain.voltages} == pytest.approx(plain.voltages)
    assert [(u.bus, u.key) for u in flow.grid.generators] == [
        (1000001, (1, "1")),
        (1000002, (2, "1")),
    ]
    inner = plain.voltages[2] / 1.05
    drop = (0.002 + 0.07j) * (plain.generation["gen2"] / inner).conjugate()
    assert flow.voltages[1000002] == pytest.approx(inner + drop)


@pytest.mark.parametrize("degrees", [30, 150, -90])
def test_a_shift_that_the_files_angles_lack_only_turns_the_buses_beyond_it(small, degrees):
    def beyond(shift):
        grid = small(load="4,,,,,80,30", transformer=f"3,4,0\n0.005,0.1\n1,0,{shift}\n1")
        return solve_power_flow(grid).voltages[4]

    assert beyond(degrees) == pytest.approx(beyond(0) * cmath.rect(1, -math.radians(degrees)))
