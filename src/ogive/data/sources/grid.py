"""Rows of text, from a delimited file or a worksheet, as columns."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Bools, Ints
from ogive.data.columns import Column, Sheet, narrow
from ogive.data.labels import parse, shown
from ogive.data.limits import check_cells
from ogive.data.sources.layout import EDGE_ROWS, Layout, Row, filled, find_layout, without_footer
from ogive.data.sources.naming import NO_ROWS, named
from ogive.display.text import counted
from ogive.errors import DataError

Texts = NDArray[Any]
_BATCH_CELLS = 200_000
_COMMA_NUMBER = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class TextCoder:
    """Gathers a column's cells, a batch at a time, keeping each distinct text once."""

    def __init__(self) -> None:
        self._index: defaultdict[str, int] = defaultdict()
        self._index.default_factory = self._index.__len__
        self._batches: list[Ints] = [np.zeros(0, dtype=np.int8)]

    def add(self, cells: Iterable[str]) -> None:
        codes = np.fromiter(map(self._index.__getitem__, map(str.strip, cells)), dtype=np.int32)
        self._batches.append(narrow(codes, len(self._index)))

    def finish(self) -> tuple[Texts, Ints]:
        return np.array(list(self._index), dtype=object), np.concatenate(self._batches)


@dataclass
class ShortLines:
    """The lines of a file that end early.

    Such a row may have lost a cell anywhere. It is filled up only if the file evidently never writes empty
    cells at the end of a line: several rows are short, and none ends in an empty cell.
    """

    name: str
    width: int
    first: Row | None = None
    n: int = 0
    keeps_empty: bool = False

    def then(self, later: "ShortLines") -> "ShortLines":
        """With those of a later run of lines."""
        empty = self.keeps_empty or later.keeps_empty
        return replace(self, first=self.first or later.first, n=self.n + later.n, keeps_empty=empty)

    def notes(self) -> list[str]:
        if self.first is None:
            return []
        if self.keeps_empty or self.n == 1:
            raise _ragged(self.first, self.width, self.name)
        return [
            f"{counted(self.n, 'line')} end early, first line {self.first[0]:,}. Their last cells are taken "
            "as empty."
        ]


def read_rows(rows: Iterable[Row], name: str, header: int | bool | None, separator: str = "") -> Sheet:
    rows = iter(rows)
    layout = find_layout(read_head(rows, header), name, header)
    columns, short, notes = coded_rows(chain(layout.body, rows), name, layout, decimal_points(separator))
    if not columns:
        raise DataError(NO_ROWS)
    return assemble(columns, layout, [*notes, *short.notes()])


