"""Evidence on local independence and on the number of traits."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from ogive.arrays import Floats, Ints
from ogive.diagnostics.factors.dimensions import Dimensions, parallel_analysis
from ogive.diagnostics.pairwise.dependence import local_dependence
from ogive.display.text import counted
from ogive.errors import ModelError
from ogive.estimation.result import Fit, require_fit
from ogive.model.model import Model
from ogive.reporting.plot.canvas import BLUE, DASHES, INK, RED, SMALL, WIDTH, finished, frame, sheet, size
from ogive.reporting.plot.lettering import correlation, footing, name_row, remark, width, write
from ogive.reporting.plot.marks import dots
from ogive.reporting.plot.subject import Names, Source, Subject

if TYPE_CHECKING:
    import pandas as pd

_MOST_SHOWN = 200
_MOST_NAMED = 45
_MOST_PRINTED = 13
_FULL_COLOUR = 0.4
# Only positive residuals get dark, so that they stand out in grey too.
_SHADES = LinearSegmentedColormap.from_list(
    "residuals", ["#5b9bd0", "#b5d3ea", "#f4f4f4", "#e8954f", "#7f2704"]
)


def residuals(
    fit: Source, items: Names = None, *, dependence: pd.DataFrame | None = None, ax: Axes | None = None
) -> Figure:
    """A heat map of adjusted Q3, with the largest pairs named. `dependence` is from `ogive.local_dependence`.

    Past 200 items, those in the largest pairs are shown.
    """
    fit = require_fit(fit, "plot.residuals")
    subject = Subject.of(fit, items, several=True)
    one, other, q3 = _pairs(local_dependence(fit) if dependence is None else dependence, subject)
    kept, choice = np.arange(len(subject)), subject.omission
    if len(subject) > _MOST_SHOWN:
        in_order = np.c_[one, other].ravel()
        kept = np.sort(in_order[np.sort(np.unique(in_order, return_index=True)[1])[:_MOST_NAMED]])
        choice = f"Shown are the {len(kept)} of {subject.n_asked:,} items in the largest pairs."
    shown = np.isin(one, kept) & np.isin(other, kept)
    n, matrix = len(kept) - 1, np.full((len(kept), len(kept)), np.nan)
    matrix[np.searchsorted(kept, other[shown]), np.searchsorted(kept, one[shown])] = q3[shown]
    matrix = matrix[1:, :-1]
    names = subject.take(kept).labels(80)
    longest, beyond = max(map(width, names)), "model" if fit.model.trait.density.factors else "trait"
    across = min(WIDTH - longest - 80, 60.0 * max(n, 3))
    step = 1 if n <= _MOST_NAMED else -(-n // 30)
    bottom, up = footing(names, step * across / n)[0], min(across, 24.0 * max(n, 5))
    left = max(longest + 10, (WIDTH - across - 50) / 2)
    with sheet(ax, up + bottom + 18, left=left, right=WIDTH - left - across, bottom=bottom, top=18) as ax:
        edges = np.arange(n + 1) - 0.5
        rules: dict[str, Any] = (
            {"edgecolors": "white", "linewidth": 1} if n <= _MOST_PRINTED else {"rasterized": True}
        )
        mesh = ax.pcolormesh(
            edges,
            edges,
            np.ma.masked_invalid(matrix),
            cmap=_SHADES,
            vmin=-_FULL_COLOUR,
            vmax=_FULL_COLOUR,
            **rules,
        )
        ax.set(xlim=(-0.5, n - 0.5), ylim=(n - 0.5, -0.5))
        ax.set_axis_off()
        bar = ax.figure.colorbar(
            mesh,
            ax.inset_axes((1.04, 0.0, 0.025, 1.0 if n < 8 else 0.5)),
            ticks=np.linspace(-_FULL_COLOUR, _FULL_COLOUR, 5),
            label="Adjusted Q3",
        )
        bar.outline.set_linewidth(0.4)
        _name_sides(ax, names, step)
        if n <= _MOST_PRINTED:
            for row, column in np.argwhere(np.isfinite(matrix)):
                value = matrix[row, column]
                write(ax, column, row, correlation(value), color="white" if value > 0.25 else INK, size=7.5)
        else:
            write(ax, 1, 1, "Largest pairs", ax.transAxes, (0, -6), ha="right", weight="bold")
            largest = zip(
                *(np.searchsorted(kept, each[shown][:6]) for each in (one, other)), q3[shown], strict=False
            )
            for line, (first, second, value) in enumerate(largest, 1):
                text = f"{names[first]} and {names[second]}: {correlation(value)}"
                write(ax, 1, 1, text, ax.transAxes, (0, -6 - 11 * line), ha="right")
        remark(ax, choice)
        return finished(
            ax,
            "Each cell is the correlation of two items' residuals (Q3), less the mean of all pairs. Dark "
            f"cells mark pairs that share something beyond the {beyond}.",
            f"Colours stop at ±{correlation(_FULL_COLOUR)}." * bool(np.abs(q3).max() > _FULL_COLOUR),
            "Blank cells have too few persons in common." * bool(np.isfinite(matrix).sum() < n * (n + 1) / 2),
            choice,
        )


def scree(fit: Any, *, dimensions: Dimensions | None = None, ax: Axes | None = None) -> Figure:
    """Eigenvalues against the line from parallel analysis.

    `fit` is a `Fit`, or data as `ogive.parallel_analysis` takes them. `dimensions` is that function's result.
    """
    if dimensions is None:
        data = require_fit(fit, "plot.scree").data if isinstance(fit, Fit | Model) else fit
        dimensions = data if isinstance(data, Dimensions) else parallel_analysis(data)
    if not isinstance(dimensions, Dimensions):
        raise ModelError("`dimensions` must be the result of ogive.parallel_analysis.")
    table = dimensions.eigenvalues
    factors, (observed, threshold) = table.index.to_numpy(), table[["observed", "threshold"]].to_numpy().T
    top = max(observed.max(), threshold.max())
    with sheet(ax, 220) as ax:
        frame(
            ax,
            "Factor",
            "Eigenvalue",
            (0.6, len(factors) + 0.4),
            (min(observed.min(), 0) - 0.04 * top, 1.08 * top),
        )
        ax.set_xticks(factors)
        ax.plot(
            factors,
            observed,
            color=BLUE,
            marker="o",
            markerfacecolor="white",
            markersize=5.5,
            label="Observed",
        )
        ax.plot(factors, threshold, color=RED, linestyle=DASHES[1], label="Parallel analysis", zorder=1)
        dots(
            ax,
            factors[: dimensions.n_factors],
            observed[: dimensions.n_factors],
            color=BLUE,
            markersize=5.5,
            zorder=3,
        )
        ax.legend(loc="upper right")
        return finished(
            ax,
            "Each eigenvalue is that of the correlations left by the earlier factors. The dashed line is "
            "what a factor must pass to be more than chance.",
            f"Filled points are counted: {counted(dimensions.n_factors, 'factor')}.",
            "An open point above the line is too narrow to be a trait, as when two items are alike."
            * bool((observed > threshold)[dimensions.n_factors :].any()),
        )


def _pairs(table: pd.DataFrame, subject: Subject) -> tuple[Ints, Ints, Floats]:
    """Each pair's earlier row, later row and adjusted Q3, largest first."""
    import pandas as pd

    if not {"item1", "item2", "q3_adjusted"} <= set(getattr(table, "columns", ())):
        raise ModelError("`dependence` must be a table from ogive.local_dependence(fit).")
    one, other = np.sort(
        [pd.Index(subject.names).get_indexer(pd.Index(table[side])) for side in ("item1", "item2")], axis=0
    )
    q3 = table["q3_adjusted"].to_numpy(float)
    known = np.flatnonzero((one >= 0) & np.isfinite(q3))
    if not len(known):
        raise ModelError(
            "No pair of these items has a residual correlation. Choose some that were answered together."
        )
    order = known[np.argsort(-q3[known], kind="stable")]
    return one[order], other[order], q3[order]


def _name_sides(ax: Axes, names: list[str], step: int) -> None:
    n = len(names) - 1
    across, up = (step * side / n for side in size(ax))
    turned, points = footing(names, across)[1], min(SMALL, 0.88 * up)
    for at in range(0, n, step):
        name_row(ax, at, names[at + 1], gap=3, size=points)
        write(ax, at, 0, names[at], ax.get_xaxis_transform(), **turned)
