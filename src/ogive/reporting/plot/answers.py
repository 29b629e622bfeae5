"""The chance of each answer along the trait: category curves, and the option curves of unordered items."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Transform

from ogive.arrays import Floats
from ogive.data.responses import Coding
from ogive.errors import ModelError
from ogive.estimation.result import Fit
from ogive.reporting.plot.canvas import COLOURS, DASHES, INK, RED, SMALL, finished
from ogive.reporting.plot.grid import ONE_PAGE, panels, selection
from ogive.reporting.plot.lettering import STAR, shortened, spread, width, write
from ogive.reporting.plot.marks import dots, strokes
from ogive.reporting.plot.observed import around, observed_table
from ogive.reporting.plot.subject import FEW, Names, Source, Span, Subject

if TYPE_CHECKING:
    import pandas as pd

_TICK = "\N{CHECK MARK}"
_BINS = 5
"""Fewer than for one curve, since each group is shared out among the options."""
_HUES = [colour for colour in COLOURS if colour != INK]


def categories(
    fit: Source, items: Names = None, *, highlight: Names = None, span: Span = None, ax: Axes | None = None
) -> Figure:
    """The chance of each of an item's answers along the trait, with any steps that are out of order.

    Past 40 items, and without `items`, the 20 shown are those to `highlight` and then the steepest.
    """
    subject, caveat = _page(Subject.of(fit, items), items, highlight)
    return _drawn(subject, subject.theta(span), highlight, None, caveat, ax)


def options(
    fit: Source,
    items: Names = None,
    *,
    highlight: Names = None,
    observed: pd.DataFrame | None = None,
    span: Span = None,
    ax: Axes | None = None,
) -> Figure:
    """The chance of each option of the nominal items, with the key marked.

    Up to 12 items of a `Fit` also show the shares that chose each option, from `observed`, which is a table
    from `ogive.observed_expected`. Long tests are cut as in `categories`.
    """
    subject = Subject.of(fit, items)
    if subject.ordered.all():
        raise ModelError(
            'None of these items has a curve for each option. Fit the "nominal" model, or draw the curves '
            "of their scores with plot.categories."
        )
    if subject.ordered.any():
        subject = subject.take(np.flatnonzero(~subject.ordered))
    subject, caveat = _page(subject, items, highlight)
    shares = observed_table(fit, observed, _BINS) if isinstance(fit, Fit) and len(subject) <= FEW else None
    if span is None:
        span = around(subject, np.empty(0) if shares is None else shares["theta"].to_numpy(float))
    return _drawn(subject, subject.theta(span), highlight, shares, caveat, ax)


def _page(subject: Subject, items: Names, highlight: Names) -> tuple[Subject, str]:
    if items is None and len(subject) > ONE_PAGE:
        return selection(subject, highlight, subject.slopes, "steepest")
    return subject, subject.omission


def _drawn(
    subject: Subject,
    theta: Floats,
    highlight: Names,
    shares: pd.DataFrame | None,
    caveat: str,
    ax: Axes | None,
) -> Figure:
    marked, alone = subject.highlighted(highlight), len(subject) == 1
    answers = [_answers(subject.model.codings[item], 18 if alone else 3) for item in subject.positions]
    own_words = all(each for each, ordered in zip(answers, subject.ordered, strict=True) if ordered)
    points = SMALL if len(subject) <= 9 else 6.5
    with panels(ax, subject, marked, theta, ("Probability", 1), caveat) as (ax, places):
        for row, (chances, place) in enumerate(zip(subject.chances(theta), places, strict=True)):
            scores = np.flatnonzero(chances.any(axis=1)).tolist()
            if subject.ordered[row]:
                names = shortened([answers[row][score] if own_words else score for score in scores], 90)
            else:
                names = subject.options(row, scores, 90 if alone else 40 if len(subject) <= 9 else 26)
            styles = [_style(subject, row, score, rank) for rank, score in enumerate(scores)]
            for score, style in zip(scores, styles, strict=True):
                ax.add_line(Line2D(theta, chances[score], transform=place, gid="category", **style))
            if subject.keyed[row]:
                earning = subject.points[row, scores] > 0
                names = [name + _TICK * bool(key) for name, key in zip(names, earning, strict=True)]
            colours = [style["color"] for style in styles]
            _name_peaks(ax, place, theta, chances[scores], names, colours, points)
            _mark_disorder(ax, place, theta, subject.locations[row, subject.disordered[row]], alone)
            if shares is not None:
                own = shares[
                    (shares["item"] == subject.names[row]) & shares["theta"].between(*theta[[0, -1]])
                ]
                for score, colour in zip(scores, colours, strict=True):
                    x, y = own.loc[own["score"] == score, ["theta", "observed"]].to_numpy(float).T
                    dots(
                        ax,
                        x,
                        y,
                        color=colour,
                        markersize=4 if alone else 3.2,
                        transform=place,
                        gid="observed",
                    )
        return finished(
            ax,
            f"Each curve is the chance of the {'answer' if own_words else 'score'} written at its peak.",
            "A curve that is nowhere the highest belongs to a category that is never the most likely."
            * bool(subject.ordered.any()),
            "Triangles on the axis mark steps that are out of order." * bool(subject.disordered.any()),
            "The thick curve with a tick is the key. A distractor that falls draws the less able, one with "
            "a hump draws those with partial knowledge, and one that rises draws the ablest and may be right."
            * bool(subject.keyed.any()),
            "Options whose curves have one shape tell the same about a person."
            * bool((~subject.ordered & ~subject.keyed).any()),
            "Dots are the shares that chose each option, in groups of persons with like scores on the other "
            "items. On a short test they are flatter than the curves." * (shares is not None),
            STAR * bool(len(marked)),
            caveat,
        )


def _style(subject: Subject, row: int, score: int, rank: int) -> dict[str, Any]:
    if subject.ordered[row]:
        colour = colormaps["viridis"](0.62 * score / subject.tops[row])
        return {"color": colour, "linestyle": DASHES[rank % 2], "linewidth": 1.1}
    if subject.keyed[row] and subject.points[row, score]:
        return {"color": INK, "linewidth": 1.9}
    return {"color": _HUES[score % len(_HUES)], "linestyle": DASHES[score % len(DASHES)], "linewidth": 1.0}


def _name_peaks(
    ax: Axes,
    place: Transform,
    theta: Floats,
    lines: Floats,
    names: list[str],
    colours: list[Any],
    size: float,
) -> None:
    """Each name over its curve's peak. Names that would collide are stacked, in the order of the curves."""
    across, up = np.ptp(place.transform([(theta[0], 0), (theta[-1], 1)]), axis=0) * 72 / ax.figure.dpi
    halves = np.array([width(name, size) / 2 + 1 for name in names]) / across * np.ptp(theta)
    insets = halves + 0.025 * np.ptp(theta)
    x = np.clip(theta[lines.argmax(axis=1)], theta[0] + insets, theta[-1] - insets)
    under = x[:, None] + halves[:, None] * [-1, 0, 1]
    y = np.array([np.interp(at, theta, line).max() for at, line in zip(under, lines, strict=True)])
    order = np.argsort(x - halves)
    apart = (x - halves)[order][1:] > np.maximum.accumulate((x + halves)[order])[:-1]
    for stack in np.split(order, np.flatnonzero(apart) + 1):
        y[stack] = spread(y[stack], 0.9 * size / up, 0, 1)
    for at, height, name, colour in zip(x, y, names, colours, strict=True):
        write(ax, at, height, name, place, (0, 2), va="baseline", color=colour, size=size)


def _mark_disorder(ax: Axes, place: Transform, theta: Floats, steps: Floats, alone: bool) -> None:
    if len(steps := steps[(steps > theta[0]) & (steps < theta[-1])]):
        strokes(
            ax, steps.min(), -0.04, steps.max(), -0.04, color=RED, linewidth=1.6, transform=place, zorder=3
        )
        floor, big = np.full(len(steps), -0.04), 7 if alone else 4.5
        dots(
            ax, steps, floor, "^", color=RED, markersize=big, transform=place, clip_on=False, gid="disordered"
        )


def _answers(coding: Coding, longest: int) -> dict[int, str]:
    """The label of each score, or nothing unless each has just one and it is short."""
    labels = {score: str(label) for label, score in zip(coding.labels, coding.scores, strict=True)}
    return labels if len(labels) == len(coding.labels) and max(map(len, labels.values())) <= longest else {}
