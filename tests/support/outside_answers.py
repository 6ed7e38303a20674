"""Machines against answers from elsewhere: phasor programs, and closed forms.

The tests hold these figures to bounds, and `scripts/validate_grids.py` prints them.
"""

import csv
import importlib.util
import re
from pathlib import Path

import numpy as np
from numpy.linalg import norm
from numpy.polynomial import Polynomial
from stations import (
    FAST,
    KV,
    RATING_MVA,
    ROUND,
    SATURATED,
    SEXS,
    events,
    study,
    write_stations,
)

import voltloom
from voltloom.model.grid.assembly import GridOptions, grid_case
from voltloom.model.grid.grid import Bus, BusKind, Generator, Grid
from voltloom.model.grid.machines import GeneratorOptions
from voltloom.model.grid.psse.dyr import DynamicRecord, Dynamics

OMEGA = 2 * np.pi * 60
AS_ANDES = "[generators.default]\nspeed_effects = false\n"

_TRIP_S = 0.1
_ARCING_S = 1 / 240  # poles open at their currents' zeros, on average a quarter of a cycle late

_DC = "60 0.05 0.8 0.4 {} 1.0 0.5 0.06 1.0 0 2.5 0.08 3.5 0.3"
_AC = "0.01 8 1 100 0.03 7.5 -7 0.7 0 1.0 0.2 0.4 1.0 3.1 0.03 4.2 0.1 7 -6"
_STEAM = "0 0 20 0.2 0.1 0.15 0.03 -0.03 0.9 0 0.25 0.3 0 5 0.3 0 0.5 0.25 0 0.3 0.15 0"
_NOTCHED = "0.02 0.0002 0.03 0.0004 0.01 0.0004"

STATIONS = {
    "GENCLS": (["GENCLS 4 6"], "angle"),
    "GENROU": ([SATURATED], "angle"),
    "SEXS": ([SATURATED, SEXS], "efd"),
    "EXST1": ([SATURATED, "EXST1 0.02 0.03 -0.03 1 4 120 0.03 9 -9 0.05 0.01 1"], "efd"),
    "ESST3A": (
        [SATURATED, "ESST3A 0.02 0.2 -0.2 8 1 5 90 0.01 9 -9 1 4 0.5 9 0.8 0.08 5 10 0.4 1 0"],
        "efd",
    ),
    "ESAC1A": ([SATURATED, f"ESAC1A {_AC}"], "efd"),
    "IEEET1": ([SATURATED, "IEEET1 0.02 60 0.05 3.4 1.8 1 0.5 0.06 1 0 2.5 0.08 3.5 0.3"], "efd"),
    "IEEEX1": ([SATURATED, "IEEEX1 0.02 " + _DC.format("9 -9")], "efd"),
    "EXDC2": ([SATURATED, "EXDC2 0.02 " + _DC.format("9 -9")], "efd"),
    "ESDC2A": ([SATURATED, "ESDC2A 0 " + _DC.format("3.4 1.8")], "efd"),
    "TGOV1": ([SATURATED, SEXS, "TGOV1 0.05 0.3 0.705 0.2 1.5 5 0.5"], "pm"),
    "IEEEG1": ([SATURATED, SEXS, f"IEEEG1 {_STEAM}"], "pm"),
    "IEEEST": (
        [SATURATED, FAST, f"IEEEST 1 0 {_NOTCHED} 0.2 0.05 0.3 0.1 5 5 15 0.04 -0.04 0 0"],
        "efd",
    ),
    "ST2CUT": (
        [SATURATED, FAST, "ST2CUT 1 0 3 0 10 -0.3 0.03 0.2 4 4 0.2 0.08 0.1 0.2 1 1 0.1 -0.1 0 0"],
        "efd",
    ),
}
"""For each model, a station that has it, and the probe that shows it.

ANDES 2.0 leaves out ESAC1A's KF and ESDC2A's TR, so they are zero here. It cannot start ESDC1A.
"""


