"""Which models are compared, and what `ogive.fit` is asked for each."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from ogive.data.reading import read
from ogive.data.responses import Responses
from ogive.data.versions import joined
from ogive.display.text import listing
from ogive.errors import ModelError
from ogive.estimation.fitting import OPTIONS
from ogive.estimation.specifying.request import recipes_for
from ogive.families.base import LOGGED
from ogive.families.catalogue import FAMILIES, Recipe, recipe_for

ModelName: TypeAlias = str | Recipe | Mapping[str, str | Recipe]
Models: TypeAlias = ModelName | Iterable[ModelName]
Request: TypeAlias = Mapping[str, Any]
"""The arguments of `ogive.fit`, apart from the data."""

_EXTRAS = frozenset(name.removeprefix(LOGGED) for family in FAMILIES.values() for name in family.extras)


def listed(models: Models) -> list[ModelName]:
    """One model or several, as a list."""
    found = (
        list(models) if isinstance(models, Iterable) and not isinstance(models, str | Mapping) else [models]
    )
    if not found or not all(isinstance(each, str | Recipe | Mapping) for each in found):
        raise ModelError('`models` must hold the names of one or more models, such as ["rasch", "2pl"].')
    return found


def requests_for(data: Responses, models: Sequence[ModelName], options: Mapping[str, Any]) -> list[Request]:
    """A request for each model, without the priors, constraints and freedoms that are meant for the others.

    One that suits no model is passed on, so that `fit` refuses it.
    """
    if unknown := options.keys() - set(OPTIONS):
        raise ModelError(
            f"There is no option {listing(sorted(unknown))}. The options for fitting are {listing(OPTIONS)}; "
            "give those for reading to ogive.read."
        )
    recipes = [set(recipes_for(data, model)) for model in models]
    extras = _EXTRAS.union(*(_extras(each) for own in recipes for each in own))
    lacking = [
        frozenset.intersection(*((extras - _extras(each)).union(each.fixed) for each in own))
        for own in recipes
    ]
    nowhere = frozenset.intersection(*lacking)
    requests: list[Request] = []
    for model, absent in zip(models, lacking, strict=True):
        request = {**options, "model": model}
        for name in "priors", "fixed", "free":
            if isinstance(asked := request.get(name), Mapping):
                request[name] = {
                    key: wish for key, wish in asked.items() if str(key).lower() not in absent - nowhere
                }
        if isinstance(tied := request.get("tied"), str | list | tuple | set):
            names = [tied] if isinstance(tied, str) else tied
            request["tied"] = [name for name in names if str(name).lower() not in absent - nowhere]
        requests.append(request)
    return requests


def _extras(recipe: Recipe) -> set[str]:
    return {name.removeprefix(LOGGED) for name in recipe.family.extras}


def has_no_order(model: ModelName) -> bool:
    """Whether the model takes some item's answers as mere options."""
    asked = model.values() if isinstance(model, Mapping) else [model]
    return not all(recipe_for(each, binary=True).family.ordered for each in asked)


def read_for(source: Any, models: Iterable[ModelName]) -> Responses:
    """The responses as any key scored them, with text options accepted if no model needs an order."""
    models = list(models)
    data = read(source, unordered=bool(models) and all(map(has_no_order, models)))
    return joined(data.scored or data)
