"""The remedy for dependent items: sum each set into a testlet (Wainer & Kiely, 1987), and fit again."""

from __future__ import annotations

import glob
import json
from collections.abc import Mapping, Sequence
from itertools import count
from typing import TYPE_CHECKING

from ogive.data.scales import MAX_CATEGORIES
from ogive.data.testlets import unfolded
from ogive.diagnostics.checks.finding import Step
from ogive.estimation.request import recipes_for

if TYPE_CHECKING:
    from ogive.estimation.result import Fit

_FEWEST_LEFT = 3


def as_testlets(fit: Fit, sets: Sequence[Sequence[str]]) -> dict[str, list[str]]:
    """The sets under new names. Empty if one has no sum, or if too few items would be left to fit."""
    data, model = fit.data.scored or fit.data, fit.model
    tops = {name: max(each.scores, default=0) for name, each in zip(data.items, data.codings, strict=True)}
    members = {name for own in sets for name in own}
    labelled = (each for each in model.sets if not each.family.ordered and each.keyed is None)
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
    codings = dict(zip(fit.data.items, fit.data.codings, strict=True))
    members = {name for own in named.values() for name in own}
    # The command starts from the file, so it must also repeat the testlets that the data already have.
    earlier = {name: [name] for name, coding in codings.items() if coding.parts and name not in members}
    options = [
        f"{name}=" + ",".join(_typed(part) for item in own for part in unfolded([item], [codings[item]]))
        for name, own in {**earlier, **named}.items()
    ]
    model = successor(fit)
    summed = f"ogive.testlets(fit.data, {json.dumps(named, ensure_ascii=False)})"
    return Step(
        "Read them for shared wording or a shared passage. Then sum each set into one item, and fit again",
        f"ogive.fit({summed}" + f', "{model}"' * (model != "auto") + ")",
        "analyze",
        {"testlet": options, "model": None if model == "auto" else model}
        | dict.fromkeys(("fixed", "tied", "priors")),
    )


def successor(fit: Fit) -> str:
    """The model nearest to the fit's that takes sums."""
    recipes = set(recipes_for(fit.data, fit.arguments["model"]))
    if all("a" in each.fixed for each in recipes):
        return "pcm"
    (first, *others) = recipes
    same = not others and not first.family.binary and isinstance(fit.arguments["model"], str)
    return str(fit.arguments["model"]) if same else "auto"


def _typed(name: str) -> str:
    """Commas separate names, so a name that holds one goes as a glob."""
    return glob.escape(name).replace(",", "?") if "," in name else name
