"""Posteriors on each person's own nodes, from tables of every item's curves along its line a . theta.

Looking up an answer in such a table costs the same whatever its family and its number of categories.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import blocks_of
from ogive.densities.grid import Nodes
from ogive.estimation.estep.passes import normalise
from ogive.estimation.factors.adaptive.answers import Persons
from ogive.estimation.factors.adaptive.modes import Surface
from ogive.estimation.factors.adaptive.rule import Rule, rotations, rule_of, uniform
from ogive.model.factors import family_of

_REACH = 8.0
"""A table covers this many SDs either way in every group. Its log probabilities go on straight beyond."""
_CACHED = 40_000
_PILOT_NODES = 64
_TRUST = 0.3
"""The weight of the curvature at the mode, beside that of the covariance on the pilot's nodes."""
_WIDENING = 0.15
"""Nodes are spread by up to this much more, at random. The radii's error then has no common sign."""


@dataclass(frozen=True, eq=False)
class Bins(Nodes):
    """`n` equal bins from -1 to 1, which each item stretches along its own line."""

    n: int

    @property
    def nodes(self) -> Floats:
        return (self.edges[1:-2] + self.edges[2:-1]) / 2

    @property
    def edges(self) -> Floats:
        """(n + 3, 1), with one to spare at each end."""
        return (np.arange(-1, self.n + 2) * 2 / self.n - 1)[:, None]

    @property
    def log_volume(self) -> float:
        return math.log(2 / self.n)


class Placement(NamedTuple):
    """Where persons' nodes are. They follow the factors' distribution, and stay put as items change."""

    quadratics: Floats
    """As `Surface.quadratics` gives them."""
    local: Floats
    """(persons, D + 1, D + 1) from a rule's (1, z) to the (1, u) of `Surface.frames`."""

    def of(self, some: slice) -> Placement:
        return Placement(self.quadratics[some], self.local[some])


@dataclass(frozen=True, eq=False)
class Weighed:
    """The posteriors of a few persons."""

    some: slice
    """Which of the persons asked for."""
    bins: Ints
    """(persons, L, Q) where each answer falls in the flattened table."""
    rises: Floats
    """(persons, L, Q) how much its log probability rises across that bin."""
    chances: Floats
    """(persons, Q), each row summing to 1."""
    log_marginal: Floats


