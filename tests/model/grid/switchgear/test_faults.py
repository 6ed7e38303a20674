import numpy as np
import pytest
from pydantic import ValidationError
from small_grids import HZ, STEP_S, Run, grid_of

import voltloom
from voltloom.model.grid.assembly import GridOptions, grid_case
from voltloom.model.grid.grid import Branch
from voltloom.model.grid.switchgear import Event
from voltloom.program.errors import InputError

FEEDER = grid_of([110, 110], Branch("branch1_2", 1, 2, 0.01 + 0.1j), loads={2: 0.8 + 0.6j})
STEP_DEGREES = 360 * HZ * STEP_S
PROBES = ["v(bus2.a)", "v(bus2.b)", "i(branch1_2.c)"]


def case(**options):
    return grid_case(FEEDER, None, GridOptions(**options))


@pytest.mark.parametrize("angle", [0, 30, 90, 181.3, 270, 359.9, -45, 450])
@pytest.mark.parametrize("at", [0.0, 0.0313])
def test_a_fault_waits_for_its_inception_angle(at, angle):
    events = [{"at": at, "fault": "bus2", "phases": "ag", "angle": angle}]
    result = voltloom.run(case(events=events), probes=["v(bus2.a)"], stop=0.06)
    (begins,) = result.events
    healthy = Run(FEEDER, ["v(bus2)"], 0.02).phasors("v(bus2)")[0]
    # A contact that closes for a whole step acts, in effect, from the middle of it.
    degrees = np.degrees(np.angle(healthy)) + 90 + 360 * HZ * (begins.time_s + STEP_S / 2)
    assert abs((degrees - angle + 180) % 360 - 180) <= 1.5 * STEP_DEGREES
    assert at <= begins.time_s <= at + 1 / HZ + STEP_S


@pytest.mark.parametrize("phases", ["ag", "bc", "bcg", "abc", "abcg"])
@pytest.mark.parametrize("ohms", [0.0, 20.0])
def test_a_fault_goes_out_at_current_zeros_and_leaves_the_power_flow(phases, ohms):
    event = {"at": 0.02, "fault": "bus2", "phases": phases, "resistance": ohms, "until": 0.0637}
    run = Run(FEEDER, ["v(bus2)"], 0.2, events=[event])
    assert abs(run.phasors("v(bus2)", 0.06)).min() < 0.75
    assert abs(run["v(bus2)"]).max() < 2.0  # to chop the current would make a hundred times that
    assert run.phasors("v(bus2)") == pytest.approx(run.phasors("v(bus2)", 0.02), abs=1e-5)


def test_a_later_fault_takes_the_place_of_an_earlier():
    first = {"at": 0.02, "fault": "bus2", "phases": "ag", "until": 0.1}
    second = {"at": 0.06, "fault": "bus2", "phases": "bc"}
    run = Run(FEEDER, ["v(bus2)"], 0.2, events=[second, first])
    assert abs(run.phasors("v(bus2)", 0.06)[0]) < 1e-4
    a, b, c = run.phasors("v(bus2)")
    assert abs(b - c) < 1e-4 and abs(a) > 0.8 and abs(b) > 0.4


def test_faults_that_are_set_while_running_give_the_bits_of_timed_ones():
    events = [
        {"at": 0.02, "fault": "branch1_2.to", "phases": "bg", "resistance": 7.0, "until": 0.05},
        {"at": 0.03, "fault": "bus1", "phases": "cg", "angle": 120},
    ]
    timed = voltloom.run(case(switchgear="all", events=events), probes=PROBES, stop=0.08)
    with voltloom.start(case(switchgear="all"), probes=PROBES) as sim:
        sim.advance_to(0.02 - STEP_S)
        sim.fault("branch1_2.to", "bg", resistance=7.0)
        sim.advance_to(0.03 - STEP_S)
        sim.fault("bus1", "cg", angle=120)
        sim.advance_to(0.05 - STEP_S)
        sim.clear("branch1_2.to")
        sim.advance_to(0.08)
        assert np.array_equal(sim.waveforms.values, timed.values)
    assert [event.what for event in timed.events].count("fault begins") == 2


def test_a_timed_fault_can_be_cleared_while_running():
    with voltloom.start(case(events=[{"at": 0.01, "fault": "bus2"}])) as sim:
        sim.advance("30ms")
        sim.clear("bus2")
        sim.advance("30ms")
        assert [event.what for event in sim.events] == 3 * ["fault begins"] + 3 * ["fault ends"]


def test_an_event_sets_any_parameter():
    options = {"loads": {"load2": {"live": True}}}
    events = [{"at": 0.04, "set": "load2.power", "to": 0.5}]
    run = Run(FEEDER, ["v(bus2)", "i(load2)"], 0.2, events=events, **options)
    before, after = (run.phasors("i(load2)", t) / run.phasors("v(bus2)", t) for t in (0.04, 0.2))
    assert after == pytest.approx(before / 2, rel=1e-4)
    with pytest.raises(InputError, match=r"load2\.powr to set; did you mean 'load2\.power'"):
        voltloom.run(case(events=[{"at": 0.04, "set": "load2.powr", "to": 0.5}], **options))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "exactly one of"),
        ({"fault": "bus1", "open": "gen1"}, "exactly one of"),
        ({"open": "gen1", "until": 2}, "'until' does not go with 'open'"),
        ({"open": "gen1", "phases": "ag"}, "poles are a, b and c"),
        ({"fault": "bus1", "phases": "a"}, "two or more"),
        ({"fault": "bus1", "phases": "aag"}, "not a choice of the letters"),
        ({"fault": "bus1", "until": "1s"}, "later than"),
        ({"fault": "bus1", "resistance": -1}, "greater than or equal to 0"),
        ({"set": "x"}, "needs a value"),
    ],
)
def test_an_event_that_makes_no_sense_is_refused(keys, message):
    with pytest.raises(ValidationError, match=message):
        Event(at=1.0, **keys)
