"""A fault along a line and its clearing, against a netlist of the same network in ngspice.

ngspice starts from rest, and finds each pole's current zero by itself.
"""

import cmath
import math

import numpy as np
import pytest
from simulation import error
from small_grids import HZ, SOURCE, Run, grid_of
from spice_runs import ngspice

from voltloom.model.grid.grid import Branch, Generator
from voltloom.model.grid.powerflow import solve_power_flow

KV, OHMS, RADIANS_S = 230.0, 529.0, 2 * math.pi * HZ
VOLTS, FARADS = KV * 1e3 * math.sqrt(2 / 3), 1 / (OHMS * RADIANS_S)
Z1, Z0, B1, B0, ALONG = 0.02 + 0.15j, 0.09 + 0.5j, 0.2, 0.11, 0.4
FAR_SOURCE, LOADS, FAULT_OHMS = 0.04 + 0.4j, {1: 0.6 + 0.05j, 2: 1.0 + 0.3j}, 10.0
SETTLED_S, FAULT_S, PARTS_S, STOP_S = 0.3, 0.0120125, 0.06, 0.1

GRID = grid_of(
    [KV, KV],
    Branch("branch1_2", 1, 2, Z1, B1),
    loads=LOADS,
    generators=[Generator("gen2", 2, 0.4 + 0.2j, impedance=FAR_SOURCE)],
)
STEMS = {
    "i(branch1_2.from)": "i(V1{})",
    "i(branch1_2.to)": "i(V2{})",
    "v(bus1)": "v(bus1{})",
    "v(bus2)": "v(bus2{})",
}


def series(name, a, b, per_unit):
    yield f"R{name} {a} {name} {per_unit.real * OHMS}"
    yield f"L{name} {name} {b} {per_unit.imag * OHMS / RADIANS_S}"


def bus(number, impedance, flow):
    """A source that rises smoothly, a load, and the line's breaker."""
    voltage = flow.voltages[number]
    emf = voltage + impedance * (flow.generation[f"gen{number}"] / voltage).conjugate()
    for k, phase in enumerate("abc"):
        n, angle = f"{number}{phase}", cmath.phase(emf) - 2 * math.pi * k / 3
        rise = "(1 - exp(-(time/0.04)^3))"
        yield f"Be{n} e{n} 0 V={abs(emf) * VOLTS}*{rise}*cos({RADIANS_S}*time + {angle})"
        yield from series(f"source{n}", f"e{n}", f"bus{n}", impedance)
        yield from series(f"load{n}", f"bus{n}", 0, abs(voltage) ** 2 / LOADS[number].conjugate())
        yield f"V{n} bus{n} pole{n} 0"
        yield f"S{n} pole{n} end{n} shut{n} 0 contact on"
        # The pole opens once its current has had both signs since the contacts parted.
        for sign, test in (("up", ">"), ("down", "<")):
            seen = f"time > {SETTLED_S + PARTS_S} && i(V{n}) {test} 0"
            yield f"B{sign}{n} 0 {sign}{n} I=({seen}) ? 1 : 0"
            yield f"C{sign}{n} {sign}{n} 0 1u"
        yield f"Bshut{n} shut{n} 0 V=1 - min(v(up{n}), v(down{n}))"


def line():
    """Three conductors with a common return, which an ideal transformer puts in each."""
    for part, share, near, far in (("p", ALONG, "end1", "f"), ("q", 1 - ALONG, "f", "end2")):
        for phase in "abc":
            n = f"{part}{phase}"
            yield from series(f"own{n}", f"{near}{phase}", f"x{n}", share * Z1)
            yield f"V{n} x{n} y{n} 0"
            yield f"E{n} y{n} {far}{phase} return{part} 0 1"
            yield f"F{n} 0 return{part} V{n} 1"
        yield from series(f"earth{part}", f"return{part}", 0, share * (Z0 - Z1) / 3)
    for end in ("end1", "end2"):
        for phase, other in ("ab", "bc", "ca"):
            yield f"C{end}{phase} {end}{phase} 0 {B0 / 2 * FARADS}"
            yield f"C{end}{phase}{other} {end}{phase} {end}{other} {(B1 - B0) / 6 * FARADS}"


def netlist(faulted):
    flow = solve_power_flow(GRID)
    strikes_s = SETTLED_S + FAULT_S
    cards = ["line fault", *bus(1, SOURCE, flow), *bus(2, FAR_SOURCE, flow), *line()]
    cards += [f"Vstrike strike 0 PWL(0 0 {strikes_s} 0 {strikes_s + 1e-7} 1)"]
    cards += [f"Sf{phase} f{phase} arc strike 0 arc" for phase in faulted.rstrip("g")]
    cards += [f"Rarc arc 0 {1e-3 if 'g' in faulted else 1e9}"]
    cards += [".model contact SW(Ron=1m Roff=1G Vt=0.5)"]
    cards += [
        f".model arc SW(Ron={FAULT_OHMS} Roff=1G Vt=0.5)",
        ".options abstol=1u vntol=1m method=gear",
    ]
    return "\n".join([*cards, f".tran 10u {SETTLED_S + STOP_S} {SETTLED_S} 10u uic", ""])


def worst_errors(faulted, step_s, time, columns):
    """Of any current, and of any voltage."""
    fault = {"fault": "branch1_2", "position": ALONG, "phases": faulted, "resistance": FAULT_OHMS}
    # A contact takes effect from the middle of the step after its event.
    events = [{"at": FAULT_S - step_s / 2, **fault}, {"at": PARTS_S, "open": "branch1_2"}]
    zero = {"branch1_2": {"r0": Z0.real, "x0": Z0.imag, "b0": B0}}
    run = Run(GRID, list(STEMS), STOP_S, step_s, events=events, lines=zero)
    assert not run["i(branch1_2.from)"][:, -400:].any()
    worst = {"i": 0.0, "v": 0.0}
    for stem, three in zip(STEMS, columns.reshape(len(STEMS), 3, -1), strict=True):
        base = VOLTS if stem[0] == "v" else VOLTS / OHMS
        for ours, theirs in zip(run[stem], three, strict=True):
            expected = np.interp(run.time + SETTLED_S, time, theirs) / base
            worst[stem[0]] = max(worst[stem[0]], error(ours, expected))
    return worst["i"], worst["v"]


@pytest.mark.parametrize("faulted", ["ag", "bc", "abcg"])
def test_a_line_fault_and_its_clearing(tmp_path, faulted):
    (path := tmp_path / "fault.cir").write_text(netlist(faulted))
    reference = ngspice(path, [probe.format(phase) for probe in STEMS.values() for phase in "abc"])
    usual, fine = (worst_errors(faulted, step_s, *reference) for step_s in (25e-6, 5e-6))
    print(f"{faulted}: currents and voltages {np.round(usual, 5)}, at 5 us {np.round(fine, 5)}")
    assert max(usual[0], *fine) < 0.01
    # Only inductors hold these buses, so a voltage jumps as a pole opens, between two samples.
    assert usual[1] < 0.02
