"""How items relate to each other before any model is fitted: direction, copies and disconnected blocks."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.data.cells import (
    Cells,
    DenseCells,
    SparseCells,
    StoredCells,
    blocks_of,
    first_look,
    from_entries,
    held,
    spaced_rows,
)
from ogive.data.compressed import compressed, holding
from ogive.data.witnesses import Witnesses

_ENOUGH_ROWS = 10_000
_ENOUGH_ANSWERS = 400
_MOST_FACTORED = 500
_FIRST_WITNESSES = 32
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
    residuals, answered = _centred(cells, means, weights)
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
    x, seen = _centred(cells, shares @ scores, weights)
    total = float(cells.shape[0] if weights is None else weights.sum())
    n = np.full((len(tally),) * 2, total) if seen is None else _as_dense(seen.T @ seen)
    np.fill_diagonal(n, 0)
    return _as_dense(x.T @ x) * (n > 0) / np.maximum(n, 1) / np.outer(sds, sds), n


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


def _centred(cells: Cells, means: Floats, weights: Floats | None) -> tuple[Any, Any]:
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
    answered = compressed(each, cells.items, cells.starts, cells.n_items)
    return holding(answered, each * (cells.scores - means.take(cells.items))), answered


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


def copies(cells: Cells, tally: Floats) -> dict[int, int]:
    """For each item that repeats or mirrors another, but for some blanks, that other item.

    The original is the one with more answers, or the earlier.
    """
    if isinstance(cells, StoredCells):
        likely, answers = copies(cells.sample, cells.sample.tally()), tally.sum(axis=1)
        return {item: other for item, other in likely.items() if _repeats(cells, item, other, answers[item])}
    telling = np.flatnonzero(_beyond_chance(tally, len(tally)))
    found = _exact_copies(cells, tally, telling) if isinstance(cells, DenseCells) else {}
    if cells.complete or len(others := np.setdiff1d(telling, list(found), assume_unique=True)) < 2:
        return found
    answers = tally.sum(axis=1)
    pairs = (
        _in_step(cells, tally, others)
        if isinstance(cells, DenseCells)
        else _witnessed(cells, answers, others)
    )
    ranked = (sorted(pair, key=lambda j: (-answers[j], j)) for pair in pairs)
    for original, item in sorted(ranked, key=lambda pair: (-answers[pair[0]], pair)):
        if original not in found and item not in found and _repeats(cells, item, original, answers[item]):
            found[item] = original
    return {item: found.get(found[item], found[item]) for item in sorted(found)}


def _beyond_chance(tally: Floats, n_items: int) -> Bools:
    """Whether agreement on these answers would be more than chance can explain.

    The trait is allowed to account for half of an item's entropy, and what is left must outweigh the number
    of pairs compared by a factor of e^10.
    """
    answered = np.maximum(tally.sum(axis=-1, keepdims=True), 1e-9)
    entropy = -(tally * np.log(np.maximum(tally, 1e-9) / answered)).sum(axis=-1)
    return entropy / 2 > 10 + 2 * math.log(n_items)


def _in_step(cells: Cells, tally: Floats, items: Ints) -> set[tuple[int, int]]:
    """The pairs of `items` that correlate perfectly in a sample of persons.

    Copies have nearly the same variance, so each item is compared only with its neighbours in that order.
    """
    shares, scores = tally[items] / tally[items].sum(axis=1, keepdims=True), np.arange(tally.shape[1])
    items = items[np.argsort(shares @ scores**2 - (shares @ scores) ** 2)]
    if (share := _ENOUGH_ANSWERS / tally[items].sum(axis=1).mean()) < 0.5:
        cells = cells.take_persons(spaced_rows(cells.shape[0], share))
    pairs: set[tuple[int, int]] = set()
    for start in range(0, max(len(items) - _FEW_ITEMS // 2, 1), _FEW_ITEMS // 2):
        near = items[start : start + _FEW_ITEMS]
        x, seen = _centred(cells.take_items(near), np.zeros(len(near)), None)
        seen = np.ones_like(x) if seen is None else seen
        products = seen.T @ seen, x.T @ seen, (x * x).T @ seen, x.T @ x
        n, sums, squares, cross = map(_as_dense, products)
        variance, covariance = n * squares - sums**2, n * cross - sums * sums.T
        shared = 2 * n >= np.minimum.outer(n.diagonal(), n.diagonal())
        alike = shared & (variance > 0) & (variance == variance.T) & (np.abs(covariance) == variance)
        pairs.update(zip(*(near[side].tolist() for side in np.nonzero(np.triu(alike, 1))), strict=True))
    return pairs


def _witnessed(cells: SparseCells, answers: Floats, items: Ints) -> set[tuple[int, int]]:
    """As `_in_step`, where few pairs share most of an item's persons. A first look leaves few suspects."""
    pairs, suspects = np.zeros((2, 0), np.intp), items
    for n_witnesses in _FIRST_WITNESSES, _ENOUGH_ANSWERS:
        shares = np.zeros(cells.n_items)
        shares[suspects] = n_witnesses / answers[suspects]
        pairs = Witnesses.of(cells, shares).in_step(least_share=0.4)
        pairs = pairs[:, np.isin(pairs[1], items)]
        if not len(suspects := np.unique(pairs[0])):
            break
    return set(zip(*pairs.tolist(), strict=True))


