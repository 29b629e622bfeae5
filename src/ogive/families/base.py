"""`Family`: an item response function, in the shapes of `ogive.families.term`."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ogive.arrays import Floats
from ogive.families.priors import Prior
from ogive.families.term import Term


@dataclass(frozen=True)
class Family(Term):
    """Items with a slope a, then K - 1 intercepts d, then any `extras`.

    Each intercept is estimated as it stands and reported as the location b = -d / a.
    """

    n_categories: int = 2

    key: ClassVar[str]
    """The family's name in a model file."""
    extras: ClassVar[tuple[str, ...]] = ()
    implied: ClassVar[dict[str, float]] = {}
    """Parameters of richer families that this one holds constant, which makes it nested in them."""
    binary: ClassVar[bool] = False

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.labels("d", tuple(range(self.n_categories)))

    def labels(self, letter: str, scores: tuple[int, ...]) -> tuple[str, ...]:
        """Parameter names, with "d" for intercepts or "b" for locations, of an item with these K `scores`.

        A threshold is numbered by the score that it leads into, so a skipped category leaves a gap.
        """
        thresholds = [letter] if self.binary else [f"{letter}{score}" for score in scores[1:]]
        return ("a", *thresholds, *self.extras)

    @property
    def intercepts(self) -> slice:
        """Where the intercepts, or the locations, stand among the P parameters."""
        return slice(1, self.n_categories)

    @abstractmethod
    def start(self, shares: Floats, loadings: Floats) -> Floats:
        """(J, P) starting values from (J, K) category shares and (J,) correlations with the trait."""

    @abstractmethod
    def trait_derivatives(self, values: Floats, theta: Floats) -> tuple[Floats, Floats]:
        """First and second derivatives of the log probabilities in the trait, each (K, J, len(theta))."""

    def weak_priors(self, n_options: int | None) -> dict[str, Prior]:
        """Default priors for the parameters that data say little about."""
        return {}

    def simpler(self) -> Family | None:
        """The family that this one becomes when its last parameter takes that family's `implied` value."""
        return None

    def slopes(self, values: Floats) -> Floats:
        """(J,) how steeply, and in which direction, each item follows the trait."""
        return values[:, 0]

    def information(self, values: Floats, theta: Floats) -> Floats:
        """(J, len(theta)) Fisher information about the trait."""
        first, _ = self.trait_derivatives(values, theta)
        return (np.exp(self.log_table(values, theta[:, None])) * first**2).sum(axis=0)

    def rescaled(self, values: Floats, mean: float, sd: float) -> Floats:
        moved = values.copy()
        moved[:, self.intercepts] += values[:, :1] * mean
        moved[:, 0] *= sd
        return moved

    def to_reported(self, values: Floats) -> Floats:
        """(J, P) with locations in place of intercepts. A slope of zero has an infinite location."""
        reported = values.copy()
        with np.errstate(divide="ignore", invalid="ignore"):
            reported[:, self.intercepts] /= -values[:, :1]
        return reported

    def from_reported(self, reported: Floats) -> Floats:
        """The inverse of `to_reported`."""
        values = reported.copy()
        values[:, self.intercepts] *= -reported[:, :1]
        return values

    def reported_jacobian(self, values: Floats) -> Floats:
        """(J, P, P) derivatives of `to_reported` (rows) in the values (columns), for the delta method."""
        jacobian = np.tile(np.eye(values.shape[1]), (len(values), 1, 1))
        with np.errstate(divide="ignore", invalid="ignore"):
            for place in range(1, self.n_categories):
                jacobian[:, place, 0] = values[:, place] / values[:, 0] ** 2
                jacobian[:, place, place] = -1 / values[:, 0]
        return jacobian

    def logits(self, values: Floats, nodes: Floats) -> Floats:
        """(K - 1, J, Q) the lines a * theta + d."""
        return values[:, :1] * nodes[:, 0] + values[:, self.intercepts].T[:, :, None]


def logistic(logits: Floats) -> tuple[Floats, Floats]:
    """The logistic function and its complement, each at full relative precision and never zero."""
    odds = np.exp(np.minimum(np.maximum(logits, -250.0), 250.0))
    below = 1 / (1 + odds)
    return odds * below, below


def cumulative_start(shares: Floats, loadings: Floats) -> Floats:
    """(J, K) slopes and intercepts of cumulative logistic curves with about these shares and loadings.

    By Stein's lemma cov(score, trait) = a * sum(E[P (1 - P)]) over the curves, and a logistic curve
    averaged over a standard normal trait is nearly logistic, flattened by sqrt(1 + 0.346 a^2).
    """
    above = np.cumsum(shares[:, :0:-1], axis=1)[:, ::-1]
    variance = above @ np.arange(1, 2 * above.shape[1], 2) - above.sum(axis=1) ** 2
    spread = (above * (1 - above)).sum(axis=1)
    explained = np.minimum(loadings**2 * (1 + 0.2 * loadings**2), 0.75)
    slopes = loadings * np.sqrt(variance) / (spread * (1 - explained) ** (1 / above.shape[1] ** 0.4))
    slopes = (3 * np.tanh(slopes / 3))[:, None]
    return np.hstack([slopes, np.log(above / (1 - above)) * np.sqrt(1 + 0.346 * slopes**2)])
