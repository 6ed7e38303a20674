import numpy as np
import pytest
from small_grids import Run, grid_of

from voltloom.model.grid.grid import Branch, Shunt
from voltloom.model.grid.powerflow import solve_power_flow
from voltloom.model.grid.psse.dyr import read_dyr

STEMS = ["v(bus2)", "i(load2)"]
POWERS = [0.5 + 0.2j, 0.5 - 0.2j, 0.5, 0.2j, -0.2j, -0.5 + 0.2j]


def feeding(power, **more):
    line = Branch("branch1_2", 1, 2, 0.02 + 0.15j, 0.05)
    return grid_of([230.0, 230.0], line, loads={2: complex(power)}, **more)


def drawn(run, until_s=None):
    """The load's voltage and its power."""
    voltages, currents = (run.phasors(stem, until_s) for stem in STEMS)
    return abs(voltages[0]), np.mean(voltages * currents.conj())


def dip(ohms):
    return [{"at": 0.02, "fault": "bus1", "resistance": ohms}]


@pytest.mark.parametrize("power", POWERS)
@pytest.mark.parametrize("model, exponent", [("impedance", 2), ("current", 1), ("power", 0)])
def test_power_follows_the_models_law(model, exponent, power):
    run = Run(feeding(power), STEMS, 1.0, events=dip(250.0), loads={"load2": {"model": model}})
    (before, at_first), (after, at_last) = drawn(run, 0.02), drawn(run)
    assert at_first == pytest.approx(power, rel=1e-5)
    assert 0.7 < after < 0.95 * before
    assert at_last == pytest.approx(power * (after / before) ** exponent, rel=1e-4)


def test_at_low_voltage_a_load_is_an_impedance_again_and_then_recovers():
    events = [dip(50.0)[0] | {"until": 0.4}]
    options = {"default": {"model": "power", "low_voltage": 0.8}}
    run = Run(feeding(0.5 + 0.2j), STEMS, 1.0, events=events, loads=options)
    voltage, power = drawn(run, 0.4)
    assert voltage < 0.5
    assert power == pytest.approx((0.5 + 0.2j) * (voltage / 0.8) ** 2, rel=1e-3)
    assert drawn(run) == pytest.approx(drawn(run, 0.02), rel=1e-4)


@pytest.mark.parametrize("power", POWERS)
@pytest.mark.parametrize("model", ["impedance", "power"])
def test_a_load_that_is_switched_off_stays_bounded_and_comes_back(model, power):
    options = {"default": {"model": model, "low_voltage": 0.5}}
    events = [{"at": 0.02, "open": "load2"}, {"at": 1.0, "close": "load2"}]
    run = Run(feeding(power), [*STEMS, "v(load2)"], 3.0, events=events, loads=options)
    assert abs(run["v(load2)"][:, 19000:19900]).max() < 1.5
    assert drawn(run) == pytest.approx(drawn(run, 0.02), rel=1e-3)


@pytest.mark.parametrize("power", [0.5 + 0.2j, 0.5 - 0.2j, -0.3])
@pytest.mark.parametrize("earthing", ["solid", "none"])
def test_only_an_earthed_star_draws_zero_sequence_current(earthing, power):
    events = [{"at": 0.02, "fault": "bus2", "phases": "ag"}]
    run = Run(feeding(power), STEMS, 0.1, events=events, loads={"load2": {"earthing": earthing}})
    assert drawn(run, 0.02)[1] == pytest.approx(power, rel=1e-5)
    assert (abs(run["i(load2)"].sum(axis=0)).max() < 1e-9) == (earthing == "none")


@pytest.mark.parametrize("power", [0.5 + 0.2j, 0.5 - 0.2j, -0.3])
@pytest.mark.parametrize("earthing", ["solid", "none"])
def test_a_live_load_changes_size(earthing, power):
    sizes = {0.02: 1.5, 0.5: 0.0, 1.0: -1.0}
    events = [{"at": at, "set": "load2.power", "to": size} for at, size in sizes.items()]
    options = {"load2": {"live": True, "model": "power", "earthing": earthing}}
    run = Run(feeding(power), STEMS, 1.1, events=events, loads=options)
    powers = [drawn(run, until_s)[1] for until_s in (*sizes, 1.1)]
    assert powers == pytest.approx([power, 1.5 * power, 0, 0], abs=1e-4)


@pytest.mark.parametrize("admittance", [0.2j, -0.2j, 0.01 + 0.2j, -0.05 - 0.1j])
def test_a_shunt_draws_its_admittances_current(admittance):
    grid = feeding(0.5, shunts=(Shunt("shunt2", 2, admittance),))
    run = Run(grid, ["i(shunt2)"], 0.1)
    assert run.departure("i(shunt2)", admittance * solve_power_flow(grid).voltages[2]) < 1e-6


def test_an_infeed_drifts_with_the_machines_frequency(tmp_path):
    """A source at a fixed frequency would hold the machine's speed, or slip against it."""
    (path := tmp_path / "one.dyr").write_text("1 'GENCLS' 1 4.0 10.0 /\n")
    line = Branch("branch1_2", 1, 2, 0.02 + 0.15j)
    grid = grid_of([230.0, 230.0], line, loads={1: 1.0 + 0.2j, 2: -0.4 + 0.1j})
    events = [{"at": 0.02, "fault": "bus1", "resistance": 3000.0}]
    run = Run(grid, STEMS, 6.0, dynamics=read_dyr(path), also=["speed(gen1)"], events=events)
    voltages, currents = run["v(bus2)"], run["i(load2)"]
    conductance = (voltages * currents).sum(axis=0) / (voltages**2).sum(axis=0)
    assert run.also["speed(gen1)"][-1] < 0.99
    assert conductance[2000:] == pytest.approx(conductance[0], rel=0.05)


@pytest.mark.parametrize("power", [-1.0, -0.6 + 0.8j, -0.6 - 0.8j])
def test_an_infeed_is_stable_on_a_grid_one_and_a_half_times_as_strong(power):
    """The source carries all the infeed's power, and no line or load helps to damp it."""
    grid = grid_of([230.0], loads={1: complex(power)}, source=0.02 + 1j / 1.5)
    events = [{"at": 0.02, "until": 0.1, "fault": "bus1", "resistance": 300.0}]
    run = Run(grid, ["v(bus1)"], 4.0, events=events)
    assert abs(run.phasors("v(bus1)", 0.1) - run.phasors("v(bus1)", 0.02)).min() > 0.1
    assert run.phasors("v(bus1)") == pytest.approx(run.phasors("v(bus1)", 0.02), abs=1e-4)
