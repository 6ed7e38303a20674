"""One simulator build for each machine, kept in the cache. It serves every circuit."""

import hashlib
import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from importlib import metadata, resources
from pathlib import Path
from typing import NamedTuple, NoReturn

from filelock import FileLock

from voltloom.cosim import toolchain
from voltloom.cosim.runner import EXECUTABLES, FILE_LIST, TOP
from voltloom.engines.cache import Entry, cache_root
from voltloom.program.errors import InputError, suggestion
from voltloom.sched.machine import Machine
from voltloom.sched.registers import AddressMap

_LOG = "cocotb.log"
_LOG_LINES_SHOWN = 15
_MOST_FLAT_UNITS = 3
_UNIT_INSTANCE = re.compile(r'(voltloom_compute_unit\w*) #\(\.IMAGE\(\{IMAGE, "(\w+)"\}\)\)')
_RUNNER_SETTINGS = ("COCOTB_", "PYTEST_CURRENT_TEST", "WAVES", "GUI")
_SOURCES_OF_A_BUILD = {
    "voltloom.hdl": ["*"],
    "voltloom.program": ["formats"],
    "voltloom.sched": ["machine", "isa", "registers"],
    "voltloom.cosim": ["build", "runner"],
}


class Model(NamedTuple):
    """What to simulate, and with what."""

    machine: Machine
    simulator: str
    waves: bool = False

    def executable(self) -> bytes:
        """The compiled bench, built now if the cache lacks it."""
        if self.simulator not in EXECUTABLES:
            hint = suggestion(self.simulator, EXECUTABLES) or f"; use {' or '.join(EXECUTABLES)}"
            raise InputError(f"unknown simulator {self.simulator!r}{hint}")
        identity = self._identity()
        entry = Entry("rtl", identity)
        with ExitStack() as stack:
            with suppress(OSError):  # without the lock, parallel commands only build twice
                name = hashlib.sha256(identity.encode()).hexdigest()[:2]
                stack.enter_context(FileLock(cache_root() / "rtl" / f"{name}.lock"))
            if (built := entry.read()) is None:
                entry.write(built := self._build())
        return built

    def launch(self, action: str, folder: Path) -> Runner:
        environment = toolchain.environment(self.simulator)
        ours = {k: v for k, v in environment.items() if not k.startswith(_RUNNER_SETTINGS)}
        return Runner([action, self.simulator, *["waves"] * self.waves], folder, ours)

    def _identity(self) -> str:
        tool = toolchain.find(toolchain.TOOLS[self.simulator].programs[0])
        code = hashlib.sha256()
        for package, modules in _SOURCES_OF_A_BUILD.items():
            folder = Path(str(resources.files(package)))
            for path in sorted(path for each in modules for path in folder.glob(f"{each}.py")):
                code.update(path.read_bytes())
        cocotb = metadata.distribution("cocotb")
        tools = (tool, tool.stat().st_mtime, cocotb.version, cocotb.locate_file(""))
        return repr(
            (self.machine.digest, self.machine.clock_mhz, self.waves, code.hexdigest(), *tools)
        )

    def _build(self) -> bytes:
        from voltloom.hdl.core import verilog

        files = verilog(self.machine) | {f"{TOP}.v": _bench_top(self.machine)}
        if self.simulator == "verilator":
            files["top.vlt"] = f'`verilator_config\npublic_flat_rw -module "{TOP}" -var "*"\n'
            if not self.waves and any(unit.count > _MOST_FLAT_UNITS for unit in self.machine.units):
                files |= _with_shared_units(files)
        with tempfile.TemporaryDirectory(prefix="voltloom-") as name:
            folder = Path(name)
            for file, text in (files | {FILE_LIST: "\n".join(files)}).items():
                (folder / file).write_text(text)
            with self.launch("build", folder) as runner:
                if runner.wait():
                    runner.fail("could not build the design")
            return (folder / EXECUTABLES[self.simulator]).read_bytes()


class Runner(subprocess.Popen[bytes]):
    """A process of `voltloom.cosim.runner`. Leaving its block ends it and all that it started."""

    def __init__(self, arguments: list[str], folder: Path, environment: dict[str, str]) -> None:
        self._simulator, self._log = arguments[1], folder / _LOG
        with self._log.open("w") as log:
            super().__init__(
                [sys.executable, "-P", "-m", "voltloom.cosim.runner", *arguments],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def __exit__(self, *_: object) -> None:
        if self.poll() is None:
            os.killpg(self.pid, signal.SIGKILL)
        self.wait()

    def fail(self, what: str) -> NoReturn:
        lines = self._log.read_text(errors="replace").splitlines()[-_LOG_LINES_SHOWN:]
        raise InputError("\n".join([f"{self._simulator} {what}. Its log ends:", *lines]))


def _with_shared_units(files: dict[str, str]) -> dict[str, str]:
    """The files that change, so that Verilator compiles each kind of unit once and not each unit.

    Alike units differ only in the paths of their images. A simulation starts blank, so they can all
    read those of one.
    """
    core = files["voltloom_core.v"]
    changed = {"voltloom_core.v": _UNIT_INSTANCE.sub(r"\1", core), "top.vlt": files["top.vlt"]}
    for module, prefix in dict(_UNIT_INSTANCE.findall(core)).items():
        unit = files[f"{module}.v"].replace(' #(parameter IMAGE = "./")', "")
        changed[f"{module}.v"] = unit.replace('{IMAGE, "', f'{{"./{prefix}", "')
        changed["top.vlt"] += f'hier_block -module "{module}"\n'
    return changed


def _bench_top(machine: Machine) -> str:
    """The core, a signal for each of its ports, and a clock that costs no call to Python."""
    from voltloom.hdl.axi import MANAGER_DRIVES, AxiLite

    bus = vars(AxiLite.new(AddressMap.of(machine).bits))
    lines = ["`timescale 1ns/1ps", f"module {TOP};", "reg clk = 0, rst = 1;", "wire busy, fault;"]
    for name, wire in bus.items():
        shape = f"[{len(wire) - 1}:0] " if len(wire) > 1 else ""
        driven = name in MANAGER_DRIVES
        lines.append(f"reg {shape}s_axil_{name} = 0;" if driven else f"wire {shape}s_axil_{name};")
    ports = ["clk", "rst", "busy", "fault", *(f"s_axil_{name}" for name in bus)]
    lines.append(f"voltloom_core core ({', '.join(f'.{port}({port})' for port in ports)});")
    lines += [f"always #{500 / machine.clock_mhz:.3f} clk = !clk;", "endmodule", ""]
    return "\n".join(lines)
