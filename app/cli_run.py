"""`voltloom run`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from voltloom import cli_options as options

if TYPE_CHECKING:
    from voltloom.live import Simulation
    from voltloom.results import RunSummary, Waveforms

_TABLE_ROWS = 12


@click.command()
@options.case_argument
@click.option(
    "--engine",
    default="cpu",
    metavar="NAME",
    help="cpu (the default), gpu, numpy, verilator or icarus.",
)
@click.option(
    "--method",
    metavar="NAME",
    help="nodal, exponential or exponential-published. The default is the best for the case.",
)
@options.case_options
@click.option(
    "--every", type=click.IntRange(min=1), default=1, metavar="N", help="Keep each Nth row."
)
@click.option(
    "-o",
    "--output",
    type=options.OUTPUT_PATH,
    metavar="FILE",
    help="Save the waveforms (.csv, .npz or COMTRADE .cfg).",
)
@options.plot_option
@click.option(
    "--events", type=options.OUTPUT_PATH, metavar="FILE", help="Save the sequence of events (CSV)."
)
@options.state_option
@click.option(
    "--save-state", type=options.OUTPUT_PATH, metavar="FILE", help="Save the state at the end."
)
@options.json_option
def run(case: str, as_json: bool, **settings: Any) -> None:
    """Simulate a case.

    CASE is a netlist, a grid (.m or .raw), a study (.toml), a Python file, or the name of a
    built-in example.
    """
    from voltloom import simulate

    files = _Files(*(settings.pop(name) for name in _Files._fields))
    files.check()
    with simulate.start(case, progress=True, **settings) as running:
        waveforms = running.finish()
        files.write(waveforms, running)

    assert waveforms.summary is not None
    written = [str(path) for path in files if path]
    if as_json:
        extent = {"rows": len(waveforms.time), "probes": waveforms.names, "files": written}
        events = [event._asdict() for event in waveforms.events]
        options.echo_json(asdict(waveforms.summary) | extent | {"events": events})
        return
    click.echo(_headline(waveforms.summary), err=True)
    if not written:
        click.echo(_table(waveforms))
    if waveforms.events and not files.events:
        from voltloom.events import event_table

        # A result may be on its way down standard output.
        click.echo(f"\n{event_table(waveforms.events, '--events FILE')}", err=bool(written))
    if written:
        click.echo(f"Wrote {' and '.join(written)}", err=True)


class _Files(NamedTuple):
    """What a run is asked to write."""

    output: Path | None
    plot: Path | None
    events: Path | None
    save_state: Path | None

    def check(self) -> None:
        from voltloom.files import check_writable
        from voltloom.plots import check_plot_path
        from voltloom.results import check_result_path

        checks = (check_result_path, check_plot_path, check_writable, check_writable)
        for check, path in zip(checks, self, strict=True):
            if path:
                check(path)

    def write(self, waveforms: Waveforms, running: Simulation) -> None:
        from voltloom.files import drafts
        from voltloom.progress import progress

        with progress("Writing"), drafts() as files:
            if self.output:
                waveforms.save_among(files, self.output)
            if self.plot:
                waveforms.plot(files.path(self.plot))
            if self.events:
                waveforms.save_events(files.path(self.events))
            if self.save_state:
                running.save(files.path(self.save_state))


def _headline(summary: RunSummary) -> str:
    from voltloom.quantities import format_time

    each = format_time(summary.simulate_s / max(summary.steps, 1), 3)
    return (
        f"{summary.steps:,} steps of {format_time(summary.step_s)} "
        f"by the {summary.method} method on the {summary.engine} engine\n"
        f"Prepared in {format_time(summary.prepare_s, 3)}, "
        f"simulated in {format_time(summary.simulate_s, 3)} ({each} a step)"
    )


def _table(waveforms: Waveforms) -> str:
    """What a run shows when it was asked for no file."""
    shown = waveforms.names[:_TABLE_ROWS]
    width = max(map(len, ("probe", *shown)))
    headings = "".join(f"{each:>14}" for each in ("minimum", "maximum", "final"))
    lines = [f"{'probe':<{width}}{headings}"]
    for name, *values in zip(shown, *waveforms.extremes(), waveforms.values[-1], strict=False):
        figures = "".join(f"{each:>14.6g}" for each in values)
        lines.append(f"{name:<{width}}{figures}")
    if len(waveforms.names) > len(shown):
        lines.append(f"and {len(waveforms.names) - len(shown)} more; save them all with -o FILE")
    return "\n".join(lines)
