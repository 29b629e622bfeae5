"""Pairs of calibrated items: what the persons who answered both did, and what the model expects of them.

Items are numbered among the calibrated ones, and an answer is the number of its category. Long tests are
worked in strips of items, so that nothing here is items x items.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import Cells, DenseCells, blocks_of, held
from ogive.data.versions import form_columns
from ogive.densities.grid import Grid
from ogive.densities.multinormal import MultiNormal
from ogive.diagnostics.categories import recoded, worth
from ogive.diagnostics.pairwise.population import NormalPopulation, Population, in_item_order
from ogive.estimation.estep.indicators import Matrix
from ogive.estimation.result import Fit, require_fit

STRIP = 250_000
"""How many pairs, or cells of their tables, are worked on at once."""
_BLOCK_CELLS = 60_000

Values: TypeAlias = Callable[[Any, Any, Ints], Floats]
"""A number for each answer, from its rows, items and ranks. Dense blocks give slices for the first two."""


@dataclass(frozen=True, eq=False)
class Persons:
    """Rows of answers, each standing for `counts` persons with `weights` in all. None means 1 each."""

    cells: Cells
    counts: Floats | None
    weights: Floats | None

    @property
    def weighted(self) -> bool:
        return self.weights is not self.counts

    def take(self, rows: Ints) -> Persons:
        counts = None if self.counts is None else self.counts[rows]
        weights = self.weights[rows] if self.weights is not None and self.weighted else counts
        return Persons(self.cells.take_persons(rows), counts, weights)

    def among(self, items: Ints) -> Persons:
        """The same persons, with their answers to these ascending `items`."""
        return (
            self if len(items) == self.cells.shape[1] else replace(self, cells=self.cells.take_items(items))
        )

    def total(self, by_row: Floats | None) -> float:
        return float(self.cells.shape[0] if by_row is None else by_row.sum())

    def blocks(self) -> Iterator[tuple[slice, Cells]]:
        n_rows, n_items = self.cells.shape
        size = max(512, _BLOCK_CELLS // n_items) if isinstance(self.cells, DenseCells) else 20_000
        return ((rows, self.cells.take_persons(rows)) for rows in blocks_of(n_rows, size))


@dataclass(frozen=True, eq=False)
class Moments:
    """What the model expects of the answers' worth in one group."""

    population: Population
    terms: Floats
    """(J, T) of each item's mean curve."""
    means: Floats
    sds: Floats

    def covariances(self, one: Ints, other: Ints) -> Floats:
        """(one, other). An item's with itself is only the part that the model explains."""
        products = self.population.products(self.terms[None, one], self.terms[None, other], one, other)
        return products[0, :, 0] - np.outer(self.means[one], self.means[other])

    def correlations(self, one: Ints, other: Ints) -> Floats:
        return self.covariances(one, other) / np.outer(self.sds[one], self.sds[other])


class Sample:
    """A fit's persons, and what its model expects of each group."""

    def __init__(self, fit: Fit) -> None:
        require_fit(fit, "A fit statistic")
        estimation = fit.estimation
        self.indicators, self.sampling = estimation.likelihood.indicators, estimation.sampling
        self.parameters, self.point = estimation.solution.parameters, estimation.solution.point
        self.likelihood = estimation.likelihood
        self.sets, self.trait = self.likelihood.parts(self.parameters, self.point.values)
        self.several = bool(self.trait.density.factors)
        self.on_factors = isinstance(self.trait.density, MultiNormal)
        self.positions = np.sort(np.concatenate([each.items for each in fit.model.sets]))
        """(J,) where each calibrated item stands among all."""
        self.taken = np.array(
            [
                np.isin(self.positions, form_columns(fit.model.codings, label))
                for label in fit.model.trait.groups
            ]
        )
        """(groups, J) False for another group's version of an item."""
        weights = self.indicators.weights
        counts = self.sampling.counts if self.sampling and fit.data.weights is not None else weights
        numbers = [np.indices(each.scores.shape)[1] for each in self.sets]
        self.everyone = Persons(recoded(self.indicators.cells, self.sets, numbers), counts, weights)
        self.worths = list(map(worth, self.sets))
        """(J, K) for each item set."""
        self.ordered = all(each.family.ordered for each in self.sets)

    @cached_property
    def groups(self) -> list[tuple[int, Persons]]:
        """Each group that has persons, with its number."""
        codes = self.indicators.groups
        if codes is None:
            return [(0, self.everyone)]
        return [(code, self.everyone.take(np.flatnonzero(codes == code))) for code in np.unique(codes)]

    @cached_property
    def n_categories(self) -> Ints:
        return self.by_item([np.full(len(each.items), each.scores.shape[1]) for each in self.sets])

    @cached_property
    def populations(self) -> list[Population]:
        """One for each group."""
        density, values = self.trait.density, self.trait.values
        if isinstance(density, MultiNormal):
            spreads = zip(values[:, density.mean_places], density.roots(values), strict=True)
            return [NormalPopulation(self.sets, mean, root) for mean, root in spreads]
        grid = self.point.grid
        kept = grid.thinned(self.trait.sds.min()) if isinstance(grid, Grid) else slice(None)
        heights = np.exp(self.point.tables[-1][0][:, kept] + grid.log_volume)
        return [Population(self.sets, grid.nodes[kept], own / own.sum()) for own in heights]

    def implied(self, group: int) -> Moments:
        population = self.populations[group]
        terms = [np.einsum("jk,kjt->jt", *pair) for pair in zip(self.worths, population.terms, strict=True)]
        shares = list(zip(self.worths, population.marginals, strict=True))
        means, squares = (
            self.by_item([np.einsum("jk,kj->j", own**power, each) for own, each in shares])
            for power in (1, 2)
        )
        return Moments(
            population, self.by_item(terms), means, np.sqrt(np.maximum(squares - means**2, 1e-300))
        )

    @cached_property
    def worth(self) -> Floats:
        """(J, most categories) what each category counts for, padded with zeros."""
        most = int(self.n_categories.max())
        return np.asarray(
            self.by_item([np.pad(own, [(0, 0), (0, most - own.shape[1])]) for own in self.worths]), float
        )

    @cached_property
    def unfitted(self) -> Floats:
        """(J,) the degrees of freedom left in each item's own shares, where items share their steps."""
        leader = self.parameters.leader
        shared = self.parameters.free * (1 - 1 / np.bincount(leader + 1)[leader + 1])
        pairs = zip(self.sets, self.parameters.split(shared), strict=False)
        return np.asarray(self.by_item([own[:, each.family.intercepts].sum(axis=1) for each, own in pairs]))

    def valued(self, chosen: Ints | slice = slice(None)) -> Values:
        """The `Values` that are each answer's worth, in cells that hold the `chosen` items."""
        if self.ordered:
            return as_given
        table = self.worth[chosen]
        return lambda _, items, ranks: table[np.arange(len(table))[items], ranks]

    def by_item(self, by_set: list[Any]) -> Any:
        """Arrays whose first axis is a set's items, as one in the order of the items."""
        return in_item_order(self.sets, by_set)


