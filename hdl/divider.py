"""The binary64 divider: long division in four digits of 13 or 14 bits, on hard multipliers.

A table gives the divisor's reciprocal to about 15 bits, never too high. Each digit is the top of
the remainder times that reciprocal, so it is never too high either and the remainder, which is
exact, stays positive. What a digit falls short by, the next makes up. After the last, the
remainder is below twice the divisor, and one comparison makes the quotient exact.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

import numpy as np
from myhdl import block, concat, modbv

from voltloom.hdl.floats import (
    INFINITE,
    LIMB_BITS,
    NAN,
    NUMBER,
    SIGN,
    SIGNIFICAND_BITS,
    ZERO,
    Header,
    Traits,
    carry_header,
    classify,
    normalise,
    round_and_pack,
)
from voltloom.hdl.pipeline import UNREGISTERED, Step, carry, plan_steps, require_stages
from voltloom.hdl.wires import Part, Wire, bit, bits, like, word
from voltloom.program.formats import EXPONENT_BIAS, FRACTION_BITS

STAGES = range(8, 59)

DIGIT_BITS = (14, 14, 13, 13)
"""How far each digit advances the quotient. The digit itself has two bits more, to catch up."""
REMAINDER_BITS = SIGNIFICAND_BITS + 1
INDEX_BITS = 7
OFFSET_BITS = 11
RECIPROCAL_SCALE = FRACTION_BITS + LIMB_BITS
"""The reciprocal of a divisor, as integers, is a little under 2**RECIPROCAL_SCALE / divisor."""

_STEPS = 3 + 3 * len(DIGIT_BITS) + 4
"""Three for the reciprocal and for each digit; then compare, correct, normalise and round."""
_QUOTIENT_BITS = sum(DIGIT_BITS) + 1


@dataclass(frozen=True)
class _Division:
    """A division between two digits."""

    quotient: Wire
    remainder: Wire = field(default_factory=lambda: bits(REMAINDER_BITS))
    divisor: Wire = field(default_factory=lambda: bits(SIGNIFICAND_BITS))
    reciprocal: Wire = field(default_factory=lambda: bits(LIMB_BITS))


@cache
def reciprocal_table() -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The starts and slopes of the lines `start - (slope * offset >> OFFSET_BITS)`.

    The top of the divisor's fraction picks a line, and the bits below are the offset. Each line
    is as high as it can be without passing the true reciprocal.
    """
    prefix_bits = INDEX_BITS + OFFSET_BITS
    prefixes = np.arange(1 << prefix_bits, 2 << prefix_bits, dtype=np.int64)
    ceilings = (1 << LIMB_BITS + prefix_bits) // (prefixes.reshape(1 << INDEX_BITS, -1) + 1)
    slopes = ceilings[:, 0] - ceilings[:, -1]
    drops = np.outer(slopes, np.arange(1 << OFFSET_BITS)) >> OFFSET_BITS
    return tuple((ceilings + drops).min(axis=1).tolist()), tuple(slopes.tolist())


@block
def divider(
    clk: Wire, enable: Wire, a: Wire, b: Wire, result: Wire, flushed: Wire, stages: int
) -> Part:
    """`result` is `a` divided by `b`, rounded to nearest even, `stages` enabled clocks later.

    It takes new operands on every clock, and holds still while `enable` is low. `flushed` is
    high beside a result that had a subnormal operand, or that underflowed to zero. There is no
    reset, and a NaN's sign and payload are not promised.
    """
    require_stages("a divider", stages, STAGES)
    # The logic is spread evenly. Stages beyond one for each step only delay the result.
    total = max(_STEPS, stages)
    ends = [math.ceil(stage * total / min(stages + 1, total)) for stage in range(stages + 1)]
    steps = plan_steps(clk, enable, (end - start for start, end in pairwise([*ends, total])))
    a_traits, b_traits = Traits(), Traits()
    unpacked, divided, normalised = Header(), Header(), Header()
    quotient, significand = bits(_QUOTIENT_BITS + 1), bits(_QUOTIENT_BITS + 1)
    rounded, rounded_flushed = word(), bit()
    return (
        classify(UNREGISTERED, a, a_traits),
        classify(UNREGISTERED, b, b_traits),
        _unpack(steps[0], a, b, a_traits, b_traits, unpacked),
        _divide(steps[: _STEPS - 2], a, b, quotient),
        normalise(steps[_STEPS - 2], 1, 1, divided, quotient, normalised, significand),
        round_and_pack(steps[_STEPS - 1], normalised, significand, rounded, rounded_flushed),
        carry_header(steps[1 : _STEPS - 2], unpacked, divided),
        carry(steps[_STEPS:], rounded, result),
        carry(steps[_STEPS:], rounded_flushed, flushed),
    )


@block
def _unpack(
    step: Step, a: Wire, b: Wire, a_traits: Traits, b_traits: Traits, header: Header
) -> Part:
    process, enable = step

    @process()
    def logic() -> None:
        if enable:
            zero = a_traits.tiny or b_traits.huge
            infinite = a_traits.huge or b_traits.tiny
            if a_traits.nan or b_traits.nan or (zero and infinite):
                header.kind.next = NAN
            elif infinite:
                header.kind.next = INFINITE
            elif zero:
                header.kind.next = ZERO
            else:
                header.kind.next = NUMBER
            header.sign.next = a[SIGN] != b[SIGN]
            header.exponent.next = (
                concat(False, a[SIGN:FRACTION_BITS])
                - concat(False, b[SIGN:FRACTION_BITS])
                + EXPONENT_BIAS
            )
            header.flushed.next = a_traits.subnormal or b_traits.subnormal

    return logic


