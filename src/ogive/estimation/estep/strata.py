"""Passes over sparse answers, in which each block visits only the nodes that its posteriors reach."""

from __future__ import annotations

import numpy as np

from ogive.arrays import Floats
from ogive.data.compressed import row_runs, run_of
from ogive.densities.grid import Grid
from ogive.estimation.estep.indicators import Block, Indicators
from ogive.estimation.estep.passes import Posteriors, SharedGrid, block_size, expected_counts, run_pass
from ogive.estimation.estep.subtables import Visit, summed_visits

_EMPTY = 1e-8
"""A node that holds less than this of a block's persons ends its window."""
_SPILT, _ROUGHLY_SPILT = 2e-7, 2e-3
"""With more than this at an end of its window, a block is done again on every node."""
_FIRST_SDS = 6.5
_LEAST_BLOCKS = 6


class Strata:
    """Persons sorted by the width and then the place of their posterior, as the first pass finds them.

    A sparse product costs the same for every node, and a posterior covers a third of them or far fewer.
    """

    def __init__(self, indicators: Indicators) -> None:
        self.indicators = indicators
        self.blocks: list[Block] = []
        self.spans: list[tuple[float, float]] = []

    @staticmethod
    def pays(indicators: Indicators) -> bool:
        return indicators.cells.sparse and indicators.size >= _LEAST_BLOCKS * _block_answers(indicators)

    def counts(self, table: Floats, grid: Grid) -> tuple[float, Floats]:
        """As `expected_counts` over all persons, in the precision of the folded `table`."""
        if not self.blocks:
            return self._first_pass(table, grid.theta)
        theta, groups = grid.theta, self.indicators.group_columns
        limit = _SPILT if table.itemsize == 8 else _ROUGHLY_SPILT

        def visit(place: int) -> Visit:
            first, last = np.searchsorted(theta, self.spans[place]).clip(0, len(theta) - 1).tolist()
            for window in slice(max(first - 1, 0), last + 1), slice(0, len(theta)):
                integrator = SharedGrid(np.ascontiguousarray(table[:, window]))
                loglik, counts = expected_counts(integrator(self.blocks[place]))
                ends = counts[groups][:, [0, -1]].sum(axis=0) * [window.start > 0, window.stop < len(theta)]
                if ends.max() <= limit:
                    break
            peopled = theta[window][counts[groups].sum(axis=0) > _EMPTY]
            if len(peopled):
                self.spans[place] = (peopled[0] - 1e-9, peopled[-1] + 1e-9)
            return np.s_[:, window], loglik, counts

        return summed_visits(visit, len(self.blocks), table)

    def _first_pass(self, table: Floats, theta: Floats) -> tuple[float, Floats]:
        indicators, powers = self.indicators, (theta - theta.mean()) ** np.array([[1], [2]])

        def reducer(posteriors: Posteriors) -> tuple[float, Floats, Floats]:
            return *expected_counts(posteriors), powers.astype(table.dtype) @ posteriors.chances

        total, sums, moments = 0.0, np.zeros(table.shape), []
        blocks = indicators.blocks(block_size(indicators, len(theta)))
        for loglik, counts, own in run_pass(blocks, SharedGrid(table), reducer):
            total += loglik
            sums += counts
            moments.append(own)
        means, squares = np.hstack(moments)
        reach = _FIRST_SDS * np.sqrt(np.maximum(squares - means**2, 0))
        lengths = indicators.cells.answered
        widths = np.round(np.log2((lengths + 4) / (np.median(lengths) + 4)) / 1.5)
        order = np.argsort(widths * 2 * np.ptp(theta) + means)
        ones, weights = indicators.ones[order], indicators.weights
        assert not isinstance(ones, np.ndarray)
        for run in row_runs(ones.indptr, _block_answers(indicators)):
            rows = order[run]
            self.blocks.append(Block(rows, run_of(ones, run), None if weights is None else weights[rows]))
            own = means[rows] + theta.mean()
            self.spans.append(((own - reach[rows]).min(), (own + reach[rows]).max()))
        return total, sums


def _block_answers(indicators: Indicators) -> int:
    """Each block copies its part of the table and adds up its counts, which its answers must outweigh."""
    return max(50_000, 25 * indicators.n_columns)
