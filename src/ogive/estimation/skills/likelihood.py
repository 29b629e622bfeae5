"""The likelihood of the DINA model, summed over the classes of skill patterns."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.densities.grid import Nodes
from ogive.densities.patterns import LEAST, Classes
from ogive.estimation.climbing.blockwise import Blockwise
from ogive.estimation.climbing.em import Solution
from ogive.estimation.climbing.likelihood import Likelihood
from ogive.estimation.climbing.mstep import Step
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.climbing.point import Point
from ogive.estimation.estep.indicators import Blocks
from ogive.estimation.estep.passes import Posteriors, SharedGrid, run_pass, summed_pass
from ogive.families.dina import Dina
from ogive.model.skills import dina_of, patterns_of

_BLOCK_CELLS = 1_000_000
_NEGLIGIBLE = 1e-10
_PUSH = 0.3
"""EM only ever changes a share by some factor. A push of this many persons takes it to zero, or away."""


class SkillLikelihood(Likelihood):
    """One item set, on nodes that are part of the model and so never change."""

    def first_grid(self, parameters: Parameters, values: Floats) -> Nodes:
        return self._classes

    def suited_grid(self, parameters: Parameters, values: Floats, point: Point) -> Nodes:
        return self._classes

    def expansion(self, parameters: Parameters, values: Floats) -> Callable[[Floats, Point], Floats]:
        return lambda stepped, point: stepped

    def evaluate(self, parameters: Parameters, values: Floats, grid: Nodes, *, rough: bool = False) -> Point:
        # Single precision would lose the tiny counts that say whether an estimate should leave its bound.
        return super().evaluate(parameters, values, grid)

    def tables(self, parameters: Parameters, values: Floats, grid: Nodes) -> list[Floats]:
        """On the classes, whose masters need finding only once."""
        items, weights = parameters.split(values)
        logs = np.log(self._family.chances(items))
        return [
            np.einsum("kjs,jsq->kjq", logs, self._sides),
            patterns_of(self.trait).log_chances(weights)[None],
        ]

    def m_step(self, parameters: Parameters, point: Point) -> Step:
        """Every parameter is a share of some expected count (de la Torre, 2009).

        The information about a share is taken to be finite at 0, as the observed information is. Then the
        step's gain shows a zero that should rise, and Newton steps can both reach a bound and leave it.
        """
        (items, weights), (answers, (sizes,)) = parameters.split(point.values), point.counts
        counts = np.einsum("kjq,jsq->kjs", answers, self._sides)
        # For each share: the count that it is, the count that it is of, the gradient, and its variance.
        by_cell: Floats = np.zeros((4, len(point.values)))
        of_items = by_cell[:, : items.size].reshape(4, -1, 3)[:, :, :2]
        of_items[0, :, 0], of_items[0, :, 1] = counts[1, :, 0], counts[0, :, 1]
        of_items[1], of_items[2] = counts.sum(axis=0), (counts * self._family.rates(items)).sum(axis=0)
        of_items[3] = items[:, :2] * (1 - items[:, :2])
        of_weights = by_cell[:, items.size :].reshape(4, *weights.shape)
        of_weights[0], of_weights[1] = sizes, sizes.sum(axis=1, keepdims=True)
        of_weights[2], of_weights[3] = sizes / (weights + LEAST) - of_weights[1], weights

        gradient, spreads = by_cell[2:]
        hits, trials, pull = map(parameters.pooled, by_cell[:3] * parameters.free)
        person = 1 / (trials + 1)
        push = _PUSH * person * np.minimum(np.maximum(pull * person, -1), 1)
        values = _within(parameters, np.where(parameters.free, hits / (trials + 1e-300) + push, point.values))
        information = _Diagonal(parameters, [], 1 / (person * (spreads + person)))
        move = information.step(gradient, point.values)
        return Step(values, gradient, information, float(gradient @ move) / 2)

    def settled(self, solution: Solution) -> Solution:
        """With whatever was about to reach a bound on it, and with weights that add up to exactly 1."""
        parameters, point = solution.parameters, solution.point
        step = self.m_step(parameters, point)
        aim = point.values + step.information.step(step.gradient, point.values)
        values = np.where(parameters.at_bound(aim) & solution.converged, np.abs(aim.round()), point.values)
        weights = parameters.split(values)[-1]
        weights /= weights.sum(axis=1, keepdims=True)
        if np.array_equal(values == 0, point.values == 0) and np.abs(values - point.values).max() < 1e-12:
            return solution
        return replace(solution, point=self.evaluate(parameters, values, point.grid))

    def observed_information(self, parameters: Parameters, values: Floats, grid: Nodes) -> Floats:
        """The outer product of the scores, less the likelihood's own second derivatives over the likelihood.

        It is linear in each item and in the weights, so only pairs of two different ones have such a term.
        """
        masters, (of_items, of_weights) = self._sides[:, 1].astype(int), parameters.sections
        cells, places = of_items.cells[:, :2], np.arange(len(masters))

        def reducer(posteriors: Posteriors) -> tuple[Floats]:
            rates, ratios, scores = self._derivatives(parameters, values, posteriors)
            second, chances = np.zeros((len(values),) * 2), posteriors.weighted(posteriors.chances)
            for node, near in enumerate(posteriors.chances > _NEGLIGIBLE):
                if near.any():
                    side, persons = masters[:, node], np.flatnonzero(near)
                    own = rates[(2 * places + side)[:, None], persons] * np.sqrt(chances[node, persons])
                    second[np.ix_(*[cells[places, side]] * 2)] += own @ own.T
            np.fill_diagonal(second, 0)
            sides = np.tile(self._sides.reshape(len(rates), -1), of_weights.n_rows)
            crossed = posteriors.weighted(rates) @ ratios.T * sides
            second[cells.ravel(), of_weights.span], second[of_weights.span, cells.ravel()] = (
                crossed,
                crossed.T,
            )
            scores[of_weights.span] = ratios
            return (posteriors.weighted(scores) @ scores.T - second,)

        (by_cell,) = summed_pass(*self._pass(parameters, values), reducer)
        return parameters.gathered(parameters.gathered(by_cell).T)

    def person_scores(self, parameters: Parameters, point: Point) -> Iterator[tuple[slice | Ints, Floats]]:
        def reducer(each: Posteriors) -> tuple[slice | Ints, Floats]:
            return each.block.rows, each.weighted(self._derivatives(parameters, point.values, each)[2])

        return run_pass(*self._pass(parameters, point.values), reducer)

    def _derivatives(self, parameters: Parameters, values: Floats, each: Posteriors) -> tuple[Floats, ...]:
        """For each person: the (2 J, n) derivatives in guess if no master, and in slip if one; the
        (groups * classes, n) derivatives of the likelihood in the weights, over it; and (cells, n) scores."""
        items, weights = parameters.split(values)
        ones = each.ones if isinstance(each.ones, np.ndarray) else each.ones.toarray()
        answers, (groups,) = self.indicators.unfold(ones.T)
        rates = np.einsum("kjn,kjs->jsn", answers, self._family.rates(items))
        ratios = groups[:, None] * each.chances / (weights[:, :, None] + LEAST)
        of_items = np.zeros((*items.shape, len(ones)))
        of_items[:, :2] = rates * np.tensordot(self._sides, each.chances, 1)
        rates, ratios, *scores = (
            own.reshape(-1, len(ones)) for own in (rates, ratios, of_items, ratios - groups[:, None])
        )
        return rates, ratios, np.vstack(scores)

    def _pass(self, parameters: Parameters, values: Floats) -> tuple[Blocks, SharedGrid]:
        table = self.folded(self.tables(parameters, values, self._classes), self._classes)
        return self.indicators.blocks(_BLOCK_CELLS // len(values)), SharedGrid(table)

    @cached_property
    def _family(self) -> Dina:
        return dina_of(self.indicators.sets[0])

    @cached_property
    def _classes(self) -> Classes:
        return Classes(patterns_of(self.trait))

    @cached_property
    def _sides(self) -> Floats:
        """(J, 2, classes) 1 for the classes that have to guess at an item, then for its masters."""
        masters = self._family.masters(self.indicators.sets[0].values, self._classes.nodes)
        return np.stack([~masters, masters], axis=1).astype(float)


@dataclass(frozen=True, eq=False)
class _Diagonal(Blockwise):
    """In place of `blocks`, which for the weights would be huge and almost empty."""

    diagonal: Floats

    def times(self, vectors: Floats) -> Floats:
        return (vectors.T * self.diagonal).T

    def dense(self) -> Floats:
        return np.diag(self.diagonal)

    def step(self, gradient: Floats, values: Floats) -> Floats:
        pull = self.parameters.pooled(gradient) * self.parameters.free
        return _within(self.parameters, values + pull / self.diagonal) - values


def _within(parameters: Parameters, values: Floats) -> Floats:
    return np.minimum(np.maximum(values, parameters.lower), parameters.upper)
