"""The E-step: the marginal likelihood and the expected counts at a point."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ogive.arrays import Floats
from ogive.densities.grid import Grid
from ogive.estimation.booklets import Booklets
from ogive.estimation.indicators import Block, Indicators
from ogive.estimation.parameters import Parameters
from ogive.estimation.passes import SharedGrid, block_size, expected_counts, run_pass, summed
from ogive.estimation.shortcuts import WeightedScores
from ogive.estimation.windows import Windows
from ogive.model.parts import ItemSet, Trait

_ROUGH_FROM = 150_000
"""Passes over more indicators than this may run in single precision until the last."""
_FEW_BLOCKS = 3
"""A pass over so few blocks is done before another thread has woken up."""


@dataclass(frozen=True, eq=False)
class Point:
    """Parameter values and what one pass found there. Lists have an entry for each section."""

    values: Floats
    grid: Grid
    tables: list[Floats]
    counts: list[Floats]
    """Expected counts. After `WeightedScores`, an item's are right only in their totals and first moments."""
    loglik: float
    objective: float
    """The log-likelihood plus the log prior."""
    rough: bool
    """Whether the pass ran in single precision."""

    @property
    def noise(self) -> float:
        """A difference in the objective that rounding can explain."""
        return abs(self.loglik) * (2e-7 if self.rough else 1e-11)


class Likelihood:
    """Some data, and the item sets and trait whose values are to be found."""

    def __init__(self, indicators: Indicators, trait: Trait) -> None:
        self.indicators, self.trait = indicators, trait
        self.n_persons = float(indicators.n_rows if indicators.weights is None else indicators.weights.sum())
        self.longest = int(indicators.cells.answered.max())
        self._blocks: dict[int, list[Block]] = {}
        self._windows: Windows | None = None

    def parts(self, parameters: Parameters, values: Floats) -> tuple[list[ItemSet], Trait]:
        """The item sets and the trait at `values`."""
        *by_set, of_trait = parameters.split(values)
        sets = [
            replace(each, values=section.term.plain(own))
            for each, section, own in zip(self.indicators.sets, parameters.sections, by_set, strict=False)
        ]
        return sets, replace(self.trait, values=of_trait)

    def tables(self, parameters: Parameters, values: Floats, grid: Grid) -> list[Floats]:
        pairs = zip(parameters.sections, parameters.split(values), strict=True)
        return [section.term.log_table(own, grid.nodes) for section, own in pairs]

    def folded(self, tables: list[Floats], grid: Grid) -> Floats:
        return self.indicators.fold(tables[:-1], tables[-1][0] + grid.log_volume)

    def evaluate(self, parameters: Parameters, values: Floats, grid: Grid, *, rough: bool = False) -> Point:
        """One pass. Values that make no model give an objective of NaN, at no cost."""
        tables = self.tables(parameters, values, grid)
        table = self.folded(tables, grid)
        if not np.isfinite(table.sum()):
            return Point(values, grid, tables, [], np.nan, np.nan, rough)

        slopes = self._sufficient_slopes(parameters, values)
        if slopes is not None:
            rough = False
            loglik, sums = self._weighted_scores.counts(table, slopes, grid.theta)
            counts = self.indicators.unfold(sums)
        else:
            rough = rough and self.indicators.ones.size > _ROUGH_FROM
            loglik, sums = self._rough_counts(table, grid) if rough else self._counts(table)
            counts = [np.maximum(each, 0, out=each) for each in self.indicators.unfold(sums)]
        objective = loglik + float(parameters.log_prior(values).sum())
        return Point(values, grid, tables, counts, loglik, objective, rough)

    def _counts(self, table: Floats) -> tuple[float, Floats]:
        if self.booklets is not None:
            return self.booklets.counts(table)
        size = block_size(self.indicators, table.shape[1]) * 8 // table.itemsize
        if size not in self._blocks:
            self._blocks = {size: self.indicators.blocks(size)}
        blocks, integrator = self._blocks[size], SharedGrid(table)
        if len(blocks) <= _FEW_BLOCKS:
            return summed(expected_counts(integrator(block)) for block in blocks)
        return summed(run_pass(blocks, integrator, expected_counts))

    def _rough_counts(self, table: Floats, grid: Grid) -> tuple[float, Floats]:
        if self.booklets is not None or not Windows.pays(self.indicators):
            return self._counts(table.astype(np.float32))
        self._windows = self._windows or Windows(self.indicators, table, grid)
        return self._windows.counts(table, grid)

    def _sufficient_slopes(self, parameters: Parameters, values: Floats) -> Floats | None:
        if not WeightedScores.pays(self.indicators):
            return None
        pairs = zip(parameters.sections[:-1], parameters.split(values), strict=False)
        slopes = [section.term.sufficient_slopes(own) for section, own in pairs]
        known = [each for each in slopes if each is not None]
        return np.concatenate(known, axis=None) if len(known) == len(slopes) else None

    @cached_property
    def booklets(self) -> Booklets | None:
        return Booklets.of(self.indicators)

    @cached_property
    def _weighted_scores(self) -> WeightedScores:
        return WeightedScores(self.indicators)
