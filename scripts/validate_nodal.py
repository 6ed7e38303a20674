"""Measures the nodal method against reference waveforms, and prints a Markdown table.

    python -P scripts/validate_nodal.py FOLDER...

Every netlist under the folders that has a .csv of the same name is run twice: with default
settings, and with one step for each row. The error is the RMS difference over the reference's
RMS, for the worst probe, on the coarser of the two time grids.
"""

import argparse
import csv
import time
from pathlib import Path

import numpy as np

from voltloom.engines.cpu import CpuEngine
from voltloom.engines.engine import Snapshot
from voltloom.flow.cases import load_case
from voltloom.flow.prepare import prepare
from voltloom.program.errors import VoltloomError
from voltloom.program.expand import expand
from voltloom.program.formats import Floats
from voltloom.program.ops import LEAVES

NETLISTS = (".cir", ".net", ".sp")
COLUMNS = ("Steps a row", "Error", "Operations", "Prepare", "A step")


def worst_error(times: Floats, values: Floats, reference: Floats) -> float:
    errors = []
    for ours, theirs in zip(values.T, reference.T[1:], strict=True):
        if len(times) >= len(reference):
            ours = np.interp(reference[:, 0], times, ours)
        else:
            ours, theirs = ours[1:], np.interp(times[1:], reference[:, 0], theirs)
        errors.append(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))
    return float(max(errors))


def measure(netlist: Path, fixed_step: bool) -> list[str]:
    with netlist.with_suffix(".csv").open(newline="") as file:
        (_, *probes), *rows = csv.reader(file)
    case = load_case(netlist)
    began = time.perf_counter()
    prepared = prepare(case, probes=probes, fixed_step=fixed_step)
    prepare_s = time.perf_counter() - began

    program, count = prepared.program, prepared.steps // prepared.every
    engine, start = CpuEngine(program), Snapshot.initial(program)
    timings = []
    for _ in range(3):
        engine.restore(start)
        began = time.perf_counter()
        recorded = engine.record(count, prepared.every)
        timings.append((time.perf_counter() - began) / prepared.steps)
    values = np.vstack([start.states[list(program.outputs)], recorded])
    times = np.arange(count + 1) * prepared.step_s * prepared.every
    error = worst_error(times, values, np.array(rows, np.float64))
    operations = sum(node.op not in LEAVES for node in expand(program).nodes)
    return [
        str(prepared.every),
        f"{100 * error:.3f}%",
        f"{operations:,}",
        f"{prepare_s:.2f} s",
        f"{1e9 * min(timings):.0f} ns",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    paths = [path for folder in parser.parse_args().folders for path in sorted(folder.rglob("*"))]
    header = ["Netlist", *COLUMNS, *(f"Fixed: {name.lower()}" for name in COLUMNS[1:])]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for path in paths:
        if path.suffix in NETLISTS and path.with_suffix(".csv").exists():
            try:
                cells = measure(path, fixed_step=False) + measure(path, fixed_step=True)[1:]
            except VoltloomError as error:
                cells = [f"refused: {error.cause}"]
            print(f"| `{path.stem}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
