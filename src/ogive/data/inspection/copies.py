"""Items that repeat or mirror another item."""

from __future__ import annotations

import math

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.data.cells import (
    Cells,
    DenseCells,
    SparseCells,
    StoredCells,
    spaced_rows,
)
from ogive.data.inspection.structure import as_dense, centred
from ogive.data.inspection.witnesses import Witnesses

_ENOUGH_ANSWERS = 400
_FIRST_WITNESSES = 32
_NEIGHBOURS = 128


def find_copies(cells: Cells, tally: Floats) -> dict[int, int]:
    """For each item that repeats or mirrors another, but for some blanks, that other item.

    The original is the one with more answers, or the earlier.
    """
    if isinstance(cells, StoredCells):
        likely, answers = find_copies(cells.sample, cells.sample.tally()), tally.sum(axis=1)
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
    for start in range(0, max(len(items) - _NEIGHBOURS // 2, 1), _NEIGHBOURS // 2):
        near = items[start : start + _NEIGHBOURS]
        x, seen = centred(cells.take_items(near), np.zeros(len(near)), None)
        seen = np.ones_like(x) if seen is None else seen
        products = seen.T @ seen, x.T @ seen, (x * x).T @ seen, x.T @ x
        n, sums, squares, cross = map(as_dense, products)
        variance, covariance = n * squares - sums**2, n * cross - sums * sums.T
        shared = 2 * n >= np.minimum.outer(n.diagonal(), n.diagonal())
        alike = shared & (variance > 0) & (variance == variance.T) & (np.abs(covariance) == variance)
        pairs.update(zip(*(near[side].tolist() for side in np.nonzero(np.triu(alike, 1))), strict=True))
    return pairs


def _witnessed(cells: SparseCells, answers: Floats, items: Ints) -> set[tuple[int, int]]:
    """As `_in_step`, where few pairs share most of an item's persons. A first look leaves few suspects."""
    pairs: Ints = np.zeros((2, 0), np.intp)
    suspects = items
    for n_witnesses in _FIRST_WITNESSES, _ENOUGH_ANSWERS:
        shares = np.zeros(cells.n_items)
        shares[suspects] = n_witnesses / answers[suspects]
        pairs = Witnesses.of(cells, shares).in_step(least_share=0.4)
        pairs = pairs[:, np.isin(pairs[1], items)]
        if not len(suspects := np.unique(pairs[0])):
            break
    return set(zip(*pairs.tolist(), strict=True))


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
