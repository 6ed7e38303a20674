"""Unbalanced faults, against sequence networks that are drawn here by the textbook's rules.

gen1 - bus1 -(transformer)- bus2 -(line)- bus3 -(transformer)- bus4, and from bus3 a three-winding
transformer to bus5 and bus6. The sequence networks have a node 7 on the line, and a star point 8.
"""

from dataclasses import dataclass

import numpy as np
import pytest
from small_grids import SOURCE, TO_PHASES, Run, grid_of

from voltloom.model.grid.grid import Branch, Generator, ThreeWinding, Winding

KV = {1: 20.0, 2: 230.0, 3: 230.0, 4: 33.0, 5: 110.0, 6: 11.0, 7: 230.0}
STEP_UP, STEP_DOWN, TAP = 0.008 + 0.1j, 0.02 + 0.25j, 1.05
Z1, Z0, B1, B0, ALONG = 0.02 + 0.15j, 0.09 + 0.5j, 0.2, 0.11, 0.3
STAR = {3: 0.01 + 0.14j, 5: 0.004 - 0.02j, 6: 0.02 + 0.2j}
SOURCE_ZERO, SECOND_SOURCE = 0.02 + 0.08j, 0.05 + 0.5j
NEUTRAL_OHMS = 1.5 + 0.5j
LOADS = {4: 0.3 + 0.1j, 5: 0.5 + 0.2j}
LASTS_S = 0.2

GRID = grid_of(
    list(KV.values())[:6],
    Branch("branch1_2", 1, 2, STEP_UP),
    Branch("branch2_3", 2, 3, Z1, B1),
    Branch("branch3_4", 3, 4, STEP_DOWN, ratio=TAP),
    loads=LOADS,
    generators=[Generator("gen3", 3, 0.3 + 0j, impedance=SECOND_SOURCE)],
    three_windings=(ThreeWinding("branch3_5_6", tuple(Winding(*leg) for leg in STAR.items())),),
)


@dataclass(frozen=True)
class Groups:
    """The transformers' vector groups, and what they mean.

    `zero` lists the zero-sequence paths as two nodes, an impedance and a ratio; 0 is earth.
    `lags` are in hours behind bus1.
    """

    names: tuple
    zero: tuple
    lags: dict


NEUTRAL = 3 * NEUTRAL_OHMS / (KV[4] ** 2 / 100)
WITH_TERTIARY = (5, 8, STAR[5]), (8, 0, STAR[6])
GROUPS = {
    "earthed stars": Groups(
        ("YNyn0", "YNyn0", "YNyn0yn0"),
        ((1, 2, STEP_UP), (3, 4, STEP_DOWN + NEUTRAL, TAP), *((k, 8, z) for k, z in STAR.items())),
        {},
    ),
    "deltas": Groups(
        ("YNd1", "Dyn11", "YNyn0d5"),
        ((2, 0, STEP_UP), (4, 0, STEP_DOWN + NEUTRAL), (3, 8, STAR[3]), *WITH_TERTIARY),
        {2: -1, 3: -1, 7: -1, 4: 10, 5: -1, 6: 4},
    ),
    "unearthed and reversed stars": Groups(
        ("Yy0", "YNyn6", "Yyn4d7"),
        ((3, 4, STEP_DOWN + NEUTRAL, -TAP), *WITH_TERTIARY),
        {4: 6, 5: 4, 6: 7},
    ),
}
PLACES = {"bus1": 1, "bus2": 2, "branch2_3.along": 7, "bus4": 4, "bus5": 5}
FAULTS = [("ag", 0.0), ("bc", 0.0), ("bcg", 0.0), ("ag", 0.1), ("bc", 0.1), ("bcg", 0.1)]


def admittance_matrix(paths):
    matrix = np.zeros((9, 9), complex)
    for first, second, impedance, *ratio in paths:
        weights = np.zeros(9)
        weights[[first, second]] = 1 / np.prod(ratio), -1
        matrix += np.outer(weights, weights) / impedance
    return matrix[1:, 1:] + 1e-9 * np.eye(8)


def line(z, b):
    return (2, 7, ALONG * z), (7, 3, (1 - ALONG) * z), (2, 0, 2 / (1j * b)), (3, 0, 2 / (1j * b))


