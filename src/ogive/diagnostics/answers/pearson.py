"""Pearson's X2 for items' tables of counts by score group and category, after merging thin cells.

The order of the merges is R mirt's, so that S-X2 and its degrees of freedom agree with it.
"""

from __future__ import annotations

import numpy as np

from ogive.arrays import Bools, Floats

_LEAST_EXPECTED = 1.0
_RARE_COLUMN = 0.075
"""A category left in under this share of the groups joins its neighbour. It is read off R mirt's tables."""


def pearson(observed: Floats, expected: Floats) -> tuple[Floats, Floats]:
    """(J,) X2 and (J,) free cells, for (J, groups, K) tables in which all items have the same group sizes."""
    tables = _joined_lone_persons(np.stack([observed, expected]))
    if not tables.size:
        return np.zeros(len(observed)), np.zeros(len(observed))
    if tables.shape[3] > 2:
        _merge_categories(tables)
    _merge_groups(tables)
    observed, expected = tables
    used = expected > 0
    terms = np.divide((observed - expected) ** 2, expected, out=np.zeros(used.shape), where=used)
    return terms.sum(axis=(1, 2)), (used.sum(axis=(1, 2)) - used.any(axis=2).sum(axis=1)).astype(float)


def _joined_lone_persons(tables: Floats) -> Floats:
    """Without empty groups. A group of one person joins the next or, if it is last, the previous."""
    starts, held = [0], 0.0
    for group, size in enumerate(tables[0, 0].sum(axis=1).tolist()):
        held += size
        if held > 1:
            starts.append(group + 1)
            held = 0.0
    return np.add.reduceat(tables, starts[:-1], axis=2) if len(starts) > 1 else tables[:, :, :0]


def _merge_categories(tables: Floats) -> None:
    """In each row the smallest thin cell joins its smaller neighbour, down to two. Zeros pad the end."""
    n_categories = tables.shape[3]
    rows = tables.reshape(2, -1, n_categories)
    thin = np.arange(rows.shape[1])
    for width in range(n_categories, 2, -1):
        thin = thin[rows[1, thin, :width].min(axis=1) < _LEAST_EXPECTED]
        cells, each = rows[:, thin, :width], np.arange(len(thin))
        smallest = width - 1 - cells[1, :, ::-1].argmin(axis=1)
        walled = np.full((len(thin), width + 2), np.inf)
        walled[:, 1:-1] = cells[1]
        left = smallest - (walled[each, smallest] <= walled[each, smallest + 2])
        cells[:, each, left] += cells[:, each, left + 1]
        kept = np.arange(width - 1) + (np.arange(width - 1) > left[:, None])
        rows[:, thin, : width - 1] = cells[:, each[:, None], kept]
        rows[:, thin, width - 1] = 0.0
    for column in range(n_categories - 1, 1, -1):
        rare = (tables[1, :, :, column] > 0).mean(axis=1) < _RARE_COLUMN
        tables[:, rare, :, column - 1] += tables[:, rare, :, column]
        tables[:, rare, :, column] = 0.0


def _merge_groups(tables: Floats) -> None:
    """The lowest group with a thin cell joins its smaller neighbour, again and again. It leaves zeros."""
    _, n_items, n_groups, _ = tables.shape
    sizes = np.full((n_items, n_groups + 1), np.inf)
    sizes[:, :-1] = tables[0].sum(axis=2)
    # Groups are passed in order, all items at once. `settled` is each item's last group with no thin cell.
    settled = np.full(n_items, -1)
    suspect = _thin(tables[1]).sum(axis=0) > 0
    for group in range(n_groups):
        if not suspect[group]:
            settled[:] = group
            continue
        thin = _thin(tables[1, :, group])
        settled[~thin] = group
        items = thin.nonzero()[0]
        last = group == n_groups - 1
        lower = settled[items]
        targets = np.where(sizes[items, lower] <= sizes[items, group + 1], lower, group + 1)
        # At the last group, a target of -1 means that the item has no other group, and so no test.
        moved = items[targets >= 0] if last else items
        targets = targets[targets >= 0] if last else targets
        tables[:, moved, targets] += tables[:, moved, group]
        sizes[moved, targets] += sizes[moved, group]
        tables[:, items, group] = 0.0
        if not last:
            suspect[group + 1] = True


def _thin(expected: Floats) -> Bools:
    return np.asarray(((expected < _LEAST_EXPECTED) & (expected > 0)).any(axis=-1))
