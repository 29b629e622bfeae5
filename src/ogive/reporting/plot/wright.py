"""The Wright map: persons and items on one scale."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ogive.arrays import Floats, Ints
from ogive.display.text import counted
from ogive.estimation.result import Fit
from ogive.reporting.plot.canvas import (
    BLUE,
    GREY,
    INK,
    MIST,
    RED,
    SILVER,
    SKY,
    SMALL,
    TALLEST,
    TRAIT,
    finished,
    frame,
    sheet,
    size,
)
from ogive.reporting.plot.lettering import remark, shortened, width, write
from ogive.reporting.plot.marks import dots, limits, strokes
from ogive.reporting.plot.persons import histogram, scored
from ogive.reporting.plot.subject import MANY, Names, Source, Span, Subject, densities

if TYPE_CHECKING:
    import pandas as pd

_MOST_COLUMNS = 40
_PERSONS = 0.2
"""The width of the persons' side, where that of the items is 1."""
_ROOM = 340.0


def wright_map(
    fit: Source,
    items: Names = None,
    *,
    highlight: Names = None,
    scores: pd.DataFrame | None = None,
    span: Span = None,
    ax: Axes | None = None,
) -> Figure:
    """The persons' scores beside the items' locations or thresholds. `scores` is a table from `ogive.score`.

    A `Model` shows its trait distribution in place of scores. An item whose b says nothing is left out.
    """
    subject = Subject.of(fit, items)
    trait, marked = subject.model.trait, subject.highlighted(highlight)
    located = np.flatnonzero(np.isfinite(subject.centres))
    order = located[np.argsort(subject.centres[located], kind="stable")]
    values = subject.locations[np.isfinite(subject.locations)]
    persons = scored(fit, scores)[:2] if isinstance(fit, Fit) else None
    people = (
        np.r_[trait.means - 3 * trait.sds, trait.means + 3 * trait.sds] if persons is None else persons[0]
    )
    low, high = subject.ends(span)
    if span is None:
        spare = (high - low) / 8 * (len(order) <= _MOST_COLUMNS)
        low, high = limits(np.r_[people, values.clip(low - spare, high + spare)], -np.inf, np.inf, 0.05)
    in_columns, listed = len(order) <= _MOST_COLUMNS, len(values) <= MANY
    names = shortened(subject.names, 90 if in_columns else 50) if in_columns or listed else []
    longest = max((width(names[row]) for row in order), default=0) if in_columns else 0
    upright = longest + 4 <= _ROOM / max(len(order), 1)
    bottom = 22 if upright else longest + 14
    height = 280 + bottom if in_columns or not listed else TALLEST - 40
    with sheet(ax, height, bottom=bottom, right=8, top=28) as ax:
        frame(ax, "", TRAIT, (-_PERSONS, 1), (low, high))
        ax.set_xticks([])
        ax.spines["bottom"].set_visible(False)
        ax.axvline(0, color=GREY, linewidth=0.6)
        if persons is None:
            edges = np.linspace(low, high, 161)
            heights = densities(trait, (edges[1:] + edges[:-1]) / 2)[trait.reference]
        else:
            heights, edges = histogram(*persons, low, high)
        _bars(ax, -0.92 * _PERSONS * heights / (heights.max() or 1), edges, "persons")
        kind = "locations" if subject.tops.max() == 1 else "thresholds"
        for x, side, title in (-0.015, "right", "Persons"), (0.015, "left", f"Item {kind}"):
            write(ax, x, 1, title, ax.get_xaxis_transform(), (0, 5), ha=side, va="baseline", size=9)
        if in_columns:
            how = _columns(ax, subject, order, names, marked, upright)
        elif listed:
            how = _rows(ax, subject, names, marked)
        else:
            counts, edges = np.histogram(values.clip(low, high), 40, (low, high))
            _bars(ax, 0.9 * counts / counts.max(), edges, "items")
            peak = counts.argmax()
            write(ax, 0.91, edges[peak : peak + 2].mean(), f"{counts[peak]:,}", ha="left", color=GREY)
            how = f"Bars on the right count {len(values):,} {kind}."
        beyond = int(((values < low) | (values > high)).sum())
        absent = subject.n_asked - len(order)
        caveats = [
            f"Not shown: {counted(absent, 'item')} with no interpretable location." * bool(absent),
            f"Beyond the axis, and drawn at its end: {counted(beyond, kind[:-1])}." * bool(beyond),
        ]
        for line, text in enumerate(filter(None, caveats)):
            remark(ax, text, line)
        whom = "the trait's distribution" if persons is None else "the distribution of the persons' scores"
        return finished(
            ax,
            f"On the left is {whom}.",
            how,
            "An item measures best the persons at its own level.",
            "An asterisk marks an item to look at." * bool(names and np.isin(marked, order).any()),
            *caveats,
        )