def before_the_fault():
    """The voltages with no shifts, by Gauss's iteration, and the positive-sequence network."""
    paths = [(1, 2, STEP_UP), (3, 4, STEP_DOWN, TAP), *line(Z1, B1)]
    paths += [(bus, 8, z) for bus, z in STAR.items()]
    matrix, power = admittance_matrix(paths), np.zeros(8, complex)
    power[[2, 3, 4]] = 0.3, -LOADS[4], -LOADS[5]
    voltages = np.ones(8, complex)
    for _ in range(100):
        injected = np.conj(power / voltages)[1:] - matrix[1:, 0]
        voltages[1:] = np.linalg.solve(matrix[1:, 1:], injected)
    loads = [(bus, 0, abs(voltages[bus - 1]) ** 2 / np.conj(s)) for bus, s in LOADS.items()]
    return voltages, [*paths, *loads, (1, 0, SOURCE), (3, 0, SECOND_SOURCE)], loads


def sequence_currents(kind, voltage, z0, z1, resistance):
    """Zero, positive and negative. Each faulted phase has the resistance in series."""
    z0, z1 = z0 + resistance, z1 + resistance
    if kind == "ag":
        return np.full(3, voltage / (z0 + 2 * z1))
    if kind == "bc":
        return np.array([0, 1, -1]) * voltage / (2 * z1)
    return np.array([-z1, z0 + z1, -z0]) / (z0 + z1) * voltage / (z1 + z0 * z1 / (z0 + z1))


def expected(groups, node, kind, resistance):
    """The phases of the fault's current, of gen1's, and of each bus's voltage."""
    voltages, positive, loads = before_the_fault()
    zero = [*groups.zero, *line(Z0, B0), *loads, (1, 0, SOURCE_ZERO), (3, 0, SECOND_SOURCE)]
    z0, z1 = (np.linalg.inv(admittance_matrix(paths))[:, node - 1] for paths in (zero, positive))
    lag = np.exp(-1j * np.pi / 6 * np.array([groups.lags.get(n, 0) for n in range(1, 9)]))
    start, at = voltages * lag, node - 1
    fault = sequence_currents(kind, start[at], z0[at], z1[at], resistance)
    shift = lag / lag[at]
    falls = np.array([z0, z1 * shift, z1 / shift]) * fault[:, np.newaxis]
    sequences = np.outer([0, 1, 0], start) - falls
    supplied = falls[:, 0] / [SOURCE_ZERO, SOURCE, SOURCE]
    supplied[1] += (voltages[0] - voltages[1]) / STEP_UP
    return TO_PHASES @ fault, TO_PHASES @ supplied, TO_PHASES @ sequences


def errors(groups):
    """For each fault: the errors in its current and in gen1's, and the worst in a voltage."""
    cases = [(place, *fault) for place in PLACES for fault in FAULTS]
    events = [
        {"at": 0.01 + 0.25 * n, "until": 0.01 + 0.25 * n + LASTS_S, "fault": place, "phases": kind}
        | {"resistance": resistance * KV[PLACES[place]] ** 2 / 100}
        | ({"position": ALONG} if "along" in place else {})
        for n, (place, kind, resistance) in enumerate(cases)
    ]
    names = "branch1_2", "branch3_4", "branch3_5_6"
    wound = {name: {"vector_group": group} for name, group in zip(names, groups.names, strict=True)}
    wound["branch3_4"] |= {
        "neutral_resistance": {"to": NEUTRAL_OHMS.real},
        "neutral_reactance": {"to": NEUTRAL_OHMS.imag},
    }
    arcs = {place: [f"i({place}.{phase}.fault)" for phase in "abc"] for place in PLACES}
    run = Run(
        GRID,
        ["i(gen1)", *(f"v(bus{n})" for n in range(1, 7))],
        stop_s=events[-1]["until"],
        also=[probe for probes in arcs.values() for probe in probes],
        events=events,
        transformers=wound,
        lines={"branch2_3": {"r0": Z0.real, "x0": Z0.imag, "b0": B0}},
        generators={"gen1": {"zero_sequence_reactance": SOURCE_ZERO.imag}},
    )
    found = {}
    for (place, kind, resistance), event in zip(cases, events, strict=True):
        fault, supplied, voltages = expected(groups, PLACES[place], kind, resistance)
        amperes = run.fundamental([run.also[probe] for probe in arcs[place]], event["until"])
        per_unit = amperes * KV[PLACES[place]] / (1e5 * np.sqrt(2 / 3))
        measured = np.transpose([run.phasors(f"v(bus{n})", event["until"]) for n in range(1, 7)])
        found[place, kind, resistance] = (
            abs(per_unit - fault).max() / abs(fault).max(),
            abs(run.phasors("i(gen1)", event["until"]) - supplied).max() / abs(supplied).max(),
            abs(measured - voltages[:, :6]).max(),
        )
    return found


@pytest.mark.parametrize("name", GROUPS)
def test_faults_agree_with_symmetrical_components(name):
    found = errors(GROUPS[name])
    print(name, np.max(list(found.values()), axis=0))
    assert {fault: worst for fault, worst in found.items() if max(worst) > 0.01} == {}
