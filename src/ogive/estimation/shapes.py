"""From the maximum under a normal trait to the maximum under a density of another shape."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ogive.arrays import Floats
from ogive.densities.base import Density
from ogive.errors import ModelError
from ogive.estimation.climbing.em import Solution
from ogive.estimation.climbing.likelihood import Likelihood
from ogive.estimation.climbing.parameters import FIXED, Parameters, all_free, flattened
from ogive.estimation.specifying.specification import degrees_of_freedom

_FEATURES = 12
"""However many parameters a density has, this many degrees of freedom determine what matters about it."""
_FEWEST_ANSWERS = 50


def too_thin(tally: Floats) -> str:
    """Why the trait's shape cannot be judged from items with this (items, scores) `tally`, or nothing.

    Estimates from few answers are biased. All items share that bias, so the likelihood ratio sees it.
    """
    typical = np.median(tally.sum(axis=1)[np.count_nonzero(tally, axis=1) > 1])
    if typical >= _FEWEST_ANSWERS:
        return ""
    return (
        f"Too few answers an item: the median is {typical:g}, and with under {_FEWEST_ANSWERS} the error in "
        "the item estimates passes for a shape of the trait, which therefore has no test."
    )


def widened(parameters: Parameters, density: Density) -> Parameters:
    """The table with `density` for the trait. Constraints on items, means and SDs carry over."""
    *of_items, of_trait = parameters.sections
    wide = all_free(
        [*(each.term for each in of_items), density], [each.n_rows for each in parameters.sections]
    )
    old, new = (
        np.append(np.arange(of_trait.start), each.cells[:, :2]) for each in (of_trait, wide.sections[-1])
    )
    moved = np.full(len(parameters.leader), FIXED)
    moved[old] = new
    wide.leader[new] = np.where(parameters.free, moved[parameters.leader], FIXED)[old]
    wide.lower[new], wide.upper[new] = parameters.lower[old], parameters.upper[old]
    wide = replace(wide, priors=tuple((prior, moved[cells]) for prior, cells in parameters.priors))
    prior = density.shape_prior
    return wide if prior is None else wide.with_prior(prior, wide.sections[-1].cells[:, 2:].ravel())


def reshaped(
    likelihood: Likelihood,
    normal: Solution,
    density: Density,
    climb: Callable[[Likelihood, Parameters, Floats], Solution],
) -> tuple[Likelihood, Solution]:
    """The best maximum over the density's starts. The items start where the normal left them."""
    spare = degrees_of_freedom(likelihood.indicators.sets, len(likelihood.trait.groups)) - len(
        normal.parameters.leaders
    )
    if spare < min(density.shape_df, _FEATURES):
        raise ModelError(
            f"The {density.title} is not identified: the items leave only {max(spare, 0)} degrees of "
            'freedom for the shape of the trait. Add items, or keep density="normal".'
        )
    *of_items, of_trait = normal.parameters.split(normal.point.values)
    starts = density.starts(of_trait)
    likelihood = Likelihood(
        likelihood.indicators, replace(likelihood.trait, density=density, values=starts[0])
    )
    parameters = widened(normal.parameters, density)
    solutions = [climb(likelihood, parameters, flattened([*of_items, start])) for start in starts]
    best = max(solutions, key=lambda each: each.point.objective + 1e-4 * each.converged)
    return likelihood, replace(best, passes=sum(each.passes for each in [normal, *solutions]))
