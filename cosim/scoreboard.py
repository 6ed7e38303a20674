"""Comparing a core with the NumPy reference, bit for bit, after every step."""

from contextlib import suppress

from voltloom.cosim.driver import Driver
from voltloom.cosim.mismatch import MismatchError, differences
from voltloom.engines.engine import DivergenceError, Snapshot
from voltloom.engines.reference import ReferenceEngine
from voltloom.program.errors import InputError
from voltloom.program.graph import Program
from voltloom.sched.registers import Register


class Scoreboard:
    """Steps a driver and the reference together, and raises `MismatchError` where they part.

    Make it straight after the driver has loaded the program's image. After each step it compares
    the core's signature of all the states; `compare` reads back every word, tables included.
    """

    def __init__(self, driver: Driver, program: Program) -> None:
        if program.names != tuple(symbol.name for symbol in driver.image.symbols):
            raise InputError("the image was made from another program: their values' names differ")
        self.driver, self.program = driver, program
        self.reference = ReferenceEngine(program)
        self.values_compared = 0

    async def set(self, name: str, value: float) -> None:
        """Changes an input, a parameter or a state on both sides."""
        self.reference.set(name, value)
        await self.driver.set(name, value)

    async def restore(self, snapshot: Snapshot) -> None:
        self.reference.restore(snapshot)
        await self.driver.restore(snapshot)

    async def step(self, count: int = 1) -> None:
        """Takes steps, and checks each. Raises `DivergenceError` if the reference diverges."""
        for _ in range(count):
            self.reference.step()
            with suppress(DivergenceError):  # the core's alone, so the signatures will differ
                await self.driver.step()
            expected = self.reference.save()
            wanted = self.driver.image.signature(expected.states)
            found = await self.driver.read_register(Register.SIGNATURE)
            if found != wanted:
                await self.compare()
                raise MismatchError(expected.steps, "the signature", hex(wanted), hex(found), 1)
            self.values_compared += len(expected.states)

    async def outputs(self, read_back: int | None = None) -> tuple[list[float], list[float]]:
        """The outputs as they stand in the reference, and the first `read_back` in the core."""
        names = self.program.output_names
        found = [await self.driver.read(name) for name in names[:read_back]]
        return list(map(self.reference.read, names)), found

    async def compare(self) -> None:
        """Reads back every state, input and word of a table, and compares each."""
        expected, found = self.reference.save(), await self.driver.save()
        self.values_compared += sum(
            map(len, (expected.states, expected.inputs, *expected.memories))
        )
        if faults := differences(self.program, expected, found):
            raise MismatchError(expected.steps, *faults[0], len(faults))
