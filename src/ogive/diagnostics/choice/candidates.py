"""Which models are compared, and what `ogive.fit` is asked for each."""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from ogive.data.responses import Responses
from ogive.display.text import listing
from ogive.errors import ModelError
from ogive.estimation.fitting import fit
from ogive.estimation.specification import recipes_for

ModelName: TypeAlias = str | Mapping[str, str]
Models: TypeAlias = ModelName | Iterable[ModelName]
Request: TypeAlias = Mapping[str, Any]
"""The arguments of `ogive.fit`, apart from the data."""

ASYMPTOTES = frozenset("cu")


def listed(models: Models) -> list[ModelName]:
    """One model or several, as a list."""
    found = (
        list(models) if isinstance(models, Iterable) and not isinstance(models, str | Mapping) else [models]
    )
    if not found or not all(isinstance(each, str | Mapping) for each in found):
        raise ModelError('`models` must hold the names of one or more models, such as ["rasch", "2pl"].')
    return found


def requests_for(data: Responses, models: Sequence[ModelName], options: Mapping[str, Any]) -> list[Request]:
    """A request for each model, without the priors and fixed values that are meant for the others.

    One that suits no model is passed on, so that `fit` refuses it.
    """
    known = [name for name in inspect.signature(fit).parameters if name not in ("data", "model")]
    if unknown := options.keys() - set(known):
        raise ModelError(
            f"There is no option {listing(sorted(unknown))}. The options for fitting are {listing(known)}; "
            "give those for reading to ogive.read."
        )
    lacking = [not_estimated(data, model) for model in models]
    nowhere = frozenset.intersection(*lacking)
    requests: list[Request] = []
    for model, absent in zip(models, lacking, strict=True):
        request = {**options, "model": model}
        for name in "priors", "fixed":
            if isinstance(asked := request.get(name), Mapping):
                request[name] = {
                    key: wish for key, wish in asked.items() if str(key).lower() not in absent - nowhere
                }
        requests.append(request)
    return requests


def not_estimated(data: Responses, model: ModelName) -> frozenset[str]:
    """The parameters that other models estimate, and that this one fixes or lacks on every item."""
    recipes = set(recipes_for(data, model))
    return frozenset.intersection(
        *(ASYMPTOTES.difference(each.family.extras).union(each.fixed) for each in recipes)
    )


def labelled(titles: Iterable[str]) -> list[str]:
    """Titles made distinct, as in `ogive.compare`."""
    seen: Counter[str] = Counter()
    labels = []
    for title in titles:
        seen[title] += 1
        labels.append(title if seen[title] == 1 else f"{title} ({seen[title]})")
    return labels
