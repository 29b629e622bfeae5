"""Where on the trait a form must be precise, and how its precision there is summed up."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Floats
from ogive.display.text import listing
from ogive.errors import ModelError
from ogive.model import curves
from ogive.model.model import Model

_MOST_POINTS = 201
_LEAST_SHARE = 1e-6


@dataclass(frozen=True, eq=False)
class Goal:
    """Information here is per SD of the trait, so that the population itself is worth 1."""

    theta: Floats
    shares: Floats | None
    """(Q,) the population at `theta`; None where the weakest point counts."""
    sd: float
    where: str
    """A phrase, such as "at theta 0.5"."""
    is_range: bool = False

    def information(self, model: Model) -> Floats:
        """(items, Q)"""
        return model.item_information(self.theta).T * self.sd**2

    def precision(self, information: Floats) -> Floats:
        """From (..., Q) test information: the least, or one over the population's mean error variance."""
        if self.shares is None:
            return information.min(axis=-1)
        return 1 / ((1 / (1 + information)) @ self.shares)

    def error(self, precision: float) -> float:
        """The standard error, on the model's scale, that a precision amounts to."""
        return self.sd / math.sqrt(precision) if precision > 0 else math.inf

    @property
    def measure(self) -> str:
        kind = "typical " if self.shares is not None else "largest " * (len(self.theta) > 1)
        return f"{kind}standard error {self.where}"


def goal_for(model: Model, theta: object, steepest: float) -> Goal:
    """None is the population, a tuple of two is a range, and other numbers are points."""
    sd = model.reference_sd
    if theta is None:
        nodes, shares = curves.population(model.trait, steepest / 5)
        kept = shares[0] > _LEAST_SHARE
        return Goal(nodes[kept], shares[0, kept] / shares[0, kept].sum(), sd, "in the population")
    try:
        points = np.asarray(theta, dtype=float).ravel()
    except (TypeError, ValueError):
        points = np.array([np.nan])
    if not 0 < len(points) <= _MOST_POINTS or not np.isfinite(points).all():
        given = f"{len(points):,} numbers" if len(points) > _MOST_POINTS else repr(theta)
        raise ModelError(
            f"theta is {given}. Give a number, a range such as (-1, 2), a list of up to {_MOST_POINTS} "
            "points, or None for the population."
        )
    points, is_range = np.unique(points), isinstance(theta, tuple) and len(points) == 2
    if not is_range or len(points) == 1:
        return Goal(points, None, sd, f"at theta {listing(f'{point:g}' for point in points)}")
    low, high = points
    steps = math.ceil(min((high - low) * max(10 / sd, 2.5 * steepest), _MOST_POINTS - 1))
    return Goal(np.linspace(low, high, steps + 1), None, sd, f"from theta {low:g} to {high:g}", is_range=True)
