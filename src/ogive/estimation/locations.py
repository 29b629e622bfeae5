"""Estimating b itself, for items whose b is fixed or under a prior.

Both are nonlinear conditions on slope and intercept, but plain conditions on one cell in this form.
"""

from dataclasses import dataclass

import numpy as np

from ogive.arrays import Floats
from ogive.families.base import Family
from ogive.families.term import Term


@dataclass(frozen=True)
class ByLocation(Term):
    """A family with locations b in place of its intercepts d = -a b, by the chain rule."""

    family: Family

    @property
    def names(self) -> tuple[str, ...]:
        return self.family.labels("b", tuple(range(self.family.n_categories)))

    @property
    def bounds(self) -> dict[str, tuple[float, float]]:
        return self.family.bounds

    def jacobian(self, values: Floats) -> Floats:
        """(J, P, P) derivatives of the family's own values (rows) in these (columns)."""
        jacobian = np.tile(np.eye(values.shape[1]), (len(values), 1, 1))
        for place in range(1, self.family.n_categories):
            jacobian[:, place, 0], jacobian[:, place, place] = -values[:, place], -values[:, 0]
        return jacobian

    def log_table(self, values: Floats, nodes: Floats) -> Floats:
        return self.family.log_table(self.family.from_reported(values), nodes)

    def gradients(self, values: Floats, nodes: Floats) -> Floats:
        inner = self.family.gradients(self.family.from_reported(values), nodes)
        return np.einsum("jrp,rkjq->pkjq", self.jacobian(values), inner)

    def scoring(self, values: Floats, nodes: Floats, counts: Floats) -> tuple[Floats, Floats]:
        gradient, information = self.family.scoring(self.family.from_reported(values), nodes, counts)
        jacobian = self.jacobian(values)
        return np.einsum("jr,jrp->jp", gradient, jacobian), jacobian.mT @ information @ jacobian

    def curvature(self, values: Floats, nodes: Floats, counts: Floats) -> Floats:
        inner, jacobian, places = (
            self.family.from_reported(values),
            self.jacobian(values),
            self.family.intercepts,
        )
        curvature = jacobian.mT @ self.family.curvature(inner, nodes, counts) @ jacobian
        pull = self.family.scoring(inner, nodes, counts)[0][:, places]
        curvature[:, 0, places] += pull
        curvature[:, places, 0] += pull
        return curvature

    def rescaled(self, values: Floats, mean: float, sd: float) -> Floats:
        moved = values.copy()
        moved[:, 0] *= sd
        moved[:, self.family.intercepts] = (values[:, self.family.intercepts] - mean) / sd
        return moved

    def sufficient_slopes(self, values: Floats) -> Floats | None:
        return self.family.sufficient_slopes(self.family.from_reported(values))
