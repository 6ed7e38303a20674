"""One run of a grid in DPsim, for `bench_grids.py`, which describes it in JSON on standard input.

It imports nothing of Voltloom, so that it runs in any Python that has `dpsim`. Values are in
volts (RMS, line to line), ohms, henries, farads and watts; a complex one is a pair.
"""

import cmath
import json
import math
import sys
import time
from typing import Any

import dpsimpy
import numpy as np

QUIET = dpsimpy.LogLevel.off
PARTS = dpsimpy.emt.ph3
PEAK = math.sqrt(2 / 3)
OPEN_OHMS = 1e9


def phases(value: float) -> Any:
    return value * np.eye(3)


def branch(data: dict[str, Any]) -> Any:
    """A bare reactance is an inductor, which costs DPsim less than a line or a transformer."""
    if data["ohms"] or data["farads"]:
        part = PARTS.PiLine(data["name"], QUIET)
        part.set_parameters(*(phases(data[key]) for key in ("ohms", "henries", "farads")))
    else:
        part = PARTS.Inductor(data["name"], QUIET)
        part.set_parameters(phases(data["henries"]))
    return part


def load(data: dict[str, Any], volts: complex) -> Any:
    part = PARTS.RXLoad(data["name"], QUIET)
    active, reactive = (phases(each / 3) for each in data["watts"])
    part.set_parameters(active, reactive, abs(volts))
    return part


def snubber(data: dict[str, Any]) -> Any:
    """DPsim's full machine injects a current a step late, and diverges into a bare inductance."""
    part = PARTS.Resistor(data["name"] + "_snubber", QUIET)
    part.set_parameters(phases(data["snubber_ohms"]))
    return part


def machine(data: dict[str, Any], volts: complex, hz: float) -> Any:
    """It also feeds its snubber, so the network sees the power flow's currents."""
    part = PARTS.SynchronGeneratorDQTrapez(data["name"], QUIET)
    part.set_parameters_operational_per_unit(
        nom_freq=hz, pole_number=2, nom_field_cur=1.0, **data["parameters"]
    )
    active, reactive = data["watts"]
    active += abs(volts) ** 2 / data["snubber_ohms"]
    part.set_initial_values(active, reactive, abs(volts) * PEAK, cmath.phase(volts), active)
    return part


def simulate(case: dict[str, Any]) -> dict[str, Any]:
    volts = {name: complex(*pair) for name, pair in case["buses"].items()}
    nodes = {name: dpsimpy.emt.SimNode(name, dpsimpy.PhaseType.ABC) for name in volts}
    for name, node in nodes.items():
        node.set_initial_voltage(np.array([[volts[name] * 1j ** (-4 * k / 3)] for k in range(3)]))
    units = [machine(each, volts[each["buses"][0]], case["hz"]) for each in case["machines"]]
    parts = [*units, *map(branch, case["branches"])]
    parts += [load(each, volts[each["buses"][0]]) for each in case["loads"]]
    for part, data in zip(parts, case["machines"] + case["branches"] + case["loads"], strict=True):
        part.connect([nodes[name] for name in data["buses"]])
    for data in case["machines"]:
        parts.append(snubber(data))
        parts[-1].connect([dpsimpy.emt.SimNode.gnd, nodes[data["buses"][0]]])

    run = dpsimpy.Simulation("benchmark", QUIET)
    if fault := case["fault"]:
        parts.append(switch := PARTS.Switch("fault", QUIET))
        switch.set_parameters(phases(OPEN_OHMS), phases(fault["ohms"]))
        switch.connect([dpsimpy.emt.SimNode.gnd, nodes[fault["bus"]]])
        run.add_event(dpsimpy.event.SwitchEvent3Ph(fault["at"], switch, True))
    run.set_system(dpsimpy.SystemTopology(case["hz"], list(nodes.values()), parts))
    run.set_domain(dpsimpy.Domain.EMT)
    run.set_direct_solver_implementation(dpsimpy.DirectLinearSolverImpl.KLU)
    run.set_time_step(case["step_s"])
    run.set_final_time(case["step_s"] * case["steps"])
    began = time.process_time()
    run.run()
    return {
        "seconds": time.process_time() - began,
        "volts": [float(np.linalg.norm(node.attr("v").get())) for node in nodes.values()],
    }


if __name__ == "__main__":
    print(json.dumps(simulate(json.load(sys.stdin))))
