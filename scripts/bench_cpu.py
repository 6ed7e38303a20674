"""The CPU engine beside ngspice: processor time for each step, on one thread.

    python scripts/bench_cpu.py first.cir second.cir

Both are timed on stepping and recording alone, as the best of several rounds that take turns.
A step is one of the solver's own: an accepted time point for ngspice. The two choose different
steps, so the last column compares the time for the whole transient.
"""

import re
import resource
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import click
from rich.console import Console
from rich.table import Table

import voltloom
from voltloom.cosim import toolchain
from voltloom.engines.cpu import CpuEngine

ROUND_S = 0.25
"""A round repeats a short transient until it has taken this long."""

_NGSPICE_SCRIPT = """\
benchmark
.control
set num_threads=1
set no_mem_check
source '{netlist}'
save {node}
repeat {runs}
run
destroy all
end
rusage accept
quit
.endc
.end
"""


class Timing(NamedTuple):
    seconds: float
    steps: int

    @property
    def step_ns(self) -> float:
        return self.seconds / self.steps * 1e9


class Voltloom:
    def __init__(self, netlist: Path) -> None:
        self.prepared = voltloom.prepare(voltloom.load_case(netlist))
        self._engine = CpuEngine(self.prepared.program)
        self._start = self._engine.save()

    def time(self) -> Timing:
        rows, every = self.prepared.steps // self.prepared.every, self.prepared.every
        runs, began = 0, time.thread_time()
        while (elapsed := time.thread_time() - began) < ROUND_S:
            self._engine.restore(self._start)
            self._engine.record(rows, every)
            runs += 1
        return Timing(elapsed / runs, rows * every)


class Ngspice:
    """It records one node only, and skips its check of free memory; both favour it."""

    def __init__(self, netlist: Path, probes: tuple[str, ...]) -> None:
        nodes = re.findall(r"v\(([^,)]+)", " ".join(probes).lower())
        self._settings = {"netlist": netlist.resolve(), "node": nodes[0] if nodes else "all"}
        self._once = min(self._process(runs=1) for _ in range(3))
        self._runs = 1 + int(ROUND_S / self._once.seconds)

    def time(self) -> Timing:
        """Starting and reading cancel out of the difference between many runs and one."""
        seconds = self._process(self._runs + 1).seconds - self._once.seconds
        return Timing(seconds / self._runs, self._once.steps)

    def _process(self, runs: int) -> Timing:
        with tempfile.TemporaryDirectory() as folder:
            script = Path(folder) / "benchmark.cir"
            script.write_text(_NGSPICE_SCRIPT.format(runs=runs, **self._settings))
            command = [toolchain.find("ngspice"), "-b", "-n", script]
            began = _children_s()
            done = subprocess.run(command, capture_output=True, text=True, check=False, cwd=folder)
        steps = re.search(r"Accepted timepoints\s*=\s*(\d+)", done.stdout)
        if done.returncode or not steps:
            raise click.ClickException(f"ngspice ran no transient:\n{done.stderr}")
        return Timing(_children_s() - began, int(steps[1]))


def _children_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@click.command(help=__doc__)
@click.argument("netlists", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--rounds", default=5, show_default=True, type=click.IntRange(min=1))
def main(netlists: tuple[Path, ...], rounds: int) -> None:
    table = Table("Netlist", box=None)
    headings = ["ngspice\nsteps", "Voltloom\nsteps", "ngspice\nns/step", "Voltloom\nns/step"]
    for heading in [*headings, "Ratio for\neach step", "Ratio for\nthe run"]:
        table.add_column(heading, justify="right")
    for netlist in netlists:
        ours = Voltloom(netlist)
        theirs = Ngspice(netlist, ours.prepared.program.output_names)
        timings = [(theirs.time(), ours.time()) for _ in range(rounds)]
        slow, fast = map(min, zip(*timings, strict=True))
        table.add_row(
            netlist.stem,
            *(f"{each:,.0f}" for each in (slow.steps, fast.steps, slow.step_ns, fast.step_ns)),
            f"{slow.step_ns / fast.step_ns:.1f}",
            f"{slow.seconds / fast.seconds:.1f}",
        )
    Console(markup=False, width=100).print(table)


if __name__ == "__main__":
    main()
