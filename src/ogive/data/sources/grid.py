"""Rows of text, from a delimited file or a worksheet, as columns."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Ints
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


def read_rows(rows: Iterable[Row], name: str, header: int | bool | None, separator: str = "") -> Sheet:
    rows = iter(rows)
    head = read_head(rows, header)
    layout = find_layout(head, name, header)
    notes: list[str] = []
    width, coders = len(layout.names), [TextCoder() for _ in layout.names]
    body = _evened(_until_footer(chain(layout.body, rows), layout, notes), width, name, notes)
    numbers: list[Ints] = []
    while batch := list(islice(body, max(100, _BATCH_CELLS // width))):
        numbers.append(np.array([line for line, _ in batch]))
        check_cells(len(batch) * len(numbers), width, name)
        for coder, cells in zip(coders, zip(*[cells for _, cells in batch], strict=True), strict=True):
            coder.add(cells)
    if not numbers:
        raise DataError(NO_ROWS)
    lines, convert = np.concatenate(numbers), decimal_points(separator)
    columns = [
        Column(title, convert(values), codes, lines=lines)
        for title, (values, codes) in zip(layout.names, map(TextCoder.finish, coders), strict=True)
    ]
    return assemble(columns, layout, notes)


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
        if len(row[1]) > 1 or filled(row[1]) or (row[1] and len(layout.names) == 1):
            tail.append(row)
            held += any(row[1])
            while held > EDGE_ROWS:
                held -= any(tail[0][1])
                yield tail.popleft()
    kept, found = without_footer(list(tail), layout)
    notes += found
    yield from kept


def _evened(rows: Iterable[Row], width: int, name: str, notes: list[str]) -> Iterator[Row]:
    """Rows of the header's width.

    A short row may have lost a cell anywhere. It is filled up only if the file evidently never writes empty
    cells at the end of a line: several rows are short, and none ends in an empty cell.
    """
    first_short, n_short, keeps_empty = None, 0, False
    for line, cells in rows:
        if len(cells) == width:
            keeps_empty = keeps_empty or (not cells[-1] and any(cells))
        elif filled(cells[width:]):
            raise _ragged((line, cells), width, name)
        elif len(cells) < width and filled(cells):
            first_short, n_short = first_short or (line, cells), n_short + 1
            keeps_empty = keeps_empty or not cells[-1]
        yield line, cells if len(cells) == width else (cells + [""] * width)[:width]
    if first_short and (keeps_empty or n_short == 1):
        raise _ragged(first_short, width, name)
    if first_short:
        notes.append(short_lines_note(n_short, first_short[0]))


def short_lines_note(n: int, first: int) -> str:
    return f"{counted(n, 'line')} end early, first line {first:,}. Their last cells are taken as empty."


def _ragged(row: Row, width: int, name: str) -> DataError:
    line, cells = row
    return DataError(
        f"Line {line:,} of {name} ({shown(', '.join(cells))}) has {counted(len(cells), 'cell')}, but the "
        f"table has {counted(width, 'column')}. Give every line a cell for each column, and put quotes "
        "around text that holds the separator. If the header is in another row, give that in `header`."
    )


def _without_padding(columns: Sequence[Column]) -> Sequence[Column]:
    """Drop empty rows if some column is filled in every other row. Otherwise they are persons."""
    blank = columns[0].empty()
    for column in columns[1:]:
        if not blank.any():
            return columns
        blank &= column.empty()
    n_others = int(np.count_nonzero(~blank))
    if blank.any() and any(_identifies(column, n_others) for column in columns):
        return [column.take(~blank) for column in columns]
    return columns


def _identifies(column: Column, n_filled: int) -> bool:
    if column.name.casefold() == "id":
        return int(np.count_nonzero(~column.empty())) == n_filled
    return n_filled > 2 and column.exceeds(n_filled)
