"""What simulated adaptive tests came to."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ogive.design.adaptive.result import AdaptiveSimulation
from ogive.errors import ModelError
from ogive.reporting.plot.canvas import BLUE, DASHES, GREY, RED, finished, frame, key, sheet
from ogive.reporting.plot.marks import limits

_FEWEST = 20
"""A band of theta with fewer persons is mostly noise."""


def adaptive(result: AdaptiveSimulation, show: str = "error", *, ax: Axes | None = None) -> Figure:
    """From `ogive.simulate_adaptive`: the "error" or the "length" along the trait, or items' "exposure"."""
    if not isinstance(result, AdaptiveSimulation):
        raise ModelError(f"Give the result of ogive.simulate_adaptive, not {type(result).__name__}.")
    if show not in ("error", "length", "exposure"):
        raise ModelError(f'show is {show!r}, but must be "error", "length" or "exposure".')
    table = result.by_theta[result.by_theta["n"] >= min(_FEWEST, result.by_theta["n"].max())]
    x, across = table.index.to_numpy(), "True trait level (θ)"
    if show == "error":
        up, names = "Error of the score", {"rmse": "RMSE", "se": "Mean standard error", "bias": "Bias"}
        lines = {label: table[name].to_numpy() for name, label in names.items()}
    elif show == "length":
        up, lines = "Items", {"Mean length": table["length"].to_numpy()}
    else:
        x, across = np.arange(1, len(result.exposure) + 1), "Items, from the most shown to the least"
        up, lines = "Share of persons", {"Exposure": np.sort(result.exposure.to_numpy())[::-1]}
        if result.max_exposure is not None:
            lines["Cap"] = np.full(len(x), result.max_exposure)
    heights = np.concatenate([[0.0], *lines.values()])
    with sheet(ax, 270, left=50, top=22) as ax:
        frame(ax, across, up, limits(x, -np.inf, np.inf, 0.03), limits(heights, -np.inf, np.inf, 0.05))
        ax.axhline(0, color=GREY, linewidth=0.5)
        dot = "o" * (show != "exposure")
        for (label, y), colour, dashes in zip(lines.items(), (BLUE, GREY, RED), DASHES, strict=False):
            ax.plot(x, y, color=colour, linestyle=dashes, marker=dot, markersize=3, label=label)
        key(ax)
        return finished(ax, f"Simulated adaptive tests. {result.design}")