def swing_error(result, probe, times, expected):
    """The RMS difference, over the expected peak-to-peak swing."""
    difference = np.interp(times, result.time, result[probe]) - expected
    return float(np.sqrt(np.mean(difference**2)) / np.ptp(expected))


def study_errors(path, overrides=None):
    """Each probe's error against the CSV file beside the study."""
    with path.with_suffix(".csv").open(newline="") as file:
        (_, *probes), *rows = csv.reader(file)
    times, *columns = np.array(rows, float).T
    result = voltloom.run(path, probes=probes, every=20, overrides=overrides)
    return {p: swing_error(result, p, times, c) for p, c in zip(probes, columns, strict=True)}


def drift(case):
    """The largest relative change of a voltage, and of a speed, in 0.9 s."""
    kinds = [[p for p in case.named_probes if p.startswith(k)] for k in ("vmag(", "speed(")]
    result = voltloom.run(case, probes=kinds[0] + kinds[1], stop=0.9, every=7)
    return [max(np.ptp(result[p]) / result[p][0] for p in probes) for probes in kinds]


def settling(folder, raw, dyr, stop_s=10.0):
    """How far speeds range in the first second after a fault at the largest load, and the last."""
    bus = re.search(r"bus\d+", study(folder, raw, dyr).probes[0])[0]
    case = study(folder, raw, dyr, events({"at": 0.01, "until": 0.06, "fault": bus}))
    probes = [probe for probe in case.named_probes if probe.startswith("speed(")]
    result = voltloom.run(case, probes=probes, stop=stop_s, every=23)
    seconds = result.time < 1, result.time > stop_s - 1
    return [max(np.ptp(result[probe][second]) for probe in probes) for second in seconds]


def grid_pairs(folder):
    """Each grid file under a folder, with each DYR file beside it that has the same machines."""
    for path in sorted([*folder.rglob("*.m"), *folder.rglob("*.raw")]):
        grid_files = sorted(path.parent.glob("*.raw"))
        beside = [
            dyr
            for dyr in sorted(path.parent.glob("*.dyr"))
            if grid_files == [path] or _stem(dyr) == _stem(path)
        ]
        yield from ((path, dyr) for dyr in beside or [None])


def _stem(path):
    return path.stem.lower().split("_")[0]


def andes_pairs():
    """ANDES's IEEE 14, NPCC and WECC files by name; none if it is not installed."""
    if not (spec := importlib.util.find_spec("andes")):
        return {}
    cases = Path(spec.origin).parent / "cases"
    return {
        name: (cases / grid / f"{grid}.raw", cases / grid / f"{name}.dyr")
        for name in ("ieee14", "npcc_full", "wecc_full", "wecc_gencls")
        for grid in [name.split("_")[0]]
    }


def run_andes(raw, dyr, opened, at_s, stop_s):
    """Its times, and its values under our probes' names, with these lines opened at `at_s`."""
    import andes

    andes.config_logger(stream_level=40, file=False)
    system = andes.load(
        str(raw), addfile=str(dyr), setup=False, no_output=True, default_config=True
    )
    system.Toggle.u.v[:] = [0] * system.Toggle.n
    ends = list(zip(system.Line.bus1.v, system.Line.bus2.v, strict=True))
    for pair in opened:
        system.add(
            "Toggle", {"model": "Line", "dev": system.Line.idx.v[ends.index(pair)], "t": at_s}
        )
    system.setup()
    system.PFlow.run()
    system.TDS.config.update(tf=stop_s, tstep=0.01, no_tqdm=1, criteria=0, tol=1e-5)
    with np.errstate(invalid="ignore"):  # it works out every branch of a piecewise function
        assert system.TDS.run()
    series = system.dae.ts
    values = {
        f"vmag(bus{bus})": series.y[:, at]
        for bus, at in zip(system.Bus.idx.v, system.Bus.v.a, strict=True)
    }
    for model in (system.GENCLS, system.GENROU):
        for k, bus in enumerate(model.bus.v):
            values[f"angle(gen{bus})"] = np.degrees(series.x[:, model.delta.a[k]])
            values[f"speed(gen{bus})"] = series.x[:, model.omega.a[k]]
            values[f"efd(gen{bus})"] = series.y[:, model.vf.a[k]]
            values[f"pm(gen{bus})"] = series.y[:, model.tm.a[k]] * system.config.mva / model.Sn.v[k]
    return np.array(series.t), values


