"""Pilot runs: quick simulations from which the compiler learns how a circuit behaves."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from voltloom.engines.engine import DivergenceError, Engine
from voltloom.flow.sampling import Steps, find_events, record, spread
from voltloom.model.case import Case
from voltloom.model.equations import Equations
from voltloom.model.forms import Linear, Mode
from voltloom.model.nodal.instant import Instant
from voltloom.model.nodal.step import Tally, switches, write_step
from voltloom.model.nodal.sums import add, magnitude
from voltloom.model.probes import reading
from voltloom.model.stamps import Path
from voltloom.program.builder import Value
from voltloom.program.formats import Floats
from voltloom.program.functions import gate, maximum, minimum, unless
from voltloom.program.optimise import optimise

PILOT_OPERATIONS = 2e9
"""The first pilot run stops early rather than do more. It is some tenths of a second."""

_PATIENCE = 5  # how much more it will do to reach something that happens late
_LEAST_SAMPLES = 16
_SEGMENT_SHARE = 0.15  # of a junction's voltage, for each decade of current
_MISSES = "pilot.misses"


@dataclass(frozen=True, eq=False)
class Trial:
    """What one pilot run saw, at times that all of its pilot's runs share.

    `stored` has a column for each store and delay, and so have the `closeups` of events and of the
    rows that are wanted. `volts` and `amperes` belong to the elements that commutate by
    themselves. `misfit` is the most that such an element was left on the wrong side by a step's
    last solve, as a share of its RMS value, and `strays` says the same of the wrong segment.
    `misses` is the share of steps in which Newton's method fell short.
    """

    stored: Floats
    closeups: Sequence[Floats]
    volts: Mapping[str, Floats]
    amperes: Mapping[str, Floats]
    misfit: float
    strays: Mapping[str, float]
    misses: float
    operations: float


class Pilot:
    """Runs a case at `coarsest_s` or at any whole fraction of it.

    It tries to get past `onset_s`, and looks closely at events if it is `watchful`.
    """

    def __init__(
        self, case: Case, coarsest_s: float, stop_s: float, *, onset_s: float, watchful: bool
    ) -> None:
        self._case = case
        self._coarsest_s = coarsest_s
        self._steps = max(math.ceil(stop_s / coarsest_s), 1)
        self._onset = onset_s / coarsest_s
        self._watchful = watchful
        self._sets: list[Steps] = []
        self.complete = True

    @property
    def reach_s(self) -> float:
        """The time at which its runs stop."""
        return self._steps * self._coarsest_s

    def run(self, equations: Equations, division: int, solves: int) -> Trial | None:
        """A run with `division` steps in each of the coarsest. None if it diverges."""
        from voltloom.engines.cpu import CpuEngine  # LLVM is slow to import

        valves = _valves(equations)
        forms = [store.quantity for store in equations.stores]
        forms += [delay.quantity for delay in equations.delays]
        stores = len(forms)
        forms += [form for path in valves.values() for form in (path.voltage, path.current)]
        probes = {f"pilot.{n}": reading(form) for n, form in enumerate(forms)}
        step_s = self._coarsest_s / division
        program = write_step(
            self._case, equations, step_s, probes, solves=solves, tallies=_tallies(valves)
        )
        engine = CpuEngine(optimise(program))
        try:
            self._sets = self._sets or self._plan(engine, stores, division)
            samples, *closeups = record(engine, self._sets, division)
        except DivergenceError:
            return None
        names = [path.name for path in valves.values()]
        volts = dict(zip(names, samples.T[stores::2], strict=True))
        amperes = dict(zip(names, samples.T[stores + 1 :: 2], strict=True))
        misfits = [*_shares(engine, "v", volts).values(), *_shares(engine, "i", amperes).values()]
        steps = int(max(each[-1] for each in self._sets)) * division
        return Trial(
            stored=samples[:, :stores],
            closeups=[each[:, :stores] for each in closeups],
            volts=volts,
            amperes=amperes,
            misfit=max(misfits, default=0.0),
            strays=_shares(engine, "stray", volts),
            misses=engine.read(_MISSES) / steps,
            operations=len(engine.program.nodes) * steps,
        )

    def _plan(self, engine: Engine, stores: int, division: int) -> list[Steps]:
        """The steps to sample over the whole run, and then closely. The first run fixes them."""
        operations = len(engine.program.nodes) * division
        affordable = max(int(PILOT_OPERATIONS / operations), _LEAST_SAMPLES)
        if affordable / 2 < self._onset < _PATIENCE * affordable:
            affordable = min(int(2 * self._onset), _PATIENCE * affordable)
        self.complete &= self._steps <= affordable
        self._steps = last = min(self._steps, affordable)
        sets = [spread(0, last)]
        first = int(self._case.start_s / self._coarsest_s)
        if self._watchful and first < last:
            sets += [spread(first, last)] if first else []
            start = engine.save()
            sets += find_events(engine, stores, first, last, division)
            engine.restore(start)
        return sets


def rms(samples: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(samples))))


def _tallies(valves: Mapping[Mode, Path]) -> dict[str, Tally]:
    tallies: dict[str, Tally] = {_MISSES: _count_misses}
    for mode, path in valves.items():
        tallies[f"pilot.v({path.name})"] = partial(_worst_misfit, mode, path.voltage)
        tallies[f"pilot.i({path.name})"] = partial(_worst_misfit, mode, path.current)
        tallies[f"pilot.stray({path.name})"] = partial(_worst_stray, mode, path.voltage)
    return tallies


def _shares(engine: Engine, tally: str, columns: Mapping[str, Floats]) -> dict[str, float]:
    """Each element's tally over its RMS value."""
    # Against the busiest element too, so that an idle one's leakage does not count.
    least = 0.01 * max(map(rms, columns.values()), default=0.0) + 1e-9
    return {
        name: engine.read(f"pilot.{tally}({name})") / (rms(column) + least)
        for name, column in columns.items()
    }


def _valves(equations: Equations) -> dict[Mode, Path]:
    """Each natural mode, and the first path whose equation it changes."""
    valves: dict[Mode, Path] = {}
    drops = {current.name: drop for current, drop in equations.drops.items()}
    for path in equations.paths.values():
        for term in drops.get(path.name, path.current).terms:
            if term.choice and (mode := term.choice.mode) and mode.natural:
                valves.setdefault(mode, path)
                break
    return valves


def _worst_misfit(mode: Mode, form: Linear, now: Instant, worst: Value) -> Value:
    wrong = switches(mode, now.ruled(mode), now.pieces[mode])
    return maximum(worst, gate(magnitude(now[form]), wrong))


def _worst_stray(mode: Mode, voltage: Linear, now: Instant, worst: Value) -> Value:
    """About how far the voltage is out because the last solve used the wrong segment."""
    right, used = now.ruled(mode), now.pieces[mode]
    stray = magnitude((right - used) * now[voltage]) * _SEGMENT_SHARE
    return maximum(worst, unless(stray, switches(mode, right, used)))


def _count_misses(now: Instant, count: Value) -> Value:
    return count + minimum(add([now.off_tangent(each) for each in now.network.looped]), 1.0)
