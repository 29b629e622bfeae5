"""Overall and pair statistics from every possible pattern of answers, with numerical derivatives."""

from itertools import combinations, product

import numpy as np


class Patterns:
    """A short test's fit to `data` (persons x items, NaN for missing), in which no category is skipped."""

    def __init__(self, fit, data, groups=None):
        self.estimation, self.data = fit.estimation, np.asarray(data, dtype=float)
        self.groups = np.zeros(len(data), int) if groups is None else groups
        self.values = fit.estimation.solution.point.values
        self.sizes = np.nanmax(self.data, axis=0).astype(int) + 1
        self.patterns = np.array(list(product(*map(range, self.sizes))))
        self.pairs = list(combinations(range(len(self.sizes)), 2))

    def chances(self, values):
        """(groups, patterns)."""
        likelihood, solution = self.estimation.likelihood, self.estimation.solution
        *tables, density = likelihood.tables(solution.parameters, values, solution.point.grid)
        logs = sum(
            table[self.patterns[:, item], row]
            for each, table in zip(likelihood.indicators.sets, tables, strict=True)
            for row, item in enumerate(each.items)
        )
        chances = np.exp(density[0]) @ np.exp(logs).T
        return chances / chances.sum(axis=1, keepdims=True)

    def margins(self, answers, means):
        shares = [
            (answers[:, j] == k) + 0 * answers[:, j] for j, K in enumerate(self.sizes) for k in range(1, K)
        ]
        deviations = answers - means
        return np.array(shares + [deviations[:, i] * deviations[:, j] for i, j in self.pairs]).T

    def m2(self):
        """The statistic and its df, by the orthogonal complement of the derivatives."""
        from scipy.linalg import block_diag, null_space

        leader = self.estimation.solution.parameters.leader
        nudges = [1e-5 * (leader == each) for each in np.unique(leader[leader >= 0])]
        slopes = (
            np.array([self.chances(self.values + h) - self.chances(self.values - h) for h in nudges]) / 2e-5
        )
        residuals, covariances, derivatives = [], [], []
        for group, chances in enumerate(self.chances(self.values)):
            means = chances @ self.patterns
            possible, found = (
                self.margins(self.patterns, means),
                self.margins(self.data[self.groups == group], means),
            )
            seen = np.isfinite(found) * 1.0
            kept = seen.sum(axis=0) > 0
            possible, found, seen = possible[:, kept], found[:, kept], seen[:, kept]
            residuals.append(np.nanmean(found, axis=0) - chances @ possible)
            one = np.cov(possible.T, aweights=chances, ddof=0)
            covariances.append(one * (seen.T @ seen) / np.outer(seen.sum(axis=0), seen.sum(axis=0)))
            derivatives.append(slopes[:, group] @ possible)
        free = null_space(np.hstack(derivatives), 1e-8)
        left = np.concatenate(residuals) @ free
        return left @ np.linalg.solve(free.T @ block_diag(*covariances) @ free, left), len(left)

    def srmsr(self):
        squares, persons = 0, 0
        for group, chances in enumerate(self.chances(self.values)):
            covariance = np.cov(self.patterns.T, aweights=chances)
            for i, j in self.pairs:
                both = self.data[self.groups == group][:, [i, j]]
                both = both[np.isfinite(both).all(axis=1)]
                if len(both):
                    implied = covariance[i, j] / np.sqrt(covariance[i, i] * covariance[j, j])
                    squares += len(both) * (np.corrcoef(both.T)[0, 1] - implied) ** 2
                    persons += len(both)
        return np.sqrt(squares / persons)

    def x2(self, i, j):
        """Pearson's X2. Unless all answered both, the model's odds ratios meet the pair's margins."""
        both = np.isfinite(self.data[:, [i, j]]).all(axis=1)
        observed, expected = np.zeros((2, self.sizes[i], self.sizes[j]))
        np.add.at(observed, tuple(self.data[both][:, [i, j]].astype(int).T), 1)
        chances = self.chances(self.values)
        np.add.at(expected, tuple(self.patterns[:, [i, j]].T), chances[self.groups[both]].sum(axis=0))
        for _ in range(0 if both.all() else 200):
            expected *= observed.sum(axis=0) / expected.sum(axis=0)
            expected *= (observed.sum(axis=1) / expected.sum(axis=1))[:, None]
        return ((observed - expected) ** 2 / expected).sum()
