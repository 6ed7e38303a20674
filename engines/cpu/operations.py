"""Each operation as LLVM IR, for one lane or several.

No instruction carries a fast-math flag, so LLVM neither fuses nor re-associates anything.
"""

from functools import cache

from voltloom.program.formats import EXPONENT_MASK, FRACTION_BITS, SMALLEST, to_word
from voltloom.program.ops import Op


def literal(value: float) -> str:
    return f"0x{to_word(value):016X}"


def vector(kind: str, width: int) -> str:
    """The type of so many lanes of a scalar type."""
    return kind if width == 1 else f"<{width} x {kind}>"


def splat(kind: str, value: object, width: int) -> str:
    return str(value) if width == 1 else f"splat ({kind} {value})"


def intrinsic(name: str, width: int) -> str:
    """A function of floats. LLVM declares its own when it meets them."""
    return f"{vector('double', width)} @llvm.{name}.{'' if width == 1 else f'v{width}'}f64"


@cache
def templates(width: int) -> dict[Op, str]:
    """In each, `{r}` names the result, and `{a}` and `{b}` the operands.

    For READ and WRITE, `{r}.at` is the word's address.
    """
    floats, words, flags = (vector(kind, width) for kind in ("double", "i64", "i1"))
    zero, one, smallest = (splat("double", literal(x), width) for x in (0.0, 1.0, SMALLEST))
    shift, mask = splat("i64", FRACTION_BITS, width), splat("i64", EXPONENT_MASK, width)
    bias = splat("i64", to_word(2.0**FRACTION_BITS), width)

    def plain(instruction: str) -> str:
        return f"{{r}} = {instruction} {floats} {{a}}, {{b}}"

    def choice(test: str, yes: str, no: str, compared: str = "{a}, {b}") -> str:
        picked = f"{{r}} = select {flags} {{r}}.c, {floats} {yes}, {floats} {no}"
        return f"{{r}}.c = fcmp {test} {floats} {compared}\n{picked}"

    def on_bits(*steps: tuple[str, str]) -> str:
        lines = [f"{{r}}.0 = bitcast {floats} {{a}} to {words}"]
        for n, (instruction, operand) in enumerate(steps):
            lines.append(f"{{r}}.{n + 1} = {instruction} {words} {{r}}.{n}, {operand}")
        return "\n".join([*lines, f"{{r}} = bitcast {words} {{r}}.{len(steps)} to {floats}"])

    size = f"{{r}}.size = call {intrinsic('fabs', width)}({floats} {{b}})"
    flushed = choice("olt", zero, "{b}", f"{{r}}.size, {smallest}")
    return {
        Op.ADD: plain("fadd"),
        Op.SUBTRACT: plain("fsub"),
        Op.MULTIPLY: plain("fmul"),
        Op.DIVIDE: plain("fdiv"),
        Op.LESS: choice("olt", one, zero),
        Op.LESS_EQUAL: choice("ole", one, zero),
        Op.EQUAL: choice("oeq", one, zero),
        Op.MINIMUM: choice("olt", "{a}", "{b}"),
        Op.MAXIMUM: choice("ogt", "{a}", "{b}"),
        Op.GATE: choice("une", "{a}", zero, f"{{b}}, {zero}"),
        Op.UNLESS: choice("oeq", "{a}", zero, f"{{b}}, {zero}"),
        Op.FLOOR: f"{{r}} = call {intrinsic('floor', width)}({floats} {{a}})",
        Op.NEGATE: f"{{r}} = fneg {floats} {{a}}",
        Op.ABSOLUTE: f"{{r}} = call {intrinsic('fabs', width)}({floats} {{a}})",
        Op.SELDOM: f"{{r}} = bitcast {floats} {{a}} to {floats}",
        Op.EXPONENT: on_bits(("lshr", shift), ("and", mask), ("or", bias)),
        Op.POWER: on_bits(("and", mask), ("shl", shift)),
        Op.READ: f"{{r}} = load {floats}, ptr {{r}}.at",
        Op.WRITE: f"{size}\n{flushed}\nstore {floats} {{r}}, ptr {{r}}.at",
    }


ADDRESS = """\
{r}.bits = bitcast double {a} to i64
{r}.index = and i64 {r}.bits, {mask}
{r}.word = add i64 {r}.index, {offset}
{r}.at = getelementptr double, ptr %work, i64 {r}.word"""
"""The word that `{a}` addresses in the memory at `{offset}`."""
