"""The parameter table: every value of every term in one flat vector of cells, and what constrains each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.families.priors import Prior
from ogive.families.term import Term

FIXED = -1
_REACH = 0.9
"""How much of the way to the edge of a prior's support one step may go."""


@dataclass(frozen=True, eq=False)
class Section:
    """The cells of one term: an item set, or the trait's density."""

    term: Term
    start: int
    n_rows: int

    @cached_property
    def span(self) -> slice:
        return slice(self.start, self.start + self.n_rows * len(self.term.names))

    @cached_property
    def cells(self) -> Ints:
        """(J, P) positions in the flat vector."""
        return np.arange(self.span.start, self.span.stop).reshape(self.n_rows, -1)


@dataclass(frozen=True, eq=False)
class Parameters:
    """Which cells are free, tied, bounded or under a prior. The values travel separately."""

    sections: tuple[Section, ...]
    """The item sets in order, then the trait's density."""
    leader: Ints
    """For each cell, the first cell that it is tied to (itself if none), or `FIXED`."""
    lower: Floats
    upper: Floats
    priors: tuple[tuple[Prior, Ints], ...] = ()
    """Each prior and its cells, which are leaders."""

    def split(self, flat: Floats) -> list[Floats]:
        """A (J, P) view for each section."""
        return [flat[section.span].reshape(section.n_rows, -1) for section in self.sections]

    @property
    def first_slopes(self) -> Ints:
        """The cell of every item's first slope."""
        return np.concatenate([section.cells[:, 0] for section in self.sections[:-1]])

    @cached_property
    def free(self) -> Bools:
        return self.leader != FIXED

    @cached_property
    def leaders(self) -> Ints:
        """One cell for each free parameter."""
        return np.flatnonzero(self.leader == np.arange(len(self.leader)))

    @cached_property
    def ties(self) -> Floats:
        """(cells, shared parameters) 1 where a cell takes a value that several cells share."""
        shared = np.flatnonzero(np.bincount(self.leader[self.free]) > 1)
        return (self.leader[:, None] == shared).astype(float)

    @cached_property
    def common(self) -> Bools:
        """For each cell, whether it is fixed or tied to other items, and not just to its own versions."""
        sharers = np.bincount(self.leader[self.free], minlength=len(self.leader))
        return ~self.free | (sharers[self.leader] > self.sections[-1].n_rows)

    @cached_property
    def moving(self) -> list[bool]:
        """For each section, whether anything in it is free."""
        return [bool(self.free[section.span].any()) for section in self.sections]

    @cached_property
    def has_prior(self) -> Bools:
        """For each cell, whether it or the cell that it is tied to is under a prior."""
        marked = np.zeros(len(self.leader), dtype=bool)
        for _, cells in self.priors:
            marked[cells] = True
        return marked[self.leader] & self.free

    def with_prior(self, prior: Prior, cells: Ints) -> Parameters:
        """A copy with `prior` on those of `cells` that are free and have none yet."""
        leaders = np.flatnonzero(np.bincount(self.leader[cells[self.free[cells] & ~self.has_prior[cells]]]))
        if not len(leaders):
            return self
        merged = dict(self.priors)
        merged[prior] = np.concatenate([merged.get(prior, leaders[:0]), leaders])
        return replace(self, priors=tuple(merged.items()))

    def log_prior(self, values: Floats) -> Floats:
        """Each cell's share of the log prior."""
        shares = np.zeros(len(values))
        for prior, cells in self.priors:
            shares[cells] = prior.log_density(values[cells])
        return shares

    def prior_derivatives(self, values: Floats) -> tuple[Floats, Floats]:
        """For each cell, the first derivative of the log prior and minus the second."""
        first, second = np.zeros((2, len(values)))
        for prior, cells in self.priors:
            first[cells], second[cells] = prior.derivatives(values[cells])
        return first, second

    @cached_property
    def support(self) -> tuple[Floats, Floats]:
        """For each cell, the open interval that its prior allows."""
        low, high = np.full(len(self.leader), -np.inf), np.full(len(self.leader), np.inf)
        for prior, cells in self.priors:
            low[cells], high[cells] = prior.support
        return np.where(self.free, low[self.leader], -np.inf), np.where(self.free, high[self.leader], np.inf)

    def room(self, values: Floats) -> tuple[Floats, Floats]:
        """How far down (negative) and up each cell may move in one step."""
        low, high = self.support
        down = np.maximum(self.lower - values, _REACH * (low - values))
        return down, np.minimum(self.upper - values, _REACH * (high - values))

    def pooled(self, by_cell: Floats) -> Floats:
        """(cells,) with tied cells at their mean."""
        if not self.ties.size:
            return by_cell
        means = by_cell @ self.ties / self.ties.sum(axis=0)
        return np.where(self.ties.any(axis=1), self.ties @ means, by_cell)

    def at_bound(self, values: Floats) -> Bools:
        return self.free & ((values <= self.lower + 1e-12) | (values >= self.upper - 1e-12))

    def gathered(self, by_cell: Floats) -> Floats:
        """Along the first axis, from cells to free parameters: tied cells add up."""
        gathered = by_cell[self.leaders]
        if self.ties.size:
            gathered[self.ties[self.leaders].any(axis=1)] = self.ties.T @ by_cell
        return gathered

    def scattered(self, by_parameter: Floats) -> Floats:
        """Along the first axis, from free parameters to cells: fixed cells get 0."""
        scattered = np.zeros((len(self.leader), *by_parameter.shape[1:]))
        scattered[self.free] = by_parameter[np.searchsorted(self.leaders, self.leader[self.free])]
        return scattered


def all_free(terms: Sequence[Term], n_rows: Sequence[int]) -> Parameters:
    """The table for these terms, with no constraints but their own bounds."""
    sections: list[Section] = []
    bounds = []
    for term, rows in zip(terms, n_rows, strict=True):
        sections.append(Section(term, sections[-1].span.stop if sections else 0, rows))
        bounds.append(np.tile([term.bounds.get(name, (-np.inf, np.inf)) for name in term.names], (rows, 1)))
    lower, upper = np.concatenate(bounds).T.copy()
    return Parameters(tuple(sections), np.arange(len(lower)), lower, upper)


def flattened(arrays: Sequence[Floats]) -> Floats:
    """The inverse of `Parameters.split`."""
    return np.concatenate(arrays, axis=None)
