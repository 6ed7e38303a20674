"""The cocotb test that runs inside the simulator, and does what a `Simulation` asks of it."""

from multiprocessing.connection import Client
from typing import Any

import cocotb
from cocotb.triggers import ClockCycles, FallingEdge

from voltloom.cosim.driver import Driver
from voltloom.cosim.mismatch import MismatchError
from voltloom.cosim.runner import SOCKET
from voltloom.cosim.scoreboard import Scoreboard
from voltloom.program.errors import VoltloomError
from voltloom.program.graph import Program

RESET_CYCLES = 8


class Bench:
    """What a request can call: `driver.<method>`, `scoreboard.<method>`, or a method of this."""

    def __init__(self, dut: Any) -> None:
        self._dut = dut
        self.driver = Driver(dut, dut.clk)

    async def reset(self) -> None:
        await FallingEdge(self._dut.clk)
        self._dut.rst.value = 1
        await ClockCycles(self._dut.clk, RESET_CYCLES, FallingEdge)
        self._dut.rst.value = 0

    async def keep_score(self, program: Program) -> None:
        self.scoreboard = Scoreboard(self.driver, program)

    async def check(self, steps: int, read_back: int) -> tuple[list[object], MismatchError | None]:
        """Takes checked steps up to a mismatch, and gives the scoreboard's outputs after each."""
        rows: list[object] = []
        mismatch = None
        for _ in range(steps):
            try:
                await self.scoreboard.step()
            except MismatchError as error:
                mismatch = error
            rows.append(await self.scoreboard.outputs(read_back))
            if mismatch is not None:
                break
        return rows, mismatch

    async def values_compared(self) -> int:
        return self.scoreboard.values_compared


@cocotb.test()
async def serve(dut: Any) -> None:
    bench = Bench(dut)
    await bench.reset()
    with Client(SOCKET, "AF_UNIX") as connection:
        while request := connection.recv():
            method, arguments = request
            owner, _, name = method.rpartition(".")
            try:
                reply = await getattr(getattr(bench, owner) if owner else bench, name)(*arguments)
            except VoltloomError as error:
                reply = error
            connection.send(reply)
