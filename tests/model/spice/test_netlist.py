import pytest

from voltloom.model.components import Resistor
from voltloom.model.spice.formulas import Current, Voltage


def test_subcircuits_nest_and_keep_their_own_names(read):
    case = read(
        ".param r=100 scale=1",
        "Xa in 0 divider PARAMS: r = 2 * r",
        ".subckt divider top bottom r={r} scale=3",
        ".param lower={r*scale}",
        "X1 top mid leg ohms={r}",
        "X2 mid bottom leg ohms={lower}",
        ".subckt leg a b ohms=1",
        "R1 a b {ohms}",
        ".ends leg",
        ".ends",
        "Xb in out divider",
    )
    assert list(case.circuit) == [
        Resistor("Xa.X1.R1", "in", "Xa.mid", 200),
        Resistor("Xa.X2.R1", "Xa.mid", "0", 600),
        Resistor("Xb.X1.R1", "in", "Xb.mid", 100),
        Resistor("Xb.X2.R1", "Xb.mid", "out", 300),
    ]


def test_a_model_belongs_to_its_subcircuit_and_sees_its_parameters(parts):
    found = parts(
        ".model sw SW(Ron=1)",
        ".subckt outer a on=2",
        ".model sw SW(Ron={on})",
        "S1 a 0 a 0 sw",
        "X1 a inner",
        ".ends",
        ".subckt inner a",
        "S1 a 0 a 0 sw",
        ".ends",
        "X1 a outer on=3",
    )
    assert [found[name].model.on_ohms for name in ("X1.S1", "X1.X1.S1")] == [3, 1]


@pytest.mark.parametrize(
    ("card", "times", "uic"),
    [
        (".tran 1u 2m", (1e-6, 2e-3, 0, None), False),
        (".TRAN 1us 2ms 1ms 10ns UIC", (1e-6, 2e-3, 1e-3, 1e-8), True),
        (".tran 0 2m 0 5u", (5e-6, 2e-3, 0, 5e-6), False),
        (".tran {2*1} uic", (2e-3, 2, 0, None), True),
        ("* none", (None, None, 0, None), False),
    ],
)
def test_times(read, card, times, uic):
    case = read("R1 a 0 1", card)
    assert (case.step_s, case.stop_s, case.start_s, case.max_step_s) == times
    assert case.uic == uic


def test_initial_conditions(read):
    case = read("L1 a b 1", ".ic V(a)=1, v( b ) = {2 * 3} I(l1)=4", ".tran 1 2 uic")
    assert case.node_voltages == {"a": 1, "b": 6}
    assert next(iter(case.circuit)).ic == 4


def test_an_initial_condition_that_is_not_used_is_reported(read, caplog):
    read("C1 a 0 1 ic=2", ".tran 1 2 uic")
    assert not caplog.text
    read("C1 a 0 1 ic=2", ".tran 1 2")
    assert "test.cir:2: warning: ic=" in caplog.text


def test_probes_keep_their_order_and_spelling(read):
    case = read(
        "R1 a b 1",
        ".print tran format=csv time V(A), v(a, b)",
        ".print ac vdb(a)",
        ".plot tran v(a) I(R1) (0, 5)",
        ".save b r1#branch all",
        ".probe {v(a) * 2} P(R1) v(R1)",
    )
    expected = ("V(A)", "v(a, b)", "I(R1)", "v(b)", "r1#branch", "{v(a) * 2}", "P(R1)", "v(R1)")
    assert case.probes == expected
    assert list(case.named_probes) == list(expected[4:])
    assert case.named_probes["r1#branch"] == Current("r1")
    assert case.named_probes["v(R1)"] == Voltage("a", "b")
    assert case.places["I(R1)"].line == 5


@pytest.mark.parametrize(
    ("lines", "line", "cause"),
    [
        (["X1 a b absent"], 3, "no .subckt named absent"),
        (["X1 a b c s", ".subckt s a b", ".ends"], 3, "has 2 ports, not 3"),
        (["X1 a s ohm=1", ".subckt s a ohms=2", ".ends"], 3, "did you mean 'ohms'"),
        (["X1 a s", "x1 a s", ".subckt s a", ".ends"], 4, "already used"),
        (["X1 a s", ".subckt s a", "X1 a t", ".ends", ".subckt t a", "X1 a s", ".ends"], 8, "self"),
        ([".subckt s a"], 3, "has no .ends"),
        ([".ends"], 3, "no .subckt is open"),
        (["D1 a 0 d", ".model d D", ".model d D(N=2)"], 5, "defined differently"),
        (["r0 a 0 2"], 3, "already used"),
        ([".tran 1u 1m", ".tran 1u 2m"], 4, "different transient"),
        ([".tran 1m 1u"], 3, "longer than the run"),
        ([".tran 1u 1,5m"], 3, "decimal point"),
        ([".tran 1m startup"], 3, "startup"),
        ([".trans 1u 1m"], 3, "did you mean '.tran'"),
        ([".step param r 1 2 1"], 3, "--set"),
        ([".if (1)"], 3, "not supported"),
        ([".ic a=1"], 3, "expected v(NODE)=VALUE"),
        ([".ic i(R0)=1", ".tran 1 2 uic"], 3, "no inductor"),
    ],
)
def test_refusals(refusal, lines, line, cause):
    found_line, found_cause = refusal("R0 a 0 1", *lines)
    assert found_line == line
    assert cause in found_cause


@pytest.mark.parametrize(("levels", "copies", "cause"), [(12, 10, "100,000"), (600, 1, "deep")])
def test_expansion_is_limited(refusal, levels, copies, cause):
    lines = ["X1 a s0", f".subckt s{levels} a", "R1 a 0 1", ".ends"]
    for level in range(levels):
        calls = [f"X{copy} a s{level + 1}" for copy in range(copies)]
        lines += [f".subckt s{level} a", *calls, ".ends"]
    assert cause in refusal(*lines)[1]
