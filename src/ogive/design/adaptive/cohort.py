"""Adaptive tests that advance in step. A live test is a cohort of one."""

from __future__ import annotations

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.design.adaptive.pool import Pool
from ogive.design.adaptive.rules import Rules
from ogive.scoring.scores import SHORT

_CACHED_CELLS = 40_000
_NEGLIGIBLE = -100.0
"""A log posterior is raised to this, since the exponential is slow where it underflows."""


class Cohort:
    """The state of n paths. Persons with the same items and answers share a path, which is computed once."""

    def __init__(self, pool: Pool, rules: Rules, closed: Bools) -> None:
        self.pool, self.rules = pool, rules
        self.closed = closed
        """(n, J) the items that a path has had, or that a cap keeps from it."""
        self.rows = np.empty((len(closed), 0), np.int32)
        """(n, items shown) each answer's row in the pool's tables."""
        self.counts = np.zeros((len(closed), max(len(rules.shares), 1)), np.int32)
        """(n, areas) how many answers each content area has had."""
        self.n_answered = 0
        self._start(SHORT)
        self._estimate(np.arange(len(closed)), np.full(len(closed), pool.skip_row))

    def reasons(self) -> Ints:
        return self.rules.reasons(self.theta, self.se, self.rows.shape[1], self.n_answered)

    def choose(self, paths: Ints, draws: Floats, barred: Bools | None = None) -> Ints:
        """The next item, or -1 if none is left, for persons on `paths` who have these uniform `draws`."""
        needed, own = np.unique(paths, return_inverse=True)
        closed, n_best = self.closed[needed] | self.rules.barred, self.rules.randomesque
        if barred is not None:
            closed |= barred
        if self.rules.shares:
            closed |= self.rules.areas != self._neediest_areas(needed, closed)[:, None]
        best = self.pool.best(self.theta[needed], closed, n_best, self.rows.shape[1] + n_best + 4)
        return best[own, (draws * (best >= 0).sum(axis=1)[own]).astype(np.intp)]

    def advance(self, parents: Ints, items: Ints, rows: Ints) -> None:
        """Replace the paths by those that go on from `parents` with these answers, or all with a skip."""
        answered, each = int(rows[0] != self.pool.skip_row), np.arange(len(parents))
        self.n_answered += answered
        if self.n_answered > self._longest:
            self._start(4 * self._longest)
        self._estimate(parents, rows)
        self.rows = np.column_stack([self.rows[parents], rows.astype(np.int32)])
        self.closed, self.counts = self.closed[parents], self.counts[parents]
        self.closed[each, items] = True
        self.counts[each, self.rules.areas[items]] += answered

    def _neediest_areas(self, paths: Ints, closed: Bools) -> Ints:
        """The area furthest below its share, of those with an item left (Kingsbury & Zara, 1989)."""
        deficits = self.rules.portions * (self.n_answered + 1) - self.counts[paths]
        for _ in self.rules.shares:
            areas = deficits.argmax(axis=1)
            spent = (closed | (self.rules.areas != areas[:, None])).all(axis=1)
            if not spent.any():
                break
            deficits[spent, areas[spent]] = -np.inf
        return areas

    def _start(self, longest: int) -> None:
        """Move to the grid for up to `longest` answers."""
        self._nodes, self._table = self.pool.tables(longest)
        self._longest, trait = longest, self.pool.model.trait
        self._powers = np.vander(self._nodes - trait.means[0], 3, increasing=True)
        prior = trait.density.log_table(trait.values, self._nodes[:, None])[0]
        self._log_posterior = np.repeat(prior, len(self.rows), axis=0)
        for rows in self.rows.T:
            self._log_posterior += self._table[rows]

    def _estimate(self, parents: Ints, rows: Ints) -> None:
        """Add one answer to each parent's log posterior, and take the mean and the SD."""
        updated, sums = np.empty((len(parents), len(self._nodes))), np.empty((len(parents), 3))
        size = max(1, _CACHED_CELLS // len(self._nodes))
        for start in range(0, len(parents), size):
            some = slice(start, start + size)
            heights = self._log_posterior[parents[some]]
            heights += self._table[rows[some]]
            np.subtract(heights, heights.max(axis=1, keepdims=True), out=updated[some])
            np.maximum(updated[some], _NEGLIGIBLE, out=heights)
            sums[some] = np.exp(heights, out=heights) @ self._powers
        first, second = sums[:, 1:].T / sums[:, 0]
        self._log_posterior = updated
        self.theta: Floats = self.pool.model.trait.means[0] + first
        self.se: Floats = np.sqrt(np.maximum(second - first**2, 0))