@block
def _divide(steps: Sequence[Step], a: Wire, b: Wire, quotient: Wire) -> Part:
    """The quotient of two words' significands, and a sticky bit below it."""
    before = _Division(quotient=bits(2))
    parts = [_begin(steps[:3], a, b, before)]
    for index, digit_bits in enumerate(DIGIT_BITS, start=1):
        after = _Division(quotient=bits(len(before.quotient) + digit_bits))
        parts.append(_digit(steps[3 * index : 3 * index + 3], before, after))
        before = after
    return parts, _finish(steps[-2:], before, quotient)


@block
def _begin(steps: Sequence[Step], a: Wire, b: Wire, division: _Division) -> Part:
    """Three steps: look the slope up, multiply it by the offset, and take that from the start."""
    (look_process, look_enable), (scale_process, scale_enable), (process, enable) = steps
    starts, slopes = reciprocal_table()
    index_low = FRACTION_BITS - INDEX_BITS
    offset_low = index_low - OFFSET_BITS
    dividend, divisor = bits(REMAINDER_BITS), bits(SIGNIFICAND_BITS)
    slope, drop, index = bits(OFFSET_BITS), bits(2 * OFFSET_BITS), bits(INDEX_BITS)

    @look_process()
    def look_up() -> None:
        if look_enable:
            dividend.next = concat(False, True, a[FRACTION_BITS:])
            divisor.next = concat(True, b[FRACTION_BITS:])
            slope.next = slopes[b[FRACTION_BITS:index_low]]

    @scale_process()
    def scale() -> None:
        if scale_enable:
            drop.next = slope * divisor[index_low:offset_low]
            index.next = divisor[FRACTION_BITS:index_low]

    @process()
    def interpolate() -> None:
        start = modbv(0)[LIMB_BITS:]
        if enable:
            start[:] = starts[index]
            division.reciprocal.next = start - concat(
                modbv(0)[LIMB_BITS - OFFSET_BITS :], drop[2 * OFFSET_BITS : OFFSET_BITS]
            )
            division.quotient.next = modbv(0)[2:]

    return (
        (look_up, scale, interpolate),
        carry(steps[1:], dividend, division.remainder),
        carry(steps[1:], divisor, division.divisor),
    )


@block
def _digit(steps: Sequence[Step], before: _Division, after: _Division) -> Part:
    """Three steps: estimate a digit, multiply the divisor by it, and subtract."""
    (guess_process, guess_enable), (times_process, times_enable), (process, enable) = steps
    quotient_bits = len(after.quotient)
    advance = quotient_bits - len(before.quotient)
    digit_bits = advance + 2
    digit, divisor, remainder = bits(digit_bits), like(before.divisor), like(before.remainder)
    quotient, extended = like(before.quotient), like(after.quotient)
    # The new remainder is small, so only the low 54 bits of the product matter.
    low, middle, high = bits(36), bits(36), bits(18)

    @guess_process()
    def estimate() -> None:
        product = modbv(0)[36:]
        if guess_enable:
            product[:] = before.remainder[54:36] * before.reciprocal
            digit.next = product[36 : 36 - digit_bits]

    @times_process()
    def multiply() -> None:
        addend = modbv(0)[quotient_bits:]
        if times_enable:
            low.next = digit * divisor[18:]
            middle.next = digit * divisor[36:18]
            high.next = digit * divisor[53:36]
            addend[digit_bits:] = digit
            extended.next = concat(quotient, modbv(0)[advance:]) + addend

    @process()
    def subtract() -> None:
        upper = modbv(0)[36:]
        if enable:
            upper[:] = concat(high, low[36:18]) + middle
            after.remainder.next = (remainder << advance) - concat(upper, low[18:])

    return (
        (estimate, multiply, subtract),
        carry(steps[:1], before.divisor, divisor),
        carry(steps[1:], divisor, after.divisor),
        carry(steps[:2], before.remainder, remainder),
        carry(steps[:1], before.quotient, quotient),
        carry(steps[2:], extended, after.quotient),
        carry(steps, before.reciprocal, after.reciprocal),
    )


@block
def _finish(steps: Sequence[Step], division: _Division, quotient: Wire) -> Part:
    """Two steps: see whether the divisor goes in once more, and count it if so."""
    (compare_process, compare_enable), (process, enable) = steps
    estimate, short = bits(_QUOTIENT_BITS), bit()

    @compare_process()
    def compare() -> None:
        if compare_enable:
            short.next = division.remainder >= concat(False, division.divisor)
            estimate.next = division.quotient[_QUOTIENT_BITS:]

    @process()
    def correct() -> None:
        exact = modbv(0)[_QUOTIENT_BITS:]
        if enable:
            exact[:] = estimate + short
            # No quotient lies halfway between two numbers, so the sticky bit can always be set.
            quotient.next = concat(exact, True)

    return compare, correct
