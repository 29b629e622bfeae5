"""What a form must keep to. Every rule bounds how many items it takes from some set."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ogive.arguments import as_list, whole_number
from ogive.arrays import Ints
from ogive.design.items import positions
from ogive.display.text import counted, listing
from ogive.errors import ModelError


class Rule(NamedTuple):
    text: str
    items: Ints
    least: float
    most: float


def quota_rules(names: Sequence[str], areas: Sequence[str], quotas: Any) -> list[Rule]:
    """A quota is for a content area or, where there are none, for the items that its key selects."""
    if not isinstance(quotas, Mapping):
        raise ModelError(f"quotas is {quotas!r}. Give a dict, such as {{'algebra': 5, 'ratios': (2, 4)}}.")
    rules = []
    for key, wanted in quotas.items():
        if any(areas):
            items: Ints = np.flatnonzero(np.array(areas) == str(key))
            if not len(items):
                known = listing(filter(None, dict.fromkeys(areas)))
                raise ModelError(f"`quotas` names {key!r}, but the content areas are {known}.")
        else:
            items = positions(names, key, "quotas")
        pair = wanted if isinstance(wanted, tuple | list) and len(wanted) == 2 else (wanted, wanted)
        least = 0 if pair[0] is None else whole_number(pair[0], f"The quota for {key}", 0)
        most = (
            math.inf if pair[1] is None else whole_number(pair[1], f"The top of the quota for {key}", least)
        )
        span = f"{least} to {most}" if least else f"at most {most}"
        span = f"exactly {least}" if least == most else f"at least {least}" if most == math.inf else span
        rules.append(
            Rule(f"the quota of {span} from {key} ({counted(len(items), 'item')})", items, least, most)
        )
    return rules


def enemy_rules(names: Sequence[str], enemies: Any) -> list[Rule]:
    """No form has two items of one set."""
    rules, places = [], {name: place for place, name in enumerate(names)}
    for members in enemies.items() if isinstance(enemies, Mapping) else as_list(enemies):
        plain = isinstance(members, tuple | list) and all(str(name) in places for name in members)
        items = (
            np.unique([places[str(name)] for name in members])
            if plain
            else positions(names, members, "enemies")
        )
        if len(items) < 2:
            raise ModelError(
                f"`enemies` has {members!r}, which is not two items or more. Give a list of pairs, such as "
                "[('q1', 'q2')]."
            )
        rules.append(Rule(f"keeping {listing(names[item] for item in items)} apart", items, 0, 1))
    return rules


def conflict(
    rules: Sequence[Rule], possible: Callable[[Sequence[Rule]], bool], kept: Sequence[Rule] = ()
) -> list[Rule]:
    """Of `rules` that are impossible beside those `kept`, a set that needs every member to be so.

    This is Junker's (2004) QuickXplain, which halves the rules and so tries few sets.
    """
    if not possible(kept):
        return []
    if len(rules) <= 1:
        return list(rules)
    first, second = rules[: len(rules) // 2], rules[len(rules) // 2 :]
    later = conflict(second, possible, [*kept, *first])
    return [*conflict(first, possible, [*kept, *later]), *later]