def _bars(ax: Axes, lengths: Floats, edges: Floats, gid: str) -> None:
    face, edge = (MIST, SILVER) if gid == "persons" else (SKY, BLUE)
    ax.stairs(
        lengths,
        edges,
        orientation="horizontal",
        fill=True,
        facecolor=face,
        edgecolor=edge,
        linewidth=0.6,
        gid=gid,
    )


def _columns(ax: Axes, subject: Subject, order: Ints, names: list[str], marked: Ints, upright: bool) -> str:
    """A column for each item, with its name at the foot."""
    low, high = ax.get_ylim()
    pitch = size(ax)[0] / (1 + _PERSONS) / max(len(order), 1)
    x, values = (np.arange(len(order)) + 0.7) / (len(order) + 0.4), subject.locations[order]
    edge = 0.012 * (high - low)
    shown = np.where((values < low) | (values > high), values.clip(low + edge, high - edge), values)
    strokes(ax, x, low, x, np.nanmax(shown, axis=1), color=MIST, linewidth=0.8, zorder=0)
    across, ordered = np.broadcast_to(x[:, None], values.shape), values.shape[1] > 1
    for marker, chosen in ("o", shown == values), ("v", values < low), ("^", values > high):
        big = min(10, 0.95 * pitch) if ordered and marker == "o" else 5.5
        style: dict[str, Any] = {"markerfacecolor": "white", "markeredgewidth": 0.7} if big != 5.5 else {}
        dots(
            ax,
            across[chosen],
            shown[chosen],
            marker,
            color=BLUE,
            markersize=big,
            gid="locations" + marker.strip("o"),
            **style,
        )
    for column, step in np.argwhere((shown == values) & ordered):
        write(ax, x[column], values[column, step], str(step + 1), color=BLUE, size=min(7, 0.7 * pitch))
    turned: dict[str, Any] = {} if upright else {"rotation": 90, "ha": "right"}
    for place, row in zip(x, order, strict=True):
        name, colour = (f"{names[row]}*", RED) if row in marked else (names[row], INK)
        write(
            ax,
            place,
            0,
            name,
            ax.get_xaxis_transform(),
            (0, -8 if upright else -3),
            color=colour,
            size=min(SMALL, 0.88 * pitch),
            **turned,
        )
    if ordered:
        return "On the right, the circle numbered k is the item's threshold into score k, counting from 0."
    return "On the right, each dot is an item's location."


def _rows(ax: Axes, subject: Subject, names: list[str], marked: Ints) -> str:
    """Names side by side, on the line of text nearest to their location."""
    (low, high), (across, up) = ax.get_ylim(), size(ax)
    rows, steps = np.nonzero(np.isfinite(subject.locations))
    values, points = subject.locations[rows, steps], 6.5
    n_lines = max(int(up / (1.15 * points)), 1)
    lines = ((values - low) / (high - low) * n_lines).clip(0, n_lines - 1).astype(int)
    room = across / (1 + _PERSONS) - 8
    for line in np.unique(lines):
        own = sorted(np.flatnonzero(lines == line), key=lambda at: (rows[at] not in marked, values[at]))
        y, x = low + (line + 0.5) / n_lines * (high - low), 5.0
        for done, at in enumerate(own):
            text = (
                names[rows[at]]
                + f".{steps[at] + 1}" * bool(subject.tops[rows[at]] > 1)
                + "*" * (rows[at] in marked)
            )
            if x + width(text, points) + 18 * (at != own[-1]) > room:
                write(ax, 0, y, f"+{len(own) - done}", shift=(x, 0), ha="left", color=GREY, size=points)
                break
            write(
                ax, 0, y, text, shift=(x, 0), ha="left", color=RED if rows[at] in marked else INK, size=points
            )
            x += width(text, points) + 4
    return "On the right, each item's name stands at its location."
