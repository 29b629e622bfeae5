"""The observed information, analytically (Louis, 1982).

It is the complete-data information less the posterior covariance of each person's complete-data scores.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from ogive.arrays import Floats
from ogive.densities.grid import Grid
from ogive.estimation.blockwise import Blockwise
from ogive.estimation.likelihood import Likelihood
from ogive.estimation.parameters import Parameters
from ogive.estimation.passes import Posteriors, SharedGrid, expected_counts, run_pass, summed

Reduced = TypeVar("Reduced")

DENSE_LIMIT = 1500
"""The most free parameters for which a full square matrix is formed."""
_NEGLIGIBLE = 1e-11
_BLOCK_CELLS = 1_500_000


class Scores:
    """Derivatives of persons' log-likelihoods in every cell, at one point, and the reducers built on them."""

    def __init__(self, likelihood: Likelihood, parameters: Parameters, values: Floats, grid: Grid) -> None:
        self.indicators, self.parameters, self.values, self.grid = (
            likelihood.indicators,
            parameters,
            values,
            grid,
        )
        self.integrator = SharedGrid(likelihood.folded(likelihood.tables(parameters, values, grid), grid))
        pairs = zip(parameters.sections, parameters.split(values), strict=True)
        self.gradients = [section.term.gradients(own, grid.nodes) for section, own in pairs]
        """(P, K, J, Q) for each section."""

    def run(self, reducer: Callable[[Posteriors], Reduced], least: int = 16) -> Iterator[Reduced]:
        """A pass, in blocks of at least `least` persons but otherwise of bounded memory."""
        width = sum(each[..., 0].size for each in self.gradients) + len(self.grid)
        size = max(least, min(_BLOCK_CELLS // width, 2500))
        return run_pass(self.indicators.blocks(size), self.integrator, reducer)

    def of_persons(self, posteriors: Posteriors) -> Floats:
        """(cells, persons) each person's marginal score: the posterior mean of their complete-data score."""
        answers = self.indicators.unfold(_dense(posteriors.ones.T))
        by_section = []
        for gradients, chosen in zip(self.gradients, answers, strict=True):
            means = gradients.reshape(-1, len(self.grid)) @ posteriors.chances
            scores = np.einsum("pkjn,kjn->jpn", means.reshape(-1, *chosen.shape), chosen)
            by_section.append(scores.reshape(-1, chosen.shape[2]))
        return np.concatenate(by_section)

    def missing(self, posteriors: Posteriors) -> tuple[Floats, Floats]:
        """The reducer to (columns, Q) counts and the (cells, cells) summed posterior covariance of scores."""
        scores = self.of_persons(posteriors)
        total = -posteriors.weighted(scores) @ scores.T
        for node, (chances, weighted) in enumerate(
            zip(posteriors.chances, posteriors.weighted(posteriors.chances), strict=True)
        ):
            near = np.flatnonzero(chances > _NEGLIGIBLE)
            if len(near):
                rows = posteriors.ones[near] * np.sqrt(weighted[near, None])
                total += self._projected(self._projected(_dense(rows.T @ rows), node).T, node)
        return expected_counts(posteriors)[1], total

    def complete(self, sums: Floats) -> Blockwise:
        """The complete-data information and the priors', given (columns, Q) expected counts."""
        parameters = self.parameters
        parts = zip(
            parameters.sections, parameters.split(self.values), self.indicators.unfold(sums), strict=True
        )
        blocks = [section.term.curvature(own, self.grid.nodes, np.maximum(n, 0)) for section, own, n in parts]
        return Blockwise(parameters, blocks).plus_diagonal(parameters.prior_derivatives(self.values)[1])

    def _projected(self, by_column: Floats, node: int) -> Floats:
        """(cells, m) from (columns, m): indicators become complete-data scores at one node."""
        pairs = zip(self.gradients, self.indicators.unfold(by_column), strict=True)
        parts = [
            gradients[..., node].transpose(2, 0, 1) @ sums.transpose(1, 0, 2) for gradients, sums in pairs
        ]
        return np.concatenate([part.reshape(-1, by_column.shape[1]) for part in parts])


def observed_information(
    likelihood: Likelihood, parameters: Parameters, values: Floats, grid: Grid
) -> Floats:
    """Minus the second derivatives of the log-likelihood plus log prior, in the free parameters."""
    scores = Scores(likelihood, parameters, values, grid)
    sums, missing = summed(scores.run(scores.missing, least=1000))
    by_cell = scores.complete(sums).dense() - (missing + missing.T) / 2
    return parameters.gathered(parameters.gathered(by_cell).T)


def _dense(matrix: object) -> Floats:
    return matrix.toarray() if hasattr(matrix, "toarray") else np.asarray(matrix)
