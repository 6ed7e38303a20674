"""When a pilot looks at the circuit: evenly over the run, and closely where things happen."""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from voltloom.engines.engine import Engine
from voltloom.program.formats import Floats

type Steps = NDArray[np.int64]
"""Rising step numbers, counted in a pilot's coarsest steps."""

QUIET = 1e-4
"""A waveform counts as at least this share of the largest."""

_MOST_SAMPLES = 8000
_BLOCK = 32  # steps
_LEAST_BLOCKS = 16  # in a shorter run, no event is a small part of the whole
_WORDS_AT_ONCE = 1 << 18
_MOST_EVENTS = 8
_RARE = 4.0  # times the roughness that nine blocks in ten stay below
_NOTABLE = 0.02  # of a waveform's peak


def spread(first: int, last: int) -> Steps:
    """Evenly spaced steps after the first."""
    # A round stride would keep meeting a periodic waveform at the same few phases.
    stride = max(math.ceil((last - first) / _MOST_SAMPLES), 1)
    while math.gcd(stride, 2 * 5) > 1:
        stride += 1
    return np.arange(first + stride, last + 1, stride)


def record(engine: Engine, sets: Sequence[Steps], division: int) -> list[Floats]:
    """The outputs at each set of steps, from one run."""
    steps = np.unique(np.concatenate(sets))
    strides = groupby(np.diff(steps, prepend=0).tolist())
    rows = np.vstack([engine.record(len([*run]), stride * division) for stride, run in strides])
    return [rows[np.searchsorted(steps, each)] for each in sets]


def find_events(engine: Engine, columns: int, first: int, last: int, division: int) -> list[Steps]:
    """The stretches in which one of the first outputs is far rougher than it usually is."""
    blocks = math.ceil((last - first) / _BLOCK)
    if blocks < _LEAST_BLOCKS or not columns:
        return []
    engine.step(first * division)
    roughness, peaks = _roughness(engine, columns, blocks, division)
    rare = roughness > _RARE * np.quantile(roughness, 0.9, axis=0)
    scores = (roughness * rare / (peaks + QUIET * peaks.max() + 1e-12)).max(axis=1)
    events: list[Steps] = []
    while len(events) < _MOST_EVENTS and scores.max() > _NOTABLE:
        block = int(scores.argmax())
        scores[block : block + 2] = 0.0
        begin = first + block * _BLOCK
        events.append(np.arange(begin, min(begin + 2 * _BLOCK, last)) + 1)
    return events


def _roughness(engine: Engine, columns: int, blocks: int, division: int) -> tuple[Floats, Floats]:
    """Each output's largest second difference in each block of steps, and its peak in all."""
    at_once = max(_WORDS_AT_ONCE // (_BLOCK * len(engine.program.outputs)), 1)
    roughness, peaks = [], np.zeros(columns)
    present = [engine.read(name) for name in engine.program.output_names[:columns]]
    recent = np.column_stack([present, present])
    for done in range(0, blocks, at_once):
        rows = engine.record(min(at_once, blocks - done) * _BLOCK, division)
        recent = np.ascontiguousarray(np.hstack([recent[:, -2:], rows.T[:columns]]))
        bends = np.abs(np.diff(recent, 2)).reshape(columns, -1, _BLOCK)
        if not done:
            bends[:, 0, 0] = 0.0  # the slope before the first step is not known
        roughness.append(bends.max(axis=2).T)
        peaks = np.maximum(peaks, np.abs(recent).max(axis=1))
    return np.vstack(roughness), peaks
