"""Thins out a unit's multiplexers, so that there is room for the wires between them.

nextpnr packs all logic equally tightly and takes no account of congestion. Around a unit's banks,
where every LUT reads several buses, the router then runs out of wires. Idle LUTs are tied to those
multiplexers while the design is placed, and are taken out before it is routed.
"""

import re

PREFIX = "padding"
BUSES = re.compile(r"(bank\d+\.read|\.stored)_data$")
DIRECTIONS = dict.fromkeys("ABCD", "input") | {"Z": "output"}


def add_padding(module, luts_for_each):
    """Ties idle LUTs to the output of every LUT that reads a bank's word, or one to be stored."""
    nets, cells = module["netnames"], module["cells"]
    buses = {bit for name, net in nets.items() if BUSES.search(name) for bit in net["bits"]}
    luts = [cell["connections"] for cell in cells.values() if cell["type"] == "LUT4"]
    outputs = [pins["Z"] for pins in luts if any(pins[name][0] in buses for name in "ABCD")]
    for number, output in enumerate(outputs * luts_for_each):
        cells[f"{PREFIX}{number}"] = {
            "type": "LUT4",
            "parameters": {"INIT": "1111111100000000"},
            "attributes": {},
            "port_directions": DIRECTIONS,
            "connections": {"A": [], "B": [], "C": [], "D": output, "Z": []},
        }


def remove_padding(module):
    cells = module["cells"]
    module["cells"] = {name: cell for name, cell in cells.items() if not name.startswith(PREFIX)}
