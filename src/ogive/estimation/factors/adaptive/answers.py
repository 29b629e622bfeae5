"""Each person's answers as a short list of table rows, with a key that depends on nothing else."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Ints
from ogive.data.cells import blocks_of
from ogive.estimation.estep.indicators import Indicators
from ogive.estimation.factors.adaptive.rule import scrambled

_N_SCORES = 128
_MOST_PERSONS = 512
_MOST_NUMBERS = 500_000


@dataclass(frozen=True, eq=False)
class Persons:
    """Some persons, each with L slots for answers. A slot to spare holds the blank row and the blank item."""

    rows: Ints
    """(persons, L) in the sets' (K, J) tables, flattened and stacked."""
    items: Ints
    """(persons, L) counted through the sets."""
    groups: Ints
    keys: Ints

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, some: slice | Ints) -> Persons:
        return Persons(self.rows[some], self.items[some], self.groups[some], self.keys[some])


class Answers:
    """The answers to the items in the sets of `indicators`."""

    def __init__(self, indicators: Indicators) -> None:
        self.cells, sets = indicators.cells, indicators.sets
        self.groups = np.zeros(indicators.n_rows, np.int8) if indicators.groups is None else indicators.groups
        self.first_rows = np.cumsum([0, *(each.scores.size for each in sets)])
        self.first_items = np.cumsum([0, *(len(each.items) for each in sets)])
        self.blank = int(self.first_rows[-1])
        self._row_of = np.full((self.cells.shape[1], _N_SCORES), self.blank)
        self._item_of = np.full(self.blank + 1, self.first_items[-1])
        self._key_of = np.zeros(self.blank + 1, np.uint64)
        for each, first_row, first_item in zip(sets, self.first_rows, self.first_items, strict=False):
            rows = first_row + np.arange(each.scores.size).reshape(each.scores.T.shape)
            self._row_of[each.items, each.scores.T] = rows
            self._item_of[rows] = first_item + np.arange(len(each.items))
            self._key_of[rows] = scrambled(each.items.astype(int) * _N_SCORES + each.scores.T)

    def persons(self, chosen: Ints) -> Persons:
        """Those in the `chosen` rows of the data."""
        cells = self.cells.take_persons(chosen)
        _, items, scores = cells.entries()
        filled = np.arange(max(1, cells.answered.max())) < cells.answered[:, None]
        rows = np.full(filled.shape, self.blank)
        rows[filled] = self._row_of[items, scores]
        return Persons(rows, self._item_of[rows], self.groups[chosen], self._key_of[rows].sum(axis=1))

    def blocks(self, n_factors: int, chosen: Ints | None = None) -> list[slice]:
        """Runs of the `chosen` rows, or of all, so short that an array by slot and factor stays small."""
        answered = self.cells.answered if chosen is None else self.cells.answered[chosen]
        width = (int(answered.max(initial=0)) + n_factors) * n_factors
        return blocks_of(len(answered), max(1, min(_MOST_PERSONS, _MOST_NUMBERS // width)))

    def distinct(self) -> tuple[Ints, Ints]:
        """One row for each pattern in each group, in the order of their keys; and each row's pattern."""
        everyone = np.arange(len(self.groups))
        keys = np.concatenate([self.persons(everyone[some]).keys for some in self.blocks(1)])
        _, firsts, patterns = np.unique(
            keys + self.groups.astype(np.uint64), return_index=True, return_inverse=True
        )
        return firsts, patterns

    def by_set(self, persons: Persons) -> Iterator[tuple[tuple[Ints, ...], Ints, Ints]]:
        """For each set: the (person, slot) of every answer to it, and their categories and items in it."""
        sizes = np.diff(self.first_items)
        for first, end, n_items in zip(self.first_rows, self.first_rows[1:], sizes, strict=False):
            slots = np.nonzero((persons.rows >= first) & (persons.rows < end))
            categories, items = np.divmod(persons.rows[slots] - first, n_items)
            yield slots, categories, items
