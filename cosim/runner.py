"""Building and running the bench with cocotb's runner, in the current folder.

The runner takes its tools from the process's environment, so it gets a process of its own:
`python -m voltloom.cosim.runner build|run verilator|icarus [waves]`.
"""

import sys
from pathlib import Path

TOP = "voltloom_bench"
SOCKET = "requests"
FILE_LIST = "sources.f"
EXECUTABLES = {"verilator": TOP, "icarus": "sim.vvp"}
WAVE_FILES = {"verilator": "dump.vcd", "icarus": f"{TOP}.fst"}
"""Verilator writes FST only with compression libraries that its installs often lack."""

# cocotb would make every signal public, which slows Verilator tenfold.
_VERILATOR_FLAGS = ("--no-public-flat-rw", "--timing", "-O3", "-MAKEFLAGS", "OPT_FAST=-O2")


def main(action: str, simulator: str, waves: bool) -> None:
    from cocotb_tools.runner import get_runner

    runner = get_runner(simulator)
    if action == "build":
        flags = _VERILATOR_FLAGS if simulator == "verilator" else []
        sources = Path(FILE_LIST).read_text().split()
        if flags and "hier_block" in Path("top.vlt").read_text():
            flags = (*flags, "--hierarchical")
        runner.build(
            sources=sources, build_args=flags, hdl_toplevel=TOP, build_dir=".", waves=waves
        )
    else:
        runner.test(
            "voltloom.cosim.bench",
            hdl_toplevel=TOP,
            hdl_toplevel_lang="verilog",
            build_dir=".",
            plusargs=[f"+dumpfile_path={WAVE_FILES[simulator]}"],
            waves=waves,
        )


if __name__ == "__main__":
    try:
        main(sys.argv[1], sys.argv[2], waves="waves" in sys.argv[3:])
    except RuntimeError as error:  # a tool failed, and has said why
        sys.exit(str(error))
