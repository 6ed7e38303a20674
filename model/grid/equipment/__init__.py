"""Lines, transformers, loads and shunts, as three-phase components in volts and amperes.

`settle` completes a grid's data before its power flow is solved, and `components` builds the
circuit that holds that power flow.
"""

from voltloom.model.grid.equipment.building import components
from voltloom.model.grid.equipment.data import (
    Connection,
    EquipmentData,
    LineData,
    Saturation,
    TransformerData,
    WindingData,
)
from voltloom.model.grid.equipment.options import LineOptions, LoadOptions, TransformerOptions
from voltloom.model.grid.equipment.settling import settle

__all__ = [
    "Connection",
    "EquipmentData",
    "LineData",
    "LineOptions",
    "LoadOptions",
    "Saturation",
    "TransformerData",
    "TransformerOptions",
    "WindingData",
    "components",
    "settle",
]
