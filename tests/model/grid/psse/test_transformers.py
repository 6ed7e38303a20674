import cmath
import math

import pytest

from voltloom.model.grid.powerflow import solve_power_flow
from voltloom.program.errors import InputError

# One transformer of 250 MVA and 220/121 kV, on buses of 230 and 115 kV, at taps of 231 and 118.58
# kV. Its impedance is 0.5% + j12%, and its magnetising admittance 0.08% - j0.6%.
TAPS = {1: (231 / 230, 118.58 / 115), 2: (231, 118.58), 3: (1.05, 0.98)}
IMPEDANCES = {1: "0.002,0.048,250", 2: "0.005,0.12,250", 3: f"1.25E6,{math.hypot(0.005, 0.12)},250"}
SIEMENS = (0.0008 - 0.006j) * 250 / 220**2
MAGNETISING = {
    1: f"{SIEMENS.real * 230**2 / 100},{SIEMENS.imag * 230**2 / 100}",
    2: f"200000,{math.hypot(0.0008, 0.006)}",
}
STAR = "0.004,0.10,100,0.012,0.16,200,0.003,0.06,50"
LOADS = "3,'1',1,,,50,10\n4,'1',1,,,40,15\n5,'1',1,,,10,-5"


@pytest.mark.parametrize("cw", TAPS)
@pytest.mark.parametrize("cz", IMPEDANCES)
@pytest.mark.parametrize("cm", MAGNETISING)
def test_every_code_gives_the_same_ohms_and_turns(small, cw, cz, cm):
    first, second = TAPS[cw]
    record = f"3,4,0,'1',{cw},{cz},{cm},{MAGNETISING[cm]}\n{IMPEDANCES[cz]}\n"
    branch = small(transformer=f"{record}{first},220,30\n{second},121").branches[-1]
    assert branch.ratio * 230 / 115 == pytest.approx(cmath.rect(231 / 118.58, math.pi / 6))
    assert branch.impedance * 115**2 / 100 == pytest.approx((0.005 + 0.12j) * 118.58**2 / 250)
    assert branch.shunts == pytest.approx((SIEMENS * 230**2 / 100, 0))
    assert (branch.is_transformer, branch.rating) == (True, 2.5)


def test_blank_lines_take_the_defaults(small):
    branch = small(transformer="3,4,0,'1',2\n0,0.1\n,,,400\n \n").branches[-1]
    assert (branch.ratio, branch.impedance, branch.rating) == (1, 0.1j, 4.0)


def three_windings(status=1, star=STAR):
    return f"3,4,5,'1',1,2,1,0.001,-0.02,2,'T',{status}\n{star}\n1.02,0,0\n0.97,0,5\n1.01,0,-30"


def test_three_windings_act_as_three_transformers_to_a_star_bus(small):
    legs = [
        "3,6,0,'1',1,1,1,0.001,-0.02\n0.002,0.07\n1.02\n1",
        "4,6,0\n0.002,0.03\n0.97,0,5\n1",
        "5,6,0\n0.004,0.05\n1.01,0,-30\n1",
    ]
    buses = "1,,230,3\n2,,230,2\n3,,230\n4,,115\n5,,13.8\n6,,1"
    expected = solve_power_flow(small(bus=buses, load=LOADS, transformer="\n".join(legs))).voltages
    flow = solve_power_flow(small(load=LOADS, transformer=three_windings()))
    assert flow.voltages == pytest.approx({bus: expected[bus] for bus in range(1, 6)}, abs=1e-12)


def test_a_leg_may_have_no_impedance(small):
    grid = small(load=LOADS, transformer=three_windings(star="0,0.1,,0,0.2,,0,0.3"))
    assert [winding.impedance for winding in grid.three_windings[0].windings] == [0.1j, 0, 0.2j]
    near = small(load=LOADS, transformer=three_windings(star="0,0.1,,0,0.2,,0,0.2999999"))
    assert solve_power_flow(grid).voltages == pytest.approx(solve_power_flow(near).voltages)


