"""Sources that follow the circuit: B, and E, F, G and H in their several forms."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, combinations_with_replacement, count

from voltloom.model.circuit import Component
from voltloom.model.components import (
    BehaviouralCurrent,
    BehaviouralVoltage,
    Cccs,
    Ccvs,
    CurrentSource,
    Vccs,
    Vcvs,
    VoltageSource,
)
from voltloom.model.spice.fields import Fields
from voltloom.model.spice.formulas import Current, Term, Voltage, operate
from voltloom.model.spice.mathematics import add, builtin, multiply
from voltloom.model.spice.words import assignments, is_several_values, listed, require_known, words
from voltloom.program.errors import InputError


def behavioural(fields: Fields) -> Iterator[Component]:
    a, b = fields.nodes(2)
    before, named = assignments(fields.rest)
    require_known(named, ("v", "i"))
    if before.strip() or len(named) != 1:
        raise InputError("expected two nodes, then V=EXPRESSION or I=EXPRESSION")
    ((kind, text),) = named.items()
    yield _following(fields.scope.term(text), fields.name, a, b, is_voltage=kind == "v")


def controlled(fields: Fields) -> Iterator[Component]:
    a, b = fields.nodes(2)
    letter = fields.card.text[0].lower()
    following = partial(_following, name=fields.name, a=a, b=b, is_voltage=letter in "eh")
    if form := fields.skip(r"(laplace|freq|chebyshev)\s*[={(]"):
        raise InputError(f"{form[1].upper()} is not supported")
    if fields.skip(r"(?:value|vol|cur)\s*(?:=|(?=[{']))"):
        yield following(fields.scope.term(fields.rest.strip()))
    elif fields.skip(r"table\s*=?\s*(?=[{'])"):
        control, *points = listed(words(fields.rest))
        yield following(_table(fields, fields.scope.term(control), points))
    elif poly := fields.skip(r"poly\s*\(\s*(\d{1,3})\s*\)"):
        controls = [_control(fields) for _ in range(int(poly[1]))]
        coefficients = [fields.scope.number(text) for text in listed(words(fields.rest))]
        yield following(_polynomial(controls, coefficients))
    else:
        control_term = _control(fields)
        if fields.skip(r"table\b"):
            yield following(_table(fields, control_term, listed(words(fields.rest))))
        else:
            yield _proportional(fields, a, b, control_term)


def _following(term: Term, name: str, a: str, b: str, is_voltage: bool) -> Component:
    if isinstance(term, float):
        return (VoltageSource if is_voltage else CurrentSource)(name, a, b, term)
    return (BehaviouralVoltage if is_voltage else BehaviouralCurrent)(name, a, b, term)


def _control(fields: Fields) -> Voltage | Current:
    if fields.card.text[0] in "eEgG":
        return Voltage(*fields.nodes(2))
    return Current(fields.scope.element(fields.word("the source that it senses")))


def _proportional(fields: Fields, a: str, b: str, control: Voltage | Current) -> Component:
    is_voltage = fields.card.text[0] in "eEhH"
    text, named = assignments(fields.rest)
    require_known(named, () if is_voltage else ("m",))
    if not text.strip():
        raise InputError("expected a gain")
    if is_several_values(text):
        fields.require_nothing(text.split()[1:])
    gain = fields.scope.number(text.strip()) * fields.scope.number(named.get("m", "1"))
    if isinstance(control, Current):
        return (Ccvs if is_voltage else Cccs)(fields.name, a, b, control.element, gain)
    return (Vcvs if is_voltage else Vccs)(fields.name, a, b, control.node, control.reference, gain)


def _table(fields: Fields, control: Term, texts: Sequence[str]) -> Term:
    points = [fields.scope.number(text) for text in texts]
    return operate(builtin("table", 1 + len(points)), control, *points)


def _polynomial(controls: Sequence[Term], coefficients: Sequence[float]) -> Term:
    """SPICE 2's POLY: a constant, then the products of each degree in turn."""
    if not controls or not coefficients:
        raise InputError("POLY needs a control and a coefficient")
    if len(controls) == len(coefficients) == 1:
        coefficients = [0.0, *coefficients]  # a lone coefficient is the gain
    products = chain.from_iterable(combinations_with_replacement(controls, n) for n in count())
    terms = [
        operate(multiply, coefficient, *factors)
        for coefficient, factors in zip(coefficients, products, strict=False)
        if coefficient
    ]
    return operate(add, *terms) if terms else 0.0
