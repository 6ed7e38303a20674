"""Grids on the CPU engine, on one thread: beside DPsim, against real time, and as they grow.

    python -P scripts/bench_grids.py FOLDER [TABLE...]

The folder holds GridPACK's `gridpack/case9.raw` and `case9_GENROU.dyr`, and MATPOWER's
`matpower/case39.m`, `case118.m` and `case300.m`. The table `dpsim` needs the `bench` extra.
Voltloom's times are those that a run reports, the best of several rounds.
"""

import json
import logging
import math
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

import voltloom
from voltloom.model.grid.machines.rotors import Genrou
from voltloom.model.grid.powerflow import PowerFlow, solve_power_flow
from voltloom.model.grid.psse.dyr import Dynamics, read_dyr
from voltloom.model.grid.psse.raw import read_raw
from voltloom.results import RunSummary

type Rows = Iterator[list[str]]

STEP_S = 50e-6
STEPS = 20_000
FAULT = {"bus": "bus5", "ohms": 60.0, "at": 0.8}
AGREEMENT = 0.02
"""After the fault the two must agree this well. DPsim's machines do not saturate."""

SNUBBER_PU = 10.0
"""The resistance that DPsim needs at each machine, which the machine's own power covers."""


@dataclass(frozen=True)
class Bench:
    grids: Path
    scratch: Path
    rounds: int

    def study(self, network: str, text: str) -> Path:
        path = self.scratch / f"{Path(network).stem}.toml"
        path.write_text(f"network = '{self.grids / network}'\nstep = {STEP_S}\n{text}")
        return path


def dpsim(bench: Bench) -> Rows:
    """Nine buses and three machines with stator transients, with a fault that stays."""
    raw, dyr = "gridpack/case9.raw", bench.grids / "gridpack/case9_GENROU.dyr"
    flow = solve_power_flow(read_raw(bench.grids / raw))
    case = _for_dpsim(flow, read_dyr(dyr))
    probes = [f"vmag({bus.name})" for bus in flow.grid.buses]
    event = "{{at = {at}, fault = '{bus}', resistance = {ohms}}}".format(**FAULT)
    study = bench.study(raw, f"dynamics = '{dyr}'\nprobes = {probes}\nevents = [{event}]")

    starting_s = _run_dpsim(case | {"steps": 1}, bench.scratch)["seconds"]
    theirs_s = ours_s = math.inf
    for _ in range(bench.rounds):
        theirs, ours = _run_dpsim(case, bench.scratch), voltloom.run(study, stop=STEPS * STEP_S)
        theirs_s = min(theirs_s, theirs["seconds"] - starting_s)
        ours_s = min(ours_s, ours.summary.simulate_s)
    pairs = zip(flow.grid.buses, theirs["volts"], probes, strict=True)
    apart = max(abs(volts / (1e3 * bus.base_kv) - ours[probe][-1]) for bus, volts, probe in pairs)
    if not apart < AGREEMENT:
        raise click.ClickException(f"the bus voltages end {apart:.3f} per unit apart")
    yield ["DPsim, µs a step", "Voltloom, µs a step", "Ratio", "Final voltages differ by, pu"]
    times = (f"{1e6 * each / STEPS:.2f}" for each in (theirs_s, ours_s))
    yield [*times, f"{theirs_s / ours_s:.0f}", f"{apart:.3f}"]


def ieee14(bench: Bench) -> Rows:
    """The example with its fault, as a command: first with an empty cache, then with a full one."""
    command = [Path(sys.executable).with_name("voltloom"), "run", "ieee14", "--json"]
    environment = os.environ | {"VOLTLOOM_CACHE": str(bench.scratch)}
    yield ["Cache", "Whole command, s", "Ready in, s", "µs a step", "Times real time"]
    for cache, rounds in [("empty", 1), ("full", bench.rounds)]:
        timings = []
        for _ in range(rounds):
            began = time.perf_counter()
            done = subprocess.run(command, env=environment, capture_output=True, check=True)
            run = json.loads(done.stdout)
            each_s = run["simulate_s"] / run["steps"]
            timings.append((time.perf_counter() - began, run["prepare_s"], each_s))
        whole_s, ready_s, each_s = map(min, zip(*timings, strict=True))
        figures = (f"{figure:.2f}" for figure in (whole_s, ready_s, 1e6 * each_s))
        yield [cache, *figures, f"{run['step_s'] / each_s:.1f}"]


