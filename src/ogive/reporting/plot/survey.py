"""Many tables in one figure."""

from __future__ import annotations

from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ogive.display.text import counted, printable
from ogive.errors import ModelError
from ogive.reporting.plot.canvas import COLOURS, GREY, MIST, SMALL, finished, frame, key, sheet
from ogive.reporting.plot.lettering import remark, shortened, write
from ogive.reporting.plot.marks import dots, strokes

if TYPE_CHECKING:
    import pandas as pd

_MOST_NAMES = 40


def survey(table: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Each table's SD of log a, in order, marked by the model that BIC prefers. From `ogive.survey`."""
    if not {"sd_log_a", "best", "converged"} <= set(getattr(table, "columns", ())):
        raise ModelError("Give the table that ogive.survey returns.")
    shown = table.dropna(subset="sd_log_a").sort_values("sd_log_a", kind="stable")
    if not (n := len(shown)):
        raise ModelError("No table has an SD of log a to draw. The column `reason` says why.")
    x, y, named = shown["sd_log_a"].to_numpy(float), np.arange(1, n + 1), n <= _MOST_NAMES
    best, converged = shown["best"].fillna("").to_numpy(), shown["converged"].to_numpy(bool)
    middle, size = float(np.median(x)), 5.5 if named else 3.5
    with sheet(ax, max(130, 72 + 11 * n) if named else 300, left=130 if named else 48, top=36) as ax:
        across = 0, max(1.06 * x[-1], 0.5)
        up = "" if named else "Tables, in order"
        frame(ax, "SD of log slope (0 is equal slopes)", up, across, (0.4 - n / 80, n + 0.6 + n / 80))
        if named:
            ax.set_yticks([])
            strokes(ax, 0, y, x, y, color=MIST, linewidth=1.2)
            for place, name in enumerate(shortened(list(shown.index), 120), 1):
                write(ax, 0, place, name, shift=(-4, 0), ha="right", size=SMALL)
        ax.axvline(middle, color=GREY, linewidth=0.7, linestyle=":")
        for model, colour, mark in zip(sorted(set(best)), cycle(COLOURS), cycle("oDs^v")):
            label = f"{printable(model)} ({np.count_nonzero(best == model):,})".replace("$", r"\$")
            ax.plot([], [], mark, color=colour, markersize=5, markeredgewidth=0, label=label)
            solid, hollow = (best == model) & converged, (best == model) & ~converged
            dots(ax, x[solid], y[solid], mark, color=colour, markersize=size)
            outline = {"markerfacecolor": "white", "markeredgewidth": 0.8}
            dots(ax, x[hollow], y[hollow], mark, color=colour, markersize=size, **outline)
        if best.any():
            key(ax, title="BIC prefers", title_fontsize=SMALL, alignment="left", handlelength=0.8)
        facts = [f"Median {middle:.2f} (dotted), in {n:,} of {counted(len(table), 'table')}."]
        facts += ["Hollow: not converged."] * (not converged.all())
        remark(ax, " ".join(facts), line=1)
        return finished(ax, "Each point is a table, marked by the model that BIC prefers.", *facts)
