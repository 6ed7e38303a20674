import math
from dataclasses import replace

import numpy as np
import pytest

import voltloom
from voltloom.model.case import GivenConditions
from voltloom.model.grid.matpower import read_matpower
from voltloom.model.grid.powerflow import solve_power_flow


def wave(result, rms_phasor, phase=0, hertz=60):
    turns = hertz * result.time - phase / 3
    return math.sqrt(2) * (rms_phasor * np.exp(2j * np.pi * turns)).real


def assert_follows(result, probe, rms_phasor, **when):
    expected = wave(result, rms_phasor, "abc".index(probe[-2]), **when)
    assert result[probe] == pytest.approx(expected, abs=1e-3 * abs(rms_phasor)), probe


def test_every_phase_holds_the_power_flow_from_the_start(awkward):
    flow = solve_power_flow(read_matpower(awkward()))
    expected = {
        f"v({bus.name}.{phase})": flow.voltages[bus.number] * bus.base_kv * 1e3 / math.sqrt(3)
        for bus in flow.grid.buses
        for phase in "abc"
    }
    result = voltloom.run(awkward(), probes=[*expected, "vmag(bus5)"], overrides={"frequency": 50})
    assert (len(result.time), result.time[-1]) == (2001, 0.1)
    for probe, volts in expected.items():
        assert_follows(result, probe, volts, hertz=50)
    assert result["vmag(bus5)"] == pytest.approx(abs(flow.voltages[5]), rel=1e-3)


def test_terminal_currents(awkward):
    flow = solve_power_flow(read_matpower(awkward()))
    grid, v = flow.grid, flow.voltages
    drawn = {load.name: (load.bus, np.conj(load.power / v[load.bus])) for load in grid.loads}
    drawn |= {shunt.name: (shunt.bus, shunt.admittance * v[shunt.bus]) for shunt in grid.shunts}
    for unit in grid.generators:
        drawn[unit.name] = unit.bus, np.conj(flow.generation[unit.name] / v[unit.bus])
    for line in grid.branches:
        near, far = v[line.from_bus] / line.ratio, v[line.to_bus]
        series, shunt = (near - far) / line.impedance, 0.5j * line.charging
        drawn[line.name] = line.from_bus, (series + shunt * near) / np.conj(line.ratio)
        drawn[f"{line.name}.to"] = line.to_bus, shunt * far - series

    result = voltloom.run(awkward(), probes=[f"i({name}.b)" for name in drawn], stop="20ms")
    base_a = {bus.number: 1e5 / (math.sqrt(3) * bus.base_kv) for bus in grid.buses}
    for name, (bus, per_unit) in drawn.items():
        assert_follows(result, f"i({name}.b)", per_unit * base_a[bus])


def test_negative_data_leaves_the_circuit_stable(awkward):
    path = awkward(("-0.004", "-0.04"))
    from_rest = replace(voltloom.load_case(path), start=GivenConditions())
    magnitude = voltloom.run(from_rest, probes=["vmag(bus3)"], step="50us", stop=3)["vmag(bus3)"]
    settled = abs(solve_power_flow(read_matpower(path)).voltages[3])
    assert abs(magnitude[:400] - settled).max() > 0.1
    assert magnitude[-400:] == pytest.approx(settled, rel=1e-3)


@pytest.mark.parametrize("size", [9, 14, 39, 118, 300])
def test_matpowers_cases_hold_their_voltages(cases, size):
    path = cases / "grids" / "matpower" / f"case{size}.m"
    voltages = solve_power_flow(read_matpower(path)).voltages
    result = voltloom.run(path, probes=[f"vmag(bus{number})" for number in voltages])
    assert abs(result.values / np.abs(list(voltages.values())) - 1).max() < 1e-3
