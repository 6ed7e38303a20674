"""Magnetising inrush: a transformer, written as a new component, closed at a voltage zero."""

from dataclasses import dataclass

from voltloom.model.case import Case, GivenConditions
from voltloom.model.circuit import Circuit
from voltloom.model.components import Resistor, Sine, TwoTerminal, VoltageSource
from voltloom.model.forms import Context
from voltloom.model.stamps import Stamps
from voltloom.program.builder import Value


@dataclass(frozen=True)
class SaturableReactor(TwoTerminal):
    """v = d(flux)/dt, with i = (flux / L) (1 + (flux / knee)^8)."""

    henries: float
    knee_webers: float

    def stamp(self, net: Stamps) -> None:
        # A branch that touches no node is a free unknown, and its drops must sum to zero.
        flux = net.branch(f"{self.name}.flux", "0", "0")
        net.drop(flux, net.rate(f"flux({self.name})", flux) - net.v(self.a, self.b))

        def saturation(now: Context) -> Value:
            ratio = now[flux] * (1 / self.knee_webers)
            fourth = (ratio * ratio) * (ratio * ratio)
            return now[flux] * (1 / self.henries) * (fourth * fourth)

        current = flux / self.henries + net.formula(f"{self.name}.saturation", saturation)
        net.flow(self.name, self.a, self.b, current)


def case(closing_deg: float = 0.0) -> Case:
    """Closing at the crest, with `--set closing_deg=90`, leaves no inrush."""
    circuit = Circuit(
        VoltageSource("Vs", "supply", "0", Sine(0.0, 325.0, 50.0, phase_deg=closing_deg)),
        Resistor("Rwinding", "supply", "core", 2.0),
        SaturableReactor("Lm", "core", "0", henries=8.0, knee_webers=1.05),
    )
    probes = ["v(core)", "i(Lm)"]
    return Case(circuit, step_s=50e-6, stop_s=0.1, probes=probes, start=GivenConditions())
