"""The observed information, analytically (Louis, 1982).

It is the complete-data information less the posterior covariance of each person's complete-data scores.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import blocks_of
from ogive.data.compressed import Compressed, compressed, row_runs
from ogive.densities.grid import Nodes
from ogive.estimation.climbing.blockwise import Blockwise
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.estep.indicators import Blocks
from ogive.estimation.estep.passes import Integrator, Posteriors, SharedGrid, run_pass, summed_pass

if TYPE_CHECKING:
    from ogive.estimation.climbing.likelihood import Likelihood

Reduced = TypeVar("Reduced")

DENSE_LIMIT = 1500
"""The most free parameters for which a full square matrix is formed."""
_NEGLIGIBLE = 1e-8
_BLOCK_CELLS = 1_500_000
_CACHED_CELLS = 40_000
_ON_A_LONG_TEST = 128
"""The fewest persons in a block, each of which reads every item's tables."""
_BLOCK_ANSWERS = 60_000
_FEW_AT_A_NODE = 150
"""The scores of so few persons cost less than a square matrix for the node."""


class Scores:
    """Derivatives of persons' log-likelihoods in every cell, at one point, and the reducers built on them."""

    def __init__(self, likelihood: Likelihood, parameters: Parameters, values: Floats, grid: Nodes) -> None:
        # Gradients are held at the knots, which serves the normal density's but no other's.
        grid = grid.plain if likelihood.trait.density.shape_names else grid
        self.indicators, self.parameters, self.values, self.grid = (
            likelihood.indicators,
            parameters,
            values,
            grid,
        )
        self.booklets = likelihood.counting.booklets
        self.knotted = grid.plain is not grid
        self.integrator: Integrator = (
            likelihood.interpolated(likelihood.at_knots(parameters, values, grid), grid)
            if self.knotted
            else SharedGrid(likelihood.folded(likelihood.tables(parameters, values, grid), grid))
        )
        pairs = zip(parameters.sections, parameters.split(values), strict=True)
        self.gradients = [section.term.gradients(own, grid.knots) for section, own in pairs]
        """(P, K, J, Q) for each section."""
        self.width = sum(each[..., 0].size for each in self.gradients)

    @property
    def by_answers(self) -> int:
        """How many persons a block should hold at least, for a reducer that uses `of_answers`."""
        indicators = self.indicators
        if not indicators.cells.sparse:
            return 16
        persons = max(_BLOCK_ANSWERS, 15 * indicators.n_columns) * indicators.n_rows // indicators.size
        # With few answers each, it is the persons' posteriors that fill the memory.
        return max(16, min(persons, max(indicators.n_columns, 2500)))

    def run(self, reducer: Callable[[Posteriors], Reduced], least: int = 16) -> Iterator[Reduced]:
        return run_pass(self._blocks(least), self.integrator, reducer)

    def summed(self, reducer: Callable[[Posteriors], tuple[Any, ...]], least: int = 16) -> tuple[Any, ...]:
        """A pass that adds up, in blocks of at least `least` persons but otherwise of bounded memory."""
        return summed_pass(self._blocks(least), self.integrator, reducer)

    def _blocks(self, least: int) -> Blocks:
        if self.booklets is not None:
            return self.booklets.widened(self.indicators)
        least = max(least, _ON_A_LONG_TEST * self.knotted)
        return self.indicators.blocks(max(least, min(_BLOCK_CELLS // (self.width + len(self.grid)), 2500)))

    def of_answers(self, posteriors: Posteriors) -> Compressed:
        """(persons, cells) `of_persons` turned, for sparse indicators, at a cost that follows the answers."""
        ones, (gradients, cells) = posteriors.ones, self._by_column
        assert not isinstance(ones, np.ndarray)
        chances = np.ascontiguousarray(self.grid.gathered(posteriors.chances).T)
        lengths = np.diff(ones.indptr)
        means = np.empty((len(ones.indices), cells.shape[1]))
        for rows in row_runs(ones.indptr, 1 + _CACHED_CELLS // gradients[0].size):
            own = slice(ones.indptr[rows.start], ones.indptr[rows.stop])
            repeated = chances[rows].repeat(lengths[rows], axis=0)
            np.einsum("epq,eq->ep", gradients.take(ones.indices[own], axis=0), repeated, out=means[own])
        places = cells.take(ones.indices, axis=0).ravel()
        padding = np.flatnonzero(places < 0)
        starts = ones.indptr * np.intp(cells.shape[1])
        starts -= padding.searchsorted(starts)
        return compressed(np.delete(means, padding), np.delete(places, padding), starts, len(self.values))

    @cached_property
    def _by_column(self) -> tuple[Floats, Ints]:
        """(columns, P, Q) gradients of each sparse column's log chance, and their cells, padded with -1."""
        indicators, most = self.indicators, max(map(len, self.gradients))
        gradients = np.zeros((indicators.n_columns, most, len(self.grid.knots)))
        cells = np.full(gradients.shape[:2], -1, np.int32)
        columns = [*(np.r_[each.lowest, each.upper] for each in indicators.columns), indicators.group_columns]
        for section, own, where in zip(self.parameters.sections, self.gradients, columns, strict=True):
            gradients[where, : len(own)] = own.reshape(len(own), -1, own.shape[-1]).swapaxes(0, 1)
            cells[where, : len(own)] = np.tile(section.cells, (own.shape[1], 1))
        return gradients, cells

    def of_persons(self, posteriors: Posteriors) -> Floats:
        """(cells, persons) each person's marginal score: the posterior mean of their complete-data score."""
        chances = self.grid.gathered(posteriors.chances)
        n_nodes, n_persons = chances.shape
        scores = np.empty((len(self.values), n_persons))
        for persons in blocks_of(n_persons, max(64, _CACHED_CELLS // self.width)):
            answers = self.indicators.unfold(_dense(posteriors.ones[persons].T))
            for section, gradients, chosen in zip(
                self.parameters.sections, self.gradients, answers, strict=True
            ):
                means = gradients.reshape(-1, n_nodes) @ chances[:, persons]
                target = scores[section.span].reshape(section.n_rows, -1, n_persons)[:, :, persons]
                np.einsum("pkjn,kjn->jpn", means.reshape(-1, *chosen.shape), chosen, out=target)
        return scores

    def missing(self, posteriors: Posteriors) -> tuple[Floats, Floats]:
        """The reducer to (columns, Q) counts and the (cells, cells) summed posterior covariance of scores."""
        from scipy.sparse import csr_array

        # Only the columns that these persons use matter, and only the cells that those columns reach.
        ones, weights = posteriors.ones, posteriors.block.weights
        by_node, columns, cells = self._score_map
        used = np.ones(ones.shape[0]) @ ones > 0
        by_node, columns, cells = (
            by_node.compress(used[columns], axis=1),
            columns[used[columns]],
            cells[used[columns]],
        )
        firsts = np.flatnonzero(np.diff(cells, prepend=-1))
        layout = by_node[0], (np.cumsum(used) - 1)[columns], np.append(firsts, len(cells))
        to_scores, cells = csr_array(layout, shape=(len(firsts), used.sum())), cells[firsts]
        ones = ones if used.all() else ones[:, np.flatnonzero(used)]

        scores = self.of_persons(posteriors)[cells]
        total = -(posteriors.weighted(scores) @ scores.T)
        # In order of their trait, the persons who matter at a node are a short run, if there is one trait.
        order = np.argsort(self.grid.theta @ posteriors.chances)
        chances = posteriors.chances.take(order, axis=1)
        ones = ones.T.take(order, axis=1).T if isinstance(ones, np.ndarray) else ones[order]
        near = chances > _NEGLIGIBLE
        firsts, ends = near.argmax(axis=1), len(order) - near[:, ::-1].argmax(axis=1)
        in_runs = self.grid.nodes.shape[1] == 1
        roots = np.sqrt(chances if weights is None else chances * weights[order], out=chances)
        waiting: list[Floats] = []
        for node in np.flatnonzero(near.any(axis=1)).tolist():
            run = slice(firsts[node], ends[node]) if in_runs else np.flatnonzero(near[node])
            rows = ones[run] * roots[node, run, None]
            to_scores.data = by_node[node]
            if rows.shape[0] > _FEW_AT_A_NODE or len(cells) < _FEW_AT_A_NODE:
                total += to_scores @ (to_scores @ _dense(rows.T @ rows)).T
                continue
            waiting.append(_dense(to_scores @ rows.T))
            if sum(each.size for each in waiting) > _BLOCK_CELLS:
                total += _products(waiting)
                waiting = []
        total += _products(waiting) if waiting else 0
        whole = np.zeros((len(self.values),) * 2)
        whole[np.ix_(cells, cells)] = total
        return self.counts(posteriors), whole

    def counts(self, posteriors: Posteriors) -> Floats:
        """The reducer to (columns, knots) expected counts."""
        return posteriors.ones.T @ self.grid.gathered(posteriors.weighted(posteriors.chances)).T

    def complete(self, sums: Floats) -> Blockwise:
        """The complete-data information and the priors', given (columns, Q) expected counts."""
        parameters = self.parameters
        parts = zip(
            parameters.sections, parameters.split(self.values), self.indicators.unfold(sums), strict=True
        )
        least = -np.inf if self.knotted else 0
        blocks = [each.term.curvature(own, self.grid.knots, np.maximum(n, least)) for each, own, n in parts]
        return Blockwise(parameters, blocks).plus_diagonal(parameters.prior_derivatives(self.values)[1])

    @cached_property
    def _score_map(self) -> tuple[Floats, Ints, Ints]:
        """The sparse (cells, columns) matrix from a person's indicators to their complete-data scores.

        Its entries in order of cell: (Q, entries) values, as each node has its own, then columns and cells.
        """
        values, columns, cells = [], [], []
        makeups = self.indicators.unfold(np.eye(self.indicators.n_columns))
        for section, gradients, makeup in zip(self.parameters.sections, self.gradients, makeups, strict=True):
            used = np.broadcast_to(
                np.abs(makeup).sum(axis=0)[:, None] > 0, (*section.cells.shape, makeup.shape[2])
            )
            row, place, column = np.nonzero(used & self.parameters.free[section.cells][:, :, None])
            values.append(np.einsum("ekq,ke->qe", gradients[place, :, row], makeup[:, row, column]))
            columns.append(column)
            cells.append(section.cells[row, place])
        return np.ascontiguousarray(np.hstack(values)), np.concatenate(columns), np.concatenate(cells)


def observed_information(
    likelihood: Likelihood, parameters: Parameters, values: Floats, grid: Nodes
) -> Floats:
    """`Likelihood.observed_information`, on nodes that everyone shares."""
    scores = Scores(likelihood, parameters, values, grid.plain)
    sums, missing = scores.summed(scores.missing, least=1000)
    by_cell = scores.complete(sums).dense() - (missing + missing.T) / 2
    return parameters.gathered(parameters.gathered(by_cell).T)


def _products(pieces: list[Floats]) -> Floats:
    side_by_side = np.hstack(pieces)
    return side_by_side @ side_by_side.T


def _dense(matrix: object) -> Floats:
    return matrix.toarray() if hasattr(matrix, "toarray") else np.asarray(matrix)
