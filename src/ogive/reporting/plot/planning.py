"""A sample-size plan: how the estimates close in on the truth."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ogive.display.text import listing
from ogive.errors import ModelError
from ogive.reporting.plot.canvas import RED, finished, frame, key, sheet
from ogive.reporting.plot.lettering import name_row, shortened
from ogive.reporting.plot.marks import limits, strokes

if TYPE_CHECKING:
    from ogive.design.planning.result import Plan

_MOST_ITEMS = 12
_MOST_SIZES = 5


def plan(result: Plan, parameter: str | None = None, *, ax: Axes | None = None) -> Figure:
    """The middle 95% of each item's estimates at each sample size, for one parameter, by default the first.

    Of many items it shows the least precise.
    """
    from ogive.design.planning.result import Plan

    if not isinstance(result, Plan):
        raise ModelError(f"Give the whole result of ogive.plan, not {type(result).__name__}.")
    sizes = result.index.unique("n").to_numpy()
    sound = result[np.tile(result.study.meaningful, len(sizes))]
    known = list(sound.index.unique("parameter"))
    if (parameter := parameter or known[0]) not in known:
        raise ModelError(f"The parameter is {parameter!r}, but the plan has {listing(known)}.")
    table = sound.xs(parameter, level="parameter")
    true, lower, upper = (
        table[name].to_numpy().reshape(len(sizes), -1) for name in ("true", "lower", "upper")
    )
    items = np.sort(np.argsort(lower[-1] - upper[-1])[:_MOST_ITEMS])
    shown = np.unique(np.linspace(0, len(sizes) - 1, _MOST_SIZES).round().astype(int))
    rows, gap = np.arange(len(items)), 0.75 / len(shown)
    reach = 6 * max(np.ptp(true), np.median((upper - lower)[-1]) / 2)
    values = np.array([true, lower, upper])[:, :, items].ravel()
    ends = limits(values, true.min() - reach, true.max() + reach)
    with sheet(ax, 70 + len(items) * max(20, 7 * len(shown)), left=92, top=22) as ax:
        frame(ax, f"Estimate of {parameter}", "", ends, (len(items) - 0.5, -0.5))
        for rank, size in enumerate(shown):
            y = rows + gap * (rank - (len(shown) - 1) / 2)
            colour = colormaps["Blues"](1 - 0.6 * (len(shown) - 1 - rank) / max(len(shown) - 1, 1))
            label = f"{'N = ' * (rank == 0)}{sizes[size]:,}"
            strokes(ax, lower[size, items], y, upper[size, items], y, color=colour, linewidth=3, label=label)
        strokes(
            ax,
            true[0, items],
            rows - 0.42,
            true[0, items],
            rows + 0.42,
            color=RED,
            linewidth=1,
            label="Truth",
        )
        names = table.index.unique("item")[items]
        ax.set_yticks([])
        for row, name in enumerate(shortened(list(names), 82)):
            name_row(ax, row, name)
        key(ax, handlelength=1.4)
        return finished(
            ax,
            "Each bar holds the middle 95% of the estimates from simulated samples of one size.",
            f"These are the {len(items)} least precise items." * (len(items) < true.shape[1]),
        )
