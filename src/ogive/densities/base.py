"""`Density`: the trait's distribution as one more term of the likelihood, with a row for each group."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from ogive.arrays import Floats
from ogive.densities.grid import Grid
from ogive.families.priors import Prior
from ogive.families.term import Term

SMALLEST_SD = 1e-3
"""Stands in for an SD of zero, which no grid can hold."""


@dataclass(frozen=True)
class Density(Term):
    """A term with one category, whose `log_table` (1, groups, Q) is the log density at the nodes.

    Its first two parameters are the mean and the SD, whatever its shape. Fixing them in one group is what
    fixes the scale.
    """

    factors: tuple[str, ...] = field(default=(), kw_only=True)
    """The names of the latent variables, where there are several."""

    source: ClassVar[str] = ""
    """The in-text citation of a method that estimates the shape."""

    @property
    @abstractmethod
    def key(self) -> str:
        """What users and model files call it."""

    @property
    @abstractmethod
    def title(self) -> str:
        """What prose calls it."""

    @property
    def shape_names(self) -> tuple[str, ...]:
        """The parameters after the mean and the SD. The normal distribution has none."""
        return ()

    @property
    def names(self) -> tuple[str, ...]:
        return ("mean", "sd", *self.shape_names)

    @property
    def mean_places(self) -> slice:
        """Where each factor's mean stands among the parameters."""
        return slice(0, 2 * len(self.factors) or 2, 2)

    @property
    def sd_places(self) -> slice:
        return slice(1, 2 * len(self.factors) or 2, 2)

    @property
    def standard(self) -> Floats:
        """(P,) the values of the standard normal."""
        values = np.zeros(len(self.names))
        values[self.sd_places] = 1
        return values

    @property
    def bounds(self) -> dict[str, tuple[float, float]]:
        return {"sd": (SMALLEST_SD, np.inf)}

    @property
    def shape_df(self) -> int:
        """How many more parameters than a normal distribution it has, in effect."""
        return len(self.shape_names)

    @property
    def shape_prior(self) -> Prior | None:
        """A prior for each parameter of the shape, if the method includes one."""
        return None

    @property
    def own_grid(self) -> Grid | None:
        """The nodes that are part of the model, for a distribution that lives on nodes."""
        return None

    def starts(self, normal: Floats) -> list[Floats]:
        """(groups, P) values to climb from, given (groups, 2) means and SDs. The first is that normal."""
        return [np.pad(normal, ((0, 0), (0, len(self.shape_names))))]

    def reported(self, values: Floats) -> Floats:
        """The (groups, P) values as tables show them."""
        return values

    def precision(self, values: Floats) -> float:
        """One over the squared width of the narrowest feature, which a grid must resolve."""
        return float(values[:, 1].min() ** -2.0)

    def draw(self, values: Floats, n: int, random: np.random.Generator) -> Floats:
        """(n, factors) random draws under one group's values. Only densities of several factors need it."""
        raise NotImplementedError

    def contains(self, other: Density) -> bool:
        """Whether `other` is a special case of this one."""
        return other == self or not other.shape_names

    def rescaled(self, values: Floats, mean: float, sd: float) -> Floats:
        moved = values.copy()
        moved[:, 0] -= mean
        moved[:, :2] /= sd
        return moved
