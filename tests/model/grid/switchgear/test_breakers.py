import numpy as np
import pytest
from small_grids import HZ, STEP_S, Run, grid_of

import voltloom
from voltloom.model.grid.assembly import GridOptions, grid_case
from voltloom.model.grid.grid import Branch
from voltloom.program.errors import InputError

FEEDER = grid_of([110, 110], Branch("branch1_2", 1, 2, 0.01 + 0.1j), loads={2: 0.8 + 0.6j})
HALF_CYCLE_S = 0.5 / HZ


def started(**options):
    case = grid_case(FEEDER, None, GridOptions(switchgear="all", **options))
    return voltloom.start(case, probes=[f"i(branch1_2.{phase})" for phase in "abc"])


def times(sim, what):
    return {event.device: event.time_s for event in sim.events if event.what == what}


@pytest.mark.parametrize("at", [0.02, 0.0231, 0.0277])
def test_each_pole_carries_on_to_its_own_current_zero(at):
    events = [{"at": at, "open": "branch1_2.from"}]
    run = Run(FEEDER, ["i(branch1_2)"], 0.05, events=events)
    ends = []
    for current in run["i(branch1_2)"]:
        last = np.flatnonzero(current)[-1]
        ends.append(run.time[last])
        assert abs(current[last]) <= 1.05 * abs(current[last] - current[last - 1])
        assert len(set(np.sign(current[round(at / STEP_S) + 1 : last + 1]))) <= 1
    assert min(ends) >= at and max(ends) < at + 1.1 * HALF_CYCLE_S
    assert min(np.diff(sorted(ends))) > 0.1 * HALF_CYCLE_S


def test_a_cut_current_leaves_no_ringing():
    events = [{"at": 0.02, "open": "branch1_2.from"}]
    run = Run(FEEDER, ["v(bus1)", "i(branch1_2)"], 0.05, events=events)
    cut = np.flatnonzero(abs(run["i(branch1_2)"]).sum(axis=0))[-1]
    bends = abs(np.diff(run["v(bus1)"], 2)).max(axis=0)
    assert bends[cut - 1 : cut + 2].max() > 0.05
    assert bends[cut + 8 :].max() < 0.005
    assert bends[cut + 14 :].max() < 1.3 * (2 * np.pi * HZ * STEP_S) ** 2


def test_a_command_of_one_step_acts_after_the_operating_time():
    options = {"default": {"opening_time": "20ms"}, "branch1_2.from": {"closing_time": "15ms"}}
    with started(breakers=options) as sim:
        sim.advance("10ms")
        sim.trip("branch1_2.from")
        sim.advance("40ms")
        sim.close("branch1_2.from")
        sim.advance("40ms")
        opened, closed = times(sim, "opens"), times(sim, "closes")
    assert len(opened) == 3
    assert 0.03 <= min(opened.values()) < 0.03 + HALF_CYCLE_S / 3 + STEP_S
    assert closed == pytest.approx(dict.fromkeys(opened, 0.065))


def test_one_pole_opens_alone_and_its_auxiliary_contact_says_so():
    with started() as sim:
        sim.trip("branch1_2.to", poles="b")
        sim.advance("0.1s")
        contacts = [sim.read(f"closed(branch1_2.to.{phase})") for phase in "abc"]
        peaks = abs(sim.waveforms.values[-400:]).max(axis=0)
    assert contacts == [1, 0, 1]
    assert peaks[1] < 1e-4 * min(peaks[0], peaks[2])


def test_a_trip_cancels_a_close():
    with started() as sim:
        sim.trip("gen1")
        sim.advance("60ms")
        sim.close("gen1")
        sim.advance("20ms")
        sim.trip("gen1")
        sim.advance("0.1s")
        assert (len(times(sim, "opens")), times(sim, "closes")) == (3, {})


def test_a_breaker_in_a_dead_circuit_opens_at_once():
    events = [{"at": 0.01, "open": "gen1"}, {"at": 0.1, "open": "branch1_2"}]
    with started(events=events) as sim:
        sim.advance("0.11s")
        opened = times(sim, "opens")
    assert [t for pole, t in opened.items() if "branch" in pole] == pytest.approx([0.1] * 6)


def test_reclosing_restores_the_power_flow():
    events = [{"at": 0.02, "open": "branch1_2"}, {"at": 0.06, "close": "branch1_2"}]
    run = Run(FEEDER, ["v(bus2)"], 0.2, events=events)
    assert abs(run.phasors("v(bus2)", 0.059)).max() < 1e-3
    assert run.phasors("v(bus2)") == pytest.approx(run.phasors("v(bus2)", 0.02), abs=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"events": [{"at": 1, "open": "branch2_1"}]}, "branch2_1; did you mean 'branch1_2'"),
        ({"events": [{"at": 1, "open": "bus2"}]}, "bus2 has no breaker of its own"),
        ({"events": [{"at": 1, "fault": "branch1_2"}]}, "branch1_2.from or branch1_2.to, or give"),
        ({"events": [{"at": 1, "fault": "gen1", "position": 0.5}]}, "only along a line"),
        ({"switchgear": ["lode2"]}, "did you mean 'load2'"),
        ({"breakers": {"gen9": {}}}, "no breaker in service is named gen9"),
    ],
)
def test_a_name_that_means_nothing_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        grid_case(FEEDER, None, GridOptions(**options))


def test_a_timed_close_is_not_lost_while_the_poles_still_arc():
    events = [{"at": 0.02, "open": "branch1_2"}, {"at": 0.024, "close": "branch1_2"}]
    poles = [f"closed(branch1_2.to.{phase})" for phase in "abc"]
    run = Run(FEEDER, [], 0.06, also=poles, events=events)
    assert [run.also[pole][-1] for pole in poles] == [1, 1, 1]
    assert {run.also[pole].min() for pole in poles} == {0, 1}


def test_setting_a_branchs_trip_gives_it_breakers_and_opens_both():
    events = [{"at": 0.01, "set": "trip(branch1_2)", "to": 1}]
    result = voltloom.run(grid_case(FEEDER, None, GridOptions(events=events)))
    opened = times(result, "opens")
    assert len(opened) == 6
    assert 0.043 <= min(opened.values()) < max(opened.values()) < 0.043 + 1.1 * HALF_CYCLE_S


def test_the_power_into_a_load_and_its_line_is_the_power_flows():
    probes = ["pe(load2)", "pe(branch1_2.to)", "pe(branch1_2)", "vmag(bus2)"]
    load, far, near, volts = Run(FEEDER, [], 0.005, also=probes).also.values()
    assert load == pytest.approx(0.8)
    assert far == pytest.approx(-0.8)
    assert near == pytest.approx(0.8 + 0.01 / volts**2)
