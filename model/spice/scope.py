"""What names mean within one instance of a subcircuit, or at the top level."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from voltloom.model.notices import warn
from voltloom.model.spice.blocks import Block, Definition, reading, require_alike
from voltloom.model.spice.cards import Card
from voltloom.model.spice.formulas import (
    Current,
    Term,
    Time,
    Voltage,
    operate,
    require_within_limits,
)
from voltloom.model.spice.mathematics import FUNCTIONS, builtin
from voltloom.model.spice.syntax import Call, Reading, Syntax, parse
from voltloom.model.stamps import GROUND_NAMES
from voltloom.program.errors import InputError, suggestion

NOMINAL_CELSIUS = 27.0


@dataclass
class Settings:
    """What the netlist says for all its elements. A time of zero is one that it does not give."""

    step_s: float = 0.0
    stop_s: float = 0.0
    uic: bool = False
    celsius: float = NOMINAL_CELSIUS
    nominal_celsius: float = NOMINAL_CELSIUS
    global_nodes: set[str] = field(default_factory=set)
    warnings: set[tuple[Card, str]] = field(default_factory=set)

    def warn(self, card: Card, remark: str) -> None:
        """Warns once, however many instances share the card."""
        if (card, remark) not in self.warnings:
            self.warnings.add((card, remark))
            warn(remark, card.place)


@dataclass
class Scope:
    """Elements and inner nodes are named by their path, as `X1.X2.R1` is.

    A parameter is sought here and then in the callers; a model, here and then in the blocks that
    this one is written within. `values` holds the parameters given, and those worked out so far.
    """

    block: Block
    settings: Settings
    caller: Scope | None = None
    prefix: str = ""
    ports: Mapping[str, str] = field(default_factory=dict)
    values: dict[str, Term] = field(default_factory=dict)
    pending: set[str] = field(default_factory=set)

    def node(self, name: str) -> str:
        folded = name.lower()
        if folded in self.ports:
            return self.ports[folded]
        if folded in GROUND_NAMES:
            return "0"
        if folded in self.settings.global_nodes or folded.startswith("$g_"):
            return name
        return self.prefix + name

    def element(self, name: str) -> str:
        return self.prefix + name

    def model(self, name: str) -> tuple[Card, Scope]:
        """A `.model` card, and the scope that its values are worked out in."""
        for block in self.block.outwards():
            if cards := block.models.get(name.lower()):
                require_alike(f"the model {name}", [[card] for card in cards])
                return cards[0], next(scope for scope in self.outwards() if scope.block is block)
        known = [known for block in self.block.outwards() for known in block.models]
        raise InputError(f"there is no .model named {name}{suggestion(name.lower(), known)}")

    def term(self, text: str, local: Mapping[str, Term] | None = None) -> Term:
        """The meaning of an expression, which may follow the time, voltages and currents."""
        term = _Binder().bind(parse(text), self, local or {}, 0)
        if isinstance(term, float) and not math.isfinite(term):
            raise InputError(f"{text} is {'undefined' if math.isnan(term) else 'infinite'}")
        return term

    def number(self, text: str) -> float:
        term = self.term(text)
        if not isinstance(term, float):
            raise InputError(f"{text} varies during the run, but must be a constant here")
        return term

    def outwards(self) -> Iterator[Scope]:
        """This scope, then its callers."""
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.caller


class _Binder:
    """Resolves the names in one expression, and counts the work against the limits."""

    def __init__(self) -> None:
        self._size = 0

    def bind(self, syntax: Syntax, scope: Scope, local: Mapping[str, Term], depth: int) -> Term:
        self._size += 1
        require_within_limits(depth, self._size)
        match syntax:
            case float():
                return syntax
            case str():
                return local[syntax] if syntax in local else self._name(syntax, scope, depth + 1)
            case Reading("v", nodes):
                return Voltage(*map(scope.node, nodes))
            case Reading(_, elements):
                return Current(scope.element(elements[0]))
            case Call(name, arguments):
                operands = [self.bind(each, scope, local, depth + 1) for each in arguments]
                return self._call(name, operands, scope, depth + 1)

    def _name(self, name: str, scope: Scope, depth: int) -> Term:
        for owner in scope.outwards():
            # In `.subckt load r={r}` the second `r` is the caller's.
            if name in owner.block.parameters and name not in owner.pending:
                if name not in owner.values:
                    owner.values[name] = self._parameter(name, owner, depth)
                return owner.values[name]
        if any(name in owner.pending for owner in scope.outwards()):
            raise InputError(f"the parameter {name} is defined in terms of itself")
        celsius = scope.settings.celsius
        given: dict[str, Term] = {"time": Time(), "temper": celsius, "temp": celsius}
        given |= {"pi": math.pi, "e": math.e, "true": 1.0, "false": 0.0}
        if name in given:
            return given[name]
        known = [known for owner in scope.outwards() for known in owner.block.parameters]
        raise InputError(f"there is no parameter named {name}{suggestion(name, [*known, *given])}")

    def _parameter(self, name: str, owner: Scope, depth: int) -> Term:
        definition = owner.block.parameters[name]
        owner.pending.add(name)
        try:
            with reading(definition.card, name):
                return self.bind(parse(definition.text), owner, {}, depth)
        finally:
            owner.pending.discard(name)

    def _call(self, name: str, operands: list[Term], scope: Scope, depth: int) -> Term:
        defined: dict[str, Definition] = {}
        for block in scope.block.outwards():
            if function := block.functions.get(name):
                if len(operands) != len(function.arguments):
                    count = len(function.arguments)
                    raise InputError(f"{name}() takes {count} arguments, not {len(operands)}")
                local = dict(zip(function.arguments, operands, strict=True))
                with reading(function.card, f"{name}()"):
                    return self.bind(parse(function.text), scope, local, depth)
            defined |= block.functions
        if name not in FUNCTIONS:
            hint = suggestion(name, [*defined, *FUNCTIONS])
            raise InputError(f"the function {name}() is not supported{hint}")
        return operate(builtin(name, len(operands)), *operands)
