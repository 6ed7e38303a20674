"""Curves of straight pieces, as modes."""

from collections.abc import Sequence
from itertools import pairwise

from voltloom.model.forms import Context, Linear
from voltloom.model.stamps import Stamps
from voltloom.program.builder import Value
from voltloom.program.functions import less, maximum, minimum, total

type Points = Sequence[tuple[float, float]]
"""Points (x, y) with x rising. The first and the last line go on for ever."""


def along(
    net: Stamps,
    name: str,
    points: Points,
    x: Linear,
    start: float = 0.0,
    usual_most: Linear | None = None,
) -> Linear:
    """The curve's y at `x`. The search for its first piece begins where x is `start`.

    A solution on the wrong piece can overshoot wildly, and then takes many solves to come back.
    So beyond the piece of `usual_most`, the search climbs by one piece at a time.
    """
    slopes = [(y1 - y0) / (x1 - x0) for (x0, y0), (x1, y1) in pairwise(points)]
    offsets = [y0 - slope * x0 for (x0, y0), slope in zip(points, slopes, strict=False)]
    knees = [knee for knee, _ in points[1:-1]]
    if not knees:
        return slopes[0] * x + offsets[0]

    def rule(now: Context, piece: Value) -> Value:
        wanted = total(less(knee, now[x]) for knee in knees)
        if usual_most is None:
            return wanted
        usual = total(less(knee, now[usual_most]) for knee in knees)
        return minimum(wanted, maximum(usual, piece + 1.0))

    initial = sum(knee < start for knee in knees)
    mode = net.mode(name, rule, count=len(slopes), initial=initial, natural=True)
    return mode.choose(slopes) * x + mode.choose(offsets)


def height(points: Points, x: float) -> float:
    """The curve's y at a number."""
    piece = sum(knee < x for knee, _ in points[1:-1])
    (x0, y0), (x1, y1) = points[piece], points[piece + 1]
    return y0 + (x - x0) * (y1 - y0) / (x1 - x0)
