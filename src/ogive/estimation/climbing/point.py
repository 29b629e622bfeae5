"""`Point`: what one pass over the data found."""

from __future__ import annotations

from dataclasses import dataclass

from ogive.arrays import Floats
from ogive.densities.grid import Nodes


@dataclass(frozen=True, eq=False)
class Point:
    """Parameter values and what one pass found there. Lists have an entry for each section."""

    values: Floats
    grid: Nodes
    tables: list[Floats]
    """Those of items are at the grid's knots, as are their counts."""
    counts: list[Floats]
    """Expected counts. After `WeightedScores`, an item's are right only in their totals and first moments."""
    loglik: float
    objective: float
    """The log-likelihood plus the log prior."""
    rough: bool
    """Whether the pass ran in single precision."""
    trait_nodes: Floats | None = None
    """Where the density's counts are, if not on the grid."""

    @property
    def nodes(self) -> list[Floats]:
        of_trait = self.grid.nodes if self.trait_nodes is None else self.trait_nodes
        return [self.grid.knots] * (len(self.tables) - 1) + [of_trait]

    @property
    def noise(self) -> float:
        """A difference in the objective that rounding can explain."""
        return abs(self.loglik) * (2e-7 if self.rough else 1e-11)
