"""Setting a case while it runs, and saved states."""

import json
from pathlib import Path

import numpy as np
import pytest
from study_files import FAULT, command, report, study, write_files

import voltloom
from voltloom import InputError


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    write_files(tmp_path, monkeypatch)


def happenings(events):
    return sorted((event.device, event.what) for event in events)


def test_a_live_fault_is_the_one_that_an_event_makes():
    with voltloom.start("quiet.toml") as running:
        running.advance_to(20e-3 - 50e-6)
        running.fault("Bus2", "ag", resistance=5)
        running.advance("30ms")
        running.clear("bus2")
        live = running.finish()
    timed = voltloom.run("fault.toml")
    assert live.events == timed.events and len(live.events) == 2
    np.testing.assert_allclose(live.values, timed.values, atol=1e-3)


def test_a_fault_waits_for_its_angle():
    with voltloom.start("quiet.toml") as running:
        running.advance("1ms")
        running.fault("bus2", "ag", resistance=5, angle=90)
        result = running.finish()
    before = result["v(bus2.a)"][result.time <= result.events[0].time_s]
    assert before[-1] == pytest.approx(abs(before).max(), rel=2e-3)


def test_a_command_lasts_one_step_so_that_a_breaker_can_close_again():
    with voltloom.start("quiet.toml") as running:
        running.trip("branch1_2.from", poles="a")
        running.advance("60ms")
        assert happenings(running.events) == [("branch1_2.from.a", "opens")]
        assert running.read("I(branch1_2.a)") == running.read("closed(branch1_2.from.a)") == 0
        running.close("branch1_2")
        running.advance("60ms")
        assert running.events[1:] == ((pytest.approx(0.11), "branch1_2.from.a", "closes"),)
        assert running.time == 0.12


def test_a_fault_can_be_moved_along_a_line():
    name = study('extends = "quiet.toml"\nswitchgear = ["branch1_2.along"]')
    peaks = []
    with voltloom.start(name) as running:
        start = running.save()
        for position in (0.1, 0.9):
            running.restore(start)
            running.fault("branch1_2", position=position)
            peaks.append(abs(running.finish()["i(branch1_2.a)"]).max())
    assert peaks[0] > 1.5 * peaks[1]


@pytest.mark.parametrize("every", [1, 7])
@pytest.mark.parametrize("name", ["rc.cir", "fault.toml"])
def test_uneven_advances_give_the_rows_of_one_run(name, every):
    whole = voltloom.run(name)
    with voltloom.start(name, every=every) as running:
        for steps in (1, 3, 40, 2, 333):
            running.advance(steps * running.prepared.step_s)
        pieces = running.finish()
    assert pieces.values.tobytes() == whole.values[::every].tobytes()
    assert (pieces.time.tolist(), pieces.events) == (whole.time[::every].tolist(), whole.events)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: run.fault("bus1"), "no fault point named bus1.*did you mean 'bus2'"),
        (lambda run: run.fault("branch1_2"), "branch1_2.from or branch1_2.to"),
        (lambda run: run.fault("bus2", "ax"), "not a choice of the letters"),
        (lambda run: run.fault("bus2", resistance=-1), "resistance"),
        (lambda run: run.trip("gen1"), "no breaker named gen1"),
        (lambda run: run.trip("branch1_2", "g"), "poles are a, b and c"),
        (lambda run: run.read("v(bus1.a)"), "not among the probes"),
        (lambda run: run.set("v(bus2.a)", 0), "is a probe"),
        (lambda run: run.advance("1us"), "less than a step"),
        (lambda run: run.advance(-1), "must be positive"),
    ],
)
def test_what_cannot_be_done_is_refused(call, message):
    with voltloom.start("quiet.toml") as running, pytest.raises(InputError, match=message):
        call(running)


