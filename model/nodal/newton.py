"""Newton's method for formulas that feed back on themselves, as a fixed amount of work."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from voltloom.model.equations import Equations, Reading
from voltloom.model.forms import FormKey, Formula, Linear
from voltloom.model.nodal.sums import add, magnitude
from voltloom.program.builder import Value
from voltloom.program.elementary import divide
from voltloom.program.functions import gate, less, unless

# The step of a difference quotient: about the root of the precision, and never zero.
_RELATIVE_STEP = 2.0**-26
_LEAST_STEP = 2.0**-36

_BISECTIONS = 26  # enough to find the linear range of an amplifier with a gain of ten million


class Point(NamedTuple):
    """What a formula read in one solution, and the value that it was given there."""

    reads: Sequence[Value]
    value: Value


class Surface:
    """A formula at one time, as a function of the forms that it reads."""

    def __init__(self, equations: Equations, formula: Formula, time: Value) -> None:
        self._equations = equations
        self._formula = formula
        self._time = time

    def height(self, reads: Sequence[Value]) -> Value:
        keys = [form.key for form in self._equations.reads[self._formula]]
        given = _Given(self._equations, self._time, dict(zip(keys, reads, strict=True)))
        return self._formula.expression(given)

    def tangent(self, reads: Sequence[Value]) -> tuple[Value, list[Value]]:
        """The offset and the slopes. Differences let a formula be any function at all."""
        height = self.height(reads)
        slopes = []
        for n, value in enumerate(reads):
            moved = value + (magnitude(value) * _RELATIVE_STEP + _LEAST_STEP)
            beside = self.height([*reads[:n], moved, *reads[n + 1 :]])
            slopes.append(divide(beside - height, moved - value))
        offset = add([height, *(-(s * value) for s, value in zip(slopes, reads, strict=True))])
        return offset, slopes

    def crossing(self, near: Point, far: Point) -> list[Value]:
        """Where the line between two solutions meets the surface; `near`, if it does not.

        Tangents alone would throw a saturating amplifier from one rail to the other for ever.
        """
        span = [end - start for start, end in zip(near.reads, far.reads, strict=True)]

        def along(share: Value) -> list[Value]:
            return [start + share * way for start, way in zip(near.reads, span, strict=True)]

        def excess(share: Value) -> Value:
            return self.height(along(share)) - (near.value + share * (far.value - near.value))

        side = self.height(near.reads) - near.value
        share: Value = 0.0
        for n in range(1, _BISECTIONS + 1):
            crossed = less(side * excess(share + 0.5**n), 0.0)
            share = share + unless(0.5**n, crossed)
        return along(gate(share, less(side * (self.height(far.reads) - far.value), 0.0)))


class _Given(Reading):
    def __init__(self, equations: Equations, time: Value, values: Mapping[FormKey, Value]) -> None:
        super().__init__(equations, time)
        self._values = values

    def __getitem__(self, form: Linear) -> Value:
        return self._values[form.key]
