"""Rotating an exploratory solution, and carrying its covariance through the rotation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.estimation.factors.criteria import CRITERIA
from ogive.estimation.precision.covariance import Covariance
from ogive.estimation.precision.uncertainty import Estimation
from ogive.model.factors import normal_of
from ogive.model.tables import D
from ogive.threads import own_threads

_STEP = 1e-6


@dataclass(frozen=True, eq=False)
class Rotated(Estimation):
    """`values` and `covariance` are those of the rotated factors, while `solution` stays as it was found."""

    unrotated: Estimation
    rotation: str

    @property
    def phrase(self) -> str:
        return "no rotation" if self.rotation == "none" else f"{self.rotation} rotation"

    @cached_property
    def values(self) -> Floats:
        return self._turned(self.unrotated.values, self._axes)

    @cached_property
    def covariance(self) -> Covariance:
        """By the delta method, with the axes following the estimates so as to stay at their minimum."""
        before, values, axes = self.unrotated.covariance.matrix, self.unrotated.values, self._axes
        assert before is not None
        parameters, criterion = self.solution.parameters, CRITERIA[self.rotation]
        moving = np.concatenate([self._slopes, parameters.sections[-1].cells], axis=None)

        def outcome(own: Floats, turn: Floats) -> Floats:
            moved = values.copy()
            moved[moving] = own
            conditions = criterion.conditions(self._loadings(moved), turn)
            return np.concatenate([conditions, self._turned(moved, turn)[moving]], axis=None)

        with own_threads(), np.errstate(all="ignore"):
            pushed, direct = np.vsplit(_jacobian(lambda own: outcome(own, axes), values[moving]), [axes.size])
            held, through = np.vsplit(
                _jacobian(lambda turn: outcome(values[moving], turn), axes), [axes.size]
            )
            jacobian = direct - through @ np.linalg.pinv(held) @ pushed
            jacobian[self.unbounded[moving]] = 0
            matrix, unknown = np.nan_to_num(before), np.isnan(before.diagonal())
            matrix[moving] = jacobian @ matrix[moving]
            matrix[:, moving] = matrix[:, moving] @ jacobian.T
        unknown[moving] = (jacobian[:, unknown[moving]] != 0).any(axis=1)
        matrix[unknown] = matrix[:, unknown] = np.nan
        return Covariance.whole(parameters, matrix)

    @cached_property
    def _slopes(self) -> Ints:
        """(items, factors) cells."""
        size = len(self.likelihood.trait.density.factors)
        return np.vstack([each.cells[:, :size] for each in self.solution.parameters.sections[:-1]])

    @cached_property
    def _axes(self) -> Floats:
        """With the largest factor first, and each pointing the way of most of its squared loadings."""
        loadings = self._loadings(self.unrotated.values)
        axes = CRITERIA[self.rotation].best_axes(loadings)
        turned = loadings @ axes
        signs = np.where((turned * np.abs(turned)).sum(axis=0) < 0, -1, 1)
        return (axes * signs)[:, np.argsort(-(turned**2).sum(axis=0), kind="stable")]

    def _loadings(self, values: Floats) -> Floats:
        slopes = values[self._slopes] / D
        return slopes / np.sqrt(1 + (slopes**2).sum(axis=1, keepdims=True))

    def _turned(self, values: Floats, axes: Floats) -> Floats:
        trait, turned, size = self.likelihood.trait, values.copy(), len(axes)
        turned[self._slopes] = values[self._slopes] @ axes
        of_trait = self.solution.parameters.split(turned)[-1]
        of_trait[:] = normal_of(trait).transformed(of_trait, np.zeros(size), axes)
        # What the rotation leaves standard must be exactly so, or it would seem to be estimated.
        standard = slice(2 * size if CRITERIA[self.rotation].oblique else None)
        of_trait[trait.reference, standard] = np.asarray(trait.density.standard)[standard]
        return turned


def rotated(estimation: Estimation, rotation: str) -> Rotated:
    """An exploratory `estimation`, whether rotated already or not, under this `rotation`."""
    unrotated = estimation.unrotated if isinstance(estimation, Rotated) else estimation
    found = {each.name: getattr(unrotated, each.name) for each in fields(Estimation)}
    return Rotated(**found, unrotated=unrotated, rotation=rotation)


def _jacobian(function: Callable[[Floats], Floats], at: Floats) -> Floats:
    nudges = (_STEP * np.eye(1, at.size, place).reshape(at.shape) for place in range(at.size))
    return np.column_stack([function(at + nudge) - function(at - nudge) for nudge in nudges]) / (2 * _STEP)
