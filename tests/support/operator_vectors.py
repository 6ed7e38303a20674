"""Edge-weighted operands for the binary64 operators, and what SoftFloat makes of them.

A vector is (mode, a, b), with the operands as bit patterns. Only the adder looks at the mode.
"""

import itertools
import random

import softfloatpy as soft

from voltloom.program.formats import from_word, to_word
from voltloom.sched.isa import AdderMode

SIGN = 1 << 63
FRACTION = (1 << 52) - 1
SMALLEST_NORMAL = 1 << 52
INFINITY = 2047 << 52
ONE = to_word(1.0)
SUMS = (AdderMode.ADD, AdderMode.SUBTRACT, AdderMode.SUBTRACT_REVERSED)

_MAGNITUDES = (
    *(0, 1, FRACTION, SMALLEST_NORMAL, SMALLEST_NORMAL + 1, 2 * SMALLEST_NORMAL - 1),
    *(to_word(0.5), ONE - 1, ONE, ONE + 1, to_word(2.0) - 1, to_word(2.0)),
    *(to_word(2.0**52) - 1, to_word(2.0**52), INFINITY - 1, INFINITY, INFINITY + 1, SIGN - 1),
)
CORNERS = [sign | magnitude for sign in (0, SIGN) for magnitude in _MAGNITUDES]


def corner_vectors(operator):
    modes = AdderMode if operator == "adder" else [0]
    return list(itertools.product(modes, CORNERS, CORNERS))


def random_vectors(operator, count, seed):
    rng = random.Random(seed)
    draw = {"adder": _adder_vector, "multiplier": _product_vector, "divider": _quotient_vector}
    return [draw[operator](rng) for _ in range(count)]


def _fraction(rng):
    """Random bits, or the runs of ones and zeros that carries and sticky bits turn on."""
    low, high = sorted((rng.randrange(53), rng.randrange(53)))
    noise = rng.getrandbits(52)
    patterns = (0, (1 << high) - (1 << low), 1 << low | 1 << high, noise >> low, noise << low)
    pattern = noise if rng.random() < 0.3 else rng.choice(patterns)
    return (~pattern if rng.random() < 0.4 else pattern) & FRACTION


def _exponent(rng):
    """Half are anywhere. The rest are at the ends of the range, or where FLOOR has work."""
    ranges = ((-1, 3), (0, 60), (1017, 1081), (2044, 2048), *[(0, 2047)] * 4)
    return rng.randint(*rng.choice(ranges))


def _near(rng, centre, spread):
    return centre + rng.randint(-spread, spread)


def _word(rng, exponent):
    return rng.getrandbits(1) << 63 | min(max(exponent, 0), 2047) << 52 | _fraction(rng)


def _nudged(rng, word):
    """A neighbour of a word, of either sign."""
    return _near(rng, word, 2) % SIGN | rng.getrandbits(1) << 63


def _adder_vector(rng):
    mode = rng.choice(SUMS if rng.random() < 0.5 else list(AdderMode))
    exponent = _near(rng, 1049, 32) if mode is AdderMode.FLOOR and rng.random() < 0.8 else None
    a = _word(rng, exponent or _exponent(rng))
    style = rng.random()
    if style < 0.25:  # cancellation of any depth
        b = _nudged(rng, a ^ rng.getrandbits(rng.randrange(54)))
    elif style < 0.75:  # every alignment
        b = _word(rng, _near(rng, a >> 52 & 2047, rng.choice((2, 70))))
    elif style < 0.85:
        b = rng.choice(CORNERS)
    else:
        b = _word(rng, _exponent(rng))
    return mode, a, b


def _product_vector(rng):
    a, b = _word(rng, _exponent(rng)), _word(rng, _exponent(rng))
    style = rng.random()
    if style < 0.4 and from_word(a) != 0:  # aim at a result with an awkward pattern
        b = _nudged(rng, to_word(from_word(b) / from_word(a)))
    elif style < 0.6:
        x, y = _nearly_tied(rng)
        a, b = a & ~FRACTION | x & FRACTION, b & ~FRACTION | y & FRACTION
    return 0, a, b


def _nearly_tied(rng):
    """Significands whose product is a tie but for one bit, anywhere below the guard bit."""
    while True:
        x = SMALLEST_NORMAL | _fraction(rng) | 1
        tail = rng.choice((1 << 51, 1 << 52)) + rng.choice((-1, 1)) * (1 << rng.randrange(51))
        y = tail * pow(x, -1, 1 << 53) % (1 << 53)
        if y >> 52:
            return x, y


