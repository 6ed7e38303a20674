from dataclasses import dataclass

import numpy as np
import pytest
from outside_answers import STATIONS, drift
from stations import FAST, SATURATED, SEXS, events, station, study, write_stations

import voltloom
from voltloom.model.controls import lag, proportional_integral
from voltloom.model.grid.machines import Exciter, with_control
from voltloom.model.grid.machines.exciters import rectified
from voltloom.program import Builder, InputError

TRIP = events({"at": 0.05, "open": "branch1_99"})
BOLTED = events({"at": 0.05, "fault": "bus1"})


def dc(model, *, limits="4 -4", ke=1.0):
    return f"{model} 0.02 400 0.02 0 0 {limits} {ke} 0.1 0.003 1 0 2.5 0.08 3.5 0.3"


def last_efds(folder, exciters, text, stop):
    case = study(folder, *write_stations(folder, [[SATURATED, each] for each in exciters]), text)
    probes = [f"efd(gen{k})" for k in range(1, len(exciters) + 1)]
    result = voltloom.run(case, probes=probes, stop=stop)
    return np.array([result[probe][-400:] for probe in probes])


def test_every_model_starts_flat(tmp_path):
    stations = [records for records, _ in STATIONS.values()] + [[SATURATED, dc("ESDC1A")]]
    assert max(drift(study(tmp_path, *write_stations(tmp_path, stations)))) < 1e-9


def test_set_points_are_live(tmp_path):
    governor = "TGOV1 0.05 0.1 1 0 0 0 0"
    with voltloom.start(
        station(tmp_path, SATURATED, SEXS, governor),
        probes=["vmag(bus1)", "efd(gen1)", "pm(gen1)"],
        stop=30,
        step=2e-4,
        every=100,
    ) as running:
        running.set("gen1.vref", 1.08)
        running.set("gen1.pref", 0.5)
        result = running.finish()
    assert result["pm(gen1)"][-1] == pytest.approx(0.5, abs=1e-4)
    assert result["vmag(bus1)"][-1] + result["efd(gen1)"][-1] / 80 == pytest.approx(1.08, abs=1e-4)


def test_ceilings_in_a_terminal_fault_depend_on_the_supply(tmp_path):
    exciters = [SEXS, FAST, *map(dc, ["IEEEX1", "ESDC1A", "EXDC2", "ESDC2A"])]
    faults = events(*({"at": 0.05, "fault": f"bus{k}"} for k in range(1, 7)))
    efds = last_efds(tmp_path, exciters, faults, 1.5)[:, -1]
    # A regulator at 4 holds the exciter where 4 = V (1 + S(V)).
    assert efds == pytest.approx([4.0, 0.0, 3.238, 3.238, 0.0, 0.0], abs=2e-3)


def test_only_the_es_commutator_exciters_cannot_reverse(tmp_path):
    lowered = events(*({"at": 0.01, "set": f"gen{k}.vref", "to": 0.0} for k in (1, 2)))
    free, held = last_efds(tmp_path, [dc("IEEEX1"), dc("ESDC1A")], lowered, 0.3)[:, -1]
    assert free < -2 and held == 0


def test_zero_ke_and_vrmax_are_derived(tmp_path):
    case = station(tmp_path, SATURATED, dc("ESDC1A", limits="0 0", ke=0), text=BOLTED)
    efd = voltloom.run(case, probes=["efd(gen1)"], stop=1.5)["efd(gen1)"]
    knee = (2.5 - 3.5 * (ratio := np.sqrt(0.2 / 1.05))) / (1 - ratio)
    start, end = 1.05 * ((efd[[0, -1]] - knee) / (3.5 - knee)) ** 2
    assert np.ptp(efd[:900]) < 1e-9
    assert end - start / efd[0] * efd[-1] == pytest.approx(0.3 * 3.5, rel=1e-3)


@pytest.mark.parametrize("short", [0.0, 1e-6, 5e-5, 1e-3])
def test_fast_loops_are_stable_however_short_their_lags(tmp_path, short):
    te = short or 1e-9
    exciters = [
        f"EXST1 0.02 9 -9 0 0 200 {short} 9 -9 0 0.03 1",
        f"ESST3A 0.02 1 -1 8 1 5 90 {short} 9 -9 1 4 0 9 0 0 9 0 {short} 2 -2",
        f"IEEEX1 0.02 400 {short} 0 0 9 -9 1 {te} 0.05 1 0 2.5 0.08 3.5 0.3",
        f"ESAC1A 0.02 0 0 400 {short} 9 -9 {te} 0.05 1 0 0 1 3.1 0.03 4.2 0.1 9 -9",
    ]
    raised = events(*({"at": 0.01, "set": f"gen{k}.vref", "to": 1.065} for k in range(1, 5)))
    efds = last_efds(tmp_path, exciters, raised, 0.3)
    assert abs(np.diff(efds, 2)).max(axis=1) == pytest.approx(0, abs=1e-5)
    assert efds.min() > 2.38


