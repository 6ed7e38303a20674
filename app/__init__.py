"""Real-time simulation of power systems and power electronics for FPGAs.

Each public name is imported when it is first used, so that a command loads only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from voltloom.engines.engine import DivergenceError as DivergenceError
    from voltloom.flow.cases import load_case as load_case
    from voltloom.flow.prepare import prepare as prepare
    from voltloom.hardware import compile as compile
    from voltloom.hardware import export as export
    from voltloom.live import Simulation as Simulation
    from voltloom.model.case import Case as Case
    from voltloom.model.circuit import Circuit as Circuit
    from voltloom.program.builder import Builder as Builder
    from voltloom.program.errors import CheckError as CheckError
    from voltloom.program.errors import InputError as InputError
    from voltloom.program.errors import VoltloomError as VoltloomError
    from voltloom.results import Waveforms as Waveforms
    from voltloom.sched.machine import load_machine as load_machine
    from voltloom.sched.scheduler import schedule as schedule
    from voltloom.simulate import run as run
    from voltloom.simulate import start as start
    from voltloom.states import SavedState as SavedState
    from voltloom.states import load_state as load_state
    from voltloom.verification import verify as verify

_HOMES = {
    "Builder": "program.builder",
    "Case": "model.case",
    "CheckError": "program.errors",
    "Circuit": "model.circuit",
    "DivergenceError": "engines.engine",
    "InputError": "program.errors",
    "SavedState": "states",
    "Simulation": "live",
    "VoltloomError": "program.errors",
    "Waveforms": "results",
    "compile": "hardware",
    "export": "hardware",
    "load_case": "flow.cases",
    "load_machine": "sched.machine",
    "load_state": "states",
    "prepare": "flow.prepare",
    "run": "simulate",
    "schedule": "sched.scheduler",
    "start": "simulate",
    "verify": "verification",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
