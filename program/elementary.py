"""Elementary functions, lowered to the basic operations so that no engine needs a libm.

Each takes signals or plain numbers, and gives the same bits for both. Outside its domain a
function gives NaN, which ends the run if it reaches a state; `gate` and `select` stop it.
"""

import math

from voltloom.program import polynomials
from voltloom.program.builder import Signal, Value, apply
from voltloom.program.formats import EXPONENT_BIAS, FRACTION_BITS, INTEGER_BIAS, SMALLEST
from voltloom.program.functions import equal, floor, gate, less, maximum, minimum, unless
from voltloom.program.ops import Op
from voltloom.program.polynomials import LN2, PI, polynomial, split

EXP_FLOOR = -345.0
"""Below this, `exp` is 0. Even the square of any other result stays clear of the subnormals."""

_EXP_CEILING = 710.0
_UNIT_FIELD = 2.0**FRACTION_BITS + EXPONENT_BIAS  # EXPONENT(1.0), and POWER of it is 1.0
_PI_HEAD, _PI_REST = split(PI)
_LN2_HEAD, _LN2_REST = split(LN2)
_MOST_MULTIPLIED = 64


def divide(a: Value, b: Value) -> Value:
    """`a / b`, which for plain numbers too is infinite or NaN where Python would raise."""
    return apply(Op.DIVIDE, a, b)


def absolute(x: Value) -> Value:
    """`abs(x)`, under a name whose result type checkers can follow."""
    return abs(x) if isinstance(x, Signal) else math.fabs(x)


def nearest(x: Value) -> Value:
    """The nearest whole number, with ties to even, for |x| < 2**51."""
    return (x + INTEGER_BIAS) - INTEGER_BIAS


def ceil(x: Value) -> Value:
    return -floor(-x)


def sign(x: Value) -> Value:
    """-1, 0 or 1."""
    return less(0.0, x) - less(x, 0.0)


def sin_turns(turns: Value) -> Value:
    """sin(2 pi turns). Cheaper than `sin`, and as accurate after any number of turns."""
    r = turns - nearest(turns)
    return _quarter_sine(maximum(minimum(r, 0.5 - r), -0.5 - r))


def cos_turns(turns: Value) -> Value:
    """cos(2 pi turns)."""
    return _quarter_sine(0.25 - absolute(turns - nearest(turns)))


def sin(x: Value) -> Value:
    """The sine of radians. Past |x| = 2e7 the error grows to that of x's own last bit."""
    half_turns = nearest(x * (1 / math.pi))
    return _sine_beyond(x, half_turns) * _alternating(half_turns)


def cos(x: Value) -> Value:
    half_turns = floor(x * (1 / math.pi)) + 1.0
    return _sine_beyond(x, half_turns - 0.5) * _alternating(half_turns)


def tan(x: Value) -> Value:
    return divide(sin(x), cos(x))


def atan2(y: Value, x: Value) -> Value:
    """The angle of the point (x, y), in (-pi, pi]. It is 0 at the origin."""
    rise, run = absolute(y), absolute(x)
    short, long = minimum(rise, run), maximum(run, rise)
    steep = less(long * (math.sqrt(2) - 1), short)
    # Past pi/8, measure from the diagonal instead.
    across, along = short - gate(long, steep), long + gate(short, steep)
    t = divide(across, maximum(SMALLEST**4, along))
    square = t * t
    angle = t + t * square * polynomial(square, polynomials.arctangent_tail())
    angle = angle + gate(math.pi / 4, steep)
    angle = absolute(gate(math.pi / 2, less(run, rise)) - angle)
    angle = absolute(gate(math.pi, less(x, 0.0)) - angle)
    return _signed_like(angle, y)


def atan(x: Value) -> Value:
    return atan2(x, 1.0)


def asin(x: Value) -> Value:
    return atan2(x, sqrt((1.0 - x) * (1.0 + x)))


def acos(x: Value) -> Value:
    return atan2(sqrt((1.0 - x) * (1.0 + x)), x)


def exp(x: Value) -> Value:
    scale, excess = _exponential(x)
    return unless(scale, less(x, EXP_FLOOR)) * (1.0 + excess)


def expm1(x: Value) -> Value:
    """exp(x) - 1, accurate near 0."""
    scale, excess = _exponential(x)
    return scale * excess + (scale - 1.0)


def log(x: Value) -> Value:
    """The natural logarithm of a finite number. It is -inf at 0."""
    exponent = apply(Op.EXPONENT, x * math.sqrt(2)) - _UNIT_FIELD
    f = x * apply(Op.POWER, _UNIT_FIELD - exponent) - 1.0
    s = divide(f, 2.0 + f)
    square = s * s
    tail = square * polynomial(square, polynomials.logarithm_tail())
    small = f - (s * (f - tail) - exponent * _LN2_REST)
    fault = gate(-math.inf, equal(x, 0.0)) + _nan_if_negative(x)
    return (exponent * _LN2_HEAD + fault) + small


