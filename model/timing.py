"""The step that a formula needs, from the parts of it that depend on time alone.

Those parts are sampled at scattered instants, which no frequency can hide between, and closely
around each instant that the formula names.
"""

import math
from collections.abc import Sequence

import numpy as np

from voltloom.model.equations import Equations, Reading
from voltloom.model.forms import Formula, Linear
from voltloom.program.builder import Builder, Value
from voltloom.program.expand import expand
from voltloom.program.formats import Floats, from_word
from voltloom.program.graph import Node
from voltloom.program.ops import ARITHMETIC, Op, evaluate
from voltloom.program.rewrite import prune

STEPS_IN_A_PULSE = 20

_ROUGHNESS = 1e-2  # gives a sine about 60 steps, and each pulse of a train about 400
_LEAST_SWING = 1e-3  # of a signal's size
_PROMINENCE = 0.05  # of a signal's range
_SCATTERED = 8192
_MOST_CLUSTERS = 64
_MOST_WORDS = 1 << 23  # in memory at once
_FINEST = 1e-10  # of the run

_CHOICES = frozenset({Op.LESS, Op.LESS_EQUAL, Op.MINIMUM, Op.MAXIMUM})


class Timing:
    """What a formula does with time, in a run to `stop_s`."""

    def __init__(self, equations: Equations, formula: Formula, stop_s: float) -> None:
        tracer = _Tracer(equations)
        tracer.step.output("formula", formula.expression(tracer))
        program = prune(expand(tracer.step.build()))
        self._stop_s = stop_s
        self._nodes: dict[int, Node] = {}
        timed: set[int] = set()
        used = {program.states[0].next}
        for index, node in enumerate(program.nodes):
            if node.op is Op.PARAMETER or not self._nodes.keys() >= set(node.operands):
                used.update(node.operands)
                continue
            self._nodes[index] = node
            if node.op is Op.INPUT or timed.intersection(node.operands):
                timed.add(index)
        self._signals = sorted(used & timed)
        self.landmarks_s = [t for t in _landmarks(self._nodes) if 0 < t < stop_s]

    @property
    def reads_time(self) -> bool:
        return bool(self._signals)

    @np.errstate(all="ignore")
    def longest_step_s(self, at_most_s: float, roughness: float = _ROUGHNESS) -> float:
        """The first of `at_most_s` and its halves that resolves every part.

        `roughness` is the mean second difference that is allowed, against the mean swing.
        """
        if not self._signals:
            return at_most_s
        random = np.random.default_rng(0)
        times, weights = self._instants(random)
        values = self._at(times)
        swing = np.abs(values - np.median(values[:, :_SCATTERED], axis=1)[:, None]) @ weights
        allowed = roughness * (swing + _LEAST_SWING * (np.abs(values) @ weights))
        step_s = at_most_s
        while step_s > _FINEST * self._stop_s:
            apart = step_s * random.uniform(0.5, 1.5, len(times))
            bend = self._at(np.maximum(times - apart, 0.0)) + self._at(times + apart) - 2 * values
            if np.all(np.abs(bend) @ np.where(times < apart, 0.0, weights) <= allowed):
                break
            step_s /= 2
        return step_s

    @np.errstate(all="ignore")
    def shortest_pulse_s(self) -> float:
        """The least time in which a part goes out and back, between instants that are named."""
        if not (self._signals and self.landmarks_s):
            return math.inf
        marks = np.array([0.0, *self.landmarks_s])
        overall = self._at(np.random.default_rng(0).uniform(0.0, self._stop_s, 64))
        shortest_s = math.inf
        for apart in range(1, min(len(marks), 4)):
            first, last = marks[:-apart], marks[apart:]
            span = last - first
            before = self._at(np.maximum(first - 1e-3 * span, 0.0))
            middle, after = self._at(first + span / 2), self._at(last + 1e-3 * span)
            before[before[:, 0] == middle[:, 0], 0] = 0.0  # a level from t = 0 may be a pulse's top
            beyond = np.abs(middle - np.clip(middle, *np.sort([before, after], axis=0)))
            size = np.ptp(np.hstack([overall, before, middle, after]), axis=1)[:, None]
            pulses = np.any(beyond > _PROMINENCE * size, axis=0) & (span > _FINEST * last)
            shortest_s = min(shortest_s, span[pulses].min(initial=math.inf))
        return shortest_s

    def _instants(self, random: np.random.Generator) -> tuple[Floats, Floats]:
        """Instants of the run, the evenly scattered ones first, and the time each stands for."""
        cell_s = self._stop_s / _SCATTERED
        scattered = (np.arange(_SCATTERED) + random.random(_SCATTERED)) * cell_s
        offsets = np.geomspace(_FINEST * self._stop_s, cell_s, 48)
        marks = [0.0, *self.landmarks_s[:_MOST_CLUSTERS]]
        close = np.add.outer(marks, np.concatenate([-offsets, offsets])).ravel()
        times = np.concatenate([scattered, close[(close > 0) & (close < self._stop_s)]])
        order = np.argsort(times)
        weights = np.empty_like(times)
        weights[order] = np.gradient(times[order])
        return times, weights

    def _at(self, times: Floats) -> Floats:
        """A row for each part. What is not finite is left for the run to report."""
        if len(times) * len(self._nodes) > _MOST_WORDS and len(times) > 1:
            return np.hstack([self._at(half) for half in np.array_split(times, 2)])
        values: dict[int, Floats] = {}
        for index, (op, operands, ref) in self._nodes.items():
            if op is Op.CONSTANT:
                values[index] = np.full(1, from_word(ref))
            else:
                values[index] = ARITHMETIC[op](*map(values.get, operands)) if operands else times
        rows = np.array([values[index] for index in self._signals])
        return np.where(np.isfinite(rows), rows, 0.0)


class _Tracer(Reading):
    """Time is the program's one input, and all else that a formula reads is a parameter."""

    def __init__(self, equations: Equations) -> None:
        self.step = Builder()
        super().__init__(equations, self.step.input("time"))
        self._circuit = self.step.parameter("circuit", 0.0)

    def __getitem__(self, form: Linear) -> Value:
        return self._circuit


def _landmarks(nodes: dict[int, Node]) -> list[float]:
    """Where a straight line in time crosses zero, or another that it is compared with."""
    lines: dict[int, Floats] = {}
    crossing: list[Floats] = []
    for index, (op, operands, ref) in nodes.items():
        if not operands:
            lines[index] = np.array([from_word(ref), 0.0] if op is Op.CONSTANT else [0.0, 1.0])
        elif lines.keys() >= set(operands):
            given = [lines[operand] for operand in operands]
            if op in _CHOICES:
                crossing.append(given[0] - given[1])
            elif (line := _line(op, given)) is not None:
                lines[index] = line
    return sorted({float(-level / slope) for level, slope in [*lines.values(), *crossing] if slope})


@np.errstate(all="ignore")
def _line(op: Op, operands: Sequence[Floats]) -> Floats | None:
    """The level and slope of a result that is straight. A floor is followed for one period."""
    first, last = operands[0], operands[-1]
    if op in (Op.ADD, Op.SUBTRACT, Op.NEGATE):
        return ARITHMETIC[op](*operands)
    if op in (Op.MULTIPLY, Op.DIVIDE) and not last[1]:
        return ARITHMETIC[op](first, last[0])
    if op is Op.MULTIPLY and not first[1]:
        return ARITHMETIC[op](first[0], last)
    if op is Op.FLOOR or not (first[1] or last[1]):
        return np.array([evaluate(op, *(level for level, _ in operands)), 0.0])
    return None
