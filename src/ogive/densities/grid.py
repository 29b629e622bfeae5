"""Equally spaced nodes, on which the trapezoid rule is exponentially accurate for smooth posteriors."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.arrays import Floats


class Nodes(ABC):
    """The points at which the latent variables are summed out."""

    @property
    @abstractmethod
    def nodes(self) -> Floats:
        """(Q, dimensions)."""

    @property
    @abstractmethod
    def log_volume(self) -> float:
        """Added to a log density, this gives a node's log weight."""

    @cached_property
    def theta(self) -> Floats:
        """(Q,) the first dimension."""
        return self.nodes[:, 0]

    @property
    def knots(self) -> Floats:
        """Where the items' tables are computed: at the nodes, unless they are interpolated."""
        return self.nodes

    @property
    def plain(self) -> Nodes:
        """The same nodes, with nothing interpolated."""
        return self

    def thinned(self, sd: float) -> slice:
        """The nodes that serve for one item or two, where the trait has this SD."""
        return slice(None)

    def spread(self, at_knots: Floats) -> Floats:
        """(Q, n) smooth curves, from their values at the knots."""
        return at_knots

    def gathered(self, at_nodes: Floats) -> Floats:
        """(knots, n) weights that give a smooth curve the same sum as these (Q, n) do."""
        return at_nodes

    def __len__(self) -> int:
        return len(self.theta)


@dataclass(frozen=True)
class Grid(Nodes):
    """The multiples of `spacing` that cover `low` to `high`."""

    low: float
    high: float
    spacing: float

    @cached_property
    def theta(self) -> Floats:
        first, last = math.floor(self.low / self.spacing), math.ceil(self.high / self.spacing)
        return np.arange(first, last + 1) * self.spacing

    @property
    def nodes(self) -> Floats:
        return self.theta[:, None]

    @property
    def log_volume(self) -> float:
        return math.log(self.spacing)


def spacing_for(precision: float, steepest: float, n_persons: float) -> float:
    """The widest spacing that keeps the log-likelihood of `n_persons` within about 0.002.

    The rule's relative error is 2 exp(-2 pi^2 / (precision h^2)) for a normal posterior, and falls as
    exp(-2 pi^2 / (a h)) with a logistic curve of slope a, whose poles lie pi / a off the real line
    (Trefethen & Weideman, 2014). The second kind differs in sign between persons, so it adds up slowly.
    """
    n_persons = max(n_persons, 100.0)
    for_width = math.sqrt(precision * math.log(n_persons * 1e3) / (2 * math.pi**2))
    for_slope = steepest * math.log(math.sqrt(n_persons) * 1e3) / (2 * math.pi**2)
    return 1 / math.hypot(for_width, for_slope)
