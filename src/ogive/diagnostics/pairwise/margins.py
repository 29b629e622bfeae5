"""The limited-information statistic: residuals of the first- and second-order margins, in their own metric.

The margins are each item's category shares and each pair's mean product (Maydeu-Olivares & Joe, 2005; Cai &
Monroe, 2014). Each is taken over the persons who answered its items. Products are of deviations from the
model's means: on complete data that changes nothing, and otherwise it keeps the items' own noise out of them.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Floats, Ints
from ogive.data.cells import blocks_of
from ogive.diagnostics.categories import moments
from ogive.diagnostics.pairwise.pairs import Persons, Sample, crossed, filled

_REDUNDANT = 1e-13
"""A direction of the parameters with less than this share of the greatest information moves no margin."""


@dataclass(frozen=True, eq=False)
class Margins:
    """One group's margins: the shares of all but the lowest category of `items`, then the pairs."""

    items: Ints
    """Ascending."""
    first: Ints
    second: Ints
    """(pairs,) positions in `items`."""


@dataclass(frozen=True, eq=False)
class Designs:
    """The distinct sets of items that persons answered."""

    items: Ints
    answered: NDArray[np.uint8]
    """(designs, items / 8) packed bits."""
    weights: Floats
    squares: Floats
    """(designs,) the sum of the persons' squared weights."""

    @classmethod
    def of(cls, persons: Persons, items: Ints) -> Designs:
        """For `persons` whose cells hold those `items`."""
        n_rows, n_items = persons.cells.shape
        weights = np.ones(n_rows) if persons.weights is None else persons.weights
        squares = weights
        if persons.weighted:
            squares = (
                weights**2 if persons.counts is None else weights**2 / np.maximum(persons.counts, 1e-300)
            )
        if persons.cells.complete:
            return cls(
                items,
                np.packbits(np.ones((1, n_items), bool), axis=1),
                weights.sum()[None],
                squares.sum()[None],
            )
        cuts = blocks_of(n_rows, 1 + 4_000_000 // n_items)
        bits = np.vstack([np.packbits(persons.cells.dense(rows) >= 0, axis=1) for rows in cuts])
        _, first, design = np.unique(
            bits.view(f"V{bits.shape[1]}")[:, 0], return_index=True, return_inverse=True
        )
        return cls(
            items, bits[first], *(np.bincount(design, each).astype(float) for each in (weights, squares))
        )


def statistic(sample: Sample, chosen: list[tuple[int, Persons, Designs, Margins]]) -> tuple[float, int]:
    """The statistic and its df, for some margins in each of some groups.

    It is what is left of the whitened residuals after regressing them on the margins' derivatives in the
    free parameters. So it holds for any consistent estimates, those under priors too.
    """
    from scipy.linalg import cholesky, solve_triangular

    columns = _columns(sample, np.concatenate([margins.items for *_, margins in chosen]))
    trait = sample.parameters.sections[-1].span
    # R mirt counts a Rasch model's variance in the df, but does not regress on it. On complete data that adds
    # next to nothing, as the margins and the likelihood then all but agree on the variance.
    only_counted = bool(sample.everyone.cells.complete and sample.parameters.free[trait].sum() == 1)
    only_counted &= not sample.several
    if only_counted:
        columns[trait] = -1
    products, n_margins = np.zeros((columns.max() + 2,) * 2), 0
    for group, persons, designs, margins in chosen:
        model = _Implied(sample, group, margins)
        covariance = model.covariance()
        totals = _scale_to_sums(covariance, designs, *model.owners)
        system = model.derivatives(columns, len(products))
        system[-1] = model.observed(persons) / totals - model.expected
        system *= totals
        # The transposes are in LAPACK's order, which saves copies.
        root = cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
        whitened = solve_triangular(root, system.T, lower=True, overwrite_b=True, check_finite=False)
        products += whitened.T @ whitened
        n_margins += len(totals)
    # A value that has grown large moves the margins little for each unit, and is not redundant for that.
    units = np.ones(len(products))
    units[columns[columns >= 0]] = np.maximum(np.abs(sample.point.values[columns >= 0]), 1)
    products *= units * units[:, None]
    sizes, directions = np.linalg.eigh(products[:-1, :-1])
    used = sizes > _REDUNDANT * sizes.max(initial=0)
    explained = ((products[-1, :-1] @ directions[:, used]) ** 2 / sizes[used]).sum()
    return max(float(products[-1, -1] - explained), 0.0), n_margins - int(used.sum()) - only_counted


def _columns(sample: Sample, items: Ints) -> Ints:
    """For each cell, its number among the free parameters of `items` and the trait, or -1."""
    parameters = sample.parameters
    wanted = parameters.free.copy()
    for each, section in zip(sample.sets, parameters.sections, strict=False):
        wanted[section.cells[~np.isin(each.items, items)]] = False
    columns = np.full(len(wanted), -1)
    columns[wanted] = np.unique(parameters.leader[wanted], return_inverse=True)[1]
    return columns


def _scale_to_sums(covariance: Floats, designs: Designs, first: Ints, second: Ints) -> Floats:
    """From one person's covariance to that of weighted sums, in place. Gives each margin's total weight."""
    if len(designs.weights) == 1:
        covariance *= designs.squares[0]
        return np.full(len(first), designs.weights[0])
    from scipy.linalg.blas import ssyrk

    first, second = designs.items.searchsorted(first), designs.items.searchsorted(second)
    totals, shared = np.zeros(len(first)), np.zeros(covariance.shape, np.float32, order="F")
    for rows in blocks_of(len(designs.weights), 1024):
        by_item = np.ascontiguousarray(np.unpackbits(designs.answered[rows], axis=1).T)
        both = (by_item[first] & by_item[second]).astype(np.float32)
        totals += np.einsum("sn,n->s", both, designs.weights[rows])
        both *= np.sqrt(designs.squares[rows]).astype(np.float32)
        shared = ssyrk(1.0, both.T, 1.0, shared, trans=1, lower=1, overwrite_c=1)
    # One triangle is enough, as the factorisation reads no other.
    covariance *= shared.T
    return totals


class _Implied:
    """What the model says of one group's S margins."""

    def __init__(self, sample: Sample, group: int, margins: Margins) -> None:
        population, implied = sample.populations[group], sample.implied(group)
        self.sample, self.group, self.margins = sample, group, margins
        self.nodes, self.shares, self.centres = (
            population.nodes,
            population.shares,
            implied.means[margins.items],
        )
        self.rows = [np.flatnonzero(np.isin(each.items, margins.items)) for each in sample.sets]
        """For each item set, those of its items that have margins."""
        self.tables = [
            population.chances(each.take(rows)) for each, rows in zip(sample.sets, self.rows, strict=True)
        ]
        self.chances = self._by_item(self.tables)
        exact = [own[:, rows] for own, rows in zip(population.marginals, self.rows, strict=True)]
        curves = [
            moments(table[:, None], sample.worth[None, item, : len(table)])
            for item, table in zip(margins.items, self.chances, strict=True)
        ]
        means, self.variances = map(np.vstack, zip(*curves, strict=True))
        self.deviations = means - self.centres[:, None]
        self.lengths = sample.n_categories[margins.items] - 1
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.pairs = self.lengths.sum() + np.arange(len(margins.first))
        own = np.repeat(margins.items, self.lengths)
        self.owners = np.r_[own, margins.items[margins.first]], np.r_[own, margins.items[margins.second]]
        """(S,) each margin's two items, which are the same for a share."""
        products = self.deviations[margins.first] * self.deviations[margins.second]
        self.at_nodes = np.vstack([*(table[1:] for table in self.chances), products])
        self.at_nodes -= (self.at_nodes @ self.shares)[:, None]
        covariances = implied.covariances(margins.items, margins.items)[margins.first, margins.second]
        self.expected = np.concatenate([*(own[1:] for own in self._by_item(exact)), covariances])

    def _by_item(self, by_set: list[Floats]) -> list[Floats]:
        """From (K, rows, ...) arrays, one (K, ...) for each item in order."""
        found = {
            item: table[:, place]
            for each, rows, table in zip(self.sample.sets, self.rows, by_set, strict=True)
            for place, item in enumerate(each.items[rows].tolist())
        }
        return [found[item] for item in self.margins.items.tolist()]

    def observed(self, persons: Persons) -> Floats:
        """(S,) weighted sums."""
        margins = self.margins
        persons = persons.among(margins.items)
        products, valued = np.zeros((len(margins.items),) * 2), self.sample.valued(margins.items)
        for rows, cells in persons.blocks():
            deviations = filled(
                cells, lambda at, items, ranks: valued(at, items, ranks) - self.centres[items]
            )
            products += crossed(deviations, deviations, persons.weights, rows)
        tally = np.zeros((len(margins.items), self.lengths.max() + 1))
        found = persons.cells.tally(persons.weights)
        tally[:, : found.shape[1]] = found
        upper = tally[:, 1:][np.arange(self.lengths.max()) < self.lengths[:, None]]
        return np.r_[upper, products[margins.first, margins.second]]

    def covariance(self) -> Floats:
        """(S, S) for one person.

        Items are independent given the trait. So it is the covariance of the margins' curves, plus each
        item's own scatter in the margins that contain it, plus the product of both scatters for a pair.
        """
        first, second, roots = self.margins.first, self.margins.second, np.sqrt(self.shares)
        curves = self.at_nodes * roots
        covariance = curves @ curves.T.copy()
        flat, size = covariance.reshape(-1), len(covariance)
        flat[self.pairs * (size + 1)] += (self.variances[first] * self.variances[second]) @ self.shares
        ends, others = np.r_[first, second], np.r_[second, first]
        order = np.argsort(ends, kind="stable")
        cuts = np.searchsorted(ends[order], np.arange(len(self.chances) + 1)).tolist()
        places, partners = np.r_[self.pairs, self.pairs][order], others[order]
        for item, table in enumerate(self.chances):
            own, ranks = slice(cuts[item], cuts[item + 1]), np.arange(len(table))
            values = self.sample.worth[self.margins.items[item], ranks]
            surprise = values[:, None] - values @ table
            of_shares = np.eye(len(table))[1:, :, None] - table[1:, None]
            scatter = np.concatenate([of_shares, self.deviations[partners[own], None] * surprise])
            scatter = (scatter * (np.sqrt(table) * roots)).reshape(len(scatter), -1)
            members = np.concatenate([self.starts[item] + ranks[:-1], places[own]])
            flat[members[:, None] * size + members] += scatter @ scatter.T
        return covariance

    def derivatives(self, columns: Ints, n_rows: int) -> Floats:
        """(n_rows, S) by free parameter, as `columns` numbers them. The last row is scratch."""
        sample, margins = self.sample, self.margins
        nodes, values = self.nodes, sample.parameters.split(sample.point.values)
        found = np.zeros((n_rows, len(self.expected)))
        parts = zip(sample.sets, sample.parameters.sections, values, self.tables, self.rows, strict=False)
        for each, section, own, table, rows in parts:
            if not len(rows):
                continue
            items = np.searchsorted(margins.items, each.items[rows])
            row_of = np.full(len(margins.items), -1)
            row_of[items] = np.arange(len(rows))
            worth = sample.worth[each.items[rows], : len(table)]
            slopes = section.term.gradients(own[rows], nodes) * (table * self.shares)
            for slope, column in zip(slopes, columns[section.cells[rows]].T, strict=True):
                found[column, self.starts[items] + np.arange(len(table) - 1)[:, None]] += slope[1:].sum(
                    axis=2
                )
                with_others = np.einsum("jk,kjq->jq", worth, slope) @ self.deviations.T
                for end, other in (margins.first, margins.second), (margins.second, margins.first):
                    mine = row_of[end] >= 0
                    row = row_of[end[mine]]
                    found[column[row], self.pairs[mine]] += with_others[row, other[mine]]
        if sample.parameters.moving[-1]:
            section = sample.parameters.sections[-1]
            slope = section.term.gradients(values[-1], nodes)[:, 0, self.group] * self.shares
            np.add.at(found, columns[section.cells[self.group]], slope @ self.at_nodes.T)
        return found
