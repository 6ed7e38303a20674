"""From a prepared case to an image for a machine, with the verdict on real time."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from voltloom.flow.prepared import Prepared
from voltloom.program.errors import Place, written_at
from voltloom.sched.image import Image
from voltloom.sched.machine import Machine
from voltloom.sched.scheduler import METHODS, Schedule, schedule

_ROUNDING = 1e-9


def meets_real_time(cycles: int, machine: Machine, step_s: float) -> bool:
    return cycles <= step_s * machine.clock_hz * (1 + _ROUNDING)


@dataclass(frozen=True)
class Compiled:
    """A case on a machine. `sources` are the files that it was made from."""

    prepared: Prepared
    schedule: Schedule
    sources: tuple[Path, ...]

    @property
    def image(self) -> Image:
        """The schedule's image, paced at the case's step."""
        return self.schedule.image.paced(self.prepared.step_s)

    @property
    def machine(self) -> Machine:
        return self.schedule.image.machine

    @property
    def shortest_step_s(self) -> float:
        """The time that a step takes at the machine's clock."""
        return self.schedule.cycles / self.machine.clock_hz

    @property
    def real_time(self) -> bool:
        return meets_real_time(self.schedule.cycles, self.machine, self.prepared.step_s)

    @property
    def pace_error(self) -> float:
        """The share by which a paced run gains on real time, its period being whole cycles."""
        error = self.prepared.step_s * self.machine.clock_hz / self.image.period - 1
        return error if abs(error) > _ROUNDING else 0.0

    def report(self) -> dict[str, Any]:
        image, machine = self.image, self.machine
        programs = [name for name, store in image.stores.items() if store.controller]
        return {
            "machine": machine.name,
            "method": self.prepared.method,
            "cycles_per_step": image.cycles,
            "lower_bound_cycles": self.schedule.lower_bound_cycles,
            "period_cycles": image.period,
            "pace_error": self.pace_error,
            "clock_hz": machine.clock_hz,
            "clock_basis": machine.clock_basis,
            "step_s": self.prepared.step_s,
            "shortest_step_s": self.shortest_step_s,
            "real_time": self.real_time,
            "operations": {kind.value: count for kind, count in self.schedule.operations.items()},
            "states": len(self.prepared.program.states),
            "longest_program_words": max(len(image.contents[name]) for name in programs),
            "program_bits": image.program_bits,
            "uncompressed_program_bits": image.uncompressed_program_bits,
        }


def compile_prepared(
    prepared: Prepared,
    machine: Machine,
    sources: tuple[Path, ...] = (),
    progress: Callable[[int, int], None] | None = None,
    scheduler: str = METHODS[0],
) -> Compiled:
    """Schedules a case that was prepared for `machine.target`. `sources` starts with its file."""
    with written_at(Place(str(sources[0])) if sources else None):
        return Compiled(prepared, schedule(prepared.program, machine, progress, scheduler), sources)
