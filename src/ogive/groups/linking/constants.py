"""The slope and intercept of a link, and how they follow the estimates that they come from.

Every method makes some features of the anchors agree between the forms, by least squares (Kolen & Brennan,
2014, chapter 6). Standard errors are by the delta method (Ogasawara, 2001).
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ogive.arrays import Bools, Floats
from ogive.display.text import listing
from ogive.errors import ModelError
from ogive.groups.linking.anchors import STEP, Anchors, Features
from ogive.model.curves import NORMAL_NODES, NORMAL_WEIGHTS, chances, item_expected_scores
from ogive.model.parts import ItemSet, Trait


class Nodes(NamedTuple):
    """Where on the old scale curves are compared, and with what (Q,) weights, which add up to 1."""

    theta: Floats
    weights: Floats

    @classmethod
    def over(cls, trait: Trait) -> Nodes:
        """A normal distribution with the reference group's mean and SD."""
        mean, sd = trait.values[trait.reference, :2]
        return cls(mean + sd * NORMAL_NODES, NORMAL_WEIGHTS)


def slopes(each: ItemSet) -> Floats:
    """(J, 1)"""
    return each.family.slopes(each.values)[:, None]


def centres(each: ItemSet) -> Floats:
    """(J, 1) the mean of each item's locations."""
    return each.family.locations(each.values).mean(axis=1, keepdims=True)


def expected_scores(each: ItemSet, nodes: Nodes) -> Floats:
    """(J, Q)"""
    return item_expected_scores(each, nodes.theta)


def _location_sums(each: ItemSet, _: Nodes) -> Floats:
    return each.family.locations(each.values).sum(axis=1, keepdims=True)


def _means(each: ItemSet, nodes: Nodes) -> Floats:
    return np.hstack([_location_sums(each, nodes), np.abs(slopes(each))])


def _moments(each: ItemSet, nodes: Nodes) -> Floats:
    squares = (each.family.locations(each.values) - nodes.weights @ nodes.theta) ** 2
    return np.hstack([_location_sums(each, nodes), squares.sum(axis=1, keepdims=True)])


def _category_curves(each: ItemSet, nodes: Nodes) -> Floats:
    return np.hstack(list(chances(each, nodes.theta) * np.sqrt(nodes.weights)))


def _rising_scores(each: ItemSet, nodes: Nodes) -> Floats:
    # A reverse-keyed anchor would cancel the others' rise in the test's curve.
    return expected_scores(each, nodes) * np.sign(slopes(each)) * np.sqrt(nodes.weights)


class Method(NamedTuple):
    title: str
    features: Callable[[ItemSet, Nodes], Floats]
    summed: bool
    """Whether it is the sums over anchors that must agree, or each anchor's own features."""
    by_parameters: bool


METHODS = {
    "stocking-lord": Method("Stocking-Lord", _rising_scores, summed=True, by_parameters=False),
    "haebara": Method("Haebara", _category_curves, summed=False, by_parameters=False),
    "mean-mean": Method("mean/mean", _means, summed=True, by_parameters=True),
    "mean-sigma": Method("mean/sigma", _moments, summed=True, by_parameters=True),
}
_SHORT = {"sl": "stocking-lord", "tcc": "stocking-lord", "hb": "haebara", "mm": "mean-mean"}
_SHORT |= {"ms": "mean-sigma", "meansd": "mean-sigma", "stockingandlord": "stocking-lord"}


def letters(name: object) -> str:
    """A name without its case and punctuation."""
    return re.sub("[^a-z]", "", str(name).lower())


def method_named(name: str) -> str:
    """The key in `METHODS` for a spelling such as "Stocking.Lord", "mean/sigma" or "SL"."""
    spellings = _SHORT | {letters(key): key for key in METHODS}
    if letters(name) not in spellings:
        raise ModelError(f"There is no linking method {name!r}. The methods are {listing(METHODS)}.")
    return spellings[letters(name)]


