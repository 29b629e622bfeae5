"""Every item's curve on one pair of axes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ogive.arrays import Floats, Ints
from ogive.reporting.plot.canvas import (
    BLUE,
    COLOURS,
    DASHES,
    INK,
    MIST,
    SILVER,
    SKY,
    TRAIT,
    finished,
    frame,
    key,
    sheet,
)
from ogive.reporting.plot.lettering import label_lines, remark
from ogive.reporting.plot.subject import FEW, MANY, MOST_HIGHLIGHTED, Names, Source, Span, Subject

_CUT_OFF = "The peak from a runaway slope is cut off."


def curves(
    fit: Source, items: Names = None, *, highlight: Names = None, span: Span = None, ax: Axes | None = None
) -> Figure:
    """Each item's chance of scoring 1 along the trait or, if it has more scores, its expected score."""
    subject = Subject.of(fit, items)
    theta, top = subject.theta(span), subject.score_top
    picked, which = subject.highlighted(highlight), "flagged items"
    if not len(picked) and len(subject) <= MANY:
        picked, which = _extremes(subject), "items at the extremes of slope and location"
    with sheet(ax, 280, top=20) as ax:
        title = subject.score_title("Probability of scoring 1", "Expected item score")
        frame(ax, TRAIT, title, theta, (-0.02 * top, 1.02 * top))
        how = _overlay(ax, subject, theta, subject.expected(theta), picked, which, highlight is None)
        remark(ax, subject.omission)
        scores = subject.counting
        return finished(
            ax, how, "A steeper curve separates nearby trait levels better.", scores, subject.omission
        )


def item_information(
    fit: Source, items: Names = None, *, highlight: Names = None, span: Span = None, ax: Axes | None = None
) -> Figure:
    """Each item's Fisher information along the trait. Among many, the highest are labelled by default."""
    subject = Subject.of(fit, items)
    theta = subject.theta(span)
    lines = subject.information(theta)
    picked, which = subject.highlighted(() if highlight is None else highlight), "flagged items"
    top, cut = ceiling(lines.max(), lines[~subject.runaway].max(initial=0))
    if len(subject) > MANY:
        top, cut = max(np.quantile(lines, 0.95, axis=0).max(), lines[picked].max(initial=0)), ""
    elif not len(picked):
        picked, which = np.argsort(-lines.max(axis=1))[:5], "items with the highest peaks"
    with sheet(ax, 280, top=20) as ax:
        frame(ax, TRAIT, "Item information", theta, (0, 1.08 * top or 1))
        how = _overlay(ax, subject, theta, lines, picked, which, highlight is None)
        remark(ax, f"{cut} {subject.omission}".strip())
        return finished(ax, how, "An item measures best where its curve is highest.", cut, subject.omission)


def ceiling(highest: float, without_runaways: float) -> tuple[float, str]:
    """A top for an information axis that a spike cannot flatten, and what to say if it cuts one off."""
    return (1.5 * without_runaways, _CUT_OFF) if 0 < 2 * without_runaways < highest else (highest, "")


def named_lines(ax: Axes, x: Floats, lines: Floats, names: Sequence[str]) -> None:
    """Lines that differ in colour and in dashes, each with its name on it."""
    colours = [COLOURS[place % len(COLOURS)] for place in range(len(lines))]
    for place, line in enumerate(lines):
        ax.plot(x, line, color=colours[place], linestyle=DASHES[place % len(DASHES)], zorder=3)
    label_lines(ax, x, lines, names, colours)


def _overlay(
    ax: Axes, subject: Subject, theta: Floats, lines: Floats, picked: Ints, which: str, all_if_few: bool
) -> str:
    """Draw the (items, theta) `lines` with the `picked` ones to the fore, and say what was drawn."""
    if all_if_few and len(subject) <= FEW:
        named_lines(ax, theta, lines, subject.labels(105))
        return "Each line is one item."
    which = f"{MOST_HIGHLIGHTED} of the {len(picked):,} " * (len(picked) > MOST_HIGHLIGHTED) + which
    picked = np.sort(picked[:MOST_HIGHLIGHTED])
    if len(subject) <= MANY:
        paths = np.stack(np.broadcast_arrays(theta, np.delete(lines, picked, axis=0)), axis=-1)
        thin = 0.7 if len(paths) < 60 else 0.4
        ax.add_collection(LineCollection(list(paths), colors=SILVER, linewidths=thin), autolim=False)
        how = f"Each line is one of the {len(subject)} items."
    else:
        least, lower, median, upper, most = np.quantile(lines, [0.05, 0.25, 0.5, 0.75, 0.95], axis=0)
        ax.plot(theta, median, color=INK if len(picked) else BLUE, linewidth=2.2, label="Median")
        ax.fill_between(theta, lower, upper, color=SKY, linewidth=0, label="Middle 50%", zorder=1)
        ax.fill_between(theta, least, most, color=MIST, linewidth=0, label="Middle 90%", zorder=0)
        key(ax)
        how = f"At each level, the line is the median of {len(subject):,} items and the bands their spread."
    if not len(picked):
        return how
    named_lines(ax, theta, lines[picked], subject.take(picked).labels(105))
    return f"{how} Labels pick out {which}."


def _extremes(subject: Subject) -> Ints:
    located = np.flatnonzero(np.isfinite(subject.centres))
    by_location = located[np.argsort(subject.centres[located])]
    return np.unique([subject.slopes.argmax(), subject.slopes.argmin(), *by_location[:1], *by_location[-1:]])
