import numpy as np
import pytest
from simulation import error
from small_grids import HZ, Run, grid_of

from voltloom.model.grid.grid import Branch
from voltloom.model.grid.powerflow import solve_power_flow
from voltloom.program.errors import InputError

WAVE, SECTIONS = {"model": "travelling-wave"}, {"sections": 7}
LONG = Branch("branch1_2", 1, 2, 0.012 + 0.15j, 0.6, shunts=(0j, 0.001 - 0.1j))


def two_buses(*branches, load=0.8 + 0.2j):
    return grid_of([230.0, 230.0], *branches, loads={2: load})


def fault(at, **more):
    return {"at": at, "fault": "branch1_2", "phases": "ag", "resistance": 20.0, **more}


@pytest.mark.parametrize("switchgear", [(), ("all", "branch1_2.along")])
@pytest.mark.parametrize("options", [{}, SECTIONS, WAVE])
def test_every_model_holds_the_files_power_flow(options, switchgear):
    grid = two_buses(LONG)
    run = Run(grid, ["v(bus2)"], 0.1, lines={"default": options}, switchgear=switchgear)
    assert run.departure("v(bus2)", run.phasors("v(bus2)")[0]) < 1e-8
    assert run.departure("v(bus2)", solve_power_flow(grid).voltages[2]) < 1e-4


@pytest.mark.parametrize("options", [SECTIONS, WAVE])
def test_a_long_line_has_its_pis_zero_sequence(options):
    events = [{"at": 0.01, "fault": "bus2", "phases": "ag", "resistance": 20.0}]
    plain, long = (
        Run(two_buses(LONG), ["i(branch1_2.from)"], 0.6, events=events, lines={"default": each})
        for each in ({}, options)
    )
    assert error(long.phasors("i(branch1_2.from)"), plain.phasors("i(branch1_2.from)")) < 2e-3


def test_waves_and_many_sections_agree_on_a_fault_along_the_line():
    events = [fault(0.015, position=0.3)]
    waves, sections = (
        Run(
            two_buses(LONG), ["i(branch1_2.from)"], 0.06, 10e-6, events=events, lines={"default": o}
        )
        for o in (WAVE, {"sections": 30})
    )
    assert error(waves["i(branch1_2.from)"], sections["i(branch1_2.from)"]) < 0.01


def test_each_mode_arrives_after_its_own_travel_time():
    grid = two_buses(Branch("branch1_2", 1, 2, 0.1j, 0.4))
    events = [{"at": 0.02, "fault": "bus2", "phases": "ag"}]
    run = Run(grid, ["v(bus1)"], 0.022, 5e-6, events=events, lines={"branch1_2": WAVE})
    a, b, c = run["v(bus1)"]
    # The equivalent pi of a lossless line has cos(angle) = 1 - X B / 2.
    for mode, product in ((2 * a - b - c, 0.1 * 0.4), (a + b + c, 3 * 0.1 * 0.6 * 0.4)):
        travel_s = np.arccos(1 - product / 2) / (2 * np.pi * HZ)
        jumps = abs(np.diff(mode)) > 0.1
        assert run.time[jumps.argmax() + 1] - 0.02 == pytest.approx(travel_s, abs=11e-6)


def test_a_wave_must_take_a_step_or_more():
    with pytest.raises(InputError, match=r"branch1_2.*wave.*shorter than a step"):
        Run(two_buses(Branch("branch1_2", 1, 2, 0.01j, 0.002)), [], 0.01, lines={"default": WAVE})


def test_moving_the_fault_point_disturbs_nothing_and_moves_the_fault():
    stems, first = ["i(branch1_2.from)"], fault(0.01, position=0.9, until=0.02)
    moved = Run(two_buses(LONG), stems, 0.9, events=[first, fault(0.8, position=0.05)])
    there = Run(two_buses(LONG), stems, 0.9, events=[fault(0.8, position=0.05)])
    assert moved[stems[0]][:, -3000:] == pytest.approx(there[stems[0]][:, -3000:], abs=1e-3)


def test_a_position_stays_inside_the_line():
    events = [fault(0.01, position=0.5), {"at": 0.02, "set": "position(branch1_2)", "to": 7.0}]
    beyond, at_the_end = (
        Run(two_buses(LONG), ["i(gen1)"], 0.4, events=each).phasors("i(gen1)")
        for each in (events, [fault(0.01, fault="bus2")])
    )
    assert error(beyond, at_the_end) < 2e-3


def test_a_series_capacitor_rings_below_the_grids_frequency():
    line, capacitor = Branch("branch1_2", 1, 2, 0.005 + 0.3j), Branch("branch2_3", 2, 3, -0.125j)
    grid = grid_of([230.0] * 3, line, capacitor, loads={3: 0.5 + 0.1j})
    current = Run(grid, ["i(gen1)"], 0.2, events=[{"at": 0.0, "fault": "bus3"}])["i(gen1)"][0, 1:]
    spectrum = abs(np.fft.rfft(current))
    assert 5 * spectrum[:9].argmax() == HZ * (0.125 / (0.2 + 0.3)) ** 0.5


@pytest.mark.parametrize("impedance", [1e-12j, 1e-9, 1e-5j])
def test_a_jumper_between_open_breakers_stays_sound(impedance):
    grid = two_buses(Branch("branch1_2", 1, 2, impedance), Branch("branch1_2_2", 1, 2, 0.01 + 0.1j))
    events = [{"at": 0.02, "open": "branch1_2"}, {"at": 0.06, "close": "branch1_2.from"}]
    run = Run(grid, ["v(bus1)", "v(branch1_2.to)", "i(branch1_2.from)"], 0.1, events=events)
    assert abs(run.phasors("i(branch1_2.from)", 0.02)) == pytest.approx(abs(0.8 + 0.2j), rel=1e-3)
    assert abs(run["v(branch1_2.to)"][:, 800:1200]).max() < 1e-3
    assert run.phasors("v(branch1_2.to)") == pytest.approx(run.phasors("v(bus1)"), abs=1e-4)


@pytest.mark.parametrize("ratio", [1.0, 0.97])
def test_a_negative_resistance_is_stable_and_acts_on_a_new_current(ratio):
    """In a loop whose resistance is negative, any offset would grow for ever."""
    impedances = -0.04 + 0.1j, 0.01 + 0.2j
    pair = [
        Branch(f"branch1_2{n}", 1, 2, z, ratio=ratio)
        for n, z in zip(("", "_2"), impedances, strict=True)
    ]
    events = [{"at": 0.05, "fault": "bus2", "resistance": 100.0}]
    run = Run(two_buses(*pair), ["i(branch1_2.to)", "i(branch1_2_2.to)"], 1.0, events=events)
    for until_s in (0.02, 1.0):
        shares = run.phasors("i(branch1_2.to)", until_s) / run.phasors("i(branch1_2_2.to)", until_s)
        assert shares == pytest.approx(impedances[1] / impedances[0], rel=1e-4)
    assert abs(run["i(branch1_2.to)"][:, -400:].mean(axis=1)).max() < 1e-6
