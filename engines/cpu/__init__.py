"""The compiled CPU engine.

A program is divided into `stages`, its like operations are found (`trees`) and gathered in `packs`,
and the `plan` gives each value a place. Then `loop` writes it as LLVM IR, by way of `body`, `tape`
and `scans`, and `build` keeps the result.
"""

from voltloom.engines.cpu.engine import CpuEngine

__all__ = ["CpuEngine"]
