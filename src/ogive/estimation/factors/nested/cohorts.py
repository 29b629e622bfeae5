"""Persons in cohorts, with each distinct pattern of answers to a specific factor's items held once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import blocks_of, from_array
from ogive.estimation.estep.indicators import Indicators
from ogive.model.factors import family_of
from ogive.model.parts import ItemSet

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Patterns:
    """A cohort's distinct answers to the items of one specific factor, or of none if `factor` is 0."""

    factor: int
    places: list[int]
    """Of those items' sets, among all the sets."""
    indicators: Indicators
    persons: Ints
    """Those in the cohort who answered any of the items."""
    chosen: Ints
    """The pattern of each of them."""


@dataclass(frozen=True, eq=False)
class Cohort:
    """Some persons of one group."""

    group: int
    rows: Ints
    weights: Floats
    patterns: list[Patterns]

    @cached_property
    def starts(self) -> Ints:
        """Where each factor's patterns start among all the cohort's, and last their number."""
        return np.cumsum([0, *(each.indicators.n_rows for each in self.patterns)])

    @cached_property
    def membership(self) -> csr_array[Any]:
        """(persons, patterns) 1 where a person gave a pattern."""
        from scipy.sparse import csr_array

        persons = np.concatenate([each.persons for each in self.patterns])
        chosen = np.concatenate(
            [each.chosen + at for each, at in zip(self.patterns, self.starts, strict=False)]
        )
        return csr_array((np.ones(len(chosen)), (persons, chosen)), (len(self.rows), self.starts[-1]))


def specific_of(each: ItemSet) -> int:
    """The specific factor of a set's items, or 0 for none."""
    return family_of(each).factors[-1]


def places_by_factor(sets: Sequence[ItemSet]) -> dict[int, list[int]]:
    places = defaultdict(list)
    for place, each in enumerate(sets):
        places[specific_of(each)].append(place)
    return places


def cohorts_of(indicators: Indicators, size: int) -> list[Cohort]:
    """Cohorts of at most `size` persons. One in which nobody answered anything is left out."""
    groups = np.zeros(indicators.n_rows, int) if indicators.groups is None else indicators.groups
    weights = np.ones(indicators.n_rows) if indicators.weights is None else indicators.weights
    cohorts = []
    for group in range(indicators.n_groups):
        members = np.flatnonzero(groups == group)
        for rows in (members[cut] for cut in blocks_of(len(members), size)):
            scores = indicators.cells.dense(rows)
            found = (
                _patterns(scores, indicators.sets, *own) for own in places_by_factor(indicators.sets).items()
            )
            if patterns := [each for each in found if each is not None]:
                cohorts.append(Cohort(group, rows, weights[rows], patterns))
    return cohorts


def _patterns(scores: Ints, sets: Sequence[ItemSet], factor: int, places: list[int]) -> Patterns | None:
    items = np.sort(np.concatenate([sets[place].items for place in places]))
    answers = scores.take(items, axis=1)
    persons = np.flatnonzero(answers.max(axis=1) >= 0)
    if not len(persons):
        return None
    answers = np.ascontiguousarray(answers[persons])
    _, firsts, chosen = np.unique(answers.view(f"V{answers[0].nbytes}")[:, 0], True, True)
    own = [replace(sets[place], items=np.searchsorted(items, sets[place].items)) for place in places]
    return Patterns(factor, places, Indicators(from_array(answers[firsts]), own), persons, chosen)
