"""Near-minimax polynomials, derived in exact arithmetic so that every host gets the same bits."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from math import comb, factorial, sqrt

from voltloom.program.builder import Value

PI = Fraction("3.14159265358979323846264338327950288")
LN2 = Fraction("0.693147180559945309417232121458176568")


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """`c0 + c1 x + c2 x**2 + ...` by Estrin's scheme, whose depth is logarithmic."""
    terms: list[Value] = list(coefficients)
    while len(terms) > 1:
        pairs = [low + high * x for low, high in zip(terms[::2], terms[1::2], strict=False)]
        terms = [*pairs, *terms[2 * len(pairs) :]]
        if len(terms) > 1:
            x = x * x
    return terms[0]


def split(constant: Fraction) -> tuple[float, float]:
    """A head so short that its product with a whole number below 2**23 is exact, and the rest."""
    head = Fraction(round(constant * 2**26), 2**26)
    return float(head), float(constant - head)


@cache
def sine_of_turns() -> tuple[float, ...]:
    """sin(2 pi r) / r in r**2, for |r| <= 1/4."""
    series = [(-1) ** n * (2 * PI) ** (2 * n + 1) / factorial(2 * n + 1) for n in range(12)]
    return _economised(series, 8, "0", "1/16")


@cache
def sine_tail() -> tuple[float, ...]:
    """(sin(r) - r) / r**3 in r**2, for |r| <= pi/2."""
    series = [Fraction((-1) ** n, factorial(2 * n + 1)) for n in range(1, 13)]
    return _economised(series, 8, "0", "2.47")


@cache
def exponential_tail() -> tuple[float, ...]:
    """(exp(r) - 1 - r) / r**2 in r, for |r| <= ln(2)/2."""
    return _economised([Fraction(1, factorial(n)) for n in range(2, 16)], 10, "-0.347", "0.347")


@cache
def logarithm_tail() -> tuple[float, ...]:
    """(2 atanh(s) - 2 s) / s**3 in s**2, for |s| <= 3 - 2 sqrt(2)."""
    return _economised([Fraction(2, 2 * n + 1) for n in range(1, 13)], 7, "0", "0.0295")


@cache
def arctangent_tail() -> tuple[float, ...]:
    """(atan(t) - t) / t**3 in t**2, for |t| <= tan(pi/8)."""
    series = [Fraction((-1) ** n, 2 * n + 1) for n in range(1, 23)]
    return _economised(series, 11, "0", "0.172")


@cache
def reciprocal_root() -> tuple[float, ...]:
    """1 / sqrt(2.5 + d) in d, to half a percent, for |d| <= 1.5."""
    series = [Fraction(comb(2 * n, n), (-10) ** n) for n in range(16)]
    return tuple(each / sqrt(2.5) for each in _economised(series, 5, "-1.5", "1.5"))


def _economised(series: Sequence[Fraction], terms: int, low: str, high: str) -> tuple[float, ...]:
    """Shortens a power series by trading its top terms for Chebyshev polynomials of the range."""
    slope = 2 / (Fraction(high) - Fraction(low))
    offset = -1 - slope * Fraction(low)
    zero = Fraction(0)
    chebyshev = [[Fraction(1)], [offset, slope]]
    while len(chebyshev) < len(series):
        before, last = chebyshev[-2:]
        columns = zip([*last, zero], [zero, *last], [*before, zero, zero], strict=True)
        chebyshev.append([2 * (offset * a + slope * b) - c for a, b, c in columns])
    kept = list(series)
    while len(kept) > terms:
        top = chebyshev[len(kept) - 1]
        weight = kept.pop() / top[-1]
        kept = [a - weight * b for a, b in zip(kept, top, strict=False)]
    return tuple(map(float, kept))
