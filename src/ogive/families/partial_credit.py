"""The generalised partial credit model (Muraki, 1992): log(P(k) / P(k - 1)) = a * theta + d_k."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from ogive.arrays import Floats
from ogive.data.inspection.screening import THIN
from ogive.families.base import Family, Flag
from ogive.families.coordinates import Linear
from ogive.families.glossary import NUMBERED, SLOPE, Gloss
from ogive.families.odds import LinearOdds, evenly_spaced_means, lines_from_means


class PartialCredit(LinearOdds):
    """Masters's (1982) partial credit model fixes the slope. Andrich's (1978) also ties step spacings."""

    key = "gpcm"
    odds_of = "a category rather than the one below it"
    glossary: ClassVar[dict[str, Gloss]] = {
        "a": SLOPE,
        NUMBERED: Gloss(
            "step",
            "steps",
            "step, the trait level at which a score of *k* is as likely as the score below it",
            "Partial credit and rating scale items have a step, *b*, into each category but the lowest: the "
            "trait level at which that category becomes as likely as the one below it. Steps compare "
            "neighbors only, so they need not rise in order.",
            on_trait=True,
        ),
        "location": Gloss(
            "item location",
            "item locations",
            "mean of the steps",
            "An item's location is the mean of its steps, where its lowest and highest categories are "
            "equally likely. The higher it is, the harder the item.",
            on_trait=True,
        ),
    }

    @cached_property
    def design(self) -> tuple[Floats, Floats]:
        passed = np.tri(self.n_categories, self.n_categories - 1, -1)
        return passed.sum(axis=1, keepdims=True), passed

    def start(self, shares: Floats, loadings: Floats) -> Floats:
        slopes, intercepts = lines_from_means(shares, evenly_spaced_means(shares, loadings))
        return np.column_stack([slopes[:, 1] - slopes[:, 0], np.diff(intercepts)])

    def derived(self, values: Floats) -> dict[str, Floats]:
        return {"location": self.locations(values).mean(axis=1)} if self.n_categories > 2 else {}

    def within(self, other: Family) -> bool:
        return isinstance(other, LinearOdds) or super().within(other)

    def flags(self, values: Floats, tally: Floats, points: Floats | None) -> list[Flag]:
        return [
            Flag(
                np.diff(values[:, self.intercepts]).max(axis=1, initial=0) > 0,
                "disordered steps",
                "The steps are out of order for",
                "Some category of such an item is the likeliest answer at no level of the trait. The "
                "estimates hold all the same; consider merging that category with a neighbour.",
            ),
            Flag((tally.min(axis=1) < THIN) & (self.n_categories > 2), "thin category"),
        ]


def rating_scale(family: Family) -> Linear:
    """Steps as the item's mean intercept d, plus offsets t that sum to 0 and can be tied across items."""
    n_offsets = family.n_categories - 2
    matrix = np.zeros((n_offsets + 2,) * 2)
    matrix[0, 0] = matrix[1:, 1] = 1
    matrix[1:, 2:] = np.vstack([np.eye(n_offsets), -np.ones(n_offsets)])
    return Linear(family, matrix, ("a", "d", *(f"t{step + 1}" for step in range(n_offsets))))