def _as_dense(product: Any) -> Floats:
    return np.asarray(product if isinstance(product, np.ndarray) else product.toarray(), dtype=float)


def _repeats(cells: Cells, item: int, original: int, n_answers: float) -> bool:
    """Whether most of an item's answers stand beside the original's, and all those repeat or mirror them."""
    pair = cells.take_items(np.array([item, original])).dense()
    own, other = pair[pair.min(axis=1) >= 0].astype(int).T
    return (
        len(own) >= 0.75 * n_answers
        and bool(_beyond_chance(np.bincount(own).astype(float), cells.shape[1]))
        and not (np.ptp(own - other) and np.ptp(own + other))
    )


def _exact_copies(cells: DenseCells, tally: Floats, telling: Ints) -> dict[int, int]:
    marks = _fingerprints(cells, tally)[telling]
    order = np.argsort(marks)
    same = np.flatnonzero(marks[order[1:]] == marks[order[:-1]])
    shared = np.zeros(len(order), dtype=bool)
    shared[order[same]] = shared[order[same + 1]] = True
    suspects = telling[shared]
    if not len(suspects):
        return {}

    first_with: dict[bytes, int] = {}
    found = {}
    columns = np.ascontiguousarray(cells.take_items(suspects).scores.T)
    for item, scores in zip(suspects.tolist(), columns, strict=True):
        used = np.flatnonzero(tally[item])
        mirrored = np.where(scores < 0, scores, int(used[0] + used[-1]) - scores)
        original = first_with.setdefault(min(scores.tobytes(), mirrored.tobytes()), item)
        if original != item:
            found[item] = original
    return found


def _fingerprints(cells: DenseCells, tally: Floats) -> Ints:
    """(items,) a number that an item shares with its copies and mirror images, and seldom with others."""
    marks = (np.sort(tally) ** 2).sum(axis=1).view(np.uint64)
    # Which of some rows agree with the first does not depend on the direction of the scale.
    sample = cells.scores[:: 1 + cells.shape[0] // 50]
    return marks + (2.0 ** np.arange(len(sample)) @ (sample == sample[0])).astype(np.uint64)


def blocks(cells: Cells) -> list[Ints]:
    """The items, split into the blocks that no chain of shared respondents connects, largest first."""
    n_persons, n_items = cells.shape
    if cells.answered.max() == n_items:
        return [np.arange(n_items)]
    if isinstance(cells, StoredCells):
        # Each part's blocks stand in for persons who answered just those items.
        found = [block for own in cells.parts.map(blocks) for block in own]
        persons: Ints = np.repeat(np.arange(len(found)), list(map(len, found)))
        return blocks(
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

    labels = np.arange(n_items)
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
