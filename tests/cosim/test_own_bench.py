"""The manual's bench, run as a user would: outside the checkout, with a simulator on PATH."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from cocotb_tools.check_results import get_results

from voltloom.cosim import toolchain


@pytest.mark.parametrize(
    ("command", "simulator"), [("make", "icarus"), ("make", "verilator"), ("pytest", "icarus")]
)
def test_the_bench_of_the_manual(tmp_path, pytestconfig, command, simulator):
    folder = shutil.copytree(pytestconfig.rootpath / "docs" / "bench", tmp_path / "bench")
    path = [str(Path(sys.executable).parent), toolchain.environment(simulator)["PATH"]]
    environment = {"PATH": os.pathsep.join(path), "SIM": simulator, "HOME": str(tmp_path)}
    arguments = ["--basetemp=work"] if command == "pytest" else []
    done = subprocess.run(
        [command, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    assert get_results(next(folder.rglob("*result*.xml"))) == (1, 0)
