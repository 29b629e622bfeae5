"""The house style, and figures that keep to it without pyplot, a layout engine or lasting settings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from io import BytesIO
from threading import RLock
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from ogive.arrays import Floats
from ogive.errors import ModelError

WIDTH = 468.0
"""6.5 inches. Every length on paper is in points."""
TALLEST = 530.0
"""What fits on a page with a title and a note."""
DPI = 200
SMALL = 8.0
ROUND = [1, 2, 5, 10]
"""The steps between ticks."""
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


_AT_DRAWING: Any = {
    name: _STYLE[name] for name in _STYLE if name.startswith(("xtick", "ytick", "font", "text"))
}
_ONE_AT_A_TIME = RLock()


@contextmanager
def styled(settings: Any = _STYLE) -> Iterator[None]:
    """The house style for as long as the block lasts. Two threads would restore each other's settings."""
    with _ONE_AT_A_TIME:
        changes = {name: value for name, value in settings.items() if matplotlib.rcParams[name] != value}
        with matplotlib.rc_context(changes):
            yield


class Drawing(Figure):
    """A figure that a notebook shows whether or not pyplot was ever imported."""

    def draw(self, renderer: RendererBase) -> None:
        # Ticks are made only now, from the settings in force. How to save stays the user's choice.
        with styled(_AT_DRAWING):
            super().draw(renderer)

    def png(self) -> bytes:
        return self.start_png().result()

    def start_png(self) -> Future[bytes]:
        """Draws now. Compressing takes as long again but needs no Python, so it goes on in a thread."""
        canvas = FigureCanvasAgg(self)
        canvas.draw()  # type: ignore[no-untyped-call]
        image = Image.fromarray(np.asarray(canvas.buffer_rgba()))  # type: ignore[no-untyped-call]
        pool = ThreadPoolExecutor(1)
        result = pool.submit(_compressed, image, self.dpi)
        pool.shutdown(wait=False)
        return result

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.png(), {"width": round(self.get_figwidth() * 100)}


def _compressed(image: Image.Image, dpi: float) -> bytes:
    image.convert("RGB").save(file := BytesIO(), "png", compress_level=1, dpi=(dpi, dpi))
    return file.getvalue()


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
        ax = figure.add_axes(
            (left / WIDTH, bottom / height, 1 - (left + right) / WIDTH, 1 - (bottom + top) / height)
        )
        # Titles at set places spare matplotlib measuring every tick label once more.
        ax.xaxis.set_label_coords(0.5, -19 / (height - bottom - top))
        ax.yaxis.set_label_coords((15 - left) / (WIDTH - left - right), 0.5)
        yield ax


def size(ax: Axes) -> tuple[float, float]:
    """The width and height of the plotting area."""
    return ax.bbox.width * 72 / ax.figure.dpi, ax.bbox.height * 72 / ax.figure.dpi


def frame(ax: Axes, x: str, y: str, xlim: Floats | Sequence[float], ylim: Floats | Sequence[float]) -> None:
    """Titles for both axes, which run from the first to the last of these values."""
    ax.set_xlabel(x)
    ax.set_ylabel(y)
    ax.set_xlim(xlim[0], xlim[-1])
    ax.set_ylim(ylim[0], ylim[-1])
    ax.locator_params(nbins="auto", steps=ROUND)


def key(ax: Axes, **options: Any) -> None:
    """A legend in one row above the plot."""
    style: dict[str, Any] = {"borderpad": 0, "borderaxespad": 0.5, "columnspacing": 1.2, "handletextpad": 0.5}
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=10, frameon=False, **style | options)


def finished(ax: Axes, *sentences: str) -> Figure:
    """The figure that holds `ax`. What it shows, for a caption, is kept as the label of `ax`."""
    ax.set_label(" ".join(filter(None, sentences)))
    return ax.figure.figure
