"""How an adaptive test chooses its items, and when it stops."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ogive.arguments import real_number, whole_number
from ogive.arrays import Bools, Floats, Ints
from ogive.densities.normal import critical_z
from ogive.design.adaptive.pool import Pool
from ogive.design.items import content_areas, positions
from ogive.display.text import counted, listing
from ogive.errors import ModelError

REASONS = (None, "se", "classified", "max_items", "no_items")
"""Why a test ended, by the code that `Rules.reasons` gives. The first is for one that goes on."""
NO_ITEMS = REASONS.index("no_items")
_USUAL_SE = 0.3


@dataclass(frozen=True, eq=False)
class Rules:
    """The checked settings of `AdaptiveTest`."""

    max_items: int | None
    min_items: int
    se: float | None
    cut: float | None
    confidence: float
    randomesque: int
    shares: dict[str, float]
    """Each content area's share of a test. Empty without content balancing."""
    areas: Ints
    """(J,) each item's place among `shares`."""
    barred: Bools
    """(J,) the items that are never chosen."""

    @staticmethod
    def checked(
        pool: Pool,
        max_items: int | None,
        se: float | None,
        min_items: int,
        cut: float | None,
        confidence: float,
        randomesque: int,
        content: object,
        shares: Mapping[Any, float] | None,
        exclude: Iterable[str] | None,
        allow: Iterable[str] | None,
    ) -> Rules:
        barred = _barred(pool, exclude, allow)
        if max_items is None and se is None and cut is None:
            se = _USUAL_SE * pool.model.reference_sd
        rules = Rules(
            None if max_items is None else whole_number(max_items, "max_items", 1),
            whole_number(min_items, "min_items", 1),
            None
            if se is None
            else real_number(se, "se", lambda x: 0 <= x < math.inf, "a number such as 0.3"),
            None
            if cut is None
            else real_number(cut, "cut", math.isfinite, "one value of theta, such as 0.5"),
            real_number(
                confidence, "confidence", lambda x: 0.5 <= x < 1, "from 0.5 to under 1, such as 0.95"
            ),
            min(whole_number(randomesque, "randomesque", 1), len(pool.names)),
            *_content(pool, content, shares, barred),
            barred,
        )
        if rules.min_items > (longest := rules.longest):
            raise ModelError(f"min_items is {min_items}, but a test has at most {longest} items. Lower it.")
        rules.check_supply(1.0)
        return rules

    @cached_property
    def n_usable(self) -> int:
        return int(np.count_nonzero(~self.barred))

    @property
    def longest(self) -> int:
        return min(self.max_items or self.n_usable, self.n_usable)

    @cached_property
    def portions(self) -> Floats:
        """(areas,) the shares, scaled to a sum of 1."""
        shares = np.array(list(self.shares.values()) or [1.0])
        return shares / shares.sum()

    @cached_property
    def turns(self) -> Ints:
        """(J,) each item's place in a queue in which the usable items of an area stand together."""
        return np.lexsort((self.areas, self.barred)).argsort()

    def check_supply(self, rate: float) -> None:
        """Refuse if items shown to the share `rate` of persons cannot fill the shortest test there can be."""
        length = self.longest if self.se is None and self.cut is None else self.min_items
        sizes = np.bincount(self.areas[~self.barred], minlength=len(self.portions))
        for area, size, portion in zip(self.shares or [""], sizes.tolist(), self.portions, strict=True):
            if (needed := math.floor(round(portion * length, 9))) > round(rate * size, 9):
                source = f"the area {area}" if area else "the bank"
                capped = f", which under a cap of {rate:g} give {rate * size:.3g} a test" * (rate < 1)
                raise ModelError(
                    f"Each test needs {counted(needed, 'item')} from {source}, but it has {size:,}{capped}. "
                    f"{'Raise the cap, shorten' if rate < 1 else 'Shorten'} the test"
                    f"{', lower that share' * bool(area)} or add items."
                )

    def reasons(self, theta: Floats, se: Floats, n_shown: int, n_answered: int) -> Ints:
        """Each test's place in `REASONS`. Where several rules are met, the first is named."""
        found = np.full(len(theta), REASONS.index("max_items") * (n_shown == self.max_items))
        if n_answered >= self.min_items:
            if self.cut is not None:
                clear = np.abs(theta - self.cut) >= critical_z(self.confidence) * se
                found[clear] = REASONS.index("classified")
            if self.se is not None:
                found[se <= self.se] = REASONS.index("se")
        return found

    def __str__(self) -> str:
        ends = [
            *([] if self.se is None else [f"at a standard error of {self.se:.3g}"]),
            *([] if self.cut is None else [f"when the {self.confidence:.0%} interval clears {self.cut:g}"]),
            f"after {counted(self.longest, 'item')}",
        ]
        choice = f"one of the {self.randomesque}" if self.randomesque > 1 else "the"
        return (
            f"EAP scores. Each item is {choice} most informative"
            f"{' in the content area that is furthest behind' * bool(self.shares)}. A test stops "
            f"{' or '.join(ends)}{f', with at least {self.min_items} answers' * (self.min_items > 1)}."
        )


