"""Takes the operators' generated Verilog through the simulators and Yosys."""

import json
import subprocess
from collections import Counter
from typing import NamedTuple

import numpy as np

from voltloom.cosim import toolchain
from voltloom.hdl.adder import adder
from voltloom.hdl.divider import divider
from voltloom.hdl.hierarchy import Library
from voltloom.hdl.multiplier import multiplier
from voltloom.hdl.wires import bit, bits, word
from voltloom.sched.isa import ADDER_MODE_BITS

DESIGNS = {"adder": adder, "multiplier": multiplier, "divider": divider}

_BENCH = """`timescale 1ns/1ps
module bench;
reg clk = 0, enable = 0, next_enable;
reg [3:0] mode = 0, next_mode;
reg [63:0] a = 0, b = 0, next_a, next_b;
wire [63:0] result [0:{last}];
wire flushed [0:{last}];
integer unit, source, sink;
{instances}
initial begin
    if (!$value$plusargs("unit=%d", unit)) $finish;
    source = $fopen("vectors.txt", "r");
    sink = $fopen("results.txt", "w");
    while ($fscanf(source, "%h %h %h %h", next_enable, next_mode, next_a, next_b) == 4) begin
        {{enable, mode, a, b}} = {{next_enable, next_mode, next_a, next_b}};
        #1 clk = 1;
        #1 clk = 0;
        $fdisplay(sink, "%h %h", result[unit], flushed[unit]);
    end
    $fclose(sink);
    $finish;
end
endmodule
"""


class Unit(NamedTuple):
    operator: str
    stages: int

    def __str__(self):
        return f"{self.operator}{self.stages}"


def run_tool(program, *arguments, folder):
    """What a tool prints. A failure raises, with that text."""
    owner = next(tool.name for tool in toolchain.TOOLS.values() if program in tool.programs)
    reply = subprocess.run(
        [toolchain.find(program), *arguments],
        cwd=folder,
        env=toolchain.environment(owner),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if reply.returncode:
        raise RuntimeError(f"{program} failed:\n{reply.stdout}")
    return reply.stdout


def export(unit, folder):
    """Writes a unit's Verilog, unless it is there already, and returns the file."""
    path = folder / f"{unit}_{unit.operator}.v"
    if not path.exists():
        ports = {"mode": bits(ADDER_MODE_BITS)} if unit.operator == "adder" else {}
        ports |= {"a": word(), "b": word(), "result": word(), "flushed": bit()}
        design = DESIGNS[unit.operator]
        module = Library(str(unit)).define(
            design, has_images=False, clk=bit(), enable=bit(), **ports, stages=unit.stages
        )
        path.write_text(module.verilog)
    return path


class Area(NamedTuple):
    luts: int  # a carry cell counts as the two LUTs that it takes
    flip_flops: int
    multipliers: int
    block_rams: int


def ecp5_area(path):
    """What Yosys maps an exported unit to."""
    report = path.with_suffix(".json")
    script = f"synth_ecp5 -nowidelut -top {path.stem}; tee -o {report.name} stat -json"
    run_tool("yosys", "-q", "-p", script, path.name, folder=path.parent)
    cells = Counter(json.loads(report.read_text())["design"]["num_cells_by_type"])
    luts = cells["LUT4"] + 2 * cells["CCU2C"]
    return Area(luts, cells["TRELLIS_FF"], cells["MULT18X18D"], cells["DP16KD"])


class Bench:
    """One simulator build that holds several units, and runs one of them at a time."""

    def __init__(self, simulator, sources, folder):
        """`sources` maps each unit to its Verilog file."""
        self.simulator, self.units, self.folder = simulator, list(sources), folder
        instances = [
            f"{path.stem} {unit} (.clk(clk), .enable(enable && unit == {index}), "
            + (".mode(mode), " if unit.operator == "adder" else "")
            + f".a(a), .b(b), .result(result[{index}]), .flushed(flushed[{index}]));"
            for index, (unit, path) in enumerate(sources.items())
        ]
        text = _BENCH.format(last=len(sources) - 1, instances="\n".join(instances))
        (folder / "bench.v").write_text(text)
        files = ["bench.v", *sources.values()]
        if simulator == "verilator":
            quick = ["-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0", "--output-split", "0"]
            run_tool("verilator", "--binary", "--top", "bench", *quick, *files, folder=folder)
        else:
            # As SystemVerilog, initial values would not wake the combinational processes.
            run_tool("iverilog", "-g2012", "-o", "bench.vvp", *files, folder=folder)

    def clock(self, unit, lines):
        """The outputs after each clock, as text, given a line of inputs for each."""
        (self.folder / "vectors.txt").write_text("\n".join(lines) + "\n")
        choice = f"+unit={self.units.index(unit)}"
        if self.simulator == "verilator":
            program = self.folder / "obj_dir" / "Vbench"
            subprocess.run([program, choice], cwd=self.folder, check=True, capture_output=True)
        else:
            run_tool("vvp", "-n", "bench.vvp", choice, folder=self.folder)
        return (self.folder / "results.txt").read_text().splitlines()

    def compute(self, unit, vectors, stall_chance=0.2):
        """The result and flag for each vector, with stalls full of rubbish between them.

        A `b` of None is unknown in every bit, which only Icarus can show.
        """
        rng = np.random.default_rng(unit.stages)
        lines = []
        for mode, a, b in [*vectors, *[(0, 0, 0)] * (unit.stages - 1)]:
            while rng.random() < stall_chance:
                lines.append(f"0 {rng.integers(16):x} {rng.bytes(8).hex()} {rng.bytes(8).hex()}")
            lines.append(f"1 {mode:x} {a:x} {'x' * 16 if b is None else f'{b:x}'}")

        outputs = []
        for line, output in zip(lines, self.clock(unit, lines), strict=True):
            if line[0] == "1":
                outputs.append(output)
            elif outputs and output != outputs[-1]:
                raise AssertionError(f"{unit} went from {outputs[-1]} to {output} in a stall")
        return [(int(text[:16], 16), bool(int(text[17]))) for text in outputs[unit.stages - 1 :]]
