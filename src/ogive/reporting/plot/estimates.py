"""Item parameters with their confidence intervals."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from ogive.arrays import Bools, Floats, Ints
from ogive.data.inspection.choices import labels_scored
from ogive.display.text import counted, listing
from ogive.errors import ModelError
from ogive.estimation.result import Fit
from ogive.reporting.forms import anchored
from ogive.reporting.plot.canvas import (
    BLUE,
    COLOURS,
    GREY,
    MIST,
    RED,
    SKY,
    SMALL,
    TALLEST,
    WIDTH,
    finished,
    frame,
    key,
    sheet,
    size,
)
from ogive.reporting.plot.intervals import OPTIONS, parameter_tables
from ogive.reporting.plot.lettering import BACKING, STAR, name_row, spread, starred, width, write
from ogive.reporting.plot.marks import dots, limits, strokes
from ogive.reporting.plot.subject import MANY, MOST_HIGHLIGHTED, Names, Source, Subject

_MOST_NAMED = 50
_DAGGER = "\N{DAGGER}"
_TITLES = {"a": "Slope", "b": "Location", "c": "Lower asymptote", "u": "Upper asymptote", "s": "Exponent"}
_MARKERS = "osDPXph"


def estimates(
    fit: Source,
    items: Names = None,
    *,
    parameter: str | None = None,
    level: float = 0.95,
    highlight: Names = None,
    ax: Axes | None = None,
) -> Figure:
    """A panel for each parameter that differs between items, with the intervals of `fit.intervals(level)`.

    `parameter` picks one panel, such as "a", "b" for locations, thresholds and steps, or "options" for the
    slopes of nominal options; `ax` needs it where there are several. Past 50 items, each panel is sorted by
    its own estimates.
    """
    subject = Subject.of(fit, items)
    tables = parameter_tables(fit, subject, level)
    if parameter is not None and parameter not in tables:
        raise ModelError(f"There is no parameter {parameter!r} to draw. The model has {listing(tables)}.")
    known = {name: table[0][np.isfinite(table[0])] for name, table in tables.items()}
    shared = [name for name, own in known.items() if name != "b" and len(own) > 1 and not np.ptp(own)]
    varied = [
        name for name in tables if name not in shared and (name != OPTIONS or len(subject) <= _MOST_NAMED)
    ]
    panels = [parameter] if parameter else varied
    if ax is not None and len(panels) > 1:
        raise ModelError(f'`ax` holds one panel. Choose among {listing(panels)}, as in parameter="a".')
    marked, named = subject.highlighted(highlight), len(subject) <= _MOST_NAMED
    held = set(anchored(fit) if isinstance(fit, Fit) else ()).intersection(subject.names)
    pitch = min(max(18, 8 * max(table.shape[2] for table in tables.values())), (TALLEST - 66) / len(subject))
    points = min(SMALL, 0.8 * pitch)
    names = subject.labels(110 if named else 60) if len(subject) <= MANY else []
    left = 16 + 4 * bool(held) + max(width(name, points) for name in names) if named else 26
    height = 66 + pitch * max(len(subject), 2) if named else 300
    with sheet(ax, height, left=left, bottom=46, top=20) as ax:
        beyond = 0
        for name, panel in zip(panels, _side_by_side(ax, panels), strict=True):
            table = tables[name]
            rows = (
                np.arange(len(subject))
                if named
                else _ranked(np.abs(table[0]) if name == OPTIONS else table[0])
            )
            ends = (len(rows) - 0.4, -0.6) if named else (-0.02 * len(rows) - 1, 1.02 * len(rows))
            frame(panel, _title(name, subject, size(panel)[0]), "", _ends(name, table, subject), ends)
            panel.set_yticks([])
            panel.spines["left"].set_visible(False)
            names_of_steps, hollow = _steps(name, subject, table.shape[2])
            beyond += _draw(panel, table[:, rows], named, pitch, names_of_steps, hollow[rows])
            if name == "b" and named:
                _join_disordered(panel, subject)
            if name in ("a", OPTIONS):
                panel.axvline(0, color=GREY, linewidth=0.6, zorder=1)
            if not named and names:
                _point_out(panel, table[0, rows], rows, marked[:MOST_HIGHLIGHTED], names)
        if named:
            for row, name in enumerate(names):
                text, colour = starred(name + _DAGGER * (subject.names[row] in held), row in marked)
                name_row(ax, row, text, color=colour, size=points)
        else:
            ax.set_ylabel("Items, in order of the estimate")
        flat = int((np.isnan(subject.centres) & subject.ordered).sum()) * ("b" in panels)
        caveats = [
            f"Left out as not interpretable: the location of {counted(flat, 'item')}." * bool(flat),
            "Arrowheads mark estimates beyond the axis." * bool(beyond),
        ]
        bars = (
            f"Lines are {100 * level:g}% confidence intervals, cut off at the ends of the axis."
            * isinstance(fit, Fit)
        )
        write(
            ax,
            0,
            0,
            " ".join(filter(None, caveats)),
            ax.transAxes,
            (0, -41),
            ha="left",
            va="baseline",
            color=GREY,
            size=7,
        )
        return finished(
            ax,
            bars or "Each mark is one item's parameter.",
            *(f"The items share {name} = {known[name][0]:.2f}." for name in shared if not parameter),
            subject.off_centre * ("b" in panels),
            "A shaded bar spans steps that are out of order."
            * bool("b" in panels and named and subject.disordered.any()),
            "The slope of a nominal item is the range of its options' slopes, which sum to 0."
            * (not subject.ordered.all()),
            "Filled marks are keys, and open ones distractors."
            * bool(OPTIONS in panels and subject.keyed.any()),
            STAR * bool(named and len(marked)),
            f"Anchors{', marked by a dagger,' * named} were held fixed and have no interval." * bool(held),
            "Each panel is sorted by its own estimates." * (not named),
            "Labels pick out some flagged items." * bool(not named and names and len(marked)),
            f"It shows up to {MANY} items, at even steps of rank." * (len(subject) > MANY),
            *caveats,
            subject.omission,
        )


def _title(name: str, subject: Subject, room: float) -> str:
    """The parameter's symbol alone where its name has no room."""
    word, symbol = _TITLES.get(name, "Parameter"), name
    if name == OPTIONS:
        return "Option slope"
    if name == "a" and not subject.ordered.any():
        word = "Range of option slopes"
    if name == "b":
        word = subject.take(np.flatnonzero(subject.ordered)).divider.capitalize()
        symbol = "halfway point" if subject.off_centre else "b"
    if width(whole := f"{word} ({symbol})", 9) <= room + 20:
        return whole
    return word if name == "b" else name


