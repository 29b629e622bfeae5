"""Where the table lies among a file's rows: below any titles and its header, and above any footer."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ogive.data.labels import parse, shown
from ogive.data.responses import Label
from ogive.data.sources.arrays import numbered_items
from ogive.data.sources.naming import HEADER_REMEDY, NO_ROWS, typed_name
from ogive.display.text import counted, listing
from ogive.errors import DataError

Row: TypeAlias = tuple[int, list[str]]
"""A line number, and the cells of the row that starts there."""

EDGE_ROWS = 60
"""How many rows at each end of a file are searched for titles, the header and footers."""
_SUMMARY = re.compile(
    r"((grand |sub|item |class |overall |group )?"
    r"(totals?|sums?|mean|average|avg|median|count|sd)( score| correct)?"
    r"|summe|gesamt|mittelwert|moyenne|(%|percent|proportion) correct|max(imum|\.)? (score|points|marks))"
    r"( ?\(.*\))?[:.]?",
    re.IGNORECASE,
)
_KEY = re.compile(r"(answer )?key|correct answers?|points possible|max(imum)? (score|points)", re.IGNORECASE)
_ID_NAME = re.compile(r"id|name|person|student|subject|item", re.IGNORECASE)
_ENOUGH_ROWS = 12
"""With fewer, a word that no later row repeats may still be an answer."""


@dataclass(frozen=True)
class Layout:
    names: list[str]
    body: Sequence[Row]
    """The first rows of data."""
    wording: dict[str, str]
    notes: list[str]


def filled(cells: Sequence[str]) -> list[str]:
    return [text for cell in cells if (text := cell.strip())]


def find_layout(head: Sequence[Row], name: str, header: int | bool | None) -> Layout:
    """The layout that a file's first rows show."""
    rows = [row for row in head if filled(row[1])]
    if not rows:
        raise DataError(f"{name} is empty. It needs item names, then one row per person.")
    answers = _repeated(rows)
    if header is False:
        return Layout(_invented_names(rows), [row for row in head if row[0] >= rows[0][0]], {}, [])
    if header is None and (joined := _two_row_names(rows)):
        note = f"Lines {rows[0][0]} and {rows[1][0]} together name the columns."
        return Layout(joined, [row for row in head if row[0] > rows[1][0]], {}, [note])
    if header is None:
        at = _header_position(rows, answers)
    elif (at := next((i for i, row in enumerate(rows) if row[0] == header), -1)) < 0:
        raise DataError(f"`header` is {header}, but that row of {name} is empty or absent.")
    (line, cells), titles, below = rows[at], rows[:at], rows[at + 1 :]
    notes = [_skipped(titles, "above")] if titles else []
    described = len(below) > 2 and _describes_columns(below[0][1], below[1:])
    if header is None and below and not described and _is_data(cells, below, name):
        if any(len(filled(title)) > 1 for _, title in titles):
            raise DataError(f"No row at the top of {name} names all its columns. {HEADER_REMEDY}")
        names = _invented_names(rows[at:])
        notes.append(f"The file has no header, so its columns are named {listing(names, 3)}.")
        return Layout(names, [row for row in head if row[0] >= line], {}, notes)

    names = [typed_name(cell) for cell in cells]
    wording: dict[str, str] = {}
    names[0] = names[0].removeprefix("# ")
    while len(below) > 2 and _describes_columns(below[0][1], below[1:]):
        line, texts = below.pop(0)
        use = "are left out" if wording else "are taken as their wording"
        notes.append(f"The cells in line {line} describe the columns, and {use}.")
        wording = wording or {key: text.strip() for key, text in zip(names, texts, strict=False) if text}
    if len(below) > 2 and len(names) > 3 and _KEY.fullmatch(label := filled(below[0][1])[0]):
        line, _ = below.pop(0)
        notes.append(f"Line {line} ({shown(label)}) is not a person, and is left out.")
    if not (body := [row for row in head if row[0] > line and row[1]]):
        raise DataError(NO_ROWS)
    if _has_row_names(names, below):
        names.insert(0, "")
        notes.append("The header is one cell short, so the first column is taken as row names.")
    return Layout(names, body, wording, notes)


