"""The items' cells before they are scored, behind one interface whatever the table's shape."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ogive.arrays import Ints
from ogive.data.cells import Cells, from_array, from_entries
from ogive.data.columns import Column
from ogive.data.responses import Label

if TYPE_CHECKING:
    import pandas as pd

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

    def scored(self, score: Scorer) -> Cells:
        scores = np.empty((len(self.columns), self.columns[0].n_rows), dtype=np.int8)
        for j, (row, column) in enumerate(zip(scores, self.columns, strict=True)):
            lookup = np.array([score(j, label) for label in [*column.labels, None]], dtype=np.int8)
            lookup.take(column.codes, out=row, mode="wrap")
        return from_array(scores.T)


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
    def _kinds(self) -> tuple[Ints, list[tuple[int, Label | None]], list[int]]:
        """Each row's kind, and each kind's (item, label) and frequency. Python sees only the kinds."""
        labels = [None, *self.resp.labels]
        size = len(self.names) * len(labels)
        kinds = self.items.astype(np.min_scalar_type(-size - 1))
        kinds *= len(labels)
        kinds += self.resp.codes
        kinds += 1
        if size > len(kinds):
            present, kinds, counts = np.unique(kinds, return_inverse=True, return_counts=True)
        else:
            # In blocks, since bincount copies what it counts into 64-bit integers.
            blocks = np.array_split(kinds, 1 + len(kinds) // max(size, 1 << 18))
            present, counts = np.arange(size), np.sum([np.bincount(b, minlength=size) for b in blocks], 0)
        meanings = [(kind // len(labels), labels[kind % len(labels)]) for kind in present.tolist()]
        return kinds, meanings, counts.tolist()

    def tallies(self, missing: Collection[Label]) -> list[Counter[Label]]:
        tallies: list[Counter[Label]] = [Counter() for _ in self.names]
        for (item, label), count in zip(*self._kinds[1:], strict=True):
            if count and label is not None and label not in missing:
                tallies[item][label] += count
        return tallies

    def place(self, item: int, label: Label) -> str:
        kinds, meanings, _ = self._kinds
        row = int(np.array([each == (item, label) for each in meanings])[kinds].argmax())
        own = row if self.rows is None else int(self.rows[row])
        return f"row {own + 1} (id {self.ids[self.persons[row]]})"

    def scored(self, score: Scorer) -> Cells:
        kinds, meanings, _ = self._kinds
        scores = np.array([score(*each) for each in meanings], dtype=np.int8)[kinds]
        return from_entries(self.persons, self.items, scores, (len(self.ids), len(self.names)))


Answers: TypeAlias = WideAnswers | LongAnswers
