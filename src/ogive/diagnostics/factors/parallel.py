"""The items' correlations without difficulty factors, and parallel sets of them that have one trait.

Curved item responses make items of like difficulty correlate more than one factor allows. So a one-trait
model is fitted, and each person gets one draw from their posterior. If one trait is enough, the draw is as
good as their true trait: their answers then stray from their expected scores just as simulated answers do.
The matrix is the model's linear factor plus the covariances of those strays, which leaves the curvature out.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.inspection.choices import row_blocks
from ogive.data.responses import Responses
from ogive.errors import quietly
from ogive.estimation.estep.indicators import Indicators
from ogive.estimation.estep.passes import Posteriors, SharedGrid, block_size, joined, run_pass
from ogive.estimation.fitting import fit
from ogive.model.curves import score_probabilities

MOST_PERSONS = 200_000
_SIMULATED_PAIR = 2_000
"""Simulations take only so many persons that a typical pair has this many, and scale the noise down."""
_BATCH_CELLS = 1_000_000


class Parallel:
    """`matrix` and `trust` are (J, J) over `items`, the J that could be calibrated; `loadings` is (J, 1)."""

    def __init__(self, data: Responses, random: np.random.Generator) -> None:
        binary = np.count_nonzero(data.tally, axis=1) <= 2
        # The 3PL has the 2PL within it, and guessing is the main source of difficulty factors.
        families = dict(zip(data.items, np.where(binary, "3pl", "graded").tolist(), strict=True))
        with quietly():
            fitted = fit(replace(data, group=None, cluster=None), families, priors="weak")
        model, grid = fitted.model, fitted.estimation.solution.point.grid
        self.items = np.sort(np.concatenate([each.items for each in model.sets]))
        self._random = random

        rows = _persons(data, random)
        cells = data.cells.take_persons(rows)
        indicators = Indicators(cells, model.sets)
        integrator = SharedGrid.of(indicators, model.sets, model.trait, grid)
        uniform = random.random(len(rows))

        def drawn(posteriors: Posteriors) -> tuple[Floats]:
            return ((posteriors.chances[:-1].cumsum(axis=0) < uniform[posteriors.block.rows]).sum(axis=0),)

        blocks = indicators.blocks(block_size(indicators, len(grid)))
        self._nodes = joined(run_pass(blocks, integrator, drawn))[0].astype(np.intp)
        self._cells = cells.take_items(self.items)
        self._roots = np.sqrt(np.ones(len(rows)) if data.weights is None else data.weights[rows])

        chances = score_probabilities(len(data.items), model.sets, grid.theta)[self.items]
        self._above = np.cumsum(chances[:, :0:-1], axis=1, dtype=np.float32).transpose(1, 2, 0).copy()
        """(K - 1, Q, J) the chance of reaching each score."""
        self._expected = self._above.sum(axis=0)
        shares = data.weighted_tally[self.items] / data.weighted_tally[self.items].sum(axis=1, keepdims=True)
        scores = np.arange(shares.shape[1])
        sds = np.sqrt(shares @ scores**2 - (shares @ scores) ** 2)

        together, strays, plain = np.zeros((3, len(sds), len(sds)))
        for block in row_blocks(self._cells, min(len(sds), 500)):
            answers, seen, expected = self._prepared(block)
            together += seen.T @ seen
            strays += _stray_products(answers, seen, expected)
            plain += _stray_products(answers, seen, (shares @ scores).astype(np.float32))
        np.fill_diagonal(together, 0)
        self._typical = float(np.median(together[together > 0])) if together.any() else 1.0
        self.trust = np.minimum(together / self._typical, 1)
        self._scale = 1 / (np.where(together > 0, together, np.inf) * np.outer(sds, sds))
        self.plain = plain * self._scale
        """The correlations as they are, which no model has touched."""

        population = np.bincount(self._nodes, self._roots**2, len(grid)) / (self._roots**2).sum()
        curves = (self._expected - population @ self._expected) / sds * np.sqrt(population)[:, None]
        _, strengths, directions = np.linalg.svd(curves, full_matrices=False)
        self.loadings = strengths[0] * directions[:1].T
        self.matrix = self.loadings @ self.loadings.T + strays * self._scale

    def simulated(self, replications: int) -> Iterator[Floats]:
        """Batches (n, J, J) of what `matrix` would be under one trait, with the same answers missing."""
        n_rows, n_items = self._cells.shape
        rows = self._random.permutation(n_rows)[: round(n_rows * min(_SIMULATED_PAIR / self._typical, 1))]
        scale, size = self._scale * np.sqrt(n_rows / len(rows)), 1 + _BATCH_CELLS // n_items**2
        step = _BATCH_CELLS // n_items
        for start in range(0, replications, size):
            strays = np.zeros((min(size, replications - start), n_items, n_items))
            for block in np.split(rows, range(step, len(rows), step)):
                _, seen, expected = self._prepared(block)
                above = self._above[:, self._nodes[block]]
                for total in strays:
                    reached = self._random.random(seen.shape, np.float32) < above
                    total += _stray_products(reached.sum(axis=0, dtype=np.int8), seen, expected)
            yield self.loadings @ self.loadings.T + strays * scale

    def _prepared(self, rows: slice | Ints) -> tuple[Ints, Floats, Floats]:
        """(persons, J) answers, the root of each one's weight or 0 if it is missing, and expected scores."""
        answers = self._cells.dense(rows)
        seen = self._roots[rows, None].astype(np.float32) * (answers >= 0)
        return answers, seen, self._expected[self._nodes[rows]]


def _stray_products(answers: Ints, seen: Floats, expected: Floats) -> Floats:
    strays = answers - expected
    strays *= seen
    return strays.T @ strays


def _persons(data: Responses, random: np.random.Generator) -> Ints:
    """The row of each person who answered something, or of a random `MOST_PERSONS` or so of them."""
    counts = (data.cells.answered > 0) * (1 if data.counts is None else data.counts.round().astype(int))
    if counts.sum() > MOST_PERSONS:
        counts = random.binomial(counts, MOST_PERSONS / counts.sum())
    return np.repeat(np.arange(len(counts)), counts)
