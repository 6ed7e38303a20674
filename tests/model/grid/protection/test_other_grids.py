from itertools import cycle

import pytest
from relay_bench import FAULTS, Bench, radial, study


@pytest.fixture(scope="module")
def feeder(tmp_path_factory):
    return Bench(radial(tmp_path_factory.mktemp("radial")))


@pytest.mark.parametrize("phases", FAULTS)
def test_a_radial_grid_with_vector_groups_is_protected(feeder, phases):
    for point in feeder.points:
        if (point, phases) != ("branch2_4_5.third", "ag"):  # a delta feeds no earth fault
            feeder.assert_selective(point, phases)


def test_an_end_with_no_infeed_is_opened_by_the_pilot_alone(feeder):
    feeder.assert_selective("branch2_7.to", "abc")
    assert feeder.trips == {("branch2_7.from", "weak-infeed logic trips")}
    assert feeder.fault("branch2_7.to", "abc", 0.45, "pilot(all)").keys() == {"branch2_7.from"}


def test_a_breaker_that_was_open_is_not_reclosed(feeder):
    feeder.reset().trip("branch2_7.to")
    feeder.run.advance(0.1)
    feeder.run.fault("branch2_7.to", "bc")
    feeder.run.advance(0.8)
    assert feeder.times("branch2_7.from.a", "closes")
    assert not feeder.times("branch2_7.to.a", "closes")


def test_closing_by_hand_onto_a_fault_is_not_followed_by_a_reclosure(feeder):
    feeder.reset().trip("branch2_7")
    feeder.run.advance(0.1)
    feeder.run.fault("branch2_7.to", "bc")
    feeder.run.close("branch2_7.from")
    feeder.run.advance(0.9)
    assert len(feeder.times("branch2_7.from.a", "closes")) == 1
    assert feeder.times("branch2_7.from", "auto-reclose locks out")


@pytest.mark.parametrize(("degrees", "recloses"), [(60, True), (10, False)])
def test_a_line_is_not_reclosed_between_buses_that_are_out_of_step(tmp_path, degrees, recloses):
    """The two fixed sources are 23 degrees apart."""
    (tmp_path / "tie.m").write_text("""mpc.baseMVA = 100;
        mpc.bus = [1 3 0 0 0 0 1 1 0 138 1 1.1 0.9; 2 2 0 0 0 0 1 1 0 138 1 1.1 0.9];
        mpc.gen = [1 0 0 99 -99 1 400 1 400 0; 2 130 0 99 -99 1 400 1 400 0];
        mpc.branch = [1 2 0.02 0.2 0 0 0 0 0 0 1];""")
    text = f'network = "tie.m"\nprotection.synchronism_degrees = {degrees}'
    tie = Bench(study(tmp_path, text))
    tie.fault("branch1_2.to", "ag", 0.7)
    assert bool(tie.times("branch1_2.from.a", "closes")) == recloses


@pytest.mark.parametrize(
    "files",
    [
        {"network": "matpower/case9.m"},
        {"network": "kundur/11BUS_KUNDUR.raw", "dynamics": "kundur/11BUS_KUNDUR_TGOV.dyr"},
    ],
    ids=["case9", "kundur"],
)
def test_derived_settings_serve_published_grids(cases, tmp_path, files):
    lines = [f'{key} = "{cases / "grids" / name}"' for key, name in files.items()]
    grid = Bench(study(tmp_path, "\n".join([*lines, "[protection]"])))
    for point, phases in zip(grid.points * 2, cycle(FAULTS + FAULTS[:1] + FAULTS[2:])):
        grid.assert_selective(point, phases)


def test_relays_beside_an_infinite_bus_still_see_a_lines_far_end(tmp_path):
    (tmp_path / "stiff.m").write_text("""mpc.baseMVA = 100;
        mpc.bus = [1 3 0 0 0 0 1 1 0 138 1 1.1 0.9; 2 1 50 9 0 0 1 1 0 138 1 1.1 0.9];
        mpc.gen = [1 0 0 99 -99 1 100 1 400 0];
        mpc.branch = [1 2 0.02 0.2 0 0 0 0 0 0 1; 1 2 0.02 0.2 0 0 0 0 0 0 1];""")
    text = 'network = "stiff.m"\ngenerators.gen1.reactance = 1e-5\n[protection]'
    grid = Bench(study(tmp_path, text))
    for point in grid.points:
        for phases in FAULTS:
            grid.assert_selective(point, phases)
    grid.assert_selective("bus1", "ag", resistance=5.0)
