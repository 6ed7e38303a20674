import io
import sys
import threading

import pytest

from voltloom import progress


class Stream(io.StringIO):
    def __init__(self, terminal):
        super().__init__()
        self.terminal = terminal
        self.shown = threading.Event()

    def isatty(self):
        return self.terminal

    def write(self, text):
        if "25%" in text:
            self.shown.set()
        return super().write(text)


@pytest.mark.parametrize("terminal", [True, False])
def test_long_work_shows_its_share(terminal, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stream := Stream(terminal))
    monkeypatch.setattr(progress, "QUIET_S", 0.01)
    monkeypatch.setattr(progress, "LOG_INTERVAL_S", 0.01)
    with progress.progress("Simulating [bus]") as advance:
        advance(1, 4)
        assert stream.shown.wait(60)
    assert "Simulating [bus]" in stream.getvalue()
    assert ("\x1b" in stream.getvalue()) == terminal


def test_short_work_shows_nothing(monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := Stream(terminal=True))
    monkeypatch.setattr(progress, "QUIET_S", 3600)
    with progress.progress("Simulating") as advance:
        advance(1, 4)
    assert stream.getvalue() == ""
