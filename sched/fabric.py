"""A machine as the scheduler sees it: places that hold values, and resources that move them.

Places are numbered: the banks, then the operators' channels, then the stations. An operator
shares its channel's number. Resources are numbered too, and each serves one purpose in a cycle.
"""

from functools import cached_property
from typing import Any

import numpy as np

from voltloom.sched.machine import Controller, Machine, Role
from voltloom.sched.tasks import KINDS, NONE, Integers

type Records = Any
"""A NumPy array of records, or in compiled code one record. Neither has a useful type."""


def record(fields: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.int64) for name in fields.split()])


PLACE = record("unit length kind latency entry exit first_link stop_link")
"""A bank has no `length`, and only an operator has a `kind`.

`entry` and `exit` are resources: a bank's write and read ports, or a channel's head and its
operator's issue.
"""
LINK = record("bank channel choice loads mover write read head")
"""One position of an output controller's multiplexer. It can store, and perhaps it `loads`.

The rest are resources: the controller, the bank's two ports, and the channel's head.
"""
INLET = record("place port")
"""One position of an input's multiplexer. `port` is a bank's read port or a channel's tap."""


class Fabric:
    """The places of a machine, and their connections.

    `links` lists every link twice, so that those of each place lie together. `inlets` is indexed
    by operator, side and position, and each row ends with `NONE`.
    """

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        units = machine.named_units
        banks = [f"{prefix}_{name}" for prefix, unit in units for name in unit.bank_names]
        operators = [f"{prefix}_{each.name}" for prefix, unit in units for each in unit.operators]
        self.names = (*banks, *operators, *(f"station{n}" for n in range(machine.stations)))
        self.banks = len(banks)
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self._resources: dict[str, int] = {}
        self.places: Records = np.array(list(map(self._describe, self.names)), PLACE)
        controllers = [(prefix, each) for prefix, unit in units for each in unit.controllers]
        self.links = self._link([each for each in controllers if each[1].role is Role.OUTPUT])
        self.inlets = self._wire([each for each in controllers if each[1].role is Role.INPUT])

    @property
    def resources(self) -> tuple[str, ...]:
        """Each resource's name: a part's, and which of its ports. A mover's is its controller's."""
        return tuple(self._resources)

    @cached_property
    def remoteness(self) -> Integers:
        """By kind and bank, the percentage of its unit's operators that cannot store to it."""
        units, kinds = self.places["unit"], self.places["kind"]
        links = np.unique(self.links[kinds[self.links["channel"]] != NONE])
        linked = np.zeros((len(KINDS), self.banks), np.int64)
        np.add.at(linked, (kinds[links["channel"]], links["bank"]), 1)
        return 100 - 100 * linked // np.maximum(self.operators[:, units[: self.banks]], 1)

    @cached_property
    def operators(self) -> Integers:
        """How many there are, by kind and unit."""
        sites = self.places[self.places["kind"] != NONE]
        counts = np.zeros((len(KINDS), len(self.machine.named_units)), np.int64)
        np.add.at(counts, (sites["kind"], sites["unit"]), 1)
        return counts

    @cached_property
    def program_words(self) -> Integers:
        """For each resource, the depth of the program that has a word for each of its uses.

        A port has no program, and gets a depth that nothing reaches.
        """
        depths = np.full(len(self._resources), np.iinfo(np.int32).max)
        for prefix, unit in self.machine.named_units:
            for each in unit.controllers:
                if each.role is not Role.MODE:
                    name = each.owner if each.role is Role.INPUT else each.name
                    depths[self._resources[f"{prefix}_{name}"]] = self.machine.program_depth(each)
        return depths

    def number(self, name: str, prefix: str = "") -> int:
        """A place, by its full name or by its name within the unit of this prefix."""
        return self._numbers[name if name in self._numbers else f"{prefix}_{name}"]

    def _resource(self, name: str) -> int:
        return self._resources.setdefault(name, len(self._resources))

    def _describe(self, name: str) -> tuple[int, ...]:
        prefix, _, part = name.rpartition("_")
        unit, length = int(prefix[1:]) if prefix else NONE, self.machine.length_of(part)
        if part.startswith("bank"):
            ports = self._resource(f"{name} write"), self._resource(f"{name} read")
            return unit, 0, NONE, 0, *ports, 0, 0
        head = self._resource(f"{name} head")
        if not prefix:
            return unit, length, NONE, 0, head, NONE, 0, 0
        kind = self.machine.kind_of(part)
        latency = self.machine.latency_of(kind)
        return unit, length, KINDS.index(kind), latency, head, self._resource(name), 0, 0

    def _link(self, outputs: list[tuple[str, Controller]]) -> Records:
        found = []
        for prefix, each in outputs:
            channel = self.number(each.owner, prefix)
            mover, head = self._resource(f"{prefix}_{each.name}"), self.places["entry"][channel]
            for choice, name in enumerate(each.reach):
                bank = self.number(name, prefix)
                ports = self.places["entry"][bank], self.places["exit"][bank]
                found.append((bank, channel, choice, name in each.loads, mover, *ports, head))
        links = np.array(found, LINK)
        ends = np.concatenate([links["bank"], links["channel"]])
        counts = np.bincount(ends, minlength=len(self.places))
        self.places["stop_link"] = np.cumsum(counts)
        self.places["first_link"] = self.places["stop_link"] - counts
        return np.concatenate([links, links])[np.argsort(ends, kind="stable")]

    def _wire(self, inputs: list[tuple[str, Controller]]) -> Records:
        widest = max(len(each.reach) for _, each in inputs)
        inlets = np.full((len(self.places), 2, widest + 1), NONE, INLET)
        for prefix, each in inputs:
            row = inlets[self.number(each.owner, prefix), int(each.name.endswith("_b"))]
            for position, name in enumerate(each.reach):
                place = self.number(name, prefix)
                port = "read" if place < self.banks else f"tap{self.machine.tap_of(each)}"
                row[position] = place, self._resource(f"{self.names[place]} {port}")
        return inlets
