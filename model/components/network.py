"""What power networks are made of: travelling-wave lines and series R-L branches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from voltloom.model.circuit import Component
from voltloom.model.components.sources import Drive, driven
from voltloom.model.stamps import Stamps


@dataclass(frozen=True)
class LosslessLine(Component):
    """SPICE's T, by Bergeron's method: the wave that leaves one end arrives at the other.

    Its current is that into `a` at the near end; the far end's is `i(NAME.far)`.
    """

    a: str
    b: str
    far_a: str
    far_b: str
    ohms: float
    delay_s: float

    def check(self) -> None:
        self.require(self.ohms > 0, f"a line's impedance must be positive, not {self.ohms:g} ohms")
        self.require(self.delay_s > 0, f"a line's delay must be positive, not {self.delay_s:g} s")

    def stamp(self, net: Stamps) -> None:
        near = net.branch(self.name, self.a, self.b)
        far = net.branch(f"{self.name}.far", self.far_a, self.far_b)
        outward = net.v(self.a, self.b) + self.ohms * near
        homeward = net.v(self.far_a, self.far_b) + self.ohms * far
        net.drop(far, self.ohms * far + net.delay(f"{self.name}.out", outward, self.delay_s))
        net.drop(near, self.ohms * near + net.delay(f"{self.name}.back", homeward, self.delay_s))


@dataclass(frozen=True)
class Branch(Component):
    """A series R-L branch behind ideal ratios, with no inner node.

    sum(w v(node)) = R i + L di/dt + emf, and each node feeds it w i. So {"a": 1, "b": -1} is a
    plain branch, {"a": 1 / tap, "b": -1} a transformer, and weights on several phases a phase
    shifter or a delta winding. {"a": 1} with an emf is a source behind an impedance, whose
    current is negative when it delivers.
    """

    nodes: Mapping[str, float]
    ohms: float
    henries: float
    emf: Drive = 0.0

    def check(self) -> None:
        self.require(self.henries >= 0, f"an inductance cannot be negative ({self.henries:g} H)")

    def stamp(self, net: Stamps) -> None:
        i = net.winding(self.name, self.nodes)
        net.drop(i, self.ohms * i + driven(net, f"{self.name}.emf", self.emf))
        if self.henries:
            net.drop(i, self.henries * net.rate(f"i({self.name})", i))


@dataclass(frozen=True)
class MutualImpedance(Component):
    """Resistance and inductance that each pair of these branches shares, as a line's phases do."""

    branches: Sequence[str]
    ohms: float
    henries: float

    def stamp(self, net: Stamps) -> None:
        for source in self.branches:
            i = net.i(net.component(source, Branch).name)
            induced = self.ohms * i + self.henries * net.rate(f"i({source})", i)
            for other in self.branches:
                if other != source:
                    net.drop(net.i(net.component(other, Branch).name), induced)