def _quotient_vector(rng):
    a, b = _word(rng, _exponent(rng)), _word(rng, _exponent(rng))
    style = rng.random()
    if style < 0.4:  # aim at a result with an awkward pattern
        a = _nudged(rng, to_word(from_word(a) * from_word(b)))
    elif style < 0.6:
        x, y = _nearly_halfway(rng)
        a, b = a & ~FRACTION | x & FRACTION, b & ~FRACTION | y & FRACTION
    return 0, a, b


def _nearly_halfway(rng):
    """Significands whose quotient is as near as can be to halfway between two numbers."""
    while True:
        divisor = SMALLEST_NORMAL | _fraction(rng) | 1
        scale = rng.choice((1 << 53, 1 << 54))
        dividend = rng.choice((-3, -1, 1, 3)) * pow(scale, -1, divisor) % divisor
        dividend += divisor if scale == 1 << 53 else 0
        if dividend >> 52 == 1:
            return dividend, divisor


def is_nan(word):
    return word & ~SIGN > INFINITY


def is_subnormal(word):
    return 0 < word & ~SIGN < SMALLEST_NORMAL


def _soft(word):
    return soft.Float64.from_bytes(word.to_bytes(8, "big"))


def _bits(number):
    return int.from_bytes(number.to_bytes(), "big")


def _flushing(operation, a, b):
    """An IEEE operation under the subnormal rule: the result, and whether anything was flushed."""
    x, y = (word & SIGN if is_subnormal(word) else word for word in (a, b))
    soft.set_exception_flags(0)
    result = _bits(operation(_soft(x), _soft(y)))
    vanished = result & ~SIGN == 0 and soft.get_exception_flags() & soft.ExceptionFlag.UNDERFLOW
    if vanished or is_subnormal(result):
        return result & SIGN, True
    return result, (x, y) != (a, b)


_ZERO = _soft(0)
_EXACT_MODES = {
    AdderMode.FLOOR: lambda a, b: _bits(soft.f64_round_to_int(_soft(a), soft.RoundingMode.MIN)),
    AdderMode.LESS: lambda a, b: ONE * soft.f64_lt(_soft(a), _soft(b)),
    AdderMode.LESS_EQUAL: lambda a, b: ONE * soft.f64_le(_soft(a), _soft(b)),
    AdderMode.EQUAL: lambda a, b: ONE * soft.f64_eq(_soft(a), _soft(b)),
    AdderMode.COPY: lambda a, b: a,
    AdderMode.MINIMUM: lambda a, b: a if soft.f64_lt(_soft(a), _soft(b)) else b,
    AdderMode.MAXIMUM: lambda a, b: a if soft.f64_lt(_soft(b), _soft(a)) else b,
    AdderMode.GATE: lambda a, b: 0 if soft.f64_eq(_soft(b), _ZERO) else a,
    AdderMode.UNLESS: lambda a, b: a if soft.f64_eq(_soft(b), _ZERO) else 0,
    AdderMode.NEGATE: lambda a, b: a ^ SIGN,
    AdderMode.ABSOLUTE: lambda a, b: a & ~SIGN,
    AdderMode.EXPONENT: lambda a, b: to_word(2.0**52 + (a >> 52 & 2047)),
    AdderMode.POWER: lambda a, b: (a & 2047) << 52,
}


def expected(operator, mode, a, b):
    """The result and the `flushed` flag that an operator must give."""
    if operator != "adder":
        return _flushing(soft.f64_mul if operator == "multiplier" else soft.f64_div, a, b)
    if mode == AdderMode.SUBTRACT_REVERSED:
        return _flushing(soft.f64_sub, b, a)
    if mode in SUMS:
        return _flushing(soft.f64_add if mode == AdderMode.ADD else soft.f64_sub, a, b)
    return _EXACT_MODES[mode](a, b), False


def mismatches(operator, vectors, outputs):
    """A line for each output that is not as expected. Any NaN will do for a computed one."""
    lines = []
    for (mode, a, b), (result, flushed) in zip(vectors, outputs, strict=True):
        wanted, wanted_flag = expected(operator, mode, a, b)
        computed = operator != "adder" or mode in (*SUMS, AdderMode.FLOOR)
        same = result == wanted or (computed and is_nan(result) and is_nan(wanted))
        if not same or flushed != wanted_flag:
            name = AdderMode(mode).name if operator == "adder" else operator
            lines.append(
                f"{name} {a:016x} {b:016x}: {result:016x} flushed={flushed}, "
                f"not {wanted:016x} flushed={wanted_flag}"
            )
    return lines
