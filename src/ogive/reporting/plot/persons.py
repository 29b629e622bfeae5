"""Where the persons are on the trait. These figures show groups of persons, never one row each."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ogive.arrays import Bools, Floats
from ogive.data.cells import blocks_of
from ogive.display.text import counted
from ogive.errors import ModelError
from ogive.estimation.result import Fit, require_fit
from ogive.model.model import model_of
from ogive.reporting.plot.canvas import (
    BLUE,
    DASHES,
    INK,
    MIST,
    RED,
    SILVER,
    SKY,
    TRAIT,
    finished,
    frame,
    key,
    sheet,
    size,
)
from ogive.reporting.plot.lettering import remark, shortened
from ogive.reporting.plot.marks import dots, limits, strokes
from ogive.reporting.plot.overlays import named_lines
from ogive.reporting.plot.subject import FEW, Source, Span, Subject, densities
from ogive.scoring.scores import score

if TYPE_CHECKING:
    import pandas as pd

_MOSTLY = 0.8
_MOST_TOTALS = 200


def trait(
    fit: Source,
    *,
    shaped: Source | None = None,
    scores: pd.DataFrame | None = None,
    span: Span = None,
    ax: Axes | None = None,
) -> Figure:
    """The trait's distribution in each group, over a histogram of the scores if there are responses.

    `shaped` is a fit of the same data with the shape estimated, such as `ogive.check(fit).shaped`, to set
    beside it. `scores` is a table from `ogive.score`.
    """
    subject = Subject.of(fit)
    own = subject.model.trait
    theta = np.linspace(*_ends(subject, span), 321)
    lines, grouped = densities(own, theta), len(own.groups) > 1
    other = None if shaped is None or grouped else densities(model_of(shaped).trait, theta)[0]
    with sheet(ax, 240, top=20) as ax:
        top, bars = max(lines.max(), 0 if other is None else other.max()), ""
        if isinstance(fit, Fit):
            values, weights, _ = scored(fit, scores)
            heights, edges = histogram(values, weights, theta[0], theta[-1])
            ax.stairs(
                heights, edges, fill=True, facecolor=MIST, edgecolor=SILVER, linewidth=0.6, label="Scores"
            )
            top = max(top, heights.max())
            bars = f"Bars are the scores of {counted(fit.n_persons, 'person')}, which {_spread(scores)}."
        frame(ax, TRAIT, "Density", (theta[0], theta[-1]), (0, 1.1 * top or 1))
        if grouped:
            named_lines(ax, theta, lines[:FEW], shortened(own.groups[:FEW], 105))
            ax.plot(theta, lines[FEW:].T, color=SILVER, linewidth=0.5)
            said = "Each line is the trait's distribution in one group."
        else:
            free = bool(own.density.shape_names)
            ax.plot(
                theta,
                lines[0],
                color=BLUE,
                linewidth=2,
                label="Estimated shape" if free else "Normal, as assumed",
            )
            said = f"The solid line is the distribution that the model {'estimates' if free else 'assumes'}."
            if other is None and free:
                other = densities(own.normal(*own.values[0, :2]), theta)[0]
            if other is not None:
                normal = shaped is None or not model_of(shaped).trait.density.shape_names
                ax.plot(
                    theta,
                    other,
                    color=RED,
                    linestyle=DASHES[1],
                    label="Normal" if normal else "Estimated shape",
                )
                said += " The dashed line is " + ("a normal one." if normal else "the estimated shape.")
        if ax.get_legend_handles_labels()[0]:
            key(ax)
        return finished(ax, said, bars)


def score_against_total(fit: Source, *, scores: pd.DataFrame | None = None, ax: Axes | None = None) -> Figure:
    """The range, middle half and median of the trait scores at each total score.

    Totals compare only among those who answered every item. Where under 80% did, each person's total is
    taken as a percentage of what their own items allow.
    """
    fit = require_fit(fit, "plot.score_against_total")
    subject = Subject.of(fit)
    theta, weights, kept = scored(fit, scores)
    totals, possible = _totals(fit, subject)[:, kept]
    groups = fit.model.trait.groups if fit.model.has_versions else ()
    tops = np.array(
        [Subject.of(fit.model.in_group(label)).tops.sum() for label in groups] or [subject.tops.sum()]
    )
    own = fit.data.group.codes[kept] if groups and fit.data.group else 0
    complete, top = possible == tops[own], int(tops.max())
    title, step, caveat = "Total score", -(-top // _MOST_TOTALS), ""
    if weights[complete].sum() < _MOSTLY * weights.sum():
        totals, top, step = 100 * totals / possible, 100, 2
        title = "Percentage of the highest score on the items answered"
    elif not complete.all():
        theta, weights, totals = theta[complete], weights[complete], totals[complete]
        caveat = "Only persons who answered every item are shown."
    levels, which = np.unique(np.round(totals / step) * step, return_inverse=True)
    order, starts = np.argsort(which, kind="stable"), np.bincount(which).cumsum()[:-1]
    least, lower, median, upper, most = np.transpose(
        [
            np.quantile(theta[rows], [0, 0.25, 0.5, 0.75, 1], weights=weights[rows], method="inverted_cdf")
            for rows in np.split(order, starts)
        ]
    )
    with sheet(ax, 260, top=20) as ax:
        ends = (-0.5, top + 0.5) if top <= 30 else limits(levels, 0, top)
        frame(ax, title, "Trait score (θ)", ends, limits(theta, -np.inf, np.inf))
        ax.locator_params(axis="x", integer=True)
        thick = np.clip(0.7 * step * size(ax)[0] / np.ptp(ends), 1.5, 9)
        strokes(ax, levels, least, levels, most, color=INK, linewidth=0.7, label="Range")
        strokes(ax, levels, lower, levels, upper, color=SKY, linewidth=thick, label="Middle half")
        dots(ax, levels, median, color=BLUE, markersize=np.clip(thick, 3, 5), label="Median")
        key(ax, handlelength=1.2)
        remark(ax, subject.doubt_of_total or caveat)
        return finished(
            ax,
            "At each total, the line spans the trait scores, the bar holds their middle half, and the dot is "
            "their median.",
            f"Totals are rounded to the nearest {step}." * (step > 1),
            caveat,
            subject.doubt_of_total,
            subject.omission.replace("Not shown", "Not counted"),
        )


def scored(fit: Fit, scores: pd.DataFrame | None) -> tuple[Floats, Floats, Bools]:
    """The finite scores, what each counts for, and which input rows they are."""
    scores, n_rows = score(fit) if scores is None else scores, fit.data.cells.shape[0]
    if "theta" not in getattr(scores, "columns", ()) or len(scores) != n_rows:
        raise ModelError(f"`scores` must be a table from ogive.score(fit), with all its {n_rows:,} rows.")
    theta, weights = scores["theta"].to_numpy(float), fit.data.row_weights
    weights = np.ones(n_rows) if weights is None else weights
    kept = np.isfinite(theta) & (weights > 0)
    if not kept.any():
        raise ModelError('`scores` has no finite score to draw. Use method="eap" or "wle".')
    return theta[kept], weights[kept], kept


def histogram(values: Floats, weights: Floats, low: float, high: float) -> tuple[Floats, Floats]:
    """Densities and their edges. Bins are wide where scores are few or, as on a short test, far apart."""
    step = values.std() * np.clip(2.2 * len(np.unique(values.round(3))) ** (-1 / 3), 0.2, 0.6)
    n_bins = int(np.clip((high - low) / max(step, 1e-9), 8, 60))
    counts, edges = np.histogram(values, n_bins, (low, high), weights=weights)
    return counts / weights.sum() / np.diff(edges), edges


def _ends(subject: Subject, span: Span) -> tuple[float, float]:
    own = subject.model.trait
    return subject.ends(
        ((own.means - 4 * own.sds).min(), (own.means + 4 * own.sds).max()) if span is None else span
    )


def _spread(scores: pd.DataFrame | None) -> str:
    shrunken = scores is None or scores.attrs.get("method", "eap") in ("eap", "map")
    return (
        "are drawn toward the mean and so spread less than the trait" if shrunken else "include their error"
    )


def _totals(fit: Fit, subject: Subject) -> Floats:
    """(2, rows) each row's total on the calibrated items, and the most that its answered items allow."""
    cells, tops = fit.data.cells, np.zeros(len(fit.model.names))
    points = np.zeros((len(tops), max(fit.data.tally.shape[1], subject.points.shape[1])))
    tops[subject.positions], points[subject.positions, : subject.points.shape[1]] = (
        subject.tops,
        subject.points,
    )
    sums = np.zeros((2, cells.shape[0]))
    for rows in blocks_of(cells.shape[0], max(1, 1_000_000 // int(cells.answered.max()))):
        persons, items, given = cells.take_persons(rows).entries()
        n = len(sums[0, rows])
        sums[:, rows] = [np.bincount(persons, each, n) for each in (points[items, given], tops[items])]
    return sums
