"""Giving each diode as few chords as its voltage and its currents allow.

The exponential method stops at every knee and needs new matrices beyond it, so chords at currents
that make no difference are what it would spend its time on.
"""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from voltloom.flow.diode_fit import UNSEEN_A, weighted_current
from voltloom.flow.pilot import rms
from voltloom.model.components import Diode, DiodeModel, Segment
from voltloom.program.formats import Floats

TOLERANCE = 5e-4
"""How far the chords may be from the junction law, as a share of the diode's RMS voltage."""

_RATIOS = (1e9, 1e6, 1e4, 1e3, 100.0, 30.0, 10.0, 5.0, 3.0)  # of a chord's two currents
_HEADROOM = 100.0  # over the largest current that was seen
_UNSEEN_RANGE_A = 1e-6, 1e4
_FAINTEST_A = 1e-11
_ROUGH_RANGE_A = 1e-3, 1e2
_BIASED_V = 0.1


def roughly(diode: Diode) -> Diode:
    """With one stiff line in each direction, which is enough to learn its currents."""
    low, high = _ROUGH_RANGE_A
    signs = (1, -1) if diode.model.breakdown_v else (1,)
    return replace(diode, segments=[diode.model.chord(s * low, s * high) for s in signs])


def fitted(diode: Diode, volts: Floats, amperes: Floats, *, complete: bool) -> Diode:
    """From samples of a run with rough diodes, which was the whole run if it is `complete`."""
    model = diode.model
    # A spike across the blocking diode says nothing of the voltages that its drop adds to.
    allowed_v = TOLERANCE * min(rms(volts), float(np.quantile(np.abs(volts), 0.9)))
    ratio = next((r for r in _RATIOS if _sag_v(model, r) <= 2 * allowed_v), _RATIOS[-1])
    forward_a = np.where(volts >= roughly(diode).segments[0].volts, np.maximum(amperes, 0.0), 0.0)
    if forward_a.any():
        least_a = _least_a(model, volts, forward_a, allowed_v) / (1 if complete else 10)
        chords = _chords(model, least_a, _HEADROOM * forward_a.max(), ratio)
        bias_v = _bias_v(model, chords, forward_a[forward_a > 0])
    else:
        least_a, most_a = _UNSEEN_RANGE_A
        if volts.max() > _BIASED_V:
            least_a = _FAINTEST_A
        else:
            ratio = max(ratio, 10.0)
        chords = _chords(model, least_a, most_a, ratio)
        bias_v = 2 / 3 * _sag_v(model, ratio)
    segments = [Segment(max(line.volts + bias_v, 0.0), line.ohms) for line in chords]
    if model.breakdown_v and volts.min() < -model.breakdown_v / 2:
        segments += [line for line in model.by_decade() if line.volts < 0]
    elif model.breakdown_v:
        segments.append(model.chord(-model.breakdown_a, -model.breakdown_a - UNSEEN_A))
    return replace(diode, segments=tuple(segments))


def _sag_v(model: DiodeModel, ratio: float) -> float:
    """How far the law is above a chord, at most."""
    low_a = max(UNSEEN_A, 1e3 * model.saturation_a)
    line, touching_a = model.chord(low_a, low_a * ratio), low_a * (ratio - 1) / math.log(ratio)
    return model.volts(touching_a) - line.volts - line.ohms * touching_a


def _chords(model: DiodeModel, least_a: float, most_a: float, ratio: float) -> list[Segment]:
    """They end where the series resistance has made the law straight."""
    edges = [max(least_a, model.saturation_a)]
    while len(edges) < 2 or (edges[-1] < most_a and not _is_straight(model, edges[-1])):
        edges.append(min(edges[-1] * ratio, max(most_a, _RATIOS[-1] * edges[-1])))
    return [model.chord(low, high) for low, high in pairwise(edges)]


def _is_straight(model: DiodeModel, amperes: float) -> bool:
    return model.chord(amperes, 2 * amperes).ohms < 1.02 * model.series_ohms


def _law(model: DiodeModel, amperes: Floats) -> Floats:
    known = np.geomspace(amperes.min(), amperes.max(), 200)
    return np.interp(amperes, known, [model.volts(each) for each in known])


def _least_a(model: DiodeModel, volts: Floats, amperes: Floats, allowed_v: float) -> float:
    """The current below which the diode may as well block.

    The error counts wherever a junction would conduct, as it does while a peak detector creeps up.
    """
    least_a = 0.3 * weighted_current(amperes)
    faint_a = max(min(_UNSEEN_RANGE_A[0], least_a / 100), _FAINTEST_A)
    near = volts > model.volts(faint_a)
    true_v = _law(model, np.maximum(amperes[near], faint_a)) if near.any() else volts[:0]
    open_v = np.where(amperes[near] > 0, np.inf, volts[near])
    while least_a > faint_a:
        errors = np.maximum(np.minimum(model.volts(least_a), open_v) - true_v, 0.0)
        if errors.sum() <= allowed_v * len(errors):
            break
        least_a /= 2
    return least_a


def _bias_v(model: DiodeModel, chords: list[Segment], amperes: Floats) -> float:
    """What lifts the chords so that the diode loses the energy that its junction would."""
    straight = np.min([line.volts + line.ohms * amperes for line in chords], axis=0)
    return float(np.average(_law(model, amperes) - straight, weights=amperes))
