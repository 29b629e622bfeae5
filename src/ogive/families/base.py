"""`Family`: an item response function, in the shapes of `ogive.families.term`."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from ogive.arrays import Bools, Floats
from ogive.families.glossary import LOCATION, NUMBERED, SLOPE, Gloss
from ogive.families.priors import Prior
from ogive.families.term import Term

LOGGED = "log_"
"""The prefix of a positive extra, which is estimated as its logarithm and reported as itself."""


class Flag(NamedTuple):
    """A status for some items, and the two halves of a note that names them."""

    rows: Bools
    status: str
    what: str = ""
    advice: str = ""


@dataclass(frozen=True)
class Family(Term):
    """Items with a slope a (or several), then K - 1 intercepts d, then any `extras`.

    Each intercept is estimated as it stands and reported as the location b = -d / a.
    """

    n_categories: int = 2

    key: ClassVar[str]
    """The family's name in a model file."""
    extras: ClassVar[tuple[str, ...]] = ()
    implied: ClassVar[dict[str, float]] = {}
    """Parameters of richer families that this one holds constant, which makes it nested in them."""
    binary: ClassVar[bool] = False
    ordered: ClassVar[bool] = True
    """Whether the categories have an order, and so the item a direction and locations b."""
    logistic: ClassVar[bool] = True
    """Whether, with two categories and any extras at their `implied` values, it is the 2PL."""
    glossary: ClassVar[dict[str, Gloss]] = {"a": SLOPE, "b": LOCATION, NUMBERED: LOCATION}
    """A report's words for the reported and derived parameters."""
    odds_of: ClassVar[str] = ""
    """The outcome, if there is one, whose log odds rise by a for each unit of the trait."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.labels("d", tuple(range(self.n_categories)))

    def labels(self, letter: str, scores: tuple[int, ...]) -> tuple[str, ...]:
        """Parameter names, with "d" for intercepts or "b" for locations, of an item with these K `scores`.

        A threshold is numbered by the score that it leads into, so a skipped category leaves a gap.
        """
        thresholds = [letter] if self.binary else [f"{letter}{score}" for score in scores[1:]]
        extras = [name.removeprefix(LOGGED) for name in self.extras] if letter == "b" else self.extras
        return ("a", *thresholds, *extras)

    def cell_labels(self, scores: tuple[int, ...]) -> tuple[str, ...]:
        return self.labels("d", scores)

    @property
    def n_slopes(self) -> int:
        return 1

    @cached_property
    def intercepts(self) -> slice:
        """Where the intercepts, or the locations, stand among the P parameters."""
        return slice(self.n_slopes, self.n_slopes + self.n_categories - 1)

    @abstractmethod
    def start(self, shares: Floats, loadings: Floats) -> Floats:
        """(J, P) starting values from (J, K) category shares and (J,) correlations with the trait."""

    def start_from_means(self, shares: Floats, means: Floats) -> Floats:
        """As `start`, from the (J, K) mean trait in each category."""
        return self.start(shares, correlation_with_scores(shares, means))

    @abstractmethod
    def trait_derivatives(self, values: Floats, theta: Floats) -> tuple[Floats, Floats]:
        """First and second derivatives of the log probabilities in the trait, each (K, J, len(theta))."""

    def weak_priors(self, n_options: int | None) -> dict[str, Prior]:
        """Default priors for the parameters that data say little about."""
        return {}

    def simpler(self) -> Family | None:
        """The family that this one becomes when its last parameter takes that family's `implied` value."""
        return None

    def within(self, other: Family) -> bool:
        """Whether `other` has every curve of this family, extras aside."""
        return type(self) is type(other) or (self.n_categories == 2 and self.logistic and other.logistic)

    def flags(self, values: Floats, tally: Floats, points: Floats | None) -> list[Flag]:
        """What users should know of the estimates, given (J, K) answers and, under a key, points."""
        return []

    def derived(self, values: Floats) -> dict[str, Floats]:
        """(J,) functions of the parameters that are reported beside them."""
        return {}

    def locations(self, values: Floats) -> Floats:
        """(J, K - 1) the places on the trait at which each item divides its categories."""
        return self.to_reported(values)[:, self.intercepts]

    def bends(self, values: Floats) -> tuple[Floats, Floats]:
        """(J, n) slopes and intercepts of logistic curves that bend where and as sharply as the items."""
        return np.repeat(values[:, :1], self.n_categories - 1, axis=1), values[:, self.intercepts]

    def sharpness(self, values: Floats, information: Floats) -> Floats:
        """(J,) the logistic slope that needs as fine a grid, given the items' (J, Q) information over it."""
        return np.abs(self.slopes(values))

    def slopes(self, values: Floats) -> Floats:
        """(J,) how steeply, and in which direction, each item follows the trait."""
        return values[:, 0]

    def make_room(self, start: Floats, fixed: Floats) -> None:
        """Move the extras in (J, P) `start` to where they are valid beside the `fixed` ones, NaN if free."""
        return

    def steepness(self, values: Floats) -> Floats:
        """(J,) the size of slope by which an item is judged to have run away."""
        return np.abs(self.slopes(values))

    def probabilities(self, values: Floats, nodes: Floats) -> Floats:
        """(K, J, Q) the chance of each category."""
        return np.exp(self.log_table(values, nodes))

    def information(self, values: Floats, theta: Floats) -> Floats:
        """(J, len(theta)) Fisher information about the trait."""
        first, _ = self.trait_derivatives(values, theta)
        return (self.probabilities(values, theta[:, None]) * first**2).sum(axis=0)

    def rescaled(self, values: Floats, mean: float, sd: float) -> Floats:
        moved = values.copy()
        moved[:, self.intercepts] += values[:, : self.n_slopes] * mean
        moved[:, : self.n_slopes] *= sd
        return moved

    def to_reported(self, values: Floats) -> Floats:
        """(J, P) with locations in place of intercepts. A slope of zero has an infinite location."""
        reported = values.copy()
        with np.errstate(divide="ignore", invalid="ignore"):
            reported[:, self.intercepts] /= -values[:, :1]
        reported[:, self._logged] = np.exp(values[:, self._logged])
        return reported

    def from_reported(self, reported: Floats) -> Floats:
        """The inverse of `to_reported`."""
        values = reported.copy()
        values[:, self.intercepts] *= -reported[:, :1]
        values[:, self._logged] = np.log(reported[:, self._logged])
        return values

    def reported_jacobian(self, values: Floats) -> Floats:
        jacobian = self.plain_jacobian(values)
        jacobian[:, self._logged, self._logged] = np.exp(values[:, self._logged])
        with np.errstate(divide="ignore", invalid="ignore"):
            for place in range(1, self.n_categories):
                jacobian[:, place, 0] = values[:, place] / values[:, 0] ** 2
                jacobian[:, place, place] = -1 / values[:, 0]
        return jacobian

    def logits(self, values: Floats, nodes: Floats) -> Floats:
        """(K - 1, J, Q) the lines a * theta + d."""
        return values[:, :1] * nodes[:, 0] + values[:, self.intercepts].T[:, :, None]

    @cached_property
    def _logged(self) -> list[int]:
        return [place for place, name in enumerate(self.names) if name.startswith(LOGGED)]


def correlation_with_scores(shares: Floats, means: Floats) -> Floats:
    """(J,) each item's loading, from its categories' (J, K) shares and mean traits."""
    scores = np.arange(shares.shape[1]) - shares @ np.arange(shares.shape[1])[:, None]
    loadings = (shares * scores * means).sum(axis=1) / np.sqrt((shares * scores**2).sum(axis=1))
    return np.clip(loadings, -0.95, 0.95)


def logistic(logits: Floats) -> tuple[Floats, Floats]:
    """The logistic function and its complement, each at full relative precision and never zero."""
    odds = np.maximum(logits, -250.0)
    np.exp(np.minimum(odds, 250.0, out=odds), out=odds)
    below = odds + 1
    np.divide(1, below, out=below)
    return np.multiply(odds, below, out=odds), below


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
