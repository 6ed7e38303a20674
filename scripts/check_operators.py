"""Checks the operators' Verilog against SoftFloat at length, and measures their area."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))

from operator_bench import DESIGNS, Bench, Unit, ecp5_area, export
from operator_vectors import corner_vectors, mismatches, random_vectors


def parse_unit(text: str) -> Unit:
    operator, _, stages = text.partition(":")
    if operator not in DESIGNS or not stages.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not like adder:5, multiplier:4, divider:30")
    return Unit(operator, int(stages))


def check(bench: Bench, unit: Unit, count: int, seed: int) -> bool:
    vectors = corner_vectors(unit.operator) + random_vectors(unit.operator, count, seed)
    outputs = bench.compute(unit, vectors)
    wrong = mismatches(unit.operator, vectors, outputs)
    flushed = sum(flag for _, flag in outputs)
    print(f"{unit}: {len(vectors):,} vectors, {flushed:,} flushed, {len(wrong):,} mismatches")
    for line in wrong[:10]:
        print(f"  {line}")
    return not wrong


def main() -> int:
    presets = [Unit("adder", 5), Unit("multiplier", 4), Unit("divider", 30)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("units", nargs="*", type=parse_unit, default=presets, metavar="NAME:STAGES")
    parser.add_argument("--vectors", type=int, default=1_000_000, help="random ones for each unit")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        try:
            sources = {unit: export(unit, folder) for unit in options.units}
        except ValueError as error:
            parser.error(str(error))
        bench = Bench("verilator", sources, folder)
        passed = True
        for unit, path in sources.items():
            passed &= check(bench, unit, options.vectors, options.seed)
            print(f"  on an ECP5: {ecp5_area(path)}", flush=True)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
