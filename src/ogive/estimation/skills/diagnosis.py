"""Calibrating items on skills."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

import numpy as np

from ogive.data.responses import Responses
from ogive.densities.patterns import Patterns
from ogive.display.progress import progress
from ogive.display.text import counted, listing
from ogive.errors import ModelError
from ogive.estimation.calibration import Calibration, climb_from, indicators_for
from ogive.estimation.climbing.parameters import all_free, flattened
from ogive.estimation.skills.likelihood import SkillLikelihood
from ogive.estimation.skills.qmatrix import unidentified
from ogive.estimation.skills.result import SkillEstimation, SkillFit
from ogive.estimation.specifying.request import Request
from ogive.estimation.specifying.selection import Selection
from ogive.estimation.specifying.specification import Specification, constrained
from ogive.estimation.specifying.wishes import Wishes
from ogive.estimation.status import review
from ogive.families.catalogue import DINA
from ogive.families.dina import Dina, code
from ogive.model.parts import EVERYONE, ItemSet, Trait
from ogive.model.skills import patterns_of

_START = 0.2


def calibrate(data: Responses, selection: Selection, request: Request) -> Calibration:
    """Climb from equally likely patterns, with patterns that no item tells apart taken as one."""
    _require_supported(request)
    names = [data.items[item] for item in selection.items.tolist()]
    specification = _specified(data, selection, request, names)
    asked, density = specification.parameters, patterns_of(specification.trait)
    indicators, sampling = indicators_for(data, selection, specification)
    likelihood = SkillLikelihood(indicators, specification.trait)
    with progress("Fitting the DINA model") as advance:
        solution = climb_from("none", request.max_passes, advance, likelihood, asked, specification.given)
    solution = likelihood.settled(solution)

    found = review(likelihood, asked, solution, names, np.zeros(len(names)), selection.tally)
    estimation = SkillEstimation(likelihood, solution, found.unbounded, sampling, solution.point.loglik)
    assert request.q_matrix is not None
    doubts, notes = unidentified(density.factors, request.q_matrix.needs[selection.items]), []
    if len(density.sizes) < len(density.classes):
        notes.append(
            f"The items tell apart only {len(density.sizes):,} classes among the {len(density.classes):,} "
            "skill patterns. Each class's probability is shared equally among its patterns, which is a "
            "convention and no finding. The number of parameters counts every pattern."
        )
    return Calibration(
        data, selection, estimation, found, DINA.title, doubts=doubts, notes=notes, kind=SkillFit
    )


def _require_supported(request: Request) -> None:
    others = {
        "`factors`": request.structure,
        "`anchors`": request.anchors,
        "`start`": request.start,
        "`free` or `invariance`": request.sharing.kinds,
        "a `density`": request.shape.shape_names,
        "`priors`": isinstance(request.priors, Mapping) or request.priors not in ("auto", "none"),
    }
    if asked := [name for name, given in others.items() if given]:
        raise ModelError(f"The DINA model does not take {listing(asked)}. Leave that out.")


def _specified(data: Responses, selection: Selection, request: Request, names: list[str]) -> Specification:
    """The parameter table, with the starting values as `given`."""
    assert request.q_matrix is not None
    skills, needs = request.q_matrix.skills, request.q_matrix.needs[selection.items]
    if wide := [name for name, used in zip(names, selection.categories, strict=True) if used.sum() > 2]:
        raise ModelError(
            f"The DINA model is for items with two categories, but there are more in {listing(wide)}. Score "
            "the answers as right or wrong, with a `key` if they are options."
        )
    items = np.column_stack([np.full((len(names), 2), _START), code(needs)])
    scores = np.nonzero(selection.categories)[1].reshape(-1, 2)
    sets = [ItemSet(Dina(2, tuple(range(len(skills)))), np.arange(len(names)), scores, items)]
    density, groups = Patterns.told_apart(skills, needs), data.group.labels if data.group else (EVERYONE,)
    trait = Trait(density, np.tile(density.sizes / density.sizes.sum(), (len(groups), 1)), groups)
    if selection.seen is not None and len(absent := np.flatnonzero(~selection.seen.any(axis=0))):
        raise ModelError(
            f"The group {listing(groups[each] for each in absent)} answered none of the items that can be "
            "fitted. Leave those persons out, or fit without groups."
        )
    if (size := 2 * len(names) + trait.values.size) > SkillLikelihood.dense_limit:
        raise ModelError(
            f"With {counted(len(names), 'item')}, {len(density.sizes):,} classes of skill patterns and "
            f"{counted(len(groups), 'group')} there are {size:,} parameters, and the DINA model may have "
            f"{SkillLikelihood.dense_limit:,}. Fit fewer skills, groups or items at a time."
        )

    parameters = all_free([sets[0].family, density], [len(names), len(groups)])
    fixed = np.full(len(parameters.leader), np.nan)
    asked_fixed = Wishes.of("fixed", {} if request.fixed is None else request.fixed, data.items)
    asked_ties = Wishes.of("tied", dict.fromkeys(request.tied), data.items)
    for wishes in asked_fixed, asked_ties:
        if unknown := [name for name in wishes.asked if name not in Dina.extras]:
            raise ModelError(f"`{wishes.argument}` names {listing(unknown)}, but DINA has guess and slip.")
    for wish in chain(*asked_fixed.placed(names, sets, parameters)):
        fixed[wish.cell] = wish.number(parameters, data.n_options)
    fixed[parameters.sections[0].cells[:, 2]] = items[:, 2]
    ties = [[wish.cell for wish in wishes] for wishes in asked_ties.placed(names, sets, parameters)]
    start = np.where(np.isnan(fixed), flattened([items, trait.values]), fixed)
    trait = replace(trait, reference=trait.position(request.reference))
    return Specification(sets, trait, constrained(parameters, ties, fixed), fixed, start)
