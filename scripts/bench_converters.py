"""Three converters in Voltloom, pulsim and ngspice: processor time for each step, on one thread.

    python -P scripts/bench_converters.py --pulsim-python OTHER_VENV/bin/python

All three take the netlist's step and record its probes. Each figure is the best of several rounds
that take turns, and leaves out reading and compiling. ngspice runs the first twentieth of the time.

pulsim's diodes are one straight line, and ngspice's are junctions. Voltloom runs each way, and each
peer is compared with the run that has its diodes. The exit status is 1 if their waveforms differ.
"""

import json
import math
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from rich.console import Console
from rich.table import Table

import voltloom
from voltloom.cosim import toolchain
from voltloom.model import Case, Circuit, Component
from voltloom.model import components as parts
from voltloom.program.formats import Floats

FOLDER = Path(__file__).parent / "converters"
NGSPICE_SHARE = 0.05
AGREEMENT = 0.01
"""The most that a peer's waveform may differ, as RMS difference over RMS."""


class Converter(NamedTuple):
    """What pulsim needs beyond the netlist: the diodes' current, and its own PWM's settings."""

    diode_a: float
    pwm: Mapping[str, float]


CONVERTERS = {
    "buck": Converter(5.0, {"frequency": 100e3, "duty": 0.43}),
    "inverter": Converter(
        15.0,
        {
            "carrier_frequency": 10e3,
            "modulation_frequency": 50.0,
            "modulation_index": 0.85,
            "dead_time": 1e-6,
        },
    ),
    "rectifier": Converter(100.0, {}),
}


class Run(NamedTuple):
    seconds: float
    time: Floats
    values: Floats

    @property
    def pace(self) -> float:
        """Processor seconds for each simulated second."""
        return self.seconds / self.time[-1]


def run_voltloom(case: Case, method: str) -> Run:
    with voltloom.start(case, method=method, step=case.step_s) as running:
        began = time.process_time()
        result = running.finish()
        return Run(time.process_time() - began, result.time, result.values)


def run_ngspice(netlist: Path, case: Case, folder: Path) -> Run:
    """It keeps only the probes' vectors and skips its check of free memory; both favour it."""
    probes = " ".join(case.probes)
    saved = re.sub(r"v\((\w+),(\w+)\)", r"v(\1) v(\2)", probes)
    script = [
        *(".control", "set num_threads=1", "set no_mem_check", f"save {saved}"),
        f"tran {case.step_s} {case.stop_s * NGSPICE_SHARE} 0 {case.step_s} uic",
        *("rusage trantime", f"wrdata out.txt {probes}", "quit", ".endc"),
    ]
    (folder / "run.cir").write_text(netlist.read_text() + "\n".join(script))
    report = _output([toolchain.find("ngspice"), "-b", "-n", "run.cir"], folder)
    seconds = re.search(r"Transient analysis time\s*=\s*([\d.e+-]+)", report)
    table = np.loadtxt(folder / "out.txt")
    if not (seconds and math.isclose(table[-1, 0], case.stop_s * NGSPICE_SHARE, rel_tol=1e-3)):
        raise click.ClickException(f"ngspice did not finish {netlist.name}:\n{report}")
    return Run(float(seconds[1]), table[:, 0], table[:, 1::2])


def run_pulsim(python: Path, case: Case, pwm: Mapping[str, float], folder: Path) -> Run:
    ordered = sorted(case.circuit, key=lambda part: isinstance(part, parts.Coupling))
    calls = [call for part in ordered for call in _pulsim_calls(part)]
    times = {"step_s": case.step_s, "stop_s": case.stop_s}
    job = {"calls": calls, "pwm": pwm, "probes": case.probes, **times}
    (folder / "job.json").write_text(json.dumps(job))
    _output(
        [python.absolute(), FOLDER.absolute() / "pulsim_peer.py", "job.json", "out.npz"], folder
    )
    with np.load(folder / "out.npz") as result:
        return Run(float(result["seconds"]), result["time"], result["values"])


