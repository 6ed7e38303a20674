"""Prepared cases on disk."""

import logging
import subprocess
import sys
import time
from pathlib import Path

import pytest
from study_files import CHARGING, GRID, study, write_files

import voltloom
from voltloom.flow import cache
from voltloom.flow.cache import Request, prepare_cached
from voltloom.sched.machine import load_machine


@pytest.fixture(autouse=True)
def reads(tmp_path, monkeypatch):
    """Counts the cases that are read."""
    write_files(tmp_path, monkeypatch)
    monkeypatch.setenv("VOLTLOOM_CACHE", str(tmp_path / "cache"))
    read, names = cache.read_case, []
    monkeypatch.setattr(cache, "read_case", lambda *given: names.append(given[0]) or read(*given))
    return names


@pytest.mark.parametrize("name", ["line", "study.toml"])
def test_a_hit_gives_the_same_program_and_the_same_notices(name, reads, caplog):
    live = 'live = ["load2.power"]\nparameters.load2.power = 2'
    study(f'extends = "fault.toml"\nverify.stop = 1\n{live}')
    fresh, notices = prepare_cached(Request(name)), caplog.messages
    caplog.clear()
    assert (prepare_cached(Request(name)), caplog.messages) == (fresh, notices)
    assert (reads, bool(notices)) == ([name], name != "line")


def test_notices_that_were_muted_are_not_lost(caplog):
    with caplog.at_level(logging.ERROR, "voltloom"):
        prepare_cached(Request("fault.toml"))
    prepare_cached(Request("fault.toml"))
    assert "assumed" in caplog.text


def test_a_change_to_any_file_that_was_read_counts():
    before = voltloom.run("quiet.toml").values
    Path("pair.m").write_text(GRID.replace("40 10", "80 10"))
    assert voltloom.run("quiet.toml").values[:, 1].max() > 1.5 * before[:, 1].max()
    Path("pair.m").unlink()
    with pytest.raises(voltloom.InputError, match=r"no file pair\.m"):
        voltloom.run("quiet.toml")


def test_a_file_that_changes_while_it_is_compiled_is_not_kept(monkeypatch):
    read = cache.read_case

    def read_and_edit(*given):
        found = read(*given)
        time.sleep(0.02)
        Path("rc.cir").write_text(CHARGING.replace("in 0 10", "in 0 20"))
        return found

    monkeypatch.setattr(cache, "read_case", read_and_edit)
    assert [round(voltloom.run("rc.cir").values.max()) for _ in range(2)] == [10, 20]


@pytest.mark.parametrize(
    "options",
    [
        {"overrides": {"r": 5e3}},
        {"step_s": 1e-6},
        {"stop_s": 1.0},
        {"probes": ["i(R1)"]},
        {"fixed_step": True},
        {"target": load_machine("tiny").target},
    ],
)
def test_each_option_counts(options, reads):
    plain = prepare_cached(Request("rc.cir"))
    assert prepare_cached(Request("rc.cir", **options)) == prepare_cached(
        Request("rc.cir", **options)
    )
    assert (prepare_cached(Request("rc.cir")), len(reads)) == (plain, 2)


def test_a_stop_time_that_changes_no_choice_shares_the_entry(reads):
    for name, stops in (("rc.cir", [1e-3, None, 2e-3]), ("fault.toml", [0.5, None, 0.01])):
        cached = [prepare_cached(Request(name, stop_s=stop))[0] for stop in stops]
        assert cached == [voltloom.prepare(voltloom.load_case(name), stop_s=stop) for stop in stops]
    assert reads == ["rc.cir", "fault.toml"]


def test_other_code_a_damaged_entry_and_a_python_case_are_all_read_again(reads, monkeypatch):
    first = prepare_cached(Request("rc.cir"))
    (entry,) = Path("cache/cases").iterdir()
    entry.write_bytes(entry.read_bytes()[:-9])
    assert prepare_cached(Request("rc.cir")) == first
    monkeypatch.setattr(cache, "_code", lambda: "a later version")
    for name in ("rc.cir", "inrush", "inrush"):
        prepare_cached(Request(name))
    assert len(reads) == 5


def test_a_hit_imports_neither_the_grid_models_nor_their_libraries():
    voltloom.run("fault.toml")
    code = "import sys, voltloom; voltloom.run('fault.toml'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert not {"scipy", "pydantic", "voltloom.model.grid", "voltloom.model.nodal"} & set(loaded)
