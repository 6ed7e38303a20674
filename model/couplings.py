"""Refusing couplings that no set of windings can have."""

from collections.abc import Sequence

import numpy as np

from voltloom.model.circuit import Circuit
from voltloom.model.components import Coupling, Inductor
from voltloom.model.nodal.graphs import reachable
from voltloom.model.topology import listed
from voltloom.program.errors import InputError

_ROUNDING = 1e-9


def require_passive_couplings(circuit: Circuit) -> None:
    """An indefinite inductance matrix stores negative energy, and its currents grow for ever."""
    wound = {part.name.lower() for part in circuit if isinstance(part, Inductor) and part.henries}
    couplings = [p for p in circuit if isinstance(p, Coupling) and wound.issuperset(_ends(p))]
    partners: dict[str, list[str]] = {}
    for first, second in map(_ends, couplings):
        partners.setdefault(first, []).append(second)
        partners.setdefault(second, []).append(first)
    while couplings:
        windings = reachable(_ends(couplings[0]), partners.__getitem__)
        _require_passive(sorted(windings), [k for k in couplings if k.first.lower() in windings])
        couplings = [k for k in couplings if k.first.lower() not in windings]


def _require_passive(windings: Sequence[str], couplings: Sequence[Coupling]) -> None:
    matrix = np.eye(len(windings))
    for coupling in couplings:
        first, second = map(windings.index, _ends(coupling))
        matrix[[first, second], [second, first]] += coupling.k
    if np.linalg.eigvalsh(matrix)[0] < -_ROUNDING:
        names = listed(_named(coupling) for coupling in couplings)
        raise InputError(
            f"no windings can be coupled as {names} say, for they would store negative energy; "
            "two that are tightly coupled to a third must be coupled to each other as well",
            couplings[-1].place,
        )


def _named(coupling: Coupling) -> str:
    line = coupling.place and coupling.place.line
    return f"{coupling.name} (line {line})" if line else coupling.name


def _ends(coupling: Coupling) -> tuple[str, str]:
    return coupling.first.lower(), coupling.second.lower()
