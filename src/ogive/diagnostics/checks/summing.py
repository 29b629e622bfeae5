"""The remedy for dependent items: sum each set into a testlet (Wainer & Kiely, 1987), and fit again."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any

from ogive.data.codes.scales import MAX_CATEGORIES
from ogive.data.testlets import unfolded
from ogive.data.versions import joined
from ogive.diagnostics.checks.finding import Step, typed
from ogive.estimation.specifying.request import recipes_for
from ogive.estimation.specifying.sharing import Sharing

if TYPE_CHECKING:
    from ogive.estimation.result import Fit

_FEWEST_LEFT = 3
_SPELLED = {"anchors": 'fit.arguments["anchors"]', "multilevel": "True"}


def as_testlets(fit: Fit, sets: Sequence[Sequence[str]]) -> dict[str, list[str]]:
    """The sets under new names. Empty if one has no sum, or if too few items would be left to fit."""
    data, model = joined(fit.data.scored or fit.data), fit.model.in_group()
    tops = {name: max(each.scores, default=0) for name, each in zip(data.items, data.codings, strict=True)}
    members = {name for own in sets for name in own}
    labelled = (each for each in model.sets if each.unscored)
    if (
        members.intersection(data.items[item] for each in labelled for item in each.items.tolist())
        or any(sum(tops[name] for name in own) >= MAX_CATEGORIES for own in sets)
        or sum(len(each.items) for each in model.sets) - len(members) + len(sets) < _FEWEST_LEFT
    ):
        return {}
    taken = {*data.items, *unfolded(data.items, data.codings)}
    free = (name for number in count(1) if (name := f"set{number}") not in taken)
    return {next(free): sorted(own, key=data.items.index) for own in sets}


def summing(fit: Fit, named: Mapping[str, Sequence[str]]) -> Step:
    """The step that fits the data with these testlets."""
    form = fit.model.in_group()
    codings = dict(zip(form.names, form.codings, strict=True))
    members = {name for own in named.values() for name in own}
    # The command starts from the file, so it must also repeat the testlets that the data already have.
    earlier = {name: [name] for name, coding in codings.items() if coding.parts and name not in members}
    options = [
        f"{name}=" + ",".join(typed(part) for item in own for part in unfolded([item], [codings[item]]))
        for name, own in {**earlier, **named}.items()
    ]
    model = successor(fit)
    kept = carried_over(fit, named)
    values = {
        name: _SPELLED.get(name) or json.dumps(value, ensure_ascii=False) for name, value in kept.items()
    }
    more = "".join(f", {name}={value}" for name, value in values.items())
    summed = f"ogive.testlets(fit.data, {json.dumps(named, ensure_ascii=False)})"
    return Step(
        "Read them for shared wording or a shared passage. Then sum each set into one item, and fit again",
        f"ogive.fit({summed}" + f', "{model}"' * (model != "auto") + f"{more})",
        "analyze",
        {"testlets": options, "model": None if model == "auto" else model}
        | dict.fromkeys(("fixed", "tied", "priors"))
        | ({"free": tuple(kept["free"])} if "free" in kept else {}),
    )


def carried_over(fit: Fit, named: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """The arguments that carry over to a fit with these testlets. A sum with a free item is free."""
    asked, owner = fit.arguments, {item: name for name, own in named.items() for item in own}
    free = Sharing.of(joined(fit.data), "scalar", asked["free"]).kinds
    arguments = {
        "reference": None if asked["reference"] is None else str(asked["reference"]),
        "free": list(dict.fromkeys(owner.get(item, item) for item in free)),
        "invariance": None if asked["invariance"] == "scalar" else asked["invariance"],
        "anchors": asked["anchors"],
        "regression": list(asked["regression"]),
        "multilevel": asked["multilevel"],
    }
    return {name: value for name, value in arguments.items() if value}


def successor(fit: Fit) -> str:
    """The model nearest to the fit's that takes sums."""
    recipes = set(recipes_for(fit.data, fit.arguments["model"]))
    if all("a" in each.fixed for each in recipes):
        return "pcm"
    (first, *others) = recipes
    same = not others and not first.family.binary and isinstance(fit.arguments["model"], str)
    return str(fit.arguments["model"]) if same else "auto"
