"""`verify` over a part of a run, and live commands on the RTL."""

import pytest
from study_files import command, report, study, write_files

import voltloom
from voltloom import InputError
from voltloom.stretches import Asked

WINDOW = 'extends = "fault.toml"\n[verify]\nstart = "19ms"\nstop = "22ms"'


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    write_files(tmp_path, monkeypatch)


@pytest.mark.parametrize(
    ("steps", "start", "stop_s", "expected"),
    [
        (None, None, None, (380, 60)),
        (5, None, None, (380, 5)),
        (None, None, 0.03, (380, 220)),
        (None, None, 0.01, (0, 200)),
        (None, 0, None, (0, 440)),
        (None, "90ms", None, (1800, 200)),
        (7, "0.2s", None, (4000, 7)),
    ],
)
def test_the_study_supplies_what_the_options_leave_out(steps, start, stop_s, expected):
    prepared = voltloom.prepare(voltloom.load_case(study(WINDOW)), stop_s=stop_s)
    stretch = Asked.of(steps, start, None, stop_s is not None).stretch(prepared)
    assert (stretch.done, stretch.steps) == expected


def test_a_start_after_the_end_is_refused():
    with pytest.raises(InputError, match="the run is over at 200 ms"):
        voltloom.verify("rc.cir", machine="tiny", start=0.2)


def test_a_study_is_verified_over_its_window():
    found = report(f"verify {study(WINDOW)} --plot window.png")
    assert (found["start_s"], found["steps"], found["mismatches"]) == (0.019, 60, 0)
    assert found["events"] == [{"time_s": 0.02, "device": "bus2.a", "what": "fault begins"}]


def test_the_rtl_goes_on_from_a_saved_state():
    whole = voltloom.run("line", machine="tiny", stop="1ms")
    command("run line --machine tiny --stop 0.7ms --save-state saved")
    result = voltloom.verify("line", machine="tiny", state="saved", stop="1ms", plot="line.png")
    assert (result.mismatch, result.start_s) == (None, 0.7e-3)
    assert result.rtl.tobytes() == whole.values[-result.steps - 1 :].tobytes()


def test_live_commands_and_events_are_the_same_on_the_rtl():
    def faulted(engine):
        with voltloom.start("quiet.toml", engine=engine, every=4) as running:
            running.advance("0.2ms")
            running.fault("bus2", "bc", resistance=1)
            running.trip("branch1_2.to", "a")
            running.advance("0.5ms")
            return running.waveforms.values.tobytes(), running.events, running.save()

    on_cpu = faulted("cpu")
    assert len(on_cpu[1]) == 2
    assert faulted("verilator") == on_cpu
