"""From what the user asked for to item sets, constraints and priors."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import Cells
from ogive.data.responses import Label, Responses
from ogive.densities.normal import NormalDensity
from ogive.display.text import counted, listing
from ogive.errors import ModelError
from ogive.estimation.locations import ByLocation
from ogive.estimation.parameters import FIXED, Parameters, all_free
from ogive.estimation.runaway import SLOPE_LIMIT, with_weak_priors
from ogive.estimation.selection import Selection
from ogive.families.catalogue import Recipe, recipe_for
from ogive.families.priors import Prior, PriorLike, as_prior
from ogive.families.term import Term
from ogive.model.parts import EVERYONE, ItemSet, Trait

Priors: TypeAlias = str | Mapping[str, PriorLike | Mapping[str, PriorLike | None] | None]
Fixed: TypeAlias = Mapping[str, float | Mapping[str, float]]


@dataclass(frozen=True, eq=False)
class Specification:
    """A model to estimate. Its item sets count items among the selected ones, and hold no estimates yet."""

    sets: list[ItemSet]
    trait: Trait
    parameters: Parameters
    fixed_values: Floats
    """For each cell, the value that it is fixed at, or NaN."""


def recipes_for(data: Responses, model: str | Mapping[str, str]) -> list[Recipe]:
    """The model asked for each item."""
    if isinstance(model, Mapping):
        _require_items(model, data.items, "model")
        asked = [model.get(name, "auto") for name in data.items]
    else:
        asked = [model] * len(data.items)
    wishes = [
        (str(name), max(coding.scores, default=0) <= 1)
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
    reference: Label | None,
) -> Specification:
    """Lay out the parameter table. A dict of priors amends the priors of "auto"."""
    if not isinstance(priors, Mapping) and priors not in ("auto", "none", "weak"):
        raise ModelError(f'priors={priors!r} is not known. Use "auto", "none", "weak" or a dict of priors.')
    names = [data.items[item] for item in selection.items]
    own_recipes = [recipes[item] for item in selection.items]
    asked_priors = _by_item(priors if isinstance(priors, Mapping) else {}, data.items, "priors")
    asked_fixed = _by_item({} if fixed is None else fixed, data.items, "fixed")
    located = {
        name
        for parameter, by_item in [*asked_priors.items(), *asked_fixed.items()]
        for name in by_item
        if parameter.rstrip("0123456789") == "b"
    }

    sets, terms, set_recipes = _item_sets(names, own_recipes, selection.tally, located)
    trait = _trait(data, reference)
    parameters = all_free([*terms, trait.density], [*(len(each.items) for each in sets), len(trait.groups)])
    leader, fixed_values = parameters.leader.copy(), np.full(len(parameters.leader), np.nan)
    anchors = parameters.sections[-1].cells[
        trait.reference, : 1 if any(each.fixed for each in set_recipes) else 2
    ]
    fixed_values[anchors] = (0.0, 1.0)[: len(anchors)]

    tied = defaultdict(list)
    for section, recipe in zip(parameters.sections, set_recipes, strict=False):
        parameters.lower[section.cells[:, 0]], parameters.upper[section.cells[:, 0]] = (
            -SLOPE_LIMIT,
            SLOPE_LIMIT,
        )
        for name, value in recipe.fixed.items():
            fixed_values[section.cells[:, section.term.names.index(name)]] = value
        for name in recipe.tied:
            tied[recipe, name].append(section.cells[:, section.term.names.index(name)])
    parameters.upper[parameters.sections[-1].cells[:, 1]] = SLOPE_LIMIT
    for cell, where, value in _cells(asked_fixed, "fixed", names, sets, parameters):
        fixed_values[cell] = _fixed_number(value, where, parameters.lower[cell], parameters.upper[cell])
    for parts in tied.values():
        cells = np.concatenate(parts)
        cells = cells[np.isnan(fixed_values[cells])]
        leader[cells] = cells[:1]
    leader[~np.isnan(fixed_values)] = FIXED
    parameters = replace(parameters, leader=leader)

    chosen = _chosen_priors(asked_priors, names, sets, parameters)
    if priors != "none":
        named = {cell for cells in chosen.values() for cell in cells}
        for cell, default in _family_priors(names, data.n_options, sets, parameters):
            if cell not in named:
                chosen[default].append(cell)
    for prior, under in chosen.items():
        parameters = parameters if prior is None else parameters.with_prior(prior, np.array(under))
    if priors == "weak":
        parameters = with_weak_priors(parameters, sets, [np.arange(len(each.items)) for each in sets])
    _require_identified(parameters, sets, len(trait.groups), selection.cells)
    return Specification(sets, trait, parameters, fixed_values)


def _item_sets(
    names: Sequence[str], recipes: Sequence[Recipe], tally: Floats, located: set[str]
) -> tuple[list[ItemSet], list[Term], list[Recipe]]:
    """Items that can be computed together, with the term that estimates them and their recipe."""
    alike = defaultdict(list)
    sizes = np.count_nonzero(tally, axis=1).tolist()
    for item, (name, recipe, size) in enumerate(zip(names, recipes, sizes, strict=True)):
        alike[recipe, size, name in located].append(item)
    sets: list[ItemSet] = []
    terms: list[Term] = []
    for (recipe, size, by_location), items in alike.items():
        if recipe.family.binary and size > 2:
            raise ModelError(
                f"The {recipe.title} model is for items with two categories, but {names[items[0]]} has "
                f'{size}. Use the "graded" model, or "auto" to choose by item. If these are multiple-choice '
                "options, score them as 0 and 1 first."
            )
        family, scores = recipe.family(size), np.nonzero(tally[items])[1].reshape(-1, size)
        sets.append(ItemSet(family, np.array(items), scores, np.empty((len(items), 0))))
        terms.append(ByLocation(family) if by_location else family)
    return sets, terms, [recipe for recipe, _, _ in alike]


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
) -> Iterator[tuple[int, str, Any]]:
    """Each cell that is asked for, what to call it, and the wish. "b" stands for all of b1, b2, ..."""
    for parameter, by_item in asked.items():
        found = False
        for each, section in zip(sets, parameters.sections, strict=False):
            labels = each.labels("b" if isinstance(section.term, ByLocation) else "d")
            for item, own, cells in zip(each.items.tolist(), labels, section.cells.tolist(), strict=True):
                for label, cell in zip(own, cells, strict=True):
                    if names[item] in by_item and parameter in (label, label.rstrip("0123456789")):
                        found = True
                        yield cell, f"{label} of {names[item]}", by_item[names[item]]
        if not found and not by_item.keys().isdisjoint(names):
            known = dict.fromkeys(label for each in sets for own in each.labels("b") for label in own)
            raise ModelError(
                f"`{argument}` names the parameter {parameter!r}, which the items named do not have here. "
                f"This model has {listing(known)}, or d for an item whose b is left alone. For c use the "
                "3PL, and for u the 4PL."
            )


def _fixed_number(value: Any, where: str, lower: float, upper: float) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not (math.isfinite(number) and lower <= number <= upper):
        span = f" from {lower:g} to {upper:g}" if math.isfinite(lower) else ""
        raise ModelError(f"Cannot fix {where} at {value!r}: give a finite number{span}.")
    return number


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
            (cell, where, None if wish is None else as_prior(wish))
            for cell, where, wish in _cells({parameter: by_item}, "priors", names, sets, parameters)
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
