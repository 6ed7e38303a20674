"""Solving a network in plain numbers, until its modes and formulas agree with the solution."""

import math
from collections.abc import Mapping, Sequence

from voltloom.model.equations import Equations
from voltloom.model.forms import Mode, Symbol
from voltloom.model.nodal.instant import Instant, guesses_from
from voltloom.model.nodal.network import Network
from voltloom.model.nodal.sums import Name
from voltloom.model.topology import listed
from voltloom.program.builder import Signal, Value
from voltloom.program.errors import InputError

_GATE_ROUNDS = 12
_ROUNDS_TOGETHER = 30
_ROUNDS_SINGLY = 200
_NEWTON_ROUNDS = 1000
_CONVERGED = 1e-9


def number(value: Value) -> float:
    """A value that was worked out from numbers alone."""
    assert not isinstance(value, Signal)
    return value


def inputs_at(equations: Equations, time_s: float) -> dict[Name, Value]:
    """The sources at a time, and the registers as they start."""
    inputs: dict[Name, Value] = {each: each.waveform.at(time_s) for each in equations.sources}
    return inputs | {register: register.initial for register in equations.registers}


def settle(
    network: Network,
    time_s: float,
    inputs: Mapping[Name, Value],
    *,
    after: Instant | None = None,
    gates: bool = True,
) -> Instant:
    """A consistent solution, searched for from an earlier one. Gates move only if `gates`.

    An oscillator's gates never come to rest, so it starts from wherever the search leaves them.
    """
    modes = network.equations.modes
    pieces = dict(after.pieces) if after else {mode: float(mode.initial) for mode in modes}
    now = Instant(network, time_s, inputs, pieces, guesses_from(after, network) if after else {})
    if gates:
        pieces = pieces | _moves(now, network.early_gates())
    now = _settle_diodes(Instant(network, time_s, inputs, pieces, now.guesses), inputs)
    for _ in range(_GATE_ROUNDS if gates else 0):
        if not (moves := _moves(now, [mode for mode in modes if not mode.natural])):
            break
        now = _settle_diodes(_moved(now, inputs, moves), inputs)
    return now


def _moves(now: Instant, modes: Sequence[Mode]) -> dict[Mode, Value]:
    return {mode: piece for mode in modes if (piece := now.ruled(mode)) != now.pieces[mode]}


def _moved(now: Instant, inputs: Mapping[Name, Value], moves: Mapping[Mode, Value]) -> Instant:
    return Instant(now.network, now.time, inputs, {**now.pieces, **moves}, now.guesses)


def _settle_diodes(now: Instant, inputs: Mapping[Name, Value]) -> Instant:
    """Moving all together is quick, but may cycle. Moving only the first does not (Murty).

    What still moves after that is a diode on its knee, where either piece is right.
    """
    natural = [mode for mode in now.equations.modes if mode.natural]
    seen: set[tuple[Value, ...]] = set()
    for done in range(_ROUNDS_TOGETHER + _ROUNDS_SINGLY):
        now = _settle_formulas(now, inputs)
        if not (moves := _moves(now, natural)):
            break
        if done >= _ROUNDS_TOGETHER:
            if (state := tuple(now.pieces.values())) in seen:
                break
            seen.add(state)
            moves = dict([next(iter(moves.items()))])
        now = _moved(now, inputs, moves)
    return now


def _settle_formulas(now: Instant, inputs: Mapping[Name, Value]) -> Instant:
    """Newton's method, with a stride that halves whenever it turns back."""
    network = now.network
    if not network.looped:
        return now
    guesses = _numbers(now.guesses or now.better_guesses())
    stride, previous = 1.0, dict.fromkeys(guesses, 0.0)
    for _ in range(_NEWTON_ROUNDS):
        now = Instant(network, now.time, inputs, now.pieces, guesses)
        try:
            move = {x: new - guesses[x] for x, new in _numbers(now.better_guesses()).items()}
        except InputError:  # this guess is outside a function's domain, or makes a zero pivot
            move = dict.fromkeys(guesses, math.nan)
        if not all(map(math.isfinite, move.values())):
            guesses = {x: guess / 2 + 1e-3 for x, guess in guesses.items()}
            continue
        if all(abs(move[x]) <= _CONVERGED * (abs(guesses[x]) + 1e-3) for x in move):
            return now
        turned = sum(move[x] * previous[x] for x in move) < 0
        stride = stride / 2 if turned else min(stride * 1.2, 1.0)
        guesses, previous = {x: guesses[x] + stride * move[x] for x in move}, move
    names = listed(formula.name for formula in network.looped)
    cause = f"no solution was found for {names} at the start; give .ic values, or use uic"
    raise InputError(cause, next(iter(network.looped)).place)


def _numbers(values: Mapping[Symbol, Value]) -> dict[Symbol, float]:
    return {symbol: number(value) for symbol, value in values.items()}
