"""A small panel for each item. All of them share one Axes, which is many times quicker than one each."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, BboxTransform, Transform

from ogive.arrays import Floats, Ints
from ogive.display.apa import MINUS
from ogive.errors import ModelError
from ogive.reporting.plot.canvas import GREY, MIST, ROUND, TALLEST, TRAIT, WIDTH, frame, sheet
from ogive.reporting.plot.lettering import remark, starred, write
from ogive.reporting.plot.marks import strokes
from ogive.reporting.plot.subject import Names, Subject

MOST_PANELS = 200
ONE_PAGE = 40
_SELECTION = 20
_COLUMNS = {2: 2, 3: 3, 4: 2, 9: 3, 24: 4, MOST_PANELS: 5}
"""For up to so many panels."""
_LEFT, _RIGHT, _FOOT, _HEAD, _GAP, _TITLE = 42, 6, 40, 18, 9, 17


def selection(subject: Subject, highlight: Names, merit: Floats, kind: str) -> tuple[Subject, str]:
    """A page of items, the highlighted before those of most `merit`, and a sentence that says so."""
    first = subject.highlighted(highlight).tolist()
    rows = list(dict.fromkeys([*first, *np.argsort(-merit, kind="stable").tolist()]))[:_SELECTION]
    which = ["flagged ones"] * bool(first) + [f"the {kind}"] * (len(first) < _SELECTION)
    sentence = f"Shown are {len(rows)} of {subject.n_asked:,} items: {' and '.join(which)}."
    return subject.take(np.array(rows)), sentence


@contextmanager
def panels(
    ax: Axes | None, subject: Subject, marked: Ints, theta: Floats, scale: tuple[str, int], caveat: str
) -> Iterator[tuple[Axes, list[Transform]]]:
    """Named panels, each with its transform from theta and height. `scale` is the title and the top."""
    n, (title, top) = len(subject), scale
    view = Bbox([[theta[0], -0.04 * top], [theta[-1], 1.1 * top]])
    if n > MOST_PANELS or (ax is not None and n > 1):
        limit = f"A figure has up to {MOST_PANELS} panels" if ax is None else "`ax` holds one item's panel"
        raise ModelError(f"{limit}, but there are {n:,} items. Choose with `items`.")
    if n == 1:
        with sheet(ax, 270, top=20) as ax:
            frame(ax, TRAIT, title, view.intervalx, view.intervaly)
            name, colour = starred(subject.labels(250)[0], len(marked) > 0)
            write(ax, 0, 1, name, ax.transAxes, (0, 5), ha="left", va="baseline", size=9, color=colour)
            remark(ax, caveat)
            yield ax, [ax.transData]
        return

    columns = next(count for most, count in _COLUMNS.items() if n <= most)
    rows, across = -(-n // columns), (WIDTH - _LEFT - _RIGHT + _GAP) / columns
    down = min(0.55 * across + 28, max((TALLEST - _FOOT - _HEAD) / rows, 58))
    height = _FOOT + _HEAD + rows * down
    with sheet(None, height, left=0, right=0, bottom=0, top=0) as ax:
        ax.set(xlim=(0, WIDTH), ylim=(0, height))
        ax.set_axis_off()
        corners = [
            (_LEFT + at % columns * across, height - _HEAD - (at // columns + 1) * down) for at in range(n)
        ]
        boxes = [Bbox.from_bounds(x, y, across - _GAP, down - _TITLE) for x, y in corners]
        for row, (box, name) in enumerate(zip(boxes, subject.labels(across - _GAP - 8), strict=True)):
            name, colour = starred(name, row in marked)
            write(ax, box.x0 + 2, box.y1 + 2, name, ha="left", va="baseline", color=colour)
        _scales(ax, boxes, columns, view, top)
        write(ax, (_LEFT + WIDTH - _RIGHT) / 2, 19, TRAIT, size=9)
        write(ax, 11, _FOOT + (rows * down - _TITLE) / 2, title, rotation=90, size=9)
        write(ax, WIDTH - _RIGHT, 4, caveat, ha="right", va="baseline", color=GREY, size=7)
        yield ax, [BboxTransform(view, box) + ax.transData for box in boxes]


def _scales(ax: Axes, boxes: list[Bbox], columns: int, view: Bbox, top: int) -> None:
    """Rules and ticks in every panel, and numbers along the outer ones."""
    xs = np.array(MaxNLocator(5 if columns > 3 else 8, steps=ROUND).tick_values(view.x0, view.x1))
    xs = xs[np.abs(xs - view.intervalx.mean()) <= 0.48 * view.width]
    ys = np.array(MaxNLocator(3, steps=ROUND, integer=top > 1).tick_values(0, top))
    ys = ys[(ys >= 0) & (ys <= top)]
    rules, edges = [], []
    for panel, box in enumerate(boxes):
        edges += [(box.x0, box.y0, box.x1, box.y0), (box.x0, box.y0, box.x0, box.y1)]
        for value, x in zip(xs, np.interp(xs, view.intervalx, box.intervalx), strict=True):
            edges.append((x, box.y0, x, box.y0 - 2))
            if panel + columns >= len(boxes):
                write(ax, x, box.y0 - 7, f"{value:zg}".replace("-", MINUS), size=7)
        for value, y in zip(ys, np.interp(ys, view.intervaly, box.intervaly), strict=True):
            rules.append((box.x0, y, box.x1, y))
            edges.append((box.x0, y, box.x0 - 2, y))
            if panel % columns == 0:
                write(ax, box.x0 - 4, y, f"{value:z.{int(top == 1)}f}", ha="right", size=7)
    strokes(ax, *np.transpose(rules), color=MIST, linewidth=0.6, zorder=0)
    strokes(ax, *np.transpose(edges), color=GREY, linewidth=0.6)
