"""Smooth densities that bend the normal curve, and are then standardised to their mean and SD."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.hermite_e import hermevander

from ogive.arrays import Floats
from ogive.densities.base import Density
from ogive.families.priors import Normal, Prior

_Z, _Z_SPACING = np.linspace(-12, 12, 241, retstep=True)
_NUDGE = 1e-4


class Curve(Density):
    """The normal density of z times a factor, with the trait a linear function of z.

    Derivatives are central differences of the density itself, which is smooth even where its log is not.
    """

    @abstractmethod
    def log_factor(self, shape: Floats, z: Floats) -> Floats:
        """(rows, Q) from (rows, S) parameters of the shape and (rows, Q) or (1, Q) points."""

    def log_table(self, values: Floats, nodes: Floats) -> Floats:
        total, centre, spread = self._moments(values)
        stretch = spread / values[:, 1:2]
        z = centre + stretch * (nodes[:, 0] - values[:, :1])
        return (self.log_factor(values[:, 2:], z) - z**2 / 2 + np.log(stretch / total))[None]

    def gradients(self, values: Floats, nodes: Floats) -> Floats:
        nudges = _NUDGE / 10 * np.eye(values.shape[1])
        up, down = self._ratios(values, nodes, np.array([nudges, -nudges]))
        return ((up - down) / (_NUDGE / 5))[:, None]

    def scoring(self, values: Floats, nodes: Floats, counts: Floats) -> tuple[Floats, Floats]:
        gradients, weights = self.gradients(values, nodes)[:, 0], np.exp(self.log_table(values, nodes)[0])
        weights *= counts[0].sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
        gradient = np.einsum("pjq,jq->jp", gradients, counts[0])
        information = np.einsum("pjq,rjq->jpr", gradients * weights, gradients)
        # Near the normal, some parameters only shift or stretch it, which standardising undoes.
        return gradient, information + 1e-3 * weights.sum(axis=1)[:, None, None] * np.eye(values.shape[1])

    def curvature(self, values: Floats, nodes: Floats, counts: Floats) -> Floats:
        nudges = _NUDGE * np.eye(values.shape[1])
        alike, unlike = nudges + nudges[:, None], nudges - nudges[:, None]
        ratios = self._ratios(values, nodes, np.array([alike, -alike, unlike, -unlike]))
        bends = (ratios[0] + ratios[1] - ratios[2] - ratios[3]) / (4 * _NUDGE**2)
        gradients = self.gradients(values, nodes)[:, 0]
        return np.einsum("prjq,jq->jpr", gradients * gradients[:, None] - bends, counts[0])

    def precision(self, values: Floats) -> float:
        return float(4 * ((self._moments(values)[2] / values[:, 1:2]) ** 2).max())

    def _moments(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """(rows, 1) each: the integral of the bent curve, and the mean and SD of z under it."""
        heights = np.exp(self.log_factor(values[:, 2:], _Z[None]) - _Z**2 / 2)
        total, first, second = (heights @ np.vander(_Z, 3, increasing=True)).T[:, :, None]
        return total * _Z_SPACING, first / total, np.sqrt(second / total - (first / total) ** 2)

    def _ratios(self, values: Floats, nodes: Floats, nudges: Floats) -> Floats:
        """(..., J, Q) the relative change in the density for each of the (..., P) `nudges`."""
        moved = (values + nudges[..., None, :]).reshape(-1, values.shape[1])
        table = self.log_table(moved, nodes).reshape(*nudges.shape[:-1], len(values), -1)
        return np.expm1(np.minimum(table - self.log_table(values, nodes)[0], 50))


@dataclass(frozen=True)
class Davidian(Curve):
    """The factor is a squared polynomial (Woods & Lin, 2009), here in orthonormal Hermite terms."""

    degree: int
    source = "Woods & Lin, 2009"

    @property
    def key(self) -> str:
        return f"davidian-{self.degree}"

    @property
    def title(self) -> str:
        return f"Davidian curve of degree {self.degree}"

    @property
    def shape_names(self) -> tuple[str, ...]:
        return tuple(f"hermite{power}" for power in range(1, self.degree + 1))

    def log_factor(self, shape: Floats, z: Floats) -> Floats:
        terms = self._hermite(z)[:, :, 1:] @ shape[:, :, None]
        return np.log((1 + terms[:, :, 0]) ** 2 + 1e-12)

    def starts(self, normal: Floats) -> list[Floats]:
        # A shifted or stretched normal is nearly a curve of this kind, and has a maximum near it.
        (plain,) = super().starts(normal)
        starts = [plain]
        for shift, stretch in (
            (0.5, 1),
            (-0.5, 1),
            (0, 1.3),
            (0, 0.8),
            (1, 1.2),
            (-1, 1.2),
            (1.5, 1),
            (-1.5, 1),
        ):
            root = np.exp(-(_Z**2 + ((_Z - shift) / stretch) ** 2) / 4)
            terms = root @ self._hermite(_Z)
            starts.append(plain + np.r_[0, 0, terms[1:] / terms[0] + 0.01])
        return starts

    def contains(self, other: Density) -> bool:
        return super().contains(other) or (isinstance(other, Davidian) and other.degree <= self.degree)

    def _hermite(self, z: Floats) -> Floats:
        return hermevander(z, self.degree) / np.sqrt(np.cumprod([1.0, *range(1, self.degree + 1)]))


class Ramsay(Curve):
    """The log factor is a spline with a weak prior on its coefficients (Woods & Thissen, 2006).

    It is quintic, as the kinks of a cubic one would spoil the accuracy of an equally spaced grid.
    """

    source = "Woods & Thissen, 2006"
    _KNOT_SPACING = 1.1
    _CENTRES = _KNOT_SPACING * (np.arange(6) - 2.5)

    @property
    def key(self) -> str:
        return "ramsay"

    @property
    def title(self) -> str:
        return "Ramsay curve"

    @property
    def shape_names(self) -> tuple[str, ...]:
        return tuple(f"spline{number + 1}" for number in range(len(self._CENTRES)))

    @property
    def shape_prior(self) -> Prior:
        return Normal(0.0, 3.0)

    def log_factor(self, shape: Floats, z: Floats) -> Floats:
        distance = np.abs(z[:, :, None] - self._CENTRES) / self._KNOT_SPACING
        splines = sum(
            weight * np.maximum(reach - distance, 0) ** 5 for reach, weight in ((3, 1), (2, -6), (1, 15))
        )
        return (splines @ shape[:, :, None])[:, :, 0] / 120
