"""From pieces to one sheet, with the decisions that need a whole file or all the files."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain, groupby
from typing import Any

import numpy as np

from ogive.data.columns import Column, Sheet
from ogive.data.sources.grid import ShortLines, blank_rows, is_padded
from ogive.data.sources.naming import NO_ROWS
from ogive.data.stored.columns import (
    ROW_LABELS,
    Digest,
    Origin,
    Part,
    StoredColumn,
    StoredSheet,
    Table,
    compact,
    digested,
)
from ogive.data.stored.pieces import Rows, pieces_of
from ogive.data.stored.shelf import Shelf
from ogive.data.stored.stores import Store
from ogive.display.text import listing
from ogive.errors import DataError


@dataclass(frozen=True, eq=False)
class _Summary:
    """What is brought back of a piece."""

    rows: Rows
    """With a sheet of no columns."""
    size: int
    n_blank: int
    digests: dict[str, Digest]
    constants: Collection[str]


def stored_sheet(source: object, header: int | bool | None, store: Store) -> StoredSheet:
    """The columns of a file, a folder or a Dask DataFrame, with their cells left in `store`."""
    origins: list[Origin] = []

    def jobs() -> Iterator[tuple[Any, ...]]:
        for piece in pieces_of(source, header, store):
            origins.append(piece.origin)
            yield piece.read, piece.constants, *piece.arguments

    handles = store.keep(_read, jobs())
    found = list(zip(origins, store.run(lambda kept: kept[0], zip(handles)), strict=True))
    used = [place for place, (_, each) in enumerate(found) if each.size]
    if not used:
        raise DataError(NO_ROWS)
    summaries = [found[place][1] for place in used]
    parts: Shelf[Any] = Shelf(store, handles, [each.size for _, each in found])
    table = Table(
        parts.only(used).derived(lambda kept: kept[1]),
        [each.digests for each in summaries],
        [origins[place] for place in used],
    )
    names = dict.fromkeys(chain(*table.digests))
    names.pop(ROW_LABELS, None)
    _require_one_order(table)
    sheets = [each.rows.sheet for each in summaries if each.rows.sheet]
    indexes = {each.rows.index for each in summaries}
    sheet = StoredSheet(
        tuple(StoredColumn.of(name, table) for name in names),
        wording={name: text for each in reversed(sheets) for name, text in each.wording.items()},
        notes=tuple(dict.fromkeys(_notes(found, table.several))),
        table=table,
        index=indexes.pop() if len(indexes) == 1 else (),
        from_folders=frozenset(chain(*(each.constants for each in summaries))),
    )
    n_blank = sum(each.n_blank for each in summaries)
    if n_blank and is_padded(sheet.columns, sheet.n_rows - n_blank):
        return sheet.take(~np.concatenate(list(table.parts.map(lambda part: blank_rows(part.values())))))
    return sheet


def _read(read: Callable[..., Rows], constants: dict[str, str], *arguments: Any) -> tuple[_Summary, Part]:
    rows = read(*arguments)
    if (sheet := rows.sheet) is None:
        return _Summary(rows, 0, 0, {}, ()), {}
    n_blank = 0 if rows.short is None else int(blank_rows(sheet.columns).sum())
    part = {column.name: compact(column) for column in sheet.columns}
    added = {name: value for name, value in constants.items() if name not in part}
    for name, value in added.items():
        part[name] = Column(name, np.array([value], dtype=object), np.zeros(sheet.n_rows, np.int8))
    bare = replace(rows, sheet=Sheet((), None, sheet.wording, sheet.notes))
    return _Summary(bare, sheet.n_rows, n_blank, digested(part), tuple(added)), part


def _notes(found: Sequence[tuple[Origin, _Summary]], several: bool) -> Iterator[str]:
    """Each file's notes. One that several files share is given once."""
    files: dict[str, list[str]] = {}
    for origin, run in groupby(found, lambda pair: pair[0]):
        rows = [each.rows for _, each in run]
        shorts = [each.short for each in rows if each.short is not None]
        own = chain(*(each.sheet.notes for each in rows if each.sheet))
        for note in dict.fromkeys([*own, *(reduce(ShortLines.then, shorts).notes() if shorts else ())]):
            files.setdefault(note, []).append(origin.name)
    for note, names in files.items():
        yield f"In {listing(names, 2)}: {note}" if several else note


def _require_one_order(table: Table) -> None:
    first: dict[str, tuple[Origin, tuple[Any, ...]]] = {}
    for origin, digests in zip(table.origins, table.digests, strict=True):
        for name, order in ((name, each.order) for name, each in digests.items() if each.order):
            other, known = first.setdefault(name, (origin, order))
            short, long = sorted([order, known], key=len)
            if other is not origin and [label for label in long if label in short] != list(short):
                raise DataError(
                    f"The categories of {name} are {listing(known)} in {other.name}, but {listing(order)} in "
                    f"{origin.name}. Give them one order, or save them as text and list them in `codes`."
                )