@pytest.mark.parametrize(
    ("status", "ends", "taps", "impedance"),
    [
        (2, (3, 5), (1.02, 1.01), 0.006 + 0.12j),
        (3, (3, 4), (1.02, 0.97), 0.004 + 0.10j),
        (4, (4, 5), (0.97, 1.01), 0.006 + 0.08j),
    ],
)
def test_with_one_winding_out_two_remain(small, status, ends, taps, impedance):
    grid = small(transformer=three_windings(status))
    branch = grid.branches[-1]
    assert (branch.name, branch.from_bus, branch.to_bus) == ("branch3_4_5", *ends)
    assert abs(branch.ratio) == pytest.approx(taps[0] / taps[1])
    assert branch.impedance == pytest.approx(impedance * taps[1] ** 2)
    assert bool(branch.shunts[0]) == (status != 4)
    assert not grid.three_windings


def test_a_winding_at_an_isolated_bus_is_out(small):
    buses = "1,,230,3\n2,,230,2\n3,,230\n4,,115\n5,,13.8,4"
    assert small(bus=buses, transformer=three_windings()).branches[-1].to_bus == 4
    assert len(small(bus=buses, transformer=three_windings(2)).branches) == 3
    assert not small(transformer=three_windings(0)).three_windings


@pytest.mark.parametrize(
    ("version", "table", "factor"),
    [
        (33, "7, 0.9,1.2, 1.0,1.0, 1.1,0.8, 0,0", 0.9),
        (33, "7, -40,1.8, 0,1.0, 40,1.8", 1.2),
        (34, "7, 0.9,1,0, 1.1,1.4,0.2, 0,0,0", 1.3 + 0.15j),
        (35, "7, -9,1,0, -7,1,0, -5,1,0, -3,1,0, -1,1,0, 0,1,0\n20,2,0, 0,0,0", 1.5),
    ],
)
def test_impedance_correction_by_tap_or_by_shift(small, version, table, factor):
    unused = "0," * {33: 10, 34: 19, 35: 20}[version]
    transformer = f"3,4,0\n0,0.1\n1.05,0,10,{unused}7\n1"
    grid = small(version, transformer=transformer, correction=table)
    assert grid.branches[-1].impedance == pytest.approx(0.1j * factor)


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"transformer": "3,4,0,'1',4\n0,0.1\n1\n1"}, ":20: .*CW must be 1, 2 or 3"),
        ({"transformer": "3,4,0,'1',1,3\n9E7,0.1\n1\n1"}, ":21: .*load loss R1-2"),
        ({"transformer": "3,4,0,'1',1,1,2,9E6,0.01\n0,0.1\n1\n1"}, ":20: .*no-load loss"),
        ({"transformer": "3,4,0\n0,0.1\n1.O\n1"}, ":22: .*WINDV must be a number"),
        ({"transformer": f"3,4,0\n0,0.1\n1{',' * 13}7\n1"}, "no impedance correction table 7"),
        ({"transformer": "3,4,5\n0,0.1,,0,0,,0,0.1\n1\n1\n1"}, "impedance between each two"),
        ({"correction": "7, 1.1,1, 0.9,1"}, "in rising order"),
        (
            {"transformer": "3,2,0,'T',2\n0,0.1\n230\n115", "bus": "1,,1,3\n2,,1,2\n3"},
            "WINDV is in kV, so bus 3 needs a base voltage",
        ),
        (
            {
                "transformer": f"3,4,5{',' * 19}1\n{STAR}\n1{',' * 13}7\n1\n1",
                "correction": "7, 0.9,1.2, 1.1,0.8",
            },
            r"ZCOD is 1\) is not simulated",
        ),
    ],
)
def test_refusals(small, sections, message):
    with pytest.raises(InputError, match=message):
        small(**sections)
