"""Whole grids against PSS/E's traces and ANDES."""

import pytest
from outside_answers import (
    andes_pairs,
    drift,
    grid_pairs,
    ieee14_errors,
    settling,
    station_errors,
    study_errors,
)
from stations import study

needs_andes = pytest.mark.skipif(not andes_pairs(), reason="ANDES is not installed")


@pytest.mark.parametrize("name", ["genrou", "sexs", "tgov1"])
def test_studies_follow_pss_e(cases, name):
    assert max(study_errors(cases / "studies" / f"three_bus_{name}.toml").values()) < 0.003


def test_kundur_differs_from_andes_by_the_speed_effects_that_andes_lacks(cases):
    path = cases / "studies" / "kundur_trip.toml"
    assert max(study_errors(path, {"generators.default.speed_effects": "false"}).values()) < 0.025
    assert max(study_errors(path).values()) < 0.06


def test_every_grid_starts_flat(cases, tmp_path):
    pairs = list(grid_pairs(cases / "grids"))
    assert len(pairs) >= 14
    for pair in pairs:
        volts, speed = drift(study(tmp_path, *pair))
        assert volts < 1e-3 and speed < 1e-5, pair


@needs_andes
@pytest.mark.parametrize("name", ["ieee14", "npcc_full", "wecc_full"])
def test_the_grids_of_andes_start_flat(tmp_path, name):
    volts, speed = drift(study(tmp_path, *andes_pairs()[name]))
    assert volts < 1e-3 and speed < 1e-5


@needs_andes
def test_series_capacitors_and_stabilisers_settle_after_a_fault(tmp_path):
    first, last = settling(tmp_path, *andes_pairs()["wecc_full"], stop_s=5.0)
    assert last < first / 2


@needs_andes
def test_ieee14_follows_andes_after_a_line_trip(tmp_path):
    errors, _ = ieee14_errors(tmp_path, stop_s=2.0)
    assert max(errors.values()) < 0.025


@needs_andes
def test_each_model_follows_andes(tmp_path):
    errors = station_errors(tmp_path, stop_s=2.0)
    assert max(errors.values()) < 0.015, errors
