"""`Classification`: how surely cut scores sort persons into levels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Floats
from ogive.display.document import Bullets, Displayable, Document, Heading, Paragraph, Table
from ogive.display.text import counted

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Classification(Displayable):
    """The result of `ogive.classification`. With several cuts, its three figures are for all the levels."""

    accuracy: float
    """The share of persons who are placed at their true level."""
    consistency: float
    """The share whom a second, independent sitting would place at the same level."""
    kappa: float
    """The consistency beyond chance."""
    cuts: pd.DataFrame
    """Each cut alone: its `theta`, the `share_above` it as placed and the `true_share`, `accuracy`,
    `false_above`, `false_below`, `consistency` and `kappa`."""
    persons: pd.DataFrame | None
    """Each input person's probability of being above each cut. None for a population."""
    levels: pd.Series[float] | None
    """How many cuts each person's score reaches."""
    basis: str
    """Who was placed, and by which score."""
    notes: tuple[str, ...]

    def document(self) -> Document:
        figures = f"Accuracy {self.accuracy:.1%}: the share who are placed at their true level."
        if np.isfinite(self.consistency):
            kappa = f" (kappa {self.kappa:z.2f})" if np.isfinite(self.kappa) else ""
            figures += (
                f" Consistency {self.consistency:.1%}{kappa}: the share whom a second sitting would place "
                "at the same level."
            )
        return Document(
            [
                Heading(f"Classification at {counted(len(self.cuts), 'cut score')}"),
                Paragraph(f"{self.basis} {figures}"),
                Table(self.cuts),
                Bullets(self.notes),
            ]
        )


def agreement(placed: Floats, own_pairs: Floats) -> tuple[float, float]:
    """Consistency and kappa, from (levels, groups, Q) sums of the posteriors of those placed at each level.

    At a node, those sums are in proportion to the chances that a person there is placed at each level. So
    two sittings differ as often as two persons there do. `own_pairs`, the (groups, Q) sums of squares,
    takes out the pairs of a person with themselves.
    """
    everyone = placed.sum(axis=0)
    differing = (placed * (everyone - placed)).sum(axis=0)
    # The slight excess keeps a node that one person has alone from being zero over zero.
    pairs = np.maximum(everyone**2 - own_pairs, differing) + 1e-9 * everyone**2 + np.finfo(float).tiny
    discord = float((everyone * differing / pairs).sum() / everyone.sum())
    shares = placed.sum(axis=(1, 2)) / everyone.sum()
    by_chance = float(shares @ (1 - shares))
    return 1 - discord, 1 - discord / by_chance if by_chance > 1e-12 else np.nan
