"""CSV and its kin, as columns of text. What the text means is decided later, so that `007` stays `007`."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from ogive.data.columns import Column, Sheet
from ogive.data.limits import check_cells
from ogive.data.sources.grid import (
    ShortLines,
    Texts,
    assemble,
    blank_rows,
    coded_rows,
    decimal_points,
    read_head,
    read_rows,
)
from ogive.data.sources.layout import EDGE_ROWS, Layout, Row, filled, find_layout, without_footer
from ogive.data.sources.uneven import Body
from ogive.errors import DataError

SEPARATORS = "\t;,|"
LARGE_BYTES = 1 << 16
"""From this size on, a regular file is parsed by Arrow."""
_SAMPLE_BYTES = 1 << 20


def read_delimited(content: bytes, name: str, header: int | bool | None) -> Sheet:
    content = content.removesuffix(b"\x1a")  # The end-of-file mark of DOS programs.
    separator, content = _separated(content, name)
    if len(content) >= LARGE_BYTES and (sheet := _read_regular(content, name, header, separator)):
        return sheet
    return read_rows(_rows(content, separator, name), name, header, separator)


def layout_of(top: bytes, name: str, header: int | bool | None) -> tuple[Layout, str]:
    """The layout and the separator of a file that is read in parts, from its first lines."""
    separator, top = _separated(top, name)
    return find_layout(read_head(_rows(top, separator, name), header), name, header), separator


def read_body(
    content: bytes, name: str, layout: Layout, separator: str, first: int, *, closing: bool
) -> tuple[list[Column], ShortLines, list[str]]:
    """As `coded_rows`, for whole rows from line `first` on. Decimal commas stay, as all rows decide those."""
    content = content.removesuffix(b"\x1a")
    if len(content) >= LARGE_BYTES and (
        found := _in_blocks(content, 0, first, name, layout, separator, np.asarray, closing=closing)
    ):
        columns, short, _ = found
        short.keeps_empty = not short.n and bool((columns[-1].empty() & ~blank_rows(columns)).any())
        return found
    return coded_rows(_rows(content, separator, name, first), name, layout, np.asarray, closing=closing)


def start_of_line(content: bytes, number: int) -> int:
    return max((end.end() for end in islice(re.finditer(rb"\r\n?|\n", content), number - 1)), default=0)


def _separated(content: bytes, name: str) -> tuple[str, bytes]:
    """The separator, and the content after any declaration of it."""
    if declared := re.match(rb'"?sep=([ -~\t])"?[,;\t]*(?=[\r\n])', content, re.IGNORECASE):
        return declared[1].decode(), content[declared.end() :]
    return _find_separator(content, name), content


def _rows(content: bytes, separator: str, name: str, first: int = 1) -> Iterator[Row]:
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    line = first
    try:
        for cells in reader:
            following = first + reader.line_num
            if following > line + 1 and _swallows_rows(cells, separator):
                raise csv.Error
            yield line, cells
            line = following
    except csv.Error as error:
        raise DataError(
            f'Line {line:,} of {name} opens a quote (") that is not closed, or has a cell of over '
            f"{csv.field_size_limit():,} characters. Close or remove the quote."
        ) from error


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Whether a cell of several lines is really rows of the table behind a stray quote."""
    for position, cell in enumerate(cells):
        first, *others = [line.count(separator) for line in cell.splitlines()] or [0]
        width = position + first
        if (
            others
            and width
            and width >= len(cells) - 1
            and others[0] == width
            and f"{separator} " not in cell
        ):
            return True
    return False


def _find_separator(content: bytes, name: str) -> str:
    """The one that splits most of the first lines into equally many cells."""

    def evenness(separator: str) -> tuple[int, int]:
        widths: Counter[int] = Counter()
        try:
            for _, cells in islice(_rows(content, separator, name), 4 * EDGE_ROWS):
                widths[len(cells)] += len(cells) > 1
        except DataError:
            pass  # The lines so far decide. With the right separator, reading reports the fault.
        return max(((n, width) for width, n in widths.items() if n), default=(0, 0))

    start = content[:_SAMPLE_BYTES]
    if not (present := [separator for separator in SEPARATORS if separator.encode() in start]):
        return " " if evenness(" ")[0] > 1 else ","
    return max(present, key=evenness) if len(present) > 1 else present[0]


def _read_regular(content: bytes, name: str, header: int | bool | None, separator: str) -> Sheet | None:
    """The shortcut that parses whole blocks. None where the file needs reading row by row."""
    layout = find_layout(read_head(_rows(content, separator, name), header), name, header)
    first, convert = layout.body[0][0], decimal_points(separator)
    found = _in_blocks(content, start_of_line(content, first), first, name, layout, separator, convert)
    return found and assemble(found[0], layout, [*found[2], *found[1].notes()])


def _in_blocks(
    content: bytes,
    start: int,
    first: int,
    name: str,
    layout: Layout,
    separator: str,
    convert: Callable[[Texts], Texts],
    *,
    closing: bool = True,
) -> tuple[list[Column], ShortLines, list[str]] | None:
    """As `coded_rows`, for the rows from `start` on, where line `first` begins."""
    from ogive.data.sources.blocks import count_lines, read_blocks

    if separator == " " or f'{separator} "'.encode() in content[:_SAMPLE_BYTES]:
        return None
    newline = b"\n" if b"\n" in content else b"\r"
    cut = len(content)
    for n_lines in range(1, 2 * EDGE_ROWS):
        cut = content.rfind(newline, start, max(cut, start))
        if n_lines >= EDGE_ROWS and (cut < 0 or content.count(b'"', cut) % 2 == 0):
            break
    n_before = count_lines(content, start, cut + 1, newline)
    check_cells(n_before, len(layout.names), name)
    if cut < 0 or content.count(b'"', cut) % 2:
        return None
    ending = content[cut + 1 :]
    tail = [
        row for row in _rows(ending, separator, name, first + n_before) if len(row[1]) > 1 or filled(row[1])
    ]
    kept, notes = without_footer(tail, layout) if closing else (tail, [])
    if not kept:
        return None
    lines = range(first, kept[-1][0] + 1 + "".join(kept[-1][1]).count(newline.decode()))
    stop = cut + 1 + sum(map(len, ending.splitlines(keepends=True)[: len(lines) - n_before]))

    def sound(spanning: bytes) -> bool:
        try:
            return all(_rows(spanning, separator, name))
        except DataError:
            return False

    body = Body(content, start, stop, newline, separator, sound)
    if not (found := read_blocks(body, layout.names, lines, convert)):
        return None
    columns, early = found
    short = ShortLines(name, len(layout.names), n=len(early))
    if short.n:
        line = int(early[0])
        above = content[start:].split(newline, line - first)
        short.first = next(_rows(above[-1], separator, name, line))
    return columns, short, notes
