"""The likelihood of a latent regression (Adams, Wilson & Wu, 1997), with a random mean for each cluster."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.densities.grid import Nodes
from ogive.errors import ModelError
from ogive.estimation.climbing import mstep
from ogive.estimation.climbing.blockwise import Blockwise, bounded_step
from ogive.estimation.climbing.expansion import Scale
from ogive.estimation.climbing.likelihood import Likelihood
from ogive.estimation.climbing.parameters import FIXED, Parameters
from ogive.estimation.climbing.point import Point
from ogive.estimation.conditional.density import COEFFICIENTS, VARIANCE, structural_cells
from ogive.estimation.conditional.levels import Design
from ogive.estimation.conditional.posteriors import (
    ClusterBlock,
    ConditionalGrid,
    Conditioned,
    Prior,
    cluster_blocks,
)
from ogive.estimation.estep import quadrature
from ogive.estimation.estep.indicators import Block, Indicators
from ogive.estimation.estep.passes import block_size, summed
from ogive.estimation.precision.information import Scores
from ogive.model.parts import Trait
from ogive.threads import mapped

_LEAST_RESIDUAL = 0.05
"""A residual SD below this share of the trait's is as good as zero, and no grid could follow it there."""
_DEGREE = 4
"""The degree of the polynomials in a cluster's effect through which its members' scores covary."""
_TYPICAL_NODES = 100


@dataclass(frozen=True, eq=False)
class ConditionalPoint(Point):
    """A point with the log-likelihood's derivatives in the `structural_cells`."""

    structural: Floats = field(kw_only=True)


