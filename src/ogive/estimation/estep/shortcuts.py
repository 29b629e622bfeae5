"""Faster routes to the counts that the general pass gives."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import Cells, DenseCells
from ogive.estimation.estep.indicators import Block, Indicators
from ogive.estimation.estep.interpolation import Interpolated
from ogive.estimation.estep.passes import SharedGrid, expected_counts, normalise

_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(float)
"""(256, 8) the bits of each byte."""
_RUN = 256
_OUT_OF_REACH = 32.0
"""A node this far below a log posterior's peak adds nothing to it."""


def distinct_patterns(cells: Cells, weights: Floats | None) -> tuple[Cells, Floats | None]:
    """On a short test, each pattern of answers once with its total weight. Otherwise the input."""
    if not isinstance(cells, DenseCells) or cells.shape[1] > 24:
        return cells, weights
    lowest = 0 if cells.complete else -1
    radix = int(cells.scores.max()) + 1 - lowest
    if radix ** cells.shape[1] > 8 * cells.shape[0]:
        return cells, weights
    places = radix ** np.arange(cells.shape[1])
    totals = np.bincount(((cells.scores - np.float64(lowest)) @ places).astype(np.intp), weights)
    seen = np.flatnonzero(totals)
    return DenseCells((seen[:, None] // places % radix + lowest).astype(np.int8)), totals[seen].astype(float)


class WeightedScores:
    """The pass for complete data from one group, where log odds are straight lines in the trait.

    The posterior then depends on the answers only through the weighted score t (Birnbaum, 1968), so it is
    needed at a few hundred values of t and not for every person. Rows are held as bytes of eight answers,
    and a person's t is a sum of look-ups.
    """

    def __init__(self, indicators: Indicators) -> None:
        assert isinstance(indicators.ones, np.ndarray)
        self.n_columns = indicators.group_columns.start
        self.weights = indicators.weights
        self.bytes = np.zeros((-(-self.n_columns // 8), indicators.n_rows), np.uint8)
        for bit in range(8):
            columns = indicators.ones.T[bit : self.n_columns : 8]
            self.bytes[: len(columns)] += columns * np.uint8(128 >> bit)
        self.bytes = self.bytes.astype(np.intp)
        """(bytes a row, persons)."""

    @staticmethod
    def pays(indicators: Indicators) -> bool:
        """Whether the data allow this route, and are large enough to gain from it."""
        cells = indicators.cells
        whole = not cells.sparse and cells.complete and indicators.n_groups == 1
        return whole and indicators.n_rows * indicators.n_columns > 50_000

    def counts(self, table: Floats, slopes: Floats, theta: Floats) -> tuple[float, Floats]:
        """As `expected_counts` over all persons, from the folded `table` and its answer columns' `slopes`."""
        if np.ptp(slopes) < 1e-12 and self.n_columns < self.bytes.shape[1]:
            return expected_counts(SharedGrid(table)(self._by_total))
        log_marginal, at_nodes, means = self._posteriors(self._scores(slopes), table[-1], theta)
        loglik, counts = self._matched(table, slopes, theta, at_nodes, means)
        return log_marginal + loglik, counts

    def between_knots(self, integrator: Interpolated, slopes: Floats) -> tuple[float, Floats, Floats]:
        """As `Interpolated.counts` over all persons."""
        grid, table = integrator.grid, integrator.table
        base = grid.spread(table[-1]) + integrator.by_group[0]
        log_marginal, at_nodes, means = self._posteriors(self._scores(slopes), base, grid.theta)
        loglik, counts = self._matched(table, slopes, grid.knots[:, 0], grid.gathered(at_nodes), means)
        return log_marginal + loglik, counts, at_nodes[None]

    def _matched(
        self, table: Floats, slopes: Floats, theta: Floats, at_nodes: Floats, means: Floats
    ) -> tuple[float, Floats]:
        """The intercepts' share of the log-likelihood, and counts that agree with the persons' `means`.

        The M-step reads only the total and the first moment of a column's counts, so any counts with those
        two serve: here the node counts times a straight line.
        """
        intercepts = table[:-1, len(theta) // 2] - slopes * theta[len(theta) // 2]
        size = at_nodes.sum()
        centred = theta - at_nodes @ theta / size
        tilts = self._column_sums(means - at_nodes @ theta / size) / (at_nodes @ centred**2)
        counts = np.empty_like(table)
        lines = np.column_stack([self._totals / size, tilts])
        np.matmul(lines, np.array([at_nodes, at_nodes * centred]), out=counts[:-1])
        counts[-1] = at_nodes
        return float(self._totals @ intercepts), counts

    def _posteriors(self, scores: Floats, base: Floats, theta: Floats) -> tuple[float, Floats, Floats]:
        """For log posteriors base + score * theta: the summed log totals, node counts and persons' means.

        A log total is a cumulant generating function of the score, so the cumulants at the nearest knot give
        its Taylor series. The knots are close enough for three terms to leave under 0.001 over all persons.
        """
        weights = np.ones(len(scores)) if self.weights is None else self.weights
        lowest, highest = scores.min(), scores.max()
        widest = (theta[-1] - theta[0]) / 10
        n_knots = 2 + math.ceil((highest - lowest) * widest * max(weights.sum(), 1e4) ** 0.25 / 3)
        if 2 * n_knots > len(scores):
            return _one_by_one(scores, weights, base, theta)

        knots, gap = np.linspace(lowest, highest, n_knots, retstep=True)
        chances = base[:, None] + theta[:, None] * knots
        log_total = normalise(chances)
        mean = theta @ chances
        away = theta[:, None] - mean
        first = chances * away
        second = first * away
        third = second * away
        variance, skew = second.sum(axis=0), third.sum(axis=0)

        nearest = ((scores - lowest) * (1 / gap) + 0.5).astype(np.intp)
        offset = scores - knots.take(nearest)
        sums: list[Any] = [np.bincount(nearest, weights, n_knots)]
        for order in (1, 2, 3):
            weights = weights * offset
            sums.append(np.bincount(nearest, weights, n_knots) / math.factorial(order))
        log_marginal = log_total @ sums[0] + mean @ sums[1] + variance @ sums[2] + skew @ sums[3]
        at_nodes = (
            chances @ (sums[0] - variance * sums[2] - skew * sums[3])
            + first @ (sums[1] - 3 * variance * sums[3])
            + second @ sums[2]
            + third @ sums[3]
        )
        means = mean.take(nearest) + offset * (variance.take(nearest) + offset * (skew / 2).take(nearest))
        return float(log_marginal), at_nodes, means

    def _scores(self, slopes: Floats) -> Floats:
        """(persons,) the sum of `slopes` over each person's answers."""
        padded = np.zeros(8 * len(self.bytes))
        padded[: len(slopes)] = slopes
        scores = np.zeros(self.bytes.shape[1])
        for lookup, byte in zip(padded.reshape(-1, 8) @ _BITS.T, self.bytes, strict=True):
            scores += lookup.take(byte)
        return scores

    def _column_sums(self, by_person: Floats) -> Floats:
        """(columns,) the weighted sum of `by_person` over those who gave each answer."""
        by_person = by_person if self.weights is None else by_person * self.weights
        by_byte = np.array([np.bincount(byte, by_person, 256) for byte in self.bytes])
        return (by_byte @ _BITS).ravel()[: self.n_columns]

    @cached_property
    def _totals(self) -> Floats:
        return self._column_sums(np.ones(self.bytes.shape[1]))

    @cached_property
    def _by_total(self) -> Block:
        """With equal slopes, all who share a total share a posterior, so their average row serves."""
        totals: Ints = self._scores(np.ones(self.n_columns)).astype(np.intp)
        sizes = np.bincount(totals, self.weights).astype(float)
        totals <<= 8
        seen = np.flatnonzero(sizes)
        sums = [
            np.bincount(totals + byte, self.weights, 256 * len(sizes)).reshape(-1, 256)[seen] @ _BITS
            for byte in self.bytes
        ]
        rows = np.column_stack([np.hstack(sums)[:, : self.n_columns] / sizes[seen, None], np.ones(len(seen))])
        return Block(slice(len(seen)), rows, sizes[seen])


class PackedScores(WeightedScores):
    """For a stored part, which is loaded for every pass: a bit for each answer, and its totals."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"bytes": self.bytes.astype(np.uint8), "_totals": self._totals}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, bytes=state["bytes"].astype(np.intp))


def _one_by_one(scores: Floats, weights: Floats, base: Floats, theta: Floats) -> tuple[float, Floats, Floats]:
    """As `WeightedScores._posteriors`, for each person, on only the nodes near their run of scores.

    A higher score moves the posterior up, so a run's posteriors lie between those at its two ends.
    """
    order, edges = np.argsort(scores), np.r_[0 : len(scores) : _RUN, len(scores)]
    ends = base + scores[order[edges.clip(max=len(scores) - 1)], None] * theta
    near = ends > ends.max(axis=1, keepdims=True) - _OUT_OF_REACH
    firsts, lasts = near.argmax(axis=1), len(theta) - near[:, ::-1].argmax(axis=1)
    log_marginal, at_nodes, means = 0.0, np.zeros(len(theta)), np.empty(len(scores))
    for rows, nodes in zip(np.split(order, edges[1:-1]), map(slice, firsts, lasts[1:]), strict=True):
        chances = theta[nodes, None] * scores[rows]
        chances += base[nodes, None]
        log_marginal += float(normalise(chances) @ weights[rows])
        at_nodes[nodes] += chances @ weights[rows]
        means[rows] = theta[nodes] @ chances
    return log_marginal, at_nodes, means
