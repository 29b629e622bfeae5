"""From the maximum under a plain normal trait to the maximum given covariates and clusters."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ogive.arrays import Floats
from ogive.data.cells import held
from ogive.data.responses import Responses
from ogive.display.text import counted, listing
from ogive.errors import ModelError
from ogive.estimation.calibration import Calibration
from ogive.estimation.climbing.em import Solution
from ogive.estimation.climbing.expansion import Scale
from ogive.estimation.climbing.likelihood import Likelihood
from ogive.estimation.climbing.parameters import FIXED, Parameters, flattened
from ogive.estimation.climbing.runaway import LEVEL
from ogive.estimation.conditional.density import COEFFICIENTS, NO_VARIANCE, VARIANCE, ResidualDensity
from ogive.estimation.conditional.levels import Design, Levels
from ogive.estimation.conditional.likelihood import ConditionalLikelihood
from ogive.estimation.conditional.marginal import Margin, MarginalEstimation
from ogive.estimation.conditional.result import ConditionalFit
from ogive.estimation.estep.indicators import Indicators
from ogive.estimation.precision.uncertainty import Estimation
from ogive.estimation.shapes import widened
from ogive.estimation.specifying.selection import Selection
from ogive.model.conditioning import Conditioning

_FIRST_SHARE = 0.1
"""The variance between clusters to start from, as a share of that within."""
_FEW_CLUSTERS = 20
_FAR = 3.0
"""Two categories this many residual SDs apart may be on their way to an infinite gap."""


@dataclass(frozen=True, eq=False)
class Regression:
    """A conditional likelihood and its maximum, on the scale of a person with average covariates."""

    likelihood: ConditionalLikelihood
    solution: Solution

    @classmethod
    def climbed(
        cls,
        data: Responses,
        selection: Selection,
        levels: Levels,
        plain: Likelihood,
        normal: Solution,
        climb: Callable[[Likelihood, Parameters, Floats], Solution],
    ) -> Regression:
        """Start from the `normal` solution of the `plain` likelihood, with no effect of any covariate."""
        rows = np.arange(data.cells.shape[0])[selection.rows]
        design = Design.of(data, rows, levels, centred=_may_shift(normal, plain.trait.reference))
        density = ResidualDensity(len(design.names))
        parameters = widened(normal.parameters, density)
        cells = parameters.sections[-1].cells
        parameters.leader[cells[1:, VARIANCE:]] = FIXED
        if not levels.multilevel:
            parameters.leader[cells[0, VARIANCE]] = FIXED
        if len(parameters.leaders) > ConditionalLikelihood.dense_limit:
            raise ModelError(
                f"`regression` and `multilevel` take up to {ConditionalLikelihood.dense_limit:,} free "
                f"parameters, and this model has {len(parameters.leaders):,}. Fit the items without them, "
                "and give that fit as `anchors`."
            )
        *of_items, of_trait = normal.parameters.split(normal.point.values)
        (start,) = density.starts(of_trait)
        start[0, VARIANCE] = _FIRST_SHARE * start[:, 1].min() ** 2 * levels.multilevel
        weights = None if data.row_weights is None else design.weights
        indicators = Indicators(
            held(selection.cells), plain.indicators.sets, weights, design.groups, len(start)
        )
        likelihood = ConditionalLikelihood(
            indicators, replace(plain.trait, density=density, values=start), design
        )
        solution = climb(likelihood, parameters, flattened([*of_items, start])).after(normal)
        _require_finite(likelihood, solution)
        return cls(likelihood, solution)

    def centred(self, plain: Likelihood) -> Solution:
        """The marginal solution on this scale, on which the items are reviewed."""
        return Margin(self.solution.parameters, self.likelihood.design, False).solution(plain, self.solution)

    def concluded(self, marginal: Calibration) -> Calibration:
        """The calibration of the `centred` solution, moved to the scale on which the intercept is 0."""
        parameters, values = self.solution.parameters, self.solution.point.values
        data, plain, design = marginal.data, marginal.estimation, self.likelihood.design
        section, own = parameters.sections[-1], parameters.split(values)[-1]
        margin = Margin(
            parameters, design, not parameters.free[section.cells[plain.likelihood.trait.reference, 0]]
        )
        solution = margin.solution(plain.likelihood, self.solution)
        solution = replace(solution, point=replace(solution.point, loglik=self.solution.point.loglik))
        sets, trait = plain.likelihood.parts(solution.parameters, solution.point.values)

        cluster = data.cluster.name if data.cluster is not None and design.clusters is not None else None
        sampling = None if cluster is not None and data.weights is None else plain.sampling
        unbounded = np.append(plain.unbounded[: section.start], np.zeros(own.size, bool))
        joint = Estimation(self.likelihood, self.solution, unbounded, sampling, plain.normal_loglik)
        conditioning = Conditioning(
            dict(zip(design.names, margin.coefficients(values).tolist(), strict=True)),
            tuple(margin.intercepts(values).tolist()),
            tuple(own[:, 1].tolist()),
            cluster,
            math.sqrt(own[0, VARIANCE]) if own[0, VARIANCE] > 2 * NO_VARIANCE else 0.0,
        )
        parts = [f"a latent regression on {listing(design.names)}"] * bool(design.names)
        parts += [f"a random mean for each cluster of {cluster}"] * (cluster is not None)
        return Calibration(
            data,
            marginal.selection,
            MarginalEstimation(
                plain.likelihood,
                solution,
                plain.unbounded,
                plain.sampling,
                plain.normal_loglik,
                joint,
                margin,
            ),
            replace(marginal.found, sets=sets, trait=trait),
            marginal.title,
            f"{marginal.method.removesuffix(',')}, including {' and '.join(parts)},",
            marginal.doubts,
            [*marginal.notes, *self._notes(conditioning, margin.shift(values), trait.sds[trait.reference])],
            ConditionalFit,
            conditioning,
        )

    def _notes(self, conditioning: Conditioning, shift: float, sd: float) -> list[str]:
        notes, clusters = [], self.likelihood.design.clusters
        if abs(shift) > 2 * sd:
            notes.append(
                f"The trait is 0 where every covariate is 0, which puts the persons near {shift:,.1f}, and "
                "the items' locations with them. Centre the covariates for locations near 0 with smaller "
                "standard errors; the coefficients and slopes stay the same."
            )
        if clusters is not None and not conditioning.cluster_sd:
            notes.append(
                "The variance between clusters is estimated at zero, where it has no standard error."
            )
        if clusters is not None and clusters.max() + 1 < _FEW_CLUSTERS:
            notes.append(
                f"With only {counted(int(clusters.max()) + 1, 'cluster')}, the variance between them tends "
                "to be too small, and so do the standard errors of what differs between clusters."
            )
        return notes


def _require_finite(likelihood: ConditionalLikelihood, solution: Solution) -> None:
    """Refuse a two-valued covariate if one of its categories fits as well twice as far from the other."""
    parameters, point, design = solution.parameters, solution.point, likelihood.design
    cells = parameters.sections[-1].cells
    for name, column, cell in zip(design.names, design.covariates.T, cells[0, COEFFICIENTS], strict=True):
        ends, slope = np.array([column.min(), column.max()]), point.values[cell]
        if (
            abs(slope) * np.ptp(ends) < _FAR * point.values[cells[:, 1]].min()
            or not np.isin(column, ends).all()
        ):
            continue
        for staying in ends:
            further = point.values.copy()
            further[cell] += slope
            further[cells[:, 0]] -= slope * staying
            grid = likelihood.first_grid(parameters, further)
            if likelihood.evaluate(parameters, further, grid).loglik > point.loglik - LEVEL:
                raise ModelError(
                    f"The coefficient of {name} has no finite estimate: the persons in one of its categories "
                    "gave only extreme answers. Merge it with another, or leave the covariate out."
                )


def _may_shift(normal: Solution, reference: int) -> bool:
    """Whether centring the covariates leaves the model as it is, which a fixed location prevents."""
    parameters, values = normal.parameters, normal.point.values
    if parameters.free[parameters.sections[-1].cells[reference, 0]]:
        return True
    moves = Scale(parameters, values, reference).tangents(values)[:, 0]
    allowed = np.where(parameters.free, moves[parameters.leader], 0)
    return bool(np.isclose(moves, allowed, rtol=0, atol=1e-7)[: parameters.sections[-1].start].all())
