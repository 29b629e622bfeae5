"""What a model expects of one group: of single items, of pairs, and on nodes for larger sets of items."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.model.factors import family_of, slopes_of
from ogive.model.parts import ItemSet

_PAIRS_OF_NODES = 2_048
_LINE = np.linspace(-9, 9, 721)
_FEWEST_TERMS, _MOST_TERMS = 30, 400


def in_item_order(sets: Sequence[ItemSet], by_set: Sequence[Floats]) -> Floats:
    """Arrays whose first axis is a set's items, as one in the order of the items."""
    return np.concatenate(by_set)[np.argsort(np.concatenate([each.items for each in sets]))]


class Population:
    """Persons on nodes: a grid of one trait, or the patterns of some skills."""

    def __init__(self, sets: Sequence[ItemSet], nodes: Floats, shares: Floats) -> None:
        self.sets, self.nodes, self.shares = sets, nodes, shares

    def chances(self, each: ItemSet) -> Floats:
        """(K, J, Q)."""
        return np.exp(each.family.log_table(each.values, self.nodes))

    @cached_property
    def terms(self) -> list[Floats]:
        """(K, J, T) for each item set: its categories' curves in an orthonormal basis."""
        return [self.chances(each) * self._one for each in self.sets]

    @cached_property
    def marginals(self) -> list[Floats]:
        """(K, J) for each item set: the share in each category."""
        return [own @ self._one for own in self.terms]

    def products(self, left: Floats, right: Floats, one: Ints, other: Ints) -> Floats:
        """(A, I, B, J) mean products of the (A, I, T) and (B, J, T) terms of the items `one` and `other`."""
        flat = left.reshape(-1, left.shape[2]) @ right.reshape(-1, right.shape[2]).T
        return flat.reshape(*left.shape[:2], *right.shape[:2])

    @cached_property
    def _one(self) -> Floats:
        """(T,) the terms of the constant 1."""
        return np.sqrt(self.shares)


class NormalPopulation(Population):
    """Normal factors, however many.

    An item sees them only along its own line, and two lines are bivariate normal. So Mehler's formula gives a
    pair's table as a series in their correlation, from each curve's Hermite coefficients. The margins'
    covariances and derivatives need far less accuracy, and take quasi-Monte Carlo nodes.
    """

    def __init__(self, sets: Sequence[ItemSet], mean: Floats, root: Floats) -> None:
        self.sets, self.mean, self.root = sets, mean, root
        self.shares = np.full(2 * _PAIRS_OF_NODES, 0.5 / _PAIRS_OF_NODES)
        self._slopes = [slopes_of(each, len(mean)) for each in sets]
        self._spreads = [np.linalg.norm(own @ root, axis=1) for own in self._slopes]
        spreads = in_item_order(sets, self._spreads)
        self._directions = in_item_order(sets, self._slopes) @ root / np.maximum(spreads, 1e-12)[:, None]
        self._n_terms = int(np.clip(8 * spreads.max() ** 2, _FEWEST_TERMS, _MOST_TERMS))

    @cached_property
    def nodes(self) -> Floats:  # type: ignore[override]
        """Sobol' points and their mirror images, with exactly the factors' covariances."""
        from scipy.special import ndtri
        from scipy.stats import qmc

        half = ndtri(qmc.Sobol(len(self.mean), seed=0).random(_PAIRS_OF_NODES).clip(1e-9, 1 - 1e-9))
        half = np.linalg.solve(np.linalg.cholesky(half.T @ half / len(half)), half.T).T
        return self.mean + np.vstack([half, -half]) @ self.root.T

    @cached_property
    def terms(self) -> list[Floats]:
        basis = np.zeros((self._n_terms, len(_LINE)))
        basis[0] = np.exp(-(_LINE**2) / 2)
        basis /= basis[0].sum()
        for k in range(1, self._n_terms):
            basis[k] = (_LINE * basis[k - 1] - (k - 1) ** 0.5 * basis[k - 2]) / k**0.5
        return [
            along_lines(each, (slopes @ self.mean)[:, None] + spreads[:, None] * _LINE) @ basis.T
            for each, slopes, spreads in zip(self.sets, self._slopes, self._spreads, strict=True)
        ]

    def products(self, left: Floats, right: Floats, one: Ints, other: Ints) -> Floats:
        between = (self._directions[one] @ self._directions[other].T)[:, None]
        total = np.zeros((*left.shape[:2], *right.shape[:2]))
        for k in reversed(range(self._n_terms)):
            total *= between
            total += np.multiply.outer(left[:, :, k], right[:, :, k])
        return total

    @cached_property
    def _one(self) -> Floats:
        return np.eye(self._n_terms)[0]


def along_lines(each: ItemSet, lines: Floats) -> Floats:
    """(K, J, Q) chances for items on several factors, at (J, Q) values of a . theta."""
    family = family_of(each)
    return np.exp(family.base.log_table(family.on_line(each.values), lines[:, None]))
