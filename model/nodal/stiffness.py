"""Which stores follow the sources within a step, as a capacitor across a voltage source does."""

import math
from collections.abc import Collection

from voltloom.model.forms import Source, Store, Symbol
from voltloom.model.nodal.instant import Instant
from voltloom.model.nodal.network import Network
from voltloom.model.nodal.settle import number
from voltloom.model.nodal.sums import Name
from voltloom.program.builder import Value


def following(
    network: Network, sources: Collection[Source], stores: Collection[Store]
) -> set[Store]:
    """Of stores that the core does not reach, those that lose most of a kick in half a step."""
    equations = network.equations
    formulas = [formula for formula in equations.formulas if formula not in network.looped]
    others: list[Symbol] = [*equations.sources, *equations.delays, *equations.registers, *formulas]
    rest: dict[Name, Value] = dict.fromkeys([None, *others, *network.history.values()], 0.0)

    def quantities(inputs: dict[Name, Value]) -> dict[Store, float]:
        now = Instant(network, 0.0, rest | inputs, {}, {})
        return {store: number(now[store.quantity]) for store in stores}

    # Unlike sizes, so that two sources do not cancel.
    kicked = quantities({source: math.sqrt(n + 2) for n, source in enumerate(sources)})
    kept = quantities({network.history[store]: quantity for store, quantity in kicked.items()})
    return {store for store in stores if abs(kept[store]) < abs(kicked[store]) / 2}
