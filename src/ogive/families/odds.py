"""Families in which the log odds of every category against the lowest is a straight line in the trait."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from ogive.arrays import Floats
from ogive.families.base import Family


class LinearOdds(Family):
    """Divide-by-total models (Thissen & Steinberg, 1986). Each says how its parameters make the lines."""

    @property
    @abstractmethod
    def design(self) -> tuple[Floats, Floats]:
        """(K, n_slopes) and (K, K - 1) maps to categories' slopes and intercepts. First rows are 0."""

    def lines(self, values: Floats) -> tuple[Floats, Floats]:
        """Each category's slope and intercept, both (K, J)."""
        to_slopes, to_intercepts = self.design
        return to_slopes @ values[:, : self.n_slopes].T, to_intercepts @ values[:, self.intercepts].T

    def sufficient_slopes(self, values: Floats) -> Floats:
        return self.lines(values)[0][1:]

    def bends(self, values: Floats) -> tuple[Floats, Floats]:
        lower, upper = np.triu_indices(self.n_categories, 1)
        slopes, intercepts = self.lines(values)
        return (slopes[upper] - slopes[lower]).T, (intercepts[upper] - intercepts[lower]).T

    def sharpness(self, values: Floats, information: Floats) -> Floats:
        # Where middle categories are rare, the item jumps over them more steeply than any one step does.
        widest_step = np.diff(np.sort(self.lines(values)[0], axis=0), axis=0).max(axis=0)
        return np.maximum(widest_step, 2 * np.sqrt(information.max(axis=1)))

    def log_table(self, values: Floats, nodes: Floats) -> Floats:
        table = self._below_peak(values, nodes[:, 0])
        table -= np.log(np.exp(np.maximum(table, -100)).sum(axis=0))
        return table

    def gradients(self, values: Floats, nodes: Floats) -> Floats:
        design = np.hstack(self.design).T
        means = np.tensordot(design, self._chances(values, nodes[:, 0]), 1)
        gradients = design[:, :, None, None] - means[:, None]
        gradients[: self.n_slopes] *= nodes[:, 0]
        return gradients

    def scoring(self, values: Floats, nodes: Floats, counts: Floats) -> tuple[Floats, Floats]:
        # A multinomial regression, whose information is its exact curvature.
        chances, powers = self._chances(values, nodes[:, 0]), np.vander(nodes[:, 0], 3, increasing=True)
        fitted = chances * counts.sum(axis=0)
        design, power = np.hstack(self.design), self._powers
        gradient = np.einsum("kjp,kp->jp", ((counts - fitted) @ powers)[:, :, power], design)
        by_item = fitted[1:].transpose(1, 0, 2)[:, None] * powers.T[:, None]
        covariances = -(by_item @ chances[1:].transpose(1, 2, 0)[:, None])
        diagonal = np.arange(self.n_categories - 1)
        covariances[:, :, diagonal, diagonal] += (fitted[1:] @ powers).transpose(1, 2, 0)
        mapped, places = design[1:].T @ covariances @ design[1:], np.arange(len(power))
        return gradient, mapped[:, power[:, None] + power, places[:, None], places]

    def curvature(self, values: Floats, nodes: Floats, counts: Floats) -> Floats:
        return self.scoring(values, nodes, counts)[1]

    def trait_derivatives(self, values: Floats, theta: Floats) -> tuple[Floats, Floats]:
        chances, slopes = self._chances(values, theta), self.lines(values)[0]
        # Measured from the likeliest category, a tiny derivative in the tails keeps its digits and its sign.
        likeliest = np.take_along_axis(slopes.T, chances.argmax(axis=0), axis=1)
        first = slopes[:, :, None] - likeliest
        first -= (chances * first).sum(axis=0)
        return first, np.broadcast_to(-(chances * first**2).sum(axis=0), first.shape)

    def information(self, values: Floats, theta: Floats) -> Floats:
        chances, slopes = self._chances(values, theta), self.lines(values)[0][:, :, None]
        return (chances * (slopes - (chances * slopes).sum(axis=0)) ** 2).sum(axis=0)

    @cached_property
    def _powers(self) -> np.ndarray[tuple[int], np.dtype[np.intp]]:
        """(P,) the power of the trait that each parameter multiplies."""
        return np.repeat([1, 0], [self.n_slopes, self.n_categories - 1])

    def _below_peak(self, values: Floats, theta: Floats) -> Floats:
        slopes, intercepts = self.lines(values)
        logits = slopes[:, :, None] * theta
        logits += intercepts[:, :, None]
        logits -= logits.max(axis=0)
        return logits

    def _chances(self, values: Floats, theta: Floats) -> Floats:
        odds = np.exp(np.maximum(self._below_peak(values, theta), -250))
        odds /= odds.sum(axis=0)
        return odds


def lines_from_means(shares: Floats, means: Floats) -> tuple[Floats, Floats]:
    """(J, K) slopes and intercepts of categories from shares and mean traits (discriminant analysis)."""
    means = means - (shares * means).sum(axis=1, keepdims=True)
    within = np.maximum(1 - (shares * means**2).sum(axis=1, keepdims=True), 0.25)
    return means / within, np.log(shares) - means**2 / (2 * within)


def evenly_spaced_means(shares: Floats, loadings: Floats) -> Floats:
    """(J, K) the mean trait in each category, if it rises evenly and the item has this loading."""
    scores = np.arange(shares.shape[1]) - shares @ np.arange(shares.shape[1])[:, None]
    return loadings[:, None] * scores / np.sqrt((shares * scores**2).sum(axis=1, keepdims=True))
