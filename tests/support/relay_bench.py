"""A protected grid that is prepared once, and faulted again and again from its steady state."""

from collections import defaultdict
from math import inf

import voltloom
from voltloom.flow.cases import load_case
from voltloom.model.grid.switchgear.breaker import Breaker

FAULTS = ("ag", "bc", "bcg", "abc")

# One source feeds all, so no fault is fed from a far end. At 50 Hz, with a series capacitor.
RADIAL = """\
0, 100.0, 33, 0, 0, 50.0


1, 'SOURCE', 220.0, 3
2, 'MIDDLE', 220.0, 1
3, 'END', 220.0, 1
4, 'TOWN', 66.0, 1
5, 'TERTIARY', 11.0, 1
6, 'WORKS', 33.0, 1
7, 'CAPACITOR', 220.0, 1
0 / END OF BUS DATA
3, '1', 1, 1, 1, 20.0, 5.0
4, '1', 1, 1, 1, 50.0, 10.0
5, '1', 1, 1, 1, 5.0, 1.0
6, '1', 1, 1, 1, 25.0, 8.0
0 / END OF LOAD DATA
0 / END OF FIXED SHUNT DATA
1, '1', 100.0, 0.0, 999, -999, 1.03, 0, 400.0, 0.01, 0.2
0 / END OF GENERATOR DATA
1, 2, '1', 0.008, 0.08, 0.10, 200
2, 7, '1', 0.010, 0.10, 0.05, 100
7, 3, '1', 0.0, -0.03, 0.0, 100
0 / END OF BRANCH DATA
2, 4, 5, '1', 1, 1, 1, 0, 0, 2, 'THREE', 1
0.003, 0.12, 100.0, 0.004, 0.16, 100.0, 0.006, 0.30, 100.0
1.02, 0, 0, 100
1.0, 0, 0, 100
1.0, 0, 0, 30
2, 6, 0, '1', 1, 1, 1, 0, 0, 2, 'TWO', 1
0.008, 0.25, 100.0
0.97, 0, 0, 40
1.0, 0
0 / END OF TRANSFORMER DATA
Q
"""


def study(folder, text):
    (folder / "study.toml").write_text(text)
    return folder / "study.toml"


def radial(folder, text="[protection]"):
    """A study of the grid above, with these tables."""
    (folder / "radial.raw").write_text(RADIAL)
    groups = 'transformers.branch2_4_5.vector_group = "YNyn0d1"\n'
    groups += 'transformers.branch2_6.vector_group = "Dyn11"\n'
    return study(folder, f'network = "radial.raw"\n{groups}{text}')


class Bench:
    """Times count from the last `reset`."""

    def __init__(self, path, every=1000):
        self.case = load_case(path)
        self.breakers = [each.terminal for each in self.case.circuit if isinstance(each, Breaker)]
        self.buses = sorted({f"bus{at.bus}" for at in self.breakers})
        self.points = self.buses + [at.name for at in self.breakers]
        self.run = voltloom.start(self.case, every=every)
        self._steady = self.run.save()

    def reset(self, *off):
        """Back to t = 0, with these switches off."""
        self.run.restore(self._steady)
        for name in off:
            self.run.set(name, 0.0)
        return self.run

    def fault(self, point, phases, lasts_s, *off, **how):
        """Gives `opened`."""
        self.reset(*off).fault(point, phases, **how)
        self.run.advance(lasts_s)
        return self.opened

    @property
    def opened(self):
        """For each breaker of which a pole has opened, when the third did."""
        poles = defaultdict(list)
        for event in self.run.events:
            if event.what == "opens":
                poles[event.device[:-2]].append(event.time_s)
        return {name: times[2] if times[2:] else inf for name, times in poles.items()}

    def around(self, point):
        """The breakers that cut a point off."""
        if point in self.buses:
            return {at.name for at in self.breakers if f"bus{at.bus}" == point}
        return {at.name for at in self.breakers if at.equipment == point.split(".")[0]}

    def is_cut_off(self, point):
        """Whether no path of closed breakers leads from the network's generators to a point."""
        opened = self.opened
        closed = [at for at in self.breakers if opened.get(at.name, inf) == inf]
        reached = {point.split(".")[0]}
        for _ in closed:
            for at in closed:
                if reached & (joined := {at.equipment, f"bus{at.bus}"}):
                    reached |= joined
        return not any(name.startswith("gen") for name in reached - {point})

    def times(self, device, what):
        return [e.time_s for e in self.run.events if (e.device, e.what) == (device, what)]

    @property
    def trips(self):
        return {(e.device, e.what) for e in self.run.events if e.what.endswith("trips")}

    def assert_selective(self, point, phases, within_s=0.1, *off, **how):
        """Just the right breakers open, in time. It waits long enough for a wrong one to open."""
        opened = self.fault(point, phases, within_s + 0.06, *off, **how)
        assert opened.keys() == self.around(point), (point, phases, self.trips)
        assert max(opened.values()) <= within_s, (point, phases, opened)