class Lines:
    """A model's log probabilities, as straight pieces across `bins`."""

    def __init__(self, surface: Surface, bins: Bins) -> None:
        self.surface, self.bins, slopes = surface, bins, surface.slopes
        middles = slopes @ surface.means.T
        sds = np.sqrt(np.einsum("jd,gde,je->jg", slopes, surface.covariances, slopes)).clip(0.01)
        low, high = (middles - _REACH * sds).min(axis=1), (middles + _REACH * sds).max(axis=1)
        self.widths = (high - low) / bins.n
        """(items + 1,) of a bin, in logits."""
        self.positions = np.column_stack([-low, slopes]) / self.widths[:, None]
        """(items + 1, D + 1) from (1, theta) to the number of bins below it."""
        self.values: list[Floats] = []
        """For each set, the values of its base family with the bins for a trait."""
        tables = []
        for each, first in zip(surface.sets, surface.answers.first_items, strict=False):
            family, own = family_of(each), slice(first, first + len(each.items))
            values = family.on_line(each.values)
            values[:, 0] = (high - low)[own] / 2
            values[:, family.base.intercepts] += (high + low)[own, None] / 2
            self.values.append(values)
            tables.append(family.base.log_table(values, bins.edges).reshape(-1, bins.n + 3))
        table = np.vstack([*tables, np.zeros(bins.n + 3)])
        # Chords lie to one side of a curve. This moves them so that they are right on average.
        table = table[:, 1:-1] - np.diff(table, 2) / 12
        self._rises = np.diff(table).ravel()
        self._levels = table[:, :-1].ravel() - self._rises * np.arange(len(self._rises))
        self.valid = bool(np.isfinite(self._levels.sum()))

        away = np.concatenate([-surface.means[:, :, None], np.eye(surface.size) + 0 * surface.precisions], 2)
        self._log_priors = -away.mT @ surface.precisions @ away / 2
        self._log_priors[:, 0, 0] -= np.linalg.slogdet(2 * math.pi * surface.covariances)[1] / 2

    def __len__(self) -> int:
        return len(self._rises)

    def by_set(self, flat: Floats) -> list[Floats]:
        """(K, J, bins) views for each set, of an array that is laid out as the table is."""
        pieces = np.split(flat, self.surface.answers.first_rows[1:] * self.bins.n)
        pairs = zip(self.surface.sets, pieces, strict=False)
        return [piece.reshape(*each.scores.T.shape, -1) for each, piece in pairs]

    def placed(self, persons: Persons, stream: int) -> Placement:
        """By posterior mean and covariance, and turned at random so that errors differ between patterns."""
        quadratics, size = self.surface.quadratics(persons), self.surface.size
        local = np.tile(np.eye(size + 1), (len(persons), 1, 1))
        local[:, 1:, 1:] = rotations(persons.keys, size, 2 * stream)
        maps = self.surface.frames(persons, quadratics) @ local
        moments = self.moments(persons, maps, rule_of(size, _PILOT_NODES))[1]
        means = moments[:, 1:, :1]
        covariances = (moments[:, 1:, 1:] - means @ means.mT + _TRUST * np.eye(size)) / (1 + _TRUST)
        local[:, 1:, :1] = local[:, 1:, 1:] @ means
        local[:, 1:, 1:] @= np.linalg.cholesky(covariances) @ rotations(persons.keys, size, 2 * stream + 1)
        local[:, 1:, 1:] *= 1 + _WIDENING * uniform(persons.keys, 1, stream)[:, :, None]
        return Placement(quadratics, local)

    def maps(self, persons: Persons, placement: Placement) -> Floats:
        """(persons, D + 1, D + 1) from a rule's (1, z) to (1, theta)."""
        return self.surface.frames(persons, placement.quadratics) @ placement.local

    def moments(self, persons: Persons, maps: Floats, rule: Rule) -> tuple[Floats, Floats]:
        """Log probabilities of the answers, and (persons, D + 1, D + 1) posterior moments of (1, z)."""
        log_marginal, moments = np.empty(len(persons)), np.empty((len(persons), len(rule.products)))
        for each in self.weighed(persons, maps, rule):
            log_marginal[each.some], moments[each.some] = each.log_marginal, each.chances @ rule.products.T
        return log_marginal, moments.reshape(maps.shape)

    def weighed(self, persons: Persons, maps: Floats, rule: Rule, held: int = _CACHED) -> Iterator[Weighed]:
        """Posteriors on the nodes that `maps` make of `rule`, about `held` look-ups at a time."""
        places, log_priors = self.in_terms_of_z(persons, maps)
        log_priors[:, 0, 0] += np.linalg.slogdet(maps)[1]
        middles = places[:, :, 0] - (persons.rows + 0.5) * self.bins.n
        extents = np.abs(middles) + rule.reach * np.linalg.norm(places[:, :, 1:], axis=2)
        outside = (extents > self.bins.n / 2 - 1).any(axis=1)
        for some in blocks_of(len(persons), max(1, held // (places.shape[1] * len(rule)))):
            at = (places[some].reshape(-1, len(rule.basis)) @ rule.basis).reshape(
                -1, places.shape[1], len(rule)
            )
            bins, rises, joint = self.looked_up(persons.rows[some], at, inside=not outside[some].any())
            joint += log_priors[some].reshape(len(joint), -1) @ rule.products + rule.log_volumes
            yield Weighed(some, bins, rises, joint, normalise(joint.T))

    def in_terms_of_z(self, persons: Persons, maps: Floats) -> tuple[Floats, Floats]:
        """As forms in (1, z): (persons, L, D + 1) places in the table, and the quadratic log priors."""
        places = self.positions[persons.items] @ maps
        places[:, :, 0] += persons.rows * self.bins.n
        return places, maps.mT @ self._log_priors[persons.groups] @ maps

    def looked_up(self, rows: Ints, at: Floats, *, inside: bool = False) -> tuple[Ints, Floats, Floats]:
        """The bins and rises `at` some (persons, L, Q) places, and the (persons, Q) log-likelihoods."""
        bins = at.astype(np.intp)
        if not inside:
            first = rows[:, :, None] * self.bins.n
            np.minimum(np.maximum(bins, first, out=bins), first + self.bins.n - 1, out=bins)
        rises = self._rises.take(bins)
        return bins, rises, self._levels.take(bins).sum(axis=1) + np.einsum("nlq,nlq->nq", rises, at)
