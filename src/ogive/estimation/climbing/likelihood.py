"""The E-step: the marginal likelihood and the expected counts at a point."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import SPARSE_BELOW
from ogive.densities.grid import Grid, Nodes
from ogive.densities.knots import Knotted
from ogive.estimation.climbing import mstep, scarcity
from ogive.estimation.climbing.expansion import Scale
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.climbing.point import Point
from ogive.estimation.climbing.stragglers import caught_up
from ogive.estimation.estep import quadrature
from ogive.estimation.estep.counting import Counting, counting_for
from ogive.estimation.estep.indicators import Indicators
from ogive.estimation.estep.interpolation import Interpolated
from ogive.estimation.estep.shortcuts import WeightedScores
from ogive.estimation.precision import information
from ogive.model.parts import ItemSet, Trait

TOLERANCE = 1e-6
"""The predicted gain in the objective at which to stop. A gain g leaves sqrt(2 g) standard errors to go.

Above 500 persons it grows with their number, up to twentyfold, which keeps the absolute error the same.
"""
_ROUGH_FROM = 150_000
"""Passes over more indicators than this may run in single precision until the last."""
_MANY_ITEMS, _MOST_PRODUCTS = 200, 2e11
"""With so many items, standard errors by item are close to those of the whole matrix, and may stand in."""
_LONG = 150
"""With fewer answers than this, a person's posterior is hardly narrower than an item's curve."""


class Likelihood:
    """Some data, and the item sets and trait whose values are to be found.

    Its public methods are all that the EM loop and the standard errors know of how the trait is summed out.
    Here that is one trait on a shared grid; other structures override them.
    """

    dense_limit = information.DENSE_LIMIT

    def __init__(self, indicators: Indicators, trait: Trait) -> None:
        self.indicators, self.trait = indicators, trait
        self.n_persons = float(indicators.n_rows if indicators.weights is None else indicators.weights.sum())
        self.longest = int(indicators.cells.answered.max())
        self.usual_answers = float(indicators.cells.answered.mean())

    def parts(self, parameters: Parameters, values: Floats) -> tuple[list[ItemSet], Trait]:
        """The item sets and the trait at `values`."""
        *by_set, of_trait = parameters.split(values)
        sets = [
            replace(each, values=section.term.plain(own))
            for each, section, own in zip(self.indicators.sets, parameters.sections, by_set, strict=False)
        ]
        return sets, replace(self.trait, values=of_trait)

    @property
    def tolerance(self) -> float:
        if self.trait.density.own_grid is not None:
            # Weight can pass between neighbouring nodes almost without end, to no effect on any curve.
            return 30 * TOLERANCE
        return TOLERANCE * min(max(self.n_persons / 500, 1), 20)

    def first_grid(self, parameters: Parameters, values: Floats) -> Nodes:
        """Nodes for starting values."""
        return quadrature.first_grid(
            self, *self.parts(parameters, values), knots=self._allows_knots(parameters)
        )

    def suited_grid(self, parameters: Parameters, values: Floats, point: Point) -> Nodes:
        """The very nodes of `point` if they serve `values` without much waste, else some that do."""
        knots = self._allows_knots(parameters)
        return quadrature.suited_grid(self, point, *self.parts(parameters, values), knots=knots)

    def m_step(self, parameters: Parameters, point: Point) -> mstep.Step:
        step = mstep.m_step(parameters, point)
        many = isinstance(point.grid, Grid) and len(parameters.leaders) > information.DENSE_LIMIT
        if many or isinstance(point.grid, Knotted):
            step = caught_up(parameters, point, step)
        return scarcity.climbed(self, parameters, point, step) if type(point.grid) is Grid else step

    def expansion(self, parameters: Parameters, values: Floats) -> Callable[[Floats, Point], Floats]:
        """What moves the whole scale after an M-step from a point."""
        return Scale(parameters, values, self.trait.reference).restandardised

    def observed_information(self, parameters: Parameters, values: Floats, grid: Nodes) -> Floats:
        """Minus the second derivatives of the log-likelihood plus log prior, in the free parameters."""
        return information.observed_information(self, parameters, values, grid)

    def inverts_whole(self, parameters: Parameters) -> bool:
        """Whether standard errors come from the whole matrix, which costs persons x parameters squared."""
        size, n_items = len(parameters.leaders), self.indicators.cells.shape[1]
        if type(self) is not Likelihood or n_items < _MANY_ITEMS or self.indicators.n_groups > 1:
            return size <= self.dense_limit
        most = _MOST_PRODUCTS if self.usual_answers > SPARSE_BELOW * n_items else _MOST_PRODUCTS / 20
        return size <= self.dense_limit and self.indicators.n_rows * size**2 <= most

    def person_scores(self, parameters: Parameters, point: Point) -> Iterator[tuple[slice | Ints, Floats]]:
        """Some rows at a time, with the (cells, rows) gradients of their weighted log-likelihoods."""
        scores = information.Scores(self, parameters, point.values, point.grid)
        return scores.run(lambda each: (each.block.rows, each.weighted(scores.of_persons(each))))

    def tables(self, parameters: Parameters, values: Floats, grid: Nodes) -> list[Floats]:
        pairs = zip(parameters.sections, parameters.split(values), strict=True)
        return [section.term.log_table(own, grid.nodes) for section, own in pairs]

    def folded(self, tables: list[Floats], grid: Nodes) -> Floats:
        return self.indicators.fold(tables[:-1], tables[-1][0] + grid.log_volume)

    def evaluate(self, parameters: Parameters, values: Floats, grid: Nodes, *, rough: bool = False) -> Point:
        """One pass. Values that make no model give an objective of NaN, at no cost."""
        if isinstance(grid, Knotted):
            return self._between_knots(parameters, values, grid)
        tables = self.tables(parameters, values, grid)
        table = self.folded(tables, grid)
        if not np.isfinite(table.sum()):
            return Point(values, grid, tables, [], np.nan, np.nan, rough)

        slopes = self._sufficient_slopes(parameters, values)
        rough = rough and slopes is None and self.indicators.size > _ROUGH_FROM
        loglik, sums = self.counting.counts(table, grid, slopes, rough=rough)
        counts = self.indicators.unfold(sums)
        if slopes is None:
            counts = [np.maximum(each, 0, out=each) for each in counts]
        objective = loglik + float(parameters.log_prior(values).sum())
        return Point(values, grid, tables, counts, loglik, objective, rough)

    def at_knots(self, parameters: Parameters, values: Floats, grid: Nodes) -> list[Floats]:
        """As `tables`, with those of the items at the grid's knots."""
        places = [grid.knots] * len(self.indicators.sets) + [grid.nodes]
        parts = zip(parameters.sections, parameters.split(values), places, strict=True)
        return [section.term.log_table(own, nodes) for section, own, nodes in parts]

    def interpolated(self, tables: list[Floats], grid: Nodes) -> Interpolated:
        """The integrator for tables from `at_knots`."""
        return Interpolated(grid, self.indicators.fold(tables[:-1]), tables[-1][0] + grid.log_volume)

    def _between_knots(self, parameters: Parameters, values: Floats, grid: Knotted) -> Point:
        """Never in single precision, whose rounding over so many answers would hide a step that is worse."""
        tables = self.at_knots(parameters, values, grid)
        integrator = self.interpolated(tables, grid)
        if not np.isfinite(integrator.table.sum() + integrator.by_group.sum()):
            return Point(values, grid, tables, [], np.nan, np.nan, False)
        slopes = self._sufficient_slopes(parameters, values)
        loglik, sums, by_group = self.counting.between_knots(integrator, slopes)
        counts = [*self.indicators.unfold(sums)[:-1], by_group[None]]
        objective = loglik + float(parameters.log_prior(values).sum())
        return Point(values, grid, tables, counts, loglik, objective, False)

    def _allows_knots(self, parameters: Parameters) -> bool:
        """Not where persons so outnumber their answers that the tables cost next to nothing.

        Nor if an asymptote may reach its bound, where its gradient is too steep in the tails to interpolate.
        """
        if self.usual_answers < _LONG or self.indicators.n_rows > 40 * self.usual_answers:
            return False
        reaches = parameters.free & (parameters.lower == 0) & (parameters.support[0] < 0)
        return self.counting.interpolates and not reaches[: parameters.sections[-1].start].any()

    def _sufficient_slopes(self, parameters: Parameters, values: Floats) -> Floats | None:
        if not WeightedScores.pays(self.indicators):
            return None
        pairs = zip(parameters.sections[:-1], parameters.split(values), strict=False)
        slopes = [section.term.sufficient_slopes(own) for section, own in pairs]
        known = [each for each in slopes if each is not None]
        return np.concatenate(known, axis=None) if len(known) == len(slopes) else None

    @cached_property
    def counting(self) -> Counting:
        return counting_for(self.indicators)
