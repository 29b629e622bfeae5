"""Something to know about each item, such as its key or its wording, however the user has it."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ogive.data import sources
from ogive.data.columns import Column, Sheet
from ogive.data.labels import as_code, parse
from ogive.data.shaping.names import ID, ITEM, LIKELY_ID, called
from ogive.display.text import listing
from ogive.errors import DataError

_NO_HEADING = re.compile(r".|.*\d.*")
_WORDING = r"(item |question )?(wording|text|label|stem|content|description)"


def by_item(source: Any, option: str, heading: str) -> list[tuple[str | None, Any]]:
    """Pairs of item name and value, from a mapping, a sequence (whose names are None) or a table.

    A table has a row for each item, with the values under a name that matches `heading`, or else is one row.
    """
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.Series):
        numbered = source.index.equals(pandas.RangeIndex(len(source)))
        values = source.astype(object).where(source.notna(), None).tolist()
        return list(zip([None] * len(values) if numbered else map(str, source.index), values, strict=True))
    if isinstance(source, Mapping):
        return [(str(name).strip(), value) for name, value in source.items()]
    if isinstance(source, list | tuple) or (isinstance(source, np.ndarray) and source.ndim == 1):
        return [(None, value) for value in source]
    is_file = isinstance(source, str | os.PathLike)
    try:
        sheet = _load_file(source, option, heading) if is_file else sources.load(source)
    except DataError as error:
        raise DataError(f"In `{option}`: {error}") from error
    if not isinstance(sheet, Sheet):
        return [(None, value) for value in sheet]
    columns = list(sheet.columns)
    values = called(columns, heading)
    naming = called((c for c in columns if c not in values[:1]), ITEM, ID, LIKELY_ID, "variable")
    if sheet.n_rows == 1 and not (values and naming):
        return [(column.name, _cells(column)[0]) for column in columns if column not in naming]
    # A file with no header begins with an option, or with a numbered item.
    headless = is_file and not values and not naming and any(_NO_HEADING.fullmatch(c.name) for c in columns)
    if len(columns) == 1:
        cells = [columns[0].name] * headless + _cells(columns[0])
        return list(
            zip([None] * len(cells) if sheet.ids is None else map(str, sheet.ids), cells, strict=True)
        )
    first = (naming or [column for column in columns if column not in values] or columns)[0]
    if len(values := values or [column for column in columns if column is not first]) != 1:
        raise DataError(
            f"The `{option}` table has the columns {listing(sheet.by_name)}. Give it two, item and {option}, "
            f"or else one row under the item names. In a workbook, it may be a sheet named {option.title()}."
        )
    pairs = list(zip(_cells(first), _cells(values[0]), strict=True))
    if headless:
        pairs.insert(0, (first.name, values[0].name))
    return [(str(name).strip(), value) for name, value in pairs if parse(name) is not None]


def rows_by_item(source: Any, option: str) -> tuple[list[str], list[tuple[str | None, Any]]]:
    """The other headings of a table with a row for each item, and pairs of item name (or None) and row."""
    is_file = isinstance(source, str | os.PathLike)
    try:
        first = sources.load(source, header=False).columns[1:] if is_file else ()
        if first and all(parse(_cells(column)[0]) in (0, 1) for column in first):
            raise DataError("The file has no header. Name its columns in the first row.")
        sheet = sources.load(source, header=1 if is_file else None)
    except DataError as error:
        raise DataError(f"In `{option}`: {error}") from error
    columns = list(sheet.columns)
    # A first column that is mostly not 0 or 1 names the items, under any heading.
    naming = called(columns, ITEM, ID, LIKELY_ID, "variable") or [
        column
        for column in columns[:1]
        if 2 * sum(as_code(parse(cell) or 0) in (0, 1) for cell in _cells(column)) < sheet.n_rows
    ]
    labels = _cells(naming[0]) if naming else sheet.ids
    names = [None] * sheet.n_rows if labels is None else [str(label).strip() for label in labels]
    others = [column for column in columns if column not in naming[:1]]
    rows = zip(*map(_cells, others), strict=True)
    return [column.name for column in others], list(zip(names, rows, strict=False))


def named(
    pairs: Sequence[tuple[str | None, Any]], items: Sequence[str], offered: Collection[str], option: str
) -> list[tuple[str, Any]]:
    """`pairs` with the data's names: by position if they have none, or only the numbers 1, 2, ..."""
    names, known = [name for name, _ in pairs], set(offered)
    if None in names or (names == [str(j + 1) for j in range(len(names))] and not known.issuperset(names)):
        if len(pairs) != len(items):
            raise DataError(
                f"`{option}` has {len(pairs):,} entries and no item names, but the data have {len(items):,} "
                f"items ({listing(items, 4)}). Give one for each item, or give them by name."
            )
        names = list(items)
    return [(str(name), value) for name, (_, value) in zip(names, pairs, strict=True)]


def read_wording(
    source: object, items: Sequence[str], offered: Collection[str]
) -> tuple[dict[str, str], list[str]]:
    """Each item's wording, and a note on the items that have none."""
    pairs = named(by_item(source, "wording", _WORDING), items, offered, "wording")
    given = {name: str(text).strip() for name, text in pairs if parse(text) is not None}
    if not (wording := {item: given[item] for item in items if item in given}):
        raise DataError(
            f"`wording` names none of the items. It has {listing(given, 4) or 'nothing'}; the data have "
            f"{listing(items, 4)}."
        )
    lacking = [item for item in items if item not in wording]
    return wording, [f"No wording is given for {listing(lacking)}."] if lacking else []


def _load_file(path: str | os.PathLike[str], option: str, heading: str) -> Sheet | list[Any]:
    """The file's table, or its cells if it is a single line.

    A header is recognised by how it differs from answers, which these tables do not hold. So that is trusted
    only where it finds a known heading, and otherwise the first line is the header.
    """
    sheets, errors = {}, []
    for header in None, 1, False:
        try:
            sheets[header] = sheet = sources.load(path, header=header, topic=option)
        except DataError as error:
            errors.append(error)
            continue
        if header is False and sheet.n_rows == 1:
            return [_cells(column)[0] for column in sheet.columns]
        if header == 1 or (header is None and called(sheet.columns, heading)):
            return sheet
    if None not in sheets:
        raise errors[0]
    return sheets[None]


def _cells(column: Column) -> list[Any]:
    values = [*column.values.tolist(), None]
    return [values[code] for code in column.codes.tolist()]
