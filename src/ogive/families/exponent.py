"""The logistic positive exponent model (Samejima, 2000): P = logistic(a * theta + d) ** s."""

from typing import ClassVar

import numpy as np

from ogive.arrays import Floats
from ogive.families.base import Family, cumulative_start, logistic
from ogive.families.glossary import SLOPE, Gloss
from ogive.families.logistic import TwoParameter
from ogive.families.priors import Normal, Prior


class PositiveExponent(Family):
    """An asymmetric curve. On the log scale of s, the ridge along which d makes up for s is straight."""

    key = "lpe"
    binary = True
    extras: ClassVar[tuple[str, ...]] = ("log_s",)
    glossary: ClassVar[dict[str, Gloss]] = {
        "a": SLOPE,
        "b": Gloss(
            "location",
            "locations",
            "location of the logistic curve before it is raised to *s*",
            on_trait=True,
        ),
        "b50": Gloss(
            "difficulty",
            "difficulties",
            "trait level at which the probability of scoring 1 is .50",
            "An asymmetric curve passes 50% at b50 and not at *b*, so compare items by b50.",
            on_trait=True,
        ),
        "s": Gloss(
            "exponent",
            "exponents",
            meaning="The exponent, *s*, is the power to which a logistic curve is raised. At 1 the curve is "
            "symmetric. Above 1 it leaves 0 abruptly and nears 1 slowly, as when several steps must all "
            "succeed, and below 1 it does the opposite.",
        ),
    }

    @property
    def bounds(self) -> dict[str, tuple[float, float]]:
        # Beyond these the curve is its limit to five digits.
        return {"log_s": (-12.0, 12.0)}

    def simpler(self) -> Family:
        return TwoParameter()

    def weak_priors(self, n_options: int | None) -> dict[str, Prior]:
        return {"log_s": Normal(0.0, 0.5)}

    def start(self, shares: Floats, loadings: Floats) -> Floats:
        return np.column_stack([cumulative_start(shares, loadings), np.zeros(len(shares))])

    def bends(self, values: Floats) -> tuple[Floats, Floats]:
        log_root = -np.log(2) * np.exp(-values[:, 2:])
        halfway = values[:, 1:2] - log_root + np.log(-np.expm1(log_root))
        return values[:, [0, 0]], np.hstack([halfway, values[:, 1:2]])

    def locations(self, values: Floats) -> Floats:
        slopes, intercepts = self.bends(values)
        with np.errstate(divide="ignore", invalid="ignore"):
            return -intercepts[:, :1] / slopes[:, :1]

    def derived(self, values: Floats) -> dict[str, Floats]:
        return {"b50": self.locations(values)[:, 0]}

    def steepness(self, values: Floats) -> Floats:
        # The slope of a logistic curve that rises as fast at its steepest, which a large s puts above a.
        s = np.exp(values[:, 2])
        return np.abs(values[:, 0]) * np.maximum(1, 4 * (s / (s + 1)) ** (s + 1))

    def sharpness(self, values: Floats, information: Floats) -> Floats:
        # With a large s the curve is a double exponential, which is smooth in a strip only half as wide.
        return np.abs(values[:, 0]) * (1 + np.tanh(np.maximum(values[:, 2], 0) / 2))

    def log_table(self, values: Floats, nodes: Floats) -> Floats:
        log_right = _log_right(self.logits(values, nodes)[0], values)
        return np.array([np.log(-np.expm1(log_right)), log_right])

    def gradients(self, values: Floats, nodes: Floats) -> Floats:
        rises, odds, _ = self._curve(values, nodes)
        return np.stack([-odds * rises, rises], axis=1)

    def scoring(self, values: Floats, nodes: Floats, counts: Floats) -> tuple[Floats, Floats]:
        rises, odds, _ = self._curve(values, nodes)
        rises = rises.transpose(1, 0, 2)
        gradient = rises @ (counts[1] - counts[0] * odds)[:, :, None]
        return gradient[:, :, 0], (rises * ((counts[0] + counts[1]) * odds)[:, None]) @ rises.mT

    def curvature(self, values: Floats, nodes: Floats, counts: Floats) -> Floats:
        rises, odds, above = self._curve(values, nodes)
        curvature = np.einsum("pjq,rjq->jpr", rises * (counts[0] * odds), rises * (1 + odds))
        pulls = rises * (counts[1] - counts[0] * odds)
        line = np.column_stack([nodes[:, 0], np.ones(len(nodes))])
        curvature[:, :2, :2] += np.einsum("pjq,qr->jpr", pulls[:2] * above, line)
        gradient = pulls.sum(axis=2).T
        curvature[:, 2] -= gradient
        curvature[:, :2, 2] -= gradient[:, :2]
        return curvature

    def trait_derivatives(self, values: Floats, theta: Floats) -> tuple[Floats, Floats]:
        rises, odds, above = self._curve(values, theta[:, None])
        right, wrong = values[:, :1] * rises[1], -values[:, :1] * (odds * rises[1])
        bend = -values[:, :1] * above
        return np.array([wrong, right]), np.array([wrong * (bend + right - wrong), right * bend])

    def information(self, values: Floats, theta: Floats) -> Floats:
        rises, odds, _ = self._curve(values, theta[:, None])
        return values[:, :1] ** 2 * rises[1] * (odds * rises[1])

    def _curve(self, values: Floats, nodes: Floats) -> tuple[Floats, Floats, Floats]:
        """(P, J, Q) derivatives of log P, and (J, Q) the odds of a 1 and the logistic curve itself."""
        logits = self.logits(values, nodes)[0]
        (above, below), log_right = logistic(logits), _log_right(logits, values)
        steepness = np.exp(values[:, 2:]) * below
        odds = np.exp(np.maximum(log_right, -250)) / -np.expm1(log_right)
        return np.array([steepness * nodes[:, 0], steepness, log_right]), odds, above


def _log_right(logits: Floats, values: Floats) -> Floats:
    """(J, Q) log P, which is never quite 0."""
    tail = np.log1p(np.exp(-np.minimum(np.abs(logits), 250.0)))
    return np.exp(values[:, 2:]) * (np.minimum(logits, 0) - tail)
