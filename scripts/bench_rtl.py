"""Clock cycles a second of a machine's RTL under cocotb.

    python scripts/bench_rtl.py [CASE] [--machine MACHINE] [--sim SIMULATOR]

It times steps taken through the driver: unchecked, and as `voltloom verify` takes them.
"""

import argparse
from time import perf_counter

import voltloom
from voltloom.cosim.build import Model
from voltloom.cosim.regression import compare
from voltloom.cosim.simulation import Simulation

REPEATS = 3


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("case", nargs="?", default="ieee14")
    parser.add_argument("--machine")
    parser.add_argument("--sim", default="verilator")
    parser.add_argument("--steps", type=int, default=1000)
    given = parser.parse_args()

    compiled = voltloom.compile(given.case, machine=given.machine)
    program, image = compiled.prepared.program, compiled.image
    stepping, checking = [], []
    with Simulation(Model(compiled.machine, given.sim)) as simulation:
        for _ in range(REPEATS):
            simulation.call("driver.load", image)
            began = perf_counter()
            simulation.call("driver.step", given.steps)
            stepping.append(perf_counter() - began)
            checked = compare(simulation, program, image, given.steps)
            if checked.mismatch:
                raise checked.mismatch
            checking.append(checked.simulate_s)
    print(f"{given.case} on {compiled.machine.name}: {image.cycles} cycles a step, {given.sim}")
    for label, times in (("stepping", stepping), ("verifying each step", checking)):
        print(f"{label:>20}: {given.steps * image.cycles / min(times):10,.0f} cycles a second")


if __name__ == "__main__":
    main()
