"""Users' words on a figure: never markup, in a font that has them, and clear of one another."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.text import Text
from matplotlib.transforms import Bbox, ScaledTranslation, Transform
from numpy.lib.stride_tricks import sliding_window_view

from ogive.arrays import Floats
from ogive.display.apa import MINUS
from ogive.display.text import printable
from ogive.reporting.plot.canvas import GREY, INK, RED, SMALL, size

_FONT = "DejaVu Sans"
_STEP = 1.5
_UPRIGHT = ("normal", 400)
_PLAIN: dict[str, Any] = {"size": SMALL, "ha": "center", "va": "center_baseline", "rotation_mode": "anchor"}
STAR = "An asterisk marks a flagged item."
BACKING = {"facecolor": "white", "edgecolor": "none", "pad": 0.8}


class Words(Text):
    """Text that is quiet about a character that no installed font has."""

    def draw(self, renderer: RendererBase) -> None:
        with self._quiet():
            super().draw(renderer)

    def get_window_extent(self, *arguments: Any, **options: Any) -> Bbox:
        with self._quiet():
            return super().get_window_extent(*arguments, **options)

    @contextmanager
    def _quiet(self) -> Iterator[None]:
        with warnings.catch_warnings():
            if not self.get_text().isascii():
                warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            yield


def name_row(ax: Axes, row: float, text: str, gap: float = 4, **style: Any) -> None:
    """Put `text` beside a row, `gap` points to the left of the axes."""
    write(ax, 0, row, text, ax.get_yaxis_transform(), (-gap, 0), ha="right", **style)


def write(
    ax: Axes,
    x: float,
    y: float,
    text: str,
    where: Transform | None = None,
    shift: tuple[float, float] | None = None,
    **style: Any,
) -> None:
    """Put `text` at a place in the coordinates `where`, by default the data's, moved by `shift` points."""
    if not text:
        return
    where = where or ax.transData
    if shift:
        where = where + ScaledTranslation(shift[0] / 72, shift[1] / 72, ax.figure.dpi_scale_trans)
    style = _PLAIN | style
    if others := {_family_with(letter) for letter in text if not letter.isascii()} - {_FONT, ""}:
        style["family"] = [_FONT, *sorted(others)]
    ax.add_artist(Words(x, y, text, transform=where, clip_on=False, parse_math=False, usetex=False, **style))


def remark(ax: Axes, text: str, line: int = 0) -> None:
    """A line above the plot, for what a reader must know when the figure has no caption."""
    write(ax, 1, 1, text, ax.transAxes, (0, 5 + 10 * line), ha="right", va="baseline", color=GREY, size=7.5)


def starred(name: str, flagged: bool) -> tuple[str, str]:
    """An item's label and colour. The asterisk is for print in grey."""
    return (f"{name}*", RED) if flagged else (name, INK)


def footing(names: Sequence[str], pitch: float) -> tuple[float, dict[str, Any]]:
    """The depth that names this far apart need under an axis, and how to `write` them: level if they fit."""
    points = min(SMALL, 0.88 * pitch)
    longest = max((width(name, points) for name in names), default=0) + 4
    if longest <= pitch:
        return 20, {"shift": (0, -8), "size": points}
    turn = 40 if pitch > 2.2 * SMALL else 90
    return 12 + longest * np.sin(np.radians(turn)), {
        "shift": (0, -4),
        "size": points,
        "rotation": turn,
        "ha": "right",
    }


def correlation(value: float) -> str:
    return f"{value:z.2f}".replace("0.", ".").replace("-", MINUS)


def width(text: str, points: float = SMALL) -> float:
    return points * sum(map(_advance, text))


def shortened(names: Sequence[object], room: float, numbers: Sequence[int] | None = None) -> list[str]:
    """Each name on one line of about this width.

    One that would then look like another, or that no installed font can draw, gets its number.
    """
    whole = [printable(str(name)).translate({0xFFFE: "\ufffd", 0xFFFF: "\ufffd"}) for name in names]
    cut = [_cut(text, room) for text in whole]
    uses = Counter(cut)
    return [
        short
        if (uses[short] == 1 or short == text) and (short.isascii() or all(map(_family_with, short)))
        else _cut(text, room, f" #{number}")
        for number, text, short in zip(numbers or range(1, len(names) + 1), whole, cut, strict=True)
    ]