def as_given(rows: Any, items: Any, ranks: Ints) -> Floats:
    """The `Values` that are the answers themselves."""
    return ranks.astype(float)


def filled(cells: Cells, values: Values, first_row: int = 0) -> Matrix:
    """(persons, items) `values` of the answers and 0 elsewhere, as sparse as `cells` are."""
    if isinstance(cells := held(cells), DenseCells):
        table = values(slice(first_row, first_row + cells.shape[0]), slice(None), cells.scores)
        return table if cells.complete else table * (cells.scores >= 0)
    from scipy.sparse import csr_array

    rows, items, ranks = cells.entries()
    return csr_array((values(rows + first_row, items, ranks), items, cells.starts), shape=cells.shape)


def seen(cells: Cells) -> Matrix:
    """(persons, items) 1 for an answer."""
    return filled(cells, lambda _, __, ranks: np.ones(ranks.shape))


def crossed(left: Any, right: Any, weights: Floats | None, rows: slice) -> Floats:
    """The weighted sums of products of two blocks' columns, dense."""
    product = (left if weights is None else left * weights[rows, None]).T @ right
    return product if isinstance(product, np.ndarray) else product.toarray()


def correlations(persons: Persons, values: Values) -> Iterator[tuple[slice, Floats, Floats, Floats]]:
    """Strips of items, with (strip, J) numbers of persons who answered both, correlations and covariances.

    A correlation is NaN where either item's values do not vary among those persons. Covariances divide by n.
    """
    n_items, weights = persons.cells.shape[1], persons.weights
    for strip in blocks_of(n_items, 1 + STRIP // n_items):
        if persons.cells.complete:
            moments = _complete_moments(persons, values, strip)
        else:
            moments = _pairwise_moments(persons, values, strip)
        total = persons.total(weights) if persons.cells.complete else moments[0]
        r, both = correlated(moments[1:6], total)
        yield strip, np.broadcast_to(moments[-1], r.shape), r, both


def correlated(sums: list[Floats], total: Floats | float) -> tuple[Floats, Floats]:
    """Correlations and covariances from the sums of x, y, xx, yy and xy over a `total` weight."""
    with np.errstate(divide="ignore", invalid="ignore"):
        x, y, xx, yy, xy = (each / total for each in sums)
        across, down, both = xx - x * x, yy - y * y, xy - x * y
        varies = (across > 1e-9 * xx) & (down > 1e-9 * yy)
        return np.where(varies, both / np.sqrt(across * down), np.nan).clip(-1, 1), both


def _complete_moments(persons: Persons, values: Values, strip: slice) -> list[Any]:
    weights, sums, squares, products = persons.weights, 0.0, 0.0, 0.0
    for rows, cells in persons.blocks():
        y: Any = filled(cells, values, rows.start)
        by_row = np.ones(cells.shape[0]) if weights is None else weights[rows]
        sums, squares = sums + by_row @ y, squares + by_row @ (y * y)
        products = products + crossed(y[:, strip], y, weights, rows)  # type: ignore[assignment]
    first, second = np.asarray(sums), np.asarray(squares)
    return [
        None,
        first[strip, None],
        first,
        second[strip, None],
        second,
        products,
        persons.total(persons.counts),
    ]


def _pairwise_moments(persons: Persons, values: Values, strip: slice) -> list[Any]:
    n_items = persons.cells.shape[1]
    sums = np.zeros((6 + persons.weighted, len(range(n_items)[strip]), n_items))
    for rows, cells in persons.blocks():
        y: Any = filled(cells, values, rows.start)
        there: Any = seen(cells)
        x, here = y[:, strip], there[:, strip]
        factors = (here, there), (x, there), (here, y), (x * x, there), (here, y * y), (x, y)
        for total, (left, right) in zip(sums, factors, strict=False):
            total += crossed(left, right, persons.weights, rows)
        if persons.weighted:
            sums[6] += crossed(here, there, persons.counts, rows)
    return [*sums[:6], sums[6 if persons.weighted else 0]]
