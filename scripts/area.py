"""What Yosys maps a machine to, as a share of a chip, and the widths of its multiplexers.

    voltloom tools install yosys
    python scripts/area.py MACHINE [--chip ecp5-85f | artix7-200t]

Each distinct module is mapped once and counted for each instance, so a large machine takes minutes.
Nothing is simplified across modules, and nothing is placed: this gives no clock.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import voltloom
from voltloom.cosim import toolchain
from voltloom.hdl.core import verilog
from voltloom.sched.machine import Role


class Resource(NamedTuple):
    name: str
    available: int
    cells: dict[str, float]  # how much of it each kind of cell takes; the keys are patterns

    def used(self, counts):
        return sum(
            share * count
            for pattern, share in self.cells.items()
            for cell, count in counts.items()
            if re.fullmatch(pattern, cell)
        )


class Chip(NamedTuple):
    synthesis: str
    resources: list[Resource]


XILINX_RAMS = {"RAM(32|64)M|RAM128X1D": 4, "RAM(32|64)X1D": 2, "RAM(32|64)X1S|SRLC?(16|32)E": 1}
CHIPS = {
    "ecp5-85f": Chip(
        "synth_ecp5 -noflatten -nowidelut",
        [
            Resource("LUTs", 83_640, {"LUT4": 1, "CCU2C": 2, "TRELLIS_DPR16X4": 6}),
            Resource("Flip-flops", 83_640, {"TRELLIS_FF": 1}),
            Resource("Block RAMs", 208, {"DP16KD": 1}),
            Resource("Multipliers", 156, {"MULT18X18D": 1}),
        ],
    ),
    "artix7-200t": Chip(
        "synth_xilinx -family xc7 -noiopad -noclkbuf",
        [
            Resource("LUTs", 134_600, {"LUT[1-6]|INV": 1} | XILINX_RAMS),
            Resource("LUTs as memory", 46_200, XILINX_RAMS),
            Resource("Flip-flops", 269_200, {"FD[RSCP]E": 1}),
            Resource("Carry chains", 33_650, {"CARRY4": 1}),
            Resource("Block RAMs", 365, {"RAMB36E1": 1, "RAMB18E1": 0.5}),
            Resource("Multipliers", 740, {"DSP48E1": 1}),
        ],
    ),
}
IMAGE_PATHS = re.compile(r"#\(\.IMAGE\(.*\)\) |initial \$readmemh.*;")
"""They would make every instance a module of its own, and contents do not change the area."""


def count_cells(machine, chip):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "core.v").write_text(IMAGE_PATHS.sub("", "".join(verilog(machine).values())))
        script = f"{chip.synthesis} -top voltloom_core; tee -o cells.json stat -json"
        subprocess.run(
            [toolchain.find("yosys"), "-qq", "-p", script, "core.v"], cwd=folder, check=True
        )
        return json.loads((folder / "cells.json").read_text())["design"]["num_cells_by_type"]


def multiplexer_widths(machine):
    """How many words each kind of multiplexer chooses from."""
    widths = {"an operator's input": [], "a load": [], "a bank's store, with the host's": []}
    inputs, loads, stores = widths.values()
    for unit in machine.units:
        outputs = [each for each in unit.controllers if each.role is Role.OUTPUT]
        inputs += [len(each.reach) for each in unit.controllers if each.role is Role.INPUT]
        loads += [len(each.loads) for each in outputs if each.loads]
        writers = Counter(bank for each in outputs for bank in each.reach)
        stores += [count + 1 for count in writers.values()]
    if machine.stations:
        widths["a station's head"] = [len(machine.named_units)]
    return widths


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("machine")
    parser.add_argument("--chip", choices=CHIPS, default="artix7-200t")
    given = parser.parse_args()

    machine, chip = voltloom.load_machine(given.machine), CHIPS[given.chip]
    counts = count_cells(machine, chip)
    print(f"{machine.name} on an {given.chip}, by Yosys's count:")
    for resource in chip.resources:
        used, most = resource.used(counts), resource.available
        print(f"{resource.name:>16}: {used:9,.0f} of {most:7,} ({used / most:.0%})")
    counted = "|".join(["voltloom_.*", *(key for each in chip.resources for key in each.cells)])
    others = (f"{n:,} {cell}" for cell, n in counts.items() if not re.fullmatch(counted, cell))
    print("Other cells:", ", ".join(others) or "none")
    for name, widths in multiplexer_widths(machine).items():
        print(f"Sources of {name}: {min(widths, default=0)} to {max(widths, default=0)}")


if __name__ == "__main__":
    main()
