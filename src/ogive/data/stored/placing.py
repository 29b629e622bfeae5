"""Deciding whether responses are read whole or in parts, and where they then stay."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ogive.data import limits
from ogive.data.cells import Cells, StoredCells, held
from ogive.data.keys import Key
from ogive.data.layout import Layout
from ogive.data.options import Options
from ogive.data.responses import Responses
from ogive.data.stored.shelf import Shelf
from ogive.data.stored.stores import Cluster, Disk, Store


def layout_in_parts(
    source: object, options: Options, key: Key | None, known: Sequence[str] | None = None
) -> Layout | None:
    """None for a source that is to be read whole."""
    from ogive.data.stored import pieces
    from ogive.data.stored.layout import WHOLE_ONLY, lay_out_in_parts

    if not pieces.comes_in_parts(source):
        whole = options.stream is False or options.given & WHOLE_ONLY or not pieces.can_be_cut(source)
        if whole or not (options.stream or options.client is not None or pieces.is_large(source)):
            return None
    return lay_out_in_parts(source, options.without("client"), key, _store(options.client), known)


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
