"""Pairs in a bank: each item with the few that it is most often given with, as a passage's items are.

The choice looks only at who answered what. The work follows the answers, where all pairs would square them.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import SparseCells, blocks_of, held
from ogive.data.inspection.witnesses import Witnesses
from ogive.diagnostics.pairwise.pairs import Sample, Values, correlated

PARTNERS = 5
_WITNESSES = 40
_FEWEST_PERSONS = 10
_LOOKUP_CELLS = 1_000_000


class Neighbours:
    """`one` and `other` are (pairs,) calibrated items, in input order, and `n` and `q3` go with them."""

    def __init__(self, sample: Sample, residuals: Values) -> None:
        cells, persons = held(sample.everyone.cells), sample.everyone
        assert isinstance(cells, SparseCells)
        self.sample, self.cells, self.residuals = sample, cells, residuals
        self.one, self.other, partners, numbers = _chosen(cells)
        size, most, n_groups = len(self.one), int(sample.n_categories.max()), len(sample.trait.groups)
        sums = np.zeros((7, size))
        self._observed, self._by_group = np.zeros((most, most, size)), np.zeros((n_groups, size))
        for rows, run in cells.runs(max(1 << 17, self._observed.size)):
            owners, items, ranks = run.entries()
            owners, (left, slots, right) = owners + rows.start, _met(run, partners)
            pairs, who = numbers[items[left], slots], owners[left]
            left, right = np.minimum(left, right), np.maximum(left, right)
            x, y = (residuals(who, items[side], ranks[side]) for side in (left, right))
            weights, counts = (
                np.ones(len(x)) if each is None else each[who] for each in (persons.weights, persons.counts)
            )
            terms = [weights * each for each in (1, x, y, x * x, y * y, x * y)]
            sums += [np.bincount(pairs, each, size) for each in (*terms, counts)]
            groups = 0 if sample.indicators.groups is None else sample.indicators.groups[who].astype(np.intp)
            cell = ranks[left].astype(np.intp) * most + ranks[right]
            for total, row in (self._observed, cell), (self._by_group, groups):
                total += np.bincount(row * size + pairs, weights, total.size).reshape(total.shape)
        self.n, self.q3 = sums[6], correlated(list(sums[1:6]), sums[0])[0]

    def tables(self) -> Iterator[tuple[Ints, Floats, Floats]]:
        """For each two item sets: the numbers of their pairs, and (K1, K2, pairs) observed and expected."""
        sets = self.sample.sets
        for (first, left), (second, right) in product(enumerate(sets), repeat=2):
            found = np.flatnonzero(np.isin(self.one, left.items) & np.isin(self.other, right.items))
            for at in (found[block] for block in blocks_of(len(found), 4096)):
                rows, columns = (
                    left.items.searchsorted(self.one[at]),
                    right.items.searchsorted(self.other[at]),
                )
                expected = [
                    np.einsum("kpt,lpt->klp", own.terms[first][:, rows], own.terms[second][:, columns])
                    * n[at]
                    for own, n in zip(self.sample.populations, self._by_group, strict=True)
                ]
                yield (
                    at,
                    self._observed[: left.scores.shape[1], : right.scores.shape[1], at],
                    np.sum(expected, axis=0),
                )

    def mean_q3(self, signs: Floats) -> float:
        """About the mean over all pairs, with (items,) `signs`, as the chosen ones may all be dependent."""
        weights, size = self.sample.everyone.weights, self.cells.n_items

        def by_run() -> Iterator[tuple[Ints, Ints, Floats, Floats]]:
            for rows, run in self.cells.runs():
                owners, items, ranks = run.entries()
                own = np.ones(run.shape[0]) if weights is None else weights[rows]
                yield owners, items, self.residuals(owners + rows.start, items, ranks), own

        n, means, squares = sums = np.zeros((3, size))
        for owners, items, x, own in by_run():
            sums += [np.bincount(items, own[owners] * each, size) for each in (1, x, x * x)]
        means /= n
        units = signs / np.sqrt(np.maximum(squares / n - means**2, 1e-12))
        products = n_pairs = 0.0
        for owners, items, x, own in by_run():
            z = (x - means[items]) * units[items]
            total, squared, length = (np.bincount(owners, each, len(own)) for each in (z, z * z, None))
            products += float(own @ (total**2 - squared))
            n_pairs += float(own @ (length * (length - 1)))
        return float(np.divide(products, n_pairs))


def _chosen(cells: SparseCells) -> tuple[Ints, Ints, Ints, Ints]:
    """The pairs' first and second items, then (items, PARTNERS) partners and the numbers of those pairs.

    Items go together as far as they have the same persons (Ochiai, 1957), so that a popular item is not
    everyone's partner. Each pair is among the partners of only one of its items. `n_items` pads them.
    """
    n_items, answers = cells.n_items, cells.tally().sum(axis=1)
    found = []
    for _, items, others, shares in Witnesses.of(cells, _WITNESSES / answers).companions():
        # One witness in common says nothing, and most companions have no more.
        kept = np.flatnonzero((shares > 1.5 / _WITNESSES) & (shares * answers[items] >= _FEWEST_PERSONS))
        kept = kept[np.lexsort((others[kept], -shares[kept] / np.sqrt(answers[others[kept]]), items[kept]))]
        slots = np.arange(len(kept)) - items[kept].searchsorted(items[kept])
        found.append(np.array([items[kept], others[kept], slots])[:, slots < PARTNERS])
    items, others, slots = np.hstack(found)
    keys, first = np.unique(
        np.minimum(items, others) * n_items + np.maximum(items, others), return_index=True
    )
    partners, numbers = np.full((2, n_items, PARTNERS), n_items)
    partners[items[first], slots[first]] = others[first]
    numbers[items[first], slots[first]] = np.arange(len(keys))
    return keys // n_items, keys % n_items, partners, numbers


def _met(cells: SparseCells, partners: Ints) -> Ints:
    """(3, n) an answer, the slot of one of its item's partners, and the same person's answer to that."""
    width = cells.n_items + 1
    size = 1 + _LOOKUP_CELLS // width
    # A few persons' answers by item. Clearing only what was set keeps the work from following the items.
    lookup, found = np.full(size * width, -1, np.int32), []
    for rows in blocks_of(cells.shape[0], size):
        persons, items, _ = cells.take_persons(rows).entries()
        first, starts = cells.starts[rows.start], persons * np.intp(width)
        lookup[starts + items] = np.arange(len(items))
        others = lookup.take(partners.take(items, axis=0) + starts[:, None]).ravel()
        lookup[starts + items] = -1
        hits = np.flatnonzero(others >= 0)
        found.append(np.array([hits // PARTNERS + first, hits % PARTNERS, others[hits] + first]))
    return np.hstack(found)
