"""What the binary64 operators share: telling operands apart, normalising and rounding.

A result travels in two parts, a `Header` and a significand. The subnormal rule is that of
`voltloom.program.formats`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from myhdl import always_comb, block, concat, modbv

from voltloom.hdl.pipeline import UNREGISTERED, Step
from voltloom.hdl.wires import Part, Wire, bit, bits
from voltloom.program.formats import (
    EXPONENT_BIAS,
    EXPONENT_BITS,
    EXPONENT_MASK,
    FRACTION_BITS,
    RANGE_EXPONENT,
    WORD_BITS,
)

SIGN = WORD_BITS - 1
SIGNIFICAND_BITS = FRACTION_BITS + 1
WIDE_EXPONENT_BITS = EXPONENT_BITS + 1
"""Holds every biased exponent that can arise, -1024 to 3071. The negative ones start with 11."""
SMALLEST_EXPONENT = EXPONENT_BIAS - RANGE_EXPONENT
LIMIT_EXPONENT = EXPONENT_BIAS + RANGE_EXPONENT
"""A state's exponent field must stay below this, and one below the smallest makes it zero."""
LIMB_BITS = 18
"""The widest factor of an FPGA's hard multiplier."""

# The kinds of result. Only the first two look at the exponent and the significand.
NUMBER = 0
VERBATIM = 1  # any bit pattern, which must not be flushed or saturated
ZERO = 2
INFINITE = 3
NAN = 4


@dataclass(frozen=True)
class Traits:
    """What sort of number an operand is."""

    tiny: Wire = field(default_factory=bit)  # zero or subnormal, and so read as zero
    subnormal: Wire = field(default_factory=bit)
    huge: Wire = field(default_factory=bit)  # infinite or NaN
    nan: Wire = field(default_factory=bit)


@dataclass(frozen=True)
class Header:
    """All of a result but its significand. `exponent` belongs to the significand's top bit."""

    kind: Wire = field(default_factory=lambda: bits(NAN.bit_length()))
    sign: Wire = field(default_factory=bit)
    exponent: Wire = field(default_factory=lambda: bits(WIDE_EXPONENT_BITS))
    flushed: Wire = field(default_factory=bit)  # an operand was


@block
def classify(step: Step, operand: Wire, traits: Traits) -> Part:
    process, enable = step

    @process()
    def logic() -> None:
        if enable:
            tiny = operand[SIGN:FRACTION_BITS] == 0
            huge = operand[SIGN:FRACTION_BITS] == EXPONENT_MASK
            has_fraction = operand[FRACTION_BITS:] != 0
            traits.tiny.next = tiny
            traits.subnormal.next = tiny and has_fraction
            traits.huge.next = huge
            traits.nan.next = huge and has_fraction

    return logic


@block
def _copy_header(step: Step, source: Header, held: Header) -> Part:
    process, enable = step

    @process()
    def load() -> None:
        if enable:
            held.kind.next = source.kind
            held.sign.next = source.sign
            held.exponent.next = source.exponent
            held.flushed.next = source.flushed

    return load


@block
def carry_header(steps: Sequence[Step], source: Header, sink: Header) -> Part:
    """Takes a header past some steps that do not change it."""
    stages = [step for step in steps if step.registered] or [UNREGISTERED]
    chain = [source, *(Header() for _ in stages[1:]), sink]
    return [_copy_header(step, chain[index], chain[index + 1]) for index, step in enumerate(stages)]


@block
def normalise(
    step: Step, stride: int, most: int, before: Header, value: Wire, after: Header, shifted: Wire
) -> Part:
    """Shifts leading zeros out of `value`, `stride` at a time, at most `most` times (1 to 3)."""
    process, enable = step
    top, first, second, third = (len(value) - count * stride for count in range(4))

    @process()
    def logic() -> None:
        distance = modbv(0)[WIDE_EXPONENT_BITS:]
        if enable:
            if value[top:first] != 0:
                distance[:] = 0
            elif most == 1 or value[first:second] != 0:
                distance[:] = stride
            elif most == 2 or value[second:third] != 0:
                distance[:] = 2 * stride
            else:
                distance[:] = 3 * stride
            shifted.next = value << distance
            after.kind.next = before.kind
            after.sign.next = before.sign
            after.exponent.next = before.exponent - distance
            after.flushed.next = before.flushed

    return logic


@block
def round_and_pack(step: Step, header: Header, value: Wire, result: Wire, flushed: Wire) -> Part:
    """Rounds to nearest even. `value` is zero or starts with a one, and has 55 bits or more."""
    process, enable = step
    lead = len(value) - 1
    last = lead - FRACTION_BITS
    guard = last - 1
    rounded = bits(SIGN)

    @always_comb
    def increment() -> None:
        up = value[guard] and (value[last] or value[guard:] != 0)
        # Just below the normal range IEEE 754 keeps one bit fewer. So a fraction of all ones,
        # and no other, rounds to the smallest normal number, whatever follows it.
        if header.kind == NUMBER and header.exponent == 0:
            up = True
        rounded.next = concat(header.exponent[EXPONENT_BITS:], value[lead:last]) + up

    @process()
    def pack() -> None:
        exponent = modbv(0)[EXPONENT_BITS:]
        if enable:
            number = header.kind == NUMBER and value[lead]
            negative = header.exponent[WIDE_EXPONENT_BITS : EXPONENT_BITS - 1] == 0b11
            borderline = header.exponent == 0
            overflow = header.exponent >= EXPONENT_MASK and not negative
            in_range = number and not (negative or borderline or overflow)

            if header.kind == INFINITE or header.kind == NAN or (number and overflow):
                exponent[:] = EXPONENT_MASK
            elif header.kind == VERBATIM or (number and not negative):
                exponent[:] = rounded[SIGN:FRACTION_BITS]
            else:
                exponent[:] = 0
            if header.kind == VERBATIM or in_range:
                result.next = concat(header.sign, exponent, rounded[FRACTION_BITS:])
            else:
                result.next = concat(header.sign, exponent, header.kind == NAN, modbv(0)[51:])

            underflow = negative or (borderline and not rounded[FRACTION_BITS])
            flushed.next = header.flushed or (number and underflow)

    return increment, pack
