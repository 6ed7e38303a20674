"""Measures both methods against reference waveforms, and prints a Markdown table.

    python -P scripts/validate_circuits.py FOLDER...

Every netlist under the folders that has a .csv of the same name is run three times: by each method
with default settings, and by `nodal` with one step for each row, as on an FPGA. The error is the
RMS difference over the reference's RMS, for the worst probe, on the coarser of the two time grids.
Times are processor time for the whole run, preparation included.
"""

import argparse
import csv
import logging
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import voltloom
from voltloom.flow.prepare import prepare
from voltloom.model import Case
from voltloom.program.errors import VoltloomError
from voltloom.program.expand import expand
from voltloom.program.formats import Floats
from voltloom.program.ops import LEAVES

NETLISTS = (".cir", ".net", ".sp")
HEADER = (
    *("Netlist", "`exponential`", "Time"),
    *("`nodal`", "Time"),
    *("`nodal`, fixed step", "Time", "Operations"),
)


def worst_error(times: Floats, values: Floats, reference: Floats) -> float:
    errors = []
    for ours, theirs in zip(values.T, reference.T[1:], strict=True):
        if len(times) >= len(reference):
            ours = np.interp(reference[:, 0], times, ours)
        else:
            ours, theirs = ours[1:], np.interp(times[1:], reference[:, 0], theirs)
        errors.append(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))
    return float(max(errors))


def measure(case: Case, method: str, reference: Floats) -> list[str]:
    began = time.process_time()
    result = voltloom.run(case, method=method)
    seconds = time.process_time() - began
    return [f"{worst_error(result.time, result.values, reference):.3%}", f"{seconds:.2f} s"]


def cells_of(netlist: Path) -> list[str]:
    with netlist.with_suffix(".csv").open(newline="") as file:
        (_, *probes), *rows = csv.reader(file)
    reference = np.array(rows, np.float64)
    case = replace(voltloom.load_case(netlist), probes=probes)
    fixed = replace(case, fixed_step=True)
    cells = [*measure(case, "exponential", reference), *measure(case, "nodal", reference)]
    cells += measure(fixed, "nodal", reference)
    operations = sum(node.op not in LEAVES for node in expand(prepare(fixed).program).nodes)
    return [*cells, f"{operations:,}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    paths = [path for folder in parser.parse_args().folders for path in sorted(folder.rglob("*"))]
    logging.getLogger("voltloom").setLevel(logging.ERROR)
    for method in ("exponential", "nodal"):  # so that no netlist's time includes the imports
        voltloom.run("rlc", method=method)
    print(f"| {' | '.join(HEADER)} |\n{'|---' * len(HEADER)}|")
    for path in paths:
        if path.suffix in NETLISTS and path.with_suffix(".csv").exists():
            try:
                cells = cells_of(path)
            except VoltloomError as error:
                cells = [f"refused: {error.cause}"]
            print(f"| `{path.stem}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
