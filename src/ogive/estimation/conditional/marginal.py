"""A conditional solution as one on a plain normal trait, the form in which every other analysis reads it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ogive.arrays import Floats
from ogive.densities.normal import NormalDensity
from ogive.estimation.climbing.blockwise import Blockwise
from ogive.estimation.climbing.em import Solution
from ogive.estimation.climbing.likelihood import Likelihood
from ogive.estimation.climbing.parameters import Parameters, flattened
from ogive.estimation.conditional.density import COEFFICIENTS, VARIANCE, structural_cells
from ogive.estimation.conditional.levels import Design
from ogive.estimation.conditional.likelihood import ConditionalLikelihood
from ogive.estimation.precision.covariance import Covariance
from ogive.estimation.precision.uncertainty import Estimation
from ogive.estimation.shapes import widened

_STEP = 1e-6


@dataclass(frozen=True, eq=False)
class Margin:
    """The map from a conditional model's cells to the items' and each group's overall mean and SD."""

    parameters: Parameters
    design: Design
    at_zero: bool
    """Whether to move the origin from a person with average covariates to one whose covariates are 0."""

    def coefficients(self, values: Floats) -> Floats:
        """In the covariates' own units."""
        return self.parameters.split(values)[-1][0, COEFFICIENTS] / self.design.units

    def shift(self, values: Floats) -> float:
        return float(self.design.centres @ self.coefficients(values)) * self.at_zero

    def intercepts(self, values: Floats) -> Floats:
        centred = self.parameters.split(values)[-1][:, 0]
        return centred + (self.shift(values) - self.design.centres @ self.coefficients(values))

    def explained(self, values: Floats) -> tuple[Floats, Floats]:
        """The (groups,) means and variances of what the covariates add to the trait."""
        groups, weights = self.design.groups, self.design.weights
        added = self.design.covariates @ self.parameters.split(values)[-1][0, COEFFICIENTS]
        means = np.bincount(groups, weights * added) / np.bincount(groups, weights)
        return means, np.bincount(groups, weights * (added - means[groups]) ** 2) / np.bincount(
            groups, weights
        )

    def __call__(self, values: Floats) -> Floats:
        *of_items, own = self.parameters.split(values)
        shift, (means, variances) = self.shift(values), self.explained(values)
        moments = [own[:, 0] + means + shift, np.sqrt(own[:, 1] ** 2 + variances + own[0, VARIANCE])]
        pairs = zip(self.parameters.sections, of_items, strict=False)
        moved = [section.term.rescaled(each, -shift, 1.0) if shift else each for section, each in pairs]
        return flattened([*moved, np.column_stack(moments)])

    def solution(self, likelihood: Likelihood, joint: Solution) -> Solution:
        """One pass of the plain `likelihood` at the values that `joint` implies."""
        parameters, values = widened(joint.parameters, NormalDensity()), self(joint.point.values)
        point = likelihood.evaluate(parameters, values, likelihood.first_grid(parameters, values))
        return replace(joint, parameters=parameters, point=point)

    def covariance(self, values: Floats, matrix: Floats) -> Floats:
        """By the delta method, with the covariates taken as given."""
        parameters, start = self.parameters, self.parameters.sections[-1].start
        cells = structural_cells(parameters)
        blocks: list[Floats] = []
        for section, own in zip(parameters.sections, parameters.split(values), strict=True):
            # A shift is linear in an item's parameters, or nearly so.
            moves = [
                section.term.rescaled(own + nudge, -self.shift(values), 1.0)
                - section.term.rescaled(own - nudge, -self.shift(values), 1.0)
                for nudge in _STEP * np.eye(own.shape[1])
            ]
            blocks.append(np.stack(moves, axis=2) / (2 * _STEP))
        nudges = _STEP * (cells[:, None] == np.arange(len(values)))
        by_structure = np.array([self(values + each) - self(values) for each in nudges]).T / _STEP

        def times(vectors: Floats) -> Floats:
            product = by_structure @ vectors[cells]
            product[:start] += Blockwise(parameters, blocks).times(vectors)[:start]
            return product

        known = matrix.diagonal() * 0 + 1
        known = np.append(known[:start], np.full(len(by_structure) - start, known[cells].min()))
        return times(times(np.nan_to_num(matrix)).T) * known * known[:, None]


@dataclass(frozen=True, eq=False)
class MarginalEstimation(Estimation):
    """The items and the trait's overall distribution, with the covariance that the `joint` estimation gives.

    Its `sampling` has the clusters even where they are modelled, as statistics that sum over persons need.
    """

    joint: Estimation
    margin: Margin

    @property
    def conditional(self) -> ConditionalLikelihood:
        assert isinstance(self.joint.likelihood, ConditionalLikelihood)
        return self.joint.likelihood

    @property
    def se_method(self) -> str:
        return self.joint.se_method

    @cached_property
    def covariance(self) -> Covariance:
        unweighted = self.sampling is None and self.joint.sampling is not None
        matrix = (replace(self.joint, sampling=None) if unweighted else self.joint).covariance.matrix
        assert matrix is not None
        matrix, sections = (
            self.margin.covariance(self.joint.values, matrix),
            self.solution.parameters.sections,
        )
        return Covariance([matrix[each.cells[:, :, None], each.cells[:, None]] for each in sections], matrix)
