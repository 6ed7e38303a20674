"""The binary64 adder, which also compares, chooses, floors and takes words apart.

Every mode uses the one datapath: a base, to which an aligned addend is added. A mode that only
chooses or builds a word makes that word the base, and adds nothing. FLOOR aligns its operand to
an empty base whose last place is worth 1, and drops what falls below that.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from myhdl import always_comb, block, concat, downrange, modbv

from voltloom.hdl.floats import (
    INFINITE,
    NAN,
    NUMBER,
    SIGN,
    SIGNIFICAND_BITS,
    VERBATIM,
    ZERO,
    Header,
    Traits,
    carry_header,
    classify,
    normalise,
    round_and_pack,
)
from voltloom.hdl.pipeline import Step, plan_steps, require_stages
from voltloom.hdl.wires import Part, Wire, bit, bits, word
from voltloom.program.formats import EXPONENT_BIAS, EXPONENT_BITS, FRACTION_BITS
from voltloom.sched.isa import ADDER_MODE_BITS, AdderMode

# The steps: compare, select, align, add, normalise by 16, by 4 and by 1, round.
_STAGE_LENGTHS = {
    3: (2, 2, 2, 2),
    4: (2, 1, 2, 2, 1),
    5: (1, 1, 1, 2, 2, 1),
    6: (1, 1, 1, 1, 1, 2, 1),
    7: (1, 1, 1, 1, 1, 1, 1, 1),
    8: (1, 1, 1, 1, 1, 1, 1, 1, 0),
}
STAGES = range(min(_STAGE_LENGTHS), max(_STAGE_LENGTHS) + 1)

_GUARD_BITS = 3
_SUM_BITS = 1 + SIGNIFICAND_BITS + _GUARD_BITS
_DISTANCE_BITS = 6
_INTEGER_EXPONENT = EXPONENT_BIAS + FRACTION_BITS
"""The exponent at which the last place is worth 1."""

# MyHDL converts plain integers only.
ADD = int(AdderMode.ADD)
SUBTRACT = int(AdderMode.SUBTRACT)
SUBTRACT_REVERSED = int(AdderMode.SUBTRACT_REVERSED)
FLOOR = int(AdderMode.FLOOR)
LESS = int(AdderMode.LESS)
LESS_EQUAL = int(AdderMode.LESS_EQUAL)
EQUAL = int(AdderMode.EQUAL)
COPY = int(AdderMode.COPY)
MINIMUM = int(AdderMode.MINIMUM)
MAXIMUM = int(AdderMode.MAXIMUM)
GATE = int(AdderMode.GATE)
UNLESS = int(AdderMode.UNLESS)
NEGATE = int(AdderMode.NEGATE)
ABSOLUTE = int(AdderMode.ABSOLUTE)
EXPONENT = int(AdderMode.EXPONENT)
POWER = int(AdderMode.POWER)


@dataclass(frozen=True)
class _Operands:
    """The inputs, and how their magnitudes compare."""

    mode: Wire = field(default_factory=lambda: bits(ADDER_MODE_BITS))
    a: Wire = field(default_factory=word)
    b: Wire = field(default_factory=word)
    a_smaller: Wire = field(default_factory=bit)
    same_size: Wire = field(default_factory=bit)
    # The next two compare a's exponent with b's, or for FLOOR with that of the empty base.
    a_lower: Wire = field(default_factory=bit)
    distance: Wire = field(default_factory=lambda: bits(_DISTANCE_BITS))


@dataclass(frozen=True)
class _Route:
    """Where the operands go, and what is known of the result already."""

    a_is_base: Wire = field(default_factory=bit)
    b_is_base: Wire = field(default_factory=bit)
    a_is_addend: Wire = field(default_factory=bit)
    b_is_addend: Wire = field(default_factory=bit)
    one: Wire = field(default_factory=bit)  # the base is 1.0
    floor: Wire = field(default_factory=bit)
    subtract: Wire = field(default_factory=bit)
    sign: Wire = field(default_factory=bit)
    kind: Wire = field(default_factory=lambda: bits(NAN.bit_length()))


@dataclass(frozen=True)
class _Terms:
    """The significands to add, with the addend not yet aligned."""

    base: Wire = field(default_factory=lambda: bits(_SUM_BITS))
    addend: Wire = field(default_factory=lambda: bits(SIGNIFICAND_BITS))
    distance: Wire = field(default_factory=lambda: bits(_DISTANCE_BITS))
    subtract: Wire = field(default_factory=bit)
    floor: Wire = field(default_factory=bit)


@block
def adder(
    clk: Wire, enable: Wire, mode: Wire, a: Wire, b: Wire, result: Wire, flushed: Wire, stages: int
) -> Part:
    """`result` is what the `AdderMode` `mode` makes of `a` and `b`, `stages` enabled clocks later.

    It takes new operands on every clock, and holds still while `enable` is low. `flushed` is
    high beside a sum or difference that had a subnormal operand, or was subnormal itself. The
    other modes are exact for subnormals too, and the unary ones ignore `b`. There is no reset,
    and the sign and payload of a NaN that comes from arithmetic are not promised.
    """
    require_stages("an adder", stages, STAGES)
    steps = plan_steps(clk, enable, _STAGE_LENGTHS[stages])
    a_traits, b_traits = Traits(), Traits()
    operands, route, terms = _Operands(), _Route(), _Terms()
    selected, added, coarse, medium, fine = (Header() for _ in range(5))
    total, total_coarse, total_medium, total_fine = (bits(_SUM_BITS) for _ in range(4))
    return (
        classify(steps[0], a, a_traits),
        classify(steps[0], b, b_traits),
        _compare(steps[0], mode, a, b, operands),
        _decide(operands, a_traits, b_traits, route),
        _select(steps[1], operands, a_traits, b_traits, route, selected, terms),
        _add(steps[2:4], selected, terms, added, total),
        normalise(steps[4], 16, 3, added, total, coarse, total_coarse),
        normalise(steps[5], 4, 3, coarse, total_coarse, medium, total_medium),
        normalise(steps[6], 1, 3, medium, total_medium, fine, total_fine),
        round_and_pack(steps[7], fine, total_fine, result, flushed),
    )


@block
def _compare(step: Step, mode: Wire, a: Wire, b: Wire, operands: _Operands) -> Part:
    process, enable = step

    @process()
    def logic() -> None:
        other = modbv(0)[EXPONENT_BITS:]
        gap = modbv(0)[EXPONENT_BITS + 1 :]
        if enable:
            operands.mode.next = mode
            operands.a.next = a
            operands.b.next = b
            operands.a_smaller.next = a[SIGN:] < b[SIGN:]
            operands.same_size.next = a[SIGN:] == b[SIGN:]

            if mode == FLOOR:
                other[:] = _INTEGER_EXPONENT
            else:
                other[:] = b[SIGN:FRACTION_BITS]
            gap[:] = a[SIGN:FRACTION_BITS] - other
            operands.a_lower.next = gap[EXPONENT_BITS]
            if gap[EXPONENT_BITS]:
                gap[:] = other - a[SIGN:FRACTION_BITS]
            if gap[EXPONENT_BITS:_DISTANCE_BITS] != 0:
                operands.distance.next = (1 << _DISTANCE_BITS) - 1
            else:
                operands.distance.next = gap[_DISTANCE_BITS:]

    return logic


@block
def _order(
    operands: _Operands, a_traits: Traits, b_traits: Traits, less: Wire, equal: Wire, greater: Wire
) -> Part:
    """How a compares with b as a number. With a NaN, none of the three holds."""

    @always_comb
    def logic() -> None:
        ordered = not (a_traits.nan or b_traits.nan)
        same_sign = operands.a[SIGN] == operands.b[SIGN]
        zero = a_traits.tiny and not a_traits.subnormal
        same = operands.same_size and (same_sign or zero)
        below = operands.a[SIGN] != (same_sign and operands.a_smaller)
        less.next = ordered and not same and below
        equal.next = ordered and same
        greater.next = ordered and not same and not below

    return logic


@block
def _decide(operands: _Operands, a_traits: Traits, b_traits: Traits, route: _Route) -> Part:
    less, equal, greater = bit(), bit(), bit()
    mode, a, b, a_smaller = operands.mode, operands.a, operands.b, operands.a_smaller

    @always_comb
    def steer() -> None:
        b_zero = b_traits.tiny and not b_traits.subnormal
        route.a_is_base.next = False
        route.b_is_base.next = False
        route.a_is_addend.next = False
        route.b_is_addend.next = False
        route.one.next = False
        route.floor.next = False
        if mode == ADD or mode == SUBTRACT or mode == SUBTRACT_REVERSED:
            route.a_is_base.next = not a_smaller
            route.b_is_base.next = a_smaller
            route.a_is_addend.next = a_smaller and not a_traits.tiny
            route.b_is_addend.next = not a_smaller and not b_traits.tiny
        elif mode == FLOOR:
            route.a_is_base.next = not operands.a_lower
            route.a_is_addend.next = operands.a_lower
            route.floor.next = operands.a_lower
        elif mode == LESS or mode == LESS_EQUAL or mode == EQUAL:
            route.one.next = (less and mode != EQUAL) or (equal and mode != LESS)
        elif mode == MINIMUM:
            route.a_is_base.next = less
            route.b_is_base.next = not less
        elif mode == MAXIMUM:
            route.a_is_base.next = greater
            route.b_is_base.next = not greater
        elif mode == GATE:
            route.a_is_base.next = not b_zero
        elif mode == UNLESS:
            route.a_is_base.next = b_zero
        elif mode == COPY or mode == NEGATE or mode == ABSOLUTE:
            route.a_is_base.next = True

    @always_comb
    def foresee() -> None:
        a_sign = a[SIGN] != (mode == SUBTRACT_REVERSED or mode == NEGATE) and mode != ABSOLUTE
        b_sign = b[SIGN] != (mode == SUBTRACT)
        opposed = a_sign != b_sign
        route.sign.next = (a_sign and (route.a_is_base or route.floor)) or (
            b_sign and route.b_is_base
        )
        route.subtract.next = False
        route.kind.next = VERBATIM
        if mode == ADD or mode == SUBTRACT or mode == SUBTRACT_REVERSED:
            route.subtract.next = opposed
            if a_traits.nan or b_traits.nan or (a_traits.huge and b_traits.huge and opposed):
                route.kind.next = NAN
            elif a_traits.huge or b_traits.huge:
                route.kind.next = INFINITE
            elif (a_traits.tiny and b_traits.tiny) or (operands.same_size and opposed):
                route.kind.next = ZERO
                route.sign.next = a_sign and b_sign
            else:
                route.kind.next = NUMBER
        elif route.floor:
            route.kind.next = NUMBER

    return _order(operands, a_traits, b_traits, less, equal, greater), steer, foresee


@block
def _select(
    step: Step,
    operands: _Operands,
    a_traits: Traits,
    b_traits: Traits,
    route: _Route,
    header: Header,
    terms: _Terms,
) -> Part:
    process, enable = step
    mode, a, b = operands.mode, operands.a, operands.b

    @process()
    def logic() -> None:
        base = modbv(0)[SIGN:]
        if enable:
            base[:] = 0
            if route.a_is_base:
                base[:] = a[SIGN:]
            elif route.b_is_base:
                base[:] = b[SIGN:]
            elif route.one:
                base[SIGN:FRACTION_BITS] = EXPONENT_BIAS
            elif mode == POWER:
                base[SIGN:FRACTION_BITS] = a[EXPONENT_BITS:]
            elif mode == FLOOR or mode == EXPONENT:
                base[SIGN:FRACTION_BITS] = _INTEGER_EXPONENT
            if mode == EXPONENT:
                base[EXPONENT_BITS:] = a[SIGN:FRACTION_BITS]

            # The base's guard bits are free. They take a negative FLOOR's magnitude up to the
            # next integer, and hold the 1 that completes a subtraction's two's complement.
            up = route.floor and a[SIGN]
            terms.base.next = concat(
                False, not route.floor, base[FRACTION_BITS:], up, up, up or route.subtract
            )
            if route.a_is_addend:
                terms.addend.next = concat(not a_traits.tiny, a[FRACTION_BITS:])
            elif route.b_is_addend:
                terms.addend.next = concat(True, b[FRACTION_BITS:])
            else:
                terms.addend.next = 0
            terms.distance.next = operands.distance if mode <= FLOOR else 0
            terms.subtract.next = route.subtract
            terms.floor.next = route.floor

            header.kind.next = route.kind
            header.sign.next = route.sign
            header.exponent.next = concat(False, base[SIGN:FRACTION_BITS])
            header.flushed.next = mode < FLOOR and (a_traits.subnormal or b_traits.subnormal)

    return logic


@block
def _add(steps: Sequence[Step], before: Header, terms: _Terms, after: Header, total: Wire) -> Part:
    """Two steps: align the addend, and add it."""
    (align_process, align_enable), (process, enable) = steps
    header, floor = Header(), bit()
    shifted, base, addend = (bits(_SUM_BITS) for _ in range(3))

    @always_comb
    def shift() -> None:
        value = modbv(0)[_SUM_BITS:]
        stride = modbv(0)[_DISTANCE_BITS:]
        value[:] = concat(False, terms.addend, modbv(0)[_GUARD_BITS:])
        for level in downrange(_DISTANCE_BITS):
            stride[:] = 1 << level
            sticky = value >> stride << stride != value
            if terms.distance[level]:
                value[:] = value >> stride
                value[0] = value[0] or sticky
        shifted.next = value

    @align_process()
    def align() -> None:
        if align_enable:
            if terms.subtract:
                addend.next = ~shifted
            else:
                addend.next = shifted
            base.next = terms.base
            floor.next = terms.floor

    @process()
    def add() -> None:
        value = modbv(0)[_SUM_BITS:]
        if enable:
            value[:] = base + addend
            if floor:
                value[_GUARD_BITS:] = 0
            total.next = value
            after.kind.next = header.kind
            after.sign.next = header.sign
            after.exponent.next = header.exponent + 1  # the top bit is the carry
            after.flushed.next = header.flushed

    return shift, align, add, carry_header(steps[:1], before, header)
