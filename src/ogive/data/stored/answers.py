"""Unscored answers in parts, behind the interface of those in memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Ints
from ogive.data.cells import Cells, StoredCells, spread
from ogive.data.columns import place
from ogive.data.responses import Label
from ogive.data.shaping.answers import LongAnswers, Scorer, WideAnswers, looked_up
from ogive.data.stored.columns import Part, StoredColumn, Table
from ogive.data.stored.shelf import Shelf

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class StoredWide(WideAnswers):
    """An item that a file lacks was not presented to its persons, so it is never a skipped answer."""

    columns: Sequence[StoredColumn]

    def scored(self, score: Scorer) -> Cells:
        table, lookups = self.columns[0].table, [lookup for _, lookup in self.lookups(score)]
        by_part = (
            {
                column.name: (item, lookup[np.append(column.places[part], -1)].tobytes())
                for item, (column, lookup) in enumerate(zip(self.columns, lookups, strict=True))
                if column.name in own
            }
            for part, own in enumerate(table.digests)
        )
        return StoredCells.of(table.parts.derived(partial(_scored, len(lookups)), by_part, costly=True))


def _scored(n_items: int, part: Part, lookups: dict[str, tuple[int, bytes]]) -> Cells:
    cells = looked_up([(part[name], np.frombuffer(lookup, np.int8)) for name, (_, lookup) in lookups.items()])
    return spread(cells, np.array([item for item, _ in lookups.values()]), n_items)


@dataclass(frozen=True, eq=False)
class StoredLong:
    """Parts of whole persons, each with all the items' names."""

    names: tuple[str, ...]
    orders: list[tuple[Label, ...] | None]
    parts: Shelf[LongAnswers]
    source: Table
    source_rows: Ints | None
    """Where the rows of `source` stood in the file, if some have been left out."""

    def tallies(self, missing: Collection[Label]) -> list[Counter[Label]]:
        totals: list[Counter[Label]] = [Counter() for _ in self.names]
        for tallies in self.parts.map(lambda part: part.tallies(missing)):
            for total, tally in zip(totals, tallies, strict=True):
                total.update(tally)
        return totals

    def place(self, item: int, label: Label) -> str:
        found = (each for each in self.parts.map(partial(_first, item, label)) if each)
        row, ids = min(found, key=lambda each: each[0])
        own = row if self.source_rows is None else int(np.searchsorted(self.source_rows, row))
        if self.source.several:
            return self.source.place(own, ids)
        return place(0, ids, self.source.line(own), np.array([row]))

    def scored(self, score: Scorer) -> Cells:
        return StoredCells.of(self.parts.derived(lambda part: part.scored(score), costly=True))


def _first(item: int, label: Label, part: LongAnswers) -> tuple[int, pd.Index[Any]] | None:
    """The first row in the source with that answer, and its id."""
    assert part.rows is not None
    said = np.array([each == label for each in [*part.resp.labels, None]])[part.resp.codes]
    if not len(found := np.flatnonzero(said & (part.items == item))):
        return None
    row = found[part.rows[found].argmin()]
    return int(part.rows[row]), part.ids[[part.persons[row]]]
