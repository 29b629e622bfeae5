"""The empirical histogram (Bock & Aitkin, 1981; Woods, 2007): a free weight on each of some fixed nodes."""

import numpy as np

from ogive.arrays import Floats
from ogive.densities.base import Density
from ogive.densities.grid import Grid

_GRID = Grid(-8.0, 8.0, 0.1)
_STIFFNESS = 10.0
_LEAST = 1e-14


class Histogram(Density):
    """Each weight is the square of a parameter, so that a weight of zero is an ordinary maximum.

    The weights must add up to 1 and have the density's mean and SD. A penalty per person holds them to
    that. It all but vanishes at the maximum, as the items can follow any change of scale.
    """

    source = "Bock & Aitkin, 1981"

    @property
    def key(self) -> str:
        return "histogram"

    @property
    def title(self) -> str:
        return "empirical histogram"

    @property
    def shape_names(self) -> tuple[str, ...]:
        return tuple(f"root{number + 1}" for number in range(len(_GRID)))

    @property
    def shape_df(self) -> int:
        return len(_GRID) - 3

    @property
    def own_grid(self) -> Grid:
        return _GRID

    def starts(self, normal: Floats) -> list[Floats]:
        z = (_GRID.theta - normal[:, :1]) / np.maximum(normal[:, 1:], _GRID.spacing)
        # A weight that starts at zero would stay there.
        weights = np.exp(-(z**2) / 2) + 1e-6
        return [np.hstack([normal, np.sqrt(weights / weights.sum(axis=1, keepdims=True))])]

    def log_table(self, values: Floats, nodes: Floats) -> Floats:
        """Between its own nodes the density is a straight line."""
        weights = values[:, 2:] ** 2 + _LEAST
        heights = np.array(
            [np.interp(nodes[:, 0], _GRID.theta, row, 1e-300, 1e-300) for row in weights]
        ).reshape(-1, len(nodes))
        penalty = _STIFFNESS / 2 * (_departures(values)[0] ** 2).sum(axis=1, keepdims=True)
        return (np.log(heights / (weights.sum(axis=1, keepdims=True) * _GRID.spacing)) - penalty)[None]

    def gradients(self, values: Floats, nodes: Floats) -> Floats:
        """On its own nodes, as are the other derivatives."""
        roots, (departures, slopes) = values[:, 2:], _departures(values)
        shared = -_STIFFNESS * np.einsum("jm,jmp->jp", departures, slopes)
        shared[:, 2:] -= 2 * roots / (roots**2).sum(axis=1, keepdims=True)
        gradients = np.repeat(shared.T[:, None, :, None], len(_GRID), axis=3)
        node = np.arange(len(_GRID))
        gradients[node + 2, 0, :, node] += (2 * roots / (roots**2 + _LEAST)).T
        return gradients

    def scoring(self, values: Floats, nodes: Floats, counts: Floats) -> tuple[Floats, Floats]:
        slopes, sizes = _departures(values)[1], counts[0].sum(axis=1)[:, None, None]
        information = _STIFFNESS * slopes.mT @ slopes + np.diag([0.0, 0.0, *[4.0] * len(_GRID)])
        return np.einsum("pkjq,kjq->jp", self.gradients(values, nodes), counts), sizes * information

    def curvature(self, values: Floats, nodes: Floats, counts: Floats) -> Floats:
        # Terms that are multiples of the departures are left out, as those vanish at the maximum.
        roots, slopes, sizes = values[:, 2:], _departures(values)[1], counts[0].sum(axis=1, keepdims=True)
        weights, total = roots**2 + _LEAST, (roots**2).sum(axis=1, keepdims=True)
        curvature = _STIFFNESS * sizes[:, :, None] * slopes.mT @ slopes
        own = counts[0] * (4 * roots**2 / weights - 2) / weights + 2 * sizes / total
        curvature[:, 2:, 2:] += own[:, None] * np.eye(len(_GRID))
        curvature[:, 2:, 2:] -= 4 * (sizes / total**2 * roots)[:, None] * roots[:, :, None]
        return curvature


def _departures(values: Floats) -> tuple[Floats, Floats]:
    """(J, 3) how far the total and standardised moments are from 1, 0 and 1, and its (J, 3, P) slopes."""
    mean, sd, roots = values[:, :1], values[:, 1:2], values[:, 2:]
    z = (_GRID.theta - mean) / sd
    powers = z[:, None] ** np.arange(3)[:, None]
    moments = np.einsum("jmq,jq->jm", powers, roots**2)
    slopes = np.empty((len(values), 3, values.shape[1]))
    slopes[:, :, 0] = -np.arange(3) * np.roll(moments, 1, axis=1) / sd
    slopes[:, :, 1] = -np.arange(3) * moments / sd
    slopes[:, :, 2:] = 2 * powers * roots[:, None]
    return moments - [1, 0, 1], slopes
