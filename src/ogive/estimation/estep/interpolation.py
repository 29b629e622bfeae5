"""The pass for long tests: log-likelihoods are summed at a grid's knots and interpolated to its nodes.

Posteriors go back to the knots through the same weights. Some of the counts there are negative, but their
sum against any smooth curve, which is all that an M-step takes, is what the nodes would give.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Floats
from ogive.densities.grid import Grid, Nodes
from ogive.densities.knots import Knotted
from ogive.estimation.estep.indicators import Block, Matrix
from ogive.estimation.estep.passes import Posteriors, normalise
from ogive.model.parts import ItemSet

_ERROR = 0.002
"""In the log-likelihood of all persons, as for the spacing of nodes. Persons' errors differ in sign."""
_TRIED = 6
"""So many of each set's sharpest items are interpolated on trial."""
_LEAST_SAVING = 8000
"""In cells of the items' tables."""
_FEWEST_KNOTS = 12


@dataclass(frozen=True, eq=False)
class Interpolated:
    """The integrator for a grid with knots, and for one without, whose knots are its nodes."""

    grid: Nodes
    table: Floats
    """(columns, knots) the items' log probabilities, as `Indicators.fold` gives them."""
    by_group: Floats
    """(groups, Q) log weights. A density need not be smooth, so it is not interpolated."""

    def __call__(self, block: Block) -> Posteriors:
        ones = block.ones.astype(float)
        joint = self.sums(ones)
        return Posteriors(block, ones, joint, normalise(joint))

    def sums(self, ones: Matrix) -> Floats:
        """(Q, persons) the entries of both tables, added up over each person's answers and group."""
        sums = self.grid.spread(np.asarray(self.table.T @ ones.T, order="C"))
        sums += self.by_group.T if len(self.by_group) == 1 else self.by_group.T @ self._groups(ones).T
        return sums

    def counts(self, posteriors: Posteriors) -> tuple[float, Floats, Floats]:
        """The reducer to the log-likelihood, (columns, knots) counts, and (groups, Q) counts of persons."""
        ones, chances = posteriors.ones, posteriors.weighted(posteriors.chances)
        at_knots = ones.T @ self.grid.gathered(chances).T
        loglik = float(posteriors.weighted(posteriors.log_marginal).sum())
        return loglik, at_knots, self._groups(ones).T @ chances.T

    def _groups(self, ones: Matrix) -> Matrix:
        return ones[:, ones.shape[1] - len(self.by_group) :]


def with_knots(
    grid: Grid, sets: Sequence[ItemSet], sharpness: Sequence[Floats], answers: float, error: float
) -> Grid:
    """`grid` with knots enough for these items, or as it is if so many would save little.

    `sharpness` is each set's (J,), `answers` is how many a person gives, and `error` is what their
    log-likelihood may have.
    """
    n_nodes = len(grid)
    # Interpolation costs each person nodes times knots, and saves them the difference for each answer.
    most = min(n_nodes / 1.4, n_nodes - _LEAST_SAVING / answers, n_nodes * answers / (answers + 2 * n_nodes))
    if most < _FEWEST_KNOTS:
        return grid
    n_knots = bisect_left(
        range(int(most) + 1), True, _FEWEST_KNOTS, key=lambda count: _bound(grid, sharpness, count) <= error
    )
    while n_knots <= most:
        knotted = Knotted(grid.low, grid.high, grid.spacing, n_knots)
        if interpolates(knotted, sets, sharpness, error):
            return knotted
        n_knots = math.ceil(1.2 * n_knots)
    return grid


def allowed_error(n_persons: float) -> float:
    """In one person's log-likelihood."""
    return _ERROR / math.sqrt(max(n_persons, 100.0))


def interpolates(grid: Knotted, sets: Sequence[ItemSet], sharpness: Sequence[Floats], error: float) -> bool:
    """Whether the knots serve in theory, and on trial, as a family's sharpness may be only a guess."""
    if _bound(grid, sharpness, grid.n_knots) > error:
        return False
    for each, own in zip(sets, sharpness, strict=True):
        values = each.values[np.argpartition(own, -min(_TRIED, len(own)))[-_TRIED:]]
        table = each.family.log_table(values, np.vstack([grid.knots, grid.nodes]))
        misses = table[..., : grid.n_knots] @ grid.interpolation.T - table[..., grid.n_knots :]
        if not np.abs(misses).max() <= error:
            return False
    return True


def _bound(grid: Grid, sharpness: Sequence[Floats], n_knots: int) -> float:
    """The error in a person's log-likelihood, should those of all items add up.

    A logistic curve's logarithm has singularities pi / a off the real line. They set the rate at which its
    Chebyshev coefficients fall (Trefethen, 2013, ch. 8).
    """
    reach = (grid.theta[-1] - grid.theta[0]) / 2
    rates = np.arcsinh(np.pi / (reach * np.concatenate(sharpness) + 1e-9))
    return float(np.exp(-np.minimum(n_knots * rates, 200)).sum() * 4 / n_knots)
