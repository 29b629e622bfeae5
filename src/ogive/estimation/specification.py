"""From what the user asked for to item sets, constraints and priors."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import Cells
from ogive.data.responses import Coding, Label, Responses
from ogive.densities.normal import NormalDensity
from ogive.display.text import counted, listing
from ogive.errors import ModelError
from ogive.estimation.parameters import FIXED, Parameters, all_free
from ogive.estimation.runaway import SLOPE_LIMIT, with_weak_priors
from ogive.estimation.selection import Selection
from ogive.estimation.wishes import Fixed, Priors, Wishes, chosen_priors, kind_of, kinds_named, require_items
from ogive.families.catalogue import Recipe, recipe_for
from ogive.families.coordinates import ByLocation
from ogive.families.priors import Prior
from ogive.families.term import Term
from ogive.model.parts import EVERYONE, ItemSet, Trait

Models: TypeAlias = str | Recipe | Mapping[str, str | Recipe]


@dataclass(frozen=True, eq=False)
class Specification:
    """A model to estimate. Its item sets count items among the selected ones, and hold no estimates yet."""

    sets: list[ItemSet]
    trait: Trait
    parameters: Parameters
    fixed_values: Floats
    """For each cell, the value that it is fixed at, or NaN."""


def recipes_for(data: Responses, model: Models) -> list[Recipe]:
    """The model asked for each item."""
    if isinstance(model, Mapping):
        require_items(model, data.items, "model")
        asked = [model.get(name, "auto") for name in data.items]
    else:
        asked = [model] * len(data.items)
    wishes = [
        (name if isinstance(name, Recipe) else str(name), max(coding.scores, default=0) <= 1)
        for name, coding in zip(asked, data.codings, strict=True)
    ]
    recipes = {wish: recipe_for(wish[0], binary=wish[1]) for wish in set(wishes)}
    return [recipes[wish] for wish in wishes]


def specify(
    data: Responses,
    selection: Selection,
    recipes: Sequence[Recipe],
    priors: Priors,
    fixed: Fixed | None,
    tied: Sequence[str],
    reference: Label | None,
) -> Specification:
    """Lay out the parameter table. A dict of priors amends the priors of "auto"."""
    if not isinstance(priors, Mapping) and priors not in ("auto", "none", "weak"):
        raise ModelError(f'priors={priors!r} is not known. Use "auto", "none", "weak" or a dict of priors.')
    names = [data.items[item] for item in selection.items]
    asked_priors = Wishes.of("priors", priors if isinstance(priors, Mapping) else {}, data.items)
    asked_fixed = Wishes.of("fixed", {} if fixed is None else fixed, data.items)
    asked_ties = Wishes.of("tied", dict.fromkeys(tied), data.items)
    named = kinds_named(asked_priors, asked_fixed, asked_ties)

    sets, terms, set_recipes = _item_sets(data, selection, recipes, named)
    trait = _trait(data, reference)
    parameters = all_free([*terms, trait.density], [*(len(each.items) for each in sets), len(trait.groups)])
    leader, fixed_values = parameters.leader.copy(), np.full(len(parameters.leader), np.nan)
    anchors = parameters.sections[-1].cells[
        trait.reference, : 1 if any(each.fixed for each in set_recipes) else 2
    ]
    fixed_values[anchors] = (0.0, 1.0)[: len(anchors)]

    ties: dict[Any, list[int]] = defaultdict(list)
    for each, section, recipe in zip(sets, parameters.sections, set_recipes, strict=False):
        slopes = section.cells[:, : each.family.n_slopes]
        parameters.lower[slopes], parameters.upper[slopes] = -SLOPE_LIMIT, SLOPE_LIMIT
        for name, cells in zip(section.term.names, section.cells.T, strict=True):
            fixed_values[cells] = recipe.fixed.get(name, np.nan)
            if kind_of(name) in recipe.tied:
                ties[recipe, name, recipe.by_scale and section].extend(cells.tolist())
    parameters.upper[parameters.sections[-1].cells[:, 1]] = SLOPE_LIMIT
    for wish in chain(*asked_fixed.placed(names, sets, parameters)):
        fixed_values[wish.cell] = wish.number(parameters, data.n_options)
    for wish in chain(*asked_ties.placed(names, sets, parameters)):
        ties[wish.label].append(wish.cell)
    for joined in ties.values():
        cells = np.array(sorted(joined))
        cells = cells[np.isnan(fixed_values[cells])]
        leader[cells] = cells[:1]
    leader[~np.isnan(fixed_values)] = FIXED
    parameters = replace(parameters, leader=leader)

    chosen = chosen_priors(asked_priors.placed(names, sets, parameters), parameters)
    if priors != "none":
        given = {cell for cells in chosen.values() for cell in cells}
        for cell, default in _family_priors(names, data.n_options, sets, parameters):
            if cell not in given:
                chosen[default].append(cell)
    for prior, under in chosen.items():
        parameters = parameters if prior is None else parameters.with_prior(prior, np.array(under))
    if priors == "weak":
        parameters = with_weak_priors(parameters, sets, [np.arange(len(each.items)) for each in sets])
    _require_identified(parameters, sets, len(trait.groups), selection.cells)
    return Specification(sets, trait, parameters, fixed_values)


def _item_sets(
    data: Responses, selection: Selection, recipes: Sequence[Recipe], named: Mapping[str, set[str]]
) -> tuple[list[ItemSet], list[Term], list[Recipe]]:
    """Items that can be computed together, with the term that estimates them and their recipe.

    `named` has the kinds of parameter that the user constrains in each item, which must be plain cells.
    """
    alike, used = defaultdict(list), selection.tally > 0
    for place, (item, size) in enumerate(
        zip(selection.items.tolist(), used.sum(axis=1).tolist(), strict=True)
    ):
        recipe, coding, kinds = recipes[item], data.codings[item], named.get(data.items[item], ())
        if recipe.by_scale:
            alike[recipe, max(coding.scores), recipe.coordinates, False].append(place)
        else:
            located = "b" in kinds and recipe.family.ordered
            coordinates = ByLocation if located else None if {"a", "d"} & {*kinds} else recipe.coordinates
            alike[recipe, size, coordinates, coding.points is not None].append(place)
    sets: list[ItemSet] = []
    terms: list[Term] = []
    for (recipe, _, coordinates, keyed), places in alike.items():
        if recipe.by_scale:
            used[places] = used[places].any(axis=0)
        scores, items = np.nonzero(used[places])[1].reshape(len(places), -1), selection.items[places].tolist()
        if recipe.family.binary and scores.shape[1] > 2:
            raise ModelError(
                f"The {recipe.title} model is for items with two categories, but {data.items[items[0]]} has "
                f'{scores.shape[1]}. Use the "graded" model, or "auto" to choose by item. If these are '
                'multiple-choice options, score them with a key, or use the "nominal" model.'
            )
        family = recipe.family(scores.shape[1])
        points = (
            np.array([_points(data.codings[item], own) for item, own in zip(items, scores, strict=True)])
            if keyed
            else None
        )
        sets.append(ItemSet(family, np.array(places), scores, np.empty((len(places), 0)), points))
        terms.append(family if coordinates is None else coordinates(family))
    return sets, terms, [recipe for recipe, *_ in alike]


def _points(coding: Coding, scores: Ints) -> list[int]:
    by_score = dict(zip(coding.scores, coding.points or (), strict=True))
    return [by_score[score] for score in scores.tolist()]


def _trait(data: Responses, reference: Label | None) -> Trait:
    groups = (EVERYONE,) if data.group is None else data.group.labels
    matches = [
        place for place, group in enumerate(groups) if group == reference or str(group) == str(reference)
    ]
    if reference is not None and (data.group is None or not matches):
        known = (
            "the data have no groups; name their column with `group`"
            if data.group is None
            else f"the groups are {listing(groups)}"
        )
        raise ModelError(f"The reference group {reference!r} is not known: {known}.")
    return Trait(
        NormalDensity(), np.tile([0.0, 1.0], (len(groups), 1)), groups, 0 if reference is None else matches[0]
    )


def _family_priors(
    names: Sequence[str], n_options: Mapping[str, int], sets: Sequence[ItemSet], parameters: Parameters
) -> Iterator[tuple[int, Prior]]:
    for each, section in zip(sets, parameters.sections, strict=False):
        options: Ints = np.array([n_options.get(names[item], 0) for item in each.items.tolist()])
        for number in set(options.tolist()):
            for name, prior in each.family.weak_priors(number or None).items():
                for cell in section.cells[options == number, section.term.names.index(name)].tolist():
                    yield cell, prior


def degrees_of_freedom(sets: Sequence[ItemSet], n_groups: int) -> int:
    """How many parameters the patterns of answers could determine; on a long test, just a huge number."""
    return n_groups * (math.prod(each.family.n_categories ** min(len(each.items), 64) for each in sets) - 1)


def _require_identified(parameters: Parameters, sets: Sequence[ItemSet], n_groups: int, cells: Cells) -> None:
    """The patterns of answers must have a degree of freedom for each parameter without a prior."""
    unknowns = int(np.count_nonzero(~parameters.has_prior[parameters.leaders]))
    freedom = degrees_of_freedom(sets, n_groups)
    if not cells.complete and cells.answered.max() == 1:
        freedom = n_groups * sum(each.scores[:, 1:].size for each in sets)
    if unknowns > freedom:
        raise ModelError(
            f"The model is not identified: it has {unknowns} free parameters, but the answers to "
            f"{counted(sum(len(each.items) for each in sets), 'usable item')} can determine only {freedom}. "
            "Add items for each person, choose a simpler model, or fix parameters."
        )
