"""Keeping the grid suited to the test while its parameters move."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Floats
from ogive.densities.grid import Grid
from ogive.densities.knots import Knotted
from ogive.estimation.climbing.point import Point
from ogive.estimation.estep.interpolation import allowed_error, interpolates, with_knots
from ogive.model.parts import ItemSet, Trait, resolution

if TYPE_CHECKING:
    from ogive.estimation.climbing.likelihood import Likelihood

_MARGIN = 0.9
"""A new grid is this much finer than needed, so that it outlasts small changes."""
_SPARE = 0.3
"""Likewise, new knots leave this share of the error that is allowed."""
_EDGE_DENSITY = 5e-4
"""The most persons per SD at an end node. The log-likelihood loses the posterior mass beyond the ends."""


def first_grid(likelihood: Likelihood, sets: Sequence[ItemSet], trait: Trait, *, knots: bool = False) -> Grid:
    """A grid for starting values, with `knots` if they are allowed and pay."""
    if (own := trait.density.own_grid) is not None:
        return own
    reach = math.sqrt(2 * math.log(likelihood.n_persons / _EDGE_DENSITY))
    low, high = (trait.means - reach * trait.sds).min(), (trait.means + reach * trait.sds).max()
    spacing, sharpness = resolution(
        sets, trait, np.linspace(low, high, 25), likelihood.longest, likelihood.n_persons
    )
    grid = Grid(low, high, spacing * _MARGIN)
    return _knotted(likelihood, grid, sets, sharpness) if knots else grid


def suited_grid(
    likelihood: Likelihood, point: Point, sets: Sequence[ItemSet], trait: Trait, *, knots: bool = False
) -> Grid:
    """The point's own grid if that serves `sets` and `trait` without much waste, else one that does."""
    assert isinstance(point.grid, Grid)
    if trait.density.own_grid is not None:
        return point.grid
    grid, theta, sd = point.grid, point.grid.theta, float(trait.sds.max())
    peopled = np.flatnonzero(point.counts[-1][0].sum(axis=0) * sd > _EDGE_DENSITY * grid.spacing)
    cut_low, cut_high = peopled[0] == 0, peopled[-1] == len(theta) - 1
    low = theta[peopled[0]] - sd * (1.2 if cut_low else 0.6)
    high = theta[peopled[-1]] + sd * (1.2 if cut_high else 0.6)
    spacing, sharpness = resolution(
        sets, trait, theta[:: 1 + len(theta) // 40], likelihood.longest, likelihood.n_persons
    )
    wanted = Grid(low, high, spacing * _MARGIN)
    serves = not (cut_low or cut_high) and grid.spacing <= spacing
    serves = serves and len(grid) <= max(1.6 * len(wanted), 40)
    wanted = _knotted(likelihood, wanted, sets, sharpness) if knots else wanted
    if serves and isinstance(grid, Knotted):
        serves = knots and interpolates(grid, sets, sharpness, allowed_error(likelihood.n_persons))
    wasteful = isinstance(wanted, Knotted) and len(grid.knots) > 1.3 * wanted.n_knots
    return grid if serves and not wasteful else wanted


def _knotted(likelihood: Likelihood, grid: Grid, sets: Sequence[ItemSet], sharpness: list[Floats]) -> Grid:
    error = _SPARE * allowed_error(likelihood.n_persons)
    return with_knots(grid, sets, sharpness, likelihood.usual_answers, error)
