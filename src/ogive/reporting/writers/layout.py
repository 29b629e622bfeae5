"""How a table fits a printed page, the same in Word and LaTeX. Lengths are points, and the type is Times."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from ogive.display.apa import ABSENT
from ogive.display.document import Text, plain
from ogive.display.tables import TextColumn

# US Letter with margins of an inch.
TEXT_WIDTH = 468.0
TALLEST_FIGURE = 510.0
TYPE_SIZES = (11, 10, 9)
PADDING = 4.0
# In ems: a longer word may be broken, and text is not wrapped more narrowly than this.
LONGEST_WORD = 13.0
# A table of up to this many lines stays on one page.
UNBROKEN_LINES = 24
_BEFORE_POINT = re.compile(r"\D*?(?=[\d.])[\d,]*")
_EMS = {
    " ,.\N{NO-BREAK SPACE}": 0.25,
    "ijlt:;/'|": 0.28,
    "frI()[]-!": 0.34,
    "acesz": 0.45,
    "0123456789bdghknopquvxy_*": 0.5,
    "<>=+FPSJELTZ\N{MINUS SIGN}": 0.62,
    "MW%@\N{EM DASH}": 1.0,
}

Measure = Callable[[str], float]


@dataclass(frozen=True)
class Column:
    """Numbers are set flush right, each `insets` from the padding: points line up, under the header."""

    text: TextColumn
    width: float
    insets: list[float]


@dataclass(frozen=True)
class Panel:
    """Columns that together fill the width of the text. `short` ones are kept on one page."""

    columns: list[Column]
    type_size: int
    short: bool


@cache
def ems(letter: str) -> float:
    """A letter's width in Times, or a little more."""
    wide = unicodedata.east_asian_width(letter) in "WF"
    return next((width for group, width in _EMS.items() if letter in group), 1.1 if wide else 0.75)


def panels(columns: Sequence[TextColumn], n_stubs: int, measure: Measure = ems) -> list[Panel]:
    """The table in the largest type that fits or, if none does, in panels that each repeat the stubs."""
    needs = [_Need.of(column, measure) for column in columns]

    def fits(group: Sequence[_Need], size: int) -> bool:
        return sum(need.least * size + 2 * PADDING for need in group) <= TEXT_WIDTH

    def size_for(group: Sequence[_Need]) -> int:
        return next((size for size in TYPE_SIZES if fits(group, size)), TYPE_SIZES[-1])

    stubs, rest = needs[:n_stubs], needs[n_stubs:]
    groups = [needs]
    for n_panels in range(1, len(rest) + 1):
        step = math.ceil(len(rest) / n_panels)
        groups = [stubs + rest[start : start + step] for start in range(0, len(rest), step)]
        if all(fits(group, TYPE_SIZES[-1]) for group in groups):
            break
    size = min(map(size_for, groups))
    return [_panel(group, size) for group in groups]


def figure_size(inches: tuple[float, float]) -> tuple[float, float]:
    """The picture's own size, reduced where the page could not hold it with its title and note."""
    width, height = inches
    scale = min(72, TEXT_WIDTH / width, TALLEST_FIGURE / height)
    return width * scale, height * scale


@dataclass(frozen=True)
class _Need:
    """In ems: the column's least and unwrapped widths, and each cell's width and that of its decimals."""

    column: TextColumn
    least: float
    most: float
    cells: list[float]
    tails: list[float]

    @staticmethod
    def of(column: TextColumn, measure: Measure) -> "_Need":
        def width(text: str) -> float:
            return sum(map(measure, text))

        def tail(text: str) -> float:
            return width(text[found.end() :]) if (found := _BEFORE_POINT.match(text)) else 0.0

        def longest_word(texts: Sequence[Text]) -> float:
            return min(LONGEST_WORD, max(width(word) for text in texts for word in plain(text).split(" ")))

        texts = [plain(cell) for cell in column.cells]
        cells = [width(text) for text in texts]
        tails = [tail(text) if column.numeric else 0.0 for text in texts]
        body = max((c - t for c, t in zip(cells, tails, strict=True)), default=0) + max(tails, default=0)
        # Prose gets a readable measure, while a phrase may wrap once.
        wrapped = max(longest_word(["", *texts]), min(body / 2, LONGEST_WORD))
        header = width(plain(column.header))
        least = max(body if column.numeric else wrapped, longest_word([column.header]), min(header / 3, 6))
        # The allowance keeps a renderer's rounding from wrapping a number.
        return _Need(column, least + 0.2, max(body, header) + 0.2, cells, tails)


def _panel(needs: Sequence[_Need], size: int) -> Panel:
    room = (TEXT_WIDTH - 2 * PADDING * len(needs)) / size
    widths = [need.least for need in needs]
    if sum(widths) > room:
        widths = [width * room / sum(widths) for width in widths]
    # Spare room unwraps the cells, those that need least first, then the headers, and is then shared.
    for goals in [max(need.cells, default=0) + 0.2 for need in needs], [need.most for need in needs]:
        for done, k in enumerate(sorted(range(len(needs)), key=lambda k: goals[k] - widths[k])):
            widths[k] += max(0, min(goals[k] - widths[k], (room - sum(widths)) / (len(needs) - done)))
    share = (room - sum(widths)) / len(needs)
    widths = [width + share for width in widths]
    columns = [
        Column(need.column, width * size + 2 * PADDING, [inset * size for inset in _insets(need, width)])
        for need, width in zip(needs, widths, strict=True)
    ]
    wraps = ([math.ceil(cell / width) for cell in n.cells] for n, width in zip(needs, widths, strict=True))
    return Panel(columns, size, sum(max(1, *row) for row in zip(*wraps, strict=True)) <= UNBROKEN_LINES)


def _insets(need: _Need, width: float) -> list[float]:
    if not need.column.numeric or not need.cells:
        return [0.0] * len(need.cells)
    head = max(cell - tail for cell, tail in zip(need.cells, need.tails, strict=True))
    point = max(0, width - head + max(need.tails)) / 2
    dash = max(0, width - ems(ABSENT)) / 2
    texts = need.column.cells
    return [dash if text == ABSENT else max(0, point - t) for text, t in zip(texts, need.tails, strict=True)]
