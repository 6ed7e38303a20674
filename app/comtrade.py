"""COMTRADE records (IEEE C37.111-1999), with ASCII data, which relay test sets most widely take."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from voltloom.quantities import quantity_of

if TYPE_CHECKING:
    from voltloom.results import Waveforms

FULL_SCALE = 99998
"""The largest sample. The next value up means that a sample is missing."""

_EPOCH = datetime(2000, 1, 1)  # a simulation has no date, and equal runs should give equal files


def write_comtrade(waveforms: Waveforms, configuration: Path, data: Path) -> None:
    """Writes the `.cfg` and `.dat` files. Each channel's peak is its full scale."""
    time, count = waveforms.time, len(waveforms.names)
    peaks = np.abs(waveforms.values).max(axis=0, initial=0.0)
    gains = [float(f"{peak / (FULL_SCALE - 1):.9g}") or 1.0 for peak in peaks]
    interval_s = (time[-1] - time[0]) / (len(time) - 1) if len(time) > 1 else 1.0
    start = (_EPOCH + timedelta(seconds=time[0])).strftime("%d/%m/%Y,%H:%M:%S.%f")

    lines = [f"{_field(waveforms.title)},Voltloom,1999", f"{count},{count}A,0D"]
    for number, (name, gain) in enumerate(zip(waveforms.names, gains, strict=True), 1):
        identity = f"{number},{_field(name)},{_phase(name)},,{quantity_of(name).unit or 'NONE'}"
        lines.append(f"{identity},{gain:.9G},0,0,{-FULL_SCALE},{FULL_SCALE},1,1,P")
    lines += [f"{waveforms.frequency_hz:g}", "1", f"{1 / interval_s:.12G},{len(time)}"]
    lines += [start, start, "ASCII", f"{interval_s * 1e6:.12G}", ""]
    configuration.write_bytes("\r\n".join(lines).encode("ascii", "replace"))

    ticks = np.arange(len(time))
    samples = np.rint(waveforms.values / gains).astype(np.int64)
    with data.open("wb") as file:
        np.savetxt(file, np.column_stack([ticks + 1, ticks, samples]), "%d", ",", "\r\n")


def _field(text: str) -> str:
    """The format has no quoting, and allows 64 characters."""
    return re.sub(r"[\x00-\x1f]", " ", text).replace(",", ";")[:64]


def _phase(probe: str) -> str:
    match = re.fullmatch(r"[vi]\([^,]*\.([abc])\)", probe, re.IGNORECASE)
    return match[1].upper() if match else ""
