"""Deciding whether responses are read whole or in parts, and where they then stay."""

from __future__ import annotations

from dataclasses import replace
from os import PathLike
from typing import Any

from ogive.data import limits, sources
from ogive.data.cells import Cells, StoredCells, held
from ogive.data.columns import Sheet
from ogive.data.options import Options
from ogive.data.responses import Responses
from ogive.data.stored.shelf import Shelf
from ogive.data.stored.stores import Cluster, Disk, Store
from ogive.errors import DataError

_WHOLE_ONLY = frozenset({"transpose", "sheet", "pattern"})
"""The options of `read` that need the whole table at once."""


def sheet_of(source: object, options: Options) -> Sheet:
    """The columns of `source`. Their cells stay in parts if it comes so, is large, or that is asked."""
    if isinstance(source, str | PathLike) or hasattr(type(source), "npartitions"):
        from ogive.data.stored import pieces

        source = pieces.as_frame(source)
        asked = options.stream or options.client is not None
        whole = options.stream is False or options.given & _WHOLE_ONLY
        if pieces.comes_in_parts(source) or (not whole and pieces.is_to_be_cut(source, asked=asked)):
            from ogive.data.stored.joining import stored_sheet

            if options.given & {"sheet", "transpose"}:
                raise DataError("`sheet` and `transpose` are for one file. Give that in place of a folder.")
            return stored_sheet(source, options.header, _store(options.client))
    return sources.load(source, sheet=options.sheet, header=options.header)


def placed(data: Responses, stream: bool | None, client: Any) -> Responses:
    """`data` on the cluster if there is one, on disk if asked or too large, and otherwise in memory."""
    cells = data.cells
    if not isinstance(cells, StoredCells):
        moved = cells if client is None and not stream else _shelved(cells, _store(client))
    elif client is not None:
        there = isinstance(cells.parts.store, Cluster) and cells.parts.store.client is client
        moved = cells if there else _moved(cells, Cluster(client))
    else:
        small = isinstance(cells.parts.store, Disk) and cells.n_bytes <= limits.comfortable_bytes()
        moved = held(cells) if stream is False or (small and stream is None) else cells
    if moved is cells:
        return data
    return replace(data, cells=moved, options=data.options and placed(data.options, stream, None))


def _store(client: Any) -> Store:
    return Disk() if client is None else Cluster(client)


def _shelved(cells: Cells, store: Store) -> StoredCells:
    n_rows = cells.shape[0]
    n_parts = min(n_rows, max(-(-cells.n_bytes // limits.PART_CELLS), 8))
    ends = [n_rows * part // n_parts for part in range(n_parts + 1)]
    rows = list(map(slice, ends, ends[1:]))
    handles = store.keep(_itself, ((cells.take_persons(each),) for each in rows))
    return StoredCells.of(Shelf(store, handles, [each.stop - each.start for each in rows]))


def _moved(cells: StoredCells, store: Store) -> StoredCells:
    handles = store.keep(_itself, zip(cells.parts.map(_itself)))
    return replace(cells, parts=Shelf(store, handles, cells.parts.sizes))


def _itself(part: Cells) -> Cells:
    return part
