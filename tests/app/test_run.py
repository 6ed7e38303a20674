"""`voltloom run`, and the Python call behind it."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import voltloom
from voltloom.cli import main

CHARGING = """\
A capacitor charging
.param r=1k
V1 in 0 10
R1 in out {r}
C1 out 0 1u
.tran 10u 5m uic
.print tran v(out) i(R1)
.end
"""

RUNAWAY = """\
from voltloom import Builder, Case

print("building")
step = Builder()
level = step.state("level", 1.0, output=True)
level.next = level * 2.0
case = Case(step.build(), step_s=1e-5, stop_s=1.0)
"""


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rc.cir").write_text(CHARGING)
    Path("runaway.py").write_text(RUNAWAY)


def command(line):
    return CliRunner().invoke(main, line, catch_exceptions=False)


def test_a_netlist_gives_its_closed_form():
    result = voltloom.run("rc.cir", stop="2ms", overrides={"r": 500})
    assert result.time[[0, 3, -1]].tolist() == [0, 3e-5, 2e-3]
    np.testing.assert_allclose(result["v(out)"], 10 * (1 - np.exp(-result.time / 5e-4)), atol=0.01)


def test_engines_agree_and_every_only_drops_rows():
    whole = voltloom.run("rc.cir", step="10us")
    thinned = voltloom.run("rc.cir", step=1e-5, engine="numpy", every=7)
    assert thinned.values.tobytes() == whole.values[::7].tobytes()
    assert thinned.time.tolist() == whole.time[::7].tolist()


def test_rows_before_the_start_time_are_dropped():
    Path("late.cir").write_text(CHARGING.replace("5m uic", "5m 3m uic"))
    late, whole = (voltloom.run(name, step="10us") for name in ("late.cir", "rc.cir"))
    assert late.time[0] == 3e-3
    assert late.values.tolist() == whole.values[300:].tolist()


def test_the_command_writes_files_and_one_json_object():
    probes = "--probe 'V(in,out)' --probe 'i(c1)'"
    result = command(f"run rc.cir --step 50us --set r=2k {probes} -o a/b.csv --plot p.png --json")
    report = json.loads(result.stdout)
    stated = [report[key] for key in ("method", "engine", "steps", "step_s")]
    assert stated == ["nodal", "cpu", 100, 5e-5]
    assert report["prepare_s"] > 0 and report["simulate_s"] > 0
    header, *rows = Path("a/b.csv").read_text().splitlines()
    assert header == 'time,"V(in,out)",i(c1)'
    assert np.loadtxt(rows, delimiter=",")[0] == pytest.approx([0, 10, 5e-3], rel=1e-3)
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_with_no_file_the_command_prints_a_table():
    result = command("run rc.cir")
    assert "nodal" in result.stderr
    name, *figures = result.stdout.splitlines()[1].split()
    assert name == "v(out)"
    assert list(map(float, figures)) == pytest.approx([0, 9.933, 9.933], abs=0.01)


def test_a_machine_takes_one_step_for_each_row():
    report = json.loads(command("run rc.cir --machine tiny --json").stdout)
    assert (report["steps"], report["rows"]) == (500, 501)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.cir", "missing.cir"),
        ("rc.cir --engine nunpy", "did you mean 'numpy'"),
        ("rc.cir --method paged", "no paged method"),
        ("rc.cir --machine huge", "huge"),
        ("rc.cir --step 0", "--step"),
        ("rc.cir --stop soon", "'soon' is not a time"),
        ("rc.cir --every 0", "--every"),
        ("rc.cir --set r", "NAME=VALUE"),
        ("rc.cir --probe 'v(nowhere)'", "nowhere"),
        ("rc.cir --plot plot.doc", "plot.doc"),
        ("rc.cir --step 1ns --stop 1000s", "more than is free"),
    ],
)
def test_bad_input_is_one_line_and_changes_no_file(arguments, cause):
    Path("out.csv").write_text("earlier")
    result = command(f"run {arguments} -o out.csv")
    assert (result.exit_code, result.stdout) == (2, "")
    (message,) = result.stderr.splitlines()
    assert cause in message
    assert Path("out.csv").read_text() == "earlier"


def test_a_divergence_says_when_and_where():
    result = command("run runaway.py -o out.csv --json")
    assert result.exit_code == 1
    assert "t = 2 ms (step 200): level became" in json.loads(result.stdout)["error"]
    assert "building" in result.stderr
    assert not Path("out.csv").exists()


def test_every_public_name_exists():
    assert [getattr(voltloom, name).__name__ for name in voltloom.__all__] == voltloom.__all__


def test_the_command_line_starts_without_the_heavy_libraries():
    code = "import sys, voltloom.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert not {"matplotlib", "scipy", "llvmlite", "myhdl", "pydantic", "rich"} & set(loaded)
