"""Rough passes over many persons, in which each block visits only the nodes near its own posteriors."""

from __future__ import annotations

import numpy as np

from ogive.arrays import Floats
from ogive.densities.grid import Grid
from ogive.estimation.estep.indicators import Block, Indicators
from ogive.estimation.estep.passes import SharedGrid, expected_counts
from ogive.estimation.estep.subtables import Visit, summed_visits
from ogive.threads import mapped

_BLOCK_SIZE = 3200
_EMPTY = 2e-5
"""A node that holds less than this of a block's persons is skipped, unless its neighbour holds more."""


class Windows:
    """Persons sorted by their trait, so that a block's posteriors cover a short run of nodes.

    Each pass learns the runs for the next. The last pass of a fit visits every node, which checks them.
    """

    def __init__(self, indicators: Indicators, table: Floats, grid: Grid) -> None:
        assert isinstance(indicators.ones, np.ndarray)
        self.group_columns = indicators.group_columns
        third = len(grid) // 3
        favours_high = (table[:, -third - 1] - table[:, third]).astype(np.float32)
        order = np.argsort(
            np.concatenate([block.ones @ favours_high for block in indicators.blocks(_BLOCK_SIZE)])
        )
        ones, weights = indicators.ones.T, indicators.weights
        pieces = np.array_split(order, -(-len(order) // _BLOCK_SIZE))
        self.blocks = list(
            mapped(
                lambda rows: Block(
                    rows, ones.take(rows, axis=1).T, None if weights is None else weights[rows]
                ),
                pieces,
            )
        )
        self.spans = [(-np.inf, np.inf)] * len(self.blocks)

    @staticmethod
    def pays(indicators: Indicators) -> bool:
        return isinstance(indicators.ones, np.ndarray) and indicators.n_rows > 5 * _BLOCK_SIZE

    def counts(self, table: Floats, grid: Grid) -> tuple[float, Floats]:
        """As `expected_counts` over all persons, from the folded `table`."""
        theta, narrow = grid.theta, table.astype(np.float32)
        ends = np.searchsorted(theta, self.spans).tolist()

        def visit(place: int) -> Visit:
            first, last = ends[place]
            window = slice(max(first - 2, 0), last + 1)
            loglik, counts = expected_counts(SharedGrid(narrow[:, window])(self.blocks[place]))
            peopled = theta[window][counts[self.group_columns].sum(axis=0) > _EMPTY]
            self.spans[place] = (peopled[0] + 1e-9, peopled[-1] + 1e-9) if len(peopled) else (-np.inf, np.inf)
            return np.s_[:, window], loglik, counts

        return summed_visits(visit, len(self.blocks), table)
