"""The operators' generated Verilog against SoftFloat, and their cost on an ECP5."""

import numpy as np
import pytest
from myhdl import StopSimulation, block, delay, instance
from operator_bench import DESIGNS, Bench, Unit, ecp5_area, export, run_tool
from operator_vectors import (
    CORNERS,
    SMALLEST_NORMAL,
    corner_vectors,
    is_nan,
    is_subnormal,
    mismatches,
    random_vectors,
)

from voltloom.hdl import divider
from voltloom.hdl.wires import bit, bits, word
from voltloom.program.formats import from_word, to_word
from voltloom.program.ops import UNARY, Op, evaluate
from voltloom.sched.isa import AdderMode

PRESETS = [Unit("adder", 5), Unit("multiplier", 4), Unit("divider", 30)]
SHALLOWEST = [Unit("adder", 3), Unit("multiplier", 3), Unit("divider", 8)]
DEPTHS = [
    *(Unit("adder", stages) for stages in range(3, 9)),
    *(Unit("multiplier", stages) for stages in range(3, 8)),
    *(Unit("divider", stages) for stages in (8, 11, 18, 19, 20, 30, 58)),
]
UNARY_MODES = [AdderMode.COPY, *(AdderMode[op.name] for op in UNARY if op is not Op.SELDOM)]


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    return tmp_path_factory.mktemp("verilog")


@pytest.fixture(scope="module")
def verilator(sources, tmp_path_factory):
    files = {unit: export(unit, sources) for unit in PRESETS + SHALLOWEST}
    return Bench("verilator", files, tmp_path_factory.mktemp("verilator"))


@pytest.fixture
def icarus(sources, tmp_path):
    def compute(unit, vectors, **options):
        bench = Bench("icarus", {unit: export(unit, sources)}, tmp_path)
        return bench.compute(unit, vectors, **options)

    return compute


@pytest.mark.parametrize("unit", PRESETS + SHALLOWEST, ids=str)
def test_verilator_equals_softfloat(verilator, unit):
    vectors = corner_vectors(unit.operator) + random_vectors(unit.operator, 30_000, unit.stages)
    assert mismatches(unit.operator, vectors, verilator.compute(unit, vectors))[:5] == []


@pytest.mark.parametrize("unit", DEPTHS, ids=str)
def test_icarus_equals_softfloat_at_every_depth(icarus, unit):
    vectors = random_vectors(unit.operator, 2_000, seed=100 + unit.stages)
    assert mismatches(unit.operator, vectors, icarus(unit, vectors))[:5] == []


@pytest.mark.parametrize("unit", PRESETS + SHALLOWEST, ids=str)
def test_operands_that_have_been_zero_since_power_up(icarus, unit):
    vectors = [(0, 0, 0), (0, 0, to_word(3.0))]
    assert mismatches(unit.operator, vectors, icarus(unit, vectors, stall_chance=0)) == []


@pytest.mark.parametrize("mode", UNARY_MODES, ids=lambda mode: mode.name)
def test_unary_modes_ignore_an_unknown_b(icarus, mode):
    operands = CORNERS + [a for _, a, _ in random_vectors("adder", 300, seed=1)]
    outputs = icarus(Unit("adder", 5), [(mode, a, None) for a in operands])
    assert mismatches("adder", [(mode, a, 0) for a in operands], outputs)[:5] == []


@pytest.mark.parametrize("unit", PRESETS, ids=str)
def test_bits_are_the_programs_unless_flushed(verilator, unit):
    vectors = corner_vectors(unit.operator) + random_vectors(unit.operator, 5_000, seed=2)
    for (mode, a, b), (result, flushed) in zip(
        vectors, verilator.compute(unit, vectors), strict=True
    ):
        wanted = _in_software(unit.operator, AdderMode(mode), a, b)
        assert result == wanted or flushed or (is_nan(result) and is_nan(wanted))
        if flushed:
            assert is_subnormal(a) or is_subnormal(b) or abs(from_word(wanted)) < 2.0**-1022


def _in_software(operator, mode, a, b):
    x, y = from_word(a), from_word(b)
    if operator != "adder":
        return to_word(evaluate(Op.MULTIPLY if operator == "multiplier" else Op.DIVIDE, x, y))
    if mode is AdderMode.COPY:
        return a
    if mode is AdderMode.SUBTRACT_REVERSED:
        return to_word(evaluate(Op.SUBTRACT, y, x))
    op = Op[mode.name]
    return to_word(evaluate(op, x) if op in UNARY else evaluate(op, x, y))


