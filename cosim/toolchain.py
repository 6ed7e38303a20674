"""Finding the outside programs, and installing them from conda-forge.

Each tool gets a folder of its own, named after the packages in it. So a folder never changes
once it is complete, and installing one tool cannot disturb another that is running.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from voltloom.program.errors import InputError, suggestion

_COMPLETE = "voltloom-complete"
"""The file that an install writes last. A folder without it was interrupted."""


@dataclass(frozen=True)
class Tool:
    """An outside tool: its programs, and the conda-forge packages that make them work."""

    name: str
    programs: tuple[str, ...]
    packages: tuple[str, ...]
    oldest_version: str | None = None

    @property
    def folder(self) -> Path:
        """Where Voltloom installs this tool."""
        digest = hashlib.sha256(" ".join(self.packages).encode()).hexdigest()
        return tools_folder() / f"{self.name}-{digest[:8]}"

    @property
    def installed(self) -> bool:
        """Whether `folder` holds a complete install."""
        return (self.folder / _COMPLETE).exists()

    @property
    def usable_on_path(self) -> bool:
        """Whether the user's PATH already has this tool, in a version that works."""
        if not all(map(shutil.which, self.programs)):
            return False
        if self.oldest_version is None:
            return True
        return _version_of(self.programs[0]) >= _parse_version(self.oldest_version)


# Verilator's builds run whichever python3 is first on PATH, under cocotb's PYTHONHOME.
_THIS_PYTHON = f"python {sys.version_info.major}.{sys.version_info.minor}.*"

TOOLS: Mapping[str, Tool] = {
    tool.name: tool
    for tool in (
        Tool(
            "verilator",
            programs=("verilator",),
            packages=("verilator 5.052.*", "cxx-compiler", "make", _THIS_PYTHON),
            oldest_version="5.036",  # what cocotb 2 needs
        ),
        Tool("icarus", programs=("iverilog", "vvp"), packages=("iverilog 13.*",)),
        Tool("yosys", programs=("yosys",), packages=("yosys 0.69.*",)),
        Tool("ngspice", programs=("ngspice",), packages=("ngspice-exe 41.*",)),
    )
}

SIMULATORS = ("verilator", "icarus")


def tools_folder() -> Path:
    """The folder that holds every installed tool. `VOLTLOOM_TOOLS` overrides it."""
    chosen = os.environ.get("VOLTLOOM_TOOLS")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("voltloom") / "tools"


def install(tools: Iterable[str] = SIMULATORS, progress: bool = False) -> Path:
    """Install those of the named tools that are missing, and return `tools_folder()`.

    Any number of processes may call this at once. With `progress`, downloads are shown on
    standard error.
    """
    for tool in [_tool_named(name) for name in tools]:
        if not tool.installed:
            _install_locked(tool, progress)
    return tools_folder()


def bin_folders() -> list[Path]:
    """The folders that hold the programs of the installed tools."""
    return [tool.folder / "bin" for tool in TOOLS.values() if tool.installed]


def environment(tool: str) -> dict[str, str]:
    """A copy of this process's environment, with a PATH that finds the named tool.

    A usable tool that is already on PATH is preferred to the installed one.
    """
    wanted = _tool_named(tool)
    variables = dict(os.environ)
    if wanted.usable_on_path:
        return variables
    if not wanted.installed:
        needed = f"{tool} {wanted.oldest_version} or later" if wanted.oldest_version else tool
        raise InputError(f"{needed} was not found; run `voltloom tools install {tool}`")
    variables["PATH"] = os.pathsep.join([str(wanted.folder / "bin"), *os.get_exec_path()])
    if tool == "verilator":
        variables.pop("VERILATOR_ROOT", None)  # it would lead back to the unusable copy
    return variables


def find(program: str) -> Path:
    """The file to run for one of the tools' programs, such as `vvp` or `yosys`."""
    owners = {each: tool.name for tool in TOOLS.values() for each in tool.programs}
    if program not in owners:
        raise InputError(f"no tool has a program {program!r}{suggestion(program, owners)}")
    found = shutil.which(program, path=environment(owners[program])["PATH"])
    if found is None:
        folder = TOOLS[owners[program]].folder
        raise InputError(f"{program} is missing from {folder}; delete that, and install it again")
    return Path(found).absolute()


def _tool_named(name: str) -> Tool:
    if name not in TOOLS:
        raise InputError(f"unknown tool {name!r}; the tools are {', '.join(TOOLS)}")
    return TOOLS[name]


def _parse_version(text: str) -> tuple[int, ...]:
    match = re.search(r"(\d+)\.(\d+)", text)
    return tuple(map(int, match.groups())) if match else ()


def _version_of(program: str) -> tuple[int, ...]:
    """The version that a program reports, or a tuple below every version if it reports none."""
    try:
        reply = subprocess.run([program, "--version"], capture_output=True, text=True, check=True)
    except OSError, subprocess.CalledProcessError:
        return ()
    return _parse_version(reply.stdout)


def _install_locked(tool: Tool, progress: bool) -> None:
    from filelock import FileLock
    from rattler import exceptions

    failures = (OSError, exceptions.GatewayError, exceptions.SolverError, exceptions.InstallerError)
    try:
        tool.folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(tool.folder.with_suffix(".lock")):
            if tool.installed:  # by another process, while this one waited
                return
            # Packages have their folder's path written into them, so it cannot be built
            # elsewhere and renamed.
            shutil.rmtree(tool.folder, ignore_errors=True)
            _fetch(tool, progress)
            (tool.folder / _COMPLETE).touch()
    except failures as error:
        raise InputError(f"could not install {tool.name} from conda-forge: {error}") from error


def _fetch(tool: Tool, progress: bool) -> None:
    import asyncio

    import rattler

    async def solve_and_install() -> None:
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], tool.packages, virtual_packages=machine)
        await rattler.install(records, tool.folder, show_progress=progress)

    if progress:
        print(f"Installing {tool.name} into {tool.folder}", file=sys.stderr)
    asyncio.run(solve_and_install())
