"""Calibrating items on several factors."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from ogive.arrays import Floats
from ogive.data.inspection import screening
from ogive.data.inspection.structure import correlations, direction
from ogive.data.responses import Responses
from ogive.densities.multinormal import CLOSEST
from ogive.display.doubts import Doubt
from ogive.display.progress import progress
from ogive.display.text import counted, listing
from ogive.errors import ModelError
from ogive.estimation.calibration import Calibration, climb_from, indicators_for
from ogive.estimation.climbing.em import Solution
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.climbing.runaway import STEEP, held_groups
from ogive.estimation.factors import starts
from ogive.estimation.factors.integration import likelihood_for
from ogive.estimation.factors.likelihood import FULL, ROUGH, FactorLikelihood
from ogive.estimation.factors.nested.identification import explain_nested
from ogive.estimation.factors.nested.ridges import off_ridges
from ogive.estimation.factors.result import FactorFit
from ogive.estimation.factors.rotation import rotated
from ogive.estimation.factors.structure import Structure, can_explore
from ogive.estimation.precision.uncertainty import Estimation
from ogive.estimation.specifying.request import Request
from ogive.estimation.specifying.selection import Selection
from ogive.estimation.specifying.specification import specify
from ogive.estimation.specifying.wishes import kind_of
from ogive.estimation.status import COLLAPSED, Review, review
from ogive.families.catalogue import RECIPES
from ogive.model.factors import family_of, normal_of, slope_labels, slopes_of, standardised

_MOST_ITEMS = 1500
_UNRELATED = 0.15
"""A correlation too small to tell the two slopes of a pair apart."""


def calibrate(data: Responses, selection: Selection, request: Request) -> Calibration:
    """Climb on rough nodes, point each factor the way of most of its items, and finish on exact nodes."""
    structure = request.structure
    assert structure is not None
    names = [data.items[item] for item in selection.items.tolist()]
    title, request = f"{structure.title} {request.title(names)}", _with_numbered_slopes(request, structure)
    _require_supported(request, structure, names)
    structure.require_identified(names, ordered=bool((selection.categories.sum(axis=1) > 2).all()))
    weights = None if data.row_weights is None else data.row_weights[selection.rows]
    matrix, n = correlations(selection.cells, selection.tally, weights)
    trust = n / max(n.max(), 1e-9)
    if structure.kind == "exploratory":
        loadings, pivots = starts.explored(matrix, trust, len(structure.factors))
        structure = replace(structure, pivots=tuple(names[item] for item in pivots))
        between: Floats = np.eye(len(pivots))
    else:
        structure.require_linked(names, n > 0)
        loadings, between = starts.confirmed(matrix, trust, structure, names)
        mixed = (loadings > 0).any(axis=0) & (loadings < 0).any(axis=0)
        structure = replace(structure, opposed=tuple(np.flatnonzero(mixed).tolist()))
    specification = specify(data, selection, replace(request, structure=structure))
    asked, trait = specification.parameters, specification.trait
    if len(asked.leaders) > FactorLikelihood.dense_limit:
        raise ModelError(
            f"The model has {len(asked.leaders):,} free parameters, and one of several factors may have "
            f"{FactorLikelihood.dense_limit:,}. Fit fewer items or factors at a time."
        )
    indicators, sampling = indicators_for(data, selection, specification)
    values = starts.starting_values(specification, selection.tally, loadings, between)

    with progress(f"Fitting the {title} model") as advance:
        climb = partial(climb_from, request.priors, request.max_passes, advance)
        likelihood = likelihood_for(indicators, trait, asked, values, ROUGH)
        rough = climb(likelihood, asked, values)
        values = _pointed(likelihood, rough)
        likelihood = _finishing(likelihood, structure, rough.parameters, values)
        solution = climb(likelihood, rough.parameters, values).after(rough)
        if structure.kind == "bifactor":
            solution = off_ridges(climb, likelihood, solution)

    found = review(likelihood, asked, solution, names, loadings[:, 0], selection.tally)
    estimation = Estimation(likelihood, solution, found.unbounded, sampling, solution.point.loglik)
    method = Calibration.method
    if structure.kind == "exploratory":
        estimation = rotated(estimation, structure.rotation)
        found.sets, found.trait = likelihood.parts(solution.parameters, estimation.values)
        method += f", {estimation.phrase},"
        if not can_explore(len(names), len(structure.factors)):
            found.notes.append(
                f"The correlations of {len(names)} items do not determine {len(structure.factors)} factors. "
                "Only the logistic shape of the curves does, and weakly: the log-likelihood can be compared, "
                "but quite different loadings fit almost as well."
            )
    _mark_directions(found, solution, structure, loadings, selection.tally)
    _judge_factors(found, solution)
    if structure.kind == "confirmatory":
        _judge_pairs(found, structure, asked)
    if structure.nested:
        explain_nested(found, structure, solution.parameters)
    return Calibration(data, selection, estimation, found, title, method, kind=FactorFit)


def _finishing(
    rough: FactorLikelihood, structure: Structure, parameters: Parameters, values: Floats
) -> FactorLikelihood:
    """The likelihood on exact nodes, with a tolerance that suits where the `rough` climb ended."""
    effort, sets = FULL, rough.parts(parameters, values)[0]
    if type(rough) is FactorLikelihood:
        steepest = max(each.family.steepness(each.values).max() for each in sets)
        if steepest > 2 * STEEP and len(structure.factors) == 2:
            # Adapted nodes cannot resolve a step, and its slope would creep on for ever to no gain.
            return FactorLikelihood(rough.indicators, rough.trait, replace(FULL, tolerance=ROUGH.tolerance))
        if structure.kind == "exploratory":
            # Explored slopes lie on ridges, where the predicted gain falls short, and these passes are cheap.
            effort = replace(FULL, tolerance=0.1)
    return likelihood_for(rough.indicators, rough.trait, parameters, values, effort)


def _with_numbered_slopes(request: Request, structure: Structure) -> Request:
    """Users name a slope as the tables do, a_<factor>, and the parameter table knows it by its number."""
    numbered = {label.lower(): name for name, label in slope_labels(structure.factors).items()}

    def renamed(wish: Any) -> Any:
        if not isinstance(wish, Mapping):
            return wish
        return {numbered.get(str(name).lower(), name): value for name, value in wish.items()}

    tied = tuple(numbered.get(name, name) for name in request.tied)
    return replace(request, fixed=renamed(request.fixed), priors=renamed(request.priors), tied=tied)


def _require_supported(request: Request, structure: Structure, names: list[str]) -> None:
    wishes = [each for each in (request.fixed, request.priors) if isinstance(each, Mapping)]
    named = {
        kind_of(str(name).lower()) for name in (*request.tied, *(key for each in wishes for key in each))
    }
    one_trait_only = {
        "`anchors`": request.anchors,
        "`start`": request.start,
        "`free` or `invariance`": request.sharing.kinds,
        "a `density` other than the normal": request.shape.shape_names,
        "a constraint on b (use the intercept d)": "b" in named,
        "a constraint on a (use a dict of factors)": structure.kind == "exploratory" and "a" in named,
    }
    if asked := [name for name, given in one_trait_only.items() if given]:
        raise ModelError(f"A model of several factors does not take {listing(asked)}. Leave that out.")
    usable = [
        recipe
        for recipe in RECIPES.values()
        if recipe.coordinates is None
        and not (structure.kind == "exploratory" and (recipe.fixed or recipe.tied))
        and not (structure.kind == "testlet" and recipe.tied)
    ]
    for recipe in dict.fromkeys(request.recipes[name] for name in names):
        if recipe not in usable:
            raise ModelError(
                f"There is no {structure.title} {recipe.title} model. Choose auto, "
                f"{', '.join(each.name for each in usable)}."
            )
    if len(names) > _MOST_ITEMS:
        raise ModelError(f"Several factors take up to {_MOST_ITEMS:,} items, not {len(names):,}. Fit fewer.")


def _pointed(likelihood: FactorLikelihood, solution: Solution) -> Floats:
    """The values with each factor reversed whose slopes are mostly negative, if the constraints allow."""
    parameters, values = solution.parameters, solution.point.values
    sets, trait = likelihood.parts(parameters, values)
    size = len(trait.density.factors)
    for factor, slopes in enumerate(np.vstack([slopes_of(each, size) for each in sets]).T):
        if direction(slopes) > 0:
            continue
        signs, turned = np.where(np.arange(size) == factor, -1.0, 1.0), values.copy()
        *by_set, of_trait = parameters.split(turned)
        for each, own in zip(sets, by_set, strict=True):
            own[:, : each.family.n_slopes] *= signs[list(family_of(each).factors)]
        of_trait[:] = normal_of(trait).transformed(of_trait, np.zeros(size), np.diag(signs))
        kept = np.where(parameters.free, turned[parameters.leader], values)
        if np.allclose(kept, turned) and np.allclose(
            parameters.log_prior(kept), parameters.log_prior(values)
        ):
            values = kept
    return values


def _mark_directions(
    found: Review, solution: Solution, structure: Structure, loadings: Floats, tally: Floats
) -> None:
    """An item is reversed if it runs against its only factor, or against the general one."""
    reverse, flats, parameters = [], [], solution.parameters
    answers, opposed = tally.sum(axis=1), np.zeros(loadings.shape, dtype=bool)
    for factor, own in enumerate(loadings.T):
        opposed[own != 0, factor] = screening.runs_against(own[own != 0].clip(-0.95, 0.95), answers[own != 0])
    for each, section in zip(found.sets, parameters.sections, strict=False):
        own, first = standardised(each, found.trait), each.family.first_factor
        sure = np.maximum(0.06, 3 / np.sqrt(answers[each.items]))
        common = parameters.common[section.cells[:, 0]]
        strength = np.abs(own[:, 0]) if structure.nested else np.sqrt(own[:, -1])
        flats.append((strength < np.minimum(sure, 0.3)) & ~common)
        forced = common | parameters.has_prior[section.cells[:, 0]]
        against = (own[:, first] < -sure) | (forced & opposed[each.items, first])
        reverse.append(against & (structure.nested or each.family.n_slopes == 1) & ~flats[-1])
    found.mark_directions(reverse, flats)


def _judge_factors(found: Review, solution: Solution) -> None:
    trait, density = found.trait, normal_of(found.trait)
    sds = trait.values[:, density.sd_places].min(axis=0)
    if lost := [name for name, sd in zip(density.factors, sds, strict=True) if sd < COLLAPSED]:
        found.notes.append(
            f"The SD is estimated at about zero for {counted(len(lost), 'factor')} ({listing(lost)}): "
            "its items share nothing of their own."
        )
    if (held := held_groups(solution.parameters, trait.reference)).any():
        found.cautions.append(
            f"The factors' distribution is not usable in {counted(held.sum(), 'group')} "
            f"({listing(compress(trait.groups, held))}): the persons there are too few or too alike. A weak "
            "prior holds it. Merge such a group with another. If it is the reference group that is small, "
            "choose another `reference`."
        )
    partials = solution.parameters.split(solution.point.values)[-1][:, 2 * len(sds) :]
    # A factor without variance has no correlations to speak of.
    if not lost and (merged := (np.abs(partials) >= CLOSEST - 1e-9).any(axis=1) & ~held).any():
        between = np.abs(np.tril(density.correlations(trait.values[merged]), -1)).max(axis=0)
        pair = sorted(np.unravel_index(between.argmax(), between.shape))
        where = "" if merged.all() else f" in the group {listing(compress(trait.groups, merged))}"
        found.cautions.append(
            f"{Doubt.SAME_FACTORS}{where}: their correlations are at the limit, "
            f"{listing(density.factors[place] for place in pair)} being closest. Merge them."
        )


def _judge_pairs(found: Review, structure: Structure, asked: Parameters) -> None:
    """The two items of a factor show only the product of their slopes. The rest must come from outside."""
    trait, size = found.trait, len(structure.factors)
    between = np.abs(normal_of(trait).correlations(trait.values) - np.eye(size)).max(axis=(0, 1))
    pairs = structure.pattern(found.names).sum(axis=0) == 2
    for each, section in zip(found.sets, asked.sections, strict=False):
        cells = section.cells[:, : each.family.n_slopes]
        pairs[list(family_of(each).factors)] &= ~asked.common[cells].any(axis=0)
    if alone := list(compress(structure.factors, pairs & (between < _UNRELATED))):
        found.notes.append(
            f"A factor of two items that hardly correlates with the others ({listing(alone)}) determines "
            "little but the product of its slopes. Give it a third item."
        )
