"""A grid whose item tables are computed at a few knots, and interpolated from there to its many nodes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.arrays import Floats
from ogive.densities.grid import Grid

_THINNEST = 0.1
"""The widest spacing of thinned nodes, in SDs."""


@dataclass(frozen=True)
class Knotted(Grid):
    """On a long test posteriors are narrow and need many nodes, but each item's curve is as smooth as ever.

    So is a sum of their logarithms, which the polynomial through its values at Chebyshev points recovers.
    """

    n_knots: int

    @cached_property
    def knots(self) -> Floats:
        low, high = self.theta[[0, -1]]
        return ((low + high) / 2 - (high - low) / 2 * np.cos(self._angles))[:, None]

    @cached_property
    def interpolation(self) -> Floats:
        """(Q, knots) each node's weights, by the barycentric formula (Berrut & Trefethen, 2004)."""
        gaps = self.nodes - self.knots[:, 0]
        gaps[gaps == 0] = 1e-100
        weights = np.sin(self._angles) * (-1.0) ** np.arange(self.n_knots) / gaps
        return weights / weights.sum(axis=1, keepdims=True)

    @property
    def plain(self) -> Grid:
        return Grid(self.low, self.high, self.spacing)

    def thinned(self, sd: float) -> slice:
        return slice(None, None, max(1, int(_THINNEST * sd / self.spacing)))

    def spread(self, at_knots: Floats) -> Floats:
        return self.interpolation @ at_knots

    def gathered(self, at_nodes: Floats) -> Floats:
        return self.interpolation.T @ at_nodes

    @property
    def _angles(self) -> Floats:
        return np.pi * (np.arange(self.n_knots) + 0.5) / self.n_knots
