"""On a ring with 19 fault points, those that no event names share one mechanism."""

import numpy as np
import pytest
from small_grids import HZ, STEP_S, grid_of, phases

import voltloom
from voltloom.model.grid.assembly import GridOptions, grid_case
from voltloom.model.grid.grid import Branch
from voltloom.model.grid.switchgear.patrol import Patrol

RING = grid_of(
    [110] * 6,
    *(Branch(f"branch{n}_{n % 6 + 1}", n, n % 6 + 1, 0.01 + 0.1j) for n in range(1, 7)),
    loads=dict.fromkeys(range(2, 7), 0.2 + 0.1j),
)
PROBES = [*phases("v", "bus4"), "faulted(bus4.b)"]
PEAK_VOLTS = 110e3 * np.sqrt(2 / 3)


def case(events=()):
    return grid_case(RING, None, GridOptions(switchgear="all", events=events))


@pytest.fixture(scope="module")
def started():
    with voltloom.start(case(), probes=PROBES) as sim:
        yield sim, sim.save()


@pytest.fixture
def sim(started):
    sim, steady = started
    sim.restore(steady)
    return sim


def times(run, what):
    return {event.device: event.time_s for event in run.events if event.what == what}


def patrolled(case):
    return {
        point.point for each in case.circuit if isinstance(each, Patrol) for point in each.points
    }


def test_only_points_with_no_timed_event_are_patrolled():
    events = [{"at": 0.1, "fault": "bus4"}, {"at": 0.1, "set": "fault(bus2.a)", "to": 1}]
    assert patrolled(case()) - patrolled(case(events)) == {"bus2", "bus4"}
    assert len(patrolled(case(events))) == 17


@pytest.mark.parametrize("kind", ["ag", "bc", "bcg", "abc", "abcg"])
@pytest.mark.parametrize("ohms", [0.0, 20.0])
def test_a_fault_begins_two_steps_late_and_is_cleared_six_steps_late(sim, kind, ohms):
    event = {"at": 0.02, "fault": "bus4", "phases": kind, "resistance": ohms, "until": 0.0537}
    timed = voltloom.run(case([event]), probes=PROBES, stop=0.09)
    sim.advance_to(0.02 - 3 * STEP_S)
    sim.fault("bus4", kind, resistance=ohms)
    sim.advance_to(0.0537 - 7 * STEP_S)
    sim.clear("bus4")
    sim.advance_to(0.09)
    assert sim.events == timed.events
    assert sim.waveforms.values == pytest.approx(timed.values, abs=1e-6 * PEAK_VOLTS)


@pytest.mark.parametrize("angle", [0, 90, 359.9])
def test_a_fault_strikes_at_the_angle_of_a_timed_one(sim, angle):
    event = {"at": 0.01, "fault": "bus4", "phases": "bg", "angle": angle}
    timed = voltloom.run(case([event]), probes=PROBES, stop=0.04)
    sim.advance_to(0.01)
    sim.fault("bus4", "bg", angle=angle)
    sim.advance_to(0.04)
    assert len(timed.events) == 1
    assert sim.events == timed.events


def test_faults_that_are_set_together_strike_in_turn_and_all_go_out_at_zeros(sim):
    points = {"bus2": "ag", "bus4": "bc", "branch5_6.to": "abcg", "branch2_3.from": "cg"}
    for point, kind in points.items():
        sim.fault(point, kind, resistance=10.0)
    sim.advance(0.03)
    assert len(begun := times(sim, "fault begins")) == 7
    assert max(begun.values()) <= (2 * len(points) + 1.5) * STEP_S
    for point in points:
        sim.clear(point)
    sim.advance(len(points) / HZ)
    assert times(sim, "fault ends").keys() == begun.keys()
    assert abs(sim.waveforms.values).max() < 2 * PEAK_VOLTS


def test_a_fault_that_waits_for_its_angle_holds_up_no_other(sim):
    sim.fault("bus2", "ag", angle=45)
    sim.advance(10 * STEP_S)
    sim.fault("bus4", "bg")
    sim.advance(1 / HZ)
    begun = times(sim, "fault begins")
    assert begun["bus4.b"] == pytest.approx(13 * STEP_S)
    assert begun["bus2.a"] == pytest.approx((45 - 90) % 360 / 360 / HZ, abs=0.001)


def test_a_new_resistance_acts_within_a_round(sim):
    sim.fault("bus4", "ag", resistance=1e4)
    sim.advance(0.02)
    assert abs(sim.read("v(bus4.a)")) > 0.5 * PEAK_VOLTS
    sim.set("resistance(bus4)", 0.0)
    sim.advance(22 * STEP_S)
    assert abs(sim.read("v(bus4.a)")) < 1e-3 * PEAK_VOLTS
