"""The numbers of a model: its calibrated items, and the distribution of its trait."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.labels import position_of, shown
from ogive.data.responses import Label
from ogive.densities.base import Density
from ogive.densities.grid import spacing_for
from ogive.densities.normal import NormalDensity
from ogive.display.text import listing
from ogive.errors import ModelError
from ogive.families.base import Family

EVERYONE = "all"
"""The label of the one group of data that have no groups."""


@dataclass(frozen=True, eq=False)
class ItemSet:
    """J items that share a family and a number of categories K, and so are computed together."""

    family: Family
    items: Ints
    """(J,) ascending positions among all the model's items."""
    scores: Ints
    """(J, K) the score that each category stands for. A category that nobody chose is left out."""
    values: Floats
    """(J, P) in slope-intercept form."""
    keyed: Ints | None = None
    """(J, K) each category's points, where the categories are options under a key."""

    def __post_init__(self) -> None:
        self.values.flags.writeable = False

    @property
    def points(self) -> Ints:
        """(J, K) what each category adds to the total score."""
        return self.scores if self.keyed is None else self.keyed

    @property
    def unscored(self) -> bool:
        """Whether the categories are options with no order and no key, so that their points mean nothing."""
        return not self.family.ordered and self.keyed is None

    @property
    def option_slopes(self) -> Floats:
        """(J, K) how fast each category's log odds against the lowest rise with the trait, at 0."""
        first = self.family.trait_derivatives(self.values, np.zeros(1))[0][:, :, 0]
        return (first - first[0]).T

    def labels(self, letter: str) -> list[tuple[str, ...]]:
        """Each item's parameter names, with "d" for intercepts or "b" for locations."""
        rows = list(map(tuple, self.scores.tolist()))
        named = {scores: self.family.labels(letter, scores) for scores in set(rows)}
        return [named[scores] for scores in rows]

    def take(self, rows: Ints) -> ItemSet:
        keyed = None if self.keyed is None else self.keyed[rows]
        return ItemSet(self.family, self.items[rows], self.scores[rows], self.values[rows], keyed)


@dataclass(frozen=True, eq=False)
class Trait:
    """The trait's distribution in each group."""

    density: Density
    values: Floats
    """(groups, P), starting with the mean and the SD."""
    groups: tuple[Label, ...] = (EVERYONE,)
    reference: int = 0
    """The group that fixes the scale."""

    def __post_init__(self) -> None:
        self.values.flags.writeable = False

    @classmethod
    def normal(cls, mean: float = 0.0, sd: float = 1.0) -> Trait:
        return cls(NormalDensity(), np.array([[mean, sd]], dtype=float))

    @property
    def means(self) -> Floats:
        return self.values[:, 0]

    @property
    def sds(self) -> Floats:
        return self.values[:, 1]

    def position(self, label: Label | None) -> int:
        """The row of a group, or of the reference group for None."""
        row = self.reference if label is None else position_of(label, self.groups)
        if row is None:
            known = f"The groups are {listing(map(shown, self.groups))}"
            none = "There are no groups: name their column with `group` when fitting"
            raise ModelError(f"The group {shown(label)} is not known. {known if self.groups[1:] else none}.")
        return row

    def in_group(self, label: Label | None = None) -> Trait:
        """One group's distribution alone."""
        row = self.position(label)
        return replace(self, values=self.values[[row]], groups=(self.groups[row],), reference=0)


def resolution(
    sets: Sequence[ItemSet], trait: Trait, theta: Floats, longest: int, n_persons: float
) -> tuple[float, list[Floats]]:
    """The spacing of nodes that suits the narrowest posterior near `theta` and the steepest item.

    Also the (J,) sharpness of each set's items. `longest` is the most items that any one person answered.
    """
    by_set = [each.family.information(each.values, theta) for each in sets]
    information = np.concatenate(by_set)
    if 0 < longest < len(information):
        information = np.partition(information, -longest, axis=0)[-longest:]
    precision = information.sum(axis=0).max() + trait.density.precision(trait.values)
    sharpness = [each.family.sharpness(each.values, own) for each, own in zip(sets, by_set, strict=True)]
    return spacing_for(float(precision), float(max(each.max() for each in sharpness)), n_persons), sharpness
