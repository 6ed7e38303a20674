"""Seeded random step programs that use every operation, and stay well inside the format's range."""

import random
from typing import NamedTuple

from voltloom.program import Builder, Op, Signal, dot, gate, seldom, select, total, unless
from voltloom.program.formats import INTEGER_BIAS

STORED_BOUND = 8.0
LARGEST = 64.0


class Bounded(NamedTuple):
    """A signal, a bound on its magnitude, and a bound on its degree as a polynomial."""

    signal: Signal
    bound: float
    degree: int = 1


def random_program(seed, size=60):
    """A program of about `size` operations, and never fewer than it takes to use every kind.

    Inputs are named `in0`, `in1`, ..., and parameters `p0`, `p1`, ...; any value up to 8 in
    magnitude is safe for them and for the states. Tables have at most 8 words.
    """
    return _Writer(seed, size).write()


class _Writer:
    def __init__(self, seed, size):
        self.random = random.Random(seed)
        self.size = size
        self.step = Builder()
        self.values = []
        self.unused = []
        self.tables = []

    def write(self):
        rng, step = self.random, self.step
        states = [
            step.state(f"x{n}", self.number(), output=n == 0 or rng.random() < 0.4)
            for n in range(2 + self.size // 16)
        ]
        few = range(1 + self.size // 100)
        inputs = [step.input(f"in{n}", self.number()) for n in few]
        parameters = [step.parameter(f"p{n}", self.number()) for n in few]
        for n in range(rng.randint(1, 2)):
            words = [self.number() for _ in range(rng.choice([2, 4, 8]))]
            self.tables.append(step.table(f"table{n}", words))
        # An irrational rotation keeps everything moving.
        phase = step.state("phase", rng.random(), output=True)
        phase.next = self.fraction(phase + rng.uniform(0.1, 0.4))
        for leaf in [*states, *inputs, *parameters, phase]:
            self.keep(Bounded(leaf, STORED_BOUND))

        kinds = [self.add, self.multiply, self.sign, self.limit, self.divide, self.choose]
        kinds += [self.scale, self.slow, self.read, self.store, self.sum, self.dot]
        for kind in rng.sample(kinds, len(kinds)):
            kind()
        weights = [10, 8, 1, 1, 1, 1, 0.5, 1, 1, 0.5, 1, 1]
        while max(value.signal.node for value in self.values[-3:]) < self.size:
            rng.choices(kinds, weights)[0]()

        self.close(states, phase)
        self.copy(states[0], rng.choice([*inputs, *parameters]))
        return step.build()

    def close(self, states, phase):
        """Feeds every loose end into a state, so that a fault anywhere shows."""
        for n, state in enumerate(states):
            terms = [value.signal for value in self.unused[n :: len(states)]]
            mixed = total([*terms, self.pick().signal, phase * self.number()])
            state.next = self.fraction(mixed) * 3.7 - 1.3

    def copy(self, state, external):
        """States that take a leaf with no operation between."""
        step = self.step
        left, right = step.state("left", self.number()), step.state("right", self.number())
        left.next, right.next = right, left
        step.output("delayed", state)
        step.output("twin", state.next)
        step.state("fixed").next = self.random.choice([external, self.number()])
        step.state("held", self.number())

    def number(self):
        return self.random.choice([-1, 1]) * self.random.uniform(0.25, 2.0)

    def fraction(self, signal):
        return signal - self.step.apply(Op.FLOOR, signal)

    def pick(self):
        """Mostly a recent value, which makes chains; sometimes any, which makes long lives."""
        rng = self.random
        value = rng.choice(self.values[-6:] if rng.random() < 0.6 else self.values)
        self.unused = [each for each in self.unused if each is not value]
        return value

    def keep(self, value):
        if value.degree > 4:  # high powers of a small number would reach the subnormals
            value = Bounded(value.signal + self.number(), value.bound + 2)
        if value.bound > LARGEST:
            value = Bounded(self.fraction(value.signal) + 0.3, 1.3)
        self.values.append(value)
        self.unused.append(value)

    def joined(self, signal, *parts):
        bound = sum(part.bound for part in parts)
        self.keep(Bounded(signal, bound, max(part.degree for part in parts)))

    def add(self):
        a, b = self.pick(), self.pick()
        self.joined(self.step.apply(self.random.choice([Op.ADD, Op.SUBTRACT]), a[0], b[0]), a, b)

    def multiply(self):
        a = self.pick()
        b = self.pick() if self.random.random() < 0.5 else Bounded(self.number(), 2.0, 0)
        self.keep(Bounded(a.signal * b.signal, a.bound * b.bound, a.degree + b.degree))

    def divide(self):
        a, b = self.pick(), self.pick()
        self.keep(a._replace(signal=a.signal / (abs(b.signal) + 1.0)))

    def sign(self):
        a = self.pick()
        self.joined(-a.signal, a)

    def limit(self):
        a, b, c = self.pick(), self.pick(), self.pick()
        lower = self.step.apply(Op.MINIMUM, a.signal, b.signal)
        self.joined(self.step.apply(Op.MAXIMUM, lower, c.signal), a, b, c)

    def choose(self):
        a, b = self.pick(), self.pick()
        whole = [self.step.apply(Op.FLOOR, each.signal) for each in (a, b)]
        tie = self.step.apply(Op.EQUAL, *whole)
        self.joined(gate(a.signal, whole[0] <= whole[1]) + unless(b.signal, tie), a, b)

    def scale(self):
        """The power of two below a number."""
        a = self.pick()
        field = self.step.apply(Op.EXPONENT, abs(a.signal) + 0.25)
        self.keep(Bounded(self.step.apply(Op.POWER, field), a.bound + 0.25))

    def slow(self):
        """Work that depends only on a switch state, as a factorisation does."""
        closed = seldom(self.pick().signal < self.number())
        self.keep(Bounded(1.0 / select(closed, self.number(), self.number()), 4.0))

    def read(self):
        table = self.random.choice(self.tables)
        self.keep(Bounded(table.read(self.pick().signal * 3.0), STORED_BOUND))

    def store(self):
        ref = self.random.randrange(len(self.tables))
        address = self.pick().signal * 3.0 + INTEGER_BIAS
        self.step.apply(Op.WRITE, address, self.fraction(self.pick().signal) - 0.4, ref=ref)

    def sum(self):
        terms = [self.pick() for _ in range(self.random.randint(2, 5))]
        self.joined(total(term.signal for term in terms), *terms)

    def dot(self):
        terms = [self.pick() for _ in range(self.random.randint(1, 5))]
        row = [self.number() / 2 for _ in terms]
        self.joined(dot(row, [term.signal for term in terms]), *terms)