def growth(bench: Bench) -> Rows:
    """Three-phase networks with coupled lines, and with generators as sources."""
    sizes = (39, 118, 300)
    studies = [bench.study(f"matpower/case{buses}.m", "") for buses in sizes]
    rounds = [[_summary(study) for study in studies] for _ in range(bench.rounds)]
    times = [min(run.simulate_s / run.steps for run in runs) for runs in zip(*rounds, strict=True)]
    yield ["Buses", "µs a step", "ns for each bus", "Against linear growth"]
    for buses, each_s in zip(sizes, times, strict=True):
        against = each_s / buses / (times[0] / sizes[0])
        yield [str(buses), f"{1e6 * each_s:.2f}", f"{1e9 * each_s / buses:.1f}", f"{against:.2f}"]


def _summary(study: Path) -> RunSummary:
    return voltloom.run(study, stop=STEPS * STEP_S).summary


def _run_dpsim(case: dict[str, Any], folder: Path) -> Any:
    """In a process of its own, where its logs and its crashes do no harm."""
    command = [sys.executable, str(Path(__file__).resolve().with_name("dpsim_peer.py"))]
    done = subprocess.run(
        command, input=json.dumps(case), cwd=folder, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise click.ClickException(f"DPsim failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def _for_dpsim(flow: PowerFlow, dynamics: Dynamics) -> dict[str, Any]:
    """A grid of one voltage level, in the units of `dpsim_peer.py`."""
    grid = flow.grid
    volts, watts = 1e3 * grid.buses[0].base_kv, 1e6 * grid.base_mva
    ohms, radians_s = volts**2 / watts, 2 * math.pi * grid.frequency_hz
    rotors = {record.bus: Genrou(*record.values) for record in dynamics.records}

    def pair(value: complex) -> tuple[float, float]:
        return value.real, value.imag

    def part(name: str, *buses: int, **values: object) -> dict[str, object]:
        return {"name": name, "buses": [f"bus{number}" for number in buses], **values}

    branches = [
        part(
            line.name,
            line.from_bus,
            line.to_bus,
            ohms=ohms * line.impedance.real,
            henries=ohms * line.impedance.imag / radians_s,
            farads=line.charging / ohms / radians_s,
        )
        for line in grid.branches
    ]
    machines = [
        part(
            unit.name,
            unit.bus,
            watts=pair(watts * flow.generation[unit.name]),
            snubber_ohms=SNUBBER_PU * ohms,
            parameters=_machine(rotors[unit.bus], watts * unit.rating, volts),
        )
        for unit in grid.generators
    ]
    return {
        "hz": grid.frequency_hz,
        "buses": {bus.name: pair(volts * flow.voltages[bus.number]) for bus in grid.buses},
        "branches": branches,
        "machines": machines,
        "loads": [part(each.name, each.bus, watts=pair(watts * each.power)) for each in grid.loads],
        "fault": FAULT,
        "step_s": STEP_S,
        "steps": STEPS,
    }


def _machine(rotor: Genrou, watts: float, volts: float) -> dict[str, float]:
    values = {"nom_power": watts, "nom_volt": volts, "Rs": 0.0, "Ll": rotor.xl, "inertia": rotor.h}
    for name, axis in zip("dq", rotor.axes, strict=True):
        values |= {
            f"L{name}": axis.synchronous,
            f"L{name}_t": axis.transient,
            f"L{name}_s": axis.subtransient,
            f"T{name}0_t": axis.transient_s,
            f"T{name}0_s": axis.subtransient_s,
        }
    return values


TABLES = {each.__name__: each for each in (dpsim, ieee14, growth)}


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("tables", nargs=-1, type=click.Choice(list(TABLES)))
@click.option("--rounds", default=5, show_default=True, type=click.IntRange(min=1))
def main(folder: Path, tables: tuple[str, ...], rounds: int) -> None:
    logging.getLogger("voltloom").setLevel(logging.ERROR)
    for name in tables or TABLES:
        with TemporaryDirectory() as scratch:
            header, *rows = TABLES[name](Bench(folder.resolve(), Path(scratch), rounds))
        print(f"\n{name}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
        for row in rows:
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
