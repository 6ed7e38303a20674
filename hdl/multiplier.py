"""The binary64 multiplier: nine hard multipliers and a tree of four adders."""

from collections.abc import Sequence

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
from voltloom.hdl.wires import Part, Wire, bits
from voltloom.program.formats import EXPONENT_BIAS, FRACTION_BITS

# The steps: unpack, multiply limbs, add pairs, add across, total, normalise, round.
_STAGE_LENGTHS = {
    3: (2, 2, 2, 1),
    4: (2, 2, 2, 1, 0),
    5: (1, 1, 2, 1, 1, 1),
    6: (1, 1, 1, 1, 1, 1, 1),
    7: (1, 1, 1, 1, 1, 1, 1, 0),
}
STAGES = range(min(_STAGE_LENGTHS), max(_STAGE_LENGTHS) + 1)

_PRODUCT_BITS = SIGNIFICAND_BITS + 3
"""The top of the product: a bit that may be zero, the significand, a guard and a sticky bit."""


@block
def multiplier(
    clk: Wire, enable: Wire, a: Wire, b: Wire, result: Wire, flushed: Wire, stages: int
) -> Part:
    """`result` is `a` times `b`, rounded to nearest even, `stages` enabled clocks later.

    It takes new operands on every clock, and holds still while `enable` is low. `flushed` is
    high beside a result that had a subnormal operand, or that underflowed to zero. There is no
    reset, and a NaN's sign and payload are not promised.
    """
    require_stages("a multiplier", stages, STAGES)
    steps = plan_steps(clk, enable, _STAGE_LENGTHS[stages])
    a_traits, b_traits = Traits(), Traits()
    unpacked, multiplied, normalised = Header(), Header(), Header()
    x, y = bits(SIGNIFICAND_BITS), bits(SIGNIFICAND_BITS)
    product, significand = bits(_PRODUCT_BITS), bits(_PRODUCT_BITS)
    return (
        classify(UNREGISTERED, a, a_traits),
        classify(UNREGISTERED, b, b_traits),
        _unpack(steps[0], a, b, a_traits, b_traits, unpacked, x, y),
        _multiply(steps[1:5], x, y, product),
        normalise(steps[5], 1, 1, multiplied, product, normalised, significand),
        round_and_pack(steps[6], normalised, significand, result, flushed),
        carry_header(steps[1:5], unpacked, multiplied),
    )


@block
def _unpack(
    step: Step,
    a: Wire,
    b: Wire,
    a_traits: Traits,
    b_traits: Traits,
    header: Header,
    x: Wire,
    y: Wire,
) -> Part:
    process, enable = step

    @process()
    def logic() -> None:
        if enable:
            zero = a_traits.tiny or b_traits.tiny
            infinite = a_traits.huge or b_traits.huge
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
                + concat(False, b[SIGN:FRACTION_BITS])
                - (EXPONENT_BIAS - 1)
            )
            header.flushed.next = a_traits.subnormal or b_traits.subnormal
            x.next = concat(True, a[FRACTION_BITS:])
            y.next = concat(True, b[FRACTION_BITS:])

    return logic


@block
def _limb_product(step: Step, x: Wire, x_limb: int, y: Wire, y_limb: int, product: Wire) -> Part:
    process, enable = step
    x_low, y_low = x_limb * LIMB_BITS, y_limb * LIMB_BITS
    x_high, y_high = min(x_low + LIMB_BITS, len(x)), min(y_low + LIMB_BITS, len(y))

    @process()
    def logic() -> None:
        if enable:
            product.next = x[x_high:x_low] * y[y_high:y_low]

    return logic


@block
def _multiply(steps: Sequence[Step], x: Wire, y: Wire, product: Wire) -> Part:
    """Four steps. `pij` is limb i of `x` times limb j of `y`, and weighs 2**(18 (i + j)).

    Products two limbs apart do not overlap, so they are joined and need no adder:

        | p22 | p11 | p00 |     diagonal
           | p12 | p01 |        \\ odd    \\
           | p21 | p10 |        /         | across
              | p02 |           \\ even    |
              | p20 |           /        /
    """
    _, (pair_process, pair_enable), (across_process, across_enable), (process, enable) = steps
    p00, p01, p10, p11 = (bits(36) for _ in range(4))
    p02, p20, p12, p21 = (bits(35) for _ in range(4))
    p22 = bits(34)
    odd, even, across = bits(72), bits(36), bits(73)
    joined, diagonal = bits(106), bits(106)

    @pair_process()
    def add_pairs() -> None:
        if pair_enable:
            odd.next = concat(p12, p01) + concat(p21, p10)
            even.next = p02 + p20
            joined.next = concat(p22, p11, p00)

    @across_process()
    def add_across() -> None:
        upper = modbv(0)[56:]
        if across_enable:
            # Starting one bit early keeps this a plain adder. Otherwise Yosys merges it with
            # the one before, into a carry-save tree of twice the size.
            upper[:] = odd[72:17] + concat(modbv(0)[18:], even, False)
            across.next = concat(upper, odd[17:])

    @process()
    def total() -> None:
        upper = modbv(0)[88:]
        if enable:
            upper[:] = diagonal[106:18] + concat(modbv(0)[15:], across)
            product.next = concat(upper[88:33], upper[33:] != 0 or diagonal[18:] != 0)

    limbs = [
        _limb_product(steps[0], x, i, y, j, partial)
        for i, row in enumerate(((p00, p01, p02), (p10, p11, p12), (p20, p21, p22)))
        for j, partial in enumerate(row)
    ]
    return limbs, add_pairs, add_across, total, carry(steps[2:3], joined, diagonal)
