"""How items relate to each other before any model is fitted: correlations, loadings and direction."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ogive.arrays import Floats
from ogive.data.cells import (
    Cells,
    DenseCells,
    SparseCells,
    StoredCells,
    first_look,
    held,
    spaced_rows,
)
from ogive.data.compressed import compressed, holding

_ENOUGH_ROWS = 10_000
_ENOUGH_ANSWERS = 400
_MOST_FACTORED = 500
_SAMPLED_FROM = 2_000_000
_FEW_ITEMS = 128
"""Up to here an items x items matrix is cheaper than repeated products with the data."""


def trait_loadings(cells: Cells, tally: Floats, weights: Floats | None = None) -> Floats:
    """(items,) each item's correlation with the one factor that the items share, pointing the majority's way.

    This is least-squares factor analysis of the pairwise correlations, iterated only roughly. Unlike
    item-rest correlations it still works when half of the items are reversed. `tally` is the cells' own,
    under the same `weights`, and every item must have answers.
    """
    if isinstance(cells, StoredCells):
        cells, weights = first_look(cells, weights)
    shares = tally / tally.sum(axis=1, keepdims=True)
    scores = np.arange(tally.shape[1])
    means = shares @ scores
    sds = np.sqrt(np.maximum(shares @ scores**2 - means**2, 1e-6))
    if cells.complete and cells.shape[0] >= 2 * _ENOUGH_ROWS and weights is None:
        cells = cells.take_persons(slice(None, None, cells.shape[0] // _ENOUGH_ROWS))
    if isinstance(cells, SparseCells) and len(cells.items) > _SAMPLED_FROM:
        rows = spaced_rows(
            cells.shape[0], max(_SAMPLED_FROM, _ENOUGH_ANSWERS * len(tally)) / len(cells.items)
        )
        cells, weights = cells.take_persons(rows), None if weights is None else weights[rows]
    residuals, answered = centred(cells, means, weights)
    covary = _between_items(residuals)
    total = cells.shape[0] if weights is None else weights.sum()
    overlap = (lambda x: total * (x.sum() - x)) if answered is None else _between_items(answered)

    # Unequal first values keep a scale with exactly half its items reversed from starting at a saddle.
    start = 0.5 + 0.1 * np.abs(means / scores[-1] - 0.5)
    return one_factor(lambda x: covary(x / sds) / (sds * np.maximum(overlap(x**2), 1e-9)), start)


def several_factors(cells: Cells, tally: Floats) -> bool:
    """Whether one factor leaves a second that is, beyond chance, a quarter as strong. A rough, quick look."""
    cells = cells.sample if isinstance(cells, StoredCells) else cells
    varied = np.flatnonzero(np.count_nonzero(tally, axis=1) > 1)
    if not 6 <= len(varied) <= min(_MOST_FACTORED, cells.shape[0]):
        return False
    cells = cells.take_items(varied)
    loadings = trait_loadings(cells, cells.tally())
    matrix, n = correlations(cells, tally[varied])
    per_person = (n > 0) / np.maximum(n, 1)
    implied = np.outer(loadings, loadings) * (n > 0)
    left = matrix - implied
    first, second = np.linalg.eigvalsh(np.array([implied, left]))[:, -1]
    return bool(second - 2 * np.sqrt(per_person.sum(axis=1).max()) > first / 4)


def correlations(cells: Cells, tally: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """(items, items) rough correlations, and the persons behind each. Both have zeros on the diagonal."""
    shares, scores = tally / tally.sum(axis=1, keepdims=True), np.arange(tally.shape[1])
    sds = np.sqrt(shares @ scores**2 - (shares @ scores) ** 2)
    x, seen = centred(cells, shares @ scores, weights)
    total = float(cells.shape[0] if weights is None else weights.sum())
    n = np.full((len(tally),) * 2, total) if seen is None else as_dense(seen.T @ seen)
    np.fill_diagonal(n, 0)
    return as_dense(x.T @ x) * (n > 0) / np.maximum(n, 1) / np.outer(sds, sds), n


def one_factor(
    regress: Callable[[Floats], Floats],
    start: Floats,
    limit: float = 0.95,
    tolerance: float = 0.01,
    steps: int = 40,
) -> Floats:
    """Least-squares loadings, where `regress` gives each item's best loading given the others'."""
    loadings = start.copy()
    for _ in range(steps):
        change = (np.minimum(np.maximum(regress(loadings), -limit), limit) - loadings) * 0.6
        loadings += change
        if np.abs(change).max() < tolerance * np.abs(loadings).max():
            break
    return loadings * direction(loadings)


def direction(slopes: Floats) -> int:
    """1 if most slopes are positive, else -1. A tie goes by their sum."""
    return 1 if (np.sign(slopes).sum() or slopes.sum()) >= 0 else -1


def centred(cells: Cells, means: Floats, weights: Floats | None) -> tuple[Any, Any]:
    """(persons, items) deviations, and indicators of an answer unless all have one, times root weights."""
    cells = held(cells)
    root = None if weights is None else np.sqrt(weights, dtype=np.float32)[:, None]
    if isinstance(cells, DenseCells):
        residuals = cells.scores.astype(np.float32)
        residuals -= means.astype(np.float32)
        if cells.complete:
            return residuals if root is None else residuals * root, None
        answered = (cells.scores >= 0) * (np.float32(1) if root is None else root)
        return np.multiply(residuals, answered, out=residuals), answered

    each = np.ones(len(cells.scores)) if root is None else np.repeat(root, cells.answered).astype(float)
    roots = compressed(each, cells.items, cells.starts, cells.n_items)
    return holding(roots, each * (cells.scores - means.take(cells.items))), roots


def as_dense(product: Any) -> Floats:
    return np.asarray(product if isinstance(product, np.ndarray) else product.toarray(), dtype=float)


def _between_items(table: Any) -> Callable[[Floats], Floats]:
    """Multiplication by table' table without its diagonal."""
    dense = isinstance(table, np.ndarray)
    if dense and table.shape[1] <= min(_FEW_ITEMS, table.shape[0]):
        products = (table.T @ table).astype(float)
        np.fill_diagonal(products, 0)
        return lambda x: products @ x
    if dense:
        diagonal = np.einsum("nj,nj->j", table, table)
    else:
        diagonal = np.ones(table.shape[0]) @ holding(table, table.data**2)
    return lambda x: (table @ x.astype(table.dtype)) @ table - diagonal * x
