"""A picture of what every operator does in every cycle."""

import base64
import io
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor

from voltloom.flow.fit import rounded_up
from voltloom.report.tables import OTHER, kind_of_work
from voltloom.sched.scheduler import Schedule

COLOURS = (
    *("#3b6fb6", "#e08a1e", "#2f9e6e", "#c8453c", "#8a63b8", "#2aa7c4"),
    *("#8c5a44", "#d672b0", "#a3a820", "#1f3a68", "#f0c24b"),
)
_GREY, _IDLE = "#8b9199", "#f4f5f7"

_MOST_COLUMNS = 1000
_ROW_PIXELS = 16
_MOST_PIXELS = 780


class Timeline(NamedTuple):
    """A PNG with a row for each operator, and what is drawn over it, at shares of its sides.

    `cycles` is how far it reaches: to the deadline, unless that is far beyond the work.
    """

    png_base64: str
    height: int
    cycles: int
    colours: dict[str, str]
    labels: list[tuple[str, float]]
    ticks: list[int]
    path: list[tuple[float, float]]


def timeline(schedule: Schedule, works: Sequence[str], period: int) -> Timeline:
    units = schedule.image.machine.named_units
    names = [f"{prefix}_{each.name}" for prefix, unit in units for each in unit.operators]
    rows = {name: row for row, name in enumerate(names)}
    colours = dict(zip(works, COLOURS, strict=False)) | {OTHER: _GREY}
    cycles = period if schedule.cycles < period < 1.5 * schedule.cycles else schedule.cycles
    height = min(len(rows) * _ROW_PIXELS, len(rows) * max(_MOST_PIXELS // len(rows), 1))
    if height == len(rows) * _ROW_PIXELS:
        labels = [(name, (row + 0.5) / len(rows)) for name, row in rows.items()]
    else:
        firsts = [(prefix, rows[f"{prefix}_{unit.operators[0].name}"]) for prefix, unit in units]
        labels = [(prefix, (row + 2) / len(rows)) for prefix, row in firsts]
    places = {node: (cycle, rows[name]) for node, name, cycle in reversed(schedule.issues)}
    path = [places[node] for node in schedule.critical_path]
    return Timeline(
        base64.b64encode(_picture(schedule, rows, colours, cycles)).decode(),
        height,
        cycles,
        colours,
        labels,
        list(range(0, cycles + 1, math.ceil(rounded_up(cycles / 10, 1)))),
        [((cycle + 0.5) / cycles, (row + 0.5) / len(rows)) for cycle, row in path],
    )


def _picture(
    schedule: Schedule, rows: dict[str, int], colours: dict[str, str], cycles: int
) -> bytes:
    rgb = {work: ImageColor.getrgb(colour) for work, colour in colours.items()}
    pixels = np.full((len(rows), cycles, 3), ImageColor.getrgb(_IDLE), np.uint8)
    for node, operator, cycle in schedule.issues:
        work = kind_of_work(schedule.program.origin_of(node))
        pixels[rows[operator], cycle] = rgb.get(work, rgb[OTHER])
    size = min(cycles, _MOST_COLUMNS), len(rows)
    file = io.BytesIO()
    Image.fromarray(pixels).resize(size, Image.Resampling.BOX).save(file, "png")
    return file.getvalue()
