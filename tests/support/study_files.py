"""A small grid and a netlist as files, with studies of them, in the current folder."""

import json
import shlex
from pathlib import Path

from click.testing import CliRunner

from voltloom.cli import main

GRID = """\
function mpc = ring
mpc.baseMVA = 100;
mpc.bus = [
  1 3  0  0 0 0 1 1 0 138 1 1.1 0.9;
  2 1 40 10 0 0 1 1 0 138 1 1.1 0.9;
];
mpc.gen = [1 0 0 100 -100 1.0 100 1 200 0];
mpc.branch = [
  1 2 0.02 0.2 0.02 0 0 0 0 0 1;
  1 2 0.02 0.2 0.02 0 0 0 0 0 1;
];
"""

FAULT = """\
network = "pair.m"
title = "A fault at the load"
frequency = 50
switchgear = ["branch1_2", "bus2"]
stop = "0.1s"
probes = ["v(bus2.a)", "i(branch1_2.a)"]

[[events]]
at = "20ms"
fault = "bus2"
phases = "ag"
resistance = 5
until = "50ms"
"""

QUIET = 'extends = "fault.toml"\nevents = []\n'

CHARGING = """\
A capacitor charging
.param r=1k
V1 in 0 10
R1 in out {r}
C1 out 0 1u
.tran 10u 5m uic
.print tran v(out)
"""


def write_files(folder, monkeypatch):
    monkeypatch.chdir(folder)
    texts = {"pair.m": GRID, "fault.toml": FAULT, "quiet.toml": QUIET, "rc.cir": CHARGING}
    for name, text in texts.items():
        Path(name).write_text(text)


def study(text, name="study.toml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return name


def command(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


def report(line):
    return json.loads(command(f"{line} --json").stdout)
