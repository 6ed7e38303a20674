"""A compute unit: operators, their channels and controllers, and the banks between them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from myhdl import always, block

from voltloom.hdl.adder import adder
from voltloom.hdl.bank import bank, table
from voltloom.hdl.buses import (
    HostRequest,
    ReadPort,
    Report,
    SharedPort,
    StationPort,
    Store,
    Timing,
    Write,
)
from voltloom.hdl.channel import channel
from voltloom.hdl.controllers import (
    ProgramShape,
    Stored,
    input_controller,
    mode_controller,
    output_controller,
)
from voltloom.hdl.divider import divider
from voltloom.hdl.hierarchy import Library
from voltloom.hdl.multiplier import multiplier
from voltloom.hdl.unit_host import DataPort, unit_host
from voltloom.hdl.wires import Part, Wire, bit, bits, delay, replica, word
from voltloom.sched.isa import WordFormat, index_bits
from voltloom.sched.machine import Controller, Machine, Operator, Unit
from voltloom.sched.registers import BUS_BITS

_ARITHMETIC = {"add": adder, "mul": multiplier, "div": divider}
_CYCLES_OUTSIDE_OPERATOR = 2
"""An operator's latency counts its operands' registers, and its channel, beside its own stages."""


@block
def compute_unit(
    library: Library,
    machine: Machine,
    unit: Unit,
    clk: Wire,
    timing: Timing,
    station: list[StationPort],
    host: HostRequest,
    report: Report,
) -> Part:
    """One unit of the array. All that it does in a step is in its controllers' programs."""
    return list(_Wiring(library, machine, unit, clk, timing).parts(station, host, report))


