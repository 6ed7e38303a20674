"""What a study may say of lines, transformers and loads, beyond their files."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from voltloom.model.grid.equipment.vector_groups import parse_group
from voltloom.model.grid.options import Options
from voltloom.program.tables import Table

MOST_SECTIONS = 100

_Positive = Annotated[float, Field(gt=0, strict=True)]
_NotNegative = Annotated[float, Field(ge=0, strict=True)]


class LineOptions(Options):
    """`[lines.branch6_13]`. Zero-sequence values are per unit, or ratios to the file's."""

    together = ({"r0", "r0_r1"}, {"x0", "x0_x1"}, {"b0", "b0_b1"})

    model: Literal["pi", "travelling-wave"] = "pi"
    sections: Annotated[int, Field(ge=1, le=MOST_SECTIONS, strict=True)] = 1
    r0: _NotNegative | None = None
    x0: _Positive | None = None
    b0: _NotNegative | None = None
    r0_r1: _NotNegative = 3.0
    x0_x1: _Positive = 3.0
    b0_b1: _NotNegative = 0.6

    @model_validator(mode="after")
    def _no_rivals(self) -> Self:
        for keys in self.together:
            if keys <= self.model_fields_set:
                raise ValueError(f"give {' or '.join(sorted(keys))}, not both")
        return self

    @property
    def states_zero_sequence(self) -> bool:
        return all(keys & self.model_fields_set for keys in self.together)


def _group(text: str) -> str:
    parse_group(text)
    return text


class Neutrals(Table):
    """Ohms from the star point of the winding at each terminal to earth."""

    from_: _NotNegative = Field(0.0, alias="from")
    to: _NotNegative = 0.0
    third: _NotNegative = 0.0


class TransformerOptions(Options):
    """`[transformers.branch4_7]`. A vector group names windings from the highest voltage down.

    A lone number of neutral ohms serves every earthed star. `knee` is a flux in per unit.
    `air_core_reactance` and `magnetising_current` are per unit on the transformer's rating.
    """

    vector_group: Annotated[str, AfterValidator(_group)] | None = None
    neutral_resistance: _NotNegative | Neutrals = 0.0
    neutral_reactance: _NotNegative | Neutrals = 0.0
    z0_z1: _Positive = 1.0
    saturation: Annotated[bool, Field(strict=True)] = False
    knee: _Positive = 1.2
    air_core_reactance: _Positive | None = None
    magnetising_current: _Positive | None = None

    def neutral_ohms(self, winding: int) -> complex:
        resistance, reactance = (
            (ohms.from_, ohms.to, ohms.third)[winding] if isinstance(ohms, Neutrals) else ohms
            for ohms in (self.neutral_resistance, self.neutral_reactance)
        )
        return complex(resistance, reactance)


class LoadOptions(Options):
    """`[loads.load7]`. `model` is what stays constant, down to `low_voltage` per unit.

    With `live`, the parameter `load7.power` scales the load while running. It starts at 1.
    """

    model: Literal["impedance", "current", "power"] = "impedance"
    low_voltage: Annotated[float, Field(ge=0.5, le=1, strict=True)] = 0.7
    earthing: Literal["solid", "none"] = "solid"
    live: Annotated[bool, Field(strict=True)] = False
