"""The items' cells before they are scored, behind one interface whatever the table's shape."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ogive.arrays import Bools, Ints
from ogive.data.cells import Cells, blocks_of, from_array, from_entries
from ogive.data.columns import Column
from ogive.data.responses import Label

if TYPE_CHECKING:
    import pandas as pd

    from ogive.data.stored.answers import StoredLong

Scorer: TypeAlias = Callable[[int, Label | None], int]
"""From an item's position and a label, or None for an empty cell, to a score or `MISSING`."""


@dataclass(frozen=True, eq=False)
class WideAnswers:
    """A column for each item."""

    columns: Sequence[Column]
    ids: pd.Index[Any] | None

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def orders(self) -> list[tuple[Label, ...] | None]:
        return [column.order for column in self.columns]

    def tallies(self, missing: Collection[Label]) -> list[Counter[Label]]:
        """For each item, how many cells hold each label other than the `missing` codes."""
        return [column.tally(missing) for column in self.columns]

    def place(self, item: int, label: Label) -> str:
        """Where the item first has that label."""
        return self.columns[item].place(self.columns[item].first_row(label), self.ids)

    def lookups(self, score: Scorer) -> list[tuple[Column, Ints]]:
        """Each column, with the score of each of its values and last that of an empty cell."""
        return [
            (column, np.array([score(j, label) for label in [*column.labels, None]], dtype=np.int8))
            for j, column in enumerate(self.columns)
        ]

    def scored(self, score: Scorer) -> Cells:
        return looked_up(self.lookups(score))


def looked_up(lookups: Sequence[tuple[Column, Ints]]) -> Cells:
    scores = np.empty((lookups[0][0].n_rows, len(lookups)), dtype=np.int8)
    # In strips of rows, so that turning columns into rows needs no second table.
    for rows in blocks_of(len(scores), 10_000):
        scores[rows] = np.array([column.looked_up(lookup, rows) for column, lookup in lookups]).T
    return from_array(scores)


@dataclass(frozen=True, eq=False)
class LongAnswers:
    """A row for each answer: row r is what person `persons[r]` said to item `items[r]`. No pair repeats."""

    names: tuple[str, ...]
    persons: Ints
    items: Ints
    resp: Column
    ids: pd.Index[Any]
    rows: Ints | None = None
    """(rows,) where each row stood in the table, if some have been left out."""

    @property
    def orders(self) -> list[tuple[Label, ...] | None]:
        return [self.resp.order] * len(self.names)

    @cached_property
    def _kinds(self) -> tuple[Ints, Ints, Ints]:
        """Each row's kind, a number for its item and value; the kinds that occur; and how often each does."""
        width = len(self.resp.values) + 1
        size = len(self.names) * width
        kinds = self.items.astype(np.min_scalar_type(-size - 1))
        kinds *= width
        kinds += self.resp.codes
        kinds += 1
        # In blocks, since bincount copies what it counts into 64-bit integers.
        counts = np.zeros(size, dtype=np.int64)
        for rows in blocks_of(len(kinds), max(size, 1 << 16)):
            counts += np.bincount(kinds[rows], minlength=size)
        present = np.flatnonzero(counts)
        return kinds, present, counts[present]

    @cached_property
    def _meanings(self) -> list[tuple[int, Label | None]]:
        """The item and label of each kind that occurs. Python sees only these, never the rows."""
        labels = [None, *self.resp.labels]
        return [(kind // len(labels), labels[kind % len(labels)]) for kind in self._kinds[1].tolist()]

    def tallies(self, missing: Collection[Label]) -> list[Counter[Label]]:
        tallies: list[Counter[Label]] = [Counter() for _ in self.names]
        for (item, label), count in zip(self._meanings, self._kinds[2].tolist(), strict=True):
            if label is not None and label not in missing:
                tallies[item][label] += count
        return tallies

    def place(self, item: int, label: Label) -> str:
        row = int(self._each_row(lambda *meaning: meaning == (item, label)).argmax())
        return self.resp.place(row, self.ids[self.persons], self.rows)

    def take(self, kept: Bools) -> LongAnswers:
        rows = np.flatnonzero(kept) if self.rows is None else self.rows[kept]
        return replace(
            self, persons=self.persons[kept], items=self.items[kept], resp=self.resp.take(kept), rows=rows
        )

    def scored(self, score: Scorer) -> Cells:
        return from_entries(self.persons, self.items, self._each_row(score), (len(self.ids), len(self.names)))

    def _each_row(self, score: Scorer) -> Ints:
        kinds, present, _ = self._kinds
        lookup = np.zeros(present.max(initial=0) + 1, dtype=np.int8)
        lookup[present] = [score(*meaning) for meaning in self._meanings]
        scores = np.empty(len(kinds), dtype=np.int8)
        for rows in blocks_of(len(kinds)):
            lookup.take(kinds[rows], out=scores[rows], mode="clip")
        return scores


Answers: TypeAlias = "WideAnswers | LongAnswers | StoredLong"
