"""A small AXI4-Lite manager for cocotb, made to cost few Python calls for each transfer."""

from typing import Any

from cocotb.triggers import FallingEdge, Lock, ReadOnly

from voltloom.program.errors import CheckError

_ALL_BYTES = 0xF


class BusError(CheckError):
    """A transfer was refused, or never answered."""


class AxiLiteManager:
    """Drives the signals `<prefix>_awaddr` and so on of `dut`, one transfer at a time.

    It drives and samples at falling edges, so it works alike with a clock from cocotb and one
    from the HDL. A transfer that takes more than `patience` cycles raises `BusError`.
    """

    def __init__(self, dut: Any, clock: Any, prefix: str) -> None:
        names = "awaddr awvalid awready wdata wstrb wvalid wready bresp bvalid bready"
        names += " araddr arvalid arready rdata rresp rvalid rready"
        self._pins = pins = {name: dut[f"{prefix}_{name}"] for name in names.split()}
        self._falling, self._lock = FallingEdge(clock), Lock()
        self.patience = 1000
        for name in ("awvalid", "wvalid", "arvalid"):
            pins[name].value = 0
        pins["bready"].value = pins["rready"].value = 1
        pins["wstrb"].value = _ALL_BYTES

    async def write(self, address: int, data: int) -> None:
        async with self._lock:
            await self._falling
            self._pins["awaddr"].value = address
            self._pins["wdata"].value = data
            await self._transact(("aw", "w"), "b", f"write to {address:#x}")

    async def read(self, address: int) -> int:
        async with self._lock:
            await self._falling
            self._pins["araddr"].value = address
            await self._transact(("ar",), "r", f"read of {address:#x}")
            word = self._pins["rdata"].value
            if not word.is_resolvable:
                raise BusError(f"the read of {address:#x} gave unknown bits: {word}")
            return int(word)

    async def _transact(self, requests: tuple[str, ...], response: str, what: str) -> None:
        """Returns in the cycle whose closing edge takes the response."""
        pins, waiting = self._pins, set(requests)
        for channel in requests:
            pins[f"{channel}valid"].value = 1
        await ReadOnly()  # a ready may follow from its valid within the cycle
        for _ in range(self.patience):
            taken = [channel for channel in waiting if pins[f"{channel}ready"].value == 1]
            await self._falling
            for channel in taken:
                pins[f"{channel}valid"].value = 0
                waiting.remove(channel)
            if not waiting and pins[f"{response}valid"].value == 1:
                if pins[f"{response}resp"].value != 0:
                    raise BusError(f"the {what} was refused")
                return
        raise BusError(f"the {what} had no answer in {self.patience} cycles; is reset released?")
