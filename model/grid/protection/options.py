"""What a study may say of its relays."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field, StrictBool

from voltloom.model.tables import Seconds
from voltloom.program.tables import Table

Positive = Annotated[float, Field(gt=0, strict=True)]
_Number = Annotated[float, Field(strict=True)]


class RelayOptions(Table):
    """Switches and settings. What is left out is on, or is derived from the network.

    Reaches are multiples of the line's impedance, and amperes are primary and RMS.
    """

    generator_differential: StrictBool | None = None
    transformer_differential: StrictBool | None = None
    bus_differential: StrictBool | None = None
    line_differential: StrictBool | None = None
    differential_amperes: Positive | None = None
    slope: Positive | None = None
    second_harmonic: Positive | None = None
    unrestrained_amperes: Positive | None = None

    distance: StrictBool | None = None
    zone1: Positive | None = None
    zone2: Positive | None = None
    zone3: Positive | None = None
    zone2_delay: Seconds | None = None
    zone3_delay: Seconds | None = None
    k0: tuple[_Number, _Number] | None = None
    least_amperes: Positive | None = None
    pilot: StrictBool | None = None

    overcurrent: StrictBool | None = None
    phase_amperes: Positive | None = None
    earth_amperes: Positive | None = None
    overcurrent_delay: Seconds | None = None
    high_set_amperes: Positive | None = None
    high_set_delay: Seconds | None = None

    reclose: StrictBool | None = None
    dead_time: Seconds | None = None
    reclaim_time: Seconds | None = None
    synchronism_degrees: Annotated[float, Field(gt=0, le=90, strict=True)] | None = None


class ProtectionOptions(RelayOptions):
    """`[protection]`, whose own keys hold for every relay.

    A table of `relays` is named for a bus, a generator, a branch or one end of a branch. With
    `list_settings`, the settings in force are printed.
    """

    relays: Mapping[str, RelayOptions] = {}
    list_settings: StrictBool = False
