"""Pictures of waveforms."""

import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from voltloom.events import Event
from voltloom.files import PathLike, check_writable, draft_of
from voltloom.program.errors import InputError, Place
from voltloom.program.formats import Floats
from voltloom.quantities import ON_OFF, Quantity, quantity_of, si_prefix

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")

_BINS = 2000  # more than the pixels across a plot
_LEGEND_ENTRIES = 10
_NAME_LENGTH = 32
_MOST_MARKS = 14
_MARKED = {"fault begins": "fault", "opens": "open", "closes": "close"}
_INK, _MUTED, _FAINT, _AGREE, _DIFFER = "#24292f", "#57606a", "#d8dee4", "#1a7f37", "#cf222e"
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"]
_COLOURS += ["#56b4e9", "#6f42c1", "#8c564b", "#57606a", "#a6a600"]


def check_plot_path(path: PathLike) -> None:
    """Refuses a file that a plot could not be saved as."""
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"a plot's name must end in {', '.join(SUFFIXES)}", Place(str(path)))
    check_writable(path)


def plot_waveforms(
    path: PathLike,
    time: Floats,
    names: Sequence[str],
    values: Floats,
    title: str = "",
    events: Sequence[Event] = (),
    secondary: Collection[str] = (),
) -> None:
    """Saves a picture of `values` (rows by probes), with a panel for each kind of quantity.

    The `secondary` probes get panels of their own.
    """
    groups = _by_quantity(names, secondary)
    heights = [_height(quantity, len(columns)) for quantity, columns in groups.items()]
    with _figure(path, title, heights or [1.0]) as panels:
        shown_time = _time_axis(panels[-1], time)
        for panel, (quantity, columns) in zip(panels, groups.items(), strict=False):
            labels = [names[column] for column in columns]
            if quantity is ON_OFF:
                _lanes(panel, shown_time, values[:, columns], labels)
                continue
            shown = _value_axis(panel, quantity, values[:, columns])
            lines = [_trace(panel, shown_time, each, _colour(n)) for n, each in enumerate(shown.T)]
            _legend(panel, lines, labels)
        _mark_events(panels, time, events)


def plot_comparison(
    path: PathLike,
    time: Floats,
    names: Sequence[str],
    reference: Floats,
    rtl: Floats,
    title: str = "",
    fault: str = "",
    events: Sequence[Event] = (),
    secondary: Collection[str] = (),
) -> None:
    """Saves a picture of the RTL's waveforms on the reference's, above their difference.

    Both are arrays of rows by probes. `fault` is a mismatch to show, which no probe need have.
    """
    groups = _by_quantity(names, secondary)
    with _figure(path, title, [*[1.0] * len(groups), 0.45]) as panels:
        shown_time = _time_axis(panels[-1], time)
        for panel, (quantity, columns) in zip(panels, groups.items(), strict=False):
            expected = _value_axis(panel, quantity, reference[:, columns])
            found = rtl[:, columns] / _unit_for(quantity, reference[:, columns])[0]
            for n, each in enumerate(expected.T):
                _trace(panel, shown_time, each, _colour(n), width=5.0, alpha=0.25)
            lines = [_trace(panel, shown_time, each, _colour(n)) for n, each in enumerate(found.T)]
            _legend(panel, lines, [names[column] for column in columns])
        key = "thin lines: RTL      wide bands: reference"
        panels[0].set_title(key, loc="right", fontsize="small", color=_MUTED, pad=14)
        _difference(panels[-1], shown_time, reference, rtl, fault)
        _mark_events(panels[:-1], time, events)


def decimate(time: Floats, values: Floats, bins: int = _BINS) -> tuple[Floats, Floats]:
    """The ends of a trace, and its lowest and highest sample in each of about `bins` stretches."""
    if len(values) <= 4 * bins:
        return time, values
    width = -(-len(values) // bins)
    stretches = np.pad(values, (0, -len(values) % width), mode="edge").reshape(-1, width)
    starts = np.arange(len(stretches)) * width
    lows, highs = starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)
    kept = np.unique(np.concatenate([[0, len(values) - 1], lows, highs]))
    return time[kept], values[kept]


@contextmanager
def _figure(path: PathLike, title: str, heights: Sequence[float]) -> Iterator[list[Axes]]:
    """Panels on one time axis, saved when the block ends. It leaves pyplot's state alone."""
    check_plot_path(path)
    import matplotlib
    from matplotlib.figure import Figure

    # A name from a user's file is text, never TeX; a glyph that the font lacks shows as a box.
    settings = {"text.parse_math": False, "text.usetex": False, "font.size": 10}
    with matplotlib.rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(10, 1.2 + 2.5 * sum(heights)), layout="constrained")
        grid = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)
        panels = list(grid[:, 0])
        _style(figure, panels, title)
        yield panels
        figure.align_ylabels()
        with draft_of(path) as draft:
            figure.savefig(draft, dpi=130, format=Path(path).suffix[1:].lower())


def _style(figure: Figure, panels: Sequence[Axes], title: str) -> None:
    if title:
        figure.suptitle(_shortened(title, 90), x=0.01, ha="left", color=_INK, weight="bold")
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.spines[["left", "bottom"]].set_color("#8c959f")
        panel.tick_params(color="#8c959f", labelcolor=_INK)
        panel.ticklabel_format(useOffset=False)
        panel.grid(color=_FAINT, linewidth=0.6)
        panel.set_axisbelow(True)
        panel.margins(x=0, y=0.08)


