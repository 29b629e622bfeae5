"""Every item's curve on one pair of axes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ogive.arrays import Floats, Ints
from ogive.display.text import counted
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
    sheet,
)
from ogive.reporting.plot.lettering import label_lines, remark, shortened
from ogive.reporting.plot.subject import MANY, MOST_HIGHLIGHTED, Names, Source, Span, Subject

FEW = 12
"""Up to this many lines each have a label."""
CUT_OFF = "The peak from a runaway slope is cut off."


def curves(
    fit: Source, items: Names = None, *, highlight: Names = None, span: Span = None, ax: Axes | None = None
) -> Figure:
    """Each item's chance of scoring 1 along the trait or, for ordered items, its expected score."""
    subject = Subject.of(fit, items)
    theta, (title, top) = subject.theta(span), subject.score_axis
    with sheet(ax, 280) as ax:
        frame(ax, TRAIT, title, (theta[0], theta[-1]), (-0.02 * top, 1.02 * top))
        how = _overlay(ax, subject, theta, subject.expected(theta), highlight)
        remark(ax, subject.omission)
        scores = "" if subject.tops.max() == 1 else "Item scores count from 0."
        return finished(
            ax, how, "A steeper curve separates nearby trait levels better.", scores, subject.omission
        )


def item_information(
    fit: Source, items: Names = None, *, highlight: Names = None, span: Span = None, ax: Axes | None = None
) -> Figure:
    """Each item's Fisher information along the trait."""
    subject = Subject.of(fit, items)
    theta = subject.theta(span)
    lines = subject.information(theta)
    top, cut = ceiling(lines.max(), lines[~subject.runaway].max(initial=0))
    if len(subject) > MANY:
        top, cut = (
            max(np.quantile(lines, 0.95, axis=0).max(), lines[subject.highlighted(highlight)].max(initial=0)),
            "",
        )
    with sheet(ax, 280) as ax:
        frame(ax, TRAIT, "Item information", (theta[0], theta[-1]), (0, 1.08 * top or 1))
        how = _overlay(ax, subject, theta, lines, highlight)
        remark(ax, f"{cut} {subject.omission}".strip())
        return finished(ax, how, "An item measures best where its curve is highest.", cut, subject.omission)


def ceiling(highest: float, without_runaways: float) -> tuple[float, str]:
    """A top for an information axis that a spike cannot flatten, and what to say if it cuts one off."""
    return (1.5 * without_runaways, CUT_OFF) if 0 < 2 * without_runaways < highest else (highest, "")


def named_lines(ax: Axes, x: Floats, lines: Floats, names: Sequence[str]) -> None:
    """Lines that differ in colour and in dashes, each with its name on it."""
    colours = [COLOURS[place % len(COLOURS)] for place in range(len(lines))]
    for place, line in enumerate(lines):
        ax.plot(x, line, color=colours[place], linestyle=DASHES[place % len(DASHES)], zorder=3)
    label_lines(ax, x, lines, names, colours)


def _overlay(ax: Axes, subject: Subject, theta: Floats, lines: Floats, highlight: Names) -> str:
    picked, how = subject.highlighted(highlight), "Each line is one item."
    if len(subject) <= FEW and (highlight is None or not len(picked) or len(subject) <= FEW // 2 + 2):
        picked = np.arange(len(subject))
    elif len(subject) <= MANY:
        which = f"{min(len(picked), MOST_HIGHLIGHTED)} of the " * (len(picked) > MOST_HIGHLIGHTED)
        which += "items to look at" if len(picked) else "the extremes of slope and location"
        how = f"Each line is one of {counted(len(subject), 'item')}. Labels pick out {which}."
        picked = picked[:MOST_HIGHLIGHTED] if len(picked) else _extremes(subject)
        rest = np.delete(lines, picked, axis=0)
        paths = list(np.stack(np.broadcast_arrays(theta, rest), axis=-1))
        ax.add_collection(
            LineCollection(paths, colors=SILVER, linewidths=0.7 if len(rest) < 60 else 0.4), False
        )
    else:
        picked = picked[:MOST_HIGHLIGHTED]
        least, lower, median, upper, most = np.quantile(lines, [0.05, 0.25, 0.5, 0.75, 0.95], axis=0)
        ax.plot(theta, median, color=INK if len(picked) else BLUE, linewidth=2.2, label="Median item")
        ax.fill_between(theta, lower, upper, color=SKY, linewidth=0, label="Middle 50%", zorder=1)
        ax.fill_between(theta, least, most, color=MIST, linewidth=0, label="Middle 90%", zorder=0)
        ax.legend(
            loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderpad=0, borderaxespad=0.3, columnspacing=1
        )
        how = f"At each trait level, the line is the median of {len(subject):,} items and the bands show their spread."
    if len(picked):
        names = shortened(
            subject.names if len(subject) <= MANY else [subject.names[row] for row in picked], 105
        )
        named_lines(
            ax, theta, lines[picked], [names[row] for row in picked] if len(subject) <= MANY else names
        )
    return how


def _extremes(subject: Subject) -> Ints:
    located = np.flatnonzero(np.isfinite(subject.centres))
    by_location = located[np.argsort(subject.centres[located])]
    return np.unique([subject.slopes.argmax(), subject.slopes.argmin(), *by_location[:1], *by_location[-1:]])
