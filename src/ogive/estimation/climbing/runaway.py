"""Slopes that run away: noticing them, and holding them with a weak prior."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.densities.multinormal import MultiNormal
from ogive.estimation.climbing.likelihood import Likelihood
from ogive.estimation.climbing.parameters import Parameters, Section
from ogive.estimation.climbing.point import Point
from ogive.estimation.specifying.wishes import kind_of
from ogive.families.priors import LogNormal, Normal
from ogive.model.factors import family_of, is_bifactor
from ogive.model.parts import ItemSet

STEEP = 10.0
"""A slope beyond this on a unit-SD trait has run away."""
LEVEL = 0.02
"""A value that can grow at less than this cost in log-likelihood has no finite estimate."""
SLOPE_LIMIT = 60.0
"""Where plain maximum likelihood gives up on a slope. It is then reported as having no finite estimate."""
SLOPE_PRIOR = Normal(0.0, 3.0)
INTERCEPT_PRIOR = Normal(0.0, 5.0)

_FAR = 5.0
"""A group this many times narrower or wider than the reference, or this many SDs from it, has run away."""
_RESTART = 4.0
_MOST_PROBES = 30
_SEPARATED = -0.05
"""An item's expected log-likelihood above this means that the trait predicts every answer to it."""


def with_weak_priors(parameters: Parameters, sets: Sequence[ItemSet], rows: Sequence[Ints]) -> Parameters:
    """Weak priors on the slopes and intercepts in these `rows` of each set, where they have none."""
    for each, section, chosen in zip(sets, parameters.sections, rows, strict=False):
        if len(chosen):
            cells = section.cells[chosen]
            slopes = cells[:, : each.family.n_slopes].ravel()
            parameters = parameters.with_prior(SLOPE_PRIOR, steepness_cells(parameters, section, slopes))
            parameters = parameters.with_prior(INTERCEPT_PRIOR, cells[:, each.family.intercepts].ravel())
    return parameters


def running_away(
    likelihood: Likelihood, parameters: Parameters, values: Floats, point: Point, beyond: float = STEEP
) -> list[Bools]:
    """For each set, the items with no prior on their slope that are too steep or perfectly separated."""
    sd_cells = parameters.sections[-1].cells[likelihood.trait.reference, likelihood.trait.density.sd_places]
    sds = np.where(parameters.free[sd_cells], values[sd_cells], 1.0)
    found = []
    for each, section, own, counts, table in zip(
        likelihood.indicators.sets,
        parameters.sections,
        parameters.split(values),
        point.counts,
        point.tables,
        strict=False,
    ):
        slopes = section.cells[:, 0]
        steep = each.family.steepness(section.term.plain(own)) * sds[each.family.first_factor] > beyond
        separated = np.einsum("kjq,kjq->j", counts, table) > _SEPARATED
        if steep.any() or separated.any():
            cells = steepness_cells(parameters, section, slopes)
            separated &= ~parameters.ties[slopes].any(axis=1) & parameters.free[slopes]
            steep = (steep | separated) & parameters.free[cells] & ~parameters.has_prior[cells]
        found.append(steep)
    return found


def endless(
    likelihood: Likelihood, parameters: Parameters, point: Point, steep: Sequence[Bools]
) -> list[Bools]:
    """For each set, those of the `steep` items whose slope has no finite estimate.

    On a nearly level likelihood the climb stops at an arbitrary slope, so each is also tried twice as steep.
    """
    found = running_away(likelihood, parameters, point.values, point, SLOPE_LIMIT / 2)
    doubtful = [
        (place, row) for place, rows in enumerate(steep) for row in np.flatnonzero(rows & ~found[place])
    ]
    for place, row in doubtful if len(doubtful) <= _MOST_PROBES else ():
        section, steeper = parameters.sections[place], point.values.copy()
        family, cells = likelihood.indicators.sets[place].family, section.cells[row : row + 1]
        if family.n_categories == 2 and not likelihood.trait.density.factors:
            # About its half-way point, which for an asymmetric curve is not where the logit is 0.
            middle = family.locations(section.term.plain(steeper[cells])).item()
            steeper[cells] = section.term.rescaled(steeper[cells], -middle, 2)
        else:
            steeper[cells[:, in_logit(section)]] *= 2
        grid = likelihood.first_grid(parameters, steeper)
        found[place][row] = likelihood.evaluate(parameters, steeper, grid).loglik > point.loglik - LEVEL
    return found


