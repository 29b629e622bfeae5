"""The graded response model (Samejima, 1969): P(score >= k) = logistic(a * theta + d_k)."""

from typing import ClassVar

import numpy as np

from ogive.arrays import Floats
from ogive.families.base import Family, cumulative_start, logistic
from ogive.families.glossary import NUMBERED, SLOPE, Gloss, difficulty


class Graded(Family):
    """A category's probability is a difference of neighbouring curves, which factors without cancellation:

    P(k) = logistic(z_k) * logistic(-z_{k+1}) * (1 - exp(d_{k+1} - d_k)).
    """

    key = "graded"
    odds_of = "a higher rather than a lower score"
    glossary: ClassVar[dict[str, Gloss]] = {
        "a": SLOPE,
        "b": difficulty("50%"),
        NUMBERED: Gloss(
            "threshold",
            "thresholds",
            "trait level at which a score of *k* or more has a probability of .50",
            "A graded item has a threshold, *b*, for each category but the lowest: the trait level at which "
            "that category or a higher one becomes as likely as not.",
            on_trait=True,
        ),
    }

    def start(self, shares: Floats, loadings: Floats) -> Floats:
        return cumulative_start(shares, loadings)

    def log_table(self, values: Floats, nodes: Floats) -> Floats:
        logits = self.logits(values, nodes)
        log_above = np.minimum(logits, 0) - np.log1p(np.exp(-np.abs(logits)))
        table = np.empty((self.n_categories, *logits.shape[1:]))
        np.subtract(log_above, logits, out=table[:-1])
        table[-1] = log_above[-1]
        if self.n_categories > 2:
            table[1:-1] += log_above[:-1] + np.log(-np.expm1(-_gaps(values)))[:, :, None]
        return table

    def probabilities(self, values: Floats, nodes: Floats) -> Floats:
        above, below = logistic(self.logits(values, nodes))
        table = np.concatenate([below, above[-1:]])
        if self.n_categories > 2:
            table[1:-1] *= above[:-1] * -np.expm1(-_gaps(values))[:, :, None]
        return table

    def gradients(self, values: Floats, nodes: Floats) -> Floats:
        above, below = logistic(self.logits(values, nodes))
        gradients = np.zeros((self.n_categories, self.n_categories, *above.shape[1:]))
        threshold = np.arange(1, self.n_categories)
        gradients[threshold, threshold] = below
        gradients[threshold, threshold - 1] = -above
        gradients[0] = gradients[1:].sum(axis=0) * nodes[:, 0]
        middle = threshold[:-1]
        widening = 1 / np.expm1(_gaps(values))[:, :, None]
        gradients[middle, middle] += widening
        gradients[middle + 1, middle] -= widening
        return gradients

    def scoring(self, values: Floats, nodes: Floats, counts: Floats) -> tuple[Floats, Floats]:
        # Each curve is a logistic regression between the two categories that it divides. The whole is
        # concave, so its exact curvature serves as the information.
        above, below = logistic(self.logits(values, nodes))
        powers = np.vander(nodes[:, 0], 3, increasing=True)
        fitted = (counts[1:] + counts[:-1]) * above
        residual = (counts[1:] - fitted) @ powers[:, :2]
        weight = (fitted * below) @ powers

        threshold = np.arange(1, self.n_categories)
        gradient = np.empty_like(values)
        gradient[:, 0] = residual[:, :, 1].sum(axis=0)
        gradient[:, 1:] = residual[:, :, 0].T
        information = np.zeros((*values.shape, self.n_categories))
        information[:, 0, 0] = weight[:, :, 2].sum(axis=0)
        information[:, 0, 1:] = information[:, 1:, 0] = weight[:, :, 1].T
        information[:, threshold, threshold] = weight[:, :, 0].T
        if self.n_categories > 2:
            widening = 1 / np.expm1(_gaps(values).T)
            pull = counts[1:-1].sum(axis=2).T * widening
            narrowing = np.diff(np.eye(self.n_categories)[1:], axis=0)
            gradient -= pull @ narrowing
            information += (narrowing.T * (pull * (1 + widening))[:, None, :]) @ narrowing
        return gradient, information

    def curvature(self, values: Floats, nodes: Floats, counts: Floats) -> Floats:
        return self.scoring(values, nodes, counts)[1]

    def trait_derivatives(self, values: Floats, theta: Floats) -> tuple[Floats, Floats]:
        above, below = logistic(self.logits(values, theta[:, None]))
        slopes = values[:, :1]
        first, second = np.zeros((2, self.n_categories, *above.shape[1:]))
        first[1:] = slopes * below
        first[:-1] -= slopes * above
        bend = slopes**2 * above * below
        second[1:] = -bend
        second[:-1] -= bend
        return first, second

    def information(self, values: Floats, theta: Floats) -> Floats:
        # Curve k bends the two categories beside it, whose probability is P(>= k - 1) - P(>= k + 1).
        above, below = logistic(self.logits(values, theta[:, None]))
        bend = above * below
        if self.n_categories > 2:
            bend[0] *= below[1]
            bend[1:-1] *= above[:-2] - above[2:]
            bend[-1] *= above[-2]
        return values[:, :1] ** 2 * bend.sum(axis=0)


def _gaps(values: Floats) -> Floats:
    """(K - 2, J) distances between neighbouring intercepts, which must be positive."""
    return (values[:, 1:-1] - values[:, 2:]).T
