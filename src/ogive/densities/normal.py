"""The normal distribution of the trait."""

import math
from statistics import NormalDist

import numpy as np

from ogive.arrays import Floats
from ogive.densities.base import Density


def critical_z(level: float) -> float:
    """How many standard errors an interval of this confidence level reaches to either side."""
    return NormalDist().inv_cdf((1 + level) / 2)


Z_95 = critical_z(0.95)


class NormalDensity(Density):
    """N(mean, sd) in each group."""

    @property
    def key(self) -> str:
        return "normal"

    @property
    def title(self) -> str:
        return "normal distribution"

    def log_table(self, values: Floats, nodes: Floats) -> Floats:
        z = _standardised(values, nodes)
        return (-0.5 * z**2 - np.log(values[:, 1:] * math.sqrt(2 * math.pi)))[None]

    def gradients(self, values: Floats, nodes: Floats) -> Floats:
        z = _standardised(values, nodes)
        return (np.array([z, z**2 - 1]) / values[:, 1:])[:, None]

    def scoring(self, values: Floats, nodes: Floats, counts: Floats) -> tuple[Floats, Floats]:
        gradient = np.einsum("pkjq,kjq->jp", self.gradients(values, nodes), counts)
        return gradient, (counts[0].sum(axis=1) / values[:, 1] ** 2)[:, None, None] * np.diag([1.0, 2.0])

    def curvature(self, values: Floats, nodes: Floats, counts: Floats) -> Floats:
        z = _standardised(values, nodes)
        second = np.array([[np.ones_like(z), 2 * z], [2 * z, 3 * z**2 - 1]])
        return np.einsum("prjq,jq->jpr", second, counts[0] / values[:, 1:] ** 2)


def _standardised(values: Floats, nodes: Floats) -> Floats:
    return (nodes[:, 0] - values[:, :1]) / values[:, 1:]
