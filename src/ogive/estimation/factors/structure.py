"""Which items load on which factors, and the constraints that identify each kind of model."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from numbers import Integral
from typing import Literal, TypeAlias

import numpy as np

from ogive.arguments import as_list
from ogive.arrays import Bools, Floats
from ogive.data.selection import select
from ogive.densities.multinormal import CLOSEST, MultiNormal
from ogive.display.text import counted, listing
from ogive.errors import ModelError
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.factors.criteria import rotation_named
from ogive.estimation.factors.nested.identification import constrain_nested
from ogive.model.parts import ItemSet, Trait

MOST_FACTORS = 8
"""Of an exploratory or confirmatory model. A bifactor model may have any number."""

Items: TypeAlias = str | Iterable[str]


@dataclass(frozen=True)
class Bifactor:
    """A general factor for every item, and independent `specific` factors: a dict from name to items.

    An item belongs to at most one specific factor. With `testlet=True` an item's two slopes are equal and
    each specific factor's SD is estimated in their place (Bradlow, Wainer & Wang, 1999).
    """

    specific: Mapping[str, Items]
    testlet: bool = False
    general: str = "general"

    def __post_init__(self) -> None:
        if not callable(getattr(self.specific, "items", None)) or not len(self.specific):
            raise ModelError(
                f"Bifactor got {self.specific!r}, but needs a dict from each specific factor to its items, "
                'such as {"passage": ["q1", "q2", "q3"]}.'
            )
        object.__setattr__(self, "specific", {name: _listed(own) for name, own in self.specific.items()})


Factors: TypeAlias = int | Mapping[str, Items] | Bifactor


@dataclass(frozen=True, eq=False)
class Structure:
    """Several factors, and the items that load on each."""

    kind: Literal["exploratory", "confirmatory", "bifactor", "testlet"]
    factors: tuple[str, ...]
    loads: Mapping[str, tuple[int, ...]]
    """For each item, the positions of its factors."""
    rotation: str = "none"
    pivots: tuple[str, ...] = ()
    """In exploration the first of these items loads on one factor, the next on two, and so on."""
    opposed: tuple[int, ...] = ()
    """The factors on which some items start with loadings of opposite signs."""

    @property
    def nested(self) -> bool:
        return self.kind in ("bifactor", "testlet")

    @property
    def density(self) -> MultiNormal:
        return MultiNormal(factors=self.factors, correlated=not self.nested)

    @property
    def title(self) -> str:
        """What goes before the family's name in prose."""
        return self.kind if self.nested else f"{self.kind} {len(self.factors)}-factor"

    def constrain(
        self,
        names: Sequence[str],
        sets: Sequence[ItemSet],
        trait: Trait,
        parameters: Parameters,
        fixed: Floats,
    ) -> list[list[int]]:
        """Put what this kind of model holds into `fixed`, by cell, and give the cells that it ties."""
        of_trait = parameters.sections[-1].cells
        slopes = {
            names[item]: cells
            for each, section in zip(sets, parameters.sections, strict=False)
            for item, cells in zip(each.items.tolist(), section.cells[:, : each.family.n_slopes], strict=True)
        }
        partials = of_trait[:, 2 * len(self.factors) :]
        parameters.lower[partials], parameters.upper[partials] = -CLOSEST, CLOSEST
        if self.kind == "exploratory":
            fixed[partials[trait.reference]] = 0.0
            for place, name in enumerate(self.pivots):
                fixed[slopes[name][place + 1 :]] = 0.0
        return constrain_nested(self, slopes, trait, parameters, fixed) if self.nested else []

    def require_identified(self, names: Sequence[str], *, ordered: bool = False) -> None:
        """Refuse factors that the items which can be fitted, with these `names`, do not determine."""
        size = len(self.factors)
        if self.kind == "exploratory":
            if not can_explore(len(names), size, ordered=ordered):
                raise ModelError(
                    f"The model is not identified: {counted(len(names), 'usable item')} cannot determine "
                    f"{size} factors. Ask for fewer."
                )
            return
        own = {
            factor: {name for name in names if place in self.loads[name]}
            for place, factor in enumerate(self.factors)
        }
        for factor, items in own.items():
            if len(items) < 2:
                raise ModelError(
                    f"The factor {factor!r} has {counted(len(items), 'usable item')}, but needs at least 2. "
                    "Give it more items, or leave it out."
                )
        for inner, outer in permutations(own, 2):
            if own[inner] == own[outer] or (own[inner] < own[outer] and not self.nested):
                raise ModelError(
                    f"The model is not identified: every item of {inner!r} also loads on {outer!r}. Give "
                    "each factor some items of its own. For a general factor beside specific ones, use "
                    "ogive.Bifactor with at least two specific factors, or with items outside them."
                )

    def require_linked(self, names: Sequence[str], together: Bools) -> None:
        """Refuse a correlation that no answers bear on. `together` marks the pairs that someone answered."""
        pattern = self.pattern(names)
        apart = np.argwhere(np.triu(pattern.T @ together @ pattern == 0, 1))
        if len(apart) and not self.nested:
            raise ModelError(
                f"Nobody answered items of both {listing(self.factors[place] for place in apart[0])}, so "
                "nothing determines their correlation. Fit their items separately."
            )

    def pattern(self, names: Sequence[str]) -> Floats:
        """(items, factors) 1 where an item loads."""
        return np.array([np.isin(range(len(self.factors)), self.loads[name]) for name in names], dtype=float)


