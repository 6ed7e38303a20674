"""Which equipment a toggle means. ANDES numbers each kind from 1, in the order of the file."""

from collections.abc import Sequence

from voltloom.model.grid.grid import Grid
from voltloom.model.grid.psse.dyr import Dynamics, Toggle
from voltloom.model.grid.terminals import terminals_of
from voltloom.program.errors import InputError

_MACHINES = ("GENROU", "GENSAL", "GENCLS")


def toggled(toggle: Toggle, grid: Grid, dynamics: Dynamics) -> str:
    """The name of the equipment, or of the terminal for one winding of three.

    It is in service at the start, so its first toggle opens it and its second closes it.
    """
    stem, _, number = toggle.device.rpartition("_")
    names = _numbered(stem, toggle, grid, dynamics)
    if not number.isdecimal() or not 1 <= float(number) <= len(names):
        cause = f"there is no {toggle.device} to toggle: the files list {len(names)} of its kind"
        raise InputError(cause, toggle.place)
    name = names[int(number) - 1]
    terminals = terminals_of(grid).values()
    if not any(name in (terminal.name, terminal.equipment) for terminal in terminals):
        cause = f"{toggle.device} is {name}, which is out of service and cannot be switched in"
        raise InputError(cause, toggle.place)
    return name


def _numbered(stem: str, toggle: Toggle, grid: Grid, dynamics: Dynamics) -> Sequence[str]:
    match toggle.kind, stem:
        case "Line" | "ACLine", "Line":
            return grid.inventory.branches
        case "PQ" | "StaticLoad", "PQ":
            return grid.inventory.loads
        case "Shunt" | "StaticShunt", "Shunt":
            return grid.inventory.shunts
        case "SynGen" | "GENROU" | "GENCLS", "GENROU" | "GENCLS":
            return _machines(stem, toggle, grid, dynamics)
    cause = f"a toggle of {toggle.kind} {toggle.device} is not simulated"
    raise InputError(f"{cause}: only lines, loads, shunts and machines switch", toggle.place)


def _machines(stem: str, toggle: Toggle, grid: Grid, dynamics: Dynamics) -> Sequence[str]:
    """All machine models share one count, in an order that ANDES does not define between them."""
    records = [record for record in dynamics.records if record.model in _MACHINES]
    if {record.model for record in records} != {stem}:
        cause = f"{toggle.device} is ambiguous unless every machine is a {stem}"
        raise InputError(f"{cause}; open the generator by an event in the study", toggle.place)
    names = {unit.key: unit.name for unit in grid.generators}
    return [
        names.get((each.bus, each.identifier), f"unit {each.identifier} at bus {each.bus}")
        for each in records
    ]
