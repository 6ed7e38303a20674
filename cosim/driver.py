"""The cocotb driver: a Voltloom core, seen through its host port alone."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from cocotb.simtime import get_sim_time
from cocotb.triggers import FallingEdge, Timer

from voltloom.cosim.axi import AxiLiteManager
from voltloom.engines.engine import DivergenceError, Snapshot
from voltloom.program.errors import CheckError, InputError
from voltloom.program.formats import Floats, diverged, from_word, to_word
from voltloom.sched.image import Image, Symbol, SymbolKind
from voltloom.sched.registers import (
    BUS_BITS,
    BUS_MASK,
    STEP_GAP_CYCLES,
    WORD_STRIDE_BITS,
    Register,
    Space,
    Status,
    machine_id,
)

_HIGH_HALF = BUS_BITS // 8
_SPARE_CYCLES = 1000


class Driver:
    """Loads, steps, sets and reads a core, wherever it sits inside `dut`.

    `dut` has the AXI4-Lite signals `<prefix>_awaddr` and so on, and the core's registers start at
    address `base`. The bench supplies `clock`, and releases reset before the first call.
    """

    def __init__(self, dut: Any, clock: Any, prefix: str = "s_axil", base: int = 0) -> None:
        self._bus = AxiLiteManager(dut, clock, prefix)
        self._clock, self._base = clock, base
        self._image: Image | None = None
        self._clock_period = 0
        self._running = False
        self._uncounted = 0  # steps before the core's count was last cleared
        self.steps = 0

    @property
    def image(self) -> Image:
        if self._image is None:
            raise InputError("the driver has no image yet; call load() or attach() first")
        return self._image

    async def attach(self, image: Image) -> None:
        """Takes up a core that already holds `image`, from its `$readmemh` files for instance."""
        found, wanted = await self.read_register(Register.MACHINE), machine_id(image.machine)
        if found != wanted:
            cause = f"the image is for machine {image.machine.name} ({wanted:08x})"
            raise InputError(f"{cause}, but the core is another ({found:08x})")
        await FallingEdge(self._clock)
        edge = get_sim_time("step")
        await FallingEdge(self._clock)
        self._clock_period = int(get_sim_time("step") - edge)
        length = await self.read_register(Register.LENGTH)
        self._bus.patience = _SPARE_CYCLES + 2 * max(image.cycles, length)
        self._image, self._uncounted = image, 0
        await self._collect_count()

    async def load(self, image: Image) -> None:
        """Stops the core, writes an image into it, and clears its flags and its count."""
        await self.attach(image)
        await self.stop()
        for store in image.stores.values():
            words = image.contents[store.name]
            if store.space is Space.DATA:
                await self._write_words(store.address, words)
            else:
                for offset, word in enumerate(words):
                    await self.write_register(store.address + (offset << WORD_STRIDE_BITS), word)
        await self._restart(0)

    async def step(self, count: int = 1) -> None:
        """Takes steps back to back. Raises `DivergenceError` at the first that diverges."""
        if not 0 <= count <= BUS_MASK:
            raise InputError(f"cannot take {count} steps")
        if self._running:
            raise InputError("the core is running; call stop() before step()")
        await self.write_register(Register.STEPS, count)
        await self._pause(count * (self.image.cycles + STEP_GAP_CYCLES))
        if Status.DIVERGED in await self._wait_until_idle():
            await self._raise_divergence()
        self.steps += count

    async def record(self, rows: int, every: int = 1) -> Floats:
        """Takes `rows * every` steps, and returns the outputs after each `every` of them."""
        recorded = np.empty((rows, len(self.image.outputs)))
        for row in recorded:
            await self.step(every)
            row[:] = await self._read_symbols(map(self.image.symbol, self.image.outputs))
        return recorded

    async def start(self) -> None:
        """Runs in real time: one step in every period of the image, until `stop`."""
        await self.write_register(Register.RUN, 1)
        self._running = True

    async def stop(self) -> None:
        """Lets the present step finish, and starts no other."""
        await self.write_register(Register.RUN, 0)
        self._running = False
        await self.write_register(Register.STEPS, 0)
        await self._wait_until_idle()
        await self._collect_count()

    async def set(self, name: str, value: float) -> None:
        """Changes an input, a parameter or a state. It takes effect between two steps."""
        if not math.isfinite(value):
            raise InputError(f"cannot set {name!r} to {value}")
        await self._write_words(self.image.address(self._scalar(name)), [to_word(value)])

    async def read(self, name: str) -> float:
        """A state, an output, an input or a parameter, as it stands between two steps."""
        return float((await self._read_symbols([self._scalar(name)]))[0])

    async def save(self) -> Snapshot:
        """All that the program holds. Any engine can restore it."""
        states, inputs, tables = self._symbol_groups()
        memories = [await self._read_symbols([table]) for table in tables]
        scalars = await self._read_symbols(states), await self._read_symbols(inputs)
        return Snapshot(self.steps, *scalars, tuple(memories))

    async def restore(self, snapshot: Snapshot) -> None:
        states, inputs, tables = self._symbol_groups()
        sizes = [len(each) for each in (snapshot.states, snapshot.inputs, *snapshot.memories)]
        if sizes != [len(states), len(inputs), *(table.words for table in tables)]:
            raise InputError("the snapshot was saved from another program")
        await self.stop()
        values = [*snapshot.states[:, None], *snapshot.inputs[:, None], *snapshot.memories]
        for symbol, words in zip(self.image.symbols, values, strict=True):
            await self._write_words(self.image.address(symbol), list(map(to_word, words)))
        await self._restart(snapshot.steps)

    async def status(self) -> Status:
        return Status(await self.read_register(Register.STATUS))

    async def cycles(self) -> int:
        """The cycles that the last step took, as the core counted them."""
        return await self.read_register(Register.CYCLES)

    async def read_register(self, address: int) -> int:
        return await self._bus.read(self._base + address)

    async def write_register(self, address: int, word: int) -> None:
        await self._bus.write(self._base + address, word)

    def _scalar(self, name: str) -> Symbol:
        symbol = self.image.symbol(name)
        if symbol.kind is SymbolKind.TABLE:
            raise InputError(f"{name!r} is a table; use save() and restore()")
        return symbol

    def _symbol_groups(self) -> list[list[Symbol]]:
        return [[each for each in self.image.symbols if each.kind is kind] for kind in SymbolKind]

    async def _write_words(self, address: int, words: Sequence[int]) -> None:
        for offset, word in enumerate(words):
            low = address + (offset << WORD_STRIDE_BITS)
            await self.write_register(low, word & BUS_MASK)
            await self.write_register(low + _HIGH_HALF, word >> BUS_BITS)

    async def _read_symbols(self, symbols: Iterable[Symbol]) -> Floats:
        values = []
        for symbol in symbols:
            for offset in range(symbol.words):
                address = self.image.address(symbol) + (offset << WORD_STRIDE_BITS)
                low = await self.read_register(address)
                high = await self.read_register(address + _HIGH_HALF)
                values.append(from_word(high << BUS_BITS | low))
        return np.array(values, np.float64)

    async def _pause(self, cycles: int) -> None:
        """Lets the simulator run alone. It ends away from the edges that the bus waits for."""
        if cycles:
            await Timer(cycles * self._clock_period - self._clock_period // 4, "step")

    async def _wait_until_idle(self) -> Status:
        for _ in range(self._bus.patience):
            if Status.BUSY not in (status := await self.status()):
                return status
        raise CheckError("the core does not finish its step")

    async def _restart(self, steps: int) -> None:
        await self.write_register(Register.STATUS, BUS_MASK)
        await self.write_register(Register.COUNT_LOW, 0)
        self.steps = self._uncounted = steps

    async def _collect_count(self) -> None:
        low = await self.read_register(Register.COUNT_LOW)
        high = await self.read_register(Register.COUNT_HIGH)
        self.steps = self._uncounted + (high << BUS_BITS | low)

    async def _raise_divergence(self) -> None:
        await self._collect_count()
        self.steps += 1
        states = self._symbol_groups()[0]
        values = await self._read_symbols(states)
        first = int(diverged(values).argmax())
        raise DivergenceError(self.steps, states[first].name, float(values[first]))
