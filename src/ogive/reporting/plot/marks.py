"""Marks that several figures share, each a single artist however many it draws."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from ogive.arrays import Floats


def strokes(ax: Axes, x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike, **style: Any) -> None:
    """Straight lines from (x0, y0) to (x1, y1), as one line with gaps."""
    x0, y0, x1, y1, gap = np.broadcast_arrays(x0, y0, x1, y1, np.nan)
    x, y = (np.stack(ends, axis=-1).ravel() for ends in ((x0, x1, gap), (y0, y1, gap)))
    ax.add_line(Line2D(x, y, linestyle="-", marker="", solid_capstyle="butt", **style))


def dots(ax: Axes, x: ArrayLike, y: ArrayLike, marker: str = "o", **style: Any) -> None:
    if np.size(x):
        style.setdefault("markeredgewidth", 0)
        ax.add_line(Line2D(np.ravel(x), np.ravel(y), marker=marker, linestyle="none", **style))


def limits(values: Floats, low: float, high: float, margin: float = 0.04) -> tuple[float, float]:
    """The ends of an axis for the finite `values`, going no further than `low` and `high` for one."""
    within = values[np.isfinite(values)].clip(low, high)
    least, most = (within.min(), within.max()) if len(within) else (-1.0, 1.0)
    spare = margin * (most - least) if most - least > 1e-6 else 0.5
    return float(least - spare), float(most + spare)
