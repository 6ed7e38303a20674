import cmath
import math

import numpy as np
import pytest
from small_grids import HZ, TO_PHASES, Run, grid_of

from voltloom.model.grid.grid import Branch, ThreeWinding, Winding
from voltloom.model.grid.powerflow import solve_power_flow
from voltloom.program.errors import InputError

STEMS = ["v(bus2)", "i(branch1_2.from)", "i(branch1_2.to)"]
EVEN, ODD = range(0, 12, 2), range(1, 12, 2)
GROUPS = [
    *(f"{kinds}{clock}" for kinds in ("YNyn", "Yy", "Dd") for clock in EVEN),
    *(f"{kinds}{clock}" for kinds in ("Dyn", "YNd") for clock in ODD),
    *("Yyn0", "YNy6", "Dy11", "Yd1"),
]


@pytest.mark.parametrize("group", GROUPS)
def test_the_low_side_lags_by_the_clock_number(group):
    """Odd clocks step up, so that a group's first letter is the second terminal's."""
    clock = int(group.lstrip("YNDynd"))
    kvs, hours = ([20.0, 230.0], -clock) if clock % 2 else ([230.0, 20.0], clock)
    ratio, shunts = cmath.rect(0.95, 0.1), (0.002 - 0.01j, 0.003j) if clock % 4 else (0j, 0j)
    branch = Branch("branch1_2", 1, 2, 0.01 + 0.1j, ratio=ratio, shunts=shunts)
    grid = grid_of(kvs, branch, loads={2: 0.5 + 0.2j})
    flow = solve_power_flow(grid)
    voltage = flow.voltages[2] * cmath.exp(-1j * math.pi / 6 * hours)
    run = Run(grid, STEMS, 0.02, transformers={"branch1_2": {"vector_group": group}})
    assert run.departure("v(bus2)", voltage) < 1e-5
    assert run.departure("i(branch1_2.to)", -np.conj((0.5 + 0.2j) / voltage)) < 1e-5
    assert run.departure("i(branch1_2.from)", np.conj(flow.generation["gen1"])) < 1e-5


def three_windings(*impedances):
    ratios = 1.02, cmath.rect(0.98, -0.2), 1.0
    windings = tuple(
        Winding(n + 1, *each) for n, each in enumerate(zip(impedances, ratios, strict=True))
    )
    transformer = ThreeWinding("branch1_2_3", windings, magnetising=0.001 - 0.004j)
    loads = {2: 0.6 + 0.2j, 3: 0.1 + 0.05j}
    return grid_of([230.0, 110.0, 11.0], loads=loads, three_windings=(transformer,))


@pytest.mark.parametrize("resistance", [0.002, -0.02])
def test_a_stars_negative_leg_is_stable_and_makes_nothing_ring(resistance):
    grid = three_windings(0.01 + 0.15j, resistance - 0.03j, 0.01 + 0.25j)
    events = [{"at": 0.02, "fault": "bus2"}]
    run = Run(grid, ["v(bus3)", "i(branch1_2_3.to)"], 1.0, events=events)
    assert run.phasors("v(bus3)", 0.02)[0] == pytest.approx(
        solve_power_flow(grid).voltages[3], 1e-5
    )
    # In an inductive network, what dies away after a fault is an offset that keeps its sign.
    current = run["i(branch1_2_3.to)"][0, :-1]
    offset = (current[400:-400].reshape(-1, 400) - current[-400:]).ravel()
    assert abs(offset[-400:]).max() < 1e-3
    assert resistance < 0 or abs(offset[50:2000].sum()) == pytest.approx(abs(offset[50:2000]).sum())


def test_a_three_limb_cores_zero_sequence():
    grid = grid_of([230.0, 20.0], Branch("branch1_2", 1, 2, 0.01 + 0.1j))
    options = {"default": {"vector_group": "Dyn1", "z0_z1": 0.85}}
    events = [{"at": 0.0, "fault": "bus2", "phases": "ag", "resistance": 1.0}]
    run = Run(grid, STEMS, 0.1, events=events, transformers=options)
    voltage, current = (np.linalg.solve(TO_PHASES, run.phasors(s))[0] for s in STEMS[::2])
    assert voltage / current == pytest.approx(0.85 * (0.01 + 0.1j), rel=1e-4)


def energised(source, group="YNyn0", stop_s=0.2, **core):
    """An unloaded transformer is switched off, and on again as phase a rises through zero."""
    grid = grid_of([230.0, 20.0], Branch("branch1_2", 1, 2, 0.1j))
    events = [{"at": 0.02, "open": "branch1_2.from"}, {"at": 0.075, "close": "branch1_2.from"}]
    options = {"default": {"vector_group": group, "saturation": True, **core}}
    behind = {"gen1": {"armature_resistance": source.real, "reactance": source.imag}}
    stems = ["v(bus1)", "i(branch1_2.from)"]
    return Run(grid, stems, stop_s, events=events, transformers=options, generators=behind)


@pytest.mark.parametrize("reactance", [0.02, 0.3, 3.0])
def test_inrush_peaks_where_twice_the_flux_takes_the_core(reactance):
    core = {"knee": 1.25, "air_core_reactance": 0.3, "magnetising_current": 0.01}
    run = energised(1e-4 + 1j * reactance, **core)
    current = run["i(branch1_2.from)"][0]
    emf, at_knee = 1 + 0.01 * reactance, 0.01 * 1.25
    peak = at_knee + (2 * emf - 1.25 - reactance * at_knee) / (0.3 + reactance)
    assert abs(current[:400]).max() == pytest.approx(0.01, rel=1e-3)
    assert current.max() == pytest.approx(peak, rel=1e-3)
    assert current[1500:].min() > -0.02


@pytest.mark.parametrize("group", ["YNd1", "Dyn11", "Yy0", "Yd1"])
def test_inrush_is_rich_in_second_harmonic_and_dies_away(group):
    run = energised(0.02 + 0.2j, group, stop_s=1.0)
    currents = run["i(branch1_2.from)"]
    first = abs(np.fft.rfft(currents[:, 1500:1900]))[abs(currents).max(axis=1).argmax()]
    assert 0.9 < abs(currents).max() < 2
    assert abs(run["v(bus1)"]).max() < 2
    assert first[2] > 0.2 * first[1]
    assert abs(currents[:, -round(1 / HZ / 50e-6) :]).max() < 0.2 * abs(currents).max()


def test_a_core_cannot_start_saturated():
    with pytest.raises(InputError, match=r"branch1_2: its knee, 0\.9, is below"):
        energised(0.2j, knee=0.9)
