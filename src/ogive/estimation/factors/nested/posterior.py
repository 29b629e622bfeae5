"""A cohort's posteriors. Given the general factor the specific ones are independent, so their sums nest."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from ogive.arrays import Floats
from ogive.data.cells import blocks_of
from ogive.estimation.estep.passes import normalise
from ogive.estimation.factors.nested.cohorts import Cohort, Patterns
from ogive.estimation.factors.nested.lines import Lines
from ogive.threads import mapped

Reduced = TypeVar("Reduced")

_PIECE_CELLS = 60_000
"""Of a piece's posteriors, to stay in cache."""
_KEPT_CELLS = 4_000_000
"""A cohort's pieces are kept up to this size in all, and beyond it computed again when needed."""


@dataclass(frozen=True, eq=False)
class Piece:
    """Some patterns of one specific factor."""

    rows: slice
    ones: Floats
    """(patterns, columns)."""
    chances: Floats
    """(S, G, patterns) the specific factor's posterior at each node of the general one."""
    log_totals: Floats
    """(G, patterns) the log probability of the pattern there."""


class Inner:
    """The sum over one specific factor."""

    def __init__(self, patterns: Patterns, grid: Lines, tables: Sequence[Floats], *, keep: bool) -> None:
        self.patterns = patterns
        self.scores, log_weights = grid.specific(patterns.factor)
        own = [tables[place] for place in patterns.places]
        self._table = patterns.indicators.fold(own, np.repeat(log_weights, len(grid))).T
        self._kept = list(self._computed(_PIECE_CELLS)) if keep else None

    def pieces(self, cells: int = _PIECE_CELLS) -> Iterator[Piece]:
        return iter(self._kept) if self._kept and cells == _PIECE_CELLS else self._computed(cells)

    def _computed(self, cells: int) -> Iterator[Piece]:
        indicators = self.patterns.indicators
        for rows in blocks_of(indicators.n_rows, max(32, cells // max(self._table.shape))):
            ones = indicators.ones[rows].astype(float)
            ones = ones if isinstance(ones, np.ndarray) else ones.toarray()
            joint = (self._table @ ones.T).reshape(len(self.scores), -1, len(ones))
            log_totals = normalise(joint.reshape(len(joint), -1))
            yield Piece(rows, ones, joint, log_totals.reshape(joint.shape[1:]))


class Posterior:
    """From the (K, J, S * G) log probabilities of each item set on the nodes of the cohort's group."""

    def __init__(self, cohort: Cohort, grid: Lines, tables: Sequence[Floats]) -> None:
        self.cohort = cohort
        cells = sum(each.indicators.n_rows * tables[each.places[0]].shape[2] for each in cohort.patterns)
        self._large = cells > _KEPT_CELLS
        self.inners = [Inner(each, grid, tables, keep=not self._large) for each in cohort.patterns]
        totals = self._mapped(lambda place: [piece.log_totals.T for piece in self.inners[place].pieces()])
        joint = cohort.membership @ np.vstack([part for parts in totals for part in parts])
        self.chances: Floats = np.add(joint.T, grid.general[1][:, None], order="C")
        """(G, persons) the general factor's posterior."""
        self.loglik = float(normalise(self.chances) @ cohort.weights)

    def by_factor(self, reducer: Callable[[Inner, Floats], Reduced]) -> list[Reduced]:
        """What `reducer` makes of each inner sum and the (G, patterns) expected counts of its patterns."""
        masses = np.split(self._masses, self.cohort.starts[1:-1], axis=1)
        return self._mapped(lambda place: reducer(self.inners[place], masses[place]))

    @cached_property
    def _masses(self) -> Floats:
        return np.ascontiguousarray((self.cohort.membership.T @ (self.chances * self.cohort.weights).T).T)

    def _mapped(self, work: Callable[[int], Reduced]) -> list[Reduced]:
        places = range(len(self.inners))
        return list(mapped(work, places) if self._large else map(work, places))


def weighted(piece: Piece, masses: Floats) -> Floats:
    """(S * G, patterns) expected counts."""
    return (piece.chances * masses[:, piece.rows]).reshape(-1, len(piece.ones))
