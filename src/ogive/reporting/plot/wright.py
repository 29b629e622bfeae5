"""The Wright map: persons and items on one scale."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ogive.arrays import Bools, Floats, Ints
from ogive.display.text import counted
from ogive.estimation.result import Fit
from ogive.reporting.plot.canvas import (
    BLUE,
    GREY,
    MIST,
    RED,
    SILVER,
    SKY,
    TALLEST,
    TRAIT,
    WIDTH,
    finished,
    frame,
    sheet,
    size,
)
from ogive.reporting.plot.lettering import STAR, footing, remark, starred, width, write
from ogive.reporting.plot.marks import dots, limits, strokes
from ogive.reporting.plot.persons import histogram, scored
from ogive.reporting.plot.subject import MANY, Names, Source, Span, Subject, densities

if TYPE_CHECKING:
    import pandas as pd

_MOST_COLUMNS = 40
_TINY = 6.5
_PERSONS = 0.2
"""The width of the persons' side, where that of the items is 1."""
_ROOM = (WIDTH - 52) / (1 + _PERSONS)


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
        spare = (high - low) / 4
        low, high = limits(np.r_[people, values.clip(low - spare, high + spare)], -np.inf, np.inf, 0.05)
    in_columns, listed = len(order) <= _MOST_COLUMNS, len(values) <= MANY
    names = subject.labels(90 if in_columns else 50) if in_columns or listed else []
    bottom = footing([names[row] for row in order], _ROOM / max(len(order), 1))[0] if in_columns else 12
    height = 280 + bottom if in_columns or not listed else TALLEST - 40
    with sheet(ax, height, bottom=bottom, right=8, top=28) as ax:
        frame(ax, "", TRAIT, (-_PERSONS, 1), (low, high))
        ax.set_xticks([])
        ax.spines["bottom"].set_visible(False)
        ax.axvline(0, color=GREY, linewidth=0.6)
        edges: Floats
        if persons is None:
            edges = np.linspace(low, high, 161)
            heights = densities(trait, (edges[1:] + edges[:-1]) / 2)[trait.reference]
        else:
            heights, edges = histogram(*persons, low, high)
        _bars(ax, -0.92 * _PERSONS * heights / (heights.max() or 1), edges, "persons")
        kind = f"{subject.divider}s"
        for x, side, title in (-0.015, "right", "Persons"), (0.015, "left", f"Item {kind}"):
            write(ax, x, 1, title, ax.get_xaxis_transform(), (0, 5), ha=side, va="baseline", size=9)
        if in_columns:
            how = _columns(ax, subject, order, names, marked)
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
            subject.off_centre,
            "An item with a key stands where the key's chance rises through one half."
            * bool(subject.keyed.any()),
            "Options without a key stand where they become the likeliest answer."
            * bool((~subject.ordered & ~subject.keyed).any()),
            "An item measures best the persons at its own level.",
            STAR * bool(names and np.isin(marked, order).any()),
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


