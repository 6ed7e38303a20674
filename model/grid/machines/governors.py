"""Turbines and their speed governors."""

from dataclasses import dataclass

from voltloom.model.controls import initial_of, lag, lead_lag
from voltloom.model.grid.machines.plant import Governor, Plant
from voltloom.program.builder import Signal


@dataclass(frozen=True)
class Tgov1(Governor):
    """A droop, a valve with limits, and a reheater."""

    r: float
    t1: float
    vmax: float
    vmin: float
    t2: float
    t3: float
    dt: float = 0.0

    def check(self) -> None:
        self.require_positive("r")

    def mechanical_power(self, plant: Plant) -> Signal:
        demand = plant.power_reference() - plant.slip / self.r
        valve = lag(demand, self.t1, limits=self.limits("vmin", "vmax", initial_of(demand)))
        return lead_lag(valve, *self.lead("t2", "t3")) - self.dt * plant.slip


@dataclass(frozen=True)
class Ieeeg1(Governor):
    """A servo with rate limits, and up to four stages of a steam turbine on one shaft."""

    jbus: float
    m: float
    k: float
    t1: float
    t2: float
    t3: float
    uo: float
    uc: float
    pmax: float
    pmin: float
    t4: float
    k1: float
    k2: float
    t5: float
    k3: float
    k4: float
    t6: float
    k5: float
    k6: float
    t7: float
    k7: float
    k8: float

    def check(self) -> None:
        self.require(not self.jbus, f"a second shaft (at bus {self.jbus:g}) is not simulated")
        self.require(self.uc <= 0 <= self.uo, "UC must be negative, and UO positive")
        self.require(self.k1 + self.k3 + self.k5 + self.k7 > 0, "K1, K3, K5 and K7 give no power")

    def mechanical_power(self, plant: Plant) -> Signal:
        if self.k2 or self.k4 or self.k6 or self.k8:
            self.remark("K2, K4, K6 and K8 have no effect, because there is no second shaft")
        stages = [(self.t4, self.k1), (self.t5, self.k3), (self.t6, self.k5), (self.t7, self.k7)]
        while not stages[-1][1]:
            stages.pop()
        wanted = plant.power_reference() / sum(share for _, share in stages)
        demand = wanted - self.k * lead_lag(plant.slip, *self.lead("t2", "t1"))
        travel = self.limits("pmin", "pmax", initial_of(demand))
        steam = lag(demand, self.t3, limits=travel, rates=(self.uc, self.uo))
        powers = []
        for lag_s, share in stages:
            steam = lag(steam, lag_s)
            powers.append(share * steam)
        return sum(powers[1:], powers[0])