def without_footer(tail: Sequence[Row], layout: Layout) -> tuple[Sequence[Row], list[str]]:
    """A file's last rows without the totals and remarks that close it, and a note on those."""
    end = len(tail)
    for position in reversed(range(len(tail))):
        if filled(tail[position][1]):
            before = [cells for line, cells in layout.body if line < tail[position][0] and filled(cells)]
            if not before or not _is_footer(tail[position][1], before[: max(3, len(before) // 2)], layout):
                break
            end = position
    footer = [row for row in tail[end:] if filled(row[1])]
    while footer and end and not filled(tail[end - 1][1]):
        end -= 1
    return tail[:end], [_skipped(footer, "below")] if footer else []


def _skipped(rows: Sequence[Row], side: str) -> str:
    starts = listing((shown(filled(cells)[0]) for _, cells in rows), 3)
    return f"Left out {counted(len(rows), 'line')} {side} the table: {starts}."


def _labels(cells: Sequence[str]) -> list[Label]:
    return [label for label in map(parse, cells) if label is not None]


def _repeated(rows: Sequence[Row]) -> set[Label]:
    """What several cells say, as answers do."""
    counts = Counter(cell for _, cells in rows for cell in cells)
    return set(_labels([cell for cell, n in counts.items() if n > 2]))


def _column(rows: Sequence[Row], position: int) -> list[str]:
    return filled([cells[position] for _, cells in rows if position < len(cells)])


def _two_row_names(rows: Sequence[Row]) -> list[str]:
    """The names where an id's heading has nothing below it, and questions span the columns of their parts."""
    if len(rows) < _ENOUGH_ROWS or len(rows[0][1]) != len(rows[1][1]):
        return []
    upper, lower = ([typed_name(cell) for cell in cells] for _, cells in rows[:2])
    labels, spans = _labels(lower), "" in upper
    if lower[0] or not upper[0].casefold().endswith("id") or set(map(type, labels)) != {str}:
        return []
    if not _repeated(rows[2:]).isdisjoint(labels) or (not spans and len(set(labels)) == len(labels)):
        return []
    following = [*upper[1:], upper[0]]
    return [
        own if own and after else part or own
        for own, after, part in zip(upper, following, lower, strict=True)
    ]


def _header_position(rows: Sequence[Row], answers: Collection[Label]) -> int:
    """Past the rows that fill few columns, the fullest of the rows of plain text that follow."""
    sizes = [len(filled(cells)) for _, cells in rows]
    width = sorted(sizes)[-2] if len(sizes) > 3 else max(sizes)
    start = 0
    while 2 * sizes[start] <= width and parse(filled(rows[start][1])[0]) not in answers:
        start += 1
    best = start
    for position in range(start + 1, len(rows) - 1):
        if _describes_columns(rows[position][1], rows[position + 1 :]):
            if len(set(filled(rows[position][1]))) > len(set(filled(rows[best][1]))):
                best = position
        elif sizes[position] >= width or any(label in answers for label in _labels(rows[position][1])):
            break
    return best


def _describes_columns(cells: Sequence[str], below: Sequence[Row]) -> bool:
    """Whether a row holds varied text where the rows below hold codes."""
    labels = _labels(cells)
    if len(labels) < 2 or 2 * len(set(labels)) <= len(labels) or not all(isinstance(x, str) for x in labels):
        return False
    lower, coded = below[len(below) // 2 :], []
    texts = [(position, label) for position, cell in enumerate(cells[:200]) if (label := parse(cell))]
    for position, label in texts:
        column = _labels(_column(lower, position))
        words = len(below) >= _ENOUGH_ROWS and 2 * len(set(column)) <= len(column)
        if column and (words or str not in map(type, column)):
            coded.append(label)
    seen = _labels(list({cell for _, row in below for cell in row[:200]}))
    return len(coded) >= max(2, len(texts) / 2) and set(coded).isdisjoint(seen)


def _is_data(cells: Sequence[str], below: Sequence[Row], name: str) -> bool:
    """Whether the first row holds answers and not names. A row that could be either is refused."""
    labels, seen = _labels(cells), _repeated(below) | set(_labels([c for _, row in below[:3] for c in row]))
    numbers = [label for label in labels if not isinstance(label, str)]
    alike = [label for label in labels if label in seen]
    # A word above numbers is a name, whatever stands beside it.
    words_over_numbers = any(
        isinstance(parse(cell), str) and (under := _labels(_column(below, j))) and str not in map(type, under)
        for j, cell in enumerate(cells[:200])
    )
    counting = len(numbers) > 2 and numbers in (list(range(len(numbers))), list(range(1, len(numbers) + 1)))
    if words_over_numbers or counting or not alike or _ID_NAME.fullmatch(cells[0].strip()):
        return False
    if len(set(alike)) < len(alike) and 2 * len(alike) >= len(labels):
        return True
    if 2 * len(alike) >= len(labels) or len(numbers) >= len(labels) - 1 < 4:
        start = listing(map(shown, filled(cells)), 5)
        raise DataError(f"The first row of {name} ({start}) could be a header or answers. {HEADER_REMEDY}")
    return False


def _invented_names(rows: Sequence[Row]) -> list[str]:
    width = max(j + 1 for _, cells in rows for j, cell in enumerate(cells) if cell.strip())
    first = set(_labels(_column(rows, 0)))
    own = first - _repeated([(line, cells[1:]) for line, cells in rows])
    if width > 1 and len(own) > max(2, len(first) / 2):
        return ["id", *numbered_items(width - 1)]
    return list(numbered_items(width))


def _has_row_names(names: Sequence[str], below: Sequence[Row]) -> bool:
    """R's `write.table` gives the row names no header cell."""
    longer = all(len(cells) == len(names) + 1 for _, cells in below)
    return longer and bool(_column(below, len(names))) and len(set(_column(below, 0))) == len(below) > 2


def _is_footer(cells: Sequence[str], data: Sequence[Sequence[str]], layout: Layout) -> bool:
    first, *rest = filled(cells)
    position = [cell.strip() for cell in cells].index(first)
    above = filled([row[position] for row in data if position < len(row)])
    seen = {cell.strip() for row in data for cell in row}
    if (
        first in seen
        or not isinstance(parse(first), str)
        or (position and any(filled(r[:position]) for r in data))
    ):
        return False
    if len(rest) > 2 and _KEY.fullmatch(first):
        return True
    numeric = not any(isinstance(label, str) for label in _labels(above))
    if _SUMMARY.fullmatch(first):
        return numeric or " " in first or 2 * sum(cell in seen for cell in rest) < max(len(rest), 1)
    # A lone cell could be the id of a person with no answers, and is kept unless it is plainly a remark.
    short = len(cells) < len(layout.names)
    marked = any(mark in first and mark not in "".join(above) for mark in ":#*" + " " * short)
    wordy = len(first.split()) > 2 + max((len(cell.split()) for cell in above), default=0)
    if rest:
        return short and (marked or wordy) and seen.isdisjoint(rest)
    return marked or wordy or (short and numeric)
