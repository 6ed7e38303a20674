"""Random switched networks: the compile-time ordering against exact arithmetic."""

import random
from fractions import Fraction

import numpy as np
import pytest

from voltloom.model import Circuit
from voltloom.model import components as parts
from voltloom.model.equations import Equations
from voltloom.model.forms import Store
from voltloom.model.nodal.instant import Instant
from voltloom.model.nodal.network import Network
from voltloom.model.topology import require_grounded
from voltloom.program.errors import InputError

GAIN = 2e6


def random_circuit(rng):
    nodes = ["0", *(f"n{n}" for n in range(rng.randint(3, 7)))]

    def size(low, high):
        return 10 ** rng.uniform(low, high)

    def switch(name, a, b):
        model = parts.SwitchModel(size(-3, 0), rng.choice([1e6, 1e12]))
        return parts.Switch(name, a, b, a, "0", model)

    kinds = [
        lambda *at: parts.Resistor(*at, size(-2, 6)),
        lambda *at: parts.Capacitor(*at, size(-10, -3)),
        lambda *at: parts.Inductor(*at, size(-7, -1)),
        lambda *at: parts.Diode(*at, segments=[parts.Segment(0.7, size(-3, 0))]),
        switch,
        lambda *at: parts.VoltageSource(*at, rng.uniform(-9, 9)),
    ]
    makers = rng.choices(kinds, [3, 2, 2, 3, 2, 1], k=rng.randint(len(nodes), 2 * len(nodes)))
    return Circuit(make(f"X{n}", *rng.sample(nodes, 2)) for n, make in enumerate(makers))


def exact_system(equations, values, pieces, histories):
    """Stamped element by element, so that no conductance is lost to rounding."""
    unknowns = list(equations.rows)
    rows = {x: [Fraction(0)] * (len(unknowns) + 1) for x in unknowns}

    def stamp(row, sign, form):
        for (symbol, choice), weight in form.terms.items():
            scale = Fraction(sign * weight)
            scale *= Fraction(values(choice)[int(pieces[choice.mode])]) if choice else 1
            if isinstance(symbol, Store):
                row[-1] += scale * Fraction(GAIN) * Fraction(histories[symbol])
                stamp(row, scale * Fraction(GAIN), symbol.quantity)
            elif symbol is None:
                row[-1] -= scale
            else:
                row[unknowns.index(symbol)] += scale

    for path in equations.paths.values():
        for term, weight in path.voltage.terms.items():
            stamp(rows[term.symbol], weight, path.current)
    for current in equations.drops:
        stamp(rows[current], 1, equations.rows[current])
    return list(rows.values())


def solved_exactly(rows):
    for k in range(len(rows)):
        pivot = next((i for i in range(k, len(rows)) if rows[i][k]), None)
        if pivot is None:
            return None
        rows[k], rows[pivot] = rows[pivot], rows[k]
        for i, row in enumerate(rows):
            if i != k and row[k]:
                factor = row[k] / rows[k][k]
                rows[i] = [a - factor * b for a, b in zip(row, rows[k], strict=True)]
    return np.array([float(row[-1] / row[k]) for k, row in enumerate(rows)])


@pytest.mark.parametrize("batch", range(5))
def test_one_pivot_order_serves_every_switch_state(batch):
    solved = 0
    for seed in range(40 * batch, 40 * batch + 40):
        rng = random.Random(seed)
        equations = Equations(random_circuit(rng))
        histories = {store: rng.uniform(-1, 1) for store in equations.stores}
        try:
            require_grounded(equations)
            network = Network(equations, GAIN)
        except InputError:
            closed = dict.fromkeys(equations.modes, 1)
            system = exact_system(equations, lambda choice: choice.values, closed, histories)
            assert solved_exactly(system) is None, seed
            continue
        network.fold()
        inputs = {network.history[store]: value for store, value in histories.items()}
        for _ in range(3):
            pieces = {mode: float(rng.random() < 0.4) for mode in equations.modes}
            now = Instant(network, 0.0, inputs, pieces, {})
            exact = solved_exactly(exact_system(equations, network.values, pieces, histories))
            volts = exact[: len(equations.nodes)]
            # A part that hangs on leakage has its common voltage to about three digits.
            found = [now.value(node) for node in equations.nodes.values()]
            assert found == pytest.approx(volts, abs=5e-3 * np.abs(volts).max() + 1e-6), seed
        solved += 1
    assert solved > 25
