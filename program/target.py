"""What the optimiser may know of the hardware."""

from dataclasses import dataclass
from typing import NamedTuple

from voltloom.program.formats import NumberFormat
from voltloom.program.ops import OperatorKind


class Pool(NamedTuple):
    """A machine's operators of one kind. `latency` runs from an issue to a dependent issue."""

    kind: OperatorKind
    operators: int
    latency: int


@dataclass(frozen=True)
class Target:
    """Format, latencies and capacity. A program's bits depend on these, never on a schedule."""

    format: NumberFormat
    pools: tuple[Pool, ...]

    def pool(self, kind: OperatorKind) -> Pool:
        return next(pool for pool in self.pools if pool.kind is kind)


DEFAULT_TARGET = Target(
    NumberFormat.BINARY64,
    (
        Pool(OperatorKind.ADD, operators=9, latency=7),
        Pool(OperatorKind.MULTIPLY, operators=6, latency=5),
        Pool(OperatorKind.DIVIDE, operators=1, latency=20),
        Pool(OperatorKind.TABLE, operators=2, latency=5),
    ),
)
"""The default machine's target, so that `run` and `verify` give the same bits by default."""
