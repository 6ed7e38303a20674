"""A three-phase IGBT inverter that feeds the grid, under sampled current control.

The controller samples once in each carrier period, and regulates the current in a frame that turns
with the grid. The demand doubles after 30 ms.
"""

import math
from collections.abc import Iterator

from voltloom.model import Case, Circuit, Component, Context, GivenConditions
from voltloom.model.components import (
    Igbt,
    Inductor,
    PiecewiseLinear,
    PwmModulator,
    Resistor,
    SampledController,
    Sine,
    VoltageSource,
)
from voltloom.model.controls import proportional_integral
from voltloom.program.builder import Value
from voltloom.program.elementary import sin_turns
from voltloom.program.functions import dot

PHASES = {"a": 0.0, "b": -1 / 3, "c": 1 / 3}  # in turns
GRID_V, GRID_HZ, LINK_V = 325.0, 50.0, 750.0
FILTER_H, FILTER_OHMS = 3e-3, 0.1
BANDWIDTH_RAD_S = 3_000.0


def case(amperes: float = 40.0, carrier_hz: float = 10e3, dead_s: float = 2e-6) -> Case:
    """`amperes` is the peak current that is demanded in the end."""
    demand = PiecewiseLinear(
        [(0.0, 0.0), (2e-3, amperes / 2), (30e-3, amperes / 2), (30e-3, amperes)]
    )
    duties = {f"duty.{phase}": 0.0 for phase in PHASES}
    circuit = Circuit(
        VoltageSource("Vlink", "p", "n", LINK_V),
        Resistor("Rinsulation", "n", "0", 1e6),
        VoltageSource("Vdemand", "demand", "0", demand),
        SampledController("control", duties, 1 / carrier_hz, regulate),
        *(_leg(phase, carrier_hz, dead_s) for phase in PHASES),
    )
    probes = ["v(grid.a)", *(f"i(L{phase})" for phase in PHASES)]
    title, start = "Three-phase IGBT inverter under sampled current control", GivenConditions()
    return Case(circuit, step_s=2e-6, stop_s=60e-3, probes=probes, start=start, title=title)


def regulate(now: Context) -> list[Value]:
    """Each leg's voltage, as a share of half the link's."""
    angles = [now.time * GRID_HZ + shift for shift in PHASES.values()]
    direct = [sin_turns(angle) for angle in angles]
    quadrature = [sin_turns(angle + 0.25) for angle in angles]
    currents = [now.i(f"L{phase}") for phase in PHASES]
    i_d, i_q = dot(direct, currents) * (2 / 3), dot(quadrature, currents) * (2 / 3)

    kp = BANDWIDTH_RAD_S * FILTER_H
    gains, limits = (kp, kp * BANDWIDTH_RAD_S / 10), (-100.0, 100.0)
    v_d = proportional_integral(now.v("demand") - i_d, *gains, limits=limits) + GRID_V
    v_q = proportional_integral(-i_q, *gains, limits=limits) + math.tau * GRID_HZ * FILTER_H * i_d
    return [(v_d * d + v_q * q) * (2 / LINK_V) for d, q in zip(direct, quadrature, strict=True)]


def _leg(phase: str, carrier_hz: float, dead_s: float) -> Iterator[Component]:
    pole, grid, high, low = (f"{node}.{phase}" for node in ("pole", "grid", "high", "low"))
    yield PwmModulator(
        f"pwm.{phase}", f"duty.{phase}", high, low, carrier_hz, dead_s=dead_s, span=(-1.0, 1.0)
    )
    yield Igbt(f"Qhigh.{phase}", "p", pole, high)
    yield Igbt(f"Qlow.{phase}", pole, "n", low)
    yield Inductor(f"L{phase}", pole, grid, FILTER_H, series_ohms=FILTER_OHMS)
    yield VoltageSource(
        f"V{phase}", grid, "0", Sine(0, GRID_V, GRID_HZ, phase_deg=360 * PHASES[phase])
    )
