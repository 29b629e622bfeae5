"""The house style, and figures that keep to it without pyplot, a layout engine or lasting settings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from io import BytesIO
from typing import Any, cast

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from ogive.errors import ModelError

WIDTH = 468.0
"""6.5 inches. Every length on paper is in points."""
TALLEST = 530.0
"""What fits on a page with a title and a note."""
DPI = 200
SMALL = 8.0
TRAIT = "Trait level (θ)"

INK, GREY, SILVER, MIST = "#1a1a1a", "#666666", "#b8b8b8", "#ececec"
BLUE, SKY, RED = "#0b62a4", "#b5d3ea", "#c44e00"
COLOURS = (BLUE, RED, "#00805e", INK, "#b0548c", "#9a7400", "#3d94c9")
"""Okabe and Ito's hues, darkened until they can be read as text."""
DASHES: tuple[Any, ...] = ("-", (0, (5, 1.6)), (0, (1.2, 1.3)), (0, (6, 1.4, 1.2, 1.4)))

_SESSION = ("backend", "interactive", "toolbar")
_STYLE: Any = {
    key: value for key, value in matplotlib.rcParamsDefault.items() if not key.startswith(_SESSION)
}
_STYLE |= {
    "font.family": "DejaVu Sans",
    "font.size": 9,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.5,
    "legend.frameon": False,
    "legend.fontsize": SMALL,
    "svg.fonttype": "none",
    "svg.hashsalt": "ogive",
}
for _axis in "xtick", "ytick":
    _STYLE |= {f"{_axis}.color": GREY, f"{_axis}.labelcolor": INK, f"{_axis}.labelsize": SMALL}
    _STYLE |= {f"{_axis}.major.width": 0.6, f"{_axis}.major.size": 3}


def styled() -> AbstractContextManager[None]:
    """The house style for as long as the block lasts."""
    return matplotlib.rc_context(_STYLE)


class Drawing(Figure):
    """A figure that a notebook shows whether or not pyplot was ever imported."""

    def draw(self, renderer: RendererBase) -> None:
        # Ticks are made at drawing time, from the settings then in force. How to save stays the user's choice.
        with matplotlib.rc_context(_TICKS):
            super().draw(renderer)

    def png(self) -> bytes:
        canvas, file = FigureCanvasAgg(self), BytesIO()
        canvas.draw()  # type: ignore[no-untyped-call]
        image = Image.fromarray(np.asarray(canvas.buffer_rgba()))  # type: ignore[no-untyped-call]
        image.convert("RGB").save(file, "png", compress_level=1, dpi=(self.dpi, self.dpi))
        return file.getvalue()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.png(), {"width": round(self.get_figwidth() * 100)}


_TICKS: Any = {
    key: _STYLE[key] for key in _STYLE if key.startswith(("xtick", "ytick", "font", "axes", "text"))
}


@contextmanager
def sheet(
    ax: Axes | None = None,
    height: float = 250,
    *,
    left: float = 44,
    right: float = 12,
    bottom: float = 36,
    top: float = 16,
) -> Iterator[Axes]:
    """The user's Axes in their own style, or else those of a new figure with these margins."""
    if ax is not None:
        if not isinstance(ax, Axes):
            raise ModelError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
        yield ax
        return
    with styled():
        figure = Drawing((WIDTH / 72, height / 72), DPI)
        FigureCanvasAgg(figure)
        yield figure.add_axes(
            (left / WIDTH, bottom / height, 1 - (left + right) / WIDTH, 1 - (bottom + top) / height)
        )


def size(ax: Axes) -> tuple[float, float]:
    """The width and height of the plotting area."""
    return ax.bbox.width * 72 / ax.figure.dpi, ax.bbox.height * 72 / ax.figure.dpi


def frame(ax: Axes, x: str, y: str, xlim: Sequence[float], ylim: Sequence[float]) -> None:
    """Titles and limits for both axes."""
    ax.set(xlabel=x, ylabel=y, xlim=(xlim[0], xlim[-1]), ylim=(ylim[0], ylim[-1]))
    ax.locator_params(nbins="auto", steps=[1, 2, 5, 10])


def finished(ax: Axes, *sentences: str) -> Figure:
    """The figure that holds `ax`. What it shows, for a caption, is kept as the label of `ax`."""
    ax.set_label(" ".join(filter(None, sentences)))
    return cast(Figure, ax.figure.figure)
