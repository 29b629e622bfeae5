"""Runs of lines from a CSV file. Its top gives the layout of all, and only the last can have a footer."""

from __future__ import annotations

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

from ogive.data import limits
from ogive.data.columns import Sheet
from ogive.data.sources import delimited
from ogive.data.sources.content import as_utf8
from ogive.data.sources.files import check_header, is_delimited
from ogive.data.sources.grid import ShortLines
from ogive.data.sources.layout import EDGE_ROWS, Layout
from ogive.data.sources.naming import NO_ROWS, named
from ogive.data.stored.stores import require_visible
from ogive.errors import DataError

_LONGEST_CELL = 1 << 20
"""In bytes. A quote that stays open for longer is left for the reader to refuse."""
_PACKING = 8
"""How many times smaller gzip makes a table of answers."""


@dataclass(frozen=True, eq=False)
class Lines:
    """Whole rows of a file."""

    path: Path
    name: str
    content: bytes | range
    """Or where it is in the file, unless that is packed."""
    first: int
    layout: Layout
    separator: str
    last: bool

    def read(self) -> tuple[Sheet | None, ShortLines]:
        content = self.content
        if isinstance(content, range):
            require_visible(self.path)
            with _opened(self.path) as file:
                file.seek(content.start)
                content = file.read(len(content))
        columns, short, notes = delimited.read_body(
            as_utf8(content, self.name), self.name, self.layout, self.separator, self.first, closing=self.last
        )
        if not columns:
            return None, short
        return Sheet(named(columns), wording=self.layout.wording, notes=(*self.layout.notes, *notes)), short


def is_plain(path: Path) -> bool:
    """Whether the file is a table that can be cut at line feeds, as one in UTF-16 cannot."""
    with _opened(path) as file:
        start = file.read(1 << 22)
    return b"\0" not in start and b"\n" in start and is_delimited(start)


def size_in_memory(path: Path) -> int:
    return path.stat().st_size * (_PACKING if _is_packed(path) else 1)


def cuts(path: Path, header: int | bool | None) -> Iterator[Lines]:
    """The rows of data, in runs."""
    check_header(header)
    name, packed, size = str(path), _is_packed(path), limits.PART_CELLS
    with _opened(path) as file:
        top = b"".join(islice(file, (header or 0) + 20 * EDGE_ROWS))
        try:
            layout, separator = delimited.layout_of(as_utf8(top, name), name, header)
        except DataError as error:
            if str(error) == NO_ROWS or not top.strip():
                return
            raise
        line = layout.body[0][0]
        file.seek(start := delimited.start_of_line(top, line))
        content = _whole_rows(file, size, separator)
        while content:
            following = _whole_rows(file, size, separator)
            if len(following) < size // 4 or not following.strip():  # So that one run has all of a footer.
                content, following = content + following + file.read(), b""
            span = range(start, start := start + len(content))
            yield Lines(
                path.resolve(), name, content if packed else span, line, layout, separator, not following
            )
            line, content = line + content.count(b"\n"), following


def _whole_rows(file: IO[bytes] | gzip.GzipFile, size: int, separator: str) -> bytes:
    """`size` bytes, and on to a line's end outside quotes. Only at a cell's start does a quote open it."""
    content = file.read(size) + file.readline()
    if b'"' not in content:
        return content
    mark = re.escape(separator.encode())
    opening = rb'(?:(?<![^\r\n%s])|(?<=%s ))"' % (mark, mark)
    closed = re.compile(rb'(?:[^"]++|%s[^"]*+(?:""[^"]*+)*+"|(?!%s)")*+' % (opening, opening))
    found = closed.match(content)
    assert found is not None
    settled, rest = content[: found.end()], content[found.end() :]
    while 0 < len(rest) < _LONGEST_CELL and (line := file.readline()):
        rest += line
        if b'"' in line and closed.fullmatch(rest):
            break
    return settled + rest


def _is_packed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes] | gzip.GzipFile]:
    try:
        with gzip.open(path) if _is_packed(path) else path.open("rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"{path} is a damaged or incomplete gzip file. Save or download it again.") from error
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror or error}.") from error
