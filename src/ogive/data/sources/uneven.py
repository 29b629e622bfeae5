"""Blocks of a large CSV file whose lines are not all full rows: blank, short, or part of a longer cell."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Bools, Ints

_QUOTE, _RETURN, _SPACE = b'"\r '


class IrregularError(Exception):
    """The block needs reading row by row."""


@dataclass(frozen=True)
class Body:
    """The rows of data: `content[start:stop]`."""

    content: bytes
    start: int
    stop: int
    newline: bytes
    separator: str
    sound: Callable[[bytes], bool]
    """Whether rows that span lines are really single rows, and not several behind a stray quote."""

    def blocks(self, step: int, *, quoted: bool) -> Iterator[Ints]:
        """Whole lines, about `step` bytes at a time. If `quoted`, no block ends inside quotes."""
        data, start = np.frombuffer(self.content, np.uint8), self.start
        while start < self.stop:
            stop = self._line_end(start + step)
            quotes = self.content.count(b'"', start, stop) if quoted else 0
            while quotes % 2:
                if stop == self.stop or stop > start + step + (1 << 17):
                    raise IrregularError
                quotes += self.content.count(b'"', stop, stop := self._line_end(stop))
            yield data[start:stop]
            start = stop

    def _line_end(self, position: int) -> int:
        return self.content.find(self.newline, position, self.stop) + 1 or self.stop


@dataclass(frozen=True, eq=False)
class Rows:
    """Where a block's rows stand."""

    lines: Ints
    """(rows,) each one's first line, counted from 0 in the block."""
    short: Bools
    n_lines: int
    keeps_empty: bool
    """Whether some row ends in an empty cell."""


def evened(block: Ints, body: Body, width: int) -> tuple[Ints, Rows]:
    """`block` with its short rows filled up to `width` cells."""
    newline, separator = body.newline[0], ord(body.separator)
    if block[-1] != newline:
        block = np.append(block, np.uint8(newline))
    breaks, quotes = np.flatnonzero(block == newline), np.flatnonzero(block == _QUOTE)
    # Counting quotes tells inside from outside only if each opens a cell or doubles another.
    if not np.isin(block[quotes[::2] - 1], (separator, newline, _QUOTE)).all():
        raise IrregularError
    last = np.flatnonzero(np.searchsorted(quotes, breaks) % 2 == 0)
    first = np.append(0, last[:-1] + 1)
    starts, ends = np.append(0, breaks + 1)[first], breaks[last]
    spanning = zip(starts[last > first].tolist(), ends[last > first].tolist(), strict=True)
    if not body.sound(b"".join(block[start : end + 1].tobytes() for start, end in spanning)):
        raise IrregularError
    ends -= (block[ends - 1] == _RETURN) & (ends > starts)
    filled = ends > starts
    first, starts, ends = first[filled], starts[filled], ends[filled]

    parts = block == separator
    if len(quotes):
        parts &= ~np.logical_xor.accumulate(block == _QUOTE)
    lacking = np.maximum(width - 1 - np.add.reduceat(parts, starts, dtype=np.int32), 0)
    final = block[ends - 1]
    empty = (final == separator) | (final <= _SPACE) | ((final == _QUOTE) & (block[ends - 2] == _QUOTE))
    rows = Rows(first, lacking > 0, len(breaks), bool(empty.any()))
    return np.insert(block, np.repeat(ends, lacking), separator) if lacking.any() else block, rows


def numbered(blocks: Sequence[Rows], first: int) -> tuple[Ints, Ints]:
    """The line in the file of every row, and of the short ones."""
    offsets = first + np.cumsum([0, *(rows.n_lines for rows in blocks[:-1])])
    lines = np.concatenate([rows.lines + offset for rows, offset in zip(blocks, offsets, strict=True)])
    short = lines[np.concatenate([rows.short for rows in blocks])]
    if len(short) == 1 or (len(short) and any(rows.keeps_empty for rows in blocks)):
        raise IrregularError
    return lines, short