def test_after_a_divergence_the_run_goes_on_only_from_a_saved_state():
    step = voltloom.Builder()
    level = step.state("level", 1.0, output=True)
    level.next = level * step.parameter("gain", 1.0)
    with voltloom.start(step.build(), step=1, stop=1000, overrides={"gain": 2}) as running:
        running.advance(3)
        saved = running.save()
        with pytest.raises(voltloom.DivergenceError, match="t = 200 s"):
            running.finish()
        with pytest.raises(InputError, match="restore a state"):
            running.advance(1)
        running.restore(saved)
        with pytest.raises(InputError, match="no rows yet"):
            running.waveforms.save("empty.cfg")
        running.set("gain", 1.0)
        assert set(running.finish()["level"]) == {8}


def test_a_live_list_refuses_other_parameters():
    with voltloom.start(study('extends = "quiet.toml"\nlive = ["load2.power"]')) as running:
        running.set("load2.power", 1.5)
        with pytest.raises(InputError, match=r"resistance\(bus2\) is not in the study's `live`"):
            running.set("resistance(bus2)", 1.0)


@pytest.mark.parametrize(
    ("name", "middle", "stop"), [("fault.toml", 0.03, 0.1), ("rectifier", 0.013, 0.04)]
)
def test_a_run_from_a_saved_state_continues_bit_for_bit(name, middle, stop):
    whole = voltloom.run(name, stop=stop)
    first = voltloom.run(name, stop=middle, save_state="saved")
    rest = voltloom.run(name, stop=stop, state="saved")
    assert np.vstack([first.values, rest.values]).tobytes() == whole.values.tobytes()
    assert np.concatenate([first.time, rest.time]).tolist() == whole.time.tolist()
    assert first.events + rest.events == whole.events


def test_a_netlist_goes_on_past_the_time_that_its_pilot_runs_saw():
    with voltloom.start("rectifier") as running:
        running.finish()
        running.save("saved")
        running.advance_to(0.3)
    assert command("run rectifier --state saved --stop 0.3 -o rest.npz").exit_code == 0
    assert np.load("rest.npz")["v(out)"][-1] == running.read("v(out)")


def test_a_state_serves_other_probes_engines_and_parameters():
    voltloom.run("fault.toml", stop="30ms", save_state="saved")
    settings = {"probes": ["vmag(bus1)"], "stop": "31ms"}
    rest = voltloom.run("fault.toml", state="saved", engine="numpy", **settings)
    assert rest.values.tobytes() == voltloom.run("fault.toml", **settings).values[601:].tobytes()
    given = {"trip(branch1_2.to.b)": 1}
    with voltloom.start("fault.toml", state="saved", overrides=given, **settings) as running:
        with pytest.raises(InputError, match="saved without the probe"):
            running.read("vmag(bus1)")
        running.advance("50ms")
    assert ("branch1_2.to.b", "opens") in happenings(running.events)


def test_a_command_in_force_is_saved_with_its_end():
    with voltloom.start("quiet.toml") as running:
        running.trip("branch1_2")
        running.save("saved")
    with voltloom.start("quiet.toml", state="saved") as running:
        running.advance("60ms")
        assert (len(running.events), running.read("trip(branch1_2.to.a)")) == (6, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rc.cir", "from another case, 'A fault at the load'"),
        ("fault.toml --set events.0.at=21ms", "other data or events"),
        ("fault.toml --set lines.default.x0_x1=3.001", "other data or events"),
        ("fault.toml --step 25us", "saved at a step of 50 us, and this run takes 25 us"),
        ("fault.toml --stop 30ms", "give a later --stop"),
    ],
)
def test_a_state_of_another_run_is_refused(arguments, message):
    assert report("run fault.toml --stop 30ms --save-state saved")["files"] == ["saved"]
    assert message in report(f"run {arguments} --state saved")["error"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-40], "damaged"),
        (lambda text: text.replace('"steps": 600', '"steps": 601'), "damaged"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "version 1, not 2"),
        (lambda _: FAULT, "not a saved state"),
    ],
)
def test_a_damaged_state_is_refused(damage, message):
    voltloom.run("fault.toml", stop="30ms", save_state="saved")
    text = Path("saved").read_text()
    assert json.loads(text)["values"]["solver.steps"] == 600
    Path("saved").write_text(damage(text))
    with pytest.raises(InputError, match=f"^saved: .*{message}"):
        voltloom.run("fault.toml", state="saved")
