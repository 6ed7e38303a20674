"""Writing a step program as ordinary Python expressions."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from voltloom.program.errors import InputError, suggestion
from voltloom.program.formats import INTEGER_BIAS, from_word, to_word
from voltloom.program.graph import Input, Memory, Node, Origin, Program, State
from voltloom.program.ops import Op, evaluate


class Signal:
    """A value in a step program. Arithmetic on signals adds operations to the program.

    Operators keep Python's order of evaluation. Comparisons give 1.0 or 0.0.
    """

    __slots__ = ("builder", "node")
    __array_ufunc__ = None  # makes NumPy's scalars defer to the reflected operators below

    def __init__(self, builder: Builder, node: int) -> None:
        self.builder = builder
        self.node = node

    def __add__(self, other: Value) -> Signal:
        return self.builder.apply(Op.ADD, self, other)

    def __radd__(self, other: Value) -> Signal:
        return self.builder.apply(Op.ADD, other, self)

    def __sub__(self, other: Value) -> Signal:
        return self.builder.apply(Op.SUBTRACT, self, other)

    def __rsub__(self, other: Value) -> Signal:
        return self.builder.apply(Op.SUBTRACT, other, self)

    def __mul__(self, other: Value) -> Signal:
        return self.builder.apply(Op.MULTIPLY, self, other)

    def __rmul__(self, other: Value) -> Signal:
        return self.builder.apply(Op.MULTIPLY, other, self)

    def __truediv__(self, other: Value) -> Signal:
        return self.builder.apply(Op.DIVIDE, self, other)

    def __rtruediv__(self, other: Value) -> Signal:
        return self.builder.apply(Op.DIVIDE, other, self)

    def __neg__(self) -> Signal:
        return self.builder.apply(Op.NEGATE, self)

    def __abs__(self) -> Signal:
        return self.builder.apply(Op.ABSOLUTE, self)

    def __lt__(self, other: Value) -> Signal:
        return self.builder.apply(Op.LESS, self, other)

    def __le__(self, other: Value) -> Signal:
        return self.builder.apply(Op.LESS_EQUAL, self, other)

    def __gt__(self, other: Value) -> Signal:
        return self.builder.apply(Op.LESS, other, self)

    def __ge__(self, other: Value) -> Signal:
        return self.builder.apply(Op.LESS_EQUAL, other, self)

    def __eq__(self, other: Value) -> Signal:  # type: ignore[override]
        return self.builder.apply(Op.EQUAL, self, other)

    def __ne__(self, other: Value) -> Signal:  # type: ignore[override]
        return 1.0 - (self == other)

    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        raise TypeError("a step program cannot branch on a signal; use select() or gate()")


type Value = Signal | float
"""A signal, or a number that is known while the program is being written."""


class StateSignal(Signal):
    """A state as the step finds it. Assign to `next` the value that the step leaves."""

    __slots__ = ("next",)

    def __init__(self, builder: Builder, node: int) -> None:
        super().__init__(builder, node)
        self.next: Value = self


class Table:
    """A memory of the program. An index is rounded to the nearest integer, and wraps at `size`."""

    def __init__(self, builder: Builder, ref: int, size: int) -> None:
        self._builder = builder
        self._ref = ref
        self.size = size

    def read(self, index: Value) -> Signal:
        """The word at `index`, as it was when the step began."""
        return self._builder.apply(Op.READ, index + INTEGER_BIAS, ref=self._ref)

    def write(self, index: Value, value: Value) -> None:
        """Stores `value` when the step ends. Of two writes to one word, the later wins."""
        self._builder.apply(Op.WRITE, index + INTEGER_BIAS, value, ref=self._ref)


class Builder:
    """Collects the states, inputs and operations of one step.

    >>> step = Builder()
    >>> level = step.state("level", output=True)
    >>> level.next = level + 0.1 * (step.input("demand", 1.0) - level)
    >>> step.build().output_names
    ('level',)

    Blocks that integrate over time need `step_s`.
    """

    def __init__(self, step_s: float | None = None) -> None:
        self.step_s = step_s
        self._nodes: list[Node] = []
        self._known: dict[Node, int] = {}
        self._names: set[str] = set()
        self._states: list[tuple[str, float, StateSignal]] = []
        self._inputs: list[Input] = []
        self._memories: list[Memory] = []
        self._outputs: list[int] = []
        self._named: dict[str, Signal] = {}
        self._beginnings: dict[int, float] = {}
        self._prefix = ""
        self._origins = [Origin(0)]
        self._stems: Counter[str] = Counter()

    def state(self, name: str, initial: float = 0.0, *, output: bool = False) -> StateSignal:
        """A value kept from step to step. A run records it if `output` is set."""
        self._declare(name, initial)
        ref = len(self._states)
        signal = StateSignal(self, self._intern(Node(Op.STATE, ref=ref)))
        self._states.append((name, float(initial), signal))
        self._enter(name, signal, initial)
        if output:
            self._outputs.append(ref)
        return signal

    def output(self, name: str, value: Value, initial: float = 0.0) -> None:
        """Records `value` after every step; `initial` stands for it before the first."""
        self.state(name, initial, output=True).next = value

    def input(self, name: str, initial: float = 0.0) -> Signal:
        """A value that may be set from outside before every step."""
        return self._external(Op.INPUT, name, initial)

    def parameter(self, name: str, initial: float) -> Signal:
        """An input that seldom changes, so that software can keep what follows from it."""
        return self._external(Op.PARAMETER, name, initial)

    def table(self, name: str, initial: Iterable[float]) -> Table:
        """A memory that starts as `initial`, padded with zeros to a power of two."""
        words = [float(word) for word in initial]
        self._declare(name, *words)
        size = 1 << max(len(words) - 1, 1).bit_length()
        self._memories.append(Memory(name, (*words, *[0.0] * (size - len(words)))))
        return Table(self, len(self._memories) - 1, size)

    def named(self, name: str) -> Signal:
        """The state, input or parameter that was declared under this name."""
        if name not in self._named:
            raise InputError(f"there is no signal named {name}{suggestion(name, self._named)}")
        return self._named[name]

    @contextmanager
    def within(self, scope: str) -> Iterator[None]:
        """Puts `scope` and a dot before the names that `fresh_name` makes meanwhile."""
        outer, self._prefix = self._prefix, f"{self._prefix}{scope}."
        try:
            with self.doing(outer + scope):
                yield
        finally:
            self._prefix = outer

    @contextmanager
    def doing(self, subject: str, work: str = "") -> Iterator[None]:
        """Tells reports what the operations that are written meanwhile are for."""
        outer = self._origins[-1]
        self._mark(subject, work)
        try:
            yield
        finally:
            self._mark(outer.subject, outer.work)

    def fresh_name(self, stem: str) -> str:
        """A name for the state of a block that has none: `lag`, then `lag2`."""
        name = self._prefix + stem
        self._stems[name] += 1
        return name if self._stems[name] == 1 else f"{name}{self._stems[name]}"

    def assume(self, value: Value, initial: float) -> None:
        """Tells `initial_value` what a value is at t = 0, unless it knows."""
        self._beginnings.setdefault(self._node_of(value), initial)

    def initial_value(self, value: Value) -> float:
        """What a value is at t = 0, when all states, inputs and tables are as they begin."""
        known, root = self._beginnings, self._node_of(value)
        pending = [root]
        while pending:
            node = self._nodes[top := pending[-1]]
            if top in known:
                pending.pop()
            elif missing := [each for each in node.operands if each not in known]:
                pending += missing
            else:
                known[top] = self._evaluate(node, [known[each] for each in node.operands])
        return known[root]

    def apply(self, op: Op, *operands: Value, ref: int = 0) -> Signal:
        """The result of one operation."""
        return Signal(self, self._intern(Node(op, tuple(map(self._node_of, operands)), ref)))

    def build(self) -> Program:
        """The program as it stands, not yet optimised."""
        states = tuple(
            State(name, initial, self._node_of(signal.next))
            for name, initial, signal in self._states
        )
        return Program(
            nodes=tuple(self._nodes),
            states=states,
            inputs=tuple(self._inputs),
            memories=tuple(self._memories),
            outputs=tuple(self._outputs),
            origins=tuple(self._origins),
        )

    def _mark(self, subject: str, work: str) -> None:
        if self._origins[-1].first == len(self._nodes):
            self._origins.pop()
        if not self._origins or self._origins[-1][1:] != (subject, work):
            self._origins.append(Origin(len(self._nodes), subject, work))

    def _external(self, op: Op, name: str, initial: float) -> Signal:
        self._declare(name, initial)
        self._inputs.append(Input(name, float(initial)))
        return self._enter(name, self.apply(op, ref=len(self._inputs) - 1), initial)

    def _enter(self, name: str, signal: Signal, initial: float) -> Signal:
        self._named[name] = signal
        self._beginnings[signal.node] = float(initial)
        return signal

    def _evaluate(self, node: Node, operands: list[float]) -> float:
        match node.op:
            case Op.CONSTANT:
                return from_word(node.ref)
            case Op.READ:
                words = self._memories[node.ref].initial
                return words[to_word(operands[0]) % len(words)]
            case Op.SUM:
                return sum(operands)
            case Op.DOT:
                return sum(a * b for a, b in zip(operands[::2], operands[1::2], strict=True))
        return evaluate(node.op, *operands)

    def _declare(self, name: str, *initial: float) -> None:
        if name in self._names:
            raise InputError(f"the program already has a value named {name!r}")
        if not all(map(math.isfinite, initial)):
            raise InputError(f"the initial value of {name!r} is not finite")
        self._names.add(name)

    def _node_of(self, value: Value) -> int:
        if not isinstance(value, Signal):
            return self._intern(Node(Op.CONSTANT, ref=to_word(value)))
        if value.builder is not self:
            raise InputError("a signal of one program was used in another")
        return value.node

    def _intern(self, node: Node) -> int:
        if node.op is Op.WRITE or node not in self._known:
            self._known[node] = len(self._nodes)
            self._nodes.append(node)
        return self._known[node]


def apply(op: Op, *operands: Value) -> Value:
    """One operation: added to the program if an operand is a signal, else worked out now."""
    numbers = []
    for operand in operands:
        if isinstance(operand, Signal):
            return operand.builder.apply(op, *operands)
        numbers.append(operand)
    return evaluate(op, *numbers)
