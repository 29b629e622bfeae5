"""Which anchors have changed, judged against a link through those that have not."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ogive.arrays import Bools, Floats
from ogive.diagnostics.multiplicity import holm
from ogive.groups.linking.anchors import Anchors
from ogive.groups.linking.constants import (
    METHODS,
    Constants,
    Nodes,
    expected_scores,
    rough_constants,
    scale_derivatives,
)
from ogive.model.curves import chances
from ogive.model.parts import ItemSet

LEVEL = 0.05
MATTERS = 0.05
"""The least effect that is flagged: about a shift in b of 0.25 for a middling item of slope 1."""
FEWEST = 3
"""Of two anchors that disagree, neither can be blamed."""
_MOST_ROUNDS = 10


class Drift(NamedTuple):
    """The (n,) columns of the table of anchors."""

    effect: Floats
    """The root mean square gap between the two curves of expected score, as a share of the item's range."""
    stat: Floats
    df: Floats
    p: Floats
    p_adjusted: Floats
    flagged: Bools


def drift(anchors: Anchors) -> Drift:
    """Start from the majority that agrees best, then link through the unflagged until the flags settle."""
    curves, n = _Curves(anchors, Nodes.over(anchors.old.model.trait)), len(anchors.names)
    effect = curves.effect(rough_constants(anchors, np.ones(n, dtype=bool)))
    if n < FEWEST:
        return Drift(effect, *np.full((4, n), np.nan), np.zeros(n, dtype=bool))  # type: ignore[call-arg]

    def closest(effect: Floats) -> Bools:
        return effect.argsort(kind="stable").argsort() <= n // 2

    kept = closest(curves.effect(curves.link(closest(effect)).values))
    tried = set()
    for _ in range(_MOST_ROUNDS):
        tried.add(kept.tobytes())
        found = curves.judged(curves.link(kept))
        kept = ~found.flagged if found.flagged.sum() < n / 2 else closest(found.effect)
        if kept.tobytes() in tried:
            break
    return found


def by_sampling_error(anchors: Anchors) -> bool:
    """Whether drift is tested against the fits' covariances, or else against the other anchors' scatter."""
    return anchors.new.blocks is not None and anchors.old.blocks is not None


@dataclass(frozen=True, eq=False)
class _Curves:
    """An anchor is tested on the level and the tilt of its curve, which data determine well in any family."""

    anchors: Anchors
    nodes: Nodes
    links: dict[bytes, Constants] = field(default_factory=dict)

    @cached_property
    def contrasts(self) -> Floats:
        """(Q, df). Where all items share a slope, one cannot tilt alone."""
        theta, weights = self.nodes
        return np.vander(theta - weights @ theta, 1 if self.anchors.rigid else 2, increasing=True)

    def link(self, kept: Bools) -> Constants:
        fresh = Constants(self.anchors, METHODS["haebara"], self.nodes, kept)
        return self.links.setdefault(kept.tobytes(), fresh)

    def effect(self, constants: Floats) -> Floats:
        gaps = self.anchors.new.features(self._shares, *constants) - self.anchors.old.features(self._shares)
        return np.sqrt(gaps**2 @ self.nodes.weights)

    def judged(self, link: Constants) -> Drift:
        from scipy.special import chdtrc, fdtrc

        anchors, df, kept = self.anchors, self.contrasts.shape[1], link.used
        gaps = anchors.new.features(self._summary, *link.values) - anchors.old.features(self._summary)
        if by_sampling_error(anchors):
            stat = _squared(gaps, self._covariances(link))
            p = chdtrc(df, stat)
        else:
            # Each anchor's gap against the other kept anchors', as a deleted residual is in regression.
            sizes = _squared(gaps, anchors.old.features(self._noise).reshape(-1, df, df))
            sizes, others = sizes / np.where(kept, 1 - 1 / kept.sum(), 1 + 1 / kept.sum()), kept.sum() - kept
            rest = sizes[kept].sum() * (1 - 1 / kept.sum()) - sizes * kept
            left = df * np.maximum(others - 1, 1e-9)
            stat = sizes / np.maximum(rest / left, 1e-12)
            p = np.where(others > 1, fdtrc(df, left, stat / df), 1.0)
        effect, adjusted = self.effect(link.values), holm(p)
        return Drift(effect, stat, np.full(len(p), df), p, adjusted, (adjusted < LEVEL) & (effect >= MATTERS))

    def _covariances(self, link: Constants) -> Floats:
        """(n, df, df) of the gaps. Much of an item's error is its scale's, which the link takes out."""
        anchors = self.anchors
        along = scale_derivatives(anchors, self._summary, link.values)
        own = anchors.new.derivatives(self._summary, *link.values), -anchors.old.derivatives(self._summary)
        total = along.mT @ link.covariance @ along
        for side, rises, shared in zip((anchors.new, anchors.old), own, link.shared, strict=True):
            assert side.blocks is not None
            cross = rises.mT @ shared @ along
            total += rises.mT @ side.blocks @ rises + cross + cross.mT
        return total

    def _shares(self, each: ItemSet) -> Floats:
        return expected_scores(each, self.nodes) / np.ptp(each.points, axis=1, keepdims=True)

    def _summary(self, each: ItemSet) -> Floats:
        return expected_scores(each, self.nodes) * self.nodes.weights @ self.contrasts

    def _noise(self, each: ItemSet) -> Floats:
        """(J, df * df) the covariance of `_summary` in a sample of one person whose trait is known."""
        squares = np.einsum("jk,kjq->jq", each.points**2, chances(each, self.nodes.theta))
        variances = (squares - expected_scores(each, self.nodes) ** 2) * self.nodes.weights
        return np.einsum("jq,qc,qd->jcd", variances, self.contrasts, self.contrasts).reshape(len(squares), -1)


def _squared(gaps: Floats, covariances: Floats) -> Floats:
    return np.einsum("jc,jcd,jd->j", gaps, np.linalg.pinv(covariances, hermitian=True), gaps).clip(min=0)
