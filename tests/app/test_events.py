"""The sequence of events, and its place in a run's files."""

import csv
from dataclasses import replace
from pathlib import Path

import comtrade
import numpy as np
import pytest
from study_files import command, report, study, write_files

import voltloom
from voltloom.events import Event, EventLog, event_table
from voltloom.model.status import MOST_FLAGS, Flag

TRIP = """\
extends = "fault.toml"
probes = ["v(bus2.a)", "i(branch1_2.from.ct.b)", "v(bus2.vt.c)", "closed(branch1_2.from.a)"]
cts.branch1_2.from.ratio = "600:5"
vts.bus2 = {}
events = [
    {at = "20ms", fault = "branch1_2.to", phases = "ag"},
    {at = "50ms", open = "branch1_2", phases = "a"},
]
"""


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    write_files(tmp_path, monkeypatch)


def flags(turn):
    return tuple(Flag(f"relay{turn}", f"zone{n}", f"zone {n} up", f"zone {n} down") for n in (0, 1))


@pytest.mark.parametrize("batch", [1, 7, 500])
def test_words_that_take_turns_are_followed_as_a_plain_loop_would(batch):
    random = np.random.default_rng(0)
    turns, bits = random.integers(0, 4, 500), random.choice(4, 500, p=[0.9, 0.04, 0.03, 0.03])
    expected, known = [], [0, 0, 0]
    for step, (turn, word) in enumerate(zip(turns, bits, strict=True), 1):
        for n in (0, 1) if turn < 3 else ():
            if (word ^ known[turn]) >> n & 1:
                what = f"zone {n} {'up' if word >> n & 1 else 'down'}"
                expected.append(Event(float(step), f"relay{turn}", what))
                known[turn] ^= 1 << n
    log = EventLog([(flags(9),), tuple(map(flags, range(3)))], 1.0)
    words = np.column_stack([np.zeros(500), turns * 2.0**MOST_FLAGS + bits])
    for done in range(0, 500, batch):
        log.follow(words[done : done + batch], done)
    assert len(expected) > 50
    assert (list(log.events), log.flags) == (expected, [0, *known])


def test_events_are_those_that_the_probes_show_whatever_rows_are_kept():
    result = voltloom.run(study(TRIP))
    opened_s = result.time[result["closed(branch1_2.from.a)"] == 0][0]
    assert result.events[0] == (0.02, "branch1_2.to.a", "fault begins")
    assert (opened_s, "branch1_2.from.a", "opens") in result.events
    assert voltloom.run("study.toml", every=700).events == result.events
    assert voltloom.run("study.toml", stop="21ms", engine="numpy").events == result.events[:1]


def test_the_command_shows_and_saves_the_events():
    assert "20.000  bus2.a  fault begins" in command("run fault.toml").stdout
    done = command("run fault.toml -o out.csv")
    assert (done.stdout, "fault ends" in done.stderr) == ("", True)
    events = report("run fault.toml --events events.csv")["events"]
    header, *rows = csv.reader(Path("events.csv").read_text().splitlines())
    assert (header, len(rows)) == (["time", "device", "event"], 2)
    assert rows == [[str(each) for each in event.values()] for event in events]


def test_names_stay_text_in_the_file():
    events = (Event(0.5, "=cmd|'a,b'", '-"x"'),)
    replace(voltloom.run("rc.cir"), events=events).save_events("events.csv")
    rows = list(csv.reader(Path("events.csv").read_text().splitlines()))
    assert rows[1] == ["0.5", "'=cmd|'a,b'", '\'-"x"']


def test_a_long_table_keeps_both_ends():
    lines = event_table([Event(n, "a", f"event {n}") for n in range(500)], "FILE").splitlines()
    assert len(lines) < 80 and "event 0" in lines[1] and "event 499" in lines[-1]
    assert f"{500 - len(lines) + 2} more; see FILE" in "".join(lines)


def test_a_comtrade_record_has_flags_ratios_and_a_trigger():
    result = voltloom.run(study(TRIP))
    result.save("out.cfg")
    record = comtrade.load("out.cfg", use_double_precision=True)
    analogue = [(c.ph, c.ccbm, c.uu, c.primary, c.pors) for c in record.cfg.analog_channels[:3]]
    assert analogue == [
        ("A", "bus2", "V", 1, "P"),
        ("B", "branch1_2.from.ct", "A", 120, "S"),
        ("C", "bus2.vt", "V", 1200, "S"),
    ]
    digital = dict(zip(record.status_channel_ids, record.status, strict=True))
    assert list(digital["branch1_2.from.a closed"]) == list(result["closed(branch1_2.from.a)"])
    assert set(digital["branch1_2.from.b closed"]) == {1}
    assert not any(name.startswith("bus2") for name in digital)
    assert record.trigger_time == pytest.approx(0.02)


def test_a_flag_that_comes_and_goes_between_two_rows_is_still_recorded():
    voltloom.run("fault.toml", stop="0.3s", every=2000).save("out.cfg")
    record = comtrade.load("out.cfg")
    assert (record.status_channel_ids[0], list(record.status[0])) == (
        "bus2.a faulted",
        [0, 1, 0, 0],
    )


def test_a_plot_marks_events_and_keeps_secondary_units_apart():
    voltloom.run(study(TRIP)).plot("out.svg")
    picture = Path("out.svg").read_text()
    for label in ("Voltage (kV)", "Secondary voltage (V)", "closed(branch1_2.from.a)", "fault"):
        assert f"<!-- {label} -->" in picture
