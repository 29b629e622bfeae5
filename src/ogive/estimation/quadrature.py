"""Keeping the grid suited to the test while its parameters move."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ogive.densities.grid import Grid
from ogive.estimation.point import Point
from ogive.model.parts import ItemSet, Trait, needed_spacing

if TYPE_CHECKING:
    from ogive.estimation.likelihood import Likelihood

_MARGIN = 0.9
"""A new grid is this much finer than needed, so that it outlasts small changes."""
_EDGE_DENSITY = 5e-4
"""The most persons per SD at an end node. The log-likelihood loses the posterior mass beyond the ends."""


def first_grid(likelihood: Likelihood, sets: Sequence[ItemSet], trait: Trait) -> Grid:
    """A grid for starting values."""
    if (own := trait.density.own_grid) is not None:
        return own
    reach = math.sqrt(2 * math.log(likelihood.n_persons / _EDGE_DENSITY))
    low, high = (trait.means - reach * trait.sds).min(), (trait.means + reach * trait.sds).max()
    spacing = needed_spacing(
        sets, trait, np.linspace(low, high, 25), likelihood.longest, likelihood.n_persons
    )
    return Grid(low, high, spacing * _MARGIN)


def suited_grid(likelihood: Likelihood, point: Point, sets: Sequence[ItemSet], trait: Trait) -> Grid:
    """The point's own grid if that serves `sets` and `trait` without much waste, else one that does."""
    assert isinstance(point.grid, Grid)
    if trait.density.own_grid is not None:
        return point.grid
    grid, theta, sd = point.grid, point.grid.theta, float(trait.sds.max())
    peopled = np.flatnonzero(point.counts[-1][0].sum(axis=0) * sd > _EDGE_DENSITY * grid.spacing)
    cut_low, cut_high = peopled[0] == 0, peopled[-1] == len(theta) - 1
    low = theta[peopled[0]] - sd * (1.2 if cut_low else 0.6)
    high = theta[peopled[-1]] + sd * (1.2 if cut_high else 0.6)
    spacing = needed_spacing(
        sets, trait, theta[:: 1 + len(theta) // 40], likelihood.longest, likelihood.n_persons
    )
    wanted = Grid(low, high, spacing * _MARGIN)
    serves = not (cut_low or cut_high) and grid.spacing <= spacing
    return grid if serves and len(grid) <= max(1.6 * len(wanted), 40) else wanted