class _Wiring:
    """Makes a unit's parts, and collects the wires that each shared part will need."""

    def __init__(
        self, library: Library, machine: Machine, unit: Unit, clk: Wire, timing: Timing
    ) -> None:
        self.library, self.machine, self.unit = library, machine, unit
        self.clk, self.timing, self.done = clk, timing, bit()
        self.controllers = {each.name: each for each in unit.controllers}
        self.programs: dict[str, Write] = {}
        self.banks = {name: SharedPort.new() for name in unit.bank_names}
        self.stores: dict[str, list[Store]] = defaultdict(list)
        self.taps: dict[str, dict[int | None, SharedPort]] = defaultdict(dict)
        self.heads = {each.name: word() for each in unit.operators}
        self.data_ports = {name: self._data_port(name) for name in unit.data_memories}
        self.diverged: list[Wire] = []
        self.flushed: list[Wire] = []

    def parts(
        self, stations: list[StationPort], host: HostRequest, report: Report
    ) -> Iterator[Part]:
        yield self._instance("step_end", replica, source=self.timing.ending, sink=self.done)
        for operator in self.unit.operators:
            yield from self._operator(operator)
        for index, port in enumerate(stations):
            yield self._output(f"station{index}", port.tap, None, port.head)
        for name, head in self.heads.items():
            ports = {"waking": self.timing.waking, "tap": list(self.taps[name].values())}
            yield self._instance(f"{name}_channel", channel, head=[head], **ports)
        signatures = [bits(BUS_BITS) for _ in self.banks]
        yield from map(self._bank, self.banks, signatures, strict=True)
        yield self._instance(
            "host_access",
            unit_host,
            done=self.done,
            host=host,
            program=[self.programs[name] for name in self.controllers],
            memory=list(self.data_ports.values()),
            signature=signatures,
            diverged=self.diverged,
            flushed=self.flushed,
            report=report,
        )

    def _instance(
        self, name: str, design: Callable[..., Part], image: bool = False, **ports: Any
    ) -> Part:
        if image:
            return self.library.instance(
                name, design, name, library=self.library, clk=self.clk, **ports
            )
        return self.library.instance(name, design, clk=self.clk, **ports)

    def _controller(self, name: str, design: Callable[..., Part], **ports: Any) -> Part:
        layout, depth = self._layout(name), self.machine.program_depth(self.controllers[name])
        self.programs[name] = Write(bit(), bits(index_bits(depth)), bits(layout.bits))
        ports |= {"play": self.timing.play, "program": self.programs[name]}
        return self._instance(name, design, image=True, shape=ProgramShape(layout, depth), **ports)

    def _data_port(self, memory: str) -> DataPort:
        width = index_bits(self.machine.depth_of(memory))
        read = self.banks.get(memory, SharedPort.new()).client(width)
        return DataPort(Write(bit(), bits(width), word()), read)

    def _layout(self, controller: str) -> WordFormat:
        return WordFormat.of(self.machine, self.controllers[controller])

    def _bank_port(self, name: str) -> ReadPort:
        return self.banks[name].client(index_bits(self.machine.bank_words))

    def _tap_port(self, name: str, tap: int | None) -> ReadPort:
        """A client of one of a channel's taps. The output controller's own is None."""
        shared = self.taps[name].setdefault(tap, SharedPort.new())
        return shared.client(index_bits(self.machine.channel_length))

    def _input(self, controller: Controller, operand: Wire, issued: Wire) -> Part:
        tap = self.machine.tap_of(controller)
        sources = [
            self._bank_port(name) if name in self.banks else self._tap_port(name, tap)
            for name in controller.reach
        ]
        return self._controller(
            controller.name, input_controller, source=sources, operand=operand, issued=issued
        )

    def _output(self, owner: str, tap: ReadPort, result: Wire | None, head: Wire) -> Part:
        controller = self.controllers[f"{owner}_out"]
        stored = Stored.new(len(controller.reach), index_bits(self.machine.bank_words))
        self.diverged.append(stored.diverged)
        for index, name in enumerate(controller.reach):
            self.stores[name].append(stored.to_bank(index))
        return self._controller(
            controller.name,
            output_controller,
            tap=tap,
            stored=stored,
            loadable=tuple(map(controller.reach.index, controller.loads)),
            bank=[self._bank_port(name) for name in controller.loads],
            result=result,
            head=head,
        )

    def _operator(self, operator: Operator) -> Iterator[Part]:
        name, issued = operator.name, bit()
        ports = {"a": word(), "b": word()}
        yield self._input(self.controllers[f"{name}_a"], ports["a"], issued)
        yield self._input(self.controllers[f"{name}_b"], ports["b"], bit())
        if f"{name}_mode" in self.controllers:
            ports["mode"] = bits(self._layout(f"{name}_mode").payload_bits)
            yield self._controller(f"{name}_mode", mode_controller, mode=ports["mode"])
        if host := self.data_ports.get(name):
            result, depth = host.read.data, self.machine.table_words
            ports |= {"issued": issued, "host": host.write, "read": host.read}
            yield self._instance(name, table, image=True, depth=depth, **ports)
        else:
            result, flushed, enable = word(), bit(), bit()
            stages = self.machine.latency_of(operator.kind) - _CYCLES_OUTSIDE_OPERATOR
            # Each operator has a register of its own for this, which drives hundreds of others.
            yield self._instance(f"{name}_enable", replica, source=self.timing.waking, sink=enable)
            ports |= {"enable": enable, "result": result, "flushed": flushed}
            yield self._instance(name, _ARITHMETIC[operator.kind], stages=stages, **ports)
            self.flushed.append(bit())
            ports = {"issued": issued, "flushed": flushed, "raised": self.flushed[-1]}
            yield self._instance(f"{name}_watch", flush_watch, stages=stages, **ports)
        yield self._output(name, self._tap_port(name, None), result, self.heads[name])

    def _bank(self, name: str, signature: Wire) -> Part:
        host = self.data_ports[name]
        return self._instance(
            name,
            bank,
            image=True,
            depth=self.machine.bank_words,
            done=self.done,
            read=self.banks[name],
            store=self.stores[name],
            host=host.write,
            signature=signature,
        )


@block
def flush_watch(clk: Wire, issued: Wire, flushed: Wire, raised: Wire, stages: int) -> Part:
    """Passes on an operator's `flushed` only beside a result that the program asked for."""
    wanted = bit()

    @always(clk.posedge)
    def watch() -> None:
        raised.next = wanted and flushed

    return delay(clk, issued, wanted, stages), watch
