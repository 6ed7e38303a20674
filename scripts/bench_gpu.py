"""The exponential method on a GPU against one CPU thread, on the `cable` example.

    python -P scripts/bench_gpu.py 2000 5000

Each engine runs the same steps twice. The first run works out the matrices, and the second is
timed, switchings and all. "Marching" is the time in whole steps alone, from launch to return; its
bandwidth counts the matrix once for each step, against the card's rated bandwidth. The exit status
is 1 if the engines differ by more than 1e-9.
"""

import time
from collections.abc import Sequence
from typing import NamedTuple

import click
import numpy as np
from rich.console import Console
from rich.table import Table

import voltloom
from voltloom.engines.exponential.engine import ExponentialEngine
from voltloom.engines.exponential.gpu import Gpu, require_gpu
from voltloom.program.formats import Floats

AGREEMENT = 1e-9


class TimedGpu(Gpu):
    marching_s = 0.0
    marched = 0

    def march(self, matrix: Sequence[int], present: int, rows: int, steps: int) -> int:
        began, products = time.perf_counter(), self.products
        done = super().march(matrix, present, rows, steps)
        if steps > 1:
            self.marching_s += time.perf_counter() - began
            self.marched += self.products - products
        return done


class Run(NamedTuple):
    first_s: float
    second_s: float
    rows: Floats
    states: Floats


def run_twice(engine: ExponentialEngine, steps: int) -> Run:
    start, began = engine.save(), time.perf_counter()
    engine.step(steps)
    first_s = time.perf_counter() - began
    engine.restore(start)
    if isinstance(engine.device, TimedGpu):
        engine.device.marching_s, engine.device.marched = 0.0, 0
    began = time.perf_counter()
    rows = engine.record(steps)
    return Run(first_s, time.perf_counter() - began, rows, engine.save().states)


def difference(ours: Floats, theirs: Floats) -> float:
    """The largest, against the peak of its column."""
    return float((np.abs(ours - theirs).max(axis=0) / np.abs(theirs).max(axis=0)).max())


@click.command(help=__doc__)
@click.argument("sizes", nargs=-1, type=int)
@click.option("--steps", default=1000, show_default=True, type=click.IntRange(min=2))
def main(sizes: tuple[int, ...], steps: int) -> None:
    try:
        cupy = require_gpu()
    except voltloom.InputError as error:
        raise click.UsageError(str(error)) from None
    card = cupy.cuda.Device()
    limits = card.attributes
    rated = 2e3 * limits["MemoryClockRate"] * limits["GlobalMemoryBusWidth"] / 8
    name = cupy.cuda.runtime.getDeviceProperties(card.id)["name"].decode()
    table = Table(title=f"{name}, rated at {rated / 1e9:,.0f} GB/s", box=None)
    headings = ("States", "Switchings", "First run\nCPU, GPU s", "CPU\nus/step", "GPU\nus/step")
    for heading in (*headings, "Ratio", "Marching\nus/step", "GB/s", "Of rated", "Difference"):
        table.add_column(heading, justify="right")

    gaps = []
    for size in sizes or (2000, 5000):
        case = voltloom.load_case("cable", {"states": size})
        plan = voltloom.prepare(case, method="exponential").plan
        assert plan
        engine = ExponentialEngine(plan, TimedGpu)
        gpu, cpu = run_twice(engine, steps), run_twice(ExponentialEngine(plan), steps)
        assert isinstance(engine.device, TimedGpu)
        step_s = engine.device.marching_s / engine.device.marched
        bandwidth = 8 * plan.shape.width * (plan.shape.state + plan.shape.width) / step_s
        gaps.append(max(difference(gpu.rows, cpu.rows), difference(gpu.states, cpu.states)))
        table.add_row(
            f"{len(plan.system.descriptor.stores):,}",
            f"{engine.switchings // 2}",
            f"{cpu.first_s:.1f}, {gpu.first_s:.1f}",
            *(f"{1e6 * run.second_s / steps:,.1f}" for run in (cpu, gpu)),
            f"{cpu.second_s / gpu.second_s:.0f}",
            f"{1e6 * step_s:.1f}",
            f"{bandwidth / 1e9:,.0f}",
            f"{bandwidth / rated:.0%}",
            f"{gaps[-1]:.1e}",
        )
    Console(width=120).print(table)
    raise SystemExit(int(max(gaps) > AGREEMENT))


if __name__ == "__main__":
    main()