class ConditionalLikelihood(Likelihood):
    """The items step as ever. The rest takes a scoring step of the linear mixed model for the traits.

    The clusters' effects are summed out of that model, so large clusters do not slow the climb.
    """

    dense_limit = 5000

    def __init__(self, indicators: Indicators, trait: Trait, design: Design) -> None:
        super().__init__(indicators, trait)
        self.design, self.predictors = design, design.predictors
        self.in_groups = self.predictors[:, : len(trait.groups)]

    @cached_property
    def blocks(self) -> Sequence[Block]:
        size, design = max(block_size(self.indicators, _TYPICAL_NODES), 800), self.design
        if design.clusters is None:
            return list(self.indicators.blocks(size))
        return cluster_blocks(self.indicators, design.clusters, design.counts, size)

    def prior(self, parameters: Parameters, values: Floats) -> Prior:
        own, groups = parameters.split(values)[-1], self.design.groups
        means = own[groups, 0] + self.design.covariates @ own[0, COEFFICIENTS]
        return Prior(means, own[groups, 1], math.sqrt(max(own[0, VARIANCE], 0)))

    def integrator(self, parameters: Parameters, values: Floats, grid: Nodes) -> ConditionalGrid:
        table = self.folded(self.tables(parameters, values, grid), grid)
        return ConditionalGrid(table, grid.theta, self.prior(parameters, values))

    def first_grid(self, parameters: Parameters, values: Floats) -> Nodes:
        envelope = self.prior(parameters, values).envelope(2.0)
        return quadrature.first_grid(self, self.parts(parameters, values)[0], envelope)

    def suited_grid(self, parameters: Parameters, values: Floats, point: Point) -> Nodes:
        prior = self.prior(parameters, values)
        if self._residual_share(prior) < _LEAST_RESIDUAL:
            raise ModelError(
                "The trait's residual variance runs to zero: persons with the same covariates and cluster do "
                "not differ, as far as these answers show. Leave out any covariate or cluster that was made "
                "from the answers, such as a total score, or add items."
            )
        return quadrature.suited_grid(self, point, self.parts(parameters, values)[0], prior.envelope(0.0))

    def evaluate(self, parameters: Parameters, values: Floats, grid: Nodes, *, rough: bool = False) -> Point:
        tables, prior = self.tables(parameters, values, grid), self.prior(parameters, values)
        integrator = ConditionalGrid(self.folded(tables, grid), grid.theta, prior)
        if not (np.isfinite(integrator.table.sum()) and self._residual_share(prior) > _LEAST_RESIDUAL / 4):
            return Point(values, grid, tables, [], np.nan, np.nan, False)

        def sums(block: Block) -> tuple[float, Floats, Floats]:
            each = integrator(block)
            counts = each.ones.T @ each.weighted(each.chances).T
            return each.loglik, counts, self.structural_scores(integrator, each).sum(axis=1)

        loglik, folded, structural = summed(mapped(sums, self.blocks))
        counts = [np.maximum(each, 0) for each in self.indicators.unfold(folded)]
        objective = loglik + float(parameters.log_prior(values).sum())
        return ConditionalPoint(values, grid, tables, counts, loglik, objective, False, structural=structural)

    def structural_scores(self, integrator: ConditionalGrid, each: Conditioned) -> Floats:
        """(structural cells, persons) weighted scores. Only their sums over a cluster are independent."""
        prior, rows = integrator.prior, each.block.rows
        sds = prior.sds[rows]
        if each.nested is None:
            residuals = np.subtract.outer(integrator.theta, prior.means[rows])
            weighted = residuals * each.chances
            first, second = weighted.sum(axis=0), np.einsum("qn,qn->n", weighted, residuals)
            of_variance = np.zeros(len(sds))
        else:
            first, second, with_effect = each.nested.residual_moments()
            of_variance = with_effect / (2 * prior.cluster_sd * sds**2)
        of_means = self.predictors[rows].T * (first / sds**2)
        of_sds = self.in_groups[rows].T * ((second / sds**2 - 1) / sds)
        return each.weighted(np.vstack([of_means, of_sds, of_variance]))

    def m_step(self, parameters: Parameters, point: Point) -> mstep.Step:
        assert isinstance(point, ConditionalPoint)
        section, cells = parameters.sections[-1], structural_cells(parameters)
        of_items = mstep.m_step(_items_only(parameters), point)
        gradient, information = self._scoring(parameters, point)
        values, whole = of_items.values.copy(), of_items.gradient.copy()
        values[cells], gain = self._stepped(parameters, point, gradient, information, parameters.free[cells])
        whole[cells] = gradient
        places, size = cells - section.start, section.cells.size
        square = np.zeros((size, size))
        square[np.ix_(places, places)] = information
        by_group = section.cells - section.start
        blocks = [*of_items.information.blocks[:-1], square[by_group[:, :, None], by_group[:, None]]]
        return mstep.Step(values, whole, Blockwise(parameters, blocks), of_items.gain + gain)

    def expansion(self, parameters: Parameters, values: Floats) -> Callable[[Floats, Point], Floats]:
        return partial(self._restandardised, Scale(parameters, values, self.trait.reference))

    def observed_information(self, parameters: Parameters, values: Floats, grid: Nodes) -> Floats:
        """Louis's (1982) among the items. The few other columns are differences of the exact gradient."""
        scores, integrator = Scores(self, parameters, values, grid), self.integrator(parameters, values, grid)
        sums, missing = summed(mapped(lambda block: _missing(scores, integrator(block)), self.blocks))
        by_cell = scores.complete(sums).dense() - (missing + missing.T) / 2
        cells, own = structural_cells(parameters), parameters.split(values)[-1]
        for cell in cells[parameters.free[cells]].tolist():
            step = 1e-5 * own[:, 1].min() ** (2 if cell == cells[-1] else 1)
            low, high = values.copy(), values.copy()
            low[cell], high[cell] = max(values[cell] - step, parameters.lower[cell]), values[cell] + step
            below, above = (
                self.m_step(parameters, self.evaluate(parameters, each, grid)).gradient
                for each in (low, high)
            )
            by_cell[cell] = by_cell[:, cell] = (below - above) / (high[cell] - low[cell])
        return parameters.gathered(parameters.gathered(by_cell).T)

    def person_scores(self, parameters: Parameters, point: Point) -> Iterator[tuple[slice | Ints, Floats]]:
        scores = Scores(self, parameters, point.values, point.grid)
        integrator = self.integrator(parameters, point.values, point.grid)
        for block in self.blocks:
            each = integrator(block)
            found = each.weighted(scores.of_persons(each))
            found[structural_cells(parameters)] = self.structural_scores(integrator, each)
            yield block.rows, found

    def _residual_share(self, prior: Prior) -> float:
        weights, sd = self.design.weights / self.design.weights.sum(), prior.sds.min()
        explained = weights @ (prior.means - weights @ prior.means) ** 2
        return float(sd / np.sqrt(sd**2 + explained + prior.cluster_sd**2))

    def _scoring(self, parameters: Parameters, point: ConditionalPoint) -> tuple[Floats, Floats]:
        """The gradient in the structural cells, and their information if the traits were known."""
        own, predictors = parameters.split(point.values)[-1], self.predictors
        sds, variance, n_means = own[:, 1], own[0, VARIANCE], predictors.shape[1]
        by_person = self.in_groups @ sds**-2.0
        of_means = (predictors.T * (self.design.weights * by_person)) @ predictors
        of_variances = np.diag(np.append(self.design.weights @ self.in_groups / sds**4, 0.0))
        for block in self.blocks:
            if isinstance(block, ClusterBlock):
                # A cluster's inverse covariance is diag(p) - shrink p p', with p its members' precisions.
                totals = block.totals(predictors[block.rows].T * by_person[block.rows])
                precisions, squares = totals[: len(sds)].sum(axis=0), totals[: len(sds)] / sds[:, None] ** 2
                kept = 1 / (1 + variance * precisions)
                shrink, between = variance * kept, block.between
                of_means -= (totals * shrink * between) @ totals.T
                of_variances[:-1, :-1] += (squares * shrink**2 * between) @ squares.T
                of_variances[:-1, :-1] -= np.diag(2 * squares @ (shrink * between) / sds**2)
                of_variances[-1] += np.vstack([squares, precisions**2]) @ (kept**2 * between)
        of_variances[:, -1], to_sds = of_variances[-1], np.append(2 * sds, 1.0)
        cells = structural_cells(parameters)
        pull, firmness = parameters.prior_derivatives(point.values)
        information = np.diag(np.abs(firmness[cells]))
        information[:n_means, :n_means] += of_means
        information[n_means:, n_means:] += of_variances / 2 * np.outer(to_sds, to_sds)
        return point.structural + pull[cells], information

    def _stepped(
        self, parameters: Parameters, point: Point, gradient: Floats, information: Floats, movable: Bools
    ) -> tuple[Floats, float]:
        """The structural cells after a scoring step in the `movable` ones, and the gain that it predicts."""
        cells, sds = structural_cells(parameters), slice(self.predictors.shape[1], -1)
        values, (down, up) = point.values[cells], (each[cells] for each in parameters.room(point.values))
        down[sds] = np.maximum(down[sds], -0.375 * values[sds])

        def solve(pull: Floats, free: Bools) -> Floats:
            step = np.zeros(len(pull))
            step[free] = np.linalg.solve(information[np.ix_(free, free)], pull[free])
            return step

        step = bounded_step(solve, information.dot, gradient, movable, (down, up))
        moved = values + step
        # The step is taken in the variances, where it is exact for clusters of equal size.
        moved[sds] = np.where(movable[sds], np.sqrt(values[sds] * (values[sds] + 2 * step[sds])), values[sds])
        return moved.clip(parameters.lower[cells], parameters.upper[cells]), abs(float(gradient @ step)) / 2

    def _restandardised(self, scale: Scale, values: Floats, point: Point) -> Floats:
        """The step again with the origin and the unit free, and then everything back on the stated scale."""
        assert isinstance(point, ConditionalPoint)
        if not scale.open.any():
            return values
        parameters, cells = scale.parameters, structural_cells(scale.parameters)
        places = np.array([0, self.predictors.shape[1]]) + scale.reference
        gradient, information = self._scoring(parameters, point)
        if parameters.priors:
            tangents, (pull, firmness) = scale.tangents(values), parameters.prior_derivatives(values)
            gradient[places] += pull @ tangents * scale.open
            information[np.ix_(places, places)] += (tangents.T * np.abs(firmness)) @ tangents
        movable, wider = parameters.free[cells], values.copy()
        movable[places] |= scale.open
        wider[cells] = self._stepped(parameters, point, gradient, information, movable)[0]
        mean, sd = np.where(scale.open, wider[scale.anchors], [0.0, 1.0])
        moved = np.where(parameters.free, scale.moved(wider, mean, sd), values)
        down, up = parameters.room(values)
        return moved if ((moved - values >= down) & (moved - values <= up)).all() else values


def _items_only(parameters: Parameters) -> Parameters:
    leader = parameters.leader.copy()
    leader[parameters.sections[-1].span] = FIXED
    return replace(parameters, leader=leader)


def _missing(scores: Scores, each: Conditioned) -> tuple[Floats, Floats]:
    """As `Scores.missing`, and with the covariances between the members of a cluster."""
    sums, missing = scores.missing(replace(each, log_marginal=np.zeros(each.chances.shape[1])))
    if (nested := each.nested) is not None:
        for polynomial in nested.polynomials(_DEGREE):
            persons = scores.of_persons(replace(each, chances=nested.of_persons(polynomial)))
            clusters = nested.block.totals(persons)
            missing += (clusters * nested.block.between) @ clusters.T - each.weighted(persons) @ persons.T
    return sums, missing
