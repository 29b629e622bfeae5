"""A weak specific factor leaves level ridges, on which a climb can come to rest anywhere."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ogive.arrays import Floats
from ogive.estimation.climbing import runaway
from ogive.estimation.climbing.em import Solution
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.factors.likelihood import FactorLikelihood
from ogive.model.factors import slopes_of

_BRISK = 20
"""A climb that ends within so many passes, with no weak factor, has met no ridge."""
_WEAK = 0.5
"""A specific factor needs three slopes beyond this to determine each of them well."""
_NOISE = np.pi**2 / 3


def off_ridges(
    climb: Callable[[FactorLikelihood, Parameters, Floats], Solution],
    likelihood: FactorLikelihood,
    solution: Solution,
) -> Solution:
    """Climb on from a saddle, and send an item that might as well be infinitely steep on its way there."""
    if solution.passes <= _BRISK and not _has_weak_factor(likelihood, solution):
        return solution
    patient = type(likelihood)(
        likelihood.indicators, likelihood.trait, replace(likelihood.effort, tolerance=1e-4)
    )
    for _ in likelihood.trait.density.factors:
        if not solution.converged:
            break
        parameters, point = solution.parameters, solution.point
        inside = ~parameters.at_bound(point.values)[parameters.leaders]
        information = likelihood.observed_information(parameters, point.values, point.grid)
        strengths, directions = np.linalg.eigh(information * np.outer(inside, inside) + np.diag(~inside))
        root = parameters.scattered(directions / np.sqrt(np.abs(strengths) + 1e-12))
        if strengths[0] < -1e-4 and likelihood is not patient:
            likelihood, values = patient, point.values
        elif (steeper := _sent_away(likelihood, solution, root)) is not None:
            values = steeper
        else:
            break
        again = climb(likelihood, parameters, values)
        # A new prior lowers the objective. Nothing else may.
        lower = again.parameters is parameters and again.point.objective < point.objective - runaway.LEVEL
        if lower or not again.converged:
            break
        solution = again.after(solution)
    return solution


def _has_weak_factor(likelihood: FactorLikelihood, solution: Solution) -> bool:
    sets, trait = likelihood.parts(solution.parameters, solution.point.values)
    slopes = np.abs(np.vstack([slopes_of(each, len(trait.density.factors)) for each in sets]))
    return bool(((slopes > _WEAK).sum(axis=0) < (slopes > 0).sum(axis=0).clip(max=3)).any())


def _sent_away(likelihood: FactorLikelihood, solution: Solution, root: Floats) -> Floats | None:
    """The values with one item past the limit for slopes, if its unique variance is as good as zero.

    `root` is a (cells, n) factor of the covariance. In that variance the log-likelihood is near quadratic.
    """
    parameters, values = solution.parameters, solution.point.values
    level: list[tuple[float, float, list[int]]] = []
    for each, section in zip(likelihood.indicators.sets, parameters.sections, strict=False):
        if each.family.n_slopes == 2:
            cells = section.cells[runaway.own_specific(parameters, section)][:, runaway.in_logit(section)]
            slopes = values[cells[:, :2]]
            squares = (slopes**2).sum(axis=1)
            se_of_log = 2 * np.linalg.norm(np.einsum("js,jsn->jn", slopes, root[cells[:, :2]]), axis=1)
            loose = ((_NOISE + squares) ** 2 < 2 * runaway.LEVEL * se_of_log**2) & (
                squares < runaway.STEEP**2
            )
            loose &= ~parameters.has_prior[cells[:, 1]]
            level += zip(np.abs(slopes[loose, 1]), squares[loose], cells[loose].tolist(), strict=True)
    if not level:
        return None
    _, square, own = max(level)
    steeper = values.copy()
    steeper[own] *= 1.5 * runaway.STEEP / np.sqrt(square)
    return np.where(parameters.free, steeper[parameters.leader], values)
