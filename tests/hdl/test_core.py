import json
import subprocess
import sys
from functools import cache

import core_bench
import pytest
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner
from machines import MACHINES

from voltloom.cosim import toolchain
from voltloom.hdl.core import verilog
from voltloom.sched.image import blank_image
from voltloom.sched.image_files import image_files


@cache
def modules(name):
    return verilog(MACHINES[name], "acme")


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return [folder / name for name in files]


@pytest.mark.parametrize("name", MACHINES)
def test_the_verilog_passes_lint(tmp_path, name):
    command = ["verilator", "--lint-only", "--top-module", "acme_core"]
    environment = toolchain.environment("verilator")
    sources = write(tmp_path, modules(name))
    lint = subprocess.run([*command, *sources], env=environment, capture_output=True, text=True)
    assert (lint.returncode, lint.stderr) == (0, "")


def test_the_verilog_is_hierarchical_and_the_same_in_another_process(tmp_path):
    files = modules("tiny")
    script = "import voltloom; voltloom.export(None, '.', machine='tiny', prefix='acme')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert files == {name: (tmp_path / name).read_text() for name in files}
    assert list(files)[-1] == "acme_core.v"
    assert all(text.count("\nmodule acme_") == 1 for text in files.values())
    assert "acme_adder add0 (" in files["acme_compute_unit.v"]


def test_yosys_maps_memories_to_block_ram_and_multipliers_to_dsps(tmp_path):
    image = blank_image(MACHINES["tiny"])
    write(tmp_path, modules("tiny") | image_files(image))
    script = (
        f"read_verilog -defer {' '.join(modules('tiny'))}; "
        "synth_ecp5 -top acme_core -run :map_ffram; tee -o cells.json stat -json"
    )
    subprocess.run([toolchain.find("yosys"), "-q", "-p", script], cwd=tmp_path, check=True)
    cells = json.loads((tmp_path / "cells.json").read_text())["design"]["num_cells_by_type"]
    programs = sum(store.controller is not None for store in image.stores.values())
    assert cells["DP16KD"] == programs + 2 * 4  # a 64-bit memory takes two, and there are four
    assert cells["MULT18X18D"] == 9 + 17
    assert cells["TRELLIS_DPR16X4"] > 0


def test_yosys_leaves_each_operator_and_channel_an_enable_of_its_own(tmp_path):
    """Merged, they would be one net that reaches most of the chip's registers."""
    write(tmp_path, modules("tiny") | image_files(blank_image(MACHINES["tiny"])))
    script = (
        f"read_verilog -defer {' '.join(modules('tiny'))}; hierarchy -top acme_core; "
        "proc; flatten; opt_clean -purge; opt_merge; "
        "select -assert-count 8 w:*waking %co1:+$dff[D] t:$dff %i a:keep %i"
    )  # three pipelined operators, four channels and a station
    subprocess.run([toolchain.find("yosys"), "-q", "-p", script], cwd=tmp_path, check=True)


def test_the_host_port_and_the_timer(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", toolchain.environment("icarus")["PATH"])
    (tmp_path / "rom").mkdir()
    write(tmp_path / "rom", image_files(core_bench.IMAGE))
    runner = get_runner("icarus")
    sources, image = write(tmp_path, modules("tiny")), {"IMAGE": '"rom/"'}
    runner.build(sources=sources, hdl_toplevel="acme_core", parameters=image, build_dir=tmp_path)
    assert get_results(runner.test("core_bench", hdl_toplevel="acme_core")) == (14, 0)
