from dataclasses import dataclass

import numpy as np
import pytest
from simulation import case_of, simulate

from voltloom.model.changes import Change
from voltloom.model.components import Inductor, Resistor, TwoTerminal, VoltageSource
from voltloom.program.errors import InputError
from voltloom.program.functions import less


@dataclass(frozen=True)
class Fuse(TwoTerminal):
    melting_a2s: float

    def stamp(self, net):
        siemens = 1e3 * net.contact(f"{self.name}.whole", closed=True) + 1e-9
        net.flow(self.name, self.a, self.b, siemens * net.v(self.a, self.b))
        net.process(self.name, self.heat)

    def heat(self, now):
        heat = now.step.state(f"{self.name}.heat")
        heat.next = heat + now.step_s * now.i(self.name) * now.i(self.name)
        now.assign(f"{self.name}.whole", less(heat.next, self.melting_a2s))


@dataclass(frozen=True)
class Rheostat(TwoTerminal):
    def stamp(self, net):
        siemens = net.parameter(f"{self.name}.ohms", 1e-3, lambda ohms: 1 / ohms)
        net.flow(self.name, self.a, self.b, siemens * net.v(self.a, self.b))


def feeding_a_coil(part, **settings):
    source, coil = VoltageSource("V1", "in", "0", 10.0), Inductor("L1", "a", "b", 1e-3)
    return case_of(source, part, coil, Resistor("R1", "b", "0", 1.0), stop_s=8e-3, **settings)


@pytest.mark.parametrize(
    "case",
    [
        feeding_a_coil(Fuse("X1", "in", "a", 0.5)),
        feeding_a_coil(Rheostat("X1", "in", "a"), changes=[Change(5.2e-3, "X1.ohms", 1e9)]),
    ],
    ids=["contact", "parameter"],
)
def test_a_changed_coefficient_cuts_a_current_without_ringing(case):
    time, amperes, volts = simulate(case, "i(X1)", "v(a)", step_s=1e-4)
    cut = np.flatnonzero(amperes < 1)[0]
    assert time[cut] == pytest.approx(5.2e-3)
    assert amperes[:cut] == pytest.approx(10 / 1.001)
    assert abs(volts[cut + 1 :]).max() < 1e-3


def test_a_probe_reads_a_state_as_the_step_leaves_it():
    probes = {"heat": lambda now: now.signal("X1.heat"), "slip": lambda now: now.signal("X1.het")}
    case = feeding_a_coil(Fuse("X1", "in", "a", 9.0), named_probes=probes)
    time, heat = simulate(case, "heat", step_s=1e-4)
    assert heat == pytest.approx(time * (10 / 1.001) ** 2)
    with pytest.raises(InputError, match=r"no signal named X1\.het; did you mean 'X1\.heat'"):
        simulate(case, "slip", step_s=1e-4)
