"""A fit as item and person fit see it: calibrated items, their answers, and the nodes of the last pass."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.estimation.estep.indicators import Indicators
from ogive.estimation.estep.interpolation import Interpolated
from ogive.estimation.estep.passes import Posteriors, block_size, expected_counts, run_pass, summed
from ogive.estimation.result import Fit, require_fit
from ogive.model.curves import chances
from ogive.model.model import model_of
from ogive.model.parts import ItemSet
from ogive.model.tables import by_item
from ogive.scoring.inputs import group_codes

Reduced = TypeVar("Reduced")


@dataclass(frozen=True, eq=False)
class Fitted:
    """Every input row and item of `fit`, with no repeated pattern merged."""

    fit: Fit

    def __post_init__(self) -> None:
        require_fit(self.fit, "A fit statistic")
        model_of(self.fit)  # Refuses several factors or skills.

    @property
    def sets(self) -> tuple[ItemSet, ...]:
        return self.fit.model.sets

    @cached_property
    def theta(self) -> Floats:
        """(Q,) the nodes. Those of a very long test are thinned to what one item's curve needs."""
        grid = self.fit.estimation.solution.point.grid
        return grid.theta[grid.thinned(self.fit.model.trait.sds.min())]

    @cached_property
    def _thinning(self) -> Floats | None:
        """(Q, the fit's nodes) shares out each node between the two kept beside it, which keeps means."""
        nodes = self.fit.estimation.solution.point.grid.theta
        if len(nodes) == len(self.theta):
            return None
        return np.array([np.interp(nodes, self.theta, own) for own in np.eye(len(self.theta))])

    @cached_property
    def chances(self) -> list[Floats]:
        """(K, J, Q) for each item set."""
        return [chances(each, self.theta) for each in self.sets]

    @cached_property
    def shares(self) -> Floats:
        """(groups, Q) the population at each node."""
        heights = np.exp(self.fit.estimation.solution.point.tables[-1][0])
        heights = heights if self._thinning is None else heights @ self._thinning.T
        return heights / heights.sum(axis=1, keepdims=True)

    @cached_property
    def groups(self) -> Ints:
        return group_codes(self.fit.data, self.fit.model.trait)

    @cached_property
    def calibrated(self) -> Ints:
        """The positions of the items that have estimates."""
        return np.sort(np.concatenate([each.items for each in self.sets]))

    @property
    def all_calibrated(self) -> bool:
        return len(self.calibrated) == len(self.fit.model.names)

    @cached_property
    def answered(self) -> Ints:
        """(persons,) how many calibrated items each person answered."""
        cells = self.fit.data.cells
        return (cells if self.all_calibrated else cells.take_items(self.calibrated)).answered

    @cached_property
    def indicators(self) -> Indicators:
        data = self.fit.data
        return Indicators(data.cells, self.sets, data.row_weights, self.groups, len(self.shares))

    @cached_property
    def parameter_shares(self) -> Floats:
        """For each cell of the parameter table: 1 if free, 0 if fixed, and 1 / n if n cells are tied."""
        parameters = self.fit.estimation.solution.parameters
        return np.asarray(parameters.free / np.bincount(parameters.leader + 1)[parameters.leader + 1])

    @cached_property
    def posterior_sums(self) -> tuple[list[Floats], Floats]:
        """Expected counts as `Indicators.unfold` gives them, and the (Q, Q) summed products of posteriors.

        The fit's own counts will not do: its shortcuts get right only the moments that estimation needs.
        """
        sampling, persons = self.fit.estimation.sampling, self.fit.estimation.likelihood.indicators
        # A sampling weight enters a variance squared, and a count of persons only once.
        scale = persons.weights
        if scale is not None:
            counts = scale if sampling is None else sampling.counts
            scale = scale if counts is None else scale / np.sqrt(counts)

        def sums(each: Posteriors) -> tuple[Floats, Floats]:
            scaled = each.chances if scale is None else each.chances * scale[each.block.rows]
            return expected_counts(each)[1], scaled @ scaled.T

        folded, products = summed(self.run(sums, persons))
        return [np.maximum(each, 0) for each in persons.unfold(folded)], products

    def run(
        self, reducer: Callable[[Posteriors], Reduced], persons: Indicators | None = None
    ) -> Iterator[Reduced]:
        """A pass over everyone's posteriors, or over those of some `persons`."""
        persons, point = persons or self.indicators, self.fit.estimation.solution.point
        integrator = Interpolated(point.grid, persons.fold(point.tables[:-1]), point.tables[-1][0])
        thinning = self._thinning

        def thinned(each: Posteriors) -> Reduced:
            return reducer(each if thinning is None else replace(each, chances=thinning @ each.chances))

        return run_pass(persons.blocks(block_size(persons, len(point.grid))), integrator, thinned)

    def by_item(self, arrays: list[Floats]) -> Floats:
        """(items, ...) from a (J, ...) array for each item set, with NaN for an item without estimates."""
        return by_item(len(self.fit.model.names), self.sets, arrays)
