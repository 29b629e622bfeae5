"""Wald tests that an item's parameters are the same in all groups (Lord, 1980; Kim, Cohen & Park, 1995)."""

from __future__ import annotations

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.estimation.estep.passes import Posteriors
from ogive.estimation.precision.information import Scores
from ogive.groups.dif.hypotheses import Groups, Hypothesis, State

_NEAR = 0.001
"""The most that the second term of a refinement may add to a variance. The terms left out are far smaller."""


def wald_statistics(
    groups: Groups, hypothesis: Hypothesis, state: State, information: Floats, cells: Ints, *, refine: bool
) -> tuple[float, float]:
    """The chi-squares for all of an item's `cells` and for its slopes; NaN if they are undetermined.

    With `refine`, the `information` is only near that at `state`, which would cost many passes.
    """
    from scipy.linalg import lu_factor, lu_solve

    held = (state.values <= groups.lower + 1e-9) | (state.values >= groups.upper - 1e-9)
    if held[:, cells].any():
        return np.nan, np.nan
    compared = np.ix_(np.append(groups.reference, groups.focal(cells)), cells)
    places, values = hypothesis.places[compared], state.values[compared]
    identity = np.arange(hypothesis.size)[:, None, None] == places
    contrasts = (identity[:, 1:] * 1.0 - identity[:, :1]).reshape(hypothesis.size, -1)
    kept = ~held.flat[hypothesis.leaders]
    matrix = hypothesis.matrix(information)[np.ix_(kept, kept)]
    factors = lu_factor(matrix + 1e-9 * np.eye(len(matrix)), check_finite=False)
    solved, left, change = np.zeros((3, *contrasts.shape))
    solved[kept] = lu_solve(factors, contrasts[kept], check_finite=False)
    if refine:
        reached = [hypothesis.gathered(groups.times(state, hypothesis.scattered(x))) for x in solved.T]
        left = contrasts - np.transpose(reached)
        change[kept] = lu_solve(factors, left[kept], check_finite=False)
        if not (np.abs(np.diag(left.T @ change)) <= _NEAR * np.diag(contrasts.T @ solved)).all():
            return wald_statistics(groups, hypothesis, state, groups.information(state), cells, refine=False)
    if groups.sampling is None:
        covariance = contrasts.T @ (solved + change) + left.T @ change
    else:
        covariance = _sandwich(groups, state, hypothesis.scattered(solved + change))
    strengths = np.linalg.eigvalsh(covariance)
    if strengths[0] <= 1e-12 * strengths[-1]:
        return np.nan, np.nan
    gaps = (values[1:] - values[0]).ravel()
    slopes = np.tile(groups.slopes[cells], len(places) - 1)
    of_slopes = gaps[slopes] @ np.linalg.solve(covariance[np.ix_(slopes, slopes)], gaps[slopes])
    return float(gaps @ np.linalg.solve(covariance, gaps)), float(of_slopes)


def p_values(groups: Groups, stat: Floats, df: Floats) -> Floats:
    """From the chi-square distribution, or under clusters from Hotelling's, which allows for their number."""
    from scipy.special import chdtrc, fdtrc

    df = np.where(df > 0, df, np.nan)
    if groups.sampling is None or groups.sampling.clusters is None:
        return np.asarray(chdtrc(df, stat))
    # The contrast is no better known than the group that spans the fewest clusters.
    n = min(len(np.unique(groups.sampling.clusters[rows])) for rows in groups.rows)
    return np.asarray(fdtrc(df, np.where(n > df, n - df, np.nan), stat * (n - df) / (max(n - 1, 1) * df)))


def _sandwich(groups: Groups, state: State, solved: Floats) -> Floats:
    """The covariance of the contrasts, from the (groups, cells, contrasts) effects of a score on them."""
    sampling, rows = groups.sampling, np.concatenate(groups.rows)
    assert sampling is not None
    by_group = zip(groups.likelihoods, state.values, state.grids, solved, strict=True)
    influences = np.hstack(
        [
            _along(Scores(each, groups.table, own, grid), directions)
            for each, own, grid, directions in by_group
        ]
    )
    if sampling.clusters is None:
        if sampling.counts is not None:
            influences /= np.sqrt(sampling.counts[rows])
        return influences @ influences.T
    # A cluster, such as a school, may span the groups.
    clusters = np.unique(sampling.clusters[rows], return_inverse=True)[1]
    totals = np.array([np.bincount(clusters, each) for each in influences])
    return np.atleast_2d(np.cov(totals)) * totals.shape[1]


def _along(scores: Scores, directions: Floats) -> Floats:
    """(n, persons) weighted scores in (cells, n) `directions`, at far less cost than those in every cell."""
    tables = []
    for direction in directions.T:
        pairs = zip(scores.gradients, scores.parameters.split(direction), strict=True)
        *of_items, of_trait = (np.einsum("pkjq,jp->kjq", gradients, part) for gradients, part in pairs)
        tables.append(scores.indicators.fold(of_items, of_trait[0]))
    found = np.zeros((len(tables), scores.indicators.n_rows))

    def keep(posteriors: Posteriors) -> None:
        means = [np.einsum("nq,qn->n", posteriors.ones @ table, posteriors.chances) for table in tables]
        found[:, posteriors.block.rows] = posteriors.weighted(np.array(means))

    list(scores.run(keep))
    return found
