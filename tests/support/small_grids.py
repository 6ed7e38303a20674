"""Small grids at 50 Hz, and their waveforms per unit and as phasors."""

import math
import re

import numpy as np
from simulation import simulate

from voltloom.model.grid.assembly import GridOptions, grid_case
from voltloom.model.grid.grid import Bus, BusKind, Generator, Grid, Load

HZ = 50.0
STEP_S = 50e-6
SOURCE = 0.02 + 0.2j
TURN = np.exp(2j * np.pi / 3)
TO_PHASES = np.array([[1, 1, 1], [1, TURN**2, TURN], [1, TURN, TURN**2]])  # from 0, + and -


def grid_of(kvs, *branches, loads=None, source=SOURCE, **more):
    """Buses numbered from 1, with a source at the first. `loads` are powers by bus."""
    kinds = [BusKind.SLACK] + [BusKind.LOAD] * (len(kvs) - 1)
    buses = tuple(Bus(n + 1, kinds[n], kv) for n, kv in enumerate(kvs))
    units = (Generator("gen1", 1, 0j, impedance=source), *more.pop("generators", ()))
    drawn = tuple(Load(f"load{bus}", bus, power) for bus, power in (loads or {}).items())
    return Grid(100.0, buses, branches, units, drawn, frequency_hz=HZ, **more)


def phases(kind, stem):
    return [f"{kind}({stem}.{phase})" for phase in "abc"]


class Run:
    """A grid's waveforms. Each of `stems`, such as `v(bus2)`, stands for its three phases."""

    def __init__(self, grid, stems, stop_s, step_s=STEP_S, dynamics=None, also=(), **options):
        self._grid, self._step_s = grid, step_s
        probes = [probe for stem in stems for probe in phases(stem[0], stem[2:-1])]
        case = grid_case(grid, dynamics, GridOptions(**options))
        self.time, *columns = simulate(case, *probes, *also, step_s=step_s, stop_s=stop_s)
        self._waves = {stem: np.array(columns[3 * n : 3 * n + 3]) for n, stem in enumerate(stems)}
        self.also = dict(zip(also, columns[len(probes) :], strict=True))

    def __getitem__(self, stem):
        """Per unit, on the base of the bus whose number the name holds."""
        numbers = [int(number) for number in re.findall(r"\d+", stem)]
        bus = numbers[1 if ".to" in stem else 2 if ".third" in stem else 0]
        kv = next(each.base_kv for each in self._grid.buses if each.number == bus)
        volts = kv * 1e3 * math.sqrt(2 / 3)
        return self._waves[stem] / (volts if stem[0] == "v" else volts / (kv**2 / 100.0))

    def phasors(self, stem, until_s=None):
        return self.fundamental(self[stem], until_s)

    def fundamental(self, waves, until_s=None):
        """The phasor of each wave, over the cycle before this time or the end."""
        last = len(self.time) - 1 if until_s is None else round(until_s / self._step_s)
        cycle = slice(last - round(1 / HZ / self._step_s), last)
        turning = np.exp(-2j * np.pi * HZ * self.time[cycle])
        return 2 * np.mean(np.array(waves)[:, cycle] * turning, axis=1)

    def departure(self, stem, phasor):
        """The largest difference from a balanced set, over the whole run."""
        steady = np.outer(TO_PHASES[:, 1] * phasor, np.exp(2j * np.pi * HZ * self.time)).real
        return abs(self[stem] - steady).max()