def _steps(name: str, subject: Subject, n_steps: int) -> tuple[list[str], Bools]:
    """What the key calls each of a panel's kinds of mark, and which (items, steps) marks are open."""
    if name != OPTIONS:
        return [f"b{step + 1}" for step in range(n_steps)], np.zeros((len(subject), n_steps), dtype=bool)
    codings = {subject.model.codings[item] for item in subject.positions[~subject.ordered]}
    labels = [
        {label for each in codings for label in labels_scored(each, [score])} for score in range(n_steps)
    ]
    plain = all(len(own) == 1 and re.fullmatch(r"[A-Za-z0-9]{1,4}", str(*own)) for own in labels)
    names = [str(*own) if plain else f"#{score + 1}" for score, own in enumerate(labels)]
    return names, subject.keyed[:, None] & (subject.points[:, :n_steps] == 0)


def _join_disordered(ax: Axes, subject: Subject) -> None:
    for row in np.flatnonzero(subject.disordered.any(axis=1)):
        steps = subject.locations[row, subject.disordered[row]]
        ax.fill_betweenx([row - 0.4, row + 0.4], steps.min(), steps.max(), color=RED, alpha=0.18, linewidth=0)


def _side_by_side(ax: Axes, panels: list[str]) -> list[Axes]:
    if len(panels) == 1:
        return [ax]
    whole, gap = ax.get_position(), 22 / WIDTH
    shares = np.array([4 if name in ("b", OPTIONS) and len(panels) < 4 else 3 for name in panels])
    widths = shares / shares.sum() * (whole.width - gap * (len(panels) - 1))
    lefts = whole.x0 + np.r_[0, (widths + gap).cumsum()[:-1]]
    boxes = [(left, whole.y0, across, whole.height) for left, across in zip(lefts, widths, strict=True)]
    ax.set_position(Bbox.from_bounds(*boxes[0]))
    ax.yaxis.set_label_coords(-11 / size(ax)[0], 0.5)
    others = [ax.figure.add_axes(box) for box in boxes[1:]]
    for other in others:
        other.xaxis.set_label_coords(*ax.xaxis.label.get_position())
    return [ax, *others]