def test_the_edge_of_the_normal_range_is_ieees(icarus):
    below_one, below_two = to_word(1.0) - 1, 2 * SMALLEST_NORMAL - 1
    products = [(0, SMALLEST_NORMAL, below_one), (0, SMALLEST_NORMAL, below_one - 1)]
    quotients = [(0, below_two, to_word(2.0)), (0, below_two - 1, to_word(2.0))]
    kept_then_flushed = [(SMALLEST_NORMAL, False), (0, True)]
    assert icarus(Unit("multiplier", 4), products) == kept_then_flushed
    assert icarus(Unit("divider", 30), quotients) == kept_then_flushed


def test_the_dividers_digits_are_close_enough_for_every_divisor():
    """Bounds the remainder over each range of divisors that shares a reciprocal."""
    starts, slopes = (np.array(column)[:, None] for column in divider.reciprocal_table())
    drops = slopes * np.arange(1 << divider.OFFSET_BITS) >> divider.OFFSET_BITS
    assert starts.max() < 1 << 18 and slopes.max() < 1 << divider.OFFSET_BITS
    reciprocal = (starts - drops).ravel() / 2.0**18
    edges = np.linspace(1, 2, len(reciprocal) + 1)
    lowest, highest = edges[:-1], edges[1:]
    assert (reciprocal * highest <= 1).all()  # so no digit is too high

    remainder = 2.0  # in the divisor's units, as an upper bound
    for advance in divider.DIGIT_BITS:
        unseen = 2.0**-16  # the estimate takes 18 bits of a remainder below 4
        missed = remainder * (1 - reciprocal * lowest) + unseen
        remainder = missed * 2**advance + highest
        assert (remainder < 4).all()  # so it fits its register
    assert (remainder < 2 * lowest).all()  # so one correction is enough


@pytest.mark.parametrize("unit", SHALLOWEST, ids=str)
def test_myhdls_own_simulation_agrees(unit):
    vectors = random_vectors(unit.operator, 300, seed=3)
    clk, enable, mode, a, b, result, flushed = bit(), bit(), bits(4), word(), word(), word(), bit()
    inputs = (mode, a, b) if unit.operator == "adder" else (a, b)
    outputs = []

    @block
    def bench():
        @instance
        def drive():
            enable.next = True
            for vector in vectors + [(0, 0, 0)] * (unit.stages - 1):
                mode.next, a.next, b.next = map(int, vector)
                for level in (False, True):
                    clk.next = level
                    yield delay(1)
                outputs.append((int(result), bool(flushed)))
            raise StopSimulation

        return drive, DESIGNS[unit.operator](clk, enable, *inputs, result, flushed, unit.stages)

    bench().run_sim(quiet=True)
    assert mismatches(unit.operator, vectors, outputs[unit.stages - 1 :])[:5] == []


@pytest.mark.parametrize("unit", DEPTHS, ids=str)
def test_verilog_passes_lint(sources, unit):
    warnings = ("-Wall", "-Wno-UNUSEDSIGNAL", "-Wno-PROCASSINIT")
    assert "%Warning" not in run_tool(
        "verilator", "--lint-only", *warnings, export(unit, sources), folder=sources
    )


@pytest.mark.parametrize(
    ("unit", "luts", "multipliers"),
    list(zip(PRESETS, (1400, 550, 1400), (0, 9, 17), strict=True)),
    ids=str,
)
def test_area_on_an_ecp5(sources, unit, luts, multipliers):
    area = ecp5_area(export(unit, sources))
    assert area.luts <= luts
    assert (area.multipliers, area.block_rams) == (multipliers, 0)


@pytest.mark.parametrize(
    ("operator", "stages"),
    [
        *(("adder", 2), ("adder", 9), ("adder", 5.0)),
        *(("multiplier", 2), ("multiplier", 8), ("divider", 7), ("divider", 59)),
    ],
)
def test_a_bad_depth_is_refused_with_its_value(tmp_path, operator, stages):
    with pytest.raises(ValueError, match=f"{operator} has .* stages, not {stages}"):
        export(Unit(operator, stages), tmp_path)
