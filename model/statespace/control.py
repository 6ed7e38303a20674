"""The work that is done as each step ends: registers, processes, delays, and probes that are not
linear. It is a step program, which reads forms and gives the inputs their next values."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from voltloom.model.changes import TimedBuilder
from voltloom.model.equations import Equations, Reading
from voltloom.model.forms import Delay, Expression, Linear, Mode, Register, Scope, Symbol
from voltloom.model.nodal.delays import Ring
from voltloom.model.nodal.scope import Outcome
from voltloom.model.nodal.settle import number
from voltloom.model.nodal.start import Beginning
from voltloom.model.statespace.piecewise import Tracer
from voltloom.program.builder import Builder, Signal, StateSignal, Value
from voltloom.program.errors import written_at
from voltloom.program.graph import Program


@dataclass(frozen=True)
class Control:
    """`program` takes the `reads` as its inputs.

    Its outputs are the next values of the `held` inputs, then what each delay will be one step
    later, then the probes that it was given. `first` has those probes at t = 0.
    """

    program: Program
    reads: tuple[Linear, ...]
    held: tuple[Symbol, ...]
    first: Mapping[str, float]


class _Scope(Tracer, Scope):
    def __init__(self, equations: Equations, step: TimedBuilder, start: Reading) -> None:
        self.count, self._start, self.is_over = step.count, start, False
        super().__init__(equations, step, step.count * (step.step_s or 0.0))
        step.assume(step.count, 0.0)
        step.assume(self.time, 0.0)

    def __getitem__(self, form: Linear) -> Value:
        return self.read(form, number(self._start[form]))

    def signal(self, name: str) -> Value:
        """Once the processes have run, a state is as the step leaves it."""
        signal = self.step.named(name)
        return signal.next if self.is_over and isinstance(signal, StateSignal) else signal

    def phasor(self, form: Linear) -> complex:
        return 0j


def is_settable(register: Register) -> bool:
    """Whether only the user changes it."""
    return type(register) is Register and register.update is None


def linear_probe(equations: Equations, probe: Expression) -> Linear | None:
    """The form that a probe records, if it is just that."""

    class Forms(Tracer):
        def signal(self, name: str) -> Value:
            return 0.0

    now = Forms(equations, Builder(), 0.0)
    value = probe(now)
    is_read = isinstance(value, Signal) and len(now.forms) == 1 and value is now[now.forms[0]]
    return now.forms[0] if is_read else None


def write_control(
    equations: Equations,
    commands: Mapping[Mode, Symbol],
    probes: Mapping[str, Expression],
    start: Beginning,
    step_s: float,
) -> Control | None:
    """None if there is no such work."""
    settable = all(map(is_settable, equations.registers))
    if settable and not (equations.processes or equations.delays or probes):
        return None
    step = TimedBuilder(step_s, ())
    now = _Scope(equations, step, start.now)
    held: dict[Symbol, StateSignal] = {
        each: step.state(each.name, each.initial, output=True) for each in equations.registers
    }
    for contact, command in commands.items():
        held[command] = step.state(contact.name, contact.initial, output=True)
    for delay in equations.delays:
        step.output(f"{delay.name}.ahead", _ahead(now, delay, start), start.levels[delay])
    for register in equations.registers:
        if register.update:
            held[register].next = register.update(now, held[register])
    for process in equations.processes:
        with written_at(process.place), step.within(process.name):
            process.run(now)
    now.is_over = True
    first = {name: number(probe(Outcome(step, start.now))) for name, probe in probes.items()}
    for index, probe in enumerate(probes.values()):
        step.output(f"solver.probe{index}", probe(now))
    return Control(step.build(), tuple(now.forms), tuple(held), first)


def _ahead(now: _Scope, delay: Delay, start: Beginning) -> Value:
    """What will come out of a delay when the next step ends."""
    sooner = replace(delay, delay_s=delay.delay_s - now.step_s)
    ring = Ring(now.step, sooner, now.count, now.step_s, lambda time_s: start.past(delay, time_s))
    ring.feed(now[delay.quantity])
    return ring.value