def stabilised(
    likelihood: Likelihood, parameters: Parameters, values: Floats, point: Point
) -> tuple[Parameters, Floats] | None:
    """If any item is running away, the table with weak priors on it and values that bring it back."""
    rows = [np.flatnonzero(each) for each in running_away(likelihood, parameters, values, point)]
    if not any(map(len, rows)):
        return None
    pulled = values.copy()
    for each, section, own, chosen in zip(
        likelihood.indicators.sets, parameters.sections, parameters.split(pulled), rows, strict=False
    ):
        excess = np.maximum(1, each.family.steepness(section.term.plain(own[chosen])) / _RESTART)
        own[np.ix_(chosen, in_logit(section))] /= excess[:, None]
    pulled = np.where(parameters.free, pulled[parameters.leader], values)
    sets = likelihood.indicators.sets
    parameters = with_weak_priors(parameters, sets, rows)
    if is_bifactor(sets, likelihood.trait):
        # A specific factor that one item had taken over would pass to the next, so all its slopes are held.
        taken = {family_of(each).factors[1:] for each, chosen in zip(sets, rows, strict=True) if len(chosen)}
        for each, section in zip(sets, parameters.sections, strict=False):
            if family_of(each).factors[1:] in taken - {()}:
                cells = section.cells[own_specific(parameters, section), 1]
                parameters = parameters.with_prior(SLOPE_PRIOR, cells)
    return parameters, pulled


def steadied_groups(
    parameters: Parameters, values: Floats, reference: int
) -> tuple[Parameters, Floats] | None:
    """As `stabilised`, for groups so small or so alike that their SD collapses or their mean runs off."""
    section = parameters.sections[-1]
    if section.n_rows == 1:
        return None
    density = section.term
    size = len(density.factors) if isinstance(density, MultiNormal) and density.correlated else 1
    means, sds = section.cells[:, : 2 * size : 2], section.cells[:, 1 : 2 * size : 2]
    partials = section.cells[:, 2 * size :][:, : math.comb(size, 2)]
    mean, sd = values[means[reference]], values[sds[reference]]
    far = (np.abs(np.log(values[sds] / sd)) > np.log(_FAR)) | (np.abs(values[means] - mean) > _FAR * sd)
    room = 1 - values[partials] ** 2
    lost = far.any(axis=1) | (room * _FAR**2 < room[reference]).any(axis=1)
    lost &= parameters.free[sds[:, 0]] & ~parameters.has_prior[sds[:, 0]]
    if not lost.any():
        return None
    pulled = values.copy()
    pulled[sds[lost]] = values[sds[lost]].clip(sd / 2, 2 * sd)
    pulled[partials[lost]] = values[partials[reference]]
    for factor in range(size):
        unit = float(f"{sd[factor]:.1g}")
        parameters = parameters.with_prior(LogNormal(math.log(unit), 0.5), sds[lost, factor])
        centre = unit * round(mean[factor] / unit)
        parameters = parameters.with_prior(Normal(centre, 3 * unit), means[lost, factor])
    return parameters.with_prior(Normal(0.0, 0.5), partials[lost].ravel()), pulled


def held_groups(parameters: Parameters, reference: int) -> Bools:
    """(groups,) those that `steadied_groups` has put under a prior."""
    sds = parameters.sections[-1].cells[:, 1]
    return parameters.has_prior[sds] & (np.arange(len(sds)) != reference)


def held_by_prior(parameters: Parameters, before: Parameters) -> list[Bools]:
    """For each set, the items whose slope has gained a prior since `before`."""
    gained = parameters.has_prior & ~before.has_prior
    return [
        gained[steepness_cells(parameters, section, section.cells[:, 0])]
        for section in parameters.sections[:-1]
    ]


def own_specific(parameters: Parameters, section: Section) -> Bools:
    """Which items of a bifactor model have a specific slope that is neither fixed nor tied."""
    return parameters.free[section.cells[:, 1]] & ~parameters.ties[section.cells[:, 1]].any(axis=1)


def in_logit(section: Section) -> Bools:
    """Which of an item's parameters grow together as it gets steeper in one place."""
    return np.array([kind_of(name) in ("a", "d", "t") for name in section.term.names])


def steepness_cells(parameters: Parameters, section: Section, slopes: Ints) -> Ints:
    """The cells that make items steep: their slopes or, where those are fixed, the SD that stands in."""
    means, sds = parameters.sections[-1].cells[:, 2 * section.term.first_factor :][:, :2].T
    if parameters.free[means].all():
        # Anchors set the unit, so the SD stands in for nothing.
        return slopes
    return np.where(parameters.free[slopes], slopes, sds[parameters.free[means].argmin()])
