"""`short_form`: the items that keep the most of a test's precision."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ogive.arguments import positive_number, real_number, whole_number
from ogive.data.responses import Label
from ogive.design.items import NO_ESTIMATES, content_areas, doubts, positions
from ogive.design.short import rules
from ogive.design.short.goal import goal_for
from ogive.design.short.program import Program
from ogive.design.short.result import ShortForm
from ogive.design.short.rules import Rule
from ogive.design.short.search import Search
from ogive.display.progress import progress
from ogive.display.text import counted, listing
from ogive.errors import ModelError
from ogive.model.storage import ModelSource, opened

_SMALL = 60
"""A bank of up to this many items is searched until the optimum is proved."""
_NEAR_ENOUGH = 0.002
_MOST_CHOICES = 200_000


def short_form(
    model: ModelSource,
    length: int | None = None,
    theta: Any = None,
    *,
    se: float | None = None,
    content: object = None,
    quotas: Mapping[Any, Any] | None = None,
    require: Iterable[str] | None = None,
    exclude: Iterable[str] | None = None,
    enemies: Iterable[Iterable[str]] | None = None,
    allow: Iterable[str] | None = None,
    forms: int = 1,
    group: Label | None = None,
    time_limit: float = 4.0,
    gap: float | None = None,
) -> ShortForm:
    """The best `length` items of a fit, a model or a model file, or the fewest that reach a wanted `se`.

    `theta` is a point such as a cut score, a range `(low, high)` or a list of points: the form has the most
    information at the weakest of them. By default it has the least mean error variance, and so the highest
    marginal reliability, in the population of `group`.

    `quotas` gives a count or `(least, most)` for each area in `content`, which says each item's area; without
    `content`, its keys are globs or ranges of items. No form has two items of one set in `enemies`. Several
    `forms` share only the items in `require`, and the weakest is made as good as can be. Items with runaway
    or negative slopes are left out unless in `require` or `allow`. The search ends after about `time_limit`
    seconds or within `gap` of the optimum: by default 0 for up to 60 items, and else 0.002.
    """
    start, source = time.monotonic(), opened(model)
    bank = source.in_group(group)
    names, forms = bank.names, whole_number(forms, "forms", 1)
    if (length is None) == (se is None):
        raise ModelError("Give either a length or se, the standard error to reach with the fewest items.")
    if forms * len(names) > _MOST_CHOICES:
        raise ModelError(
            f"{counted(forms, 'form')} from {counted(len(names), 'item')} are over {_MOST_CHOICES:,} "
            "choices. Ask for fewer forms, or cut the bank with model.take."
        )
    if gap is None:
        gap = 0.0 if len(names) <= _SMALL else _NEAR_ENOUGH
    gap = real_number(gap, "gap", lambda x: 0 <= x < 1, "a share from 0 to below 1, such as 0.01")

    required, excluded, allowed = (
        positions(names, wanted, option).tolist()
        for option, wanted in {"require": require, "exclude": exclude, "allow": allow}.items()
    )
    doubted, spared, unwanted = doubts(bank), {*required, *allowed}, set(excluded)
    left_out = {item: why for item, why in doubted.items() if item not in spared or why == NO_ESTIMATES}
    areas = content_areas(names, content)
    asked = [
        *rules.quota_rules(names, areas, {} if quotas is None else quotas),
        *(Rule(f"requiring {names[item]}", np.array([item]), 1, 1) for item in required),
        *rules.enemy_rules(names, () if enemies is None else enemies),
    ]
    barred = {"excluding {}": excluded}
    for item, why in left_out.items():
        remedy = "; `allow` admits such items" * (why != NO_ESTIMATES)
        barred.setdefault(f"leaving out {{}} ({why}{remedy})", []).append(item)
    asked += [
        Rule(text.format(listing((names[item] for item in items), 4)), np.array(items), 0, 0)
        for text, items in barred.items()
        if items
    ]

    usable = np.abs(np.delete(bank.slopes, [*left_out, *excluded]))
    goal = goal_for(bank, theta, float(usable.max(initial=0)))
    program = Program(goal, goal.information(bank), asked, forms, np.isin(np.arange(len(names)), required))
    with progress("Choosing items") as advance:
        search = Search(program, gap, positive_number(time_limit, "time_limit"), advance, start)
        if se is None:
            found, least = search.of_length(whole_number(length, "length", 1)), None
        else:
            target = min(goal.sd / positive_number(se, "se"), 1e100) ** 2
            found, least = search.shortest(max(target, 1e-9), f"a {goal.measure} of {se:g}")
    strongest_first = np.argsort(-goal.precision(found.chosen @ program.information), kind="stable")
    return ShortForm(
        forms=tuple(
            tuple(names[item] for item in np.flatnonzero(row)) for row in found.chosen[strongest_first]
        ),
        gap=found.gap,
        least_length=least,
        left_out={names[item]: why for item, why in left_out.items() if item not in unwanted},
        source=source if group is None else bank,
        goal=goal,
        calibration=getattr(model, "data", None) if group is None else None,
        areas={name: area for name, area in zip(names, areas, strict=True) if area},
    )
