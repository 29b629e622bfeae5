"""A small panel for each item. All of them share one Axes, which is many times quicker than one each."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, BboxTransform, Transform

from ogive.arrays import Floats
from ogive.diagnostics.item_fit import observed_expected
from ogive.display.text import counted
from ogive.errors import ModelError
from ogive.reporting.plot.canvas import (
    BLUE,
    GREY,
    INK,
    MIST,
    RED,
    SMALL,
    TALLEST,
    TRAIT,
    WIDTH,
    finished,
    frame,
    sheet,
)
from ogive.reporting.plot.lettering import remark, shortened, write
from ogive.reporting.plot.marks import strokes
from ogive.reporting.plot.subject import Names, Source, Span, Subject, fit_of

if TYPE_CHECKING:
    import pandas as pd

MOST_PANELS = 200
_ONE_PAGE = 40
_SELECTION = 20
_DOT: dict[str, Any] = {"marker": "o", "linestyle": "none", "markeredgewidth": 0, "color": INK}
_DASH: dict[str, Any] = {"marker": "_", "linestyle": "none", "markeredgewidth": 1.1, "color": RED}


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
    everything = Subject.of(fit_of(fit, "item_fit"), items)
    bins = _mean_scores(
        observed_expected(fit_of(fit, "item_fit")) if observed is None else observed, everything
    )
    subject, choice = everything, everything.omission
    if items is None and len(everything) > _ONE_PAGE:
        row, _, seen, expected, lower, upper = bins.T
        squares = np.bincount(row.astype(int), ((seen - expected) / (upper - lower + 1e-9)) ** 2)
        worst = np.argsort(-squares / np.bincount(row.astype(int)).clip(1), kind="stable")
        subject, choice = _selection(everything, highlight, worst, "furthest from the model")
    theta, (title, top) = subject.theta(span), subject.score_axis
    if span is None:
        theta = subject.theta(_near(theta, bins[:, 1]))
    title = {
        "Probability of scoring 1": "Proportion scoring 1",
        "Expected item score": "Mean item score",
    }.get(title, title)
    dot = 4.5 if len(subject) == 1 else 3.2 if len(subject) <= 12 else 2.4
    rows = np.searchsorted(everything.positions, subject.positions)
    with _panels(ax, subject, subject.highlighted(highlight), theta, title, top) as (ax, places):
        for row, line, place in zip(rows, subject.expected(theta), places, strict=True):
            own = bins[(bins[:, 0] == row) & (bins[:, 1] >= theta[0]) & (bins[:, 1] <= theta[-1])]
            at, (seen, expected, lower, upper) = own[:, 1], top * own[:, 2:].T
            ax.add_line(Line2D(theta, line, color=BLUE, linewidth=1.2, transform=place, gid="curve"))
            strokes(ax, at, lower, at, upper, color=INK, linewidth=0.6, transform=place, gid="intervals")
            ax.add_line(Line2D(at, expected, markersize=2 * dot, transform=place, gid="expected", **_DASH))
            ax.add_line(Line2D(at, seen, markersize=dot, transform=place, gid="observed", **_DOT))
        key = [
            Line2D([], [], color=BLUE, linewidth=1.2, label="Item curve"),
            Line2D([], [], markersize=4, label="Observed, with 95% interval", **_DOT),
            Line2D([], [], markersize=7, label="Expected for the same persons", **_DASH),
        ]
        if len(subject) > 1:
            ax.legend(
                handles=key,
                loc="upper center",
                ncols=3,
                borderpad=0.2,
                borderaxespad=0.2,
                handletextpad=0.4,
                columnspacing=1.5,
            )
        else:
            ax.legend(handles=key, loc="upper left" if subject.slopes[0] > 0 else "upper right")
        _footnote(ax, subject, choice)
        return finished(
            ax,
            "Persons are grouped by their score on the other items. Dots are what each group scored, with 95% "
            "intervals, and dashes are what the model expects of that group. The dashes can lie off the curve, "
            "as a group's trait levels are uncertain; an item fits where the intervals cover the dashes.",
            "An asterisk marks an item to look at." * bool(len(subject.highlighted(highlight))),
            choice,
        )


def categories(
    fit: Source, items: Names = None, *, highlight: Names = None, span: Span = None, ax: Axes | None = None
) -> Figure:
    """The chance of each of an item's answers along the trait.

    Past 40 items, and without `items`, the 20 shown are those to `highlight` and then the steepest.
    """
    subject = Subject.of(fit, items)
    choice = subject.omission
    if items is None and len(subject) > _ONE_PAGE:
        subject, choice = _selection(
            subject, highlight, np.argsort(-subject.slopes, kind="stable"), "steepest"
        )
    theta, marked = subject.theta(span), subject.highlighted(highlight)
    points, longest = (SMALL, 18) if len(subject) == 1 else (SMALL if len(subject) <= 12 else 6.5, 3)
    answers = [_answers(subject.model.codings[item], longest) for item in subject.positions]
    own_words = all(answers)
    with _panels(ax, subject, marked, theta, "Probability", 1, headroom=0.13) as (ax, places):
        for row, (chances, place) in enumerate(zip(subject.chances(theta), places, strict=True)):
            scores = np.flatnonzero(chances.any(axis=1))
            colours = colormaps["viridis"](0.68 * scores / subject.tops[row])
            paths = list(np.stack(np.broadcast_arrays(theta, chances[scores]), axis=-1))
            dashes = ["--" if score % 2 else "-" for score in scores]
            lines = LineCollection(
                paths, colors=colours, linestyles=dashes, linewidths=1.1, transform=place, gid="categories"
            )
            ax.add_collection(lines, autolim=False)
            for score, colour in zip(scores, colours, strict=True):
                inner = np.abs(theta - (theta[0] + theta[-1]) / 2) <= 0.44 * np.ptp(theta)
                peak = np.argmax(chances[score] * inner)
                name = shortened([answers[row][score] if own_words else score], 90)[0]
                near = chances[score, np.abs(theta - theta[peak]) < 0.02 * np.ptp(theta)].max()
                write(ax, theta[peak], near, name, place, (0, 2), va="baseline", color=colour, size=points)
        _footnote(ax, subject, choice)
        return finished(
            ax,
            f"Each curve is the chance of one {'answer' if own_words else 'score'}, which is written at its peak.",
            "A curve that is nowhere the highest belongs to a category that is never the most likely.",
            "An asterisk marks an item to look at." * bool(len(marked)),
            choice,
        )


def _answers(coding: Any, longest: int) -> dict[int, str]:
    """The label of each score, or nothing unless each has just one and it is short."""
    labels = {score: str(label) for label, score in zip(coding.labels, coding.scores, strict=True)}
    return labels if len(labels) == len(coding.labels) and max(map(len, labels.values())) <= longest else {}


def _mean_scores(table: pd.DataFrame, subject: Subject) -> Floats:
    """A row per item and bin: the item's row, theta, and the observed, expected, lower and upper mean score.

    Scores are shares of the item's highest. The interval is Wilson's, narrowed by as much as the scores vary
    less than 0s and 1s with that mean would. For a binary item it is the table's own.
    """
    import pandas as pd

    if not {"item", "score", "theta", "observed", "expected", "upper"} <= set(getattr(table, "columns", ())):
        raise ModelError("`observed` must be a table from ogive.observed_expected(fit).")
    rows = pd.Index(subject.names).get_indexer(pd.Index(table["item"]))
    table, rows = table[rows >= 0], rows[rows >= 0]
    score, theta, seen, expected, upper = (
        table[["score", "theta", "observed", "expected", "upper"]].to_numpy(float).T
    )
    (row, at), which = np.unique([rows, theta], axis=1, return_inverse=True)
    share, which = score / subject.tops[rows], which.ravel()
    mean, square, model = (
        np.bincount(which, each) for each in (seen * share, seen * share**2, expected * share)
    )
    # Wilson's limit solves (limit - p)^2 = pull * limit * (1 - limit), with pull = z^2 / effective n.
    rare = seen <= 0.5 + 1e-9
    pull = np.bincount(which[rare], (upper - seen)[rare] ** 2 / (upper * (1 - upper))[rare]) / np.bincount(
        which[rare]
    )
    widest = (mean * (1 - mean)).clip(0)
    pull *= np.divide(square - mean**2, widest, out=np.ones_like(mean), where=square - mean**2 > 1e-12)
    reach = np.sqrt(pull * widest + pull**2 / 4)
    return np.transpose([row, at, mean, model, *(mean + pull / 2 + [-reach, reach]) / (1 + pull)])


def _near(theta: Floats, binned: Floats) -> tuple[float, float]:
    """The middle three quarters of the axis, where the persons are, and more if a bin lies outside."""
    spare = np.ptp(theta) / 8
    return binned.min(initial=theta[0] + 1.3 * spare) - 0.3 * spare, binned.max(
        initial=theta[-1] - 1.3 * spare
    ) + 0.3 * spare


def _selection(subject: Subject, highlight: Names, ranked: Any, kind: str) -> tuple[Subject, str]:
    first = subject.highlighted(highlight).tolist()
    rows = list(dict.fromkeys([*first, *ranked.tolist()]))[:_SELECTION]
    which = (
        "items to look at"
        if len(first) >= _SELECTION
        else f"those to look at and the {kind}"
        if first
        else f"the {kind}"
    )
    return subject.take(np.array(rows)), f"Shown are {len(rows)} of {subject.n_asked:,} items: {which}."


def _footnote(ax: Axes, subject: Subject, text: str) -> None:
    if len(subject) == 1:
        remark(ax, text)
    elif text:
        write(ax, WIDTH - 6, 4, text, ha="right", va="baseline", color=GREY, size=7)


@contextmanager
def _panels(
    ax: Axes | None,
    subject: Subject,
    marked: Any,
    theta: Floats,
    title: str,
    top: int,
    headroom: float = 0.04,
) -> Iterator[tuple[Axes, list[Transform]]]:
    """Titled panels with their scales, and for each the transform from theta and height to the page."""
    n, view = len(subject), Bbox([[theta[0], -0.04 * top], [theta[-1], (1 + headroom) * top]])
    if n > MOST_PANELS or (ax is not None and n > 1):
        limit = f"A figure has up to {MOST_PANELS} panels" if ax is None else "`ax` holds one item's panel"
        raise ModelError(f"{limit}, but {counted(n, 'item')} were asked for. Choose with `items`.")
    columns = next(
        count
        for count, most in ((1, 1), (2, 2), (3, 3), (2, 4), (3, 6), (4, 8), (3, 9), (4, 24), (5, n))
        if n <= most
    )
    left, bottom, head, gap, rows = 42, 40, 16, 9, -(-n // columns)
    across = (WIDTH - left - 6 + gap) / columns
    names = shortened(subject.names, across - gap - 8)
    names = [name + "*" * (row in marked) for row, name in enumerate(names)]
    if n == 1:
        with sheet(ax, 270, top=20) as ax:
            frame(ax, TRAIT, title, tuple(view.intervalx), tuple(view.intervaly))
            write(ax, 0, 1, names[0], ax.transAxes, (0, 5), ha="left", va="baseline", size=9)
            yield ax, [ax.transData]
        return
    down = min(0.62 * across + 24, max((TALLEST - bottom - head) / rows, 58))
    height = bottom + head + rows * down
    xs = [
        x
        for x in MaxNLocator(5 if columns > 2 else 8, steps=[1, 2, 5, 10]).tick_values(theta[0], theta[-1])
        if abs(x - theta[[0, -1]].mean()) <= 0.48 * np.ptp(theta)
    ]
    ys = [
        y for y in MaxNLocator(3, steps=[1, 2, 5, 10], integer=top > 1).tick_values(0, top) if 0 <= y <= top
    ]
    with sheet(None, height, left=0, right=0, bottom=0, top=0) as ax:
        ax.set(xlim=(0, WIDTH), ylim=(0, height))
        ax.set_axis_off()
        places, rules, edges = [], [], []
        for panel, name in enumerate(names):
            row, column = divmod(panel, columns)
            box = Bbox.from_bounds(
                left + column * across, bottom + (rows - 1 - row) * down, across - gap, down - 17
            )
            onto = BboxTransform(view, box)
            places.append(onto + ax.transData)
            at_x, at_y = (
                onto.transform([(x, 0) for x in xs])[:, 0],
                onto.transform([(0, y) for y in ys])[:, 1],
            )
            rules += [(box.x0, y, box.x1, y) for y in at_y]
            edges += [(box.x0, box.y0, box.x1, box.y0), (box.x0, box.y0, box.x0, box.y1)]
            edges += [(x, box.y0, x, box.y0 - 2) for x in at_x] + [(box.x0, y, box.x0 - 2, y) for y in at_y]
            write(
                ax,
                box.x0 + 2,
                box.y1 + 2.5,
                name,
                ha="left",
                va="baseline",
                color=RED if panel in marked else INK,
            )
            for x, value in zip(at_x, xs if panel + columns >= n else (), strict=False):
                write(ax, x, box.y0 - 7, f"{value:zg}".replace("-", "\N{MINUS SIGN}"), size=7)
            for y, value in zip(at_y, ys if column == 0 else (), strict=False):
                write(ax, box.x0 - 4, y, f"{value:z.{int(top == 1)}f}", ha="right", size=7)
        strokes(ax, *np.transpose(rules), color=MIST, linewidth=0.6, zorder=0)
        strokes(ax, *np.transpose(edges), color=GREY, linewidth=0.6)
        write(ax, (left + WIDTH - 6) / 2, 18, TRAIT, size=9)
        write(ax, 11, bottom + (rows * down - 17) / 2, title, rotation=90, size=9)
        yield ax, places
