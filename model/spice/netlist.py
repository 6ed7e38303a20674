"""From a SPICE netlist to a case."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from voltloom.model.case import Case, GivenConditions, OperatingPoint
from voltloom.model.circuit import Circuit, Component
from voltloom.model.components import Inductor, SaturableInductor
from voltloom.model.forms import Expression
from voltloom.model.spice.blocks import (
    Block,
    Definition,
    call_parts,
    check_expansion,
    reading,
    sort_into_blocks,
)
from voltloom.model.spice.cards import Card, read_deck
from voltloom.model.spice.elements import read_element
from voltloom.model.spice.fields import Fields
from voltloom.model.spice.finishing import finished
from voltloom.model.spice.probes import read_probes
from voltloom.model.spice.scope import Scope, Settings
from voltloom.model.spice.statements import (
    PROBE_STATEMENTS,
    check_statement,
    read_settings,
    read_transient,
)
from voltloom.model.spice.words import require_known
from voltloom.program.errors import InputError, Place, suggestion

_CONDITION = re.compile(r"(?i)([vi])\s*+\(\s*+(\S{1,200}?)\s*+\)\s*+=?\s*+(\{[^{}]*\}|'[^']*'|\S+)")


def read_netlist(
    path: Path, overrides: Mapping[str, str | float] | None = None
) -> tuple[Case, tuple[Path, ...]]:
    """A netlist's case, and the files that were read. `overrides` replace `.param` values."""
    deck = read_deck(path)
    block = sort_into_blocks(deck.cards)
    _override(block, overrides or {}, path)
    check_expansion(block)
    top = Scope(block, Settings())
    read_settings(top)
    _work_out_parameters(top, overrides or {})
    transient = read_transient(top)
    top.settings.step_s, top.settings.stop_s = transient.step_s, transient.stop_s
    top.settings.uic = transient.uic

    flat = _Flattened()
    flat.add(top)
    if not flat.components:
        raise InputError("the netlist has no elements", Place(str(path)))
    circuit = Circuit(finished(Circuit(flat.components_with_currents()), flat.node_voltages))
    probes, named_probes = _probes(top, circuit, flat.places)
    case = Case(
        circuit,
        step_s=transient.row_s,
        stop_s=transient.stop_s or None,
        start_s=transient.start_s,
        max_step_s=transient.max_step_s or None,
        title=deck.title,
        probes=probes,
        start=GivenConditions() if transient.uic else OperatingPoint(),
        node_voltages=flat.node_voltages,
        named_probes=named_probes,
        place=transient.place or Place(str(path)),
        places=flat.places,
    )
    return case, deck.files


def _override(block: Block, overrides: Mapping[str, str | float], path: Path) -> None:
    for name, value in overrides.items():
        if name.lower() not in block.parameters:
            hint = suggestion(name.lower(), block.parameters)
            raise InputError(f"there is no .param named {name}{hint}", Place(str(path)))
        card = Card(f"{name}={value}", Place(f"--set {name}={value}"))
        block.parameters[name.lower()] = Definition(str(value), card)


def _work_out_parameters(top: Scope, overridden: Iterable[str]) -> None:
    """In the order written, so that a long chain of them never nests."""
    # A library may hold what cannot be read. That is an error only where it is used.
    with suppress(InputError):
        for name in top.block.parameters:
            top.term(name)
    for name in overridden:
        with reading(top.block.parameters[name.lower()].card):
            top.term(name)


@dataclass
class _Flattened:
    """Gathers the components and initial conditions of every instance."""

    components: list[Component] = field(default_factory=list)
    node_voltages: dict[str, float] = field(default_factory=dict)
    currents: dict[str, tuple[float, Card]] = field(default_factory=dict)
    places: dict[str, Place] = field(default_factory=dict)
    instances: dict[str, Place] = field(default_factory=dict)

    def add(self, scope: Scope) -> None:
        for card in scope.block.cards:
            with reading(card, None if card.text[0] == "." else scope.element(card.name)):
                if card.keyword == ".ic":
                    self._conditions(card, scope)
                elif card.text[0] == ".":
                    check_statement(card, scope)
                elif card.text[0] in "xX":
                    self.add(self._instance(card, scope))
                else:
                    self._element(card, scope)

    def components_with_currents(self) -> Iterator[Component]:
        """The components, with LTspice's `.ic i(L1)=...` put on their inductors."""
        remaining = dict(self.currents)
        for part in self.components:
            if isinstance(part, Inductor | SaturableInductor) and part.name.lower() in remaining:
                yield replace(part, ic=remaining.pop(part.name.lower())[0])
            else:
                yield part
        for name, (_, card) in remaining.items():
            raise InputError(f".ic: there is no inductor named {name}", card.place)

    def _element(self, card: Card, scope: Scope) -> None:
        fields = Fields(card, scope)
        try:
            parts = read_element(fields)
        except InputError as error:
            # A component's own check names it already.
            raise InputError(error.cause.removeprefix(f"{fields.name}: "), error.place) from None
        self.components += [replace(part, place=card.place) for part in parts]

    def _instance(self, card: Card, caller: Scope) -> Scope:
        name = caller.element(card.name)
        if name.lower() in self.instances:
            raise InputError(f"the name is already used at {self.instances[name.lower()]}")
        self.instances[name.lower()] = card.place
        (*nodes, called), texts = call_parts(card)
        block = caller.block.subcircuit(called)
        if len(nodes) != len(block.ports):
            raise InputError(f"{block.name} has {len(block.ports)} ports, not {len(nodes)}")
        require_known(texts, block.parameters)
        ports = dict(zip(block.ports, map(caller.node, nodes), strict=True))
        values = {key: caller.term(text) for key, text in texts.items()}
        return Scope(block, caller.settings, caller, f"{name}.", ports, values)

    def _conditions(self, card: Card, scope: Scope) -> None:
        if rest := _CONDITION.sub("", card.rest).replace(",", " ").strip():
            raise InputError(f"expected v(NODE)=VALUE, not {rest!r}")
        for kind, name, text in _CONDITION.findall(card.rest):
            value = scope.number(text.rstrip(","))
            if kind in "vV":
                self.node_voltages[scope.node(name)] = value
                self.places[scope.node(name)] = card.place
            elif scope.settings.uic:
                self.currents[scope.element(name).lower()] = value, card
            else:
                raise InputError(f"an initial current, as in i({name}), needs uic on .tran")


def _probes(
    top: Scope, circuit: Circuit, places: dict[str, Place]
) -> tuple[tuple[str, ...], dict[str, Expression]]:
    """The probes, each once, and the meanings of the unusual ones. Notes where each was written."""
    spellings: dict[str, str] = {}
    named: dict[str, Expression] = {}
    for card in top.block.cards:
        if card.keyword.partition("/")[0] not in PROBE_STATEMENTS:
            continue
        with reading(card):
            for probe, term in read_probes(card, top, circuit):
                if isinstance(term, float):
                    raise InputError(f"the probe {probe} is a constant")
                if probe.lower() not in spellings:
                    spellings[probe.lower()], places[probe] = probe, card.place
                    named |= {probe: term} if term else {}
    return tuple(spellings.values()), named
