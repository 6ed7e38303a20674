"""Cycles for a step of each of several grids, from the default scheduler and the published one.

    python scripts/bench_schedule.py GRIDS [--machine MACHINE] [--scheduler NAME] [--only CASE]

GRIDS is the folder `grids` of the outside cases that the tests use. Cycle counts are exact and the
same everywhere; times are processor time, and the first includes loading the compiled search.
"""

import logging
import resource
import sys
import time
from pathlib import Path

import click
from rich.console import Console
from rich.table import Table

import voltloom
from voltloom.sched.limits import TooLargeError
from voltloom.sched.machine import DEFAULT_MACHINE, Machine, load_machine
from voltloom.sched.scheduler import METHODS

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))
from benchmark_grids import GRIDS, program_of

DEPTHS = ("program_words", "bank_words", "table_words")
CAPTION = "* overflows the machine's memories; counted with deeper ones"
HEADINGS = ("Operations", "Bound", "Scheduler", "Cycles", "/ bound", "Programs shrink", "Seconds")


def deepened(machine):
    """The same operators and wires, with memories that nothing overflows."""
    fields = machine.model_dump() | dict.fromkeys(DEPTHS, 1 << 16)
    for unit in fields["units"]:
        for operator in unit["operators"]:
            operator["program_words"] = None
    return Machine.model_validate(fields)


def measure(program, machine, method):
    """The cells of one row, from `Operations` on."""
    began, mark = time.process_time(), ""
    try:
        result = voltloom.schedule(program, machine, method=method)
    except TooLargeError:
        began, mark = time.process_time(), "*"
        result = voltloom.schedule(program, deepened(machine), method=method)
    image = result.image
    return (
        f"{sum(result.operations.values()):,}",
        f"{result.lower_bound_cycles:,}",
        method,
        f"{result.cycles:,}{mark}",
        f"{result.cycles / result.lower_bound_cycles:.2f}",
        "" if mark else f"{image.uncompressed_program_bits / image.program_bits:.1f}x",
        f"{time.process_time() - began:.1f}",
    )


@click.command(help=__doc__)
@click.argument("grids", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--machine", default=DEFAULT_MACHINE)
@click.option("--scheduler", "methods", type=click.Choice(METHODS), multiple=True, default=METHODS)
@click.option("--only", type=click.Choice(list(GRIDS)), multiple=True)
def main(grids, machine, methods, only):
    logging.getLogger("voltloom").setLevel(logging.ERROR)
    machine = load_machine(machine)
    table = Table("Case", *HEADINGS, title=machine.name, caption=CAPTION, box=None)
    for name in only or list(GRIDS)[:-1]:  # the largest takes minutes, so it must be named
        program = program_of(name, grids.resolve(), machine)
        for method in methods:
            table.add_row(name, *measure(program, machine, method))
    Console(width=120).print(table)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    click.echo(f"{time.process_time():.0f} s in all, with preparation; at most {peak_mb:,.0f} MB")


if __name__ == "__main__":
    main()