def structure_for(factors: Factors | None, rotation: str, items: Sequence[str]) -> Structure | None:
    """What `factors` asks of these `items`, or None for one trait."""
    turn = rotation_named(rotation)
    if factors is None:
        return None
    if isinstance(factors, Bifactor):
        return _nested(factors, items)
    if isinstance(factors, Integral):
        require_count(factors, "factors")
        names = tuple(f"F{number + 1}" for number in range(factors))
        found = Structure("exploratory", names, dict.fromkeys(items, tuple(range(len(names)))), turn)
    elif isinstance(factors, Mapping) and factors:
        require_count(len(factors), "factors")
        found = Structure("confirmatory", *_loads(list(factors.items()), items))
        if unplaced := [item for item in items if not found.loads[item]]:
            raise ModelError(
                f"`factors` gives no factor to {counted(len(unplaced), 'item')}: {listing(unplaced)}. Add "
                "each to a factor, or read only the others, with items=... (--items)."
            )
    else:
        raise ModelError(
            f"`factors` is {factors!r}, but must be a whole number from 1 up, a dict from each factor to its "
            "items, or an ogive.Bifactor."
        )
    return found if len(found.factors) > 1 else None


def narrowed(factors: Factors | None, items: Sequence[str], gone: Collection[str]) -> Factors | None:
    """What `factors` asks of `items`, once some are `gone`. A factor that loses all of its own goes too."""
    if isinstance(factors, Bifactor):
        specific = narrowed(factors.specific, items, gone)
        return replace(factors, specific=specific) if isinstance(specific, Mapping) else None
    if not isinstance(factors, Mapping):
        return factors
    left = {
        name: [item for item in select(items, _listed(own), "factors", noun="item") if item not in gone]
        for name, own in factors.items()
    }
    return {name: own for name, own in left.items() if own} or None


def _nested(asked: Bifactor, items: Sequence[str]) -> Structure:
    factors, loads = _loads([(asked.general, items), *asked.specific.items()], items)
    if crowded := [item for item in items if len(loads[item]) > 2]:
        raise ModelError(
            f"In a bifactor model an item has at most one specific factor, but {crowded[0]} is in "
            f"{listing(factors[place] for place in loads[crowded[0]][1:])}. Keep it in one. The general "
            "factor is added for you, so leave it out of the dict."
        )
    return Structure("testlet" if asked.testlet else "bifactor", factors, loads)


def _loads(
    asked: Sequence[tuple[str, Items]], items: Sequence[str]
) -> tuple[tuple[str, ...], dict[str, tuple[int, ...]]]:
    factors = tuple(str(name) for name, _ in asked)
    reserved = {"", "communality", *(f"se_{name}" for name in factors)}
    if taken := [name for name in factors if factors.count(name) > 1 or name in reserved]:
        raise ModelError(f"The factor name {taken[0]!r} is empty or taken. Give each factor its own name.")
    loads: dict[str, tuple[int, ...]] = dict.fromkeys(items, ())
    for place, (_, own) in enumerate(asked):
        for item in select(items, _listed(own), "factors", noun="item"):
            loads[item] += (place,)
    return factors, loads


def _listed(items: Items) -> tuple[str, ...]:
    return tuple(map(str, as_list(items)))


def can_explore(n_items: int, n_factors: int, *, ordered: bool = False) -> bool:
    """Whether the items have as many correlations as free loadings (Ledermann, 1937).

    If all are `ordered`, with three categories or more, the shape of their curves can make up for one.
    """
    return n_items > n_factors and (n_items - n_factors) ** 2 + 2 * ordered >= n_items + n_factors


def require_count(n_factors: object, argument: str) -> None:
    if not isinstance(n_factors, Integral) or isinstance(n_factors, bool) or int(n_factors) < 1:
        raise ModelError(f"`{argument}` is {n_factors!r}, but must be a whole number of factors from 1 up.")
    if int(n_factors) > MOST_FACTORS:
        raise ModelError(
            f"{n_factors} factors are too many to integrate accurately: the most is {MOST_FACTORS}. Fit the "
            "scales in smaller sets, or use ogive.Bifactor, which takes any number of specific factors."
        )
