"""What `fit` is asked for, checked and matched to the responses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, TypeAlias

import numpy as np

from ogive.data.reading import read
from ogive.data.responses import Factor, Label, Responses
from ogive.data.versions import joined, sources
from ogive.densities.base import Density
from ogive.densities.normal import NormalDensity
from ogive.display.text import listing
from ogive.errors import ModelError
from ogive.estimation.climbing.checkpoint import Checkpoint
from ogive.estimation.conditional.levels import Levels
from ogive.estimation.factors.structure import Structure
from ogive.estimation.skills.qmatrix import QMatrix
from ogive.estimation.specifying.anchoring import Known, anchors_among, coded_as_anchors
from ogive.estimation.specifying.sharing import Sharing
from ogive.estimation.specifying.wishes import Fixed, Priors, require_items
from ogive.families.catalogue import DINA, Recipe, recipe_for, recipe_of
from ogive.model.model import Model

Models: TypeAlias = str | Recipe | Mapping[str, str | Recipe]


@dataclass(frozen=True, eq=False)
class Request:
    """Items are known here by their names in the source."""

    recipes: Mapping[str, Recipe]
    priors: Priors
    fixed: Fixed | None
    tied: tuple[str, ...]
    reference: Label | None
    sharing: Sharing
    anchors: Known
    start: Model | None
    anchors_title: str = ""
    shape: Density = field(default_factory=NormalDensity)
    max_passes: int = 1000
    checkpoint: Checkpoint | None = None
    structure: Structure | None = None
    levels: Levels = field(default_factory=Levels)
    q_matrix: QMatrix | None = None

    def title(self, names: Sequence[str]) -> str:
        """What prose calls the model for these items."""
        estimated = [name for name in names if name not in self.anchors]
        title = listing(dict.fromkeys(self.recipes[name].title for name in estimated))
        return "".join(f"shared-{name} " for name in self.tied) + title if estimated else self.anchors_title


def require_one_normal_trait(request: Request) -> None:
    if not request.levels:
        return
    if request.structure is not None or request.q_matrix is not None:
        other = "`factors`" if request.structure is not None else "the DINA model"
        raise ModelError(
            f"`regression` and `multilevel` are for one trait, and cannot go with {other}. Leave them out: "
            "`group` still gives each group its own distribution, and `cluster` robust standard errors."
        )
    if request.shape.shape_names:
        raise ModelError(
            f"With `regression` or `multilevel` the trait's residual is normal, and no {request.shape.title} "
            "can be fitted. To estimate the trait's overall shape, fit without them."
        )


def model_for(model: Models, q_matrix: Any) -> Models:
    """A Q-matrix makes the model DINA."""
    if q_matrix is not None and not (isinstance(model, str) and model.strip().lower() in ("auto", DINA.name)):
        raise ModelError(f'`q_matrix` is for the model "dina", not {model!r}. Leave one of them out.')
    return model if q_matrix is None else DINA


def recipes_for(data: Responses, model: Models) -> list[Recipe]:
    """The model asked for each item."""
    if isinstance(model, Mapping):
        names = sources(data.items, data.codings)
        require_items(model, list(dict.fromkeys(names)), "model")
        asked = [model.get(name, "auto") for name in names]
    else:
        asked = [model] * len(data.items)
    wishes = [
        (name if isinstance(name, Recipe) else str(name), max(coding.scores, default=0) <= 1)
        for name, coding in zip(asked, data.codings, strict=True)
    ]
    recipes = {wish: recipe_for(wish[0], binary=wish[1]) for wish in set(wishes)}
    return [recipes[wish] for wish in wishes]


def responses_for(
    data: Any, model: Models, anchors: Model | None = None, client: Any = None, covariates: Sequence[str] = ()
) -> tuple[Responses, list[Recipe]]:
    """The responses as `model` explains them, by option where it assumes no order, and each item's recipe."""
    asked = model.values() if isinstance(model, Mapping) else [model]
    families = [
        *(recipe_for(each, binary=True).family for each in asked),
        *(type(each.family) for each in (anchors.sets if anchors else ())),
    ]
    unordered = not all(each.ordered for each in families)
    responses = read(data, unordered=unordered, client=client, covariates=covariates)
    responses = _without_silent_groups(joined(responses.scored or responses))
    known = anchors_among(responses, anchors)
    by_name = dict(zip(responses.items, recipes_for(responses, model), strict=True))
    by_name |= {name: recipe_of(type(each.family)) for name, (each, _) in known.items()}
    if misread := [
        name for name in responses.unordered if by_name[name].family.ordered and name not in known
    ]:
        raise ModelError(
            f"The options of {listing(misread)} have no order, which the {by_name[misread[0]].title} model "
            "needs. Use the nominal model for them, list their labels in order in `codes`, or give a `key`."
        )
    if unordered:
        responses = responses.by_option([name for name in by_name if not by_name[name].family.ordered])
    for name, coding in zip(responses.items, responses.codings, strict=True):
        # Codes from 0 are scores, of which a skip may well earn the lowest.
        numbered = len(coding.labels) > 2 and not coding.points and coding.labels != coding.scores
        if coding.skips.wrong and numbered and not by_name[name].family.ordered:
            raise ModelError(
                f"A skipped answer to {name} would count as choosing its lowest option, "
                "as no option is right or wrong. Give a `key`, or leave skipped answers missing."
            )
    return coded_as_anchors(responses, anchors, known) if anchors else responses, list(by_name.values())


def _without_silent_groups(data: Responses) -> Responses:
    """`data` less the groups in which nobody answered. Their empty rows stay, and count in no group's fit."""
    if (group := data.group) is None:
        return data
    heard = np.bincount(group.codes[data.cells.answered > 0], minlength=len(group.labels)) > 0
    if heard.all() or not heard.any():
        return data
    kept = Factor(group.name, tuple(compress(group.labels, heard)), (heard.cumsum() - 1).clip(0)[group.codes])
    note = f"Left out of {group.name}, as nobody there answered: {listing(compress(group.labels, ~heard))}."
    return replace(data, group=kept, notes=(*data.notes, note))


def tied_names(tied: str | Sequence[str]) -> tuple[str, ...]:
    names = [tied] if isinstance(tied, str) else tied
    if not isinstance(names, list | tuple | set) or not all(isinstance(name, str) for name in names):
        raise ModelError(f'`tied` is {tied!r}, but must name parameters, such as "c" or ["c", "u"].')
    return tuple(sorted({name.strip().lower() for name in names}))
