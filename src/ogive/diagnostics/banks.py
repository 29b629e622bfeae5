"""Item banks, in which pairs of items are too many to go through, and most have next to no persons."""

from __future__ import annotations

import numpy as np

from ogive.arrays import Ints
from ogive.data.cells import Cells

LARGEST_TEST = 500
"""Sparse answers to more items than this are a bank."""
_CORE = 200
_LONGEST_PAIRED = 2_000
"""Past this many items, even complete answers have too many pairs."""


def is_bank(cells: Cells) -> bool:
    return cells.sparse and cells.shape[1] > LARGEST_TEST


def core_items(cells: Cells) -> Ints:
    """In input order, the items that stand for a bank or a very long test; or all the items of another."""
    if not is_bank(cells) and cells.shape[1] <= _LONGEST_PAIRED:
        return np.arange(cells.shape[1])
    tally = cells.tally()
    varies = np.count_nonzero(tally, axis=1) > 1
    if not is_bank(cells):
        candidates = np.flatnonzero(varies)
        return candidates[np.unique(np.arange(_CORE) * len(candidates) // _CORE)[: len(candidates)]]
    return np.sort(np.argsort(-tally.sum(axis=1) * varies, kind="stable")[:_CORE])


def core_choice(cells: Cells) -> str:
    """How `core_items` were chosen."""
    return "most answered" if is_bank(cells) else "evenly spread"
