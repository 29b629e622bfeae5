"""Each person's posterior mode on several factors, and the curvature there."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ogive.arrays import Floats
from ogive.estimation.factors.adaptive.answers import Answers, Persons
from ogive.model.factors import family_of, normal_of, slopes_of
from ogive.model.parts import ItemSet, Trait

_MOST_STEPS = 200
_LONGEST_STEP = 3.0
"""In prior SDs."""


class Surface:
    """The log posteriors of persons under one model, up to a constant."""

    def __init__(self, answers: Answers, sets: Sequence[ItemSet], trait: Trait) -> None:
        density = normal_of(trait)
        self.answers, self.sets = answers, sets
        self.size = len(density.factors)
        self.means = trait.values[:, density.mean_places]
        self.covariances = density.covariances(trait.values)
        self.precisions = np.linalg.inv(self.covariances)
        self._pulls = self.precisions @ self.means[:, :, None]
        self.slopes = np.vstack([*(slopes_of(each, self.size) for each in sets), np.zeros(self.size)])
        """(items + 1, D), the last for blank slots."""

    def quadratics(self, persons: Persons) -> Floats:
        """(persons, D, D + 1) linear, then quadratic terms of each log-likelihood about the mode."""
        modes = self.climbed(persons, self.means[persons.groups], 1e-4)
        _, gradient, bends = self._jet(persons, modes)
        curvature, priors = self._curvature(persons, np.maximum(bends, 0)), self.precisions[persons.groups]
        linear = gradient[:, :, None] + curvature @ modes[:, :, None] - self._pulls[persons.groups]
        return np.concatenate([linear, curvature - priors], axis=2)

    def frames(self, persons: Persons, quadratics: Floats) -> Floats:
        """(persons, D + 1, D + 1) maps from (1, u) to (1, theta) that make u about standard normal."""
        covariances = np.linalg.inv(quadratics[:, :, 1:] + self.precisions[persons.groups])
        frames = np.zeros((len(persons), self.size + 1, self.size + 1))
        frames[:, 0, 0] = 1
        frames[:, 1:, :1] = covariances @ (quadratics[:, :, :1] + self._pulls[persons.groups])
        frames[:, 1:, 1:] = np.linalg.cholesky(covariances)
        return frames

    def peaks(self, persons: Persons) -> tuple[Floats, Floats]:
        """(persons, D) MAP scores, and standard errors from the curvature."""
        starts = [self.means]
        if any(each.family.extras for each in self.sets):
            # With asymptotes there can be several peaks, so each factor is also tried high and low.
            sds = np.sqrt(np.einsum("gdd->gd", self.covariances))
            leads = (2.5 * self.covariances / sds[:, :, None]).swapaxes(0, 1)
            starts += [*(self.means + leads), *(self.means - leads)]
        found = np.array([self.climbed(persons, start[persons.groups], 1e-14) for start in starts])
        highest = np.argmax([self._jet(persons, each)[0] for each in found], axis=0)
        modes = found[highest, np.arange(len(persons))]
        variances = np.einsum(
            "ndd->nd", np.linalg.inv(self._curvature(persons, self._jet(persons, modes)[2]))
        )
        return modes, np.sqrt(np.where(variances > 0, variances, np.nan))

    def climbed(self, persons: Persons, start: Floats, tolerance: float) -> Floats:
        """(persons, D) where Newton's steps lead, until each person's predicted gain is below `tolerance`."""
        theta, steps = start.copy(), np.zeros(start.shape)
        heights, active = np.full(len(start), -np.inf), np.arange(len(start))
        for _ in range(_MOST_STEPS):
            height, gradient, bends = self._jet(persons[active], theta[active] + steps[active])
            better = height >= heights[active] - 1e-11
            moved, refused = active[better], active[~better]
            theta[moved] += steps[moved]
            heights[moved] = height[better]
            steps[refused] *= 0.3

            curvature = self._curvature(persons[moved], np.maximum(bends[better], 0))
            step = np.linalg.solve(curvature, gradient[better, :, None])[:, :, 0]
            lengths = np.einsum("nd,nde,ne->n", step, self.precisions[persons.groups[moved]], step) ** 0.5
            steps[moved] = step / np.maximum(1, lengths / _LONGEST_STEP)[:, None]
            active = np.concatenate([refused, moved[(step * gradient[better]).sum(axis=1) > 2 * tolerance]])
            if not len(active):
                break
        return theta + steps

    def _jet(self, persons: Persons, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """Heights, (persons, D) gradients, and (persons, L) minus the second derivatives along each line."""
        slopes = self.slopes[persons.items]
        lines = (slopes @ theta[:, :, None])[:, :, 0]
        jet, origin = np.zeros((3, *lines.shape)), np.zeros(1)
        for each, (slots, categories, items) in zip(self.sets, self.answers.by_set(persons), strict=True):
            # Every answer becomes an item of its own, moved so that its person stands at 0.
            base, moved = family_of(each).base, family_of(each).on_line(each.values)[items]
            moved[:, base.intercepts] += lines[slots][:, None]
            tables = base.log_table(moved, origin[:, None]), *base.trait_derivatives(moved, origin)
            for part, table in zip(jet, tables, strict=True):
                part[slots] = table[categories, np.arange(len(items)), 0]
        away = theta - self.means[persons.groups]
        pull = (self.precisions[persons.groups] @ away[:, :, None])[:, :, 0]
        height = jet[0].sum(axis=1) - (pull * away).sum(axis=1) / 2
        return height, (jet[1][:, None] @ slopes)[:, 0] - pull, -jet[2]

    def _curvature(self, persons: Persons, bends: Floats) -> Floats:
        slopes = self.slopes[persons.items]
        return self.precisions[persons.groups] + (slopes.mT * bends[:, None]) @ slopes