def _ranked(values: Floats) -> Ints:
    known = np.flatnonzero(np.isfinite(values).any(axis=1))
    rows = known[np.argsort(np.nanmean(values[known], axis=1), kind="stable")]
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), MANY)).round().astype(int)]


def _ends(name: str, table: Floats, subject: Subject) -> tuple[float, float]:
    """Limits that follow the estimates, and the intervals as far as they do not dwarf them."""
    if name == "b":
        low, high = subject.ends()
        low, high = low - (high - low) / 4, high + (high - low) / 4
    elif name in ("a", OPTIONS):
        table = np.append(table, np.zeros((3, 1, table.shape[2])), axis=1)
        tame = np.append(~subject.runaway | subject.runaway.all(), True)
        low, high = limits(table[0, tame], -np.inf, np.inf, 0.6)
    else:
        low, high = -np.inf, np.inf
    return limits(table, low, high)


def _draw(ax: Axes, table: Floats, named: bool, pitch: float, names: list[str], hollow: Bools) -> int:
    """Draw (3, rows, steps) values, and count the estimates beyond the axis."""
    (low, high), (_, n_rows, n_steps) = ax.get_xlim(), table.shape
    edge, beyond = 0.015 * (high - low), 0
    if named:
        strokes(ax, low, np.arange(n_rows), high, np.arange(n_rows), color=MIST, linewidth=0.6, zorder=0)
    for step in range(n_steps):
        estimate, lower, upper = table[:, :, step]
        y = np.arange(n_rows) + named * 0.6 * ((step + 0.5) / n_steps - 0.5)
        colour, marker = COLOURS[step % len(COLOURS)], _MARKERS[step % len(_MARKERS)]
        big = (min(4.5, 0.42 * pitch) if n_steps == 1 else min(4, 0.22 * pitch + 0.5)) if named else 2
        strokes(
            ax,
            lower.clip(low, high),
            y,
            upper.clip(low, high),
            y,
            color=colour if named else SKY,
            linewidth=0.8,
            gid="intervals",
        )
        inside = (estimate >= low) & (estimate <= high)
        style: dict[str, Any] = {"color": colour, "markersize": big, "zorder": 3, "gid": "estimates"}
        filled, unfilled = inside & ~hollow[:, step], inside & hollow[:, step]
        dots(ax, estimate[filled], y[filled], marker, label=names[step], **style)
        style |= {
            "markerfacecolor": "white",
            "markeredgewidth": 0.6,
            "label": names[step] * (not filled.any()),
        }
        dots(ax, estimate[unfilled], y[unfilled], marker, **style)
        for arrow, out, x in ("<", estimate < low, low + edge), (">", estimate > high, high - edge):
            dots(
                ax,
                np.full(out.sum(), x),
                y[out],
                arrow,
                color=colour if n_steps > 1 else BLUE,
                markersize=big + 1.5,
                zorder=3,
            )
            beyond += int(out.sum())
    if n_steps > 1 and ax.get_legend_handles_labels()[0]:
        cramped = size(ax)[0] < 25 * n_steps
        key(ax, handletextpad=0, columnspacing=0.5 * (not cramped), handlelength=0.9 if cramped else 1.4)
    return beyond


def _point_out(ax: Axes, values: Floats, rows: Ints, marked: Ints, names: list[str]) -> None:
    """Name some items in the empty corners that sorting leaves."""
    ranks = np.flatnonzero(np.isin(rows, marked))
    (low, high), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    x, gap = np.nanmean(values[ranks], axis=1).clip(low, high), 10 * (top - bottom) / size(ax)[1]
    side = np.where(x < (low + high) / 2, 1, -1)
    to_x, to_y = x + side * 0.2 * (high - low), spread(ranks * 1.0, gap, bottom + gap / 2, top - gap / 2)
    strokes(ax, x, ranks, to_x, to_y, color=RED, linewidth=0.5, zorder=4)
    dots(ax, x, ranks, color=RED, markersize=3.5, zorder=4)
    for rank, at, y, way in zip(ranks, to_x, to_y, side, strict=True):
        write(
            ax,
            at,
            y,
            names[rows[rank]],
            ha="left" if way > 0 else "right",
            color=RED,
            size=7,
            bbox=BACKING,
            zorder=5,
        )
