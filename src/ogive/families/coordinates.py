"""A family in other coordinates, chosen so that a constraint or a prior falls on single values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.arrays import Floats
from ogive.families.base import Family
from ogive.families.term import Term


@dataclass(frozen=True, eq=False)
class Coordinates(Term):
    """Everything follows from `plain`, its inverse and its Jacobian, by the chain rule.

    Slopes, intercepts and extras keep their places, and the extras their values.
    """

    family: Family

    @property
    def bounds(self) -> dict[str, tuple[float, float]]:
        return self.family.bounds

    def reported_jacobian(self, values: Floats) -> Floats:
        return self.family.reported_jacobian(self.plain(values)) @ self.plain_jacobian(values)

    def log_table(self, values: Floats, nodes: Floats) -> Floats:
        return self.family.log_table(self.plain(values), nodes)

    def gradients(self, values: Floats, nodes: Floats) -> Floats:
        inner = self.family.gradients(self.plain(values), nodes)
        return np.einsum("jrp,rkjq->pkjq", self.plain_jacobian(values), inner)

    def scoring(self, values: Floats, nodes: Floats, counts: Floats) -> tuple[Floats, Floats]:
        gradient, information = self.family.scoring(self.plain(values), nodes, counts)
        jacobian = self.plain_jacobian(values)
        return (gradient[:, None] @ jacobian)[:, 0], jacobian.mT @ information @ jacobian

    def curvature(self, values: Floats, nodes: Floats, counts: Floats) -> Floats:
        jacobian = self.plain_jacobian(values)
        return jacobian.mT @ self.family.curvature(self.plain(values), nodes, counts) @ jacobian

    def rescaled(self, values: Floats, mean: float, sd: float) -> Floats:
        return self.from_plain(self.family.rescaled(self.plain(values), mean, sd))

    def sufficient_slopes(self, values: Floats) -> Floats | None:
        return self.family.sufficient_slopes(self.plain(values))


@dataclass(frozen=True, eq=False)
class Linear(Coordinates):
    """The family's own values are `matrix` times these."""

    matrix: Floats
    own_names: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return self.own_names

    def plain(self, values: Floats) -> Floats:
        return values @ self.matrix.T

    def from_plain(self, plain: Floats) -> Floats:
        return plain @ self._inverse.T

    def plain_jacobian(self, values: Floats) -> Floats:
        return np.tile(self.matrix, (len(values), 1, 1))

    @cached_property
    def _inverse(self) -> Floats:
        return np.linalg.inv(self.matrix)


class ByLocation(Coordinates):
    """Locations b in place of intercepts d = -a b, for items whose b is fixed, tied or under a prior."""

    @property
    def names(self) -> tuple[str, ...]:
        return self.cell_labels(tuple(range(self.family.n_categories)))

    def cell_labels(self, scores: tuple[int, ...]) -> tuple[str, ...]:
        size = self.family.n_categories
        return self.family.labels("b", scores)[:size] + self.family.names[size:]

    def plain(self, values: Floats) -> Floats:
        plain = values.copy()
        plain[:, self.family.intercepts] *= -values[:, :1]
        return plain

    def from_plain(self, plain: Floats) -> Floats:
        values = plain.copy()
        values[:, self.family.intercepts] /= -plain[:, :1]
        return values

    def plain_jacobian(self, values: Floats) -> Floats:
        jacobian = super().plain_jacobian(values)
        for place in range(1, self.family.n_categories):
            jacobian[:, place, 0], jacobian[:, place, place] = -values[:, place], -values[:, 0]
        return jacobian

    def reported_jacobian(self, values: Floats) -> Floats:
        # Exact zeros, so that a fixed b has no standard error at all.
        jacobian, size = super().reported_jacobian(values), self.family.n_categories
        jacobian[:, :size, :size] = np.eye(size)
        return jacobian

    def curvature(self, values: Floats, nodes: Floats, counts: Floats) -> Floats:
        curvature, places = super().curvature(values, nodes, counts), self.family.intercepts
        pull = self.family.scoring(self.plain(values), nodes, counts)[0][:, places]
        curvature[:, 0, places] += pull
        curvature[:, places, 0] += pull
        return curvature

    def rescaled(self, values: Floats, mean: float, sd: float) -> Floats:
        moved = values.copy()
        moved[:, 0] *= sd
        moved[:, self.family.intercepts] = (values[:, self.family.intercepts] - mean) / sd
        return moved
