"""A machine as the scheduler sees it: places that hold values, and resources that move them.

Places (banks, then channels) are numbered, and so are resources. A resource serves one purpose
in each cycle.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from voltloom.program.ops import OperatorKind
from voltloom.sched.machine import Controller, Machine, Role


class Link(NamedTuple):
    """A move that an output controller can make: a store if the target is a bank, else a load."""

    source: int
    target: int
    controller: str
    choice: int
    mover: int  # the controller, as a resource
    port: int  # the bank's write or read port
    head: int | None  # for a load, the channel's head in the next cycle


class Inlet(NamedTuple):
    """An input controller. `ports` gives the read port or tap for each place that it reaches."""

    controller: str
    ports: dict[int, int]


class Site(NamedTuple):
    """An operator."""

    name: str
    unit: int
    kind: OperatorKind
    latency: int
    issue: int
    head: int
    channel: int
    inlets: tuple[Inlet, Inlet]


class Fabric:
    """The places, links and operators of a machine."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._resources: dict[Hashable, int] = {}
        units = machine.named_units
        banks = [f"{prefix}_{name}" for prefix, unit in units for name in unit.bank_names]
        channels = [f"{prefix}_{each.name}" for prefix, unit in units for each in unit.operators]
        stations = [f"station{index}" for index in range(machine.stations)]
        self.names = (*banks, *channels, *stations)
        self.banks = range(len(banks))
        self.lengths = tuple(map(machine.length_of, self.names))
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self.links_from: dict[int, list[Link]] = defaultdict(list)
        self.links_to: dict[int, list[Link]] = defaultdict(list)
        self.sites: list[Site] = []
        for index, (prefix, unit) in enumerate(units):
            controllers = {each.name: each for each in unit.controllers}
            for controller in unit.controllers:
                if controller.role is Role.OUTPUT:
                    self._add_links(prefix, controller)
            for each in unit.operators:
                channel = self._place(prefix, each.name)
                a, b = (self._inlet(prefix, controllers[f"{each.name}_{side}"]) for side in "ab")
                issue, head = self._resource("issue", channel), self._resource("head", channel)
                name, latency = self.names[channel], machine.latency_of(each.kind)
                self.sites.append(
                    Site(name, index, each.kind, latency, issue, head, channel, (a, b))
                )

    @property
    def resource_count(self) -> int:
        return len(self._resources)

    def _resource(self, *key: Hashable) -> int:
        return self._resources.setdefault(key, len(self._resources))

    def _place(self, prefix: str, name: str) -> int:
        return self._numbers[name if name.startswith("station") else f"{prefix}_{name}"]

    def _inlet(self, prefix: str, controller: Controller) -> Inlet:
        ports = {}
        for name in controller.reach:
            place = self._place(prefix, name)
            tap = None if place in self.banks else self.machine.tap_of(controller)
            ports[place] = self._resource("read", place, tap)
        return Inlet(f"{prefix}_{controller.name}", ports)

    def _add_links(self, prefix: str, controller: Controller) -> None:
        name, channel = f"{prefix}_{controller.name}", self._place(prefix, controller.owner)
        mover, head = self._resource("move", name), self._resource("head", channel)
        for choice, bank_name in enumerate(controller.reach):
            bank = self._place(prefix, bank_name)
            read, write = self._resource("read", bank, None), self._resource("write", bank)
            links = [Link(channel, bank, name, choice, mover, write, None)]
            if bank_name in controller.loads:
                links.append(Link(bank, channel, name, choice, mover, read, head))
            for link in links:
                self.links_from[link.source].append(link)
                self.links_to[link.target].append(link)
