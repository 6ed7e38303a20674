"""Couplings that windings can and cannot have."""

import pytest
from simulation import netlist, simulate

from voltloom.flow.prepare import prepare
from voltloom.program.errors import InputError

WINDINGS = """
V1 a 0 SIN(0 1 50)
R1 a b 1m
L1 b 0 1
L2 c 0 1
L3 d 0 4
R2 c 0 1k
R3 d 0 1k
.tran 100u 20m
"""


@pytest.mark.parametrize(
    "couplings", ["K1 L1 L2 0.99\nK2 L1 L3 0.99", "K1 L1 L2 0.9\nK2 L2 L1 0.9"]
)
def test_couplings_that_would_store_negative_energy_are_refused(tmp_path, couplings):
    with pytest.raises(InputError, match=r"K1 \(line 2\).* K2 \(line 3\).*negative energy"):
        prepare(netlist(tmp_path, couplings + WINDINGS))


def test_three_windings_may_be_coupled_perfectly(tmp_path):
    _, primary, third = simulate(netlist(tmp_path, "K1 L1 L2 L3 1" + WINDINGS), "v(b)", "v(d)")
    assert third == pytest.approx(2 * primary, abs=1e-4)
