"""A system with the solver's settings, and the names of what a run of it holds."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from voltloom.engines.exponential import layout
from voltloom.engines.exponential.tables import generator_tables, rule_tables
from voltloom.model.statespace.control import is_settable
from voltloom.model.statespace.system import System
from voltloom.program.graph import Memory, Node, Program, State
from voltloom.program.ops import Op

SCALARS = ("due", "hold", "jolt_step", "jolt_tick", "hurried", "stride", "strained")
"""The fields of a `Run` that last from one step to the next."""


@dataclass(frozen=True)
class Plan:
    """Switchings are found to 2**-`bits` of a step, unless the variant is the `published` one.

    A mode that is very fast against `scale_s` is over at once. `budget_bytes` replaces the usual
    limit on the memory for matrices.
    """

    system: System
    bits: int
    scale_s: float
    published: bool = False
    budget_bytes: int | None = None

    @property
    def shape(self) -> layout.Shape:
        control, curves, guards, hulls = self.system.observed
        state, width = 2 * hulls - guards, len(self.system.initial)
        stores = state + self.system.descriptor.inputs
        return layout.Shape(control, curves, guards, hulls, state, stores, width)

    @property
    def settable(self) -> list[str]:
        """The inputs that only the user changes."""
        return [each.name for each in self.system.registers if is_settable(each)]

    @property
    def fingerprint(self) -> str:
        """The same for plans that differ only in their probes."""
        system = self.system
        digest = hashlib.sha256(repr((self.bits, self.published, system.step_s)).encode())
        digest.update(repr(system.piecewise.program.nodes).encode())
        tables = *generator_tables(system), *rule_tables(system), *system.descriptor.entries
        for table in tables:
            digest.update(table.tobytes())
        return digest.hexdigest()

    @cached_property
    def rows(self) -> dict[str, int]:
        """The row of the vector that holds each named value."""
        system, first = self.system, self.shape.state
        stores = enumerate(system.descriptor.stores, self.shape.stores)
        rows = {f"{store.name}.state": row for row, store in stores}
        return rows | {each.name: first + system.columns[each] for each in system.registers}

    @cached_property
    def contents(self) -> Program:
        """Lists the values by which a run is read, set and saved. It does no work itself."""
        system, control = self.system, self.system.control
        values = {state.name: state.initial for state in control.program.states} if control else {}
        values |= {name: system.initial[row - self.shape.state] for name, row in self.rows.items()}
        pairs = zip(system.probes, system.first_row, strict=True)
        states = [(f"probe {name}" if name in values else name, first) for name, first in pairs]
        states += values.items()
        return Program(
            nodes=tuple(Node(Op.STATE, ref=ref) for ref in range(len(states))),
            states=tuple(State(name, float(first), n) for n, (name, first) in enumerate(states)),
            memories=(
                Memory(layout.SOLVER_MEMORY, ()),
                *(control.program.memories if control else ()),
            ),
            outputs=tuple(range(len(system.probes))),
        )
