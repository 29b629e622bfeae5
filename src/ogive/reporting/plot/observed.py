"""Each item's curve against what persons scored on it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ogive.arrays import Floats
from ogive.diagnostics.answers.item_fit import observed_expected
from ogive.errors import ModelError
from ogive.estimation.result import Fit, require_fit
from ogive.reporting.plot.canvas import BLUE, INK, RED, finished
from ogive.reporting.plot.grid import ONE_PAGE, panels, selection
from ogive.reporting.plot.lettering import STAR
from ogive.reporting.plot.marks import strokes
from ogive.reporting.plot.subject import Names, Source, Span, Subject

if TYPE_CHECKING:
    import pandas as pd

_CURVE: dict[str, Any] = {"color": BLUE, "linewidth": 1.2}
_DOT: dict[str, Any] = {"marker": "o", "linestyle": "none", "markeredgewidth": 0, "color": INK}
_DASH: dict[str, Any] = {"marker": "_", "linestyle": "none", "markeredgewidth": 1.1, "color": RED}
_NEEDED = ["score", "theta", "observed", "expected", "upper"]
_FEW_PERSONS = 60
"""The default bins would be fewer than three, which show no trend."""


def item_fit(
    fit: Source,
    items: Names = None,
    *,
    highlight: Names = None,
    observed: pd.DataFrame | None = None,
    span: Span = None,
    ax: Axes | None = None,
) -> Figure:
    """Each item's curve, with what groups of persons scored on it and 95% intervals.

    `observed` is a table from `ogive.observed_expected`. Past 40 items, and without `items`, the 20 shown
    are those to `highlight` and then those furthest from the model.
    """
    fit = require_fit(fit, "plot.item_fit")
    subject = Subject.of(fit, items)
    observed = observed_table(fit, observed)
    caveat = subject.omission
    if items is None and len(subject) > ONE_PAGE:
        subject, caveat = selection(subject, highlight, _misfit(observed, subject), "furthest from the model")
    bins, marked, top = _mean_scores(observed, subject), subject.highlighted(highlight), subject.score_top
    theta = subject.theta(around(subject, bins[:, 1]) if span is None else span)
    bins = bins[(bins[:, 1] >= theta[0]) & (bins[:, 1] <= theta[-1])]
    scale = subject.score_title("Proportion scoring 1", "Mean item score"), top
    dot = 4.5 if len(subject) == 1 else 3.2 if len(subject) <= 9 else 2.4
    with panels(ax, subject, marked, theta, scale, caveat) as (ax, places):
        for row, (line, place) in enumerate(zip(subject.expected(theta), places, strict=True)):
            _, at, seen, expected, lower, upper = bins[bins[:, 0] == row].T
            ax.add_line(Line2D(theta, line, transform=place, gid="curve", **_CURVE))
            strokes(ax, at, lower, at, upper, color=INK, linewidth=0.6, transform=place, gid="intervals")
            ax.add_line(Line2D(at, expected, markersize=2 * dot, transform=place, gid="expected", **_DASH))
            ax.add_line(Line2D(at, seen, markersize=dot, transform=place, gid="observed", **_DOT))
        key = [
            Line2D([], [], label="Item curve", **_CURVE),
            Line2D([], [], markersize=4, label="Observed, with 95% interval", **_DOT),
            Line2D([], [], markersize=7, label="Expected for the same persons", **_DASH),
        ]
        if len(subject) > 1:
            ax.legend(handles=key, loc="upper center", ncols=3, borderaxespad=0, handletextpad=0.4)
        else:
            ax.legend(handles=key, loc="best")
        return finished(
            ax,
            "Persons are grouped by their score on the other items. Dots are what each group scored, with "
            "95% intervals. Dashes are what the model expects of that group, and can lie off the curve as "
            "trait levels vary within a group. An item fits when nearly all its intervals cover the dashes.",
            subject.counting,
            *observed.attrs.get("notes", ()),
            STAR * bool(len(marked)),
            caveat,
        )


def observed_table(fit: Fit, given: pd.DataFrame | None, bins: int | None = None) -> pd.DataFrame:
    if given is None:
        return observed_expected(fit, 3 if fit.n_persons < _FEW_PERSONS else bins)
    if not {"item", *_NEEDED} <= set(getattr(given, "columns", ())):
        raise ModelError("`observed` must be a table from ogive.observed_expected(fit).")
    return given


def _mean_scores(table: pd.DataFrame, subject: Subject) -> Floats:
    """A row per item and bin: the item's row, theta, and the observed, expected, lower and upper mean score.

    The interval is Wilson's for the share of the highest score, narrowed by as much as the scores vary less
    than 0s and 1s with that mean would. For a binary item it is the table's own.
    """
    import pandas as pd

    rows = pd.Index(subject.names).get_indexer(pd.Index(table["item"]))
    (score, theta, seen, expected, upper), rows = table[_NEEDED].to_numpy(float)[rows >= 0].T, rows[rows >= 0]
    (row, at), which = np.unique([rows, theta], axis=1, return_inverse=True)
    tops = subject.tops.clip(1)
    share, which = subject.worth[rows, score.astype(int)] / tops[rows], which.ravel()
    terms = seen * share, seen * share**2, expected * share
    mean, square, model = (np.bincount(which, each) for each in terms)
    # Wilson's limit solves (limit - p)^2 = pull * limit * (1 - limit), with pull = z^2 / effective n.
    rare = seen <= 0.5 + 1e-9
    pull = np.empty(len(at))
    pull[which[rare]] = (upper - seen)[rare] ** 2 / (upper * (1 - upper))[rare]
    widest, variance = (mean * (1 - mean)).clip(0), square - mean**2
    pull *= np.divide(variance, widest, out=np.ones(len(at)), where=variance > 1e-12)
    reach = np.sqrt(pull * widest + pull**2 / 4)
    shares = np.array([mean, model, *(mean + pull / 2 + [-reach, reach]) / (1 + pull)])
    return np.transpose([row, at, *shares * (tops * subject.score_units)[row.astype(int)]])


def _misfit(table: pd.DataFrame, subject: Subject) -> Floats:
    """Each item's mean squared gap between observed and expected, in widths of the interval."""
    row, _, seen, expected, lower, upper = _mean_scores(table, subject).T
    squares, rows = ((seen - expected) / (upper - lower)) ** 2, row.astype(int)
    return np.bincount(rows, squares) / np.bincount(rows).clip(1)


def around(subject: Subject, binned: Floats) -> tuple[float, float]:
    """The middle of the usual axis, where the persons are, and more if a bin lies outside it."""
    low, high = subject.ends()
    inset = (high - low) / 6
    return binned.min(initial=low + inset) - inset / 4, binned.max(initial=high - inset) + inset / 4
