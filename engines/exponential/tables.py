"""A system's generators and rules, as the arrays that the kernel reads."""

import math

import numpy as np

from voltloom.engines.exponential import layout
from voltloom.engines.exponential.layout import Integers
from voltloom.model.statespace.generators import Wave
from voltloom.model.statespace.system import System
from voltloom.program.formats import Floats


def generator_tables(system: System) -> tuple[Floats, Floats]:
    """The words of each generator, and the points of the ramps."""
    step_s = system.step_s
    words = np.zeros((len(system.generators), layout.GENERATOR_WORDS))
    points: list[tuple[float, float]] = []
    for row, each in zip(words, system.generators, strict=True):
        row[layout.COLUMN] = system.columns[each]
        if isinstance(each, Wave):
            row[layout.IS_WAVE], row[layout.START] = True, each.start_s / step_s
            row[layout.RADIANS], row[layout.DAMPING] = (
                each.radians_s * step_s,
                each.damping * step_s,
            )
            continue
        row[layout.FIRST_POINT] = len(points)
        points += [(time_s / step_s, value) for time_s, value in each.points]
        row[layout.LAST_POINT] = len(points) - 1
        row[layout.PERIOD] = each.period_s / step_s
        row[layout.REPEATS] = each.repeats if math.isfinite(each.repeats) else layout.UNBOUNDED
    return words, np.array(points)


def rule_tables(system: System) -> tuple[Integers, Integers, Floats]:
    """The words of each mode, the rules, and their thresholds."""
    modes = np.zeros((len(system.modes), layout.MODE_WORDS), np.int64)
    rules: list[int] = []
    thresholds: list[float] = []
    guards = 0
    for row, selector, piece in zip(modes, system.selectors, system.pieces, strict=True):
        row[layout.PIECE], row[layout.IS_NATURAL] = piece, selector.mode.natural
        row[layout.FIRST_GUARD], row[layout.GUARDS] = guards, len(selector.forms)
        row[layout.RULES] = listing = len(rules)
        guards += len(selector.forms)
        rules += [0] * len(selector.tables)
        for place, table in enumerate(selector.tables, listing):
            rules[place] = len(rules)
            rules += [len(rules) + 2 + len(table.thresholds), len(thresholds)]
            for edges in table.thresholds:
                thresholds += edges.tolist()
                rules.append(len(thresholds))
            rules += table.pieces.ravel().tolist()
    return modes, np.array(rules, np.int64), np.array(thresholds)
