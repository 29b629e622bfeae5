"""The distribution of skills that are either mastered or not: a free probability for every pattern."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.densities.base import Density
from ogive.densities.grid import Nodes
from ogive.errors import DataError
from ogive.families.dina import code, decoded, mastered

MOST_SKILLS = 10
LEAST = 1e-13
"""Stands in for a probability of zero, whose derivative must still show if it should rise."""


@dataclass(frozen=True)
class Patterns(Density):
    """A probability for each class of patterns, which its members share equally. There is no mean or SD.

    The probabilities are not divided by their total. A factor exp(1 - total) for each person makes them add
    up to 1 at the maximum (Baker, 1994), so each is a plain parameter with a bound at zero.
    """

    classes: tuple[int, ...] = ()
    """The class of each of the `nodes`."""

    key = "skill patterns"
    title = "distribution of skill patterns"

    @classmethod
    def told_apart(cls, skills: tuple[str, ...], needs: Bools) -> Patterns:
        """Patterns are in one class if they master the same items of the (items, skills) Q-matrix."""
        rows, patterns = code(needs), np.arange(2 ** len(skills))
        useful = np.bitwise_or.reduce(rows[:, None] * mastered(rows, patterns), axis=0)
        return cls(tuple(np.unique(useful, return_inverse=True)[1].tolist()), factors=skills)

    @classmethod
    def named(cls, skills: tuple[str, ...], names: Iterable[str]) -> Patterns:
        """The density that has these `names`."""
        if len(skills) > MOST_SKILLS:
            raise DataError(f"The trait has {len(skills)} skills, and may have {MOST_SKILLS}")
        members = sorted((label, place) for place, name in enumerate(names) for label in name.split())
        density = cls(tuple(place for _, place in members), factors=skills)
        if [label for label, _ in members] != density.labels or not density.sizes.all():
            raise DataError(f"The trait needs each pattern of skills once, from {density.labels[0]} up")
        return density

    @cached_property
    def nodes(self) -> Floats:
        """(patterns, skills) 0s and 1s, counting up in binary."""
        return decoded(np.arange(2 ** len(self.factors)), len(self.factors)).astype(float)

    @cached_property
    def labels(self) -> list[str]:
        """Each pattern as text, such as "101"."""
        return [f"{pattern:0{len(self.factors)}b}" for pattern in range(2 ** len(self.factors))]

    @cached_property
    def class_of(self) -> Ints:
        return np.array(self.classes)

    @cached_property
    def sizes(self) -> Ints:
        """(classes,) how many patterns each has."""
        return np.bincount(self.class_of)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Each class is named by its patterns."""
        members: list[list[str]] = [[] for _ in self.sizes]
        for label, each in zip(self.labels, self.classes, strict=True):
            members[each].append(label)
        return tuple(map(" ".join, members))

    @cached_property
    def bounds(self) -> dict[str, tuple[float, float]]:
        return dict.fromkeys(self.names, (0.0, np.inf))

    @cached_property
    def mastery(self) -> Floats:
        """(classes, skills) the share of each class's patterns that have each skill."""
        totals = [np.bincount(self.class_of, has) for has in self.nodes.T]
        return np.column_stack(totals) / self.sizes[:, None]

    def probabilities(self, values: Floats) -> Floats:
        """(..., patterns) from (..., classes) values."""
        return (values / values.sum(axis=-1, keepdims=True) / self.sizes)[..., self.class_of]

    def contains(self, other: Density) -> bool:
        return other == self

    def draw(self, values: Floats, n: int, random: np.random.Generator) -> Floats:
        return random.choice(self.nodes, n, p=self.probabilities(values))

    def log_chances(self, values: Floats) -> Floats:
        """(groups, classes) of any one pattern in each class."""
        return np.log((values + LEAST) / self.sizes) + (1 - values.sum(axis=1, keepdims=True))

    def log_table(self, values: Floats, nodes: Floats) -> Floats:
        return self.log_chances(values)[None, :, self.class_of[code(nodes)]]

    def gradients(self, values: Floats, nodes: Floats) -> Floats:
        own = self.class_of[code(nodes)] == np.arange(len(self.sizes))[:, None, None]
        return (own / (values.T[:, :, None] + LEAST) - 1)[:, None]


@dataclass(frozen=True, eq=False)
class Classes(Nodes):
    """One pattern for each class, which stands for them all."""

    density: Patterns

    @cached_property
    def nodes(self) -> Floats:
        return np.floor(self.density.mastery)

    @cached_property
    def log_volume(self) -> Floats:  # type: ignore[override]
        return np.log(self.density.sizes)
