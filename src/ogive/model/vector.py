"""`VectorModel`: what models of several factors and of skills have in common."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Floats
from ogive.display.text import listing
from ogive.errors import DataError
from ogive.families.compensatory import needs_one_trait
from ogive.model import curves
from ogive.model.model import Model


@dataclass(frozen=True, eq=False, repr=False)
class VectorModel(Model):
    """Its curves take a `theta` whose last axis is the latent variables."""

    @property
    def factors(self) -> tuple[str, ...]:
        return self.trait.density.factors

    def probabilities(self, theta: ArrayLike) -> Floats:
        """(..., items) chances of a 1 if every item is binary, else `category_probabilities`."""
        if any(each.family.n_categories > 2 for each in self.sets):
            return self.category_probabilities(theta)
        nodes, shape = self._nodes(theta)
        return curves.upper_probabilities(len(self.names), self.sets, nodes).T.reshape(*shape, -1)

    def category_probabilities(self, theta: ArrayLike) -> Floats:
        nodes, shape = self._nodes(theta)
        table = curves.score_probabilities(len(self.names), self.sets, nodes)
        return np.moveaxis(table, -1, 0).reshape(*shape, *table.shape[:2])

    def expected_score(self, theta: ArrayLike) -> Floats:
        nodes, shape = self._nodes(theta)
        return curves.expected_score(self.sets, nodes).reshape(shape)[()]

    def density(self, theta: ArrayLike) -> NoReturn:
        needs_one_trait()

    def _nodes(self, theta: ArrayLike) -> tuple[Floats, tuple[int, ...]]:
        try:
            points = np.asarray(theta, dtype=float)
        except (TypeError, ValueError):
            points = np.empty(0)
        if points.shape[-1:] != (len(self.factors),):
            raise DataError(f"theta needs a number for each of {listing(self.factors)} along its last axis.")
        return points.reshape(-1, len(self.factors)), points.shape[:-1]
