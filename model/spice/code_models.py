"""A cards: the analogue XSPICE blocks that modulators and regulators are drawn with."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from voltloom.model.circuit import Component
from voltloom.model.components import BehaviouralVoltage, Pulse, Sine, VoltageSource, Waveform
from voltloom.model.spice.blocks import reading
from voltloom.model.spice.fields import Fields
from voltloom.model.spice.formulas import Term, Voltage, operate
from voltloom.model.spice.mathematics import add, builtin, multiply
from voltloom.model.spice.scope import Scope
from voltloom.model.spice.words import assignments, listed, require_known, words
from voltloom.program.errors import InputError

_PORT = re.compile(r"(?i)\s*(?:%vd[\s(]*([^\s()\[\]]+)\s+|%v[\s(]+)?([^\s%()\[\]]+)\)?")
_NOT_PORTS = "expected nodes, or %vd and a pair of nodes; other kinds of port are not supported"


@dataclass(frozen=True)
class _Block:
    """A model's parameters, each of which is a list, and the voltages at its inputs."""

    texts: Mapping[str, str]
    scope: Scope
    inputs: Sequence[Voltage]

    def numbers(self, key: str, default: Sequence[float]) -> Sequence[float]:
        if key not in self.texts:
            return default
        return [self.scope.number(text) for text in listed(words(self.texts[key].strip("[] ")))]

    def number(self, key: str, default: float) -> float:
        if len(values := self.numbers(key, [default])) != 1:
            raise InputError(f"{key} takes one value")
        return values[0]

    def weighted_inputs(self) -> list[Term]:
        count = len(self.inputs)
        offsets = self.numbers("in_offset", [0.0] * count)
        gains = self.numbers("in_gain", [1.0] * count)
        if not len(offsets) == len(gains) == count:
            raise InputError(f"in_offset and in_gain need one value for each of {count} inputs")
        each = zip(self.inputs, offsets, gains, strict=True)
        return [operate(multiply, operate(add, v, offset), gain) for v, offset, gain in each]

    def scaled(self, term: Term, gain: str) -> Term:
        product = operate(multiply, term, self.number(gain, 1.0))
        return operate(add, product, self.number("out_offset", 0.0))

    def oscillation(self) -> tuple[float, float, float]:
        """The low and the high level, and the period."""
        hertz = set(self.numbers("freq_array", [1e3]))
        if len(hertz) != 1 or min(hertz) <= 0:
            raise InputError("an oscillator needs one positive frequency throughout freq_array")
        return self.number("out_low", -1.0), self.number("out_high", 1.0), 1 / min(hertz)


def _gain(block: _Block) -> Term:
    return block.scaled(block.weighted_inputs()[0], "gain")


def _summer(block: _Block) -> Term:
    return block.scaled(operate(add, *block.weighted_inputs()), "out_gain")


def _mult(block: _Block) -> Term:
    return block.scaled(operate(multiply, *block.weighted_inputs()), "out_gain")


def _limit(block: _Block) -> Term:
    limits = block.number("out_lower_limit", 0.0), block.number("out_upper_limit", 1.0)
    return operate(builtin("limit", 3), _gain(block), *limits)


def _sine(block: _Block) -> Waveform:
    low, high, period_s = block.oscillation()
    return Sine((low + high) / 2, (high - low) / 2, 1 / period_s)


def _triangle(block: _Block) -> Waveform:
    low, high, period_s = block.oscillation()
    rise_s = block.number("duty_cycle", 0.5) * period_s
    return Pulse(low, high, 0.0, rise_s, period_s - rise_s, 0.0, period_s)


def _square(block: _Block) -> Waveform:
    low, high, period_s = block.oscillation()
    high_s = block.number("duty_cycle", 0.5) * period_s
    rise_s, fall_s = block.number("rise_time", 1e-9), block.number("fall_time", 1e-9)
    return Pulse(low, high, period_s - high_s, rise_s, fall_s, high_s - rise_s, period_s)


_OSCILLATOR = "cntl_array freq_array out_low out_high"
_MODELS: Mapping[str, tuple[Callable[[_Block], Term | Waveform], str]] = {
    "gain": (_gain, "in_offset gain out_offset"),
    "summer": (_summer, "in_offset in_gain out_gain out_offset"),
    "mult": (_mult, "in_offset in_gain out_gain out_offset"),
    "limit": (_limit, "in_offset gain out_lower_limit out_upper_limit limit_range fraction"),
    "sine": (_sine, _OSCILLATOR),
    "triangle": (_triangle, f"{_OSCILLATOR} duty_cycle"),
    "square": (_square, f"{_OSCILLATOR} duty_cycle rise_time fall_time"),
}


def code_model(fields: Fields) -> Iterator[Component]:
    connections, _, name = " ".join(fields.rest.split()).rpartition(" ")
    card, owner = fields.scope.model(name)
    with reading(card, f"model {name}"):
        before, texts = assignments(_unwrapped(card.rest))
    kind = " ".join(words(before)[1:]).lower()
    if kind not in _MODELS:
        known = ", ".join(_MODELS)
        raise InputError(f"the XSPICE model {kind!r} is not supported; these are: {known}")
    ports = _ports(connections, fields.scope)
    if len(ports) < 2 or (len(ports) > 2 and kind not in ("summer", "mult")):
        raise InputError("expected an input, an output and a model's name")
    *inputs, output = ports
    law, keys = _MODELS[kind]
    with reading(card, f"model {name}"):
        require_known(texts, keys.split())
        block = _Block(texts, owner, inputs)
        if block.number("limit_range", 0.0) > 1e-6:
            fields.scope.settings.warn(card, f"the corners of the limit {name} are not rounded")
        value = law(block)
    if isinstance(value, Waveform | float):
        yield VoltageSource(fields.name, output.node, output.reference, value)
    else:
        yield BehaviouralVoltage(fields.name, output.node, output.reference, value)


def _unwrapped(text: str) -> str:
    """Without the brackets that may stand around a model's parameters."""
    return re.sub(r"^(\s*\S+\s+\w+)\s*\((.*)\)\s*$", r"\1 \2", text)


def _ports(text: str, scope: Scope) -> list[Voltage]:
    text, ports = re.sub(r"[\[\],]", " ", text).rstrip(), []
    while text:
        if not (match := _PORT.match(text)):
            raise InputError(_NOT_PORTS)
        ports.append(Voltage(*(scope.node(node) for node in match.groups() if node)))
        text = text[match.end() :]
    return ports
