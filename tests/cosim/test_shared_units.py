"""Machines with many alike units, which Verilator compiles once for each kind."""

from machines import changed, operator

from voltloom import schedule
from voltloom.cosim import build
from voltloom.cosim.regression import compare
from voltloom.cosim.simulation import Simulation
from voltloom.hdl import core
from voltloom.program import Builder

ADDER = {
    "banks": 1,
    "stations": [["bank0"]],
    "operators": [operator("add0", "bank0 add0", "bank0 add0", "bank0")],
}
MACHINE = changed(
    "tiny", units=[ADDER | {"count": 4}, ADDER | {"banks": 2, "stations": [["bank0", "bank1"]]}]
)


def counters():
    step = Builder()
    states = [step.state(f"x{n}", n + 0.5, output=True) for n in range(96)]
    for state, neighbour in zip(states, [*states[1:], states[0]], strict=True):
        state.next = state + neighbour
    return step.build()


def test_units_that_share_their_code_keep_their_own_values(monkeypatch):
    """Icarus runs the rewritten Verilog here, in a tenth of the time that Verilator would take."""
    files = core.verilog(MACHINE)
    shared = build._with_shared_units(files | {"top.vlt": ""})
    assert shared.pop("top.vlt").count("hier_block") == len(MACHINE.units)
    for name in shared.keys() - {"voltloom_core.v"}:
        assert "parameter" not in shared[name]  # each value of one would be compiled apart

    monkeypatch.setattr(core, "verilog", lambda machine: files | shared)
    result = schedule(counters(), MACHINE)
    assert {issue.operator for issue in result.issues} == {f"u{n}_add0" for n in range(5)}
    with Simulation(build.Model(MACHINE, "icarus")) as simulation:
        found = compare(simulation, result.program, result.image, steps=2)
    assert (found.mismatch, found.cycles_per_step) == (None, result.cycles)
