"""Dot statements: the transient analysis, the options, and those that can be passed over."""

import re
from dataclasses import dataclass, field

from voltloom.model.spice.blocks import reading
from voltloom.model.spice.cards import Card
from voltloom.model.spice.scope import Scope
from voltloom.model.spice.words import listed, words
from voltloom.program.errors import InputError, Place, suggestion

DEFAULT_ROWS = 1_000

PROBE_STATEMENTS = frozenset({".print", ".plot", ".probe", ".probe64", ".save"})
_OPTIONS = frozenset({".options", ".option", ".opt", ".opts"})
_TOP_LEVEL = frozenset({".tran", ".temp", ".global", *_OPTIONS, *PROBE_STATEMENTS})

# Other analyses, measurements and page layout: the transient is the same without them.
_WITHOUT_EFFECT = frozenset(
    {".ac", ".dc", ".op", ".noise", ".disto", ".pz", ".sens", ".tf", ".sp", ".net", ".four"}
    | {".meas", ".measure", ".title", ".width", ".backanno", ".watch", ".wave", ".csparam"}
)
_OPTIONS_WITH_EFFECT = ("rshunt", "cshunt", "gshunt", "rseries", "gmin")
_FROM_GIVEN_CONDITIONS = frozenset({"uic", "skipbp", "noop"})  # SPICE's, PSpice's and Xyce's


@dataclass(frozen=True)
class Transient:
    """The values of `.tran`. Zero stands for one that is not given."""

    step_s: float = 0.0
    stop_s: float = 0.0
    start_s: float = 0.0
    max_step_s: float = 0.0
    uic: bool = False
    place: Place | None = field(default=None, compare=False)

    @property
    def row_s(self) -> float | None:
        """The output interval. LTspice writes a step of zero, and leaves the choice open."""
        return self.step_s or self.max_step_s or (self.stop_s - self.start_s) / DEFAULT_ROWS or None


def read_transient(top: Scope) -> Transient:
    found = Transient()
    for card in top.block.cards:
        if card.keyword in (".tran", ".tran/op"):
            with reading(card):
                transient = _transient(card, top)
                if found.place and transient != found:
                    raise InputError(f"there is a different transient analysis at {found.place}")
            found = transient
    return found


def _transient(card: Card, top: Scope) -> Transient:
    items = words(card.rest)
    if flag := next((word for word in items if word.lower() in ("startup", "steady")), None):
        raise InputError(f"LTspice's {flag!r} is not supported; uic starts from rest")
    times = [top.number(word) for word in items if word.lower() not in _FROM_GIVEN_CONDITIONS]
    uic = len(times) < len(items)
    if not 1 <= len(times) <= 4:
        raise InputError("expected STEP STOP [START [MAX_STEP]] [uic]")
    if len(times) == 1:
        times = [0.0, *times]  # LTspice's short form
    step_s, stop_s, start_s, max_step_s = [*times, 0.0, 0.0][:4]
    if min(times) < 0 or not start_s < stop_s:
        raise InputError("no time may be negative, and the stop must come after the start")
    if step_s > stop_s:
        raise InputError(f"the step, {step_s:g} s, is longer than the run, {stop_s:g} s")
    return Transient(step_s, stop_s, start_s, max_step_s, uic, card.place)


def read_settings(top: Scope) -> None:
    """Takes the temperatures and the global nodes into the scope's settings."""
    settings = top.settings
    for card in top.block.cards:
        if card.text[0] != ".":
            continue
        with reading(card):
            if card.keyword == ".global":
                settings.global_nodes.update(listed(words(card.rest.lower())))
            elif card.keyword == ".temp":
                if len(values := words(card.rest)) != 1:
                    raise InputError("expected one temperature")
                settings.celsius = top.number(values[0])
            elif card.keyword in _OPTIONS:
                _options(card, top)


def _options(card: Card, top: Scope) -> None:
    """Most options tune SPICE's own solver, and mean nothing here."""
    given = dict(re.findall(r"\b(\w++)\s*+=\s*(\{[^{}]*\}|\S+)", card.rest.lower()))
    if "temp" in given:
        top.settings.celsius = top.number(given["temp"])
    if "tnom" in given:
        top.settings.nominal_celsius = top.number(given["tnom"])
    for name in _OPTIONS_WITH_EFFECT:
        if name in given:
            top.settings.warn(card, f"the option {name} is not applied")


def check_statement(card: Card, scope: Scope) -> None:
    """Refuses a statement that nothing reads, unless the result is the same without it."""
    keyword = card.keyword.partition("/")[0]
    if keyword == ".nodeset":
        scope.settings.warn(card, ".nodeset is not applied; .ic chooses an operating point")
    elif keyword == ".step":
        raise InputError("one run has one value of each parameter; choose it with --set")
    elif keyword in _TOP_LEVEL:
        if scope.caller:
            raise InputError("this cannot stand within a subcircuit")
    elif keyword not in _WITHOUT_EFFECT:
        known = [*_TOP_LEVEL, ".param", ".model", ".subckt", ".ends", ".include", ".ic", ".func"]
        raise InputError(f"this statement is not supported{suggestion(keyword, known)}")
