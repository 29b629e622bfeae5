"""What the user asked of single parameters: to fix them, tie them or give them priors."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ogive.display.text import listing
from ogive.errors import ModelError
from ogive.estimation.climbing.parameters import Parameters
from ogive.families.base import LOGGED
from ogive.families.priors import LogNormal, Normal, Prior, PriorLike, as_prior
from ogive.model.parts import ItemSet

Priors: TypeAlias = str | Mapping[str, PriorLike | Mapping[str, PriorLike | None] | None]
Fixed: TypeAlias = Mapping[str, float | str | Mapping[str, float | str]]


def kind_of(label: str) -> str:
    """A parameter's name without its number: "b" stands for all of b1, b2, ..."""
    return label.rstrip("0123456789")


def require_items(named: Mapping[str, Any], items: Sequence[str], argument: str) -> None:
    if unknown := sorted(map(repr, named.keys() - set(items))):
        raise ModelError(f"`{argument}` names {listing(unknown)}, but the items are {listing(items)}.")


class Wish(NamedTuple):
    """What was asked of one cell."""

    cell: int
    label: str
    item: str
    value: Any
    logged: bool
    """Whether the cell holds the logarithm of the parameter that was named."""

    def __str__(self) -> str:
        return f"{self.label} of {self.item}"

    def number(self, parameters: Parameters, n_options: Mapping[str, int]) -> float:
        """The value to fix the cell at."""
        value, limits = self.value, np.array([parameters.lower[self.cell], parameters.upper[self.cell]])
        if isinstance(value, str) and value.strip().lower() == "chance":
            if self.item not in n_options:
                raise ModelError(
                    f"Cannot fix {self} at chance, as its number of options is not known. Read the data with "
                    "key=... or n_options=... (--key, --n-options), or give a number."
                )
            value = 1 / n_options[self.item]
        lower, upper = np.exp(limits.clip(-700)) if self.logged else limits
        try:
            number = float(value)
        except (TypeError, ValueError):
            number = math.nan
        if not (math.isfinite(number) and lower <= number <= upper):
            span = f" from {lower:g} to {upper:g}" if math.isfinite(lower) else ""
            raise ModelError(f"Cannot fix {self} at {value!r}: give a finite number{span}.")
        return math.log(number) if self.logged else number

    def prior(self) -> Prior | None:
        prior = None if self.value is None else as_prior(self.value)
        if prior is None or not self.logged:
            return prior
        if not isinstance(prior, LogNormal):
            raise ModelError(f"{self} is positive, so its prior must be lognormal(mean, sd), not {prior}.")
        return Normal(prior.mean, prior.sd)


@dataclass(frozen=True, eq=False)
class Wishes:
    """One argument of `fit`: for each parameter, what was asked for each item."""

    argument: str
    asked: Mapping[str, Mapping[str, Any]]

    @classmethod
    def of(cls, argument: str, asked: Mapping[str, Any], items: Sequence[str]) -> Wishes:
        """From a dict by parameter, whose values are for all `items` or are dicts by item."""
        if not isinstance(asked, Mapping):
            raise ModelError(
                f'`{argument}` is {asked!r}, but must be a dict by parameter, such as {{"c": 0.25}}.'
            )
        spread = {}
        for parameter, wish in asked.items():
            by_item = dict(wish.items()) if hasattr(wish, "items") else dict.fromkeys(items, wish)
            require_items(by_item, items, argument)
            spread[str(parameter).lower()] = by_item
        return cls(argument, spread)

    def placed(
        self, names: Sequence[str], sets: Sequence[ItemSet], parameters: Parameters
    ) -> Iterator[list[Wish]]:
        """For each parameter that is asked for, its cells among the items with these `names`."""
        cells = [
            (cell, label, names[item])
            for each, section in zip(sets if self.asked else (), parameters.sections, strict=False)
            for item, scores, own in zip(
                each.items.tolist(), each.scores.tolist(), section.cells.tolist(), strict=True
            )
            for cell, label in zip(own, section.term.cell_labels(tuple(scores)), strict=True)
        ]
        for parameter, by_item in self.asked.items():
            found = [
                Wish(cell, parameter if logged else label, name, by_item[name], logged)
                for cell, label, name in cells
                if name in by_item
                and ((logged := label == LOGGED + parameter) or parameter in (label, kind_of(label)))
            ]
            if not found and not by_item.keys().isdisjoint(names):
                known = dict.fromkeys(label.removeprefix(LOGGED) for _, label, _ in cells)
                raise ModelError(
                    f"`{self.argument}` names the parameter {parameter!r}, which the items named do not have "
                    f"here. This model has {listing(known)}. An item takes b or d, not both, and the rating "
                    "scale and nominal models only d. For c use the 3PL, for u the 4PL, and for s the LPE."
                )
            yield found


def kinds_named(*arguments: Wishes) -> dict[str, set[str]]:
    """For each item that has any, the kinds of parameter that something is asked of."""
    named = defaultdict(set)
    for each in arguments:
        for parameter, by_item in each.asked.items():
            for name in by_item:
                named[name].add(kind_of(parameter))
    return named


def chosen_priors(placed: Iterator[list[Wish]], parameters: Parameters) -> dict[Prior | None, list[int]]:
    """The cells under each prior that the user gave. One that could have no effect is an error."""
    chosen: dict[Prior | None, list[int]] = defaultdict(list)
    by_leader: dict[int, Prior | None] = {}
    for wishes in placed:
        priors = [wish.prior() for wish in wishes]
        if any(priors) and not any(parameters.free[wish.cell] for wish in wishes):
            raise ModelError(
                f"`priors` names {kind_of(wishes[0].label)!r}, which is fixed in this model, so the prior "
                "would do nothing. Leave it out, or choose a model that estimates the parameter."
            )
        for wish, prior in zip(wishes, priors, strict=True):
            leader = int(parameters.leader[wish.cell])
            if parameters.free[wish.cell] and by_leader.setdefault(leader, prior) != prior:
                raise ModelError(
                    f"`priors` gives two different priors to {wish}, or to the value that it shares with "
                    "other items. Give one."
                )
            chosen[prior].append(wish.cell)
    return chosen
