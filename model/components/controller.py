"""A digital controller."""

from collections.abc import Mapping
from dataclasses import dataclass

from voltloom.model.circuit import Component
from voltloom.model.controls.sampling import Law, is_due, sampled
from voltloom.model.forms import Scope
from voltloom.model.stamps import Stamps
from voltloom.program.functions import select


@dataclass(frozen=True)
class SampledController(Component):
    """Runs its `law` at the end of every period, and holds the results as voltages until the next.

    `outputs` gives the nodes in the order of the law's results, each with its value before the
    first sample. Control blocks in the law step once for each sample.
    """

    outputs: Mapping[str, float]
    period_s: float
    law: Law

    def check(self) -> None:
        self.require(self.period_s > 0, f"its period must be positive, not {self.period_s:g} s")

    def stamp(self, net: Stamps) -> None:
        for node, initial in self.outputs.items():
            name = f"{self.name}.{node}"
            net.drop(net.branch(name, node, "0"), net.held(name, initial))
        net.process(self.name, self._sample, period_s=self.period_s)

    def _sample(self, now: Scope) -> None:
        cause = f"it samples every {self.period_s:g} s, so a step of {now.step_s:g} s is too long"
        self.require(now.step_s <= self.period_s * (1 + 1e-9), cause)
        due = is_due(now, self.period_s)
        results = sampled(now, self.law, self.period_s, due)
        cause = f"its law gives {len(results)} values for {len(self.outputs)} outputs"
        self.require(len(results) == len(self.outputs), cause)
        for node, result in zip(self.outputs, results, strict=True):
            name = f"{self.name}.{node}"
            now.assign(name, select(due, result, now.signal(name)))