def log10(x: Value) -> Value:
    return log(x) * 0.4342944819032518


def log1p(x: Value) -> Value:
    """log(1 + x), accurate near 0."""
    rounded = 1.0 + x
    return log(rounded) + gate(divide(x - (rounded - 1.0), rounded), rounded)


def sqrt(x: Value) -> Value:
    """The square root of a finite number, with no division."""
    half = floor((apply(Op.EXPONENT, x) - _UNIT_FIELD) * 0.5)
    down = apply(Op.POWER, _UNIT_FIELD - half)
    reduced = x * down * down
    reciprocal = polynomial(reduced - 2.5, polynomials.reciprocal_root())
    halved = reduced * 0.5
    for _ in range(2):
        reciprocal = reciprocal * (1.5 - halved * (reciprocal * reciprocal))
    root = reduced * reciprocal
    root = root + (reduced - root * root) * (reciprocal * 0.5)
    return root * (apply(Op.POWER, _UNIT_FIELD + half) + _nan_if_negative(x))


def hypot(x: Value, y: Value) -> Value:
    return sqrt(x * x + y * y)


def power(base: Value, exponent: Value) -> Value:
    """`base ** exponent`. A negative base needs a whole exponent.

    A small whole or half exponent that is a plain number takes products and a root. Any other
    takes `exp` and `log`, and the relative error grows with the logarithm of the result.
    """
    if not isinstance(exponent, Signal) and abs(exponent) <= _MOST_MULTIPLIED:
        whole, fraction = divmod(abs(exponent), 1)
        if fraction in (0, 0.5):
            result = _whole_power(base, int(whole))
            result = result * sqrt(base) if fraction else result
            return divide(1.0, result) if exponent < 0 else result
    parity = _alternating(exponent)
    negated = parity + unless(math.nan, equal(floor(exponent), exponent))
    negative = less(base, 0.0)
    magnitude = exp(gate(exponent * log(absolute(base)), exponent))
    return magnitude * (gate(negated, negative) + (1.0 - negative))


def sinh(x: Value) -> Value:
    grown = expm1(absolute(x))
    return _signed_like(0.5 * (grown + divide(grown, grown + 1.0)), x)


def cosh(x: Value) -> Value:
    grown = exp(absolute(x))
    return 0.5 * grown + divide(0.5, grown)


def tanh(x: Value) -> Value:
    grown = expm1(minimum(80.0, x + x))
    return divide(grown, grown + 2.0)


def asinh(x: Value) -> Value:
    square = x * x
    return _signed_like(log1p(absolute(x) + divide(square, 1.0 + sqrt(1.0 + square))), x)


def acosh(x: Value) -> Value:
    excess = x - 1.0
    return log1p(excess + sqrt(excess * (x + 1.0))) + _nan_if_negative(x)


def atanh(x: Value) -> Value:
    size = absolute(x)
    return _signed_like(0.5 * log1p(divide(size + size, 1.0 - size)), x)


def _quarter_sine(r: Value) -> Value:
    return r * polynomial(r * r, polynomials.sine_of_turns())


def _sine_beyond(x: Value, half_turns: Value) -> Value:
    """sin(x - half_turns pi), where that angle is within a quarter turn of zero."""
    r = (x - half_turns * _PI_HEAD) - half_turns * _PI_REST
    square = r * r
    rounded = r + r * square * polynomial(square, polynomials.sine_tail())
    return minimum(1.0, maximum(-1.0, rounded))  # asin(sin(x)) must exist; a NaN passes through


def _alternating(whole: Value) -> Value:
    """(-1) ** whole."""
    half = whole * 0.5
    return 1.0 - gate(2.0, half - floor(half))


def _exponential(x: Value) -> tuple[Value, Value]:
    """A power of two and a small excess, such that exp(x) = scale (1 + excess)."""
    # With the limits first, a NaN passes through.
    x = minimum(_EXP_CEILING, maximum(EXP_FLOOR, x))
    field = x * float(1 / LN2) + (INTEGER_BIAS + EXPONENT_BIAS)
    exponent = field - (INTEGER_BIAS + EXPONENT_BIAS)
    r = (x - exponent * _LN2_HEAD) - exponent * _LN2_REST
    return apply(Op.POWER, field), r + r * r * polynomial(r, polynomials.exponential_tail())


def _whole_power(base: Value, exponent: int) -> Value:
    if exponent < 2:
        return base if exponent else 1.0
    root = _whole_power(base, exponent // 2)
    return root * root * base if exponent % 2 else root * root


def _signed_like(magnitude: Value, x: Value) -> Value:
    return magnitude * (1.0 - gate(2.0, less(x, 0.0)))


def _nan_if_negative(x: Value) -> Value:
    return gate(math.nan, less(x, 0.0))
