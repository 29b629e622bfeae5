"""The nominal response model (Bock, 1972): log(P(k) / P(0)) = a_k * theta + d_k."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from ogive.arrays import Floats
from ogive.families.base import Family, Flag
from ogive.families.coordinates import Linear
from ogive.families.glossary import Gloss
from ogive.families.odds import LinearOdds, evenly_spaced_means, lines_from_means

_NEIGHBOURS = 5
"""Whether an item has run away is judged by the range of so many neighbouring slopes."""


class Nominal(LinearOdds):
    """Each option has a slope of its own, so no order is assumed, and the item has no location."""

    key = "nominal"
    ordered = False
    glossary: ClassVar[dict[str, Gloss]] = {
        "a": Gloss(
            "spread of the option slopes",
            "spreads of the option slopes",
            "highest less lowest of the options' slopes",
            "A nominal item has no single difficulty. Each option has a slope, which says how its appeal "
            "changes along the trait, and an intercept, which says how popular it is at a trait level of 0. "
            "The item's *a* is the spread from its lowest slope to its highest.",
        )
    }

    @property
    def n_slopes(self) -> int:
        return self.n_categories - 1

    @cached_property
    def design(self) -> tuple[Floats, Floats]:
        against_lowest = np.eye(self.n_categories)[:, 1:]
        return against_lowest, against_lowest

    def labels(self, letter: str, scores: tuple[int, ...]) -> tuple[str, ...]:
        return tuple(f"{kind}{score}" for kind in "ad" for score in scores[1:])

    def start(self, shares: Floats, loadings: Floats) -> Floats:
        return self.start_from_means(shares, evenly_spaced_means(shares, loadings))

    def start_from_means(self, shares: Floats, means: Floats) -> Floats:
        return np.hstack([each[:, 1:] - each[:, :1] for each in lines_from_means(shares, means)])

    def slopes(self, values: Floats) -> Floats:
        return np.ptp(self.lines(values)[0], axis=0)

    def steepness(self, values: Floats) -> Floats:
        # The whole range grows with the number of options, though no curve gets any steeper.
        slopes = np.sort(self.lines(values)[0], axis=0)
        reach = min(_NEIGHBOURS, self.n_categories) - 1
        return np.asarray((slopes[reach:] - slopes[:-reach]).max(axis=0))

    def locations(self, values: Floats) -> Floats:
        slopes, intercepts = (each.T for each in self.lines(values))
        order = slopes.argsort(axis=1)
        rises, gains = (np.diff(np.take_along_axis(each, order, axis=1)) for each in (slopes, intercepts))
        with np.errstate(divide="ignore", invalid="ignore"):
            return -gains / rises

    def derived(self, values: Floats) -> dict[str, Floats]:
        return {"a": self.slopes(values)}

    def flags(self, values: Floats, tally: Floats, points: Floats | None) -> list[Flag]:
        if points is None:
            return []
        slopes = self.lines(values)[0].T
        key = np.where(points > 0, slopes, -np.inf).argmax(axis=1)[:, None]
        lead = slopes - np.take_along_axis(slopes, key, axis=1)
        # A rare distractor's slope is mostly noise, so it must lead by several complete-data errors.
        noise = np.sqrt(1 / tally + 1 / np.take_along_axis(tally, key, axis=1))
        return [
            Flag(
                np.asarray((lead > 3 * noise).any(axis=1) & points.any(axis=1)),
                "a distractor rises faster than the key",
                "Abler persons prefer a distractor to the key for",
                "Check the key and the wording of such an item.",
            )
        ]

    def to_reported(self, values: Floats) -> Floats:
        return values.copy()

    def from_reported(self, reported: Floats) -> Floats:
        return reported.copy()

    def reported_jacobian(self, values: Floats) -> Floats:
        return self.plain_jacobian(values)


def option_contrasts(family: Family) -> Linear:
    """Slopes and intercepts as Helmert contrasts, on which equal priors treat all options alike."""
    size = family.n_categories
    steps = np.arange(1, size)
    helmert = (np.eye(size)[:, 1:] * steps - np.tri(size - 1, size).T) / np.sqrt(2 * steps * (steps + 1))
    return Linear(family, np.kron(np.eye(2), helmert[1:] - helmert[0]), family.names)
