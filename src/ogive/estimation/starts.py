"""Starting values, and the search over several starts where the likelihood has several maxima."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ogive.arrays import Floats
from ogive.errors import ModelError
from ogive.estimation.em import Solution
from ogive.estimation.locations import ByLocation
from ogive.estimation.parameters import FIXED, Parameters, flattened
from ogive.estimation.specification import Specification
from ogive.families.base import Family

Climb = Callable[[Parameters, Floats], Solution]


def best_solution(
    specification: Specification,
    tally: Floats,
    loadings: Floats,
    climb: Climb,
    families: Sequence[Family] | None = None,
) -> Solution:
    """Climb from the usual start. If asymptotes are free of priors, also from two others, and keep the best.

    One is the maximum of the next simpler model, so a richer model never ends below it. The other is the
    maximum under the default priors. `families` stand in for the sets' own when the simpler model is fitted.
    """
    parameters = specification.parameters
    families = families or [each.family for each in specification.sets]
    start = starting_values(specification, families, tally, loadings)
    solutions = [climb(parameters, start)]

    simpler, fixed_values, steadied = list(families), specification.fixed_values.copy(), parameters
    for place, (family, section) in enumerate(zip(families, parameters.sections, strict=False)):
        cells = section.cells[:, len(family.names) - 1]
        loose = cells[parameters.free[cells] & ~parameters.has_prior[cells]]
        if len(loose) and (parent := family.simpler()) is not None:
            simpler[place], fixed_values[loose] = parent, parent.implied[family.names[-1]]
            for name, prior in family.weak_priors(None).items():
                steadied = steadied.with_prior(prior, section.cells[:, family.names.index(name)])
    if steadied is parameters:
        return solutions[0]

    leader = np.where(np.isnan(fixed_values), parameters.leader, FIXED)
    nested = replace(specification, parameters=replace(parameters, leader=leader), fixed_values=fixed_values)
    steps = [best_solution(nested, tally, loadings, climb, simpler), climb(steadied, start)]
    solutions += [climb(parameters, step.point.values) for step in steps]
    best = max(solutions, key=lambda each: each.point.objective + 1e-4 * each.converged)
    return replace(best, passes=sum(each.passes for each in solutions + steps))


def starting_values(
    specification: Specification, families: Sequence[Family], tally: Floats, loadings: Floats
) -> Floats:
    """Values from each item's (items, scores) `tally` and loading, made to meet the constraints."""
    parameters, trait = specification.parameters, specification.trait.values.copy()
    slope_cells = [section.cells[:, 0] for section in parameters.sections[:-1]]
    fixed = parameters.split(specification.fixed_values)
    low, high = parameters.support
    starts, replaced_slopes = [], []
    for each, family, section, cells, own_fixed in zip(
        specification.sets, families, parameters.sections, slope_cells, fixed, strict=False
    ):
        chosen = np.take_along_axis(tally[each.items], each.scores, axis=1)
        own = loadings[each.items]
        shared = ~parameters.free[cells] | parameters.ties[cells].any(axis=1)
        own = np.where(shared, max(own.mean(), 0.2), np.where(low[cells] >= 0, np.maximum(own, 0.1), own))
        start: Floats = np.empty(own_fixed.shape)
        start[:, : len(family.names)] = family.start(chosen / chosen.sum(axis=1, keepdims=True), own)
        start[:, len(family.names) :] = [
            family.implied[name] for name in each.family.names[len(family.names) :]
        ]
        replaced_slopes += start[~parameters.free[cells], 0].tolist()
        if isinstance(section.term, ByLocation):
            start[:, 0] = np.copysign(np.maximum(np.abs(start[:, 0]), 0.5), start[:, 0])
            start[:, 0] = np.copysign(
                start[:, 0], np.where(np.isnan(own_fixed[:, 0]), start[:, 0], own_fixed[:, 0])
            )
            start = family.to_reported(start)
        if family.n_categories > 2:
            _keep_order(start[:, family.intercepts], own_fixed[:, family.intercepts])
        starts.append(start)
    if parameters.free[parameters.sections[-1].cells[specification.trait.reference, 1]] and replaced_slopes:
        trait[:, 1] = np.mean(replaced_slopes)

    values = flattened([*starts, trait])
    for prior, cells in parameters.priors:
        values[cells[(values[cells] <= low[cells]) | (values[cells] >= high[cells])]] = prior.typical
    values = np.where(parameters.free, values[parameters.leader], specification.fixed_values)
    for section, own in zip(parameters.sections, parameters.split(values), strict=True):
        if parameters.free[section.span].all() and not parameters.priors:
            continue
        if (
            not np.isfinite(section.term.log_table(own, np.zeros((1, 1)))).all()
            or (
                (own.ravel() < parameters.lower[section.span])
                | (own.ravel() > parameters.upper[section.span])
            ).any()
        ):
            raise ModelError(
                "The fixed values and priors allow no valid model. Thresholds must differ and be in order "
                "(rising for a positive slope), and c must be below u, with both between 0 and 1."
            )
    return values


def _keep_order(thresholds: Floats, fixed: Floats) -> None:
    """Move each item's free thresholds, in place, so that they fall in order around its fixed ones."""
    places = np.arange(fixed.shape[1])
    for row in np.flatnonzero(~np.isnan(fixed).all(axis=1)):
        known = np.flatnonzero(~np.isnan(fixed[row]))
        beyond = thresholds[row] - thresholds[row, np.clip(places, known[0], known[-1])]
        thresholds[row] = np.interp(places, known, fixed[row, known]) + beyond
