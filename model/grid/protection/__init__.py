"""Instrument transformers, and relays whose settings follow from the network."""

from voltloom.model.grid.protection.instruments import CtOptions, VtOptions, instruments
from voltloom.model.grid.protection.options import ProtectionOptions, RelayOptions
from voltloom.model.grid.protection.scheme import Protection, protect, relay_settings

__all__ = [
    "CtOptions",
    "Protection",
    "ProtectionOptions",
    "RelayOptions",
    "VtOptions",
    "instruments",
    "protect",
    "relay_settings",
]
