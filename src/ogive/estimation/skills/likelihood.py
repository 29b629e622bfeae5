"""The likelihood of the DINA model, summed over the classes of skill patterns."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.densities.grid import Nodes
from ogive.densities.patterns import LEAST, Classes
from ogive.estimation.blockwise import Blockwise
from ogive.estimation.em import Solution
from ogive.estimation.likelihood import Likelihood
from ogive.estimation.mstep import Step
from ogive.estimation.parameters import Parameters, flattened
from ogive.estimation.passes import Posteriors, SharedGrid, run_pass, summed
from ogive.estimation.point import Point
from ogive.model.skills import dina_of, patterns_of

Reduced = TypeVar("Reduced")
_BLOCK_CELLS = 1_000_000
_NEGLIGIBLE = 1e-10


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

    def m_step(self, parameters: Parameters, point: Point) -> Step:
        """Every parameter is a share of some expected count (de la Torre, 2009).

        The information about a share is taken to be finite at 0, as the observed information is. Then the
        step's gain shows a zero that should rise, and Newton steps can both reach a bound and leave it.
        """
        (items, weights), (answers, (sizes,)) = parameters.split(point.values), point.counts
        family, masters = dina_of(self.indicators.sets[0]), self._masters(parameters, point.values)
        counts = np.einsum("kjq,sjq->kjs", answers, np.stack([~masters, masters]))
        hits, trials, slopes, spreads = np.zeros((4, *items.shape))
        hits[:, 0], hits[:, 1], trials[:, :2] = counts[1, :, 0], counts[0, :, 1], counts.sum(axis=0)
        slopes[:, :2], spreads[:] = (counts * family.rates(items)).sum(axis=0), items * (1 - items)
        persons = np.broadcast_to(sizes.sum(axis=1, keepdims=True), sizes.shape)

        totals = parameters.pooled(flattened([trials, persons])) + 1e-300
        values = np.where(parameters.free, parameters.pooled(flattened([hits, sizes])) / totals, point.values)
        gradient = flattened([slopes, sizes / (weights + LEAST) - persons])
        firmness = (totals + 1) / (flattened([spreads.clip(0), weights]) + 1 / (totals + 1))
        pull = np.where(parameters.free, parameters.pooled(gradient), 0)
        # EM only ever shrinks a share by some factor. A push of a fraction of a person takes it to zero,
        # or away from there. The more classes might all make room for one person, the smaller it must be.
        push = min(0.3, 4 / weights.shape[1]) * np.clip(pull / (totals + 1), -1, 1) / (totals + 1)
        values = np.clip(values + push, parameters.lower, parameters.upper)
        gain = gradient @ np.clip(pull / firmness, *parameters.room(point.values)) / 2
        blocks = [each[:, None] * np.eye(each.shape[1]) for each in parameters.split(firmness)]
        return Step(values, gradient, Blockwise(parameters, blocks), float(gain))

    def settled(self, solution: Solution) -> Solution:
        """With whatever was about to reach a bound on it, and with weights that add up to exactly 1."""
        parameters, point = solution.parameters, solution.point
        step = self.m_step(parameters, point)
        aim = point.values + step.information.step(step.gradient, point.values)
        values = np.where(parameters.at_bound(aim) & solution.converged, aim.round(), point.values)
        weights = parameters.split(values)[-1]
        weights /= weights.sum(axis=1, keepdims=True)
        return replace(solution, point=self.evaluate(parameters, values, point.grid))

    def observed_information(self, parameters: Parameters, values: Floats, grid: Nodes) -> Floats:
        """The outer product of the scores, less the likelihood's own second derivatives over the likelihood.

        It is linear in each item and in the weights, so only pairs of two different ones have such a term.
        """
        masters, (of_items, of_weights) = self._masters(parameters, values), parameters.sections
        cells, places = of_items.cells[:, :2], np.arange(len(masters))

        def reducer(posteriors: Posteriors) -> tuple[Floats]:
            rates, ratios, scores = self._derivatives(parameters, values, posteriors)
            second, chances = np.zeros((len(values),) * 2), posteriors.weighted(posteriors.chances)
            for node, near in enumerate(posteriors.chances > _NEGLIGIBLE):
                if near.any():
                    side, persons = masters[:, node] * 1, np.flatnonzero(near)
                    own = rates[(2 * places + side)[:, None], persons] * np.sqrt(chances[node, persons])
                    second[np.ix_(*[cells[places, side]] * 2)] += own @ own.T
            np.fill_diagonal(second, 0)
            sides = np.tile(np.stack([~masters, masters], axis=1).reshape(len(rates), -1), of_weights.n_rows)
            crossed = posteriors.weighted(rates) @ ratios.T * sides
            second[cells.ravel(), of_weights.span], second[of_weights.span, cells.ravel()] = (
                crossed,
                crossed.T,
            )
            scores[of_weights.span] = ratios
            return (posteriors.weighted(scores) @ scores.T - second,)

        by_cell = summed(self._run(parameters, values, reducer))[0]
        return parameters.gathered(parameters.gathered(by_cell).T)

    def person_scores(self, parameters: Parameters, point: Point) -> Iterator[tuple[slice | Ints, Floats]]:
        def reducer(each: Posteriors) -> tuple[slice | Ints, Floats]:
            return each.block.rows, each.weighted(self._derivatives(parameters, point.values, each)[2])

        return self._run(parameters, point.values, reducer)

    def _derivatives(self, parameters: Parameters, values: Floats, each: Posteriors) -> tuple[Floats, ...]:
        """For each person: the (2 J, n) derivatives in guess if no master, and in slip if one; the
        (groups * classes, n) derivatives of the likelihood in the weights, over it; and (cells, n) scores."""
        (items, weights), masters = parameters.split(values), self._masters(parameters, values)
        ones = each.ones if isinstance(each.ones, np.ndarray) else each.ones.toarray()
        answers, (groups,) = self.indicators.unfold(ones.T)
        rates = np.einsum("kjn,kjs->jsn", answers, dina_of(self.indicators.sets[0]).rates(items))
        ratios = groups[:, None] * each.chances / (weights[:, :, None] + LEAST)
        of_items = np.zeros((*items.shape, len(ones)))
        of_items[:, 0], of_items[:, 1] = 1.0 * ~masters @ each.chances, 1.0 * masters @ each.chances
        of_items[:, :2] *= rates
        rates, ratios, *scores = (
            own.reshape(-1, len(ones)) for own in (rates, ratios, of_items, ratios - groups[:, None])
        )
        return rates, ratios, np.vstack(scores)

    def _run(
        self, parameters: Parameters, values: Floats, reducer: Callable[[Posteriors], Reduced]
    ) -> Iterator[Reduced]:
        table = self.folded(self.tables(parameters, values, self._classes), self._classes)
        return run_pass(self.indicators.blocks(_BLOCK_CELLS // len(values)), SharedGrid(table), reducer)

    def _masters(self, parameters: Parameters, values: Floats) -> Bools:
        return dina_of(self.indicators.sets[0]).masters(parameters.split(values)[0], self._classes.nodes)

    @cached_property
    def _classes(self) -> Classes:
        return Classes(patterns_of(self.trait))
