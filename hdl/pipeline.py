"""Pipelines whose logic is written once, as steps, and whose depth is chosen afterwards."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from myhdl import always, always_comb, block

from voltloom.hdl.wires import Part, Wire, connect, like


class Step(NamedTuple):
    """How one piece of a pipeline's logic runs: into registers, or straight on to the next.

    The piece is a function decorated with `process()`, whose whole body is under `if enable`.
    Without registers, `enable` is the constant True. The decorator is made by a call because
    MyHDL insists that it is made inside the block that uses it.
    """

    process: Callable[[], Callable[[Callable[[], None]], Part]]
    enable: Wire

    @property
    def registered(self) -> bool:
        return self is not UNREGISTERED


UNREGISTERED = Step(lambda: always_comb, True)


def require_stages(name: str, stages: int, allowed: range) -> None:
    if not isinstance(stages, int) or stages not in allowed:
        raise ValueError(f"{name} has {allowed[0]} to {allowed[-1]} stages, not {stages!r}")


def plan_steps(clk: Wire, enable: Wire, lengths: Iterable[int]) -> list[Step]:
    """The steps of a pipeline, given how many come before each register, and after the last."""
    *stages, tail = lengths
    steps = []
    for length in stages:
        steps += [UNREGISTERED] * (length - 1)
        steps.append(Step(partial(always, clk.posedge), enable))
    return steps + [UNREGISTERED] * tail


@block
def _hold(step: Step, source: Wire, held: Wire) -> Part:
    process, enable = step

    @process()
    def load() -> None:
        if enable:
            held.next = source

    return load


@block
def carry(steps: Sequence[Step], source: Wire, sink: Wire) -> Part:
    """Takes a value past some steps that do not change it."""
    stages = [step for step in steps if step.registered]
    if not stages:
        return connect(source, sink)
    chain = [source, *(like(source) for _ in stages[1:]), sink]
    return [_hold(step, chain[index], chain[index + 1]) for index, step in enumerate(stages)]
