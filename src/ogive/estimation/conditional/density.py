"""The parameters of the trait's distribution given covariates and cluster."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.densities.normal import NormalDensity
from ogive.estimation.climbing.parameters import Parameters

NO_VARIANCE = 1e-9
"""Stands in for no variance between clusters, where its derivative could not be taken."""
VARIANCE, COEFFICIENTS = 2, slice(3, None)
"""The places of the variance between clusters and of the coefficients, after the intercept and the SD."""


@dataclass(frozen=True)
class ResidualDensity(NormalDensity):
    """Each group's intercept and residual SD. The first group's row also holds what all of them share.

    It differs from person to person, so it is no table: the likelihood supplies its part of every sum.
    """

    n_covariates: int

    @property
    def shape_names(self) -> tuple[str, ...]:
        return ("cluster_variance", *(f"coefficient{place + 1}" for place in range(self.n_covariates)))

    @property
    def bounds(self) -> dict[str, tuple[float, float]]:
        return super().bounds | {"cluster_variance": (NO_VARIANCE, np.inf)}

    def log_table(self, values: Floats, nodes: Floats) -> Floats:
        return np.zeros((1, len(values), len(nodes)))

    def gradients(self, values: Floats, nodes: Floats) -> Floats:
        return np.zeros((values.shape[1], 1, len(values), len(nodes)))

    def curvature(self, values: Floats, nodes: Floats, counts: Floats) -> Floats:
        return np.zeros((*values.shape, values.shape[1]))

    def rescaled(self, values: Floats, mean: float, sd: float) -> Floats:
        moved = super().rescaled(values, mean, sd)
        moved[:, COEFFICIENTS] /= sd
        variances = moved[:, VARIANCE]
        variances[variances > NO_VARIANCE] = np.maximum(
            variances[variances > NO_VARIANCE] / sd**2, NO_VARIANCE
        )
        return moved


def structural_cells(parameters: Parameters) -> Ints:
    """The cells in use: the intercepts, the coefficients, the residual SDs and the clusters' variance."""
    cells = parameters.sections[-1].cells
    return np.concatenate([cells[:, 0], cells[0, COEFFICIENTS], cells[:, 1], cells[:1, VARIANCE]])
