"""Derivatives of persons' log-likelihoods on their own nodes, for Louis's (1982) observed information."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.densities.multinormal import matching_counts
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.factors.adaptive.answers import Persons
from ogive.estimation.factors.adaptive.lines import Lines, Weighed
from ogive.estimation.factors.adaptive.rule import Rule
from ogive.model.factors import family_of
from ogive.model.parts import Trait

_HELD = 1_500_000
"""How many complete-data scores are held at a time."""


class NodeScores:
    """Complete-data scores at one point, in single precision, as their large products take the time."""

    def __init__(self, lines: Lines, parameters: Parameters, trait: Trait) -> None:
        self.lines, self.parameters, self.sets = lines, parameters, lines.surface.sets
        self.n_cells = len(parameters.leader)
        self._gradients, self._bends = [], []
        """For each set, (base's P - 1, K J bins) derivatives but the slope's, and their fall by logit."""
        for each, values in zip(self.sets, lines.values, strict=True):
            table = family_of(each).base.gradients(values, lines.bins.edges[1:-1])[1:]
            widths = 2 * values[:, :1] / lines.bins.n
            self._gradients.append(_flat((table[..., 1:] + table[..., :-1]) / 2))
            self._bends.append(_flat(-np.diff(table) / widths))
        size = lines.surface.size + 1
        nodes, counts = matching_counts(np.eye(size * size).reshape(-1, size, size))
        forms = trait.density.gradients(trait.values, nodes)[:, 0] @ counts[0].T
        self._forms = forms.swapaxes(0, 1).reshape(len(trait.groups), -1, size, size)
        """(groups, P, D + 1, D + 1) the density's scores, which are quadratic forms in (1, theta)."""

    def of_persons(self, persons: Persons, maps: Floats, rule: Rule) -> Floats:
        """(cells, persons) each one's marginal score: the posterior mean of their complete-data score."""
        found = np.zeros((self.n_cells, len(persons)))
        for each in self._weighed(persons, maps, rule):
            cells, scores = self._scores(persons[each.some], maps[each.some], rule, each)
            found[cells, each.some] = np.einsum("cnq,nq->cn", scores, each.chances)
        return found

    def information(self, persons: Persons, maps: Floats, rule: Rule, weights: Floats) -> Floats:
        """(cells, cells) the slopes' rows of complete-data information, less all that is missing."""
        total = np.zeros((self.n_cells, self.n_cells))
        for each in self._weighed(persons, maps, rule):
            some, counts = persons[each.some], each.chances * weights[each.some, None]
            cells, scores = self._scores(some, maps[each.some], rule, each)
            scores -= np.einsum("cnq,nq->cn", scores, each.chances.astype(np.float32))[:, :, None]
            scores *= np.sqrt(counts, dtype=np.float32)
            scores = scores.reshape(len(cells), -1)
            total[np.ix_(cells, cells)] -= scores @ scores.T
            self._add_complete(total, some, maps[each.some] @ rule.basis, each, counts)
        return total

    def _weighed(self, persons: Persons, maps: Floats, rule: Rule) -> Iterator[Weighed]:
        widest = max(len(each.family.names) for each in self.sets)
        return self.lines.weighed(persons, maps, rule, _HELD // widest)

    def _scores(self, persons: Persons, maps: Floats, rule: Rule, weighed: Weighed) -> tuple[Ints, Floats]:
        """The cells that these persons' answers reach, and their (cells, persons, Q) scores."""
        parameters, theta = self.parameters, (maps[:, 1:] @ rule.basis).astype(np.float32)
        moving = parameters.free[parameters.sections[-1].cells].any(axis=0)
        of_trait = parameters.sections[-1].cells[persons.groups][:, moving]
        answers = list(self._answers(persons, weighed))
        cells = np.unique(np.concatenate([of_trait, *(own for _, _, own, _ in answers)], axis=None))
        scores = np.zeros((len(cells), *weighed.chances.shape), np.float32)
        for place, who, own, bins in answers:
            family, rows = family_of(self.sets[place]), np.searchsorted(cells, own.T)
            others = self._gradients[place].take(bins, axis=1)
            along = others[: family.n_categories - 1].sum(axis=0)
            scores[rows[family.n_slopes :], who] = others
            for factor, row in zip(family.factors, rows, strict=False):
                scores[row, who] = along * theta[who, factor]
        forms = maps.mT[:, None] @ self._forms[:, moving][persons.groups] @ maps[:, None]
        by_node = forms.reshape(*of_trait.shape, len(rule.products)) @ rule.products
        scores[np.searchsorted(cells, of_trait), np.arange(len(persons))[:, None]] = by_node
        return cells, scores

    def _add_complete(
        self, total: Floats, persons: Persons, nodes: Floats, weighed: Weighed, counts: Floats
    ) -> None:
        for place, who, cells, bins in self._answers(persons, weighed):
            family = family_of(self.sets[place])
            theta = nodes[:, 1:][:, family.factors].astype(np.float32)[who]
            counted = theta * counts.astype(np.float32)[who, None]
            bends = self._bends[place].take(bins, axis=1)
            along = bends[: family.n_categories - 1].sum(axis=0)
            slopes, others = cells[:, : family.n_slopes, None], cells[:, None, family.n_slopes :]
            mixed = (counted @ bends.transpose(1, 2, 0)).astype(float)
            np.add.at(total, (slopes, slopes.mT), ((counted * along[:, None]) @ theta.mT).astype(float))
            np.add.at(total, (slopes, others), mixed)
            np.add.at(total, (others, slopes), mixed)

    def _answers(self, persons: Persons, weighed: Weighed) -> Iterator[tuple[int, Ints, Ints, Ints]]:
        """Each set's place, and for the answers to it: the persons, (answers, P) cells, (answers, Q) bins."""
        answers = self.lines.surface.answers
        for place, (slots, _, items) in enumerate(answers.by_set(persons)):
            if len(items):
                bins = weighed.bins[slots] - answers.first_rows[place] * self.lines.bins.n
                yield place, slots[0], self.parameters.sections[place].cells[items], bins


def _flat(table: Floats) -> Floats:
    return table.reshape(len(table), -1).astype(np.float32)
