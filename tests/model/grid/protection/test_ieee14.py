from itertools import cycle

import numpy as np
import pytest
from relay_bench import FAULTS, Bench, study

from voltloom.model.grid.terminals import Kind

LINES = ("branch1_2", "branch6_13", "branch7_9")
TRANSFORMERS = ("branch4_7", "branch4_9", "branch5_6", "branch7_8")
INRUSH = "second harmonic blocks the differential"


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    """The example, with no event, and with a fault point along three of its lines."""
    gear = ["all", *(f"{line}.along" for line in LINES)]
    text = f'extends = "ieee14"\nevents = []\nswitchgear = {gear}'
    return Bench(study(tmp_path_factory.mktemp("ieee14"), text), every=40)


def line_ends(grid):
    return [at.name for at in grid.breakers if at.kind is Kind.LINE]


def test_it_has_every_breaker_and_fault_point(grid):
    assert (len(grid.breakers), len(grid.points), len(line_ends(grid))) == (45, 59, 32)


@pytest.mark.parametrize("phases", FAULTS)
def test_every_fault_opens_just_its_own_breakers_within_100_ms(grid, phases):
    for point in grid.points:
        grid.assert_selective(point, phases)


def test_the_relays_work_at_a_step_of_40_us(tmp_path):
    """The lines' relays then need two bodies."""
    coarse = Bench(study(tmp_path, 'extends = "ieee14"\nevents = []\nstep = "40us"'))
    for point, phases in zip(coarse.points, cycle(FAULTS + FAULTS[:1])):
        coarse.assert_selective(point, phases)


def test_the_point_on_the_wave_does_not_matter(grid):
    angles = cycle((0, 45, 90, 135, 180))
    for point, phases, angle in zip(grid.points, cycle(FAULTS), angles):
        opened = grid.fault(point, phases, 0.17, angle=angle)
        struck = min(e.time_s for e in grid.run.events if e.what == "fault begins")
        assert opened.keys() == grid.around(point)
        assert max(opened.values()) - struck <= 0.1


def test_with_no_pilot_the_far_end_waits_for_zone_2(grid):
    for point, phases in zip(line_ends(grid), cycle(FAULTS[::-1] + FAULTS[:1])):
        opened = grid.fault(point, phases, 0.42, "pilot(all)")
        (far,) = grid.around(point) - {point}
        assert opened.keys() == {point, far}
        assert opened[point] < 0.1
        assert 0.33 < opened[far] < 0.5
        assert (far, "zone 2 trips") in grid.trips


@pytest.mark.parametrize("line", LINES)
def test_zone_1_reaches_the_middle_from_both_ends_and_stops_near_80_percent(grid, line):
    for phases in FAULTS:
        grid.assert_selective(f"{line}.along", phases, 0.1, "pilot(all)", position=0.5)
        for position, reached in ((0.75, True), (0.85, False)):
            grid.fault(f"{line}.along", phases, 0.06, "pilot(all)", position=position)
            assert ((f"{line}.from", "zone 1 trips") in grid.trips) == reached, (phases, position)


def test_resistive_faults_are_cleared_as_quickly(grid):
    points = grid.points + [f"{line}.along" for line in LINES]
    for point, phases in zip(points, cycle(FAULTS + FAULTS[:1])):
        grid.assert_selective(point, phases, resistance=5.0)


def test_a_high_resistance_earth_fault_is_left_to_the_directional_comparison(grid):
    grid.assert_selective("branch1_2.along", "ag", resistance=100.0)
    assert {what for _, what in grid.trips} == {"directional comparison trips"}


@pytest.mark.parametrize(
    ("point", "off", "backup"),
    [
        ("bus13", "bus_differential(bus13)", ("branch6_13.from", "zone 2 trips")),
        ("bus8", "bus_differential(all)", ("gen8", "overcurrent trips")),
        ("gen2", "generator_differential(gen2)", ("gen2", "high-set overcurrent trips")),
        ("branch5_6.to", "transformer_differential(all)", ("branch5_6.from", "overcurrent trips")),
        ("branch6_13.to", "distance(all)", ("branch6_13.from", "overcurrent trips")),
    ],
)
@pytest.mark.parametrize("phases", ["ag", "abc"])
def test_with_the_main_relay_off_a_backup_clears_the_fault(grid, point, off, backup, phases):
    grid.fault(point, phases, 0.14, off)
    assert not grid.trips
    grid.run.advance(1.1)
    assert backup in grid.trips
    assert grid.is_cut_off(point)


