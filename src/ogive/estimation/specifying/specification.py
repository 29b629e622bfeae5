"""From what the user asked for to item sets, constraints and priors."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.data.responses import Coding, Label, Responses
from ogive.data.versions import sources
from ogive.densities.normal import NormalDensity
from ogive.display.text import counted, listing
from ogive.errors import ModelError
from ogive.estimation.climbing.parameters import FIXED, Parameters, all_free
from ogive.estimation.climbing.runaway import SLOPE_LIMIT, with_weak_priors
from ogive.estimation.specifying.anchoring import (
    agreed_values,
    calibrated,
    far_scale,
    known_trait,
    known_values,
    standardised,
)
from ogive.estimation.specifying.request import Request
from ogive.estimation.specifying.selection import Selection
from ogive.estimation.specifying.sharing import unlinked_groups
from ogive.estimation.specifying.wishes import Wishes, chosen_priors, kind_of, kinds_named
from ogive.families.catalogue import Recipe
from ogive.families.compensatory import Compensatory
from ogive.families.coordinates import ByLocation
from ogive.families.priors import Prior
from ogive.families.term import Term
from ogive.model.parts import EVERYONE, ItemSet, Trait

_WELL_USED = 50


@dataclass(frozen=True, eq=False)
class Specification:
    """A model to estimate. Its item sets count items among the selected ones, and hold no estimates yet."""

    sets: list[ItemSet]
    trait: Trait
    parameters: Parameters
    fixed_values: Floats
    """For each cell, the value that it is fixed at, or NaN."""
    given: Floats
    """For each cell, its value in an earlier model, or NaN."""


def specify(data: Responses, selection: Selection, request: Request) -> Specification:
    """Lay out the parameter table. A dict of priors amends the priors of "auto"."""
    priors, in_source = request.priors, sources(data.items, data.codings)
    if not isinstance(priors, Mapping) and priors not in ("auto", "none", "weak"):
        raise ModelError(f'priors={priors!r} is not known. Use "auto", "none", "weak" or a dict of priors.')
    names, everyone = [in_source[item] for item in selection.items.tolist()], list(request.recipes)
    asked_priors = Wishes.of("priors", priors if isinstance(priors, Mapping) else {}, everyone)
    asked_fixed = Wishes.of("fixed", {} if request.fixed is None else request.fixed, everyone)
    asked_ties = Wishes.of("tied", dict.fromkeys(request.tied), everyone)
    named = kinds_named(asked_priors, asked_fixed, asked_ties)
    n_options = {
        in_source[item]: data.n_options[name]
        for item, name in enumerate(data.items)
        if name in data.n_options
    }

    sets, terms, recipes = _item_sets(data, selection, names, request, named)
    trait, structure = _trait(data, request), request.structure
    versions = [data.codings[item].version for item in selection.items.tolist()]

    def tie_group(cell: int, kind: str) -> Label | None:
        """Below scalar invariance a tie holds within each group. Tied slopes differ through the SDs."""
        version = versions[owners[cell]]
        return version.group if version and request.sharing.level != "scalar" and kind != "a" else None

    parameters = all_free([*terms, trait.density], [*(len(each.items) for each in sets), len(trait.groups)])
    fixed_values = np.full(len(parameters.leader), np.nan)
    owners = np.concatenate(
        [np.repeat(each.items, len(term.names)) for each, term in zip(sets, terms, strict=True)]
    )
    ties: dict[Any, list[int]] = defaultdict(list, enumerate(request.sharing.ties(names, sets, parameters)))
    for each, section, recipe in zip(sets, parameters.sections, recipes, strict=False):
        slopes = section.cells[:, : each.family.n_slopes]
        parameters.lower[slopes], parameters.upper[slopes] = -SLOPE_LIMIT, SLOPE_LIMIT
        agreed = agreed_values(request.anchors, each.family, section.term)
        for name, cells, value in zip(section.term.names, section.cells.T, agreed, strict=True):
            kind = kind_of(name)
            # What the model has all items share, new items share with the anchors.
            inherits = kind in (*recipe.fixed, *recipe.tied, *request.tied) and not np.isnan(value)
            fixed_values[cells] = value if inherits else recipe.fixed.get(kind, np.nan)
            for cell in cells.tolist() if kind in recipe.tied else ():
                ties[recipe, name, recipe.by_scale and section, tie_group(cell, kind)].append(cell)
    for wish in chain(*asked_fixed.placed(names, sets, parameters)):
        fixed_values[wish.cell] = wish.number(parameters, n_options)
    for wish in chain(*asked_ties.placed(names, sets, parameters)):
        ties[wish.label, tie_group(wish.cell, kind_of(wish.label))].append(wish.cell)

    if request.anchors:
        anchored = known_values(request.anchors, [[name] for name in names], sets, parameters)
        held = ~np.isnan(anchored)
        fixed_values[held], parameters.lower[held], parameters.upper[held] = anchored[held], -np.inf, np.inf
    else:
        of_trait = parameters.sections[-1].cells
        means, sds = of_trait[:, trait.density.mean_places], of_trait[:, trait.density.sd_places]
        parameters.upper[sds] = SLOPE_LIMIT
        fixed_values[means[trait.reference if request.sharing.level == "scalar" else slice(None)]] = 0.0
        if not any(recipe.fixed for recipe in recipes):
            fixed_values[sds[trait.reference]] = 1.0
    structural = structure.constrain(names, sets, trait, parameters, fixed_values) if structure else []
    parameters = constrained(parameters, [*ties.values(), *structural], fixed_values)
    request.sharing.require_effect(names, sets, parameters)
    if selection.seen is not None:
        parameters = _on_one_scale(
            data, selection.seen, request.sharing.level, sets, parameters, fixed_values
        )
    given = np.full(len(fixed_values), np.nan)
    if request.start is not None:
        aliases = [(data.items[item], in_source[item]) for item in selection.items.tolist()]
        given = known_values(calibrated(request.start), aliases, sets, parameters)
        given[parameters.sections[-1].cells] = known_trait(request.start.trait, trait)

    chosen = chosen_priors(asked_priors.placed(names, sets, parameters), parameters)
    if priors != "none":
        own = {cell for cells in chosen.values() for cell in cells}
        for cell, default in _family_priors(names, n_options, sets, parameters):
            if cell not in own:
                chosen[default].append(cell)
    for prior, under in chosen.items():
        parameters = parameters if prior is None else parameters.with_prior(prior, np.array(under))
    if priors == "weak":
        parameters = with_weak_priors(parameters, sets, [np.arange(len(each.items)) for each in sets])
    _require_identified(parameters, sets, selection)
    return Specification(sets, trait, parameters, fixed_values, given)


def constrained(parameters: Parameters, ties: Iterable[list[int]], fixed_values: Floats) -> Parameters:
    """The table with these cells tied, a later tie overruling an earlier, and a fixed value any tie."""
    leader = parameters.leader.copy()
    for joined in ties:
        cells = np.array(sorted(joined))
        cells = cells[np.isnan(fixed_values[cells])]
        leader[cells] = cells[:1]
    leader[~np.isnan(fixed_values)] = FIXED
    return replace(parameters, leader=leader)


def _on_one_scale(
    data: Responses,
    seen: Bools,
    level: str,
    sets: Sequence[ItemSet],
    parameters: Parameters,
    fixed_values: Floats,
) -> Parameters:
    """Refuse groups whose means or SDs nothing determines; under configural invariance, fix such SDs at 1."""
    assert data.group is not None
    labels, absent = data.group.labels, np.flatnonzero(~seen.any(axis=0))
    if len(absent):
        raise ModelError(
            f"In {data.group.name}, {listing(labels[group] for group in absent)} answered none of the items "
            "that can be fitted. Leave those persons out, or fit without groups."
        )
    for by_slopes in (False, True) if level == "scalar" else (True,):
        if not len(apart := unlinked_groups(parameters, sets, seen, by_slopes=by_slopes)):
            continue
        if level != "configural":
            raise ModelError(
                f"In {data.group.name}, {listing(labels[group] for group in apart)} has no anchor: it "
                f"shares no item's {'slope' if by_slopes else 'location'} with the other groups, so nothing "
                "puts the groups on one scale. Add common items, or keep some out of `free`. With "
                'invariance="configural" each group has a scale of its own.'
            )
        fixed_values[parameters.sections[-1].cells[:, 1]] = 1.0
    return constrained(parameters, (), fixed_values)


def _item_sets(
    data: Responses,
    selection: Selection,
    names: Sequence[str],
    request: Request,
    named: Mapping[str, set[str]],
) -> tuple[list[ItemSet], list[Term], list[Recipe]]:
    """Items that can be computed together, with the term that estimates them and their recipe.

    `named` has the kinds of parameter that the user constrains in each item, which must be plain cells.
    """
    alike: dict[Any, list[int]] = defaultdict(list)
    used, far = selection.categories.copy(), far_scale(request.anchors)
    # Versions with different categories can share only parameters that belong to single categories.
    choices = {
        (name, own.tobytes()) for name, own in zip(names, used, strict=True) if name in request.sharing.kinds
    }
    uneven = {name for name, n in Counter(name for name, _ in choices).items() if n > 1}
    ends = _shorter_scales(
        selection.tally, np.flatnonzero([request.recipes[name].by_scale for name in names])
    )
    if request.anchors:
        used = np.pad(used, ((0, 0), (0, np.iinfo(np.int8).max + 1 - used.shape[1])))
    for place, (item, name, size) in enumerate(
        zip(selection.items.tolist(), names, used.sum(axis=1).tolist(), strict=True)
    ):
        recipe, coding, kinds = request.recipes[name], data.codings[item], named.get(name, set())
        scale = None if kinds & {"a", "b", "d"} else far
        loads = request.structure.loads[name] if request.structure else ()
        if name in request.anchors:
            old, row = request.anchors[name]
            used[place, old.scores[row]] = True
            alike[recipe, -old.family.n_categories, None, None, coding.points is not None, loads].append(
                place
            )
        elif recipe.by_scale:
            alike[
                recipe, ends.get(place, max(coding.scores)), recipe.coordinates, scale, False, loads
            ].append(place)
        else:
            located = "b" in kinds and recipe.family.ordered
            plain = kinds & {"a", "d"} or name in uneven
            coordinates = ByLocation if located else None if plain else recipe.coordinates
            alike[recipe, size, coordinates, scale, coding.points is not None, loads].append(place)
    sets: list[ItemSet] = []
    terms: list[Term] = []
    for (recipe, _, coordinates, scale, keyed, loads), places in alike.items():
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
        if request.structure:
            family = Compensatory.of(family, loads, nested=request.structure.nested)
        points = (
            np.array([_points(data.codings[item], own) for item, own in zip(items, scores, strict=True)])
            if keyed
            else None
        )
        sets.append(ItemSet(family, np.array(places), scores, np.empty((len(places), 0)), points))
        term = family if coordinates is None else coordinates(family)
        terms.append(term if scale is None else standardised(term, family, *scale))
    return sets, terms, [recipe for recipe, *_ in alike]


def _shorter_scales(tally: Floats, rated: Ints) -> dict[int, int]:
    """The top score of each `rated` item that plainly ends there, whatever codes the other items use.

    Several items must stop at it, and have so many answers there that a higher score would have turned up.
    """
    tops = tally.shape[1] - 1 - (tally[rated, ::-1] > 0).argmax(axis=1)
    plain = (np.bincount(tops) > 1) & (np.bincount(tops, tally[rated, tops]) >= _WELL_USED)
    return dict(zip(rated[plain[tops]].tolist(), tops[plain[tops]].tolist(), strict=True))


def _points(coding: Coding, scores: Ints) -> list[int]:
    by_score = dict(zip(coding.scores, coding.points or (), strict=True))
    return [by_score[score] for score in scores.tolist()]


def _trait(data: Responses, request: Request) -> Trait:
    groups = (EVERYONE,) if data.group is None else data.group.labels
    density = request.structure.density if request.structure else NormalDensity()
    trait = Trait(density, np.tile(density.standard, (len(groups), 1)), groups)
    return replace(trait, reference=trait.position(request.reference))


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


def _require_identified(parameters: Parameters, sets: Sequence[ItemSet], selection: Selection) -> None:
    """The groups' patterns of answers must have a degree of freedom for each parameter with no prior."""
    unknowns = int(np.count_nonzero(~parameters.has_prior[parameters.leaders]))
    sizes = np.empty(len(selection.items))
    for each in sets:
        sizes[each.items] = each.family.n_categories
    by_group = sizes[None] if selection.seen is None else np.where(selection.seen.T, sizes, 1)
    if not selection.cells.complete and selection.cells.answered.max() == 1:
        freedom = int((by_group - 1).sum())
    else:
        freedom = round((np.exp(np.log(by_group).sum(axis=1).clip(max=30)) - 1).sum())
    if unknowns > freedom:
        raise ModelError(
            f"The model is not identified: it has {unknowns} free parameters, but the answers to "
            f"{counted(sum(len(each.items) for each in sets), 'usable item')} can determine only {freedom}. "
            "Add items for each person, choose a simpler model, or fix parameters."
        )
