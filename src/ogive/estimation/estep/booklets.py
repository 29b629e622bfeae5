"""Passes over booklet designs, in which each block multiplies only the columns that its persons use."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import DenseCells
from ogive.estimation.estep.indicators import Block, Indicators
from ogive.estimation.estep.passes import SharedGrid, expected_counts
from ogive.estimation.estep.subtables import Visit, summed_visits

_SMALLEST, _LARGEST = 150, 1500


@dataclass(frozen=True, eq=False)
class Booklets:
    """Persons sorted by their first and last item, in blocks that each keep their own columns."""

    blocks: list[tuple[Block, Ints]]

    @classmethod
    def of(cls, indicators: Indicators) -> Booklets | None:
        """None unless this leaves out most of the work."""
        cells, weights = indicators.cells, indicators.weights
        if not isinstance(cells, DenseCells) or cells.complete or 3 * cells.answered.mean() > cells.shape[1]:
            return None
        ones = indicators.ones
        assert isinstance(ones, np.ndarray)
        seen = cells.scores >= 0
        order = np.lexsort((seen[:, ::-1].argmax(axis=1), seen.argmax(axis=1)))
        size = min(max(len(order) // 30, _SMALLEST), _LARGEST)
        blocks: list[tuple[Block, Ints]] = []
        for rows in np.array_split(order, -(-len(order) // size)):
            own = ones.T.take(rows, axis=1)
            columns = np.flatnonzero(own.any(axis=1))
            blocks.append((Block(rows, own[columns].T, None if weights is None else weights[rows]), columns))
        return cls(blocks) if 2 * sum(block.ones.size for block, _ in blocks) < ones.size else None

    def counts(self, table: Floats) -> tuple[float, Floats]:
        """As `expected_counts` over all persons, from the folded `table`."""

        def visit(place: int) -> Visit:
            block, columns = self.blocks[place]
            return columns, *expected_counts(SharedGrid(table[columns])(block))

        return summed_visits(visit, len(self.blocks), table)

    def widened(self, indicators: Indicators) -> list[Block]:
        """The same blocks of persons with every column."""
        return [replace(block, ones=indicators.ones[block.rows]) for block, _ in self.blocks]
