"""A simulator that runs in the background, and takes the driver's calls from ordinary Python."""

import shutil
import socket
import tempfile
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self

from voltloom.cosim.build import Model
from voltloom.cosim.runner import EXECUTABLES, SOCKET, WAVE_FILES
from voltloom.program.errors import VoltloomError
from voltloom.sched.image import blank_image
from voltloom.sched.image_files import image_files

_POLL_S = 0.1


class Simulation:
    """A machine's RTL under cocotb, reset and with blank memories. Use it in a `with` block."""

    def __init__(self, model: Model) -> None:
        self._model = model
        built = model.executable()
        with ExitStack() as stack:
            self._folder = Path(
                stack.enter_context(tempfile.TemporaryDirectory(prefix="voltloom-"))
            )
            executable = self._folder / EXECUTABLES[model.simulator]
            executable.write_bytes(built)
            executable.chmod(0o700)
            for name, text in image_files(blank_image(model.machine)).items():
                (self._folder / name).write_text(text)
            listener = stack.enter_context(socket.socket(socket.AF_UNIX))
            listener.bind(str(self._folder / SOCKET))
            listener.listen()
            self._runner = stack.enter_context(model.launch("run", self._folder))
            self._connection = stack.enter_context(self._accept(listener))
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def call(self, method: str, *arguments: object) -> Any:
        """Calls a method of `voltloom.cosim.bench.Bench`, such as `driver.step`."""
        try:
            self._connection.send((method, arguments))
            reply = self._connection.recv()
        except EOFError, ConnectionError:
            self._runner.wait()
            self._runner.fail("stopped")
        if isinstance(reply, VoltloomError):
            raise reply
        return reply

    def save_waves(self, path: Path) -> None:
        """Ends the simulation, and keeps the wave file of a model that has waves."""
        self._connection.send(None)
        self._runner.wait()
        shutil.copyfile(self._folder / WAVE_FILES[self._model.simulator], path)

    def _accept(self, listener: socket.socket) -> Connection[Any, Any]:
        listener.settimeout(_POLL_S)
        while True:
            with suppress(TimeoutError):
                return Connection(listener.accept()[0].detach())
            if self._runner.poll() is not None:
                self._runner.fail("did not start")
