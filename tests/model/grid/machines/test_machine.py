import numpy as np
import pytest
from outside_answers import OMEGA, drift, short_circuit_errors, unloaded
from simulation import operations
from stations import KV, RATING_MVA, ROUND, SALIENT, SATURATED, events, station

import voltloom
from voltloom.flow.prepare import prepare

AMPERES = RATING_MVA / KV * 1e3 * np.sqrt(2 / 3)
OHMS = KV**2 / RATING_MVA
SATURATED_POLES = SALIENT.removesuffix("0 0") + "0.1 0.4"
ONE_Q_WINDING = SATURATED.replace(" 0.7 ", " 0 ")


@pytest.mark.parametrize("record", [ROUND, SALIENT])
def test_a_sudden_short_circuit_follows_the_closed_form(record):
    exact, _ = short_circuit_errors(record)
    assert exact < 0.002


@pytest.mark.parametrize("record", [SATURATED, SATURATED_POLES, ONE_Q_WINDING, "GENCLS 4 0"])
@pytest.mark.parametrize("resistance", [0.0, 0.003])
def test_the_start_is_flat_to_rounding(tmp_path, record, resistance):
    assert max(drift(station(tmp_path, record, resistance=resistance))) < 1e-9


@pytest.mark.parametrize(
    ("record", "at_1", "at_1_2"), [(SATURATED, 0.08, 0.35), (SATURATED_POLES, 0.1, 0.4)]
)
def test_the_open_circuit_curve_passes_through_the_saturation_points(record, at_1, at_1_2):
    case = unloaded(record, {"at": 0.1, "set": "gen1.efd", "to": 1.2 * (1 + at_1_2)})
    result = voltloom.run(case, probes=["efd(gen1)", "vmag(bus1)"], stop=30, step=2e-4, every=100)
    assert result["efd(gen1)"][0] == pytest.approx(1 + at_1, rel=1e-5)
    assert result["vmag(bus1)"][-1] == pytest.approx(1.2, rel=1e-4)


def test_a_machine_that_loses_its_load_speeds_up_and_stays_smooth(tmp_path):
    case = station(tmp_path, ROUND, text=events({"at": 0.1, "open": "gen1"}))
    probes = ["speed(gen1)", "efd(gen1)", "pm(gen1)", *(f"v(gen1.{phase})" for phase in "abc")]
    result = voltloom.run(case, probes=probes, stop=100, step=1e-4, every=101)
    speed, efd, power, *volts = (result[probe] for probe in probes)
    assert np.interp(5.1, result.time, speed) ** 2 == pytest.approx(1 + power[0] * 5 / 4, rel=2e-3)
    terminal = np.linalg.norm(volts, axis=0) / (KV * 1e3)
    assert speed[-1] == 2.0
    assert terminal[-100:] == pytest.approx(efd[0] * 2.0, rel=1e-3)


def test_angle_and_voltage_do_not_drift_in_a_long_run(tmp_path):
    probes = ["angle(gen1,gen99)", "vmag(bus1)"]
    result = voltloom.run(station(tmp_path, SATURATED), probes=probes, stop=200, every=10_000)
    assert max(np.ptp(result[probe]) for probe in probes) < 1e-7


def test_the_powers_balance(tmp_path):
    probes = ["pe(gen1)", "pm(gen1)", "i(gen1.stator.b)", "i(gen1.b)"]
    result = voltloom.run(station(tmp_path, SATURATED), probes=probes, stop=0.05)
    loss = 0.003 * (result["i(gen1.b)"].max() / AMPERES) ** 2
    assert result["pe(gen1)"] == pytest.approx(0.7, rel=1e-4)
    assert result["pm(gen1)"] == pytest.approx(result["pe(gen1)"] + loss, rel=1e-6)
    assert result["i(gen1.stator.b)"] == pytest.approx(result["i(gen1.b)"])


def test_an_assumed_resistance_damps_the_offset_and_takes_no_power(tmp_path):
    case = station(tmp_path, ROUND, resistance=0.0, text=events({"at": 0.05, "fault": "bus1"}))
    probes = ["pe(gen1)", "pm(gen1)", *(f"i(gen1.{phase})" for phase in "abc")]
    result = voltloom.run(case, probes=probes, stop=0.3, step=1 / 18000)
    assert result["pm(gen1)"][0] == pytest.approx(result["pe(gen1)"][0], rel=1e-9)
    early, late = (
        np.linalg.norm([result[probe][first : first + 300].mean() for probe in probes[2:]])
        for first in (2700, 4500)
    )
    assert late / early == pytest.approx(np.exp(-0.1 * OMEGA / 40), rel=0.06)


@pytest.mark.parametrize(
    ("options", "zero"),
    [
        ({}, 0.02 + 0.3j),
        ({"zero_sequence_reactance": 0.1}, 0.02 + 0.1j),
        ({"neutral_resistance": 2.0, "neutral_reactance": 1.0}, 0.02 + 0.3j + (6 + 3j) / OHMS),
        ({"earthing": "none"}, np.inf),
    ],
)
def test_an_earth_fault_agrees_with_symmetrical_components(options, zero):
    fault = {"at": 0.01, "fault": "bus1", "phases": "ag"}
    case = unloaded("GENCLS 4 0", fault, reactance=0.3, armature_resistance=0.02, **options)
    result = voltloom.run(case, probes=["i(gen1.a)"], stop=0.5)
    expected = 3 / abs(2 * (0.02 + 0.3j) + zero)
    assert result["i(gen1.a)"][-400:].max() / AMPERES == pytest.approx(expected, 1e-3, 1e-4)


def test_a_machine_takes_under_200_operations(tmp_path):
    machine, source = (
        operations(prepare(station(tmp_path, record), probes=["v(bus1.a)"]).program)
        for record in (SATURATED, "GENCLS 0 0")
    )
    assert machine - source < 200
