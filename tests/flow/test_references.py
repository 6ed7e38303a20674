"""Both methods against waveforms from ngspice, and against power flows."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from simulation import operations, recorded
from spice_runs import worst_error

import voltloom
from voltloom.flow.cases import load_case
from voltloom.flow.prepare import prepare

METHODS = ("exponential", "nodal")
FIXED_STEP_LIMITS = {
    "rlc_ring": 0.01,
    "rectifier_6pulse": 0.01,
    "tru_12pulse": 0.01,
    "line_energise": 0.01,
    "buck_ccm": 0.04,
}
OTHERS = ("boost_dcm", "buck_closed_loop", "inverter_spwm")
OUTSIDE = (
    "dpspice/rlc.sp",
    "kicad_ideal/rectifier.net",
    "learning_ngspice/01_retificadores.cir",
    "pulsim/boost_switching_complex.cir",
    "pulsim/buck_mosfet_nonlinear.cir",
    "pulsim/flyback_converter.cir",
    "pulsim/three_phase_diode_rectifier.cir",
    "spicepy/tran_network6.net",
)


def error_of(path, method, **changes):
    with path.with_suffix(".csv").open(newline="") as file:
        (_, *probes), *rows = csv.reader(file)
    time, *references = np.array(rows, float).T
    result = voltloom.run(replace(load_case(path), **changes), method=method, probes=probes)
    return worst_error(result, time, references)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", [*FIXED_STEP_LIMITS, *OTHERS])
def test_default_settings_meet_the_references(cases, name, method):
    assert error_of(cases / "circuits" / f"{name}.cir", method) < 0.005


@pytest.mark.parametrize("name", FIXED_STEP_LIMITS)
def test_one_step_for_each_row_meets_the_references(cases, name):
    path = cases / "circuits" / f"{name}.cir"
    assert error_of(path, "nodal", fixed_step=True) < FIXED_STEP_LIMITS[name]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", OUTSIDE)
def test_other_peoples_netlists_meet_their_references(cases, name, method):
    assert error_of(cases / "spice" / name, method) < 0.01


@pytest.mark.parametrize(
    ("name", "most"),
    [
        ("circuits/tru_12pulse.cir", 1600),
        ("circuits/line_energise.cir", 200),
    ],
)
def test_programs_stay_small(cases, name, most):
    assert operations(prepare(load_case(cases / name), fixed_step=True).program) < most


UNCOUPLED = {f"lines.default.{ratio}": 1 for ratio in ("r0_r1", "x0_x1", "b0_b1")}


@pytest.mark.parametrize(("overrides", "most"), [(UNCOUPLED, 1500), ({}, 2200)])
def test_a_grids_program_stays_small(cases, overrides, most):
    case = load_case(cases / "grids/matpower/case14.m", overrides)
    assert operations(prepare(case).program) < most


def test_a_grid_does_not_move_from_its_first_row(cases):
    case = load_case(cases / "grids/matpower/case39.m")
    probes = [name for name in case.named_probes if name.startswith("vmag")]
    _, *magnitudes = recorded(prepare(case, probes=probes))
    assert np.ptp(magnitudes, axis=1).max() < 1e-10