def label_lines(ax: Axes, x: Floats, lines: Floats, names: Sequence[str], colours: Sequence[str]) -> None:
    """Write each name on its own of the (n, len(x)) `lines`, where the others leave it the most room."""
    across, up = size(ax)
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    columns = (x - left) / (right - left) * across
    heights = np.clip((lines - bottom) / (top - bottom), -1, 2) * up
    taken = np.full((1, 2), np.inf)
    for own in sorted(range(len(names)), key=lambda own: -width(names[own])):
        # Points at even steps along the line, of which the name covers a run.
        arc = np.r_[0, np.hypot(np.diff(columns), np.diff(heights[own])).cumsum()]
        at = np.interp(np.arange(0, arc[-1], _STEP), arc, columns)
        levels = np.array([np.interp(at, columns, each) for each in heights])
        y, half = levels[own], min(int(width(names[own]) / 2 / _STEP) + 2, (len(at) - 1) // 2)
        apart = np.abs(np.delete(levels, own, axis=0) - y).min(axis=0, initial=up) * np.gradient(at) / _STEP
        free = np.hypot(at[:, None] - taken[:, 0], y[:, None] - taken[:, 1]).min(axis=1)
        room = (
            np.minimum(apart, 14)
            - 5 * np.maximum(11 - free, 0)
            - 20 * np.maximum(np.abs(y - up / 2) + 5 - up / 2, 0)
        )
        xs, ys, rooms = (sliding_window_view(each, 2 * half + 1) for each in (at, y, room))
        angle = np.arctan2(ys[:, -1] - ys[:, 0], xs[:, -1] - xs[:, 0])
        bend = np.hypot(*((each[:, 0] + each[:, -1]) / 2 - each[:, half] for each in (xs, ys)))
        cost = 4 * bend + 2 * np.abs(angle) + 3 * np.abs(xs[:, half] / across - 0.5)
        best = np.argmax(rooms.min(axis=1) + rooms.mean(axis=1) - cost)
        taken = np.vstack([taken, np.c_[xs[best], ys[best]]])
        place = np.interp(xs[best, half], columns, x), np.interp(ys[best, half], (0, up), (bottom, top))
        turn = np.degrees(angle[best]) if len(names[own]) > 2 else 0
        write(ax, *place, names[own], color=colours[own], rotation=turn, bbox=BACKING, zorder=5)


def spread(wanted: Floats, gap: float, low: float, high: float) -> Floats:
    """Places near those `wanted` and in the same order, at least `gap` apart, between `low` and `high`."""
    order, steps = np.argsort(wanted, kind="stable"), gap * np.arange(len(wanted))
    slack = wanted[order] - steps
    even = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
    return (even.clip(low, high - steps.max(initial=0)) + steps)[np.argsort(order)]


def _cut(text: str, room: float, suffix: str = "") -> str:
    """Without its middle if need be, since names tend to differ at their ends."""
    if width(text + suffix) <= room:
        return text + suffix
    for kept in range(min(len(text) - 1, int(4 * room / SMALL)), 0, -1):
        short = f"{text[: kept - kept // 3].rstrip()}…{text[len(text) - kept // 3 :].lstrip()}{suffix}"
        if width(short) <= room:
            return short
    return f"…{suffix}"


@cache
def _advance(letter: str) -> float:
    """In ems. What the main font lacks is most often a square ideograph."""
    font = get_font(findfont(FontProperties(family=[_FONT], style="normal", weight="normal")))
    if not font.get_char_index(ord(letter)):
        return 1.15
    font.set_size(100, 72)
    return font.load_char(ord(letter)).linearHoriAdvance / 65536 / 100


@cache
def _family_with(letter: str) -> str:
    """The name of a font that has it, or nothing."""
    return next((name for name, letters in _repertoires() if letters(ord(letter))), "")


def _repertoires() -> Iterator[tuple[str, Any]]:
    """The upright installed fonts, the main one first and then those without serifs."""
    upright = {each.name: each.fname for each in fontManager.ttflist if (each.style, each.weight) == _UPRIGHT}
    for name in sorted(upright, key=lambda name: (name != _FONT, "Sans" not in name, name)):
        if "lastresort" not in name.casefold().replace(" ", ""):
            try:
                yield name, get_font(upright[name]).get_char_index
            except (OSError, RuntimeError):  # Matplotlib's list outlives fonts that were removed.
                continue
