"""Measures machines, controls and relays, and prints Markdown tables.

    python -P scripts/validate_grids.py FOLDER [TABLE...]

The folder holds `studies`, each beside its reference as a .csv, and `grids`. The tables that
compare with ANDES need it installed.
"""

import argparse
import logging
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))

import outside_answers as answers
import relay_bench
from simulation import operations
from stations import ROUND, SALIENT, station, study

from voltloom.flow.prepare import prepare
from voltloom.model.grid.terminals import Kind

Rows = Iterator[list[str]]


def studies(cases: Path, _: Path) -> Rows:
    yield ["Study", "Probe", "Error", "At 10 µs", "Without speed effects"]
    variants = [{}, {"step": "10us"}, {"generators.default.speed_effects": "false"}]
    for path in sorted((cases / "studies").glob("*.toml")):
        errors = [answers.study_errors(path, overrides) for overrides in variants]
        for probe in errors[0]:
            yield [f"`{path.stem}`", f"`{probe}`", *(f"{each[probe]:.2%}" for each in errors)]


def flat(cases: Path, scratch: Path) -> Rows:
    yield ["Grid", "Dynamics", "Voltage", "Speed"]
    for grid, dyr in [*answers.grid_pairs(cases / "grids"), *answers.andes_pairs().values()]:
        volts, speed = answers.drift(study(scratch, grid, dyr))
        machines = [f"`{dyr.name}`", f"{volts:.0e}", f"{speed:.0e}"] if dyr else []
        yield [f"`{grid.name}`", *(machines or ["", f"{volts:.0e}", ""])]


def faults(_: Path, scratch: Path) -> Rows:
    yield ["Dynamics", "First second", "Tenth second"]
    for name, pair in answers.andes_pairs().items():
        yield [f"`{name}.dyr`", *(f"{each:.1e}" for each in answers.settling(scratch, *pair))]


def ieee14(_: Path, scratch: Path) -> Rows:
    yield ["Probe", "Error", "Without speed effects"]
    errors = answers.ieee14_errors(scratch)
    for probe in errors[0]:
        yield [f"`{probe}`", *(f"{each[probe]:.2%}" for each in errors)]


def models(_: Path, scratch: Path) -> Rows:
    def count(*records: str) -> int:
        return operations(prepare(station(scratch, *records), probes=["v(bus1.a)"]).program)

    yield ["Model", "Probe", "Error", "Operations"]
    for name, error in answers.station_errors(scratch).items():
        records, probe = answers.STATIONS[name]
        added = count(*records) - count(*records[:-1] or ["GENCLS 0 0"])
        yield [name, f"`{probe}`", f"{error:.2%}", str(added)]


def short_circuit(_: Path, __: Path) -> Rows:
    yield ["Model", "Step", "From the exact form", "From the textbook form"]
    for record in (ROUND, SALIENT):
        for microseconds in (10, 50, 200):
            errors = answers.short_circuit_errors(record, microseconds * 1e-6)
            yield [record.split()[0], f"{microseconds} µs", *(f"{each:.2%}" for each in errors)]


def clearing(_: Path, scratch: Path) -> Rows:
    """Milliseconds to the last pole, and the points at which other breakers open too."""

    def times(grid: relay_bench.Bench, points: list[str], phases: str, *off: str) -> str:
        lasts, unselective = [], []
        for point in points:
            opened = grid.fault(point, phases, 0.5 if off else 0.16, *off)
            lasts.append(1e3 * max(opened.get(name, math.inf) for name in grid.around(point)))
            if opened.keys() != grid.around(point):
                unselective.append(f"; more for `{point}`")
        return f"{min(lasts):.0f} to {max(lasts):.0f}{''.join(unselective)}"

    yield ["Step", "Faults at", *relay_bench.FAULTS]
    for microseconds in (25, 40):
        text = f'extends = "ieee14"\nevents = []\nstep = "{microseconds}us"'
        grid = relay_bench.Bench(relay_bench.study(scratch, text))
        places = {"buses": grid.buses}
        for at in grid.breakers:
            places.setdefault(f"{at.kind.name.lower()} terminals", []).append(at.name)
        runs = [(name, points, ()) for name, points in places.items()]
        runs.append(("line terminals, no pilot", places["line terminals"], ("pilot(all)",)))
        for name, points, off in runs:
            cells = [times(grid, points, phases, *off) for phases in relay_bench.FAULTS]
            yield [f"{microseconds} µs", f"{len(points)} {name}", *cells]


def backups(_: Path, scratch: Path) -> Rows:
    """Seconds until a fault is cut off with its main relay off, rounded up to a tenth."""
    grid = relay_bench.Bench(relay_bench.study(scratch, 'extends = "ieee14"\nevents = []'))
    mains = {bus: [f"bus_differential({bus})"] for bus in grid.buses}
    for at in grid.breakers:
        own = [f"{at.kind.name.lower()}_differential({at.equipment})"]
        ends = [f"distance({end})" for end in grid.around(at.name)]
        mains[at.name] = ends if at.kind is Kind.LINE else own

    def lasts(point: str, phases: str) -> str:
        grid.fault(point, phases, 0.2, *mains[point])
        while not grid.is_cut_off(point):
            if grid.run.time > 5:
                return "never"
            grid.run.advance(0.1)
        return f"{grid.run.time:.1f}"

    yield ["Fault at", *relay_bench.FAULTS]
    for point in mains:
        yield [f"`{point}`", *(lasts(point, phases) for phases in relay_bench.FAULTS)]


_ALL = (studies, flat, faults, ieee14, models, short_circuit, clearing, backups)
TABLES = {each.__name__: each for each in _ALL}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; by default, all")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - TABLES.keys():
        parser.error(f"there is no table named {min(unknown)}")
    logging.getLogger("voltloom").setLevel(logging.ERROR)
    for name in arguments.tables or TABLES:
        with TemporaryDirectory() as scratch:
            rows = TABLES[name](arguments.folder.resolve(), Path(scratch))
            header = next(rows)
            print(f"\n{name}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
            for row in rows:
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
