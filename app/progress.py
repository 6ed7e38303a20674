"""Progress on standard error, for work that turns out to be long."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

type Advance = Callable[[int, int], None]
"""Takes how much is done, and how much there is in all."""

QUIET_S = 1.0
"""Work that ends sooner shows nothing."""
LOG_INTERVAL_S = 10.0
"""Where standard error is a file or a pipe, a plain line is written this often."""
_FRAME_S = 0.1


@contextmanager
def progress(label: str, *, enabled: bool = True) -> Iterator[Advance]:
    """Shows a bar while the block runs. Until the callback is called, the bar only pulses.

    with progress("Simulating") as advance:
        advance(done, total)
    """
    display = _Display(label)
    if enabled:
        display.start()
    try:
        yield display.advance
    finally:
        display.finished.set()
        if enabled:
            display.join()


class _Display(threading.Thread):
    """Draws from a thread of its own, so the work pays only for storing two numbers."""

    def __init__(self, label: str) -> None:
        super().__init__(daemon=True)
        self.finished = threading.Event()
        self._label = label
        self._counts: tuple[int, int | None] = (0, None)
        self._began = time.monotonic()

    def advance(self, done: int, total: int) -> None:
        self._counts = (done, total)

    def run(self) -> None:
        if not sys.stderr.isatty():
            self._log()
        elif not self.finished.wait(QUIET_S):
            self._draw()

    def _log(self) -> None:
        while not self.finished.wait(LOG_INTERVAL_S):
            done, total = self._counts
            share = f"{done / total:.0%} after " if total else ""
            elapsed_s = time.monotonic() - self._began
            print(f"{self._label}: {share}{elapsed_s:.0f} s", file=sys.stderr, flush=True)

    def _draw(self) -> None:
        from rich import progress as bars
        from rich.console import Console

        with bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeRemainingColumn(),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        ) as bar:
            task = bar.add_task(self._label, total=None)
            while not self.finished.wait(_FRAME_S):
                done, total = self._counts
                bar.update(task, completed=done, total=total, refresh=True)
