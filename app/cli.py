"""The command line: its commands, and how a failure is told."""

import signal
import threading
from typing import Any

import click

from voltloom.cli_hardware import compile_command, export, verify
from voltloom.cli_options import echo_json
from voltloom.cli_run import run
from voltloom.cli_tools import tools
from voltloom.program.errors import CheckError, VoltloomError

CHECK_FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130


def _unwind_on_termination(context: click.Context) -> None:
    """Takes `kill` as Ctrl-C, so that simulators stop and drafts are removed."""
    if threading.current_thread() is threading.main_thread():
        earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
        context.call_on_close(lambda: signal.signal(signal.SIGTERM, earlier))


class _Commands(click.Group):
    """Turns each failure that is no bug of Voltloom's into one message and an exit status."""

    def invoke(self, ctx: click.Context) -> Any:
        _unwind_on_termination(ctx)
        try:
            return super().invoke(ctx)
        except click.exceptions.NoArgsIsHelpError, BrokenPipeError:
            raise
        except click.UsageError as error:
            message, status = error.format_message(), BAD_INPUT
        except VoltloomError as error:
            message = str(error)
            status = CHECK_FAILED if isinstance(error, CheckError) else BAD_INPUT
        except OSError as error:
            message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            status = BAD_INPUT
        except MemoryError:
            message, status = "there is not enough memory for this case", BAD_INPUT
        except KeyboardInterrupt:
            message, status = "interrupted", INTERRUPTED
        click.echo(f"Error: {message}", err=True)
        echo_json({"error": message})
        raise click.exceptions.Exit(status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="voltloom", prog_name="voltloom")
def main() -> None:
    """Simulate power systems and power electronics, in software and on FPGAs, with the same bits.

    The exit status is 0 for success, 1 when a check fails, and 2 for bad input.
    """


main.add_command(run)
main.add_command(compile_command)
main.add_command(verify)
main.add_command(export)
main.add_command(tools)
