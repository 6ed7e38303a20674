"""The arguments and options that commands share, as decorators.

Each passes its value under the name of the Python API's keyword: `case`, `machine`, `step`,
`stop`, `probes` and `overrides`. `--json` gives `as_json`.
"""

import json
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from voltloom.model.units import parse_time
from voltloom.program.errors import InputError

_JSON_STREAM = "voltloom.json_stream"

OUTPUT_PATH = click.Path(path_type=Path, readable=False)


class _Time(click.ParamType):  # type: ignore[type-arg]
    name = "time"

    def __init__(self, *, or_zero: bool = False) -> None:
        self._or_zero = or_zero

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            seconds = parse_time(value)
        except InputError as error:
            self.fail(str(error), param, ctx)
        if seconds == 0 and not self._or_zero:
            self.fail("the time must be more than zero", param, ctx)
        return seconds


def _overrides(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    overrides = {}
    for setting in given:
        name, _equals, value = (part.strip() for part in setting.partition("="))
        if not name or not value:
            raise click.BadParameter(f"{setting!r} is not of the form NAME=VALUE")
        overrides[name] = value
    return overrides


def _probes(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> Any:
    return given or None


def _reserve_stdout(context: click.Context, _: click.Parameter, wanted: bool) -> bool:
    """Sends all else that is printed, by a user's Python case for one, to standard error."""
    if wanted:
        context.meta[_JSON_STREAM] = sys.stdout
        context.with_resource(redirect_stdout(sys.stderr))
    return wanted


def echo_json(report: Mapping[str, object]) -> None:
    """Prints the one object of a command that was given `--json`; otherwise does nothing."""
    stream = click.get_current_context().meta.pop(_JSON_STREAM, None)
    if stream is not None:
        click.echo(json.dumps(report, indent=2), file=stream)


case_argument = click.argument("case")
machine_option = click.option(
    "--machine", metavar="MACHINE", help="A preset's name, or a TOML file that describes one."
)
step_option = click.option("--step", type=_Time(), help="The time step, such as 25us.")
stop_option = click.option("--stop", type=_Time(), help="When the run ends, such as 0.2s.")
start_option = click.option(
    "--start", type=_Time(or_zero=True), help="Get to this time on the CPU, and begin there."
)
state_option = click.option(
    "--state", metavar="FILE", help="Go on from a state that `run --save-state` wrote."
)
probe_option = click.option(
    "--probe",
    "probes",
    metavar="NAME",
    multiple=True,
    callback=_probes,
    help="What to record in place of the case's probes, such as 'v(out)'. Repeatable.",
)
set_option = click.option(
    "--set",
    "overrides",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_overrides,
    help="Change a parameter, or a study's key such as events.0.at. Repeatable.",
)
json_option = click.option(
    "--json",
    "as_json",
    is_flag=True,
    is_eager=True,
    callback=_reserve_stdout,
    help="Print one JSON object, and nothing else, on standard output.",
)
plot_option = click.option(
    "--plot", type=OUTPUT_PATH, metavar="FILE", help="Save a picture (.png, .svg or .pdf)."
)


def case_options[Command: Callable[..., Any]](command: Command) -> Command:
    """Adds `--machine`, `--step`, `--stop`, `--probe` and `--set`."""
    for option in (set_option, probe_option, stop_option, step_option, machine_option):
        command = option(command)
    return command
