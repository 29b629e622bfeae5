"""Which items of a sparse bank are given together, from a few of each item's persons and not every pair."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import SparseCells
from ogive.data.compressed import Compressed, compressed, holding, row_runs, run_of

_STRIP_PRODUCTS = 1_000_000


@dataclass(frozen=True, eq=False)
class Witnesses:
    """Some of each item's persons. Both matrices hold scores."""

    by_item: Compressed
    """(items, persons) each item's own witnesses."""
    by_person: Compressed
    """(persons, items) everything that they answered."""

    @classmethod
    def of(cls, cells: SparseCells, shares: Floats) -> Witnesses:
        """Those (items,) `shares` of the persons. As far as can be, the same persons serve every item."""
        lots = np.arange(cells.shape[0]) * 0.6180339887498949 % 1
        rows = np.flatnonzero(lots < shares.max())
        used = []
        for run in row_runs(np.r_[0, cells.answered[rows].cumsum()], 200_000):
            persons, items, _ = cells.take_persons(rows[run]).entries()
            used.append(np.unique(persons[lots[rows[run]][persons] < shares[items]]) + run.start)
        rows = rows[np.concatenate([np.zeros(0, np.intp), *used])]
        cells = cells.take_persons(rows)
        kept = np.flatnonzero(lots[rows].repeat(cells.answered) < shares[cells.items])
        own = compressed(cells.scores[kept], cells.items[kept], kept.searchsorted(cells.starts), len(shares))
        return cls(own.T.tocsr(), compressed(cells.scores, cells.items, cells.starts, len(shares)))

    def companions(self) -> Iterator[tuple[slice, Ints, Ints, Floats]]:
        """Strips of items, with each item, another, and the share of the first's witnesses who gave both."""
        seen = holding(self.by_person, np.ones(self.by_person.nnz, np.float32))
        length, sizes = seen.nnz // max(seen.shape[0], 1), np.diff(self.by_item.indptr)
        for strip in row_runs(self.by_item.indptr, 1 + _STRIP_PRODUCTS // (1 + length)):
            own = run_of(self.by_item, strip)
            both = holding(own, np.ones(own.nnz, np.float32)) @ seen
            items = np.arange(strip.start, strip.stop).repeat(np.diff(both.indptr))
            yield strip, items, both.indices, (items != both.indices) * both.data / sizes[items]

    def in_step(self, least_share: float) -> Ints:
        """(2, n) pairs with at least that share, whose scores have a constant difference or sum."""
        found: list[Ints] = [np.zeros((2, 0), np.intp)]
        phases, sizes = None, np.diff(self.by_item.indptr)
        for strip, items, others, shares in self.companions():
            if not (close := np.flatnonzero(shares >= least_share)).size:
                continue
            # Unit complex numbers add up to their count only if all of them point the same way.
            turns = np.exp(1j * np.arange(128)).astype(np.complex64)
            phases = holding(self.by_person, turns[self.by_person.data]) if phases is None else phases
            own, pairs = run_of(self.by_item, strip), np.array([items[close], others[close]])
            for way in turns, turns.conj():
                sums = (holding(own, way[own.data]) @ phases)[pairs[0] - strip.start, pairs[1]]
                found.append(pairs[:, np.abs(sums) > shares[close] * sizes[pairs[0]] - 0.02])
        return np.hstack(found)
