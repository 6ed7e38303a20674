"""Running small circuits in tests."""

import numpy as np

from voltloom.engines.cpu import CpuEngine
from voltloom.flow.cases import load_case
from voltloom.flow.prepare import prepare
from voltloom.model import Case, Circuit, GivenConditions
from voltloom.program.expand import expand
from voltloom.program.ops import LEAVES

UIC = GivenConditions()

MODELS = """
.model sw SW(Ron=10m Roff=1Meg Vt=0.5)
.model dp D(Is=1n N=1.2 Rs=5m)
.model d0 D
"""


def netlist(folder, text):
    """The case of a netlist without a title. Its first card is on line 2."""
    path = folder / "case.cir"
    cards = [line.strip() for line in text.strip().splitlines()]
    path.write_text("\n".join(["title", *cards, MODELS]))
    return load_case(path)


def case_of(*parts, **settings):
    return Case(Circuit(*parts), **settings)


def recorded(prepared):
    """The times from 0, then each probe's values."""
    program = prepared.program
    first = [program.states[ref].initial for ref in program.outputs]
    rows = CpuEngine(program).record(prepared.steps // prepared.every, prepared.every)
    time = np.arange(len(rows) + 1) * prepared.step_s * prepared.every
    return time, *np.vstack([first, rows]).T[: len(prepared.probes)]


def simulate(case, *probes, **options):
    return recorded(prepare(case, probes=probes, **options))


def error(values, expected):
    """The RMS difference over the expected RMS."""
    return np.linalg.norm(values - expected) / np.linalg.norm(expected)


def operations(program):
    return sum(node.op not in LEAVES for node in expand(program).nodes)
