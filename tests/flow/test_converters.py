"""Converters of other kinds than the references', each against a run of ngspice."""

from pathlib import Path

import pytest
from spice_runs import ngspice, worst_error

import voltloom

NETLISTS = sorted((Path(__file__).parent / "converters").glob("*.cir"))
BY_NODAL_TOO = ("code_models", "flyback", "saturated_mosfets", "saturation", "thyristor_bridge")


@pytest.mark.parametrize("path", NETLISTS, ids=lambda path: path.stem)
def test_within_half_a_percent_of_ngspice(tmp_path, path):
    case = voltloom.load_case(path)
    reference = ngspice(path, case.probes, tmp_path)
    assert worst_error(voltloom.run(case), *reference) < 0.005
    if path.stem in BY_NODAL_TOO:
        assert worst_error(voltloom.run(case, method="nodal"), *reference) < 0.005