def scale_derivatives(anchors: Anchors, of: Features, constants: Floats) -> Floats:
    """(n, 2, F) of the new form's features in the slope and the intercept."""
    at = anchors.new.features
    rises = [at(of, *(constants + by)) - at(of, *(constants - by)) for by in STEP * np.eye(2)]
    return np.stack(rises, axis=1) / (2 * STEP)


def rough_constants(anchors: Anchors, used: Bools) -> Floats:
    """(2,) from the medians of what single anchors say, which a few drifted ones cannot move far."""
    new, old = anchors.new.features, anchors.old.features
    slope = np.median((new(slopes) / old(slopes))[used])
    return np.array([slope, np.median((old(centres) - slope * new(centres))[used])])


@dataclass(frozen=True, eq=False)
class Constants:
    """One method's link through the `used` anchors."""

    anchors: Anchors
    method: Method
    nodes: Nodes
    used: Bools

    @cached_property
    def values(self) -> Floats:
        """(2,) the slope and the intercept."""
        from scipy.optimize import least_squares

        anchors, start = self.anchors, rough_constants(self.anchors, self.used)
        target = anchors.old.features(self._features)

        def constants(steps: Floats) -> Floats:
            stretch = 1.0 if anchors.rigid else np.exp(np.clip(steps[1] - 1, -20, 20))
            return np.array([start[0] * stretch, start[1] + steps[0] - 1])

        def gaps(steps: Floats) -> Floats:
            return self._pooled(anchors.new.features(self._features, *constants(steps)) - target).ravel()

        origin = np.ones(1 if anchors.rigid else 2)
        found = least_squares(gaps, origin, method="lm", xtol=1e-9, ftol=1e-13, gtol=1e-13)
        if not found.success or np.linalg.matrix_rank(np.asarray(found.jac), tol=1e-7) < len(origin):
            raise ModelError(
                f"The anchors do not determine a {self.method.title} link: they are too alike, or lie far "
                "from the trait levels at which they are compared. Add anchors, or choose another method."
            )
        return constants(found.x)

    @cached_property
    def influences(self) -> tuple[Floats, Floats]:
        """(n, P, 2) derivatives of the constants in the new form's parameters, and in the old form's."""
        anchors, of = self.anchors, self._with_slopes
        along = scale_derivatives(anchors, of, self.values)
        # At the solution the gaps between the forms are orthogonal to these two directions.
        tests = np.broadcast_to(self._pooled(along), along.shape) if self.method.summed else along
        tests = tests * self.used[:, None, None]
        tests[:, :, 0] = 0
        if anchors.rigid:
            tests[:, 0], tests[:, 0, 0] = 0, self.used
        inverse = np.linalg.inv(np.einsum("jcf,jdf->cd", tests, along))
        new, old = anchors.new.derivatives(of, *self.values), anchors.old.derivatives(of)
        return -new @ tests.mT @ inverse.T, old @ tests.mT @ inverse.T

    @cached_property
    def shared(self) -> tuple[Floats, Floats]:
        """(n, P, 2) the covariances of the constants with the new form's parameters, and with the old's."""
        new, old = self.influences
        return self.anchors.new.covariance_times(new), self.anchors.old.covariance_times(old)

    @property
    def covariance(self) -> Floats:
        """(2, 2) for independent samples. A form without covariances adds nothing."""
        pairs = zip(self.influences, self.shared, strict=True)
        return np.sum([np.einsum("jpc,jpd->cd", *pair) for pair in pairs], axis=0)

    def _features(self, each: ItemSet) -> Floats:
        shift_only = self.anchors.rigid and self.method.by_parameters
        return (_location_sums if shift_only else self.method.features)(each, self.nodes)

    def _with_slopes(self, each: ItemSet) -> Floats:
        return np.hstack([slopes(each), self._features(each)])

    def _pooled(self, by_anchor: Floats) -> Floats:
        return by_anchor[self.used].sum(axis=0) if self.method.summed else by_anchor[self.used]
