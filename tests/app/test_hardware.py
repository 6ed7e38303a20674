"""`voltloom compile` and `export`."""

import hashlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

import voltloom
from voltloom.cli import main
from voltloom.cosim import toolchain
from voltloom.sched.checker import check
from voltloom.sched.image_files import read_image

CHARGING = """\
A capacitor charging
.include "the parts.inc"
V1 in 0 10
.tran 10u 5m uic
.print tran v(out)
"""
TINY = ("--machine", "tiny")  # 50 MHz


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rc.cir").write_text(CHARGING)
    Path("the parts.inc").write_text("R1 in out 1k\nC1 out 0 1u\n")


def command(*arguments):
    return CliRunner().invoke(main, arguments)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("file_format", ["mem", "mif", "coe", "hex"])
def test_compile_writes_the_image_that_its_manifest_and_report_describe(file_format):
    done = command("compile", "rc.cir", "-o", "out", "--format", file_format, "--json", *TINY)
    assert done.exit_code == 0
    report, files = json.loads(done.stdout), contents("out")
    assert report.pop("compile_s") > 0
    assert report == json.loads(files["report.json"])
    assert (report["step_s"], report["clock_hz"], report["real_time"]) == (1e-5, 50e6, True)
    assert (
        report["lower_bound_cycles"] <= report["cycles_per_step"] < report["period_cycles"] == 500
    )
    assert report["program_bits"] < report["uncompressed_program_bits"]
    manifest = json.loads(files["manifest.json"])
    for each in manifest["files"]:
        assert each["name"].endswith(file_format)
        assert hashlib.sha256(files[each["name"]]).hexdigest() == each["sha256"]
    assert "v(out)" in [each["name"] for each in manifest["values"]]
    check(voltloom.compile("rc.cir", machine="tiny").prepared.program, read_image("out"))


def test_two_processes_compile_the_same_bytes(monkeypatch):
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        script = f"import voltloom; voltloom.compile('rectifier', 'out{seed}', listing=True)"
        subprocess.run([sys.executable, "-c", script], check=True)
    assert contents("out1") == contents("out2")
    assert "listing.txt" in contents("out1")


def test_a_late_schedule_gets_a_report_and_no_images_unless_allowed():
    late = ("compile", "rc.cir", "-o", "out", "--step", "100n", "--json", *TINY)
    done = command(*late)
    assert (done.exit_code, sorted(contents("out"))) == (1, ["report.html", "report.json"])
    assert json.loads(done.stdout)["real_time"] is False
    assert "not real time: a step of 100 ns takes" in done.stderr
    assert "at an assumed 50 MHz" in done.stderr
    assert command(*late, "--allow-late").exit_code == 0
    assert read_image("out").period == 5


def test_the_published_scheduler_can_be_chosen():
    def cycles(*options):
        done = command("compile", "rectifier", "-o", "out", "--json", *options)
        return json.loads(done.stdout)["cycles_per_step"]

    assert cycles() < cycles("--scheduler", "published")


def test_a_folder_never_mixes_two_cases():
    command("compile", "rlc", "-o", "out", "--step", "5u", "--listing")
    for folder in ("out", "new"):
        command("compile", "rc.cir", "-o", folder, "--format", "coe")
    command("compile", "rc.cir", "-o", "mem", "--listing")
    assert contents("out") == contents("mem") | contents("new")


def test_a_step_that_is_no_whole_number_of_cycles_gets_a_warning(caplog):
    assert voltloom.compile("rc.cir", "out", machine="tiny").report()["pace_error"] == 0
    assert not caplog.text
    compiled = voltloom.compile("rc.cir", "out", step="4.004u", machine="tiny")
    assert compiled.pace_error == pytest.approx(1e-3)
    assert "0.1% fast; 4 us is exact" in caplog.text


def test_make_rebuilds_when_an_included_file_changes():
    assert command("compile", "rc.cir", "-o", "my out", "--depfile", "rc.d").exit_code == 0
    Path("Makefile").write_text("my\\ out/manifest.json:\n\ttrue\ninclude rc.d\n")
    question = ["make", "--question"]
    environment = toolchain.environment("verilator")
    assert subprocess.run(question, env=environment).returncode == 0
    os.utime("the parts.inc", (time.time() + 5,) * 2)
    assert subprocess.run(question, env=environment).returncode == 1


def ladder(sections):
    lines = [f"R{n} n{n} n{n + 1} {n + 1}\nC{n} n{n + 1} 0 {n + 1}n" for n in range(sections)]
    return "\n".join(["ladder", "V1 n0 0 SIN(0 1 1k)", *lines, ".tran 1m 2m"])


@pytest.mark.parametrize(
    ("netlist", "options", "message"),
    [
        (ladder(200), ["--machine", "tiny"], "bad.cir: the program is too large for machine tiny"),
        ("title\nR1 a 0 1k\nZ9 a 0 1\n.tran 1u 1m", [], "bad.cir:3"),
        (CHARGING, ["--probe", "v(outt)"], "outt"),
        (CHARGING, ["--format", "bin"], "unknown format 'bin'"),
        (CHARGING, ["--scheduler", "best"], "no scheduler is named 'best'"),
        (CHARGING, ["--machine", "huge"], "no machine file or preset is named 'huge'"),
    ],
    ids=["too large", "element", "probe", "format", "scheduler", "machine"],
)
def test_bad_input_leaves_the_earlier_files_as_they_were(netlist, options, message):
    command("compile", "rc.cir", "-o", "out")
    before = contents("out")
    Path("bad.cir").write_text(netlist)
    for folder in ("out", "new"):
        done = command("compile", "bad.cir", "-o", folder, *options)
        assert done.exit_code == 2
        assert message in done.stderr
    assert contents("out") == before
    assert not Path("new").exists()


def offered(refusal):
    return refusal.stderr.partition("It would fit with ")[2].partition(" (takes")[0].split()


@pytest.mark.parametrize("step", ["1m", "1u"])
def test_a_case_that_is_too_large_is_told_what_holds_it_in_real_time(step):
    Path("long.cir").write_text(ladder(110))
    asked = ("compile", "long.cir", "-o", "out", "--step", step, *TINY)
    refusal = command(*asked)
    assert (refusal.exit_code, "--step" in offered(refusal)) == (2, step == "1u")
    assert command(*asked, *offered(refusal)).exit_code == 0


def test_trying_other_steps_repeats_no_warning(caplog):
    Path("odd.cir").write_text(CHARGING + ".nodeset v(out)=1\n")
    voltloom.compile("odd.cir", machine="tiny")
    once = list(caplog.messages)
    caplog.clear()
    assert offered(command("compile", "odd.cir", "-o", "out", "--step", "100n", *TINY))
    assert caplog.messages == once != []


def test_export_writes_a_prefixed_core_with_the_images_of_compile():
    assert (
        command(
            "export", "rc.cir", "-o", "core", "--machine", "tiny", "--prefix", "acme_"
        ).exit_code
        == 0
    )
    command("compile", "rc.cir", "-o", "out", "--machine", "tiny")
    core = contents("core")
    sources = core.pop("files.f").decode().split()
    assert sources[-1] == "acme_core.v"
    assert all(b"voltloom_" not in core.pop(name) for name in sources)
    assert core == contents("out")


def test_a_prefix_cannot_carry_verilog():
    done = command("export", "-o", "core", "--prefix", "a; endmodule")
    assert (done.exit_code, Path("core").exists()) == (2, False)
