"""A weak specific factor leaves level ridges, on which a climb can come to rest short of a maximum."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ogive.arrays import Floats
from ogive.estimation.em import Solution
from ogive.estimation.factors.likelihood import FactorLikelihood
from ogive.estimation.parameters import Parameters

_BRISK = 20
"""A climb that ends within so many passes has met no ridge."""


def past_saddle(
    climb: Callable[[FactorLikelihood, Parameters, Floats], Solution],
    likelihood: FactorLikelihood,
    solution: Solution,
) -> Solution:
    """`solution`, or if the objective curves upward there, the end of a far more patient climb."""
    parameters, point = solution.parameters, solution.point
    if solution.passes <= _BRISK or not solution.converged:
        return solution
    inside = ~parameters.at_bound(point.values)[parameters.leaders]
    information = likelihood.observed_information(parameters, point.values, point.grid)
    if np.linalg.eigvalsh(information[np.ix_(inside, inside)]).min(initial=0) > -1e-4:
        return solution
    effort = replace(likelihood.effort, tolerance=1e-4)
    again = climb(type(likelihood)(likelihood.indicators, likelihood.trait, effort), parameters, point.values)
    return again.after(solution) if again.converged else solution
