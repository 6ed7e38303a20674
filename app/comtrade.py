"""COMTRADE records (IEEE C37.111-1999), with ASCII data, which relay test sets most widely take."""

import re
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from voltloom.program.formats import Floats
from voltloom.quantities import quantity_of
from voltloom.spool import blocks

if TYPE_CHECKING:
    from voltloom.events import Indication
    from voltloom.results import Waveforms

FULL_SCALE = 99998
"""The largest sample. The next value up means that a sample is missing."""

_EPOCH = datetime(2000, 1, 1)  # a simulation has no date, and equal runs should give equal files
_OF_A_PHASE = re.compile(r"(?i)([^,]*)\.([abcn])")
_BATCH_ROWS = 4096


def write_comtrade(waveforms: Waveforms, configuration: Path, data: Path) -> None:
    """Writes the `.cfg` and `.dat` files. Each analogue channel's peak is its full scale."""
    time, flags = waveforms.time, _active(waveforms.indications)
    peaks = np.abs(waveforms.extremes()).max(axis=0)
    gains = [float(f"{peak / (FULL_SCALE - 1):.9g}") or 1.0 for peak in peaks]
    interval_s = (time[-1] - time[0]) / (len(time) - 1) if len(time) > 1 else 1.0
    trigger_s = next((each.time_s for each in waveforms.events if each.time_s >= time[0]), time[0])

    lines = [f"{_field(waveforms.title)},Voltloom,1999"]
    lines.append(f"{len(gains) + len(flags)},{len(gains)}A,{len(flags)}D")
    for number, (name, gain) in enumerate(zip(waveforms.names, gains, strict=True), 1):
        lines.append(f"{number},{_analogue_channel(name, gain, waveforms.ratios.get(name))}")
    for number, (flag, _, _) in enumerate(flags, 1):
        identity = _identity(f"{flag.device} {flag.name}", flag.device)
        lines.append(f"{number},{identity},{int(flag.initial)}")
    lines += [f"{waveforms.frequency_hz:g}", "1", f"{1 / interval_s:.12G},{len(time)}"]
    lines += [_stamp(time[0]), _stamp(trigger_s), "ASCII", f"{interval_s * 1e6:.12G}", ""]
    configuration.write_bytes("\r\n".join(lines).encode("ascii", "replace"))

    digital = [_sampled(each, time) for each in flags]
    row_format = ",".join(["%d"] * (2 + len(gains) + len(flags))) + "\r\n"
    with data.open("w", encoding="ascii", newline="") as file:
        for number, (values,) in enumerate(blocks(waveforms.values, rows=_BATCH_ROWS)):
            ticks = number * _BATCH_ROWS + np.arange(len(values))
            samples = np.rint(values / gains).astype(np.int64)
            table = np.column_stack([ticks + 1, ticks, samples, *(each[ticks] for each in digital)])
            file.write(row_format * len(table) % tuple(table.ravel().tolist()))


def _analogue_channel(probe: str, gain: float, ratio: float | None) -> str:
    identity = _identity(probe, probe.partition("(")[2].removesuffix(")").strip())
    scaling = f"{gain:.9G},0,0,{-FULL_SCALE},{FULL_SCALE}"
    side = "1,1,P" if ratio is None else f"{ratio:.9G},1,S"
    return f"{identity},{quantity_of(probe).unit or 'NONE'},{scaling},{side}"


def _identity(name: str, subject: str) -> str:
    """A channel's name, its phase, and the component that it monitors."""
    component, phase = _component_and_phase(subject)
    return f"{_field(name)},{phase},{_field(component)}"


def _component_and_phase(subject: str) -> tuple[str, str]:
    match = _OF_A_PHASE.fullmatch(subject)
    return (match[1], match[2].upper()) if match else (subject, "")


def _active(indications: tuple[Indication, ...]) -> list[Indication]:
    """Each flag that left its normal state, with its other phases: a pole that stayed is news."""
    kinds = [(_component_and_phase(flag.device)[0], flag.name) for flag, _, _ in indications]
    pairs = list(zip(kinds, indications, strict=True))
    active = {kind for kind, each in pairs if each.changes_s or each.first != each.flag.initial}
    return [each for kind, each in pairs if kind in active]


def _sampled(indication: Indication, time: Floats) -> NDArray[np.uint8]:
    """A pulse that falls between two samples is shown for one."""
    rows = np.searchsorted(time, np.array(indication.changes_s) * (1 - 1e-12))
    order = np.arange(len(rows))
    earlier = np.count_nonzero(rows == 0)
    rows[earlier:] = np.maximum.accumulate((rows - order)[earlier:]) + order[earlier:]
    flips = np.bincount(rows, minlength=len(time))[: len(time)]
    return ((indication.first + np.cumsum(flips)) % 2).astype(np.uint8)


def _stamp(time_s: float) -> str:
    return (_EPOCH + timedelta(seconds=time_s)).strftime("%d/%m/%Y,%H:%M:%S.%f")


def _field(text: str) -> str:
    """The format has no quoting, and allows 64 characters."""
    return re.sub(r"[\x00-\x1f]", " ", text).replace(",", ";")[:64]
