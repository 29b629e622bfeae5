"""Category response curves."""

from __future__ import annotations

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ogive.data.responses import Coding
from ogive.reporting.plot.canvas import DASHES, SMALL, finished
from ogive.reporting.plot.grid import ONE_PAGE, panels, selection
from ogive.reporting.plot.lettering import STAR, shortened, write
from ogive.reporting.plot.subject import Names, Source, Span, Subject


def categories(
    fit: Source, items: Names = None, *, highlight: Names = None, span: Span = None, ax: Axes | None = None
) -> Figure:
    """The chance of each of an item's answers along the trait.

    Past 40 items, and without `items`, the 20 shown are those to `highlight` and then the steepest.
    """
    subject = Subject.of(fit, items)
    caveat = subject.omission
    if items is None and len(subject) > ONE_PAGE:
        subject, caveat = selection(subject, highlight, subject.slopes, "steepest")
    theta, marked = subject.theta(span), subject.highlighted(highlight)
    answers = [
        _answers(subject.model.codings[item], 18 if len(subject) == 1 else 3) for item in subject.positions
    ]
    own_words, points = all(answers), SMALL if len(subject) <= 9 else 6.5
    with panels(ax, subject, marked, theta, ("Probability", 1), caveat) as (ax, places):
        for row, (chances, place) in enumerate(zip(subject.chances(theta), places, strict=True)):
            for rank, score in enumerate(np.flatnonzero(chances.any(axis=1)).tolist()):
                line, colour = chances[score], colormaps["viridis"](0.62 * score / subject.tops[row])
                style = {"color": colour, "linestyle": DASHES[rank % 2], "linewidth": 1.1}
                ax.add_line(Line2D(theta, line, transform=place, gid="category", **style))
                name = shortened([answers[row][score] if own_words else score], 90)[0]
                inset = (0.05 + 0.006 * len(name)) * np.ptp(theta)
                peak = np.clip(theta[line.argmax()], theta[0] + inset, theta[-1] - inset)
                height = np.interp(peak + np.array([-0.3, 0, 0.3]) * inset, theta, line).max()
                write(ax, peak, height, name, place, (0, 2), va="baseline", color=colour, size=points)
        return finished(
            ax,
            f"Each curve is the chance of the {'answer' if own_words else 'score'} written at its peak.",
            "A curve that is nowhere the highest belongs to a category that is never the most likely.",
            STAR * bool(len(marked)),
            caveat,
        )


def _answers(coding: Coding, longest: int) -> dict[int, str]:
    """The label of each score, or nothing unless each has just one and it is short."""
    labels = {score: str(label) for label, score in zip(coding.labels, coding.scores, strict=True)}
    return labels if len(labels) == len(coding.labels) and max(map(len, labels.values())) <= longest else {}
