"""From what the user asked for to item sets, constraints and priors."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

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
from ogive.families.base import LOGGED
from ogive.families.catalogue import Recipe, recipe_for
from ogive.families.coordinates import ByLocation
from ogive.families.priors import LogNormal, Normal, Prior, PriorLike, as_prior
from ogive.families.term import Term
from ogive.model.parts import EVERYONE, ItemSet, Trait

Priors: TypeAlias = str | Mapping[str, PriorLike | Mapping[str, PriorLike | None] | None]
Fixed: TypeAlias = Mapping[str, float | str | Mapping[str, float | str]]
Models: TypeAlias = str | Recipe | Mapping[str, str | Recipe]
_DIGITS = "0123456789"


@dataclass(frozen=True, eq=False)
class Specification:
    """A model to estimate. Its item sets count items among the selected ones, and hold no estimates yet."""

    sets: list[ItemSet]
    trait: Trait
    parameters: Parameters
    fixed_values: Floats
    """For each cell, the value that it is fixed at, or NaN."""


class _Label(NamedTuple):
    """A parameter as the user named it, and whether its cell holds its logarithm."""

    name: str
    logged: bool


def recipes_for(data: Responses, model: Models) -> list[Recipe]:
    """The model asked for each item."""
    if isinstance(model, Mapping):
        _require_items(model, data.items, "model")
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
    asked_priors = _by_item(priors if isinstance(priors, Mapping) else {}, data.items, "priors")
    asked_fixed = _by_item({} if fixed is None else fixed, data.items, "fixed")
    asked_ties = _by_item(dict.fromkeys(tied), data.items, "tied")
    named = defaultdict(set)
    for parameter, by_item in [*asked_priors.items(), *asked_fixed.items(), *asked_ties.items()]:
        for name in by_item:
            named[name].add(parameter.rstrip(_DIGITS))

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
            if name.rstrip(_DIGITS) in recipe.tied:
                ties[recipe, name, recipe.by_scale and section].extend(cells.tolist())
    parameters.upper[parameters.sections[-1].cells[:, 1]] = SLOPE_LIMIT
    for cell, label, item, wish in _cells(asked_fixed, "fixed", names, sets, parameters):
        limits = parameters.lower[cell], parameters.upper[cell]
        fixed_values[cell] = _fixed_number(wish, label, item, data.n_options.get(item), *limits)
    for cell, label, _, _ in _cells(asked_ties, "tied", names, sets, parameters):
        ties[label.name].append(cell)
    for joined in ties.values():
        cells = np.array(sorted(joined))
        cells = cells[np.isnan(fixed_values[cells])]
        leader[cells] = cells[:1]
    leader[~np.isnan(fixed_values)] = FIXED
    parameters = replace(parameters, leader=leader)

    chosen = _chosen_priors(asked_priors, names, sets, parameters)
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


def _by_item(asked: Mapping[str, Any], items: Sequence[str], argument: str) -> dict[str, Mapping[str, Any]]:
    """For each parameter, what was asked for each item."""
    if not isinstance(asked, Mapping):
        raise ModelError(
            f'`{argument}` is {asked!r}, but must be a dict by parameter, such as {{"c": 0.25}}.'
        )
    spread: dict[str, Mapping[str, Any]] = {}
    for parameter, wish in asked.items():
        by_item = dict(wish.items()) if hasattr(wish, "items") else dict.fromkeys(items, wish)
        _require_items(by_item, items, argument)
        spread[str(parameter).lower()] = by_item
    return spread


def _require_items(named: Mapping[str, Any], items: Sequence[str], argument: str) -> None:
    if unknown := sorted(map(repr, named.keys() - set(items))):
        raise ModelError(f"`{argument}` names {listing(unknown)}, but the items are {listing(items)}.")


def _cells(
    asked: Mapping[str, Mapping[str, Any]],
    argument: str,
    names: Sequence[str],
    sets: Sequence[ItemSet],
    parameters: Parameters,
) -> Iterator[tuple[int, _Label, str, Any]]:
    """Each cell that is asked for, its label, its item and the wish. "b" stands for all of b1, b2, ..."""
    for parameter, by_item in asked.items():
        found, known = False, dict[str, None]()
        for each, section in zip(sets, parameters.sections, strict=False):
            for item, scores, cells in zip(
                each.items.tolist(), each.scores.tolist(), section.cells.tolist(), strict=True
            ):
                for label, cell in zip(section.term.cell_labels(tuple(scores)), cells, strict=True):
                    known[label.removeprefix(LOGGED)] = None
                    logged = label == LOGGED + parameter
                    if names[item] in by_item and (logged or parameter in (label, label.rstrip(_DIGITS))):
                        found = True
                        yield (
                            cell,
                            _Label(parameter if logged else label, logged),
                            names[item],
                            by_item[names[item]],
                        )
        if not found and not by_item.keys().isdisjoint(names):
            raise ModelError(
                f"`{argument}` names the parameter {parameter!r}, which the items named do not have here. "
                f"This model has {listing(known)}. An item takes b or d, not both, and the rating scale and "
                "nominal models only d. For c use the 3PL, for u the 4PL, and for s the LPE."
            )


def _fixed_number(
    wish: Any, label: _Label, item: str, n_options: int | None, lower: float, upper: float
) -> float:
    where = f"{label.name} of {item}"
    if isinstance(wish, str) and wish.strip().lower() == "chance":
        if not n_options:
            raise ModelError(
                f"Cannot fix {where} at chance, as its number of options is not known. Read the data with "
                "key=... or n_options=... (--key, --n-options), or give a number."
            )
        wish = 1 / n_options
    if label.logged:
        lower, upper = np.exp([max(lower, -700), upper])
    try:
        number = float(wish)
    except (TypeError, ValueError):
        number = math.nan
    if not (math.isfinite(number) and lower <= number <= upper):
        span = f" from {lower:g} to {upper:g}" if math.isfinite(lower) else ""
        raise ModelError(f"Cannot fix {where} at {wish!r}: give a finite number{span}.")
    return math.log(number) if label.logged else number


def _prior_for(wish: PriorLike | None, label: _Label) -> Prior | None:
    prior = None if wish is None else as_prior(wish)
    if prior is None or not label.logged:
        return prior
    if not isinstance(prior, LogNormal):
        raise ModelError(f"{label.name} is positive, so its prior must be lognormal(mean, sd), not {prior}.")
    return Normal(prior.mean, prior.sd)


def _chosen_priors(
    asked: Mapping[str, Mapping[str, Any]],
    names: Sequence[str],
    sets: Sequence[ItemSet],
    parameters: Parameters,
) -> dict[Prior | None, list[int]]:
    """The cells under each prior that the user gave. One that could have no effect is an error."""
    chosen: dict[Prior | None, list[int]] = defaultdict(list)
    by_leader: dict[int, Prior | None] = {}
    for parameter, by_item in asked.items():
        given = [
            (cell, f"{label.name} of {item}", _prior_for(wish, label))
            for cell, label, item, wish in _cells({parameter: by_item}, "priors", names, sets, parameters)
        ]
        if any(prior for *_, prior in given) and not any(parameters.free[cell] for cell, *_ in given):
            raise ModelError(
                f"`priors` names {parameter!r}, which is fixed in this model, so the prior would do nothing. "
                "Leave it out, or choose a model that estimates the parameter."
            )
        for cell, where, prior in given:
            if parameters.free[cell] and by_leader.setdefault(int(parameters.leader[cell]), prior) != prior:
                raise ModelError(
                    f"`priors` gives two different priors to {where}, or to the value that it shares with "
                    "other items. Give one."
                )
            chosen[prior].append(cell)
    return chosen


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
