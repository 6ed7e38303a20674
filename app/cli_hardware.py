"""`voltloom compile`, `verify` and `export`."""

from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

import click

from voltloom import cli_options as options

if TYPE_CHECKING:
    from voltloom.flow.compilation import Compiled

_folder_option = click.option(
    "-o",
    "--output",
    "folder",
    type=options.OUTPUT_PATH,
    metavar="DIR",
    required=True,
    help="Where to write.",
)


@click.command("compile")
@options.case_argument
@_folder_option
@options.case_options
@click.option("--format", default="mem", metavar="NAME", help="mem (the default), mif, coe or hex.")
@click.option("--listing", is_flag=True, help="Also write the disassembly, as listing.txt.")
@click.option(
    "--depfile", type=options.OUTPUT_PATH, metavar="FILE", help="Write a rule for make to include."
)
@click.option(
    "--scheduler",
    default="lookahead",
    metavar="NAME",
    help="lookahead (the default), or published as a baseline.",
)
@click.option("--allow-late", is_flag=True, help="Write images even if they miss real time.")
@options.json_option
def compile_command(case: str, folder: Path, as_json: bool, **settings: Any) -> None:
    """Schedule a case on a machine, and write its images and a report."""
    began = perf_counter()
    from voltloom import hardware

    def tell(compiled: Compiled) -> None:
        options.echo_json(compiled.report() | {"compile_s": perf_counter() - began})
        if not as_json:
            click.echo(_summary(compiled))

    try:
        tell(hardware.compile(case, folder, progress=True, **settings))
    except hardware.LateError as error:
        tell(error.compiled)
        click.echo(f"Wrote {folder / hardware.PAGE}", err=True)
        raise
    click.echo(f"Wrote the images and {hardware.PAGE} to {folder}", err=True)


@click.command()
@options.case_argument
@click.option(
    "--sim", default="verilator", metavar="NAME", help="verilator (the default) or icarus."
)
@click.option(
    "--steps", type=click.IntRange(min=1), metavar="N", help="How many. The default is the case's."
)
@options.start_option
@options.state_option
@options.case_options
@click.option("--image", metavar="DIR", help="Test the images in DIR, not a fresh compilation.")
@click.option("--waves", is_flag=True, help="Save every signal, as <case>.vcd or .fst.")
@options.plot_option
@click.option("--junit", type=options.OUTPUT_PATH, metavar="FILE", help="Save a JUnit report.")
@options.json_option
def verify(case: str, waves: bool, as_json: bool, **settings: Any) -> None:
    """Run a case on the Verilog under cocotb, and compare it with the NumPy reference."""
    from voltloom import verification
    from voltloom.cosim.runner import WAVE_FILES
    from voltloom.events import event_table
    from voltloom.quantities import format_time
    from voltloom.report.verdict import clock

    suffix = Path(WAVE_FILES.get(settings["sim"], "")).suffix
    wave_file = Path(verification.case_name(case) + suffix) if waves else None
    result = verification.verify(case, waves=wave_file, progress=True, **settings)
    written = [str(each) for each in (wave_file, settings["plot"], settings["junit"]) if each]
    options.echo_json(result.report() | {"files": written})
    if not as_json:
        since = f" from {format_time(result.start_s)}" if result.start_s else ""
        if result.events:
            click.echo(event_table(result.events, "--json") + "\n")
        click.echo(
            f"{result.steps:,} steps{since} on {result.machine} under {result.simulator}: "
            f"{result.values_compared:,} values compared, {result.mismatches:,} mismatches\n"
            f"{result.cycles_per_step:,} cycles a step, counted in the RTL: "
            f"{'' if result.real_time else 'not '}real time "
            f"at {clock(result.clock_hz, result.clock_basis)}"
        )
    if result.flushed:
        click.echo("An operator flushed a subnormal to zero, which software does not do", err=True)
    if written:
        click.echo(f"Wrote {' and '.join(written)}", err=True)
    if result.mismatch is not None:
        raise result.mismatch


@click.command()
@click.argument("case", required=False)
@_folder_option
@options.case_options
@click.option("--prefix", default="voltloom", metavar="P", help="The start of every module's name.")
@options.json_option
def export(case: str | None, folder: Path, prefix: str, as_json: bool, **settings: Any) -> None:
    """Write a machine's Verilog, as a core for your own project, with a case's images if given."""
    from voltloom import hardware

    compiled = hardware.export(case, folder, prefix=prefix, progress=True, **settings)
    top = f"{prefix.rstrip('_')}_core"
    options.echo_json({"top": top, **(compiled.report() if compiled else {})})
    if compiled is not None and not as_json:
        click.echo(_summary(compiled))
    if compiled is not None and not compiled.real_time:
        click.echo("These images can be stepped, but a paced run will raise OVERRUN", err=True)
    click.echo(f"Wrote {top} to {folder}; {hardware.FILE_LIST} lists its files", err=True)


def _summary(compiled: Compiled) -> str:
    from voltloom.hardware import lateness

    report = compiled.report()
    counts = ", ".join(f"{count:,} {kind}" for kind, count in report["operations"].items())
    image = compiled.image
    programs = [store for store in image.stores.values() if store.controller]
    words, depth = max(
        ((len(image.contents[store.name]), store.depth) for store in programs),
        key=lambda use: use[0] / use[1],
    )
    share = report["program_bits"] / report["uncompressed_program_bits"]
    return (
        f"{'Real time' if compiled.real_time else 'Late'}: {lateness(compiled)}\n"
        f"Operations: {counts}; they need at least {report['lower_bound_cycles']:,} cycles\n"
        f"Programs: {report['program_bits']:,} bits ({share:.0%} of a word in every cycle); the "
        f"fullest has {words:,} of {depth:,} words"
    )