def _by_quantity(names: Sequence[str], secondary: Collection[str]) -> dict[Quantity, list[int]]:
    groups: defaultdict[Quantity, list[int]] = defaultdict(list)
    for column, name in enumerate(names):
        quantity = quantity_of(name)
        if name in secondary:
            quantity = quantity._replace(name=f"Secondary {quantity.name.lower()}")
        groups[quantity].append(column)
    return groups


def _height(quantity: Quantity, traces: int) -> float:
    return min(0.15 + 0.09 * traces, 2.0) if quantity is ON_OFF else 1.0


def _lanes(panel: Axes, time: Floats, values: Floats, names: Sequence[str]) -> None:
    """A bar for each on-off probe while it is on, as a disturbance recorder shows them."""
    for lane, trace in enumerate(values.T):
        edges = np.flatnonzero(np.diff(trace != 0, prepend=False, append=False))
        starts, ends = time[np.minimum(edges, len(time) - 1)].reshape(-1, 2).T
        panel.plot(time[[0, -1]], [lane, lane], color=_colour(lane), linewidth=0.6)
        panel.hlines([lane] * len(starts), starts, ends, color=_colour(lane), linewidth=7)
    panel.set_yticks(range(len(names)), [_shortened(name, _NAME_LENGTH) for name in names])
    panel.tick_params(axis="y", labelleft=False, labelright=True, length=0, labelsize="small")
    panel.set_ylim(len(names) - 0.4, -0.6)
    panel.grid(False, axis="y")


def _mark_events(panels: Sequence[Axes], time: Floats, events: Sequence[Event]) -> None:
    """A line where a fault begins or a pole moves, with a label for those that lie close."""
    shown = [e for e in events if e.what in _MARKED and time[0] <= e.time_s <= time[-1]]
    clusters: list[list[Event]] = []
    for event in shown:
        if not clusters or event.time_s - clusters[-1][0].time_s > np.ptp(time) / _MOST_MARKS:
            clusters.append([])
        clusters[-1].append(event)
    for cluster in clusters if panels else ():
        at = cluster[0].time_s / _time_scale(time)[0]
        for panel in panels:
            panel.axvline(at, color=_MUTED, linewidth=0.7, linestyle=(0, (2, 3)), zorder=1)
        label = ", ".join(dict.fromkeys(_MARKED[event.what] for event in cluster))
        top = panels[0].get_xaxis_transform()
        panels[0].text(at, 1.01, label, transform=top, ha="center", size="x-small", color=_MUTED)


def _time_scale(time: Floats) -> tuple[float, str]:
    return si_prefix(min(time.max(initial=0.0), 1.0))


def _time_axis(panel: Axes, time: Floats) -> Floats:
    scale, prefix = _time_scale(time)
    panel.set_xlabel(f"Time ({prefix}s)", color=_INK)
    return time / scale


def _unit_for(quantity: Quantity, values: Floats) -> tuple[float, str]:
    size = np.abs(values[np.isfinite(values)]).max(initial=0.0)
    scale, prefix = si_prefix(size) if quantity.prefixed else (1.0, "")
    return scale, prefix + quantity.unit


def _value_axis(panel: Axes, quantity: Quantity, values: Floats) -> Floats:
    scale, unit = _unit_for(quantity, values)
    panel.set_ylabel(f"{quantity.name} ({unit})" if unit else quantity.name, color=_INK)
    return values / scale


def _colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def _trace(
    panel: Axes, time: Floats, values: Floats, colour: str, width: float = 1.1, alpha: float = 1.0
) -> Line2D:
    marker = "o" if len(time) == 1 else ""
    points = decimate(time, values)
    return panel.plot(*points, color=colour, linewidth=width, alpha=alpha, marker=marker)[0]


def _legend(panel: Axes, lines: Sequence[Line2D], names: Sequence[str]) -> None:
    handles = list(lines[:_LEGEND_ENTRIES])
    labels = [_shortened(name, _NAME_LENGTH) for name in names[:_LEGEND_ENTRIES]]
    if len(names) > _LEGEND_ENTRIES:
        handles += panel.plot([], [], linestyle="none")
        labels.append(f"and {len(names) - _LEGEND_ENTRIES} more")
    panel.legend(
        handles, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small"
    )


def _difference(panel: Axes, time: Floats, reference: Floats, rtl: Floats, fault: str) -> None:
    """The largest difference in each row, and the verdict, which is on the bits."""
    words = [np.ascontiguousarray(each, np.float64).view(np.uint64) for each in (reference, rtl)]
    differing = int(np.count_nonzero(words[0] != words[1]))
    colour = _DIFFER if differing or fault else _AGREE
    with np.errstate(all="ignore"):
        _trace(panel, time, np.abs(rtl - reference).max(axis=1, initial=0.0), colour, width=1.6)
    panel.set_ylabel("|RTL - reference|", color=_INK)
    if differing or fault:
        verdict = f"{differing:,} of {reference.size:,} plotted values differ"
        verdict = f"{_shortened(fault, 80)}; {verdict}" if fault else verdict
    else:
        verdict = f"All {reference.size:,} plotted values are equal, bit for bit"
        panel.set_yticks([0])
    panel.set_title(verdict, loc="left", color=colour, fontsize="medium", parse_math=False)


def _shortened(text: str, length: int) -> str:
    text = "".join(each if each.isprintable() else " " for each in text)
    return text if len(text) <= length else text[: length - 1] + "\N{HORIZONTAL ELLIPSIS}"
