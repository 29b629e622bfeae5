"""From a total score to the trait."""

from __future__ import annotations

from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ogive.arrays import Floats
from ogive.data.responses import Label
from ogive.display.apa import MINUS
from ogive.errors import ModelError
from ogive.model.model import model_of
from ogive.reporting.plot.canvas import BLUE, DASHES, RED, ROUND, SKY, finished, frame, key, sheet
from ogive.reporting.plot.lettering import BACKING, write
from ogive.reporting.plot.marks import limits
from ogive.reporting.plot.subject import Source
from ogive.scoring.conversion import score_table
from ogive.scoring.cuts import checked_cuts

_MOST_DOTS = 70


def conversion(
    fit: Source,
    cuts: ArrayLike | None = None,
    *,
    on: Literal["theta", "total"] = "theta",
    scale: str | tuple[float, float] = "T",
    group: Label | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The trait score and its standard error at each total, as `ogive.score_table` gives them.

    `cuts` are trait levels or, with `on="total"`, totals, as in `ogive.classification`.
    """
    if on not in ("theta", "total"):
        raise ModelError(f'on is {on!r}, but must be "theta" or "total".')
    marks = np.empty(0) if cuts is None else checked_cuts(cuts)
    model, table = model_of(fit), score_table(fit, scale=scale, group=group)
    totals, (theta, se) = table.index.to_numpy(float), table[["theta", "se"]].to_numpy().T
    (centre, spread), mean = table.attrs["scale"], model.trait.means[model.trait.reference]
    across = limits(np.append(totals, marks if on == "total" else []), -np.inf, np.inf, 0.02)
    up = limits(np.r_[theta - se, theta + se, marks if on == "theta" else []], -np.inf, np.inf)
    title = "T score" if (centre, spread) == (50, 10) else f"Scale score (mean {centre:g}, SD {spread:g})"
    with sheet(ax, 260, right=46, top=20) as ax:
        frame(ax, "Total score", "Trait score (θ)", across, up)
        ax.locator_params(axis="x", integer=True)
        dot = "o" * (len(totals) <= _MOST_DOTS)
        ax.plot(totals, theta, color=BLUE, marker=dot, markersize=3.5, label="Score")
        ax.fill_between(totals, theta - se, theta + se, color=SKY, linewidth=0, label="± 1 standard error")
        key(ax)
        for mark in marks:
            _cut(ax, mark, on, totals, theta)
        right = ax.twinx()
        right.set(ylabel=title, ylim=centre + spread * (np.array(up) - mean) / model.reference_sd)
        right.locator_params(axis="y", nbins="auto", steps=ROUND)
        right.spines["right"].set_visible(True)
        right.grid(False)
        return finished(
            ax,
            "The line is the mean trait level of persons with each total, and the band one standard error "
            "on either side. The right axis gives the same score on another scale.",
            "Dashed lines are cut scores." * bool(len(marks)),
            *table.attrs["notes"],
        )


def _cut(ax: Axes, mark: float, on: str, totals: Floats, theta: Floats) -> None:
    """A dashed line, which says what the cut comes to on the other axis."""
    (ax.axhline if on == "theta" else ax.axvline)(mark, color=RED, linestyle=DASHES[1], lw=0.9, gid="cut")
    below = np.flatnonzero((theta if on == "theta" else totals) < mark)
    first = below.max(initial=-1) + 1
    if first == len(totals):
        meaning = "no total reaches it"
    else:
        meaning = f"totals from {totals[first]:g}" if on == "theta" else f"θ from {theta[first]:z.2f}"
    text = f"Cut at {mark:zg}: {meaning}".replace("-", MINUS)
    if on == "theta":
        side, x, shift = ("left", 0, 4) if first > len(totals) / 2 else ("right", 1, -4)
        write(ax, x, mark, text, ax.get_yaxis_transform(), (shift, 7), ha=side, color=RED, bbox=BACKING)
    else:
        side, y, shift = ("left", 0, 4) if first > len(totals) / 2 else ("right", 1, -4)
        write(ax, mark, y, text, ax.get_xaxis_transform(), (-7, shift), ha=side, color=RED, rotation=90)
