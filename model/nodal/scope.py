"""What processes and probes see of a step."""

from voltloom.model.equations import Reading
from voltloom.model.forms import Linear, Scope
from voltloom.model.nodal.instant import Instant
from voltloom.model.nodal.settle import number
from voltloom.model.nodal.steady import Periodic
from voltloom.program.builder import Builder, Signal, StateSignal, Value


class StepScope(Reading, Scope):
    """The step's solution, whose values the builder is told the beginnings of."""

    def __init__(self, step: Builder, count: Value, now: Instant, start: Reading) -> None:
        super().__init__(now.equations, now.time)
        self.step, self.count = step, count
        self._now, self._start = now, start
        step.assume(count, 0.0)
        step.assume(now.time, 0.0)

    def __getitem__(self, form: Linear) -> Value:
        value = self._now[form]
        if isinstance(value, StateSignal):  # an input's state begins a step ahead of the circuit
            value = value + 0.0
        if isinstance(value, Signal):
            self.step.assume(value, number(self._start[form]))
        return value

    def signal(self, name: str) -> Value:
        return self.step.named(name)

    def phasor(self, form: Linear) -> complex:
        return self._start.phasor(form) if isinstance(self._start, Periodic) else 0j


class Outcome(Reading):
    """A solution as a probe sees it: with the states as the step leaves them."""

    def __init__(self, step: Builder, now: Reading) -> None:
        super().__init__(now.equations, now.time)
        self._step, self._now = step, now

    def __getitem__(self, form: Linear) -> Value:
        return self._now[form]

    def signal(self, name: str) -> Value:
        signal = self._step.named(name)
        if not isinstance(self._now.time, Signal):
            return self._step.initial_value(signal)
        return signal.next if isinstance(signal, StateSignal) else signal
