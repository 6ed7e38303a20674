"""Pilot runs: quick simulations from which the compiler learns how a circuit behaves."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from voltloom.engines.engine import DivergenceError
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
from voltloom.program.functions import gate, maximum, minimum
from voltloom.program.optimise import optimise

PILOT_OPERATIONS = 2e9
"""The first pilot run stops early rather than do more. It is some tenths of a second."""

_MOST_SAMPLES = 8000
_LEAST_SAMPLES = 16
_MISSES = "pilot.misses"


@dataclass(frozen=True, eq=False)
class Trial:
    """What one pilot run saw, at times that all of its pilot's runs share.

    `stored` has a column for each store and delay. `volts` and `amperes` belong to the elements
    that commutate by themselves. `misfit` is the most that such an element was left on the wrong
    side by a step's last solve, as a share of its RMS value. `misses` is the share of steps in
    which Newton's method fell short.
    """

    stored: Floats
    volts: Mapping[str, Floats]
    amperes: Mapping[str, Floats]
    misfit: float
    misses: float
    operations: float


class Pilot:
    """Runs a case at `coarsest_s` or at any whole fraction of it."""

    def __init__(self, case: Case, equations: Equations, coarsest_s: float, stop_s: float) -> None:
        self._case = case
        self._equations = equations
        self._coarsest_s = coarsest_s
        self._steps = max(math.ceil(stop_s / coarsest_s), 1)
        self._limited = False
        self.complete = True
        self._valves = _valves(equations)

    def run(self, division: int, solves: int) -> Trial | None:
        """A run with `division` steps in each of the coarsest. None if it diverges."""
        from voltloom.engines.cpu import CpuEngine  # LLVM is slow to import

        equations = self._equations
        forms = [store.quantity for store in equations.stores]
        forms += [delay.quantity for delay in equations.delays]
        forms += [form for path in self._valves.values() for form in (path.voltage, path.current)]
        probes = {f"pilot.{n}": reading(form) for n, form in enumerate(forms)}
        step_s = self._coarsest_s / division
        program = write_step(
            self._case, equations, step_s, probes, solves=solves, tallies=self._tallies()
        )
        engine = CpuEngine(optimise(program))
        size = len(engine.program.nodes)
        rows, stride = self._sampling(size * division)
        try:
            samples = engine.record(rows, stride * division)
        except DivergenceError:
            return None
        stored, valves = np.split(samples, [len(forms) - 2 * len(self._valves)], axis=1)
        names = [path.name for path in self._valves.values()]
        volts = dict(zip(names, valves.T[::2], strict=True))
        amperes = dict(zip(names, valves.T[1::2], strict=True))
        misfit = 0.0
        for kind, columns in (("v", volts), ("i", amperes)):
            # Against the busiest element too, so that an idle one's leakage does not count.
            least = 0.01 * max(map(rms, columns.values()), default=0.0) + 1e-9
            for name, column in columns.items():
                misfit = max(misfit, engine.read(f"pilot.{kind}({name})") / (rms(column) + least))
        steps = rows * stride * division
        return Trial(stored, volts, amperes, misfit, engine.read(_MISSES) / steps, size * steps)

    def _sampling(self, operations_per_step: int) -> tuple[int, int]:
        """The number of samples, and the coarsest steps between two. The first run fixes them."""
        if not self._limited:
            affordable = max(int(PILOT_OPERATIONS / operations_per_step), _LEAST_SAMPLES)
            self.complete = self._steps <= affordable
            self._steps, self._limited = min(self._steps, affordable), True
        # A round stride would keep meeting a periodic waveform at the same few phases.
        stride = math.ceil(self._steps / _MOST_SAMPLES)
        while math.gcd(stride, 2 * 5) > 1:
            stride += 1
        return self._steps // stride, stride

    def _tallies(self) -> dict[str, Tally]:
        tallies: dict[str, Tally] = {_MISSES: _count_misses}
        for mode, path in self._valves.items():
            tallies[f"pilot.v({path.name})"] = partial(_worst_misfit, mode, path.voltage)
            tallies[f"pilot.i({path.name})"] = partial(_worst_misfit, mode, path.current)
        return tallies


def rms(samples: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(samples))))


def _valves(equations: Equations) -> dict[Mode, Path]:
    """Each natural mode, and the first path whose equation it changes."""
    valves: dict[Mode, Path] = {}
    drops = {current.name: drop for current, drop in equations.drops.items()}
    for path in equations.paths.values():
        for term in drops.get(path.name, path.current).terms:
            if term.choice and term.choice.mode.natural and term.choice.mode not in valves:
                valves[term.choice.mode] = path
                break
    return valves


def _worst_misfit(mode: Mode, form: Linear, now: Instant, worst: Value) -> Value:
    wrong = switches(mode, now.ruled(mode), now.pieces[mode])
    return maximum(worst, gate(magnitude(now[form]), wrong))


def _count_misses(now: Instant, count: Value) -> Value:
    return count + minimum(add([now.off_tangent(each) for each in now.network.looped]), 1.0)
