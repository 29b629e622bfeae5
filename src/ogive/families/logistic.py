"""Binary items: P = c + (u - c) * logistic(a * theta + d) (Birnbaum, 1968; Barton & Lord, 1981)."""

from typing import ClassVar

import numpy as np

from ogive.arrays import Floats
from ogive.families.base import Family, cumulative_start, logistic
from ogive.families.glossary import SLOPE, Gloss, difficulty
from ogive.families.graded import Graded
from ogive.families.priors import Beta, Prior

_USUAL_FLOOR = 0.2
_FLOOR_PRIOR_SIZE = 10.0
"""The prior on c weighs as much as this many answers from persons far below the item."""
_CEILING_PRIOR = Beta(20.0, 2.0)
_RARE = 1e-10
"""Expected counts carry rounding errors, which must not be divided by a vanishing probability."""


class TwoParameter(Graded):
    """With c = 0 and u = 1 the formula is one graded curve. Rasch and 1PL fix or tie its slope."""

    key = "2pl"
    odds_of = "scoring 1"
    binary = True
    implied: ClassVar[dict[str, float]] = {"c": 0.0, "u": 1.0, "log_s": 0.0}

    def sufficient_slopes(self, values: Floats) -> Floats:
        return values[:, :1].T


class FourParameter(Family):
    """The curve with both asymptotes, which are estimated as probabilities so that they can reach 0 and 1."""

    key = "4pl"
    odds_of = "scoring 1, apart from guessing and slipping,"
    glossary: ClassVar[dict[str, Gloss]] = {
        "a": SLOPE,
        "b": difficulty("halfway between the curve's floor and its ceiling"),
        "c": Gloss(
            "lower asymptote",
            "lower asymptotes",
            meaning="The floor, *c*, is the chance that remains for respondents very low on the trait, as "
            "when they guess.",
            chance=True,
        ),
        "u": Gloss(
            "upper asymptote",
            "upper asymptotes",
            meaning="The ceiling, *u*, is the chance for respondents very high on the trait, who may "
            "still slip.",
            chance=True,
        ),
    }
    binary = True
    extras: ClassVar[tuple[str, ...]] = ("c", "u")

    @property
    def bounds(self) -> dict[str, tuple[float, float]]:
        return dict.fromkeys(self.extras, (0.0, 1.0))

    def simpler(self) -> Family:
        return ThreeParameter()

    def weak_priors(self, n_options: int | None) -> dict[str, Prior]:
        chance = 1 / n_options if n_options else _USUAL_FLOOR
        floor = Beta(1 + _FLOOR_PRIOR_SIZE * chance, 1 + _FLOOR_PRIOR_SIZE * (1 - chance))
        return dict(zip(self.extras, (floor, _CEILING_PRIOR), strict=False))

    def start(self, shares: Floats, loadings: Floats) -> Floats:
        wrong, right = shares.T
        floor = np.minimum(0.18, right / 2)
        slip = np.minimum(0.05, wrong / 3) * ("u" in self.extras)
        knows = (right - floor) / (1 - slip - floor)
        stretch = np.sqrt(right * wrong / (knows * (1 - knows))) / (1 - slip - floor)
        curve = cumulative_start(np.column_stack([1 - knows, knows]), loadings * stretch)
        return np.column_stack([curve, floor, 1 - slip])[:, : len(self.names)]

    def make_room(self, start: Floats, fixed: Floats) -> None:
        if "u" in self.extras:
            # In all items alike, since c or u may be tied.
            start[:, 2] = np.fmin(start[:, 2], np.fmin.reduce(fixed[:, 3]) / 2)
            start[:, 3] = np.fmax(start[:, 3], (1 + np.fmax.reduce(fixed[:, 2])) / 2)

    def log_table(self, values: Floats, nodes: Floats) -> Floats:
        return np.log(self._curve(values, nodes)[0])

    def gradients(self, values: Floats, nodes: Floats) -> Floats:
        chances, *parts = self._curve(values, nodes)
        return self._rises(nodes, *parts)[:, None] * (_SIGNS / np.maximum(chances, _RARE))

    def scoring(self, values: Floats, nodes: Floats, counts: Floats) -> tuple[Floats, Floats]:
        chances, *parts = self._curve(values, nodes)
        rises = self._rises(nodes, *parts).transpose(1, 0, 2)
        ratios = counts / np.maximum(chances, _RARE)
        gradient = rises @ (ratios[1] - ratios[0])[:, :, None]
        # At c = 0 the information on c is swamped by far tails where nobody answers correctly, and would
        # hold c on its bound. The small addition lets it leave.
        weight = (counts[0] + counts[1]) / (chances[0] * chances[1] + 1e-4)
        return gradient[:, :, 0], (rises * weight[:, None]) @ rises.transpose(0, 2, 1)

    def curvature(self, values: Floats, nodes: Floats, counts: Floats) -> Floats:
        chances, above, below, height = self._curve(values, nodes)
        rises = self._rises(nodes, above, below, height)
        chances = np.maximum(chances, _RARE)
        ratios = counts / chances
        curvature = np.einsum("pjq,rjq->jpr", rises * (ratios / chances).sum(axis=0), rises)
        pull = (ratios[1] - ratios[0]) * above * below
        line = np.column_stack([nodes[:, 0], np.ones(len(nodes))])
        curvature[:, :2, :2] -= np.einsum("jq,qp,qr->jpr", pull * height * (below - above), line, line)
        mixed = (pull @ line)[:, :, None] * np.array([1, -1])[: len(self.extras)]
        curvature[:, :2, 2:] += mixed
        curvature[:, 2:, :2] += mixed.transpose(0, 2, 1)
        return curvature

    def trait_derivatives(self, values: Floats, theta: Floats) -> tuple[Floats, Floats]:
        chances, above, below, height = self._curve(values, theta[:, None])
        slopes = values[:, :1]
        first = slopes * height * above * below * (_SIGNS / chances)
        return first, first * (slopes * (below - above) - first)

    def information(self, values: Floats, theta: Floats) -> Floats:
        chances, above, below, height = self._curve(values, theta[:, None])
        return (values[:, :1] * height * above * below) ** 2 / (chances[0] * chances[1])

    def _curve(self, values: Floats, nodes: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """(2, J, Q) probabilities; the (J, Q) logistic part and its complement; the (J, 1) height u - c."""
        above, below = logistic(self.logits(values, nodes)[0])
        floor = values[:, 2:3]
        ceiling = values[:, 3:] if "u" in self.extras else 1.0
        height = np.where(ceiling > floor, ceiling - floor, np.nan)
        chances = np.empty((2, *above.shape))
        np.add(1 - ceiling, height * below, out=chances[0])
        np.add(floor, height * above, out=chances[1])
        return chances, above, below, height

    def _rises(self, nodes: Floats, above: Floats, below: Floats, height: Floats) -> Floats:
        """(P, J, Q) derivatives of the probability of a 1."""
        steepness = height * above * below
        return np.array([steepness * nodes[:, 0], steepness, below, above][: len(self.names)])


class ThreeParameter(FourParameter):
    """The curve with a lower asymptote only."""

    key = "3pl"
    odds_of = "scoring 1, apart from guessing,"
    extras = ("c",)
    implied: ClassVar[dict[str, float]] = {"u": 1.0}

    def simpler(self) -> Family:
        return TwoParameter()


_SIGNS = np.array([-1.0, 1.0])[:, None, None]