def errors_from_andes(case, reference, probes):
    """Each probe's error, from samples every 10 ms that miss the cycle in which poles open."""
    times, values = reference
    even = np.r_[0:_TRIP_S:0.01, _TRIP_S + 1 / 60 : times[-1] : 0.01]
    result = voltloom.run(case, probes=probes, stop=times[-1], every=10)
    errors = {}
    for probe in probes:
        kind, *units = re.findall(r"\w+", probe)
        first, *others = (np.interp(even, times, values[f"{kind}({unit})"]) for unit in units)
        errors[probe] = swing_error(result, probe, even, first - sum(others))
    return errors


def station_errors(folder, stop_s=4.0):
    """Each model's error from ANDES, after each station loses its stronger line."""
    stations = [records for records, _ in STATIONS.values()]
    numbers = range(1, len(stations) + 1)
    theirs = [[_for_andes(record) for record in records] for records in stations]
    files = write_stations(folder, theirs, infinite_bus=False)
    reference = run_andes(*files, [(k, 99) for k in numbers], _TRIP_S + _ARCING_S, stop_s)
    trips = events(*({"at": _TRIP_S, "open": f"branch{k}_99"} for k in numbers))
    case = study(folder, *write_stations(folder, stations), trips + AS_ANDES)
    probes = [f"{kind}(gen{k})" for k, (_, kind) in enumerate(STATIONS.values(), 1)]
    return dict(zip(STATIONS, errors_from_andes(case, reference, probes).values(), strict=True))


def _for_andes(record):
    """ANDES 2.0 has its own order for ESAC1A, and takes IEEEG1's rates on the grid's base."""
    model, *values = record.split()
    if model == "ESAC1A":
        order = (0, 1, 2, 5, 6, 3, 4, 17, 18, 7, 13, 14, 15, 16, 10, 11, 12, 8, 9)
        values = [values[k] for k in order]
    elif model == "IEEEG1":
        values[6:8] = (str(float(rate) * RATING_MVA / 100) for rate in values[6:8])
    return " ".join([model, *values])


IEEE14_PROBES = [
    *(f"angle(gen{bus},gen1)" for bus in (2, 3, 6, 8)),
    *("speed(gen1)", "efd(gen1)", "efd(gen2)", "pm(gen1)", "pm(gen2)"),
    *("vmag(bus2)", "vmag(bus14)"),
]


def ieee14_errors(folder, stop_s=5.0):
    """Errors from ANDES after `branch1_2` opens: by default, and without speed effects."""
    files = andes_pairs()["ieee14"]
    reference = run_andes(*files, [(1, 2)], _TRIP_S + _ARCING_S, stop_s)
    trip = events({"at": _TRIP_S, "open": "branch1_2"})
    cases = [study(folder, *files, trip + text) for text in ("", AS_ANDES)]
    return [errors_from_andes(case, reference, IEEE14_PROBES) for case in cases]


def unloaded(record, *happenings, **options):
    """The case of a machine on open circuit, at rated voltage, whose rotor keeps its speed."""
    model, *values = record.split()
    values[{"GENROU": 4, "GENSAL": 3, "GENCLS": 0}[model]] = 1e9
    unit = Generator("gen1", 1, 0j, rating=RATING_MVA / 100)
    grid = Grid(100.0, (Bus(1, BusKind.SLACK, KV),), (), (unit,))
    dynamics = Dynamics((DynamicRecord(1, model, "1", tuple(map(float, values))),))
    tables = {"gen1": GeneratorOptions(**options)}
    return grid_case(grid, dynamics, GridOptions(events=happenings, generators=tables))