def test_a_limit_that_the_start_violates_is_moved(tmp_path, caplog):
    case = station(tmp_path, SATURATED, "SEXS 1 1 80 0.1 0 2", "TGOV1 0.05 0.1 1 0.9 0 0 0")
    assert max(drift(case)) < 1e-9
    assert "stations.dyr:2: warning: SEXS: EMAX is moved from 2 to 2.376" in caplog.text
    assert "stations.dyr:3: warning: TGOV1: VMIN is moved from 0.9 to 0.7019" in caplog.text


def test_the_rectifier_follows_the_standard_curve():
    step = Builder()
    for load in np.linspace(-0.2, 1.3, 61):
        arc = np.sqrt(max(0.75 - load**2, 0))
        pieces = [1.0, 1 - 0.577 * load, arc, 1.732 * (1 - load), 0.0]
        expected = pieces[np.searchsorted([0, 0.433, 0.75, 1], load)]
        source, current = step.input(f"v{load}", 2.0), step.input(f"i{load}", 4 * load)
        output = step.initial_value(rectified(source, 0.5, current))
        assert output / 2 == pytest.approx(expected, rel=0.01, abs=3e-4)


def stabilising(folder, record):
    """A stabiliser's output, seen through an exciter that only adds it to a constant."""

    @dataclass(frozen=True)
    class Adding(Exciter):
        def field_voltage(self, plant):
            change = plant.stabilising - plant.slip.builder.initial_value(plant.stabilising)
            return plant.initial_efd + 1e-3 * change

    case = with_control(station(folder, SATURATED, SEXS, record, text=TRIP), "gen1", Adding())
    probes = ["efd(gen1)", "speed(gen1)", "pe(gen1)", "vmag(bus1)", "v(bus1.a)", "v(bus1.b)"]
    result = voltloom.run(case, probes=probes, stop=2.0, every=10)
    return result, 1e3 * (result["efd(gen1)"] - result["efd(gen1)"][0])


@pytest.mark.parametrize("code", range(1, 7))
def test_stabiliser_inputs(tmp_path, code):
    result, sensed = stabilising(tmp_path, f"IEEEST {code} 0 {'0 ' * 12} 1 9 -9 0 0")
    time, volts, power = result.time, result["vmag(bus1)"], result["pe(gen1)"]
    beta = (result["v(bus1.a)"] + 2 * result["v(bus1.b)"]) / np.sqrt(3)
    radians = np.unwrap(np.angle(result["v(bus1.a)"] + 1j * beta))

    def filtered_rate(x):
        kernel = np.exp(-time / 0.04)
        return np.convolve(np.gradient(x, time), kernel / kernel.sum())[: len(time)]

    expected = {
        1: result["speed(gen1)"] - 1,
        2: filtered_rate(radians / (2 * np.pi * 60) - time),
        3: power - power[0],
        4: power[0] - power,
        5: volts - volts[0],
        6: filtered_rate(volts),
    }[code][time > 0.5]
    assert sensed[time > 0.5] == pytest.approx(expected, abs=0.02 * np.ptp(expected))


@pytest.mark.parametrize(
    ("record", "origin"),
    [("IEEEST 1 0 " + "0 " * 12 + "1 9 -9", 0.0), ("ST2CUT 1 0 0 0 1 " + "0 " * 11 + "9 -9", 1.03)],
)
def test_a_stabiliser_is_cut_out_beyond_its_voltages(tmp_path, record, origin):
    uncut, whole = stabilising(tmp_path, f"{record} 0 0")
    later, volts = uncut.time > 0.2, uncut["vmag(bus1)"]
    low, high = np.quantile(volts[later], [0.3, 0.7])
    _, sensed = stabilising(tmp_path, f"{record} {high - origin} {low - origin}")
    clear = later & (np.minimum(abs(volts - low), abs(volts - high)) > 1e-4)
    expected = np.where((low < volts) & (volts < high), whole, 0.0)[clear]
    assert expected.any() and sensed[clear] == pytest.approx(expected, abs=1e-6)


@dataclass(frozen=True)
class PiExciter(Exciter):
    kp: float
    ki: float
    offset: float = 0.0

    def field_voltage(self, plant):
        error, initial = plant.voltage_error(0.0, 0.02), plant.initial_efd + self.offset
        return lag(proportional_integral(error, self.kp, self.ki, initial=initial), 0.05)


def test_a_users_exciter_holds_the_voltage(tmp_path):
    case = with_control(station(tmp_path, SATURATED, text=TRIP), "gen1", PiExciter(10, 10))
    volts = voltloom.run(case, probes=["vmag(bus1)"], stop=30, step=2e-4, every=100)["vmag(bus1)"]
    assert np.ptp(volts) > 0.01 and volts[-1] == pytest.approx(volts[0], abs=1e-4)


def test_a_users_exciter_must_start_steady_on_a_machine_that_exists(tmp_path):
    case = station(tmp_path, SATURATED)
    with pytest.raises(InputError, match=r"PIEXCITER: its field voltage starts at 3\.376"):
        voltloom.run(with_control(case, "gen1", PiExciter(10, 10, offset=1.0)))
    with pytest.raises(InputError, match="no machine named gen11; did you mean 'gen1'"):
        with_control(case, "gen11", PiExciter(10, 10))
