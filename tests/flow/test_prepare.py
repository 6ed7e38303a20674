"""Times, probes and refusals."""

import pytest
from simulation import case_of, netlist, recorded

from voltloom.flow.prepare import prepare
from voltloom.model import Case
from voltloom.model.components import Resistor, VoltageSource
from voltloom.program.builder import Builder
from voltloom.program.errors import InputError

RC = "V1 In 0 10\nR1 in Out 1k\nC1 out 0 1u\n"
BRIDGE = """
    V1 a 0 SIN(0 100 50)
    D1 a p dp
    D2 0 p dp
    D3 n a dp
    D4 n 0 dp
    C1 p n 100u
    R1 p n 100
    .tran 20u 40m
"""


def test_probes_keep_their_spelling_and_default_to_every_node(tmp_path):
    case = netlist(tmp_path, RC + ".tran 1u 1m")
    assert prepare(case).program.output_names == ("v(In)", "v(Out)")
    asked = ("I(r1)", "V( in , OUT )", "v(0)")
    assert prepare(case, probes=asked).program.output_names == asked


def test_the_last_row_is_at_the_stop_time_or_just_before(tmp_path):
    case = netlist(tmp_path, RC + ".tran 10u 83.3m")
    assert prepare(case, fixed_step=True).steps == 8330
    assert prepare(case, step_s=3e-6, stop_s=20e-6).steps == 6


def test_a_maximum_step_divides_the_rows_unless_the_step_is_fixed(tmp_path):
    case = netlist(tmp_path, RC + ".tran 10u 1m 0 2.5u")
    prepared = prepare(case)
    assert (prepared.every, prepared.steps, prepared.step_s) == (4, 400, 2.5e-6)
    assert prepare(case, fixed_step=True).every == prepare(case, step_s=1e-5).every == 1


def test_the_bits_depend_on_neither_the_probes_nor_an_earlier_stop(tmp_path):
    case = netlist(tmp_path, BRIDGE)
    assert prepare(case).program == prepare(case).program
    _, whole = recorded(prepare(case, probes=["v(p,n)"]))
    _, _, short = recorded(prepare(case, probes=["i(D1)", "v(p,n)"], stop_s=5e-3))
    assert short.tobytes() == whole[: len(short)].tobytes()


def test_a_hand_written_program_is_a_case_too():
    step = Builder()
    count = step.state("count")
    count.next = count + 1.0
    step.output("twice", 2.0 * count.next)
    case = Case(step.build(), step_s=1.0, stop_s=3.0)
    assert recorded(prepare(case))[1].tolist() == [0, 2, 4, 6]
    assert recorded(prepare(case, probes=["count"]))[1].tolist() == [0, 1, 2, 3]
    with pytest.raises(InputError, match="did you mean 'count'"):
        prepare(case, probes=["cuont"])


REFUSED = {
    "unknown node": (RC + ".print tran v(otu)", 5, "no node named otu; did you mean 'Out'"),
    "unknown element": (RC + ".print tran i(R11)", 5, "named R11 .*did you mean 'R1'"),
    "unknown initial node": (RC + ".ic v(uot)=1", 5, "no node named uot"),
    "formula's node": (RC + "B1 x 0 V=v(nowhere)", 5, "B1: there is no node named nowhere"),
    "parallel sources": (RC + "V2 in 0 12", 5, "loop of voltage sources or shorts: V1, V2"),
    "longer loop": (RC + "V2 in x 1\nE1 x 0 out 0 2", 6, "loop of voltage .*: V1, V2, E1"),
    "inductor loop": (RC + "L1 in 0 1m", 5, "no operating point: V1, L1; .* use uic"),
    "cut-set": (RC + "I1 out x 1\nI2 x 0 2", 6, r"only current sources \(I1, I2\) join node x"),
    "floating part": (RC + "R2 x y 1k", 5, "no path to ground from nodes x, y"),
    "floating control": (RC + "S1 out 0 g 0 sw", 5, "no path to ground from node g"),
    "no ground": ("V1 a b 1\nR1 a b 1", 2, "no ground"),
    "charging for ever": (RC + "I1 0 x 1m\nC2 x 0 1u", 5, "feeds node x, with no DC path"),
    "singular": ("I1 0 a 1\nR1 a 0 1\nR2 a 0 -1", 2, "singular at node a"),
    "infinite formula": (RC + "B1 x 0 V=exp(v(in)*100)", 5, "B1 is inf at the start"),
    "no solution": ("I1 0 a 1\nB1 a 0 I=-v(a)*v(a)", 3, "no solution was found for B1"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_faulty_circuit_is_refused_with_line_and_cause(tmp_path, name):
    cards, line, cause = REFUSED[name]
    with pytest.raises(InputError, match=rf"case\.cir:{line}: .*{cause}"):
        prepare(netlist(tmp_path, cards + "\n.tran 1u 1m"))


def test_an_inductor_loop_runs_from_given_conditions(tmp_path):
    case = netlist(tmp_path, "V1 a 0 10\nL1 a 0 1m\n.tran 1u 1m uic")
    assert recorded(prepare(case, probes=["i(L1)"]))[1][-1] == pytest.approx(10)


def test_a_line_shorter_than_the_step_is_refused_only_if_the_step_is_fixed(tmp_path):
    case = netlist(tmp_path, RC + "T1 out 0 far 0 Z0=50 TD=0.3u\nR2 far 0 50\n.tran 1u 10u")
    assert prepare(case).step_s < 0.3e-6
    with pytest.raises(InputError, match=r"case\.cir:5: .*shorter than a step"):
        prepare(case, fixed_step=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"stop_s": 1.0}, "no step; give one with --step"),
        ({"step_s": 1.0}, "no stop time; give one with --stop"),
        ({"step_s": 0.0, "stop_s": 1.0}, "the step must be positive"),
        ({"step_s": 2.0, "stop_s": 1.0}, "is longer than the run"),
        ({"step_s": 1.0, "stop_s": 1.0, "probes": ["a"]}, r"did you mean 'v\(a\)'"),
        ({"step_s": 1.0, "stop_s": 1.0, "probes": ["v(a,0,0)"]}, "one node, or between two"),
    ],
)
def test_bad_options_are_refused(options, cause):
    case = case_of(VoltageSource("V1", "a", "0", 1.0), Resistor("R1", "a", "0", 1.0))
    with pytest.raises(InputError, match=cause):
        prepare(case, **options)