def coded_rows(
    rows: Iterable[Row], name: str, layout: Layout, convert: Callable[[Texts], Texts], *, closing: bool = True
) -> tuple[list[Column], ShortLines, list[str]]:
    """The columns of rows of data, if any are left, and notes. Only `closing` rows may end in a footer."""
    notes: list[str] = []
    width, coders = len(layout.names), [TextCoder() for _ in layout.names]
    rows = (row for row in rows if len(row[1]) > 1 or filled(row[1]) or (row[1] and width == 1))
    short = ShortLines(name, width)
    body = _evened(_until_footer(rows, layout, notes) if closing else rows, short)
    numbers: list[Ints] = []
    while batch := list(islice(body, max(100, _BATCH_CELLS // width))):
        numbers.append(np.array([line for line, _ in batch]))
        check_cells(len(batch) * len(numbers), width, name)
        for coder, cells in zip(coders, zip(*[cells for _, cells in batch], strict=True), strict=True):
            coder.add(cells)
    if not numbers:
        return [], short, notes
    lines = np.concatenate(numbers)
    columns = [
        Column(title, convert(values), codes, lines=lines)
        for title, (values, codes) in zip(layout.names, map(TextCoder.finish, coders), strict=True)
    ]
    return columns, short, notes


def read_head(rows: Iterator[Row], header: int | bool | None) -> list[Row]:
    """The rows that the layout is judged from."""
    head: list[Row] = []
    wanted = EDGE_ROWS
    for row in rows:
        if row[1]:
            head.append(row)
        wanted -= row[0] > (header or 0) and any(row[1])
        if not wanted:
            break
    return head


def assemble(columns: Sequence[Column], layout: Layout, notes: Sequence[str]) -> Sheet:
    return Sheet(named(_without_padding(columns)), wording=layout.wording, notes=(*layout.notes, *notes))


def decimal_points(separator: str) -> Callable[[Texts], Texts]:
    """Rewrites a column of numbers with decimal commas.

    Only beside semicolons is 1,234 sure to be a fraction. Elsewhere it stays text, unless another value
    in its column settles the matter.
    """

    def convert(values: Texts) -> Texts:
        if "," not in "".join(values.tolist()):
            return values
        commas = [value for value in values.tolist() if "," in value]
        if separator != ";" and all(map(_THOUSANDS.fullmatch, commas)):
            return values
        numbers = [bool(_COMMA_NUMBER.fullmatch(value)) for value in values]
        if not all(map(_COMMA_NUMBER.fullmatch, commas)) or any(
            isinstance(parse(value), float) for value in values[~np.array(numbers)]
        ):
            return values
        pairs = zip(values, numbers, strict=True)
        return np.array([v.replace(".", "").replace(",", ".") if n else v for v, n in pairs], dtype=object)

    return convert


def _until_footer(rows: Iterable[Row], layout: Layout, notes: list[str]) -> Iterator[Row]:
    tail: deque[Row] = deque()
    held = 0
    for row in rows:
        tail.append(row)
        held += any(row[1])
        while held > EDGE_ROWS:
            held -= any(tail[0][1])
            yield tail.popleft()
    kept, found = without_footer(list(tail), layout)
    notes += found
    yield from kept


def _evened(rows: Iterable[Row], short: ShortLines) -> Iterator[Row]:
    """Rows of the header's width. Those that were not are added to `short`."""
    width = short.width
    for line, cells in rows:
        if len(cells) == width:
            short.keeps_empty = short.keeps_empty or (not cells[-1] and any(cells))
        elif filled(cells[width:]):
            raise _ragged((line, cells), width, short.name)
        elif len(cells) < width and filled(cells):
            short.first, short.n = short.first or (line, cells), short.n + 1
            short.keeps_empty = short.keeps_empty or not cells[-1]
        yield line, cells if len(cells) == width else (cells + [""] * width)[:width]


def _ragged(row: Row, width: int, name: str) -> DataError:
    line, cells = row
    return DataError(
        f"Line {line:,} of {name} ({shown(', '.join(cells))}) has {counted(len(cells), 'cell')}, but the "
        f"table has {counted(width, 'column')}. Give every line a cell for each column, and put quotes "
        "around text that holds the separator. If the header is in another row, give that in `header`."
    )


def blank_rows(columns: Collection[Column]) -> Bools:
    """(rows,) whether every cell is empty."""
    first, *others = columns
    blank = first.empty()
    for column in others:
        if blank.any():
            blank &= column.empty()
    return blank


def is_padded(columns: Sequence[Column], n_filled: int) -> bool:
    """Empty rows are padding if some column is filled in every other row. Otherwise they are persons."""
    return any(_identifies(column, n_filled) for column in columns)


def _without_padding(columns: Sequence[Column]) -> Sequence[Column]:
    blank = blank_rows(columns)
    if blank.any() and is_padded(columns, int(np.count_nonzero(~blank))):
        return [column.take(~blank) for column in columns]
    return columns


def _identifies(column: Column, n_filled: int) -> bool:
    if column.name.casefold() == "id":
        return int(np.count_nonzero(~column.empty())) == n_filled
    return n_filled > 2 and column.exceeds(n_filled)
