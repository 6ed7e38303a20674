"""Equipment as it is simulated: the file's values, completed by the study's and by assumptions.

Values are per unit on the grid's base, unless their names say otherwise.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Literal

from voltloom.model.grid.grid import Grid

if TYPE_CHECKING:
    from voltloom.model.grid.equipment.options import LoadOptions


@dataclass(frozen=True)
class LineData:
    """The equivalent pi of each sequence, with its whole charging. `shunts` stand at the ends."""

    z1: complex
    z0: complex
    b1: float
    b0: float
    model: Literal["pi", "travelling-wave"] = "pi"
    sections: int = 1
    shunts: tuple[complex, complex] = (0j, 0j)

    @property
    def is_one_section(self) -> bool:
        return self.model == "pi" and self.sections == 1


class Connection(Enum):
    """How a winding's three coils are joined."""

    STAR = "Y"
    EARTHED_STAR = "YN"
    DELTA = "D"


@dataclass(frozen=True)
class WindingData:
    """An ideal `ratio` to 1 at its terminal, then an impedance to the transformer's middle.

    Its bus lags the winding of highest voltage by `clock` times 30 degrees, and the ratio's angle
    includes that. `neutral_ohms` is from an earthed star's point to earth. `shunt` is an
    admittance across the coils, such as the magnetising branch.
    """

    terminal: str
    bus: int
    impedance: complex
    ratio: complex = 1.0
    connection: Connection = Connection.EARTHED_STAR
    clock: int = 0
    neutral_ohms: complex = 0j
    shunt: complex = 0j


@dataclass(frozen=True)
class Saturation:
    """Above a flux of `knee`, the first winding has only its `air_core` reactance left."""

    knee: float
    air_core: float


@dataclass(frozen=True)
class TransformerData:
    """Two or three windings, in the order of their terminals."""

    windings: tuple[WindingData, ...]
    z0_z1: float = 1.0
    saturation: Saturation | None = None


@dataclass(frozen=True)
class EquipmentData:
    """`grid` is the one whose power flow this equipment holds, vector groups included.

    `assumptions` are short lines for the user, about values that neither file nor study gave.
    """

    grid: Grid
    lines: Mapping[str, LineData]
    transformers: Mapping[str, TransformerData]
    loads: Mapping[str, LoadOptions]
    assumptions: tuple[str, ...] = ()
