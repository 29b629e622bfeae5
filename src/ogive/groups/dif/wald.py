"""Wald tests that an item's parameters are the same in all groups (Lord, 1980; Kim, Cohen & Park, 1995)."""

from __future__ import annotations

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.estimation.information import Scores
from ogive.estimation.passes import Posteriors
from ogive.groups.dif.hypotheses import Groups, Hypothesis, State


class Precision:
    """The information at a fit and, under weights or clusters, each person's scores there."""

    def __init__(self, groups: Groups, state: State, information: Floats | None = None) -> None:
        self.groups = groups
        self.information = groups.information(state) if information is None else information
        self.scores = [] if groups.sampling is None else _person_scores(groups, state)

    def statistics(self, hypothesis: Hypothesis, state: State, cells: Ints) -> tuple[float, float]:
        """The chi-squares for all of an item's `cells` and for its slopes; NaN if they are undetermined."""
        groups = self.groups
        held = (state.values <= groups.lower + 1e-9) | (state.values >= groups.upper - 1e-9)
        if held[:, cells].any():
            return np.nan, np.nan
        places = hypothesis.places[:, cells]
        identity = np.arange(hypothesis.size)[:, None, None] == places
        contrasts = (identity[:, 1:] * 1.0 - identity[:, :1]).reshape(hypothesis.size, -1)
        kept = ~held.flat[hypothesis.leaders]
        matrix = hypothesis.matrix(self.information)[np.ix_(kept, kept)]
        solved = np.zeros(contrasts.shape)
        solved[kept] = np.linalg.solve(matrix + 1e-9 * np.eye(len(matrix)), contrasts[kept])
        covariance = self._sandwich(hypothesis.scattered(solved)) if self.scores else contrasts.T @ solved
        strengths = np.linalg.eigvalsh(covariance)
        if strengths[0] <= 1e-12 * strengths[-1]:
            return np.nan, np.nan
        gaps = (state.values[1:, cells] - state.values[0, cells]).ravel()
        slopes = np.tile(groups.slopes[cells], len(places) - 1)
        of_slopes = gaps[slopes] @ np.linalg.solve(covariance[np.ix_(slopes, slopes)], gaps[slopes])
        return float(gaps @ np.linalg.solve(covariance, gaps)), float(of_slopes)

    def _sandwich(self, solved: Floats) -> Floats:
        """The covariance of the contrasts, from (groups, cells, contrasts) effects of a score on them."""
        sampling, rows = self.groups.sampling, np.concatenate(self.groups.rows)
        assert sampling is not None
        influences = np.vstack([scores.T @ own for scores, own in zip(self.scores, solved, strict=True)])
        if sampling.clusters is None:
            if sampling.counts is not None:
                influences /= np.sqrt(sampling.counts[rows, None])
            return influences.T @ influences
        # A cluster, such as a school, may span the groups.
        clusters = np.unique(sampling.clusters[rows], return_inverse=True)[1]
        totals = np.array([np.bincount(clusters, each) for each in influences.T])
        return np.atleast_2d(np.cov(totals)) * totals.shape[1]


def p_values(groups: Groups, stat: Floats, df: Floats) -> Floats:
    """From the chi-square distribution, or under clusters from Hotelling's, which allows for their number."""
    from scipy.special import chdtrc, fdtrc

    df = np.where(df > 0, df, np.nan)
    if groups.sampling is None or groups.sampling.clusters is None:
        return np.asarray(chdtrc(df, stat))
    # The contrast is no better known than the group that spans the fewest clusters.
    n = min(len(np.unique(groups.sampling.clusters[rows])) for rows in groups.rows)
    return np.asarray(fdtrc(df, np.where(n > df, n - df, np.nan), stat * (n - df) / (max(n - 1, 1) * df)))


def _person_scores(groups: Groups, state: State) -> list[Floats]:
    """For each group, the (cells, persons) weighted scores."""
    found = []
    for likelihood, own, grid, rows in zip(
        groups.likelihoods, state.values, state.grids, groups.rows, strict=True
    ):
        scores, table = Scores(likelihood, groups.table, own, grid), np.zeros((len(own), len(rows)))

        def keep(posteriors: Posteriors, scores: Scores = scores, table: Floats = table) -> None:
            table[:, posteriors.block.rows] = posteriors.weighted(scores.of_persons(posteriors))

        list(scores.run(keep))
        found.append(table)
    return found
