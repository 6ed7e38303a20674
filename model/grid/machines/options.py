"""What a study may say of generators, beyond their files."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from voltloom.model.grid.options import Options

_Positive = Annotated[float, Field(gt=0, strict=True)]
_NotNegative = Annotated[float, Field(ge=0, strict=True)]
_NEUTRAL = {"earthing", "neutral_resistance", "neutral_reactance"}


class GeneratorOptions(Options):
    """`[generators.gen2]`, or `[generators.default]` for every unit.

    The neutral's impedance is in ohms, and giving it chooses that kind of `earthing`. The rest is
    per unit on the generator's rating. `reactance` is that of a source or a classical machine;
    the others have theirs in their dynamic data. Without `speed_effects` a machine's voltage does
    not rise with its speed, and power is taken for torque, as in some phasor programs.
    """

    together = (_NEUTRAL,)

    earthing: Literal["solid", "impedance", "none"] | None = None
    neutral_resistance: _NotNegative = 0.0
    neutral_reactance: _NotNegative = 0.0
    zero_sequence_reactance: _Positive | None = None
    armature_resistance: _NotNegative | None = None
    reactance: _Positive | None = None
    speed_effects: Annotated[bool, Field(strict=True)] = True

    @property
    def neutral_ohms(self) -> complex | None:
        """From the star point to earth; None if there is no path."""
        if self.earthing == "none":
            return None
        return complex(self.neutral_resistance, self.neutral_reactance)

    @property
    def states_earthing(self) -> bool:
        return not _NEUTRAL.isdisjoint(self.model_fields_set)

    @model_validator(mode="after")
    def _earthing_agrees(self) -> Self:
        has_impedance = bool(self.neutral_resistance or self.neutral_reactance)
        if self.earthing == "impedance" and not has_impedance:
            raise ValueError('earthing = "impedance" needs neutral_resistance or neutral_reactance')
        if self.earthing in ("solid", "none") and has_impedance:
            raise ValueError(f'earthing = "{self.earthing}" cannot have a neutral impedance')
        return self
