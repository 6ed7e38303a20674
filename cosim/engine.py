"""The generated Verilog as an engine like any other."""

from pathlib import Path
from typing import Self

from voltloom.cosim.build import Model
from voltloom.cosim.simulation import Simulation
from voltloom.engines.engine import Engine, Snapshot
from voltloom.program.formats import Floats
from voltloom.program.graph import Program
from voltloom.sched.machine import DEFAULT_MACHINE, Machine
from voltloom.sched.scheduler import schedule


class RtlEngine(Engine):
    """Schedules a program, and runs it on a machine's RTL. Use it in a `with` block."""

    def __init__(
        self,
        program: Program,
        machine: str | Path | Machine = DEFAULT_MACHINE,
        simulator: str = "verilator",
    ) -> None:
        self.program = program
        self.image = schedule(program, machine).image
        self._simulation = Simulation(Model(self.image.machine, simulator))
        try:
            self._simulation.call("driver.load", self.image)
        except BaseException:
            self.__exit__()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._simulation.__exit__()

    def step(self, count: int = 1) -> None:
        self._simulation.call("driver.step", count)

    def record(self, rows: int, every: int = 1) -> Floats:
        recorded: Floats = self._simulation.call("driver.record", rows, every)
        return recorded

    def set(self, name: str, value: float) -> None:
        self._simulation.call("driver.set", name, value)

    def read(self, name: str) -> float:
        return float(self._simulation.call("driver.read", name))

    def save(self) -> Snapshot:
        snapshot: Snapshot = self._simulation.call("driver.save")
        return snapshot

    def restore(self, snapshot: Snapshot) -> None:
        self._simulation.call("driver.restore", snapshot)
