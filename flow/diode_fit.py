"""Fitting each diode's straight line to the currents that a pilot run saw in it."""

from dataclasses import replace

import numpy as np

from voltloom.flow.pilot import Trial, rms
from voltloom.model.circuit import Circuit, Component
from voltloom.model.components import Diode, Segment
from voltloom.program.formats import Floats

UNSEEN_A = 1.0
"""The current to fit at, where the pilot saw none."""

FIT_TOLERANCE = 2e-3
"""How far one line may stray from the junction law, as a share of the diode's RMS voltage."""

_FAINT_A = 1e-5  # below this, the usual decades begin too high
_CONDUCTING = 1e-4  # of the typical current


def needs_fit(part: Component) -> bool:
    return isinstance(part, Diode) and not part.segments


def fit_diodes(circuit: Circuit, trial: Trial | None, *, always: bool, complete: bool) -> Circuit:
    """The circuit with one line for each direction in which a diode conducts.

    Unless `always`, a diode keeps its chord for each decade where one line would not do, or where
    an incomplete pilot cannot tell.
    """

    def fitted(diode: Diode) -> Diode:
        volts = trial.volts[diode.name] if trial else np.zeros(1)
        amperes = trial.amperes[diode.name] if trial else np.zeros(1)
        forward, reverse = _typical(diode, volts, amperes)
        if not always and 0 < forward < _FAINT_A:
            return replace(diode, segments=diode.model.by_decade(least_a=1e-11))
        lines = diode.model.near(forward or UNSEEN_A, reverse)
        trusted = _fits(lines[0], volts, amperes, forward) if forward else complete
        return replace(diode, segments=lines) if always or (trusted and not reverse) else diode

    return Circuit(fitted(p) if isinstance(p, Diode) and needs_fit(p) else p for p in circuit)


def _typical(diode: Diode, volts: Floats, amperes: Floats) -> tuple[float, float]:
    """The forward and the breakdown current, each weighted by the charge that it carries."""
    model = diode.model
    knee_v = min(line.volts for line in model.by_decade() if line.volts >= 0)
    forward = weighted_current(amperes[(volts > knee_v) & (amperes > 0)])
    if model.breakdown_v is None or volts.min() > -model.breakdown_v / 2:
        return forward, 0.0
    reverse = weighted_current(-amperes[amperes < -1e-3 * model.breakdown_a])
    return forward, reverse or model.breakdown_a


def weighted_current(amperes: Floats) -> float:
    return float(np.square(amperes).sum() / amperes.sum()) if amperes.size else 0.0


def _fits(line: Segment, volts: Floats, amperes: Floats, typical_a: float) -> bool:
    on = amperes > _CONDUCTING * typical_a
    stray = rms(line.volts + line.ohms * amperes[on] - volts[on])
    # A spike across the blocking diode says nothing of the voltages that its drop adds to.
    return stray <= FIT_TOLERANCE * min(rms(volts), float(np.quantile(np.abs(volts), 0.9)))
