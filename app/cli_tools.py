"""`voltloom tools`: the outside programs that Voltloom runs."""

import os

import click

from voltloom.program.errors import InputError


@click.group()
def tools() -> None:
    """Install the simulators and the other outside programs."""


@tools.command()
@click.argument("names", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Install all four.")
def install(names: tuple[str, ...], everything: bool) -> None:
    """Install tools from conda-forge into Voltloom's cache folder.

    NAMES are among verilator, icarus, yosys and ngspice; the default is the first two.
    Set VOLTLOOM_TOOLS to choose another folder.
    """
    from voltloom.cosim import toolchain

    if everything and names:
        raise click.UsageError("give either NAMES or --all")
    wanted = toolchain.TOOLS if everything else names or toolchain.SIMULATORS
    folder = toolchain.install(wanted, progress=True)
    click.echo(f"Installed in {folder}: {', '.join(wanted)}", err=True)


@tools.command()
def path() -> None:
    """Print the folders of the installed tools, for your own PATH.

    \b
    Put them last, because Verilator's folder also holds a Python:
        export PATH="$PATH:$(voltloom tools path)"
    """
    from voltloom.cosim import toolchain

    folders = toolchain.bin_folders()
    if not folders:
        raise InputError("no tool is installed; run `voltloom tools install`")
    click.echo(os.pathsep.join(map(str, folders)))
