"""A three-phase inverter that feeds a radial network of cables, as in an offshore platform.

The cables are ladders of R-L-C sections, on which each switching edge travels and rings.
`--set states=2000` cuts the same cables into more sections.
"""

from collections.abc import Iterator

from voltloom.model import Case, Circuit, Component, GivenConditions
from voltloom.model.components import (
    Capacitor,
    Inductor,
    Pulse,
    Resistor,
    Sine,
    Switch,
    SwitchModel,
    VoltageSource,
)
from voltloom.program.errors import InputError

PHASES = {"a": 0.0, "b": -120.0, "c": 120.0}
CABLES = {  # by the bus that each feeds: the bus that it leaves, and its length in kilometres
    "hub": ("inverter", 4.0),
    "pump": ("hub", 3.0),
    "compressor": ("hub", 2.0),
    "quarters": ("hub", 1.0),
}
LOAD_OHMS = {"pump": 60.0, "compressor": 40.0, "quarters": 200.0}
OHMS_PER_KM, HENRIES_PER_KM, FARADS_PER_KM = 0.25, 0.4e-3, 0.25e-6

STATES_PER_SECTION = 2 * len(PHASES)
LEAST_STATES, MOST_STATES = 60, 5_000


def case(states: float = 240, carrier_hz: float = 2_000.0, modulation: float = 0.9) -> Case:
    """`states` counts the inductors and capacitors. It is rounded down to a multiple of six."""
    if not LEAST_STATES <= states <= MOST_STATES:
        raise InputError(f"states must be from {LEAST_STATES} to {MOST_STATES:,}, not {states:g}")
    counts = _sections(int(states) // STATES_PER_SECTION)
    circuit = Circuit(
        _inverter(carrier_hz, modulation),
        *(_cable(bus, phase, counts[bus]) for bus in CABLES for phase in PHASES),
        (
            Resistor(f"R{bus}.{phase}", f"{bus}.{phase}", "0", ohms)
            for bus, ohms in LOAD_OHMS.items()
            for phase in PHASES
        ),
    )
    probes = ["v(inverter.a,inverter.b)", "v(pump.a,pump.b)", "i(Lhub.a1)"]
    return Case(circuit, step_s=1e-6, stop_s=20e-3, probes=probes, start=GivenConditions())


def _sections(total: int) -> dict[str, int]:
    """Shares them out by length. The first cable takes what rounding leaves."""
    whole_km = sum(km for _, km in CABLES.values())
    counts = {bus: int(total * km / whole_km) for bus, (_, km) in CABLES.items()}
    counts["hub"] += total - sum(counts.values())
    return counts


def _inverter(carrier_hz: float, modulation: float) -> Iterator[Component]:
    """Each leg's switches are exact opposites, so there are eight switch states."""
    upper, lower = SwitchModel(10e-3, 1e6), SwitchModel(1e6, 10e-3)
    half_s = 0.5 / carrier_hz
    yield VoltageSource("Vp", "p", "0", 3e3)
    yield VoltageSource("Vn", "0", "n", 3e3)
    yield VoltageSource("Vcarrier", "carrier", "0", Pulse(-1, 1, 0, half_s, half_s, 0, 2 * half_s))
    for phase, degrees in PHASES.items():
        out, demand = f"inverter.{phase}", f"demand.{phase}"
        yield VoltageSource(f"V{demand}", demand, "0", Sine(0, modulation, 50, phase_deg=degrees))
        yield Switch(f"Supper.{phase}", "p", out, demand, "carrier", upper)
        yield Switch(f"Slower.{phase}", out, "n", demand, "carrier", lower)


def _cable(bus: str, phase: str, sections: int) -> Iterator[Component]:
    origin, length_km = CABLES[bus]
    km = length_km / sections
    near = f"{origin}.{phase}"
    for n in range(1, sections + 1):
        name = f"{bus}.{phase}{n}"
        far = name if n < sections else f"{bus}.{phase}"
        yield Inductor(f"L{name}", near, far, HENRIES_PER_KM * km, series_ohms=OHMS_PER_KM * km)
        yield Capacitor(f"C{name}", far, "0", FARADS_PER_KM * km)
        near = far
