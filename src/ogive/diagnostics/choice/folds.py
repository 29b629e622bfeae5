"""Dealing single responses into folds, in a way that the order of rows and columns does not affect."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ogive.arguments import generator, whole_number
from ogive.arrays import Floats, Ints
from ogive.data.cells import from_entries, spread
from ogive.data.responses import Responses
from ogive.estimation.specifying.request import recipes_for
from ogive.estimation.specifying.selection import select

_MOST_UNFOLDED = 200_000
"""Counted patterns become one row a person up to here. Beyond it, several share a row and its split."""

Keys: TypeAlias = NDArray[np.uint64]


@dataclass(frozen=True, eq=False)
class Fold:
    """Responses to train on, and the row, item, score and weight of each one that is held out from them."""

    training: Responses
    persons: Ints
    items: Ints
    scores: Ints
    weights: Floats


def usable(data: Responses, *, with_options: bool = False) -> Responses:
    """`data` as a fit sees them, with counted patterns unfolded so that their persons can split apart.

    Items that a fit leaves out keep their place and lose their answers. A copy would give away its
    original's held-out answers, and could no longer be recognised once the two have different gaps.
    """
    selection = select(data, recipes_for(data, "auto"))
    rows, cells, counts = np.arange(data.cells.shape[0])[selection.rows], selection.cells, None
    if data.counts is not None:
        counts = data.counts[rows]
        repeats = np.ceil(counts * min(1.0, _MOST_UNFOLDED / counts.sum())).astype(np.intp)
        unfolded = np.repeat(np.arange(len(rows)), repeats)
        rows, cells = rows[unfolded], cells.take_persons(unfolded)
        counts = None if np.array_equal(counts, repeats) else (counts / repeats)[unfolded]
    options = data.options if with_options else None
    whole = Responses(
        spread(cells, selection.items, len(data.items)),
        data.items,
        data.codings,
        counts=counts,
        weights=None if data.weights is None else data.weights[rows],
        group=None if data.group is None else replace(data.group, codes=data.group.codes[rows]),
        cluster=None if data.cluster is None else replace(data.cluster, codes=data.cluster.codes[rows]),
        covariates={name: values[rows] for name, values in data.covariates.items()},
        n_options=data.n_options,
        unordered=data.unordered,
    )
    if options is None:
        return whole
    chosen = options.cells.take_persons(rows)
    return replace(
        whole, options=replace(whole, cells=chosen, codings=options.codings, n_options=options.n_options)
    )


def _keeping(data: Responses, persons: Ints, items: Ints, scores: Ints) -> Responses:
    """`data` with just these answers, and with the options chosen in no other cells."""
    shape, options = data.cells.shape, data.options
    if options is not None:
        rows, columns, chosen = options.cells.entries()
        kept = np.isin(
            np.ravel_multi_index((rows, columns), shape), np.ravel_multi_index((persons, items), shape)
        )
        options = replace(options, cells=from_entries(rows[kept], columns[kept], chosen[kept], shape))
    return replace(data, cells=from_entries(persons, items, scores, shape), options=options)


def split(data: Responses, n_folds: int, seed: int | None) -> Iterator[Fold]:
    """Each person's answers are shuffled and dealt in turn, starting at a random fold."""
    persons, items, scores = data.cells.entries()
    n_folds = whole_number(n_folds, "folds", 2, len(scores))
    salt = generator(seed).integers(2**63, dtype=np.uint64)

    of_persons, of_items = _ranks(data, persons, items, scores)
    own = _mixed(of_persons + salt)
    shuffled = np.argsort(
        persons.astype(np.uint64) << np.uint64(32) | _mixed(own[persons] + of_items[items]) >> np.uint64(32)
    )
    answered = data.cells.answered
    starts = (own % np.uint64(n_folds)).astype(np.intp) - (np.cumsum(answered) - answered)
    dealt = np.empty(len(scores), dtype=np.intp)
    dealt[shuffled] = (np.arange(len(scores)) + starts[persons]) % n_folds

    weights = np.ones(len(answered)) if data.row_weights is None else data.row_weights
    for fold in np.flatnonzero(np.bincount(dealt)):
        kept, held = dealt != fold, np.flatnonzero(dealt == fold)
        training = _keeping(data, persons[kept], items[kept], scores[kept])
        yield Fold(training, persons[held], items[held], scores[held], weights[persons[held]])


def _ranks(data: Responses, persons: Ints, items: Ints, scores: Ints) -> tuple[Keys, Keys]:
    """An order for persons and one for items that follow from the responses, not from their positions.

    An item is known by a hash of who gave which answer, and a person by a hash of their answers to items so
    known. Items that are still alike go by name. Persons who are still alike are interchangeable.
    """
    of_persons, answers = np.zeros(data.cells.shape[0], np.uint64), scores.astype(np.uint64)
    for column in data.counts, data.weights, None if data.group is None else data.group.codes:
        if column is not None and np.ptp(column) > 0:
            # Single precision hides the last bits, which the order of a sum over weights can change.
            of_persons = _mixed(of_persons + column.astype(np.float32).view(np.uint32))

    def summed(owners: Ints, n: int, partners: Keys) -> Keys:
        keys = np.zeros(n, np.uint64)
        np.add.at(keys, owners, _mixed(partners + answers))
        return keys

    n_persons, n_items = data.cells.shape
    rough = of_persons + summed(persons, n_persons, summed(items, n_items, of_persons[persons])[items])
    of_items = _places(np.lexsort((np.array(data.items), summed(items, n_items, rough[persons]))))
    of_items -= np.uint64(np.count_nonzero(~data.tally.any(axis=1)))  # Items without answers sort first.
    exact = of_persons + summed(persons, n_persons, _mixed(of_items)[items])
    return _places(np.argsort(exact)), of_items


def _places(order: NDArray[Any]) -> Keys:
    return np.argsort(order).astype(np.uint64)


def _mixed(keys: Keys) -> Keys:
    """SplitMix64 (Steele, Lea & Flood, 2014): numbers that look random, whatever the pattern in `keys`."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(factor)
    return keys ^ keys >> np.uint64(31)