@pytest.mark.parametrize(
    ("point", "phases", "off", "within_s"),
    [
        ("bus5", "bc", "bus_differential(bus5)", 1.3),
        ("branch5_6.from", "abc", "transformer_differential(all)", 1.3),
        ("branch2_4.from", "bc", "distance(all)", 1.3),
        ("branch1_5.from", "abc", "distance(all)", 3.0),
    ],
)
def test_backups_clear_faults_that_draw_little_more_than_load(grid, point, phases, off, within_s):
    grid.fault(point, phases, within_s, off)
    assert grid.is_cut_off(point)


def test_an_outside_trip_replaces_a_relay_that_is_off(grid):
    assert not grid.fault("bus14", "bc", 0.05, "bus_differential(bus14)")
    for name in grid.around("bus14"):
        grid.run.trip(name)
    grid.run.advance(0.4)
    assert grid.opened.keys() == grid.around("bus14")
    assert not grid.trips


def test_a_line_is_reclosed_after_a_passing_fault(grid):
    grid.fault("branch6_13.to", "ag", 0.1)
    grid.run.clear("branch6_13.to")
    grid.run.advance(0.7)
    for end in grid.around("branch6_13"):
        (closed,) = grid.times(f"{end}.a", "closes")
        assert closed == pytest.approx(0.02 + 0.5 + 0.05, abs=0.01)
        assert grid.run.read(f"closed({end}.b)") == 1


@pytest.mark.parametrize("phases", ["ag", "abc"])
def test_reclosing_onto_a_fault_trips_again_and_locks_out(grid, phases):
    assert grid.fault("branch6_13.to", phases, 1.4).keys() == grid.around("branch6_13")
    for end in grid.around("branch6_13"):
        (closed,), (_, again) = grid.times(f"{end}.a", "closes"), grid.times(f"{end}.a", "opens")
        (locked,) = grid.times(end, "auto-reclose locks out")
        assert closed < locked < again < closed + 0.1


@pytest.mark.parametrize("point", ["bus13", "branch5_6.to", "gen6"])
def test_only_lines_are_reclosed(grid, point):
    assert grid.fault(point, "ag", 0.7).keys() == grid.around(point)
    assert not [event for event in grid.run.events if event.what == "closes"]


def test_load_flow_picks_nothing_up(grid):
    grid.reset().advance(1.0)
    assert not grid.run.events


@pytest.mark.parametrize("name", ["branch1_2", "branch5_6", "gen2"])
def test_an_outage_trips_nothing_more(grid, name):
    grid.reset().trip(name)
    grid.run.advance(1.0)
    assert grid.opened.keys() == grid.around(name)
    assert not grid.trips


def test_one_open_pole_is_not_taken_for_a_fault(grid):
    grid.reset().trip("branch1_5.to", "b")
    grid.run.advance(0.3)
    assert not grid.trips


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_inrush_trips_nothing(grid, name):
    for end, wait_s in (("from", 0.06), ("to", 0.064)):
        grid.reset().trip(name)
        grid.run.advance(wait_s)
        grid.run.close(f"{name}.{end}")
        grid.run.advance(0.3)
        assert grid.times(name, INRUSH)
        assert not grid.trips


def test_the_published_fault_collapses_bus_13_and_raises_the_field(grid):
    grid.reset().advance(0.1)
    grid.run.fault("branch6_13.to", "abcg")
    grid.run.advance(0.4)
    waves = grid.run.waveforms
    peak = np.abs([waves[f"v(bus13.{phase})"] for phase in "abc"]).max(axis=0) / (33e3 * 0.8165)
    assert peak[(waves.time > 0.101) & (waves.time < 0.15)].max() < 0.001
    assert 0.95 < peak[waves.time > 0.4].max() < 1.1
    assert waves["efd(gen6)"].max() > 1.5 * waves["efd(gen6)"][0]
    assert 1 < np.ptp(waves["angle(gen6,gen1)"]) < 45
