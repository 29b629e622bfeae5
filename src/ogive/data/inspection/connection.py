"""Which items are linked by the persons who answered them."""

from __future__ import annotations

import numpy as np

from ogive.arrays import Ints
from ogive.data.cells import (
    Cells,
    DenseCells,
    StoredCells,
    blocks_of,
    from_entries,
)


def linked_blocks(cells: Cells) -> list[Ints]:
    """The items, split into the blocks that no chain of shared respondents connects, largest first."""
    n_persons, n_items = cells.shape
    if cells.answered.max() == n_items:
        return [np.arange(n_items)]
    if isinstance(cells, StoredCells):
        # Each part's blocks stand in for persons who answered just those items.
        found = [block for own in cells.parts.map(linked_blocks) for block in own]
        persons: Ints = np.repeat(np.arange(len(found)), list(map(len, found)))
        return linked_blocks(
            from_entries(
                persons, np.concatenate(found), np.zeros(len(persons), np.int8), (len(found), n_items)
            )
        )
    if isinstance(cells, DenseCells):
        # Usually the persons who share an item with the most diligent one cover every item.
        sample = cells.scores[:: 1 + n_persons // 500] >= 0
        if sample[sample[:, cells.scores[cells.answered.argmax()] >= 0].any(axis=1)].any(axis=0).all():
            return [np.arange(n_items)]

    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    labels: Ints = np.arange(n_items)
    for rows in blocks_of(n_persons, 1000 + 4 * n_items * n_persons // (1 + int(cells.answered.sum()))):
        # Each person links their successive answers. Most links are soon within one block already.
        persons, items, _ = cells.take_persons(rows).entries()
        ends = labels.take(items)
        if (new := np.flatnonzero((persons[1:] == persons[:-1]) & (ends[1:] != ends[:-1]))).size:
            links = coo_array((np.ones(len(new), bool), (ends[new], ends[new + 1])), shape=(n_items,) * 2)
            labels = connected_components(links, directed=False)[1][labels]
            if not np.ptp(labels):
                break
    order = np.argsort(labels, kind="stable")
    return sorted(np.split(order, np.flatnonzero(np.diff(labels[order])) + 1), key=len, reverse=True)
