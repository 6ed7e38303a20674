"""Running control blocks at a rate of their own, as a processor does."""

from collections.abc import Callable, Sequence

from voltloom.model.forms import Context, Linear, Scope
from voltloom.program.builder import Builder, Signal, Table, Value
from voltloom.program.formats import INTEGER_BIAS, from_word
from voltloom.program.functions import floor, less, select
from voltloom.program.graph import Program
from voltloom.program.ops import Op

type Law = Callable[[Context], Value | Sequence[Value]]
"""A controller's outputs, from the circuit as it is sampled. It may use control blocks."""


def is_due(now: Scope, period_s: float) -> Value:
    """1 in each step that ends nearest to a whole number of periods."""
    per_step = now.step_s / period_s
    return less(floor((now.count - 0.5) * per_step), floor((now.count + 0.5) * per_step))


def sampled(now: Scope, law: Law, period_s: float, due: Value) -> list[Value]:
    """The law's outputs. Its blocks take `period_s` as their step, and move only when `due`."""
    sample = _Sample(now, Builder(period_s))
    result = law(sample)
    outputs = result if isinstance(result, Sequence) else [result]
    values = _embed(sample.slow.build(), now.step, sample.inputs, due)
    return [values[each.node] if isinstance(each, Signal) else each for each in outputs]


class _Sample(Context):
    """Makes each reading an input of the slow program."""

    def __init__(self, now: Scope, slow: Builder) -> None:
        self._now = now
        self.slow = slow
        self.inputs: list[Value] = []

    @property
    def time(self) -> Value:
        return self._input(self._now.time)

    def v(self, node: str, reference: str = "0") -> Value:
        return self._input(self._now.v(node, reference))

    def i(self, element: str) -> Value:
        return self._input(self._now.i(element))

    def __getitem__(self, form: Linear) -> Value:
        return self._input(self._now[form])

    def signal(self, name: str) -> Value:
        return self._input(self._now.signal(name))

    def _input(self, value: Value) -> Signal:
        self.inputs.append(value)
        return self.slow.input(f"sample {len(self.inputs)}", self._now.step.initial_value(value))


def _embed(slow: Program, step: Builder, samples: Sequence[Value], due: Value) -> list[Value]:
    """Writes one program into another, and returns the value of each of its nodes there."""
    states = [step.state(step.fresh_name(each.name), each.initial) for each in slow.states]
    tables = [step.table(step.fresh_name(each.name), each.initial) for each in slow.memories]
    waiting = iter(samples)
    values: list[Value] = []
    for op, indices, ref in slow.nodes:
        operands = [values[index] for index in indices]
        match op:
            case Op.CONSTANT:
                values.append(from_word(ref))
            case Op.STATE:
                values.append(states[ref])
            case Op.INPUT if slow.inputs[ref].name.startswith("sample "):
                values.append(next(waiting))
            case Op.INPUT | Op.PARAMETER:
                values.append(step.parameter(*slow.inputs[ref]))
            case Op.READ | Op.WRITE:
                values.append(_access(tables[ref], due, *operands))
            case _:
                values.append(step.apply(op, *operands))
    for state, own in zip(states, slow.states, strict=True):
        state.next = select(due, values[own.next], state)
    return values


def _access(table: Table, due: Value, address: Value, word: Value | None = None) -> Value:
    """Reads a word. Between samples, a write puts back what was there."""
    index = address - INTEGER_BIAS
    stored = table.read(index)
    if word is not None:
        table.write(index, select(due, word, stored))
    return stored
