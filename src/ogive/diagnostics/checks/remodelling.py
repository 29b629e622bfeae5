"""The steps that keep every item and change the model: several factors, testlet effects, or two levels."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.diagnostics.checks.finding import Step, typed
from ogive.errors import ModelError
from ogive.estimation.factors.structure import MOST_FACTORS, Bifactor, Factors, structure_for
from ogive.estimation.specifying.request import recipes_for
from ogive.families.catalogue import RECIPES

if TYPE_CHECKING:
    from ogive.estimation.result import Fit

_PLAIN = {"fixed": None, "tied": (), "density": "normal", "regression": (), "multilevel": False}
"""The arguments that may not carry over to several factors, with the values that do."""
_NO_STRUCTURE = dict.fromkeys(("factors", "bifactor", "testlet_model"))


def exploring(fit: Fit, n_factors: int, text: str) -> Step | None:
    """None where no such model can be fitted."""
    size = min(n_factors, MOST_FACTORS)
    return _refitting(fit, size, text, str(size), {"factors": str(size)})


def with_testlet_effects(fit: Fit, sets: Mapping[str, Sequence[str]]) -> Step | None:
    return _refitting(
        fit,
        Bifactor(sets, testlet=True),
        "Or keep the items, and give each set an effect of its own in a testlet model",
        f"ogive.Bifactor({json.dumps(sets, ensure_ascii=False)}, testlet=True)",
        {"testlet_model": [f"{name}={','.join(map(typed, own))}" for name, own in sets.items()]},
    )


def in_two_levels(fit: Fit) -> Step | None:
    changes = {"density": "normal"} if fit.model.trait.density.shape_names else {}
    return Step(
        "Or model the clusters, which gives each a score and sharpens those of its persons",
        f"fit.refit(multilevel=True{_keywords(changes)})",
        "analyze",
        {"multilevel": True, **dict.fromkeys(changes)},
    )


def _keywords(changes: Mapping[str, Any]) -> str:
    return "".join(f", {name}={value!r}".replace("'", '"') for name, value in changes.items())


def _refitting(fit: Fit, factors: Factors, text: str, source: str, options: Mapping[str, Any]) -> Step | None:
    model, asked = fit.model, fit.arguments
    unscored = any(each.unscored for each in model.sets)
    if unscored or model.has_versions or asked["anchors"] is not None:
        return None
    try:
        structure = structure_for(factors, "none", model.names)
        assert structure is not None
        structure.require_identified([model.names[item] for item in np.flatnonzero(model.calibrated)])
    except ModelError:
        return None
    changes = {name: plain for name, plain in _PLAIN.items() if (asked.get(name) or plain) != plain}
    if not isinstance(asked["priors"], str):
        changes["priors"] = "auto"
    if not all(
        each in RECIPES.values()
        and each.family.ordered
        and not (each.coordinates or each.tied or (each.fixed and not structure.nested))
        for each in set(recipes_for(fit.data, asked["model"]))
    ):
        changes["model"] = "auto"
    return Step(
        text,
        f"fit.refit(factors={source}{_keywords(changes)})",
        "analyze",
        {**_NO_STRUCTURE, **options, **dict.fromkeys(changes)},
    )
