"""`Lines`: a line of nodes for each factor, of which an item needs only the general one and its own."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.arrays import Floats
from ogive.densities.grid import Nodes


@dataclass(frozen=True)
class Lines(Nodes):
    """Equally spaced standard scores, which each group shifts and stretches by its own means and SDs.

    So the nodes stay right however small an SD gets. Factor 0 is the general one. Where a method takes an
    item's specific factor, 0 stands for none.
    """

    halves: tuple[int, ...]
    """For each factor, the number of nodes on either side of the middle one."""
    radius: float

    @property
    def nodes(self) -> Floats:
        return self.general[0][:, None]

    @property
    def log_volume(self) -> float:
        return 0.0

    @property
    def general(self) -> tuple[Floats, Floats]:
        """(G,) scores and log weights."""
        return self._lines[0]

    def specific(self, factor: int) -> tuple[Floats, Floats]:
        """(S,) scores and log weights."""
        return self._lines[factor] if factor else (np.zeros(1), np.zeros(1))

    def plane(self, factor: int, means: Floats, sds: Floats) -> Floats:
        """(groups * S * G, columns) nodes for the items of `factor`, from (groups, factors) means and SDs."""
        scores = np.zeros((len(self.specific(factor)[0]), len(self), max(2, factor + 1)))
        scores[:, :, factor] = self.specific(factor)[0][:, None]
        scores[:, :, 0] = self.theta
        width = scores.shape[2]
        return (means[:, None, None, :width] + sds[:, None, None, :width] * scores).reshape(-1, width)

    def serves_as(self, wanted: Lines) -> bool:
        """Whether these are nearly as fine as `wanted`, without much waste."""
        own, needed = np.array(self.halves), np.array(wanted.halves)
        enough = (own + 1 >= 0.97 * needed).all()
        return bool(enough and own[0] * own[1:].sum() < 1.5 * needed[0] * needed[1:].sum())

    @cached_property
    def _lines(self) -> list[tuple[Floats, Floats]]:
        lines: list[tuple[Floats, Floats]] = []
        for half in self.halves:
            scores = np.linspace(-self.radius, self.radius, 2 * half + 1)
            weights = np.exp(-(scores**2) / 2)
            weights /= weights.sum()
            # With a variance of exactly 1, a factor that the answers say nothing about is pulled nowhere.
            lines.append((scores / np.sqrt(weights @ scores**2), np.log(weights)))
        return lines
