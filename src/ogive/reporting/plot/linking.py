"""Two calibrations against each other: their parameters, and their totals."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ogive.display.apa import MINUS
from ogive.display.text import listing
from ogive.errors import ModelError
from ogive.groups.linking.link import Link
from ogive.groups.linking.stability import Stability
from ogive.reporting.plot.canvas import BLUE, DASHES, GREY, RED, SMALL, finished, frame, key, sheet, size
from ogive.reporting.plot.lettering import remark, shortened, spread, write
from ogive.reporting.plot.marks import dots, limits, strokes

if TYPE_CHECKING:
    import pandas as pd

_MOST_NAMES = 12
_MOST_DOTS = 70


def linking(result: Link | Stability, parameter: str = "b", *, ax: Axes | None = None) -> Figure:
    """Each common item's "b" or "a" in one calibration against the other, on one scale.

    `result` comes from `ogive.link` or `ogive.stability`. The items that it flags are named.
    """
    if not isinstance(result, Link | Stability):
        raise ModelError(f"Give the result of ogive.link or ogive.stability, not {type(result).__name__}.")
    if parameter not in ("a", "b"):
        raise ModelError(f'The parameter is {parameter!r}, but must be "a" or "b".')
    link = result if isinstance(result, Link) else result.link
    sides = ("the old form", "the new form") if isinstance(result, Link) else result.labels
    table = link.drift.dropna(subset="b_old")
    x, y = (table[f"{parameter}_{side}"].to_numpy() for side in ("old", "new"))
    flagged, ends = table["flagged"].to_numpy(), limits(np.r_[x, y], -np.inf, np.inf, 0.08)
    what = "Slope a" if parameter == "a" else "Location b"
    with sheet(ax, 330, left=48, right=110, top=20) as ax:
        old, new = shortened(sides, 170)
        frame(ax, f"{what} in {old}", f"{what} in {new}, linked", ends, ends)
        for axis in ax.xaxis, ax.yaxis:
            axis.label.set_parse_math(False)
        strokes(ax, ends[0], ends[0], ends[1], ends[1], color=GREY, linewidth=0.7)
        dots(ax, x[~flagged], y[~flagged], color=BLUE, markersize=5 if len(x) <= _MOST_DOTS else 3)
        dots(ax, x[flagged], y[flagged], "D", color=RED, markersize=5.5)
        worst = np.flatnonzero(flagged)[np.argsort(-table["effect"].to_numpy()[flagged])[:_MOST_NAMES]]
        heights = spread(y[worst], 1.4 * SMALL * (ends[1] - ends[0]) / size(ax)[1], *ends)
        strokes(ax, x[worst], y[worst], ends[1], heights, color=RED, linewidth=0.4, alpha=0.6)
        for name, height in zip(shortened(list(table.index[worst]), 100), heights, strict=True):
            write(ax, ends[1], height, name, shift=(3, 0), ha="left", color=RED)
        remark(ax, f"{link.title}: {link.equation.replace('- ', f'{MINUS} ').replace('*', '×')}")  # noqa: RUF001
        verb = "drifted" if link is result else "differ between the samples"
        return finished(
            ax,
            "Each point is an item, and on the line its two estimates agree.",
            f"Diamonds mark the items whose curves {verb}: {listing(link.drifted)}." * bool(link.drifted),
        )


def equating(table: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """The old form's equivalent of each total on the new form, from the table that `ogive.equate` gives."""
    if "equivalent" not in getattr(table, "columns", ()):
        raise ModelError("Give the table that ogive.equate(new, old) returns.")
    totals, equivalent = table.index.to_numpy(float), table["equivalent"].to_numpy()
    with sheet(ax, 290, top=20) as ax:
        across, up = (limits(each, -np.inf, np.inf, 0.02) for each in (totals, equivalent))
        frame(ax, "Total on the new form", "Equivalent total on the old form", across, up)
        ax.locator_params(integer=True)
        label = f"{table.attrs.get('method', 'IRT')} equating".capitalize()
        dot = "o" * (len(totals) <= _MOST_DOTS)
        ax.plot(totals, equivalent, color=BLUE, marker=dot, markersize=3.5, label=label)
        ends = totals[[0, -1]], table["rounded"].to_numpy()[[0, -1]]
        ax.plot(*ends, color=GREY, linestyle=DASHES[1], linewidth=0.8, label="In proportion", zorder=1)
        key(ax)
        return finished(
            ax,
            "Where the curve lies above the dashed line, the new form is the harder one.",
            *table.attrs.get("notes", ()),
        )
