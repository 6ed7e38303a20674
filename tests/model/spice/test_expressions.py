import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voltloom.flow.cases import load_case
from voltloom.program.errors import InputError


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + 2*3 - 4/8", 6.5),
        ("8/4/2 - 1 - 1", -1),
        ("2k*3m + 1e-1meg", 100006),
        ("-2^2", -4),
        ("2^3^2", 64),
        ("2**-1", 0.5),
        ("(-2)**3", -8),
        ("pow(-4, 0.5)", 2),
        ("pwr(-4, 0.5)", -2),
        ("-7 % 4", -3),
        ("1 < 2 == 1", 1),
        ("(2 >= 2) + (2 > 2) + 2*(1 != 2) + 4*(2 <= 1)", 3),
        ("1 || 0 && 0", 1),
        ("!3 + 2*!0 + (2 && 5)", 3),
        ("0 ? 1/0 : 1 ? 5 : 6", 5),
        ("{1 + 1}*'2 + 1'", 6),
        ("log(exp(2)) + log10(1k)", 5),
        ("SQRT(16) + Sin(PI/2)", 5),
        ("int(-2.7) + floor(-2.7) + ceil(2.2)", -2),
        ("nint(2.5) + 10*round(2.5)", 32),
        ("u(0) + u(3) + uramp(-1) + sgn(-4)", 0.5),
        ("limit(7, 5, 1) + min(3, 1, 2) + max(1, 2)", 8),
        ("table(1.5, 0,0, 1,10, 2,30) + table(9, 0,0, 1,1)", 21),
        ("pwl(3, 0,0, 1,10, 2,30) + pwl(-1, 0,0, 1,10)", 40),
    ],
)
def test_values(parts, text, value):
    assert parts(f".param x = {text}", "V1 a 0 {x}")["V1"].volts == pytest.approx(value)


def test_parameters_may_come_in_any_order_and_form(parts):
    lines = ["R1 a 0 total", ".param total = A + b, a={2*b} b='c'", ".param c=1", ".PARAM c 5"]
    assert parts(*lines)["R1"].ohms == 15


def test_functions(parts):
    lines = [
        ".func par(a, b) {a*b/(a + b)}",
        ".param half(a)='par(a, a)'",
        ".param a=9",
        "R1 a 0 half(6)",
    ]
    assert parts(*lines)["R1"].ohms == 3


def test_a_long_chain_of_parameters_does_not_count_as_nesting(parts):
    chain = [f".param p{n + 1}={{p{n}+1}}" for n in range(400)]
    assert parts(".param p0=0", *chain, "R1 a 0 p400")["R1"].ohms == 400


def test_an_unused_parameter_may_be_beyond_the_reader(parts):
    assert parts(".param spread={agauss(0, 1, 3)}", "R1 a 0 1")["R1"].ohms == 1


def test_overrides_reach_what_depends_on_them(parts):
    assert parts(".param r=1 twice={2*r}", "R1 a 0 {twice}", R="4k7")["R1"].ohms == 9400
    with pytest.raises(InputError, match=r"no \.param named lod; did you mean 'load'"):
        parts(".param load=1", "R1 a 0 {load}", lod=2)
    with pytest.raises(InputError, match=r"--set load=1,5: .* decimal point"):
        parts(".param load=1", "R1 a 0 1", load="1,5")


def test_a_behavioural_source_reads_the_instance_that_it_is_in(parts):
    class Now:
        time = 0.25

        def v(self, node, reference):
            return {("out", "X1.inner"): 3.0, ("/In+", "0"): 5.0}[node, reference]

        def i(self, element):
            return {"X1.Vs": 7.0}[element]

    found = parts(
        ".global /in+",
        ".subckt law p k=1",
        "B1 p 0 I = k*V(p, inner) * v(/In+) + i(Vs)*sin(2*pi*time)",
        ".ends",
        "X1 out law k=2",
    )
    assert math.isclose(found["X1.B1"].amperes(Now()), 37)


@pytest.mark.parametrize(
    ("lines", "line", "cause"),
    [
        (["R1 a 0 {1 +}"], 2, "cannot read the expression"),
        (["R1 a 0 {(1}"], 2, "cannot read the expression"),
        (["R1 a 0 {1/0}"], 2, "infinite"),
        (["R1 a 0 {sqrt(-1)}"], 2, "undefined"),
        (["R1 a 0 {sqr(1, 2)}"], 2, "given 2 arguments"),
        (["R1 a 0 {sqtr(1)}"], 2, "did you mean 'sq"),
        (["R1 a 0 {lod}", ".param load=1"], 2, "did you mean 'load'"),
        (["R1 a 0 {x}", ".param x=2,5"], 3, "decimal point"),
        (["R1 a 0 {x}", ".param x={y} y={x}"], 3, "in terms of itself"),
        (["R1 a 0 {f(1)}", ".func f(x) {f(x)}"], 3, "nested more than"),
        (["R1 a 0 {" + "-" * 5000 + "1}"], 2, "nested more than"),
        (["B1 a 0 V=table(v(b), 1,0, 0,1)"], 2, "must increase"),
        (["B1 a 0 V=ddt(v(b))"], 2, "ddt() is not supported"),
        (["K1 L1 L2 {v(a)}"], 2, "varies during the run"),
    ],
)
def test_refusals(refusal, lines, line, cause):
    found_line, found_cause = refusal(*lines)
    assert found_line == line
    assert cause in found_cause


@pytest.mark.parametrize(
    "definition", [".func f{n}(x) {{f{m}(x)*f{m}(x)}}", ".param p{n}=p{m}*p{m}"]
)
def test_expressions_that_double_are_stopped(refusal, definition):
    doubling = [definition.format(n=n + 1, m=n) for n in range(30)]
    use = "B1 a 0 V=f30(v(b))" if "func" in definition else "B1 a 0 V=p30"
    assert "operations" in refusal(".func f0(x) {x}", ".param p0=v(b)", *doubling, use)[1]


PIECES = [*"(){}'\"=,+-*/^?: \n", "1", "0", "2k", "a", "v(a)", "time", "sin", "pwl", "poly(1)", "m"]
OPENINGS = [
    *(f"{letter}1 a 0 " for letter in "RLCKVIEFGHBSWDTX"),
    *(f".{word} " for word in ("param", "func", "model", "subckt", "ic", "tran", "print", "temp")),
    "B1 a 0 V=",
    "D1 a 0 m\n.model m D ",
]


@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(OPENINGS), st.lists(st.sampled_from(PIECES), max_size=10))
def test_any_card_is_read_or_refused_with_its_place(tmp_path_factory, opening, pieces):
    path = tmp_path_factory.getbasetemp() / "fuzz.cir"
    path.write_text(f"Title\nR0 a 0 1\n{opening}{''.join(pieces)}\n")
    try:
        load_case(path)
    except InputError as error:
        assert error.place.line >= 3