def short_circuit_errors(record=ROUND, step_s=50e-6, resistance=0.003):
    """The worst phase's RMS error over 2 s of a sudden short circuit, against each closed form."""
    case = unloaded(record, {"at": 0.01, "fault": "bus1"}, armature_resistance=resistance)
    probes = [f"i(gen1.{phase})" for phase in "abc"]
    result = voltloom.run(case, probes=probes, step=step_s, stop=2.01)
    began_s = result.time[np.argmax(abs(result[probes[0]]) > 1.0)] - step_s / 2
    after = result.time > began_s
    currents = np.array([result[probe][after] for probe in probes])
    currents /= RATING_MVA / KV * 1e3 * np.sqrt(2 / 3)
    # The voltage lies along the q axis, and that of phase a is a cosine.
    d_axis = np.exp(1j * (OMEGA * result.time[after] - np.c_[0:3] * 2 * np.pi / 3)) / 1j
    errors = []
    for form in (_exact_short_circuit, _textbook_short_circuit):
        on_rotor = form(OMEGA * (result.time[after] - began_s), *_axes(record), resistance)
        expected = (on_rotor * d_axis).real
        errors.append(max(norm(currents - expected, axis=1) / norm(expected, axis=1)))
    return errors


def _axes(record):
    """The leakage, and each axis's synchronous reactance and its stages' (reactance, seconds)."""
    model, *words = record.split()
    if model == "GENROU":
        td1, td2, tq1, tq2, _, _, xd, xq, xd1, xq1, x2, xl = map(float, words[:12])
        return xl, (xd, [(xd1, td1), (x2, td2)]), (xq, [(xq1, tq1), (x2, tq2)])
    td1, td2, tq2, _, _, xd, xq, xd1, x2, xl = map(float, words[:10])
    return xl, (xd, [(xd1, td1), (x2, td2)]), (xq, [(x2, tq2)])


def _operational_reactance(leakage, synchronous, stages):
    """X(p) as two polynomials, from the equivalent circuit: R-L branches beside the mutual."""
    top, bottom = Polynomial([1 / (synchronous - leakage)]), Polynomial([1.0])
    mutual = synchronous - leakage
    for reactance, open_s in stages:
        own = 1 / (1 / (reactance - leakage) - 1 / mutual)
        branch = Polynomial([(own + mutual) / (OMEGA * open_s), own])
        top, bottom = top * branch + Polynomial([0, 1]) * bottom, bottom * branch
        mutual = reactance - leakage
    return leakage * top + bottom, top


def _exact_short_circuit(radians, leakage, d_axis, q_axis, resistance):
    """id + j iq, from Park's equations by partial fractions."""
    (xd, per_d), (xq, per_q) = (_operational_reactance(leakage, *x) for x in (d_axis, q_axis))
    p = Polynomial([0, 1])
    zd, zq = resistance * per_d + p * xd, resistance * per_q + p * xq
    poles = p * (zd * zq + xd * xq)
    zeros, slope = xq * per_d + 1j * zd * per_q, poles.deriv()
    return sum(zeros(r) / slope(r) * np.exp(r * radians) for r in poles.roots())


def _textbook_short_circuit(radians, _, d_axis, __, resistance):
    """The usual approximation, which leaves out the rotor's resistance and the q axis."""
    before, stages = d_axis
    envelope = 1 / before
    for reactance, open_s in stages:
        decay = np.exp(-radians * before / (OMEGA * open_s * reactance))
        envelope, before = envelope + (1 / reactance - 1 / before) * decay, reactance
    return envelope - np.exp(-radians * (resistance / before + 1j)) / before
