"""What classical statistics need of the items' covariances, with no items x items matrix on a long test.

Each covariance or correlation is taken over the persons who answered both items, about their own means.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Floats
from ogive.data.cells import Cells
from ogive.data.inspection.choices import ratio, row_blocks
from ogive.diagnostics.pairwise.pairs import Persons, as_given, correlations

_HELD = 2_000
"""Up to this many items, pairwise correlations are kept instead of computed again for each use."""


@dataclass(frozen=True, eq=False)
class Covariances:
    with_total: Floats
    """(items,) the row sums of the covariance matrix."""
    correlate: Callable[[Floats], Floats]
    """Multiplication by the correlation matrix."""


def covariances(cells: Cells, counts: Floats | None, weights: Floats | None) -> Covariances | None:
    """None if some pair was answered by fewer than two persons. Every item varies and every row counts.

    `weights` are the rows' whole weights, `counts` included.
    """
    n_rows, n_items = cells.shape
    if cells.complete:
        return _complete(cells, n_rows if counts is None else counts.sum(), weights)
    if (cells.answered.astype(float) ** 2).sum() < n_items**2:  # Too few answers to cover every pair.
        return None
    with_total, held = [], []
    for covariance, correlation in _pairwise(cells, counts, weights):
        if np.isnan(covariance).any():
            return None
        with_total.append(covariance.sum(axis=1))
        if n_items <= _HELD:
            held.append(correlation)

    def correlate(x: Floats) -> Floats:
        blocks = held or (correlation for _, correlation in _pairwise(cells, counts, weights))
        return np.concatenate([block @ x for block in blocks])

    return Covariances(np.concatenate(with_total), correlate)


def _complete(cells: Cells, n: float, weights: Floats | None) -> Covariances:
    n_rows, n_items = cells.shape
    total = n_rows if weights is None else weights.sum()
    if n_items <= n_rows and n_items <= _HELD:
        products, sums = np.zeros((n_items, n_items)), np.zeros(n_items)
        for rows in row_blocks(cells, max(n_items, 400)):
            # Sums of whole numbers below 2^24 are exact in single precision, as a block's are.
            x = cells.dense(rows).astype(np.float32 if weights is None else float)
            each = np.ones(len(x), x.dtype) if weights is None else weights[rows]
            products += x.T @ (x if weights is None else x * each[:, None])
            sums += each @ x
        products -= np.outer(sums, sums / total)
        squares = products.diagonal()

        def times(v: Floats) -> Floats:
            return products @ v
    else:
        each = np.ones(n_rows) if weights is None else weights
        centred = (cells.dense() - each @ cells.dense() / total) * np.sqrt(each)[:, None]
        squares = np.einsum("nj,nj->j", centred, centred)

        def times(v: Floats) -> Floats:
            return (centred @ v) @ centred

    roots = np.sqrt(squares)
    return Covariances(times(np.ones(n_items)) / total * n / (n - 1), lambda x: times(x / roots) / roots)


def _pairwise(cells: Cells, counts: Floats | None, weights: Floats | None) -> Iterator[tuple[Floats, Floats]]:
    """Successive rows of the covariance and correlation matrices."""
    for _, n, r, covariance in correlations(Persons(cells, counts, weights), as_given):
        # An item that is constant among a pair's persons is unrelated to the other there.
        yield covariance * ratio(n, n - 1), np.nan_to_num(r)