def _pulsim_calls(part: Component) -> Iterator[tuple[str | float, ...]]:
    match part:
        case parts.Resistor(name, a, b, ohms):
            yield "add_resistor", name, a, b, ohms
        case parts.Capacitor(name, a, b, farads):
            yield "add_capacitor", name, a, b, farads
        case parts.Inductor(name, a, b, henries):
            yield "add_inductor", name, a, b, henries
        case parts.Coupling(_, first, second, k):
            yield "add_inductor_coupling", first, second, k
        case parts.Switch(name, a, b, model=model):
            yield "add_switch", name, a, b, 1 / model.on_ohms, 1 / model.off_ohms
        case parts.Diode(name, a, b, segments=[line]):
            yield "add_diode", name, a, b, 1 / line.ohms, 1e-9, 0.0, line.volts
        case parts.VoltageSource(_, "gate" | "upper" | "lower" | "da" | "db" | "dc"):
            pass  # its PWM schedule stands for these
        case parts.VoltageSource(name, a, b, parts.Sine() as sine):
            shape = sine.offset, sine.amplitude, sine.frequency_hz, math.radians(sine.phase_deg)
            yield "add_sine_voltage_source", name, a, b, *shape
        case parts.VoltageSource(name, a, b, float(volts)):
            yield "add_voltage_source", name, a, b, volts
        case _:
            raise click.ClickException(f"{part.name} has no translation for pulsim")


def _output(command: list[str | Path], folder: Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False, cwd=folder)
    if done.returncode:
        raise click.ClickException(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout


def with_straight_diodes(case: Case, amperes: float) -> Case:
    circuit = Circuit(
        replace(part, segments=part.model.near(amperes, 0.0))
        if isinstance(part, parts.Diode)
        else part
        for part in case.circuit
    )
    return replace(case, circuit=circuit)


def difference(ours: Run, theirs: Run) -> float:
    """RMS difference over RMS for the worst probe, at those of our rows that they reach."""
    shared = ours.time <= theirs.time[-1]
    peer = np.column_stack([np.interp(ours.time[shared], theirs.time, v) for v in theirs.values.T])
    return float(
        max(np.linalg.norm(ours.values[shared] - peer, axis=0) / np.linalg.norm(peer, axis=0))
    )


def race(case: Case, method: str, peer: Callable[[], Run], rounds: int) -> tuple[Run, Run]:
    runs = [(run_voltloom(case, method), peer()) for _ in range(rounds)]
    ours, theirs = (min(each, key=lambda run: run.seconds) for each in zip(*runs, strict=True))
    return ours, theirs


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(CONVERTERS)))
@click.option(
    "--pulsim-python",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A Python, 3.10 to 3.13, that has pulsim. Without it, pulsim is left out.",
)
@click.option("--method", default="exponential", show_default=True)
@click.option("--rounds", default=3, show_default=True, type=click.IntRange(min=1))
def main(names: tuple[str, ...], pulsim_python: Path | None, method: str, rounds: int) -> None:
    table = Table("Converter", "Peer", box=None)
    for heading in ("Steps", "Peer\nns/step", "Voltloom\nns/step", "Ratio", "Difference"):
        table.add_column(heading, justify="right")
    gaps = []
    for name in names or CONVERTERS:
        netlist, converter = FOLDER / f"{name}.cir", CONVERTERS[name]
        case = voltloom.load_case(netlist)
        straight = with_straight_diodes(case, converter.diode_a)
        with tempfile.TemporaryDirectory() as scratch:
            peers = {"ngspice": (case, partial(run_ngspice, netlist, case, Path(scratch)))}
            if pulsim_python:
                job = pulsim_python, straight, converter.pwm, Path(scratch)
                peers["pulsim"] = straight, partial(run_pulsim, *job)
            for peer, (like, run_peer) in peers.items():
                ours, theirs = race(like, method, run_peer, rounds)
                gaps.append(difference(ours, theirs))
                step_ns = [f"{run.pace * case.step_s * 1e9:,.0f}" for run in (theirs, ours)]
                ratio = f"{theirs.pace / ours.pace:.1f}"
                table.add_row(
                    name, peer, f"{len(ours.time) - 1:,}", *step_ns, ratio, f"{gaps[-1]:.3%}"
                )
    Console(markup=False, width=100).print(table)
    if not all(gap <= AGREEMENT for gap in gaps):
        raise click.ClickException(f"the waveforms differ by more than {AGREEMENT:.0%}")


if __name__ == "__main__":
    main()
