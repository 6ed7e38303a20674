"""What a block needs of the program that its input belongs to."""

from voltloom.program.builder import Signal, StateSignal, Value
from voltloom.program.errors import InputError


def step_of(x: Signal) -> float:
    """The step, in seconds."""
    if not x.builder.step_s:
        raise InputError("a control block needs the step: write Builder(step_s=...)")
    return x.builder.step_s


def initial_of(x: Value) -> float:
    """The value at t = 0."""
    return x.builder.initial_value(x) if isinstance(x, Signal) else x


def new_state(beside: Signal, stem: str, initial: float) -> StateSignal:
    """A state in the same program, under a name that is not yet taken."""
    return beside.builder.state(beside.builder.fresh_name(stem), initial)
