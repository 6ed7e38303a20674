"""Finding the diodes whose reverse saturation current makes a difference."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from voltloom.flow.diode_fit import needs_fit
from voltloom.flow.pilot import rms
from voltloom.model.circuit import Circuit
from voltloom.model.components import Diode, Resistor
from voltloom.model.stamps import LEAKAGE_SIEMENS
from voltloom.program.formats import Floats

_NOTICEABLE = 2e-3


def with_suspected_leaks(
    circuit: Circuit, voltages: Mapping[str, Floats], currents: Mapping[str, Floats]
) -> Circuit | None:
    """The circuit with a leak in each diode where one might count. None if there is no such diode.

    A leak might count against the charge that the diode passes, or in the largest resistor.
    """
    most_ohms = max((abs(part.ohms) for part in circuit if isinstance(part, Resistor)), default=0.0)

    def suspect(diode: Diode) -> bool:
        volts, leak_a = voltages[diode.name], diode.model.saturation_a
        if diode.leaks or leak_a < LEAKAGE_SIEMENS * min(rms(volts), 1.0):
            return False
        mean_a = float(np.abs(currents[diode.name]).mean())
        return leak_a > _NOTICEABLE * mean_a or leak_a * most_ohms > _NOTICEABLE * rms(volts)

    names = {p.name for p in circuit if isinstance(p, Diode) and needs_fit(p) and suspect(p)}
    parts = [
        replace(p, leaks=True) if isinstance(p, Diode) and p.name in names else p for p in circuit
    ]
    return Circuit(parts) if names else None
