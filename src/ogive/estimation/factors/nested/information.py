"""Scores and the observed information (Louis, 1982) under nested sums.

The nodes follow each group's means and SDs, so those act through the items: stretching a factor is stretching
its slopes. Unlike derivatives of the density, these lose no digits as an SD nears zero.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.estimation.climbing.blockwise import Blockwise
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.estep.passes import summed
from ogive.estimation.factors.nested.cohorts import Cohort, Patterns, specific_of
from ogive.estimation.factors.nested.lines import Lines
from ogive.estimation.factors.nested.posterior import Inner, Posterior, weighted
from ogive.model.factors import family_of
from ogive.model.parts import ItemSet, Trait

_NEGLIGIBLE = 1e-9
_PAIRED_CELLS = 1_000_000
"""Pairs of answers cost much for each piece, whatever its size, so their pieces are large."""


class GroupScores:
    """Derivatives of the log-likelihoods of one group's persons."""

    def __init__(
        self, parameters: Parameters, sets: Sequence[ItemSet], trait: Trait, group: int, grid: Lines
    ) -> None:
        self.parameters, self.sets, self.grid = parameters, sets, grid
        own, density = trait.values[[group]], trait.density
        means, sds = own[:, density.mean_places], own[:, density.sd_places]
        self.nodes = [grid.plane(specific_of(each), means, sds) for each in sets]
        pairs = list(zip(sets, self.nodes, strict=True))
        self.tables = [each.family.log_table(each.values, nodes) for each, nodes in pairs]
        self.gradients = [each.family.gradients(each.values, nodes) for each, nodes in pairs]
        """(P, K, J, S * G) for each set."""
        self.n_cells = len(parameters.leader)
        self.of_trait = parameters.sections[-1].cells[group]
        self.means, self.sds = means[0], sds[0]
        self.tangents = np.zeros((self.n_cells, len(self.of_trait)))
        """How the items' cells would have to move to do what each mean and SD does."""
        for each, section in zip(sets, parameters.sections, strict=False):
            for place, column, target, rate in self._effects(each):
                self.tangents[section.cells[:, target], column] += rate * each.values[:, place]

    def of_persons(self, cohort: Cohort) -> Floats:
        """(cells, persons) the gradients of their weighted log-likelihoods."""
        scores = self._paths(cohort)[0].T * cohort.weights
        scores[self.of_trait] = self.tangents.T @ scores
        return scores

    def information(self, large: Iterable[Cohort], small: Iterable[Cohort]) -> Floats:
        """(cells, cells), from the group in `large` cohorts and again in `small` ones."""
        matrix, counts = np.zeros((self.n_cells,) * 2), [np.zeros_like(table) for table in self.tables]
        for cohort in small:
            scores, paths = self._paths(cohort)
            scores *= np.sqrt(cohort.weights)[:, None]
            between = paths.T @ paths
            # Within a specific factor the products are those of `_pairs`, not of means.
            for cells in (self._cells(each) for each in cohort.patterns if each.factor):
                between[np.ix_(cells, cells)] = 0
            matrix += scores.T @ scores - between
        for cohort in large:
            found = Posterior(cohort, self.grid, self.tables).by_factor(self._pairs)
            for patterns, (sums, products) in zip(cohort.patterns, found, strict=True):
                matrix[np.ix_(*[self._cells(patterns)] * 2)] -= products
                for place, own in zip(patterns.places, patterns.indicators.unfold(sums), strict=False):
                    counts[place] += np.maximum(own, 0)
        parts = zip(self.sets, self.nodes, counts, strict=True)
        blocks = [each.family.curvature(each.values, nodes, own) for each, nodes, own in parts]
        matrix += Blockwise(self.parameters, [*blocks, np.zeros(1)]).dense()
        return self._with_trait((matrix + matrix.T) / 2, counts)

    def _with_trait(self, matrix: Floats, counts: list[Floats]) -> Floats:
        """Fill in the rows and columns of the group's means and SDs, by the chain rule."""
        bends = np.zeros(self.tangents.shape)
        for each, section, gradients, own in zip(
            self.sets, self.parameters.sections, self.gradients, counts, strict=False
        ):
            gradient = np.einsum("pkjq,kjq->jp", gradients, own)
            for place, column, target, rate in self._effects(each):
                bends[section.cells[:, place], column] += rate * gradient[:, target]
        along = matrix @ self.tangents
        matrix[:, self.of_trait] = along - bends
        matrix[self.of_trait] = (along - bends).T
        matrix[np.ix_(self.of_trait, self.of_trait)] = self.tangents.T @ along
        return matrix

    def _effects(self, each: ItemSet) -> Iterable[tuple[int, int, int, float]]:
        """A slope, a mean or SD, the parameter that their product adds to, and at what rate."""
        family = family_of(each)
        for place, factor in enumerate(family.factors):
            yield place, 2 * factor + 1, place, 1 / self.sds[factor]
            for intercept in range(family.intercepts.start, family.intercepts.stop):
                yield place, 2 * factor, intercept, 1.0
                yield place, 2 * factor + 1, intercept, -self.means[factor] / self.sds[factor]

    def _paths(self, cohort: Cohort) -> tuple[Floats, Floats]:
        """(persons, cells) scores, and a row for each person and general node that matters: the mean score
        there, times the root of its expected count."""
        from scipy.sparse import csr_array

        posterior = Posterior(cohort, self.grid, self.tables)
        persons, nodes = np.nonzero(posterior.chances.T > _NEGLIGIBLE)
        paths = np.zeros((len(persons), self.n_cells))
        for inner in posterior.inners:
            patterns, chosen = inner.patterns, np.full(len(cohort.rows), -1)
            chosen[patterns.persons] = patterns.chosen
            for place, means in zip(patterns.places, self._means(inner), strict=True):
                paths[:, self.parameters.sections[place].span] = means[nodes, chosen[persons]]
        chances = posterior.chances[nodes, persons]
        shape = len(cohort.rows), len(persons)
        scores = np.asarray(csr_array((chances, (persons, np.arange(len(persons)))), shape) @ paths)
        paths *= np.sqrt(chances * cohort.weights[persons])[:, None]
        return scores, paths

    def _means(self, inner: Inner) -> list[Floats]:
        """For each set, the (G, patterns + 1, cells) scores averaged over the specific factor. The last
        pattern is that of no answers."""
        patterns, n_general = inner.patterns, len(self.grid)
        by_set = [self.gradients[place] for place in patterns.places]
        by_set = [own.reshape(*own.shape[:3], -1, n_general).transpose(1, 4, 3, 2, 0) for own in by_set]
        found = [np.zeros((n_general, patterns.indicators.n_rows + 1, *own.shape[3:])) for own in by_set]
        by_set = [own.reshape(*own.shape[:3], -1) for own in by_set]
        for piece in inner.pieces():
            chances = np.ascontiguousarray(piece.chances.transpose(1, 2, 0))
            for means, gradients, answers in zip(
                found, by_set, patterns.indicators.unfold(piece.ones.T), strict=False
            ):
                target = means[:, :-1][:, piece.rows].reshape(*chances.shape[:2], -1)
                for gradient, gave in zip(gradients, answers, strict=True):
                    target += (chances @ gradient) * np.repeat(gave.T, means.shape[3], axis=1)
        return [means.reshape(*means.shape[:2], -1) for means in found]

    def _pairs(self, inner: Inner, masses: Floats) -> tuple[Floats, Floats]:
        """(columns, S * G) counts, and the expected products of a specific factor's complete-data scores."""
        patterns = inner.patterns
        unfold, by_set = patterns.indicators.unfold, [self.gradients[place] for place in patterns.places]

        def of_item(counts: Floats, ones: Floats, gradients: Floats, answers: Floats) -> Floats:
            total = np.zeros((len(gradients), len(self._cells(patterns))))
            for category, gave in enumerate(answers > 0):
                among = zip(by_set, unfold(ones[gave].T @ counts[gave]), strict=False)
                others = [np.einsum("pkjq,kjq->jpq", *pair).reshape(-1, counts.shape[1]) for pair in among]
                total += gradients[:, category] @ np.vstack(others).T
            return total

        def of_piece(counts: Floats, ones: Floats) -> tuple[Floats, Floats]:
            if not patterns.factor:
                return ones.T @ counts, np.zeros(1)
            rows = [
                of_item(counts, ones, gradients[:, :, item], answers[:, item])
                for gradients, answers in zip(by_set, unfold(ones.T), strict=False)
                for item in range(answers.shape[1])
            ]
            return ones.T @ counts, np.vstack(rows)

        pieces = inner.pieces(_PAIRED_CELLS)
        return summed(of_piece(weighted(piece, masses).T.copy(), piece.ones) for piece in pieces)

    def _cells(self, patterns: Patterns) -> Ints:
        return np.concatenate([self.parameters.sections[place].cells for place in patterns.places], axis=None)
