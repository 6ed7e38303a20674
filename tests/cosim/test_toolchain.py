"""Finding and installing tools. Shell scripts stand in for the programs and the download."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from voltloom.cosim import toolchain
from voltloom.cosim.toolchain import TOOLS
from voltloom.program.errors import InputError


def write_program(folder, name, body="exit 0"):
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / name
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    """The only folder on PATH, on a machine with no tools installed."""
    monkeypatch.setenv("VOLTLOOM_TOOLS", str(tmp_path / "tools"))
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    return tmp_path / "path"


@pytest.fixture
def downloads(on_path, monkeypatch):
    """The names of the tools that have been fetched."""
    names = []

    def fetch(tool, progress):
        names.append(tool.name)
        time.sleep(0.05)  # long enough for a rival to arrive
        for program in tool.programs:
            write_program(tool.folder / "bin", program)

    monkeypatch.setattr(toolchain, "_fetch", fetch)
    return names


@pytest.mark.parametrize(
    ("program", "flag", "banner"),
    [("verilator", "--version", "Verilator"), ("vvp", "-V", "Icarus"), ("yosys", "-V", "Yosys")],
)
def test_the_real_tools_run(program, flag, banner):
    command = [toolchain.find(program), flag]
    reply = subprocess.run(command, capture_output=True, text=True, check=True)
    assert banner in reply.stdout + reply.stderr


def test_a_missing_tool_says_how_to_get_it(on_path):
    with pytest.raises(InputError, match="voltloom tools install icarus"):
        toolchain.find("vvp")


def test_unknown_names_are_refused_before_any_download(downloads):
    with pytest.raises(InputError, match=r"unknown tool 'ghdl'.*verilator"):
        toolchain.install(["icarus", "ghdl"])
    with pytest.raises(InputError, match=r"'yosis'.*yosys"):
        toolchain.find("yosis")
    assert downloads == []


def test_an_installed_tool_is_found_and_not_fetched_again(downloads):
    assert toolchain.bin_folders() == []
    assert toolchain.install(["icarus"]) == toolchain.tools_folder()
    toolchain.install(["icarus"])
    assert downloads == ["icarus"]
    assert toolchain.bin_folders() == [TOOLS["icarus"].folder / "bin"]
    assert toolchain.find("vvp") == TOOLS["icarus"].folder / "bin" / "vvp"


def test_rival_installs_fetch_once(downloads):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(toolchain.install, [["yosys"]] * 4))
    assert downloads == ["yosys"]


def test_an_interrupted_install_starts_afresh(downloads):
    debris = write_program(TOOLS["yosys"].folder / "bin", "half-written")
    assert not TOOLS["yosys"].installed
    toolchain.install(["yosys"])
    assert TOOLS["yosys"].installed
    assert not debris.exists()


def test_a_failed_download_is_reported_and_not_taken_for_an_install(on_path, monkeypatch):
    def fetch(tool, progress):
        write_program(tool.folder / "bin", "yosys")
        raise OSError("no space left")

    monkeypatch.setattr(toolchain, "_fetch", fetch)
    with pytest.raises(InputError, match=r"could not install yosys.*no space left"):
        toolchain.install(["yosys"])
    assert not TOOLS["yosys"].installed


def test_a_damaged_install_names_its_folder(downloads):
    toolchain.install(["icarus"])
    toolchain.find("vvp").unlink()
    with pytest.raises(InputError, match=f"vvp is missing from .*{TOOLS['icarus'].folder.name}"):
        toolchain.find("vvp")


def test_a_usable_tool_on_path_is_preferred(on_path, downloads, monkeypatch):
    monkeypatch.setenv("VERILATOR_ROOT", "theirs")
    theirs = write_program(on_path, "verilator", "echo Verilator 5.036 2025-04-27")
    toolchain.install(["verilator"])
    assert toolchain.find("verilator") == theirs
    assert toolchain.environment("verilator") == dict(os.environ)


@pytest.mark.parametrize("body", ["echo Verilator 5.006 2023-01-22", "echo Verilator", "exit 1"])
def test_an_old_or_broken_verilator_is_passed_over(on_path, downloads, monkeypatch, body):
    monkeypatch.setenv("VERILATOR_ROOT", "theirs")
    write_program(on_path, "verilator", body)
    with pytest.raises(InputError, match=r"verilator 5\.036 or later"):
        toolchain.find("verilator")
    toolchain.install(["verilator"])
    assert toolchain.find("verilator").is_relative_to(TOOLS["verilator"].folder)
    assert "VERILATOR_ROOT" not in toolchain.environment("verilator")
    assert os.environ["PATH"] == str(on_path)


def test_half_a_tool_on_path_is_passed_over(on_path, downloads):
    write_program(on_path, "iverilog")
    toolchain.install(["icarus"])
    assert toolchain.find("iverilog").is_relative_to(TOOLS["icarus"].folder)


def test_other_packages_get_another_folder():
    assert replace(TOOLS["yosys"], packages=("yosys 1.*",)).folder != TOOLS["yosys"].folder


def test_a_relative_tools_folder_is_made_absolute(monkeypatch):
    monkeypatch.setenv("VOLTLOOM_TOOLS", "kit")
    assert toolchain.tools_folder() == Path.cwd() / "kit"
