"""`voltloom verify`, and the RTL as an engine."""

import dataclasses
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from random_programs import random_program

import voltloom
from voltloom import Builder, Case
from voltloom.cli import main
from voltloom.cosim.engine import RtlEngine
from voltloom.engines.cpu import CpuEngine
from voltloom.sched.image_files import image_files


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def verify(*arguments):
    done = CliRunner().invoke(main, ["verify", *map(str, arguments), "--json"])
    return done, json.loads(done.stdout)


def flipped(image, memory, word, bit):
    words = list(image.contents[memory])
    words[word] ^= 1 << bit
    return dataclasses.replace(image, contents={**image.contents, memory: tuple(words)})


@pytest.mark.parametrize(
    "name", ["circuits/tru_12pulse.cir", "circuits/line_energise.cir", "grids/matpower/case14.m"]
)
@pytest.mark.filterwarnings("ignore:.*base voltage")
def test_outside_cases_match_for_2000_steps(cases, name):
    done, report = verify(cases / name, "--steps", 2000)
    assert (done.exit_code, report["steps"], report["mismatches"]) == (0, 2000, 0)
    compiled = voltloom.compile(cases / name)
    assert report["values_compared"] > 2000 * len(compiled.prepared.program.states)
    assert report["cycles_per_step"] == compiled.schedule.cycles
    assert not report["flushed"]


@pytest.mark.parametrize(("simulator", "waves"), [("icarus", "rlc.fst"), ("verilator", "rlc.vcd")])
def test_a_small_circuit_on_tiny_with_every_output(simulator, waves):
    files = ("--plot", "rlc.png", "--junit", "rlc.xml", "--waves")
    done, report = verify("rlc", "--machine", "tiny", "--sim", simulator, "--steps", 20, *files)
    assert (done.exit_code, report["steps"], report["mismatches"]) == (0, 20, 0)
    assert Path("rlc.png").read_bytes().startswith(b"\x89PNG")
    assert Path(waves).stat().st_size > 10_000
    suite = ElementTree.parse("rlc.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("1", "0")


def test_one_flipped_bit_of_an_image_fails_and_is_located():
    image = voltloom.compile("rectifier", machine="tiny").image
    state = image.symbol("v(out)")
    words = image.contents["u0_mul0_a"]
    first_instruction = next(n for n, word in enumerate(words) if word >> 10)
    for name, text in image_files(flipped(image, "u0_mul0_a", first_instruction, 0)).items():
        Path(name).write_text(text)
    done, report = verify("rectifier", "--image", ".", "--junit", "out.xml", "--plot", "out.svg")
    first = report["first_mismatch"]
    assert (done.exit_code, report["mismatches"] > 0, report["steps"]) == (1, True, first["step"])
    for part in (f"step {first['step']}:", first["signal"], first["reference"], first["rtl"]):
        assert part in done.stderr
    assert ElementTree.parse("out.xml").find(".//failure").get("message") in done.stderr
    assert f"MISMATCH in step {first['step']}" in Path("out.svg").read_text()

    path = Path(f"{state.memory}.mem")
    path.write_text("1" + path.read_text()[1:])
    done, report = verify("rectifier", "--image", ".")
    assert (done.exit_code, "damaged" in report["error"]) == (2, True)


def hidden_state():
    step = Builder()
    shown, hidden = step.state("shown", output=True), step.state("hidden", 1.0)
    shown.next = shown + 1.0
    hidden.next = hidden * 3.0
    step.table("unread", [1.0, 2.0])
    return Case(step.build(), step_s=1e-5, stop_s=1e-4)


@pytest.mark.parametrize(
    ("name", "step", "signal"), [("hidden", 1, "hidden"), ("unread", 10, "unread[0]")]
)
def test_the_last_bit_of_a_value_that_no_probe_shows_is_checked(name, step, signal):
    image = voltloom.compile(hidden_state(), machine="tiny").image
    symbol = image.symbol(name)
    result = voltloom.verify(hidden_state(), image=flipped(image, symbol.memory, symbol.word, 0))
    assert (result.mismatch.step, result.mismatch.signal, result.mismatches) == (step, signal, 1)


def test_a_case_that_diverges_says_when_and_where():
    with pytest.raises(voltloom.DivergenceError, match=r"t = 1.27 ms \(step 127\): hidden"):
        voltloom.verify(hidden_state(), machine="tiny", steps=200, plot="no.png", junit="out.xml")
    assert "diverged" in ElementTree.parse("out.xml").find(".//failure").get("message")
    with pytest.raises(voltloom.DivergenceError, match=r"t = 1.27 ms \(step 127\): hidden"):
        voltloom.run(hidden_state(), machine="tiny", stop="2ms", engine="verilator")
    assert list(Path().iterdir()) == [Path("out.xml")]


def test_run_gives_the_same_waveforms_on_the_rtl():
    settings = {"machine": "tiny", "stop": "12ms", "every": 7}
    rtl = voltloom.run("rectifier", engine="verilator", **settings)
    assert rtl.values.tobytes() == voltloom.run("rectifier", **settings).values.tobytes()


def test_a_saved_state_moves_between_the_rtl_and_the_cpu():
    program = random_program(5)
    cpu, other = CpuEngine(program), CpuEngine(program)
    cpu.step(1000)
    with RtlEngine(program, "tiny") as rtl:
        rtl.restore(cpu.save())
        assert rtl.record(5, 2).tobytes() == cpu.record(5, 2).tobytes()
        other.restore(rtl.save())
        with pytest.raises(voltloom.InputError, match="did you mean 'in0'"):
            rtl.set("in00", 1.0)
    assert other.save().steps == 1010
    assert other.record(3).tobytes() == cpu.record(3).tobytes()


def test_sigterm_stops_the_simulator_and_leaves_no_files(tmp_path):
    command = [Path(sys.executable).with_name("voltloom"), "run", "rlc", "-o", "out.csv"]
    command += ["--engine", "icarus", "--machine", "tiny", "--every", "1000"]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        while not list(tmp_path.glob("*/requests")):
            assert process.poll() is None
            time.sleep(0.1)
        time.sleep(1)
        process.terminate()
    assert (process.returncode, list(tmp_path.iterdir())) == (130, [])
