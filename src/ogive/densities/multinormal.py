"""The normal distribution of several factors."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.densities.base import SMALLEST_SD, Density

CLOSEST = 0.995
"""The largest partial correlation that is estimated. It stands in for 1, at which no density exists."""
_NUDGE = 1e-20


@dataclass(frozen=True)
class MultiNormal(Density):
    """A mean and an SD for each factor in turn, then the correlations unless the factors are independent.

    Each correlation is partial on all the factors before both (Lewandowski, Kurowicka & Joe, 2009). Any such
    values between -1 and 1 make a valid matrix, so plain bounds keep it so.
    """

    correlated: bool = True

    @property
    def key(self) -> str:
        return "multivariate normal" if self.correlated else "independent normal"

    @property
    def title(self) -> str:
        return "multivariate normal distribution"

    @property
    def names(self) -> tuple[str, ...]:
        size = len(self.factors)
        margins = (f"{name}{factor + 1}" for factor in range(size) for name in ("mean", "sd"))
        return (*margins, *(f"r{pair + 1}" for pair in range(math.comb(size, 2) * self.correlated)))

    @property
    def labels(self) -> tuple[str, ...]:
        """What tables call the `reported` values."""
        margins = (f"{name}_{factor}" for factor in self.factors for name in ("mean", "sd"))
        pairs = zip(*self._pairs, strict=True)
        return (*margins, *(f"r_{self.factors[column]}_{self.factors[row]}" for row, column in pairs))

    @property
    def bounds(self) -> dict[str, tuple[float, float]]:
        ranges = {"s": (SMALLEST_SD, np.inf), "r": (-1 + 1e-9, 1 - 1e-9)}
        return {name: ranges[name[0]] for name in self.names if name[0] in ranges}

    def roots(self, values: Floats) -> Floats:
        """(..., D, D) lower Cholesky factors of the covariance matrices, from (..., P) values."""
        size = len(self.factors)
        partials = np.zeros((*values.shape[:-1], size, size), values.dtype)
        if self.correlated:
            partials[..., *np.tril_indices(size, -1)] = values[..., 2 * size :]
        left = np.ones_like(partials)
        left[..., 1:] = np.cumprod(np.sqrt(1 - partials[..., :-1] ** 2), axis=-1)
        return (partials + np.eye(size)) * left * values[..., self.sd_places, None]

    def covariances(self, values: Floats) -> Floats:
        """(..., D, D)."""
        roots = self.roots(values)
        return roots @ roots.mT

    def correlations(self, values: Floats) -> Floats:
        """(..., D, D)."""
        sds = values[..., self.sd_places]
        return self.covariances(values) / (sds[..., None] * sds[..., None, :])

    def reported(self, values: Floats) -> Floats:
        """With plain correlations in place of partial ones."""
        margins = values[..., : 2 * len(self.factors)]
        return np.concatenate([margins, self.correlations(values)[..., *self._pairs]], axis=-1)

    def reported_jacobian(self, values: Floats) -> Floats:
        jacobian = self.reported(_nudged(values)).imag.transpose(1, 2, 0) / _NUDGE
        # A correlation does not depend on an SD, whatever rounding says.
        return np.where(np.abs(jacobian) > 1e-12, jacobian, 0)

    def values_of(self, means: Floats, covariances: Floats) -> Floats:
        """(groups, P) from (groups, D) means and (groups, D, D) covariance matrices."""
        roots = np.linalg.cholesky(covariances)
        left = np.sqrt(np.cumsum(roots[..., ::-1] ** 2, axis=-1))[..., ::-1]
        margins = np.stack([means, left[..., 0]], axis=-1).reshape(len(means), -1)
        rows, columns = self._pairs
        return np.hstack([margins, roots[:, rows, columns] / left[:, rows, columns]])

    def transformed(self, values: Floats, shift: Floats, axes: Floats) -> Floats:
        """The values for the factors t, where theta = shift + axes @ t."""
        inverse = np.linalg.inv(axes)
        means = (values[:, self.mean_places] - shift) @ inverse.T
        return self.values_of(means, inverse @ self.covariances(values) @ inverse.T)

    def draw(self, values: Floats, n: int, random: np.random.Generator) -> Floats:
        return (
            values[self.mean_places] + random.standard_normal((n, len(self.factors))) @ self.roots(values).T
        )

    def log_table(self, values: Floats, nodes: Floats) -> Floats:
        roots = self.roots(values)
        z = np.linalg.inv(roots) @ (nodes.T - values[:, self.mean_places, None])
        volume = np.log(np.einsum("gdd->gd", roots) * math.sqrt(2 * math.pi)).sum(axis=1, keepdims=True)
        return (-0.5 * np.einsum("gdq,gdq->gq", z, z) - volume)[None]

    def gradients(self, values: Floats, nodes: Floats) -> Floats:
        precisions, spreads = self._derivatives(values)
        pulls = precisions @ (nodes.T - values[:, self.mean_places, None])
        gradients = np.einsum("pgdq,gdq->pgq", spreads @ pulls, pulls) / 2
        gradients -= np.einsum("pgde,gde->pg", spreads, precisions)[:, :, None] / 2
        gradients[self.mean_places] = pulls.transpose(1, 0, 2)
        return gradients[:, None]

    def scoring(self, values: Floats, nodes: Floats, counts: Floats) -> tuple[Floats, Floats]:
        precisions, spreads = self._derivatives(values)
        relative = precisions @ spreads
        information = np.einsum("pgde,rged->gpr", relative, relative) / 2
        information[:, self.mean_places, self.mean_places] = precisions
        gradient = np.einsum("pkgq,kgq->gp", self.gradients(values, nodes), counts)
        return gradient, information * counts[0].sum(axis=1)[:, None, None]

    def _derivatives(self, values: Floats) -> tuple[Floats, Floats]:
        """(groups, D, D) precisions, and (P, groups, D, D) derivatives of covariances by a complex step."""
        return np.linalg.inv(self.covariances(values)), self.covariances(_nudged(values)).imag / _NUDGE

    @property
    def _pairs(self) -> tuple[Ints, Ints]:
        """The row and the column of each correlation."""
        return np.tril_indices(len(self.factors) * self.correlated, -1)


def _nudged(values: Floats) -> Floats:
    """(P, groups, P) with an imaginary step in each parameter in turn."""
    return values + _NUDGE * 1j * np.eye(values.shape[1])[:, None]


def matching_counts(moments: Floats) -> tuple[Floats, Floats]:
    """(Q, D) nodes and (1, groups, Q) signed counts with these (groups, D + 1, D + 1) moments of (1, theta).

    A log normal density is quadratic, so these serve its M-step exactly as counts on any grid would.
    """
    eye = np.eye(moments.shape[1] - 1)
    rows, columns = np.tril_indices(len(eye), -1)
    first, second = moments[:, 0, 1:], moments[:, 1:, 1:]
    squares = np.einsum("gdd->gd", second)
    crossed = second.sum(axis=2) - squares
    away = np.hstack([(squares + first) / 2 - crossed, (squares - first) / 2, second[:, rows, columns]])
    nodes = np.vstack([np.zeros(len(eye)), eye, -eye, eye[rows] + eye[columns]])
    return nodes, np.column_stack([moments[:, 0, 0] - away.sum(axis=1), away])[None]