def omissions(pool: Pool, rules: Rules) -> tuple[str, ...]:
    """Notes on the items that are left out for want of estimates that can be trusted."""
    left_out: dict[str, list[str]] = {}
    for place, why in pool.doubts.items():
        name = pool.model.names[place]
        if name not in pool.index or rules.barred[pool.index[name]]:
            left_out.setdefault(why, []).append(name)
    return tuple(f"Left out ({why}): {listing(names)}." for why, names in left_out.items())


def _barred(pool: Pool, exclude: Any, allow: Any) -> Bools:
    """Excluded items, and doubtful ones that are not allowed, as in a short form."""
    barred = np.zeros(len(pool.model.names), bool)
    barred[list(pool.doubts)] = True
    for option, items in ("allow", allow), ("exclude", exclude):
        if items is not None:
            barred[positions(pool.model.names, items, option)] = option == "exclude"
    if barred[pool.positions].all():
        raise ModelError(
            "Every item is excluded, has a runaway slope or runs against the trait, so there is nothing to "
            "ask. Exclude fewer, or name in `allow` the doubtful items that may be asked."
        )
    return barred[pool.positions]


def _content(pool: Pool, content: object, shares: Any, barred: Bools) -> tuple[dict[str, float], Ints]:
    areas = np.zeros(len(pool.names), np.intp)
    if content is None:
        if shares is not None:
            raise ModelError("`shares` needs `content`, which gives each item's area.")
        return {}, areas
    usable = pool.positions[~barred]
    own = np.array(content_areas(pool.model.names, content))[usable]
    if absent := [pool.model.names[place] for place in usable[(own == "") | (own == "nan")]]:
        raise ModelError(f"`content` has no area for {listing(absent)}. Give every item one.")
    labels, areas[~barred], sizes = np.unique(own, return_inverse=True, return_counts=True)
    names = labels.tolist()
    if shares is None:
        return dict(zip(names, map(float, sizes), strict=True)), areas
    if not hasattr(shares, "items"):
        raise ModelError(f"`shares` is a {type(shares).__name__}. Give a dict, such as {{'algebra': 0.6}}.")
    wanted = {str(area): share for area, share in shares.items()}
    if wanted.keys() != set(names):
        raise ModelError(
            f"`shares` names {listing(wanted) or 'nothing'}, but the items' areas are {listing(names)}. "
            "Give each of those a share."
        )
    remedy = "a positive number. To leave an area out, `exclude` its items"
    return {
        name: real_number(wanted[name], f"The share of {name}", lambda x: 0 < x < math.inf, remedy)
        for name in names
    }, areas
