from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_programs import random_program

from voltloom.engines.reference import ReferenceEngine
from voltloom.program import (
    DEFAULT_TARGET,
    Builder,
    Op,
    dot,
    expand,
    gate,
    maximum,
    optimise,
    seldom,
    total,
    unless,
)
from voltloom.program.ops import OPERATOR_KIND, OperatorKind


def program_of(formula):
    step = Builder()
    step.output("y", formula(*(step.input(name, 1.5 + n) for n, name in enumerate("abcd"))))
    return step.build()


def operations(program):
    return Counter(node.op.name for node in program.nodes if node.operands)


def after_a_step(program):
    engine = ReferenceEngine(program)
    engine.step()
    saved = engine.save()
    return np.concatenate([saved.states, *saved.memories])


def critical_path(program, target=DEFAULT_TARGET):
    arrivals = []
    for op, operands, _ in expand(program).nodes:
        latency = target.pool(OPERATOR_KIND[op]).latency if operands else 0
        arrivals.append(latency + max((arrivals[each] for each in operands), default=0))
    return max(arrivals)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (lambda a, b, c, d: (a * 0.0 + 2.0) * 3.0 - 6.0 + b * 1.0, {}),
        (lambda a, b, c, d: a * b - b * a + c, {}),
        (lambda a, b, c, d: gate(a, b * 0.0) + unless(c, d - d) + maximum(a, a) * 0.0, {}),
        (lambda a, b, c, d: a + -b, {"SUBTRACT": 1}),
        (lambda a, b, c, d: a - b * -1.0, {"ADD": 1}),
        (lambda a, b, c, d: -(a - b), {"SUBTRACT": 1}),
        (lambda a, b, c, d: -(a * 3.0), {"MULTIPLY": 1}),
        (lambda a, b, c, d: -a * -b, {"MULTIPLY": 1}),
        (lambda a, b, c, d: abs(-abs(a)), {"ABSOLUTE": 1}),
        (lambda a, b, c, d: c + -a * b / d, {"MULTIPLY": 1, "DIVIDE": 1, "SUBTRACT": 1}),
        (lambda a, b, c, d: total([-a, -b, c, -d]), {"ADD": 1, "SUBTRACT": 2}),
        (lambda a, b, c, d: total([1.0, a, total([2.0, b]), -3.0]), {"ADD": 1}),
        (lambda a, b, c, d: a / 4.0, {"MULTIPLY": 1}),
        (lambda a, b, c, d: dot([2.0, 3.0, a], [b, c, d]), {"DOT": 1}),
        (lambda a, b, c, d: dot([0.0, 1.0, -1.0], [b, c, d]), {"SUBTRACT": 1}),
        (lambda a, b, c, d: seldom(seldom(a)), {"SELDOM": 1}),
    ],
)
def test_what_is_left(formula, expected):
    program = program_of(formula)
    optimised = optimise(program)
    assert operations(optimised) == expected
    assert after_a_step(optimised) == after_a_step(program)


def test_a_division_by_zero_stays_one():
    assert operations(optimise(program_of(lambda a, *_: a / 0.0))) == {"DIVIDE": 1}


def test_the_latest_term_is_added_last():
    program = program_of(lambda a, b, c, d: total([a / b, a * b, b, c, d]))
    for slow in OperatorKind.DIVIDE, OperatorKind.MULTIPLY:
        pools = (p._replace(latency=90) if p.kind is slow else p for p in DEFAULT_TARGET.pools)
        target = replace(DEFAULT_TARGET, pools=tuple(pools))
        latest = max(pool.latency for pool in target.pools)
        add = target.pool(OperatorKind.ADD).latency
        assert critical_path(optimise(program, target), target) == latest + add


def test_terms_that_seldom_change_are_summed_together():
    program = optimise(program_of(lambda a, b, c, d: total([seldom(a), b, c, seldom(d)])))
    kinds = [[program.nodes[each].op for each in node.operands] for node in program.nodes]
    assert [Op.SELDOM, Op.SELDOM] in kinds


def test_a_long_chain_needs_no_recursion():
    step = Builder()
    x = chain = step.input("x", 1.0)
    for n in range(5000):
        chain = total([chain, -x * (n + 2.0)])
    step.output("y", chain)
    assert critical_path(optimise(step.build())) < 150


@pytest.mark.parametrize("seed", range(30))
def test_random_programs_keep_their_meaning(seed):
    program = random_program(seed, size=150)
    optimised = optimise(program)
    assert optimised == optimise(random_program(seed, size=150))
    assert [state[:2] for state in optimised.states] == [state[:2] for state in program.states]
    assert replace(optimised, nodes=program.nodes, states=program.states) == program
    assert operations(expand(optimised)).total() <= operations(expand(program)).total()
    np.testing.assert_allclose(after_a_step(optimised), after_a_step(program), atol=1e-10)


EXACT = [Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.NEGATE, Op.ABSOLUTE, Op.GATE, Op.UNLESS, Op.MINIMUM]
RECIPE = st.tuples(st.sampled_from(EXACT), st.integers(1, 7), st.integers(1, 7))


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.lists(RECIPE, min_size=1, max_size=12))
def test_signs_and_identities_change_no_bit(recipes):
    step = Builder()
    a, b = step.input("a", 0.7), step.input("b", -0.9)
    values = [0.0, 1.0, -1.0, 0.3, a, -b, -a]
    for op, first, second in recipes:
        count = 1 if op in (Op.NEGATE, Op.ABSOLUTE) else 2
        values.append(step.apply(op, *[values[-first], values[-second]][:count]))
    step.output("last", values[-1])
    step.output("other", values[-3])
    program = step.build()
    assert after_a_step(optimise(program)).tobytes() == after_a_step(program).tobytes()


def test_expand_leaves_scalars_only():
    program = program_of(lambda a, b, c, d: total([a, b, dot([a, b, c], [b, c, d])]))
    assert operations(expand(program)) == {"MULTIPLY": 3, "ADD": 4}
