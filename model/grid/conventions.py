"""What every reader of grid files does alike: names, and values that a file leaves open."""

from collections import Counter
from collections.abc import Sequence

from voltloom.model.grid.grid import DEFAULT_BASE_KV
from voltloom.model.notices import warn
from voltloom.program.errors import Place

JUMPER_IMPEDANCE = 1e-5j
"""Stands for a branch with no impedance, which neither a power flow nor a nodal matrix can hold."""

_UNLIMITED_MVA = 9900.0  # files write 9900, 9999 or more for a branch with no limit


class Names:
    """`gen2`, then `gen2_2`. Idle units take a name too, so taking one out renames no other."""

    def __init__(self) -> None:
        self._counts = Counter[str]()
        self._taken: set[str] = set()

    def take(self, kind: str, *buses: int) -> str:
        """The next name for this kind of equipment at these buses, passing over any in use."""
        stem = _stem(kind, buses)
        while True:
            self._counts[stem] += 1
            name = stem if self._counts[stem] == 1 else f"{stem}_{self._counts[stem]}"
            if name not in self._taken:
                self._taken.add(name)
                return name

    def count(self, kind: str, *buses: int) -> int:
        return self._counts[_stem(kind, buses)]


def _stem(kind: str, buses: Sequence[int]) -> str:
    return kind + "_".join(map(str, buses))


def assumed_kv(chosen: float | None, bare: Sequence[Place]) -> float:
    """The base voltage for the buses at these places, which give none."""
    if chosen is None and bare:
        remark = f"{len(bare)} buses give no base voltage, so {DEFAULT_BASE_KV:g} kV is assumed"
        warn(f"{remark}; --set base_kv=KV changes it", bare[0])
    return chosen or DEFAULT_BASE_KV


def branch_rating(mva: float, base_mva: float, if_none: float = 1.0) -> float:
    """Per unit on the system's base."""
    return mva / base_mva if 0 < mva < _UNLIMITED_MVA else if_none