def _columns(ax: Axes, subject: Subject, order: Ints, names: list[str], marked: Ints) -> str:
    """A column for each item, with its name at the foot."""
    (low, high), pitch = ax.get_ylim(), size(ax)[0] / (1 + _PERSONS) / max(len(order), 1)
    x, values = (np.arange(len(order)) + 0.7) / (len(order) + 0.4), subject.locations[order]
    across, inside = np.broadcast_to(x[:, None], values.shape), (values >= low) & (values <= high)
    strokes(ax, x, low, x, np.nanmax(values, axis=1).clip(low, high), color=MIST, linewidth=0.8, zorder=0)
    for arrow, beyond, end in ("v", values < low, 0.012), ("^", values > high, 0.988):
        dots(ax, across[beyond], np.full(beyond.sum(), low + end * (high - low)), arrow, color=BLUE)
    turned = footing([names[row] for row in order], pitch)[1]
    for place, row in zip(x, order, strict=True):
        name, colour = starred(names[row], row in marked)
        write(ax, place, 0, name, ax.get_xaxis_transform(), color=colour, **turned)
    if not _labelled(subject).any():
        dots(ax, across[inside], values[inside], color=BLUE, markersize=5.5, gid="locations")
        return "On the right, each dot is an item's location."
    odd, big = subject.disordered[order], min(10, 0.95 * pitch)
    ring: dict[str, Any] = {"markerfacecolor": "white", "markeredgewidth": 0.7, "gid": "locations"}
    near = 0.8 * big / size(ax)[1] * (high - low)
    across = across + _sidesteps(values, near) * min(big / pitch, 0.4) / (len(order) + 0.4)
    dots(ax, across[inside & ~odd], values[inside & ~odd], color=BLUE, markersize=big, **ring)
    dots(ax, across[inside & odd], values[inside & odd], "s", color=RED, markersize=0.85 * big, **ring)
    for column, score in np.argwhere(inside).tolist():
        text, colour = _leads_into(subject, order[column], score), RED if odd[column, score] else BLUE
        aside: dict[str, Any] = {"shift": (0.6 * big, 0), "ha": "left"} if len(text) > 2 else {}
        at = across[column, score], values[column, score]
        write(ax, *at, text, color=colour, size=min(7, 0.7 * pitch), **aside)
    return (
        f"On the right, each circle is a {subject.divider}, marked with the "
        f"{'score' if subject.ordered.all() else 'score or option'} that it leads into."
    ) + " Squares are steps that are out of order." * bool(odd.any())


def _sidesteps(values: Floats, near: float) -> Floats:
    """Marks in a row of `values` that would cover each other take turns at -0.5 and 0.5; the rest get 0."""
    order = values.argsort(axis=1)
    close = np.diff(np.take_along_axis(values, order, axis=1)) < near
    crowded = np.pad(close, ((0, 0), (0, 1))) | np.pad(close, ((0, 0), (1, 0)))
    return np.take_along_axis(crowded * (0.5 - crowded.cumsum(axis=1) % 2), order.argsort(axis=1), axis=1)


def _labelled(subject: Subject) -> Bools:
    """Whether each item can have several locations, or one that needs saying which option it is for."""
    return (subject.tops > 1) | (~subject.ordered & ~subject.keyed)


def _leads_into(subject: Subject, row: int, score: int) -> str:
    return str(score) if subject.ordered[row] or subject.keyed[row] else subject.options(row, [score], 36)[0]


def _rows(ax: Axes, subject: Subject, names: list[str], marked: Ints) -> str:
    """Names side by side on the line of text at their location or, if that is full, on one next to it."""
    (low, high), (across, up) = ax.get_ylim(), size(ax)
    rows, steps = np.nonzero(np.isfinite(subject.locations))
    n_lines, room = max(int(up / (1.12 * _TINY)), 1), across / (1 + _PERSONS) - 16
    wanted = ((subject.locations[rows, steps] - low) / (high - low) * n_lines - 0.5).clip(0, n_lines - 1)
    levels = low + (np.arange(n_lines) + 0.5) / n_lines * (high - low)
    used, left_out, labelled = np.full(n_lines, 5.0), np.zeros(n_lines, dtype=int), _labelled(subject)
    for at in np.lexsort([np.abs(wanted - wanted.round()), ~np.isin(rows, marked)]):
        step = f".{_leads_into(subject, rows[at], steps[at])}" if labelled[rows[at]] else ""
        text, colour = starred(names[rows[at]] + step, rows[at] in marked)
        nearest = np.argsort(np.abs(np.arange(n_lines) - wanted[at]))[:3]
        free = nearest[used[nearest] + width(text, _TINY) <= room]
        if len(free):
            write(ax, 0, levels[free[0]], text, shift=(used[free[0]], 0), ha="left", color=colour, size=_TINY)
            used[free[0]] += width(text, _TINY) + 4
        else:
            left_out[nearest[0]] += 1
    for line in np.flatnonzero(left_out):
        write(
            ax,
            0,
            levels[line],
            f"+{left_out[line]}",
            shift=(used[line], 0),
            ha="left",
            color=GREY,
            size=_TINY,
        )
    more = " A plus sign counts those for which there is no room." * bool(left_out.any())
    more += " After a name comes the score or option that it leads into." * bool(labelled.any())
    return f"On the right, each item's name stands within about a line of its location.{more}"
