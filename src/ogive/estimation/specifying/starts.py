"""Starting values, and the search over several starts where the likelihood has several maxima."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ogive.arrays import Floats
from ogive.data.inspection.structure import direction
from ogive.errors import ModelError
from ogive.estimation.climbing.em import Solution
from ogive.estimation.climbing.parameters import FIXED, Parameters, flattened
from ogive.estimation.estep.indicators import Indicators
from ogive.estimation.specifying.options import category_means
from ogive.estimation.specifying.specification import Specification
from ogive.families.base import Family, correlation_with_scores
from ogive.families.coordinates import ByLocation
from ogive.model.parts import ItemSet
from ogive.model.tables import by_item

Climb = Callable[[Parameters, Floats], Solution]


@dataclass(frozen=True, eq=False)
class Sketch:
    """What a first look at the data says of each item."""

    shares: list[Floats]
    """(J, K) for each set, none of them 0."""
    loadings: Floats
    """(items,) correlations with the trait."""
    means: list[Floats] | None
    """(J, K) for each set, the mean trait in each category; only where some items have no order."""

    @classmethod
    def of(cls, indicators: Indicators, tally: Floats, loadings: Floats) -> Sketch:
        """From the (items, scores) `tally`, and the `loadings` of the scores taken as numbers."""
        sets = indicators.sets
        shares = [category_shares(each, tally) for each in sets]
        if all(each.family.ordered for each in sets):
            return cls(shares, loadings, None)
        means = category_means(indicators, shares, loadings)
        loadings = by_item(len(loadings), sets, list(map(correlation_with_scores, shares, means)))
        known = [loadings[each.items] for each in sets if each.family.ordered]
        sign = direction(np.concatenate(known)) if known else 1
        return cls(shares, sign * loadings, [sign * each for each in means])


def category_shares(each: ItemSet, tally: Floats) -> Floats:
    """(J, K) from the (items, scores) `tally`, none of them 0."""
    chosen = np.take_along_axis(tally[each.items], each.scores, axis=1)
    chosen = np.where(chosen > 0, chosen, 0.5)
    return chosen / chosen.sum(axis=1, keepdims=True)


def best_solution(
    specification: Specification,
    sketch: Sketch,
    climb: Climb,
    families: Sequence[Family] | None = None,
) -> Solution:
    """Climb from the usual start. If extras are free of priors, also from two others, and keep the best.

    One is the maximum of the next simpler model, so a richer model never ends below it. The other is the
    maximum under the default priors. `families` stand in for the sets' own when the simpler model is fitted.
    """
    parameters = specification.parameters
    families = families or [each.family for each in specification.sets]
    start = starting_values(specification, families, sketch)
    solutions = [climb(parameters, start)]
    if not np.isnan(specification.given).any():
        return solutions[0]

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
    steps = [best_solution(nested, sketch, climb, simpler), climb(steadied, start)]
    solutions += [climb(parameters, step.point.values) for step in steps]
    best = max(solutions, key=lambda each: each.point.objective + 1e-4 * each.converged)
    return replace(best, passes=sum(each.passes for each in solutions + steps))


def starting_values(specification: Specification, families: Sequence[Family], sketch: Sketch) -> Floats:
    """Values from the `sketch`, made to meet the constraints."""
    parameters, trait = specification.parameters, specification.trait.values.copy()
    given = _on_this_scale(specification)
    slope_cells = [section.cells[:, 0] for section in parameters.sections[:-1]]
    fixed = parameters.split(specification.fixed_values)
    low, _ = parameters.support
    starts, replaced_slopes = [], []
    for place, (each, family, section, cells, own_fixed) in enumerate(
        zip(specification.sets, families, parameters.sections, slope_cells, fixed, strict=False)
    ):
        shares, own = sketch.shares[place], sketch.loadings[each.items]
        shared = parameters.common[cells] & np.isnan(given[cells])
        own = np.where(shared, max(own.mean(), 0.2), np.where(low[cells] >= 0, np.maximum(own, 0.1), own))
        start: Floats = np.empty(own_fixed.shape)
        start[:, : len(family.names)] = (
            family.start(shares, own)
            if family.ordered or sketch.means is None
            else family.start_from_means(shares, sketch.means[place])
        )
        start[:, len(family.names) :] = [
            family.implied[name] for name in each.family.names[len(family.names) :]
        ]
        replaced_slopes += start[~parameters.free[cells], 0].tolist()
        if isinstance(section.term, ByLocation):
            start[:, 0] = np.copysign(np.maximum(np.abs(start[:, 0]), 0.5), start[:, 0])
            start[:, 0] = np.copysign(
                start[:, 0], np.where(np.isnan(own_fixed[:, 0]), start[:, 0], own_fixed[:, 0])
            )
        start = section.term.from_plain(start)
        if family.n_categories > 2 and family.ordered and not np.isfinite(own_fixed).all():
            _keep_order(start[:, family.intercepts], own_fixed[:, family.intercepts])
        each.family.make_room(start, own_fixed)
        starts.append(start)
    mean_is_free, sd_is_free = parameters.free[parameters.sections[-1].cells[specification.trait.reference]]
    if mean_is_free:
        mean, sd, unit = _among_anchors(specification, starts)
        trait[:] = mean, sd = mean, max(sd, 0.3 * unit)
        starts = [
            each.term.rescaled(own, -mean / sd, 1 / sd)
            for each, own in zip(parameters.sections, starts, strict=False)
        ]
    elif sd_is_free and replaced_slopes:
        trait[:, 1] = np.mean(replaced_slopes)

    return constrained(specification, np.where(np.isnan(given), flattened([*starts, trait]), given))


def constrained(specification: Specification, values: Floats) -> Floats:
    """`values` made to meet the ties, the fixed values and the priors' ranges."""
    parameters = specification.parameters
    values, (low, high) = parameters.pooled(values), parameters.support
    origin = np.zeros((1, len(specification.trait.density.factors) or 1))
    for prior, cells in parameters.priors:
        values[cells[(values[cells] <= low[cells]) | (values[cells] >= high[cells])]] = prior.typical
    values = np.where(parameters.free, values[parameters.leader], specification.fixed_values)
    for section, own in zip(parameters.sections, parameters.split(values), strict=True):
        if parameters.free[section.span].all() and not parameters.priors:
            continue
        if (
            not np.isfinite(section.term.log_table(own, origin)).all()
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


def _on_this_scale(specification: Specification) -> Floats:
    """The earlier model's values, moved to the origin and unit that this one's constraints set."""
    parameters, given, fixed = specification.parameters, specification.given, specification.fixed_values
    if np.isnan(given).all():
        return given
    cells = parameters.sections[-1].cells[specification.trait.reference]
    (mean, sd), (mean_is_free, sd_is_free) = given[cells], parameters.free[cells]
    if mean_is_free:
        shift, stretch, _ = _among_anchors(specification, parameters.split(given))
        mean, sd = -shift / stretch, 1 / stretch
    elif sd_is_free:
        slopes = parameters.first_slopes
        both = slopes[~np.isnan(given + fixed)[slopes]]
        sd = np.abs(fixed[both]).sum() / np.abs(given[both]).sum() if len(both) else sd
    # With nothing to link the scales by, this is all NaN, and the earlier model goes unused.
    pairs = zip(parameters.sections, parameters.split(given), strict=True)
    return flattened([section.term.rescaled(own, mean, sd) for section, own in pairs])


def _among_anchors(specification: Specification, values: Sequence[Floats]) -> tuple[float, float, float]:
    """On the anchors' scale: the origin and the unit of other `values` for them, and one logit."""
    parameters, lines = specification.parameters, []
    for each, section, other, fixed in zip(
        specification.sets,
        parameters.sections,
        values,
        parameters.split(specification.fixed_values),
        strict=False,
    ):
        rows = ~np.isnan(fixed + other).any(axis=1)
        lines.append(
            np.reshape([each.family.bends(section.term.plain(own[rows])) for own in (other, fixed)], (4, -1))
        )
    slopes, intercepts, own_slopes, own_intercepts = np.hstack(lines)
    origin, steepness = (
        own_slopes @ (intercepts - own_intercepts) / (own_slopes @ own_slopes),
        np.abs(own_slopes).sum(),
    )
    return origin, np.abs(slopes).sum() / steepness, len(slopes) / steepness


def _keep_order(thresholds: Floats, fixed: Floats) -> None:
    """Move each item's free thresholds, in place, so that they fall in order around its fixed ones."""
    places = np.arange(fixed.shape[1])
    for row in np.flatnonzero(~np.isnan(fixed).all(axis=1)):
        known = np.flatnonzero(~np.isnan(fixed[row]))
        beyond = thresholds[row] - thresholds[row, np.clip(places, known[0], known[-1])]
        thresholds[row] = np.interp(places, known, fixed[row, known]) + beyond
