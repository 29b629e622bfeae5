"""What a figure is about: some calibrated items, their numbers, and the stretch of the trait to show."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ogive.arguments import as_list
from ogive.arrays import Bools, Floats, Ints
from ogive.data.inspection.choices import labels_scored
from ogive.data.selection import select
from ogive.display.text import counted, listing
from ogive.errors import ModelError
from ogive.estimation.climbing.runaway import STEEP
from ogive.estimation.result import Fit
from ogive.model import curves
from ogive.model.model import OK, Model, model_of
from ogive.model.parts import ItemSet, Trait
from ogive.model.tables import by_item
from ogive.reporting.forms import form, source_of
from ogive.reporting.plot import places
from ogive.reporting.plot.lettering import shortened

Source: TypeAlias = Fit | Model
Names: TypeAlias = str | Collection[str] | None
Span: TypeAlias = Sequence[float] | None

FEW = 12
"""Up to this many lines each have a label."""
MANY = 300
"""Past this many items, a figure gives a summary in place of a mark for each."""
MOST_HIGHLIGHTED = 6
_NODES = 161
_LEAST_SD = 0.75
"""Keeps the axis wide enough to show the curves of a Rasch fit whose trait hardly varies."""


@dataclass(frozen=True, eq=False)
class Subject:
    """The chosen items that have estimates. Every array has a row for each, in input order."""

    model: Model
    positions: Ints
    n_asked: int
    """With those that have no estimates."""

    @classmethod
    def of(cls, source: Source, items: Names = None, *, several: bool = False) -> Subject:
        model = model_of(source, several=several)
        asked = np.arange(len(model.names)) if items is None else np.sort(_positions(model, items, "items"))
        if not len(asked):
            raise ModelError("`items` is empty. Name an item or more, or leave it out to draw them all.")
        positions = asked[model.calibrated[asked]]
        if not len(positions):
            reasons = listing(f"{model.names[item]} ({model.status[item]})" for item in asked)
            raise ModelError(f"There are no estimates to draw for {reasons}. Choose other items.")
        return cls(model, positions, len(asked))

    @classmethod
    def of_test(cls, source: Source, items: Names = None) -> Subject:
        """For figures that add items up: the reference group's form, unless `items` names versions."""
        model = model_of(source)
        named = [] if items is None else as_list(items)
        versions = {name for name, coding in zip(model.names, model.codings, strict=True) if coding.version}
        return cls.of(model if versions.intersection(named) else form(model), items)

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, rows: Ints) -> Subject:
        return Subject(self.model, self.positions[np.sort(rows)], len(rows))

    @cached_property
    def names(self) -> list[str]:
        return [self.model.names[item] for item in self.positions]

    def labels(self, room: float) -> list[str]:
        """The names, cut to this width."""
        return shortened(self.names, room, (self.positions + 1).tolist())

    @cached_property
    def sets(self) -> list[ItemSet]:
        """The model's sets cut down to these items, which they number among themselves."""
        kept = (each.take(np.flatnonzero(np.isin(each.items, self.positions))) for each in self.model.sets)
        return [
            replace(each, items=np.searchsorted(self.positions, each.items))
            for each in kept
            if len(each.items)
        ]

    @cached_property
    def slopes(self) -> Floats:
        return self.model.slopes[self.positions]

    @property
    def runaway(self) -> Bools:
        return np.abs(self.slopes) * self.model.reference_sd > STEEP

    @cached_property
    def ordered(self) -> Bools:
        return self._whether([each.family.ordered for each in self.sets])

    @cached_property
    def keyed(self) -> Bools:
        """Whether each item's categories are options under a key."""
        return self._whether([each.keyed is not None for each in self.sets])

    @cached_property
    def points(self) -> Ints:
        """(items, scores) what each category adds to the total."""
        return self._by_score([each.points for each in self.sets])

    @cached_property
    def worth(self) -> Ints:
        """(items, scores) what each category counts for in an item's own curve."""
        return self._by_score([places.worth(each) for each in self.sets])

    @cached_property
    def tops(self) -> Ints:
        """Each item's most points that anyone got."""
        return np.asarray(self.points.max(axis=1))

    @property
    def counting(self) -> str:
        """How answers become the scores of an item's curve."""
        return " ".join(
            ["Item scores count from 0."] * bool(self.tops.max() > 1)
            + ["Options without a key are counted in the order of their slopes."] * bool(self._n_reordered)
        )

    @property
    def doubt_of_total(self) -> str:
        return (
            f"The total misleads: on {counted(self._n_reordered, 'item')}, the options' numbers are not "
            "their order on the trait." * bool(self._n_reordered)
        )

    def options(self, row: int, scores: Sequence[int], room: float) -> list[str]:
        """The labels of some of an unordered item's options, cut to this width."""
        coding = self.model.codings[self.positions[row]]
        labels = [labels_scored(coding, [score])[0] for score in scores]
        return shortened(labels, room, [score + 1 for score in scores])

    @cached_property
    def locations(self) -> Floats:
        """(items, most points + 1) the place that leads into each score, or NaN if it says nothing."""
        table = np.full((len(self), self.tops.max() + 1), np.nan)
        for each in self.sets:
            own = places.divisions(each, self.model.trait)
            table[each.items, : own.shape[1]] = own
        telling = self.model.locations_meaningful[self.positions] | ~self.ordered
        return np.where(telling[:, None] & np.isfinite(table), table, np.nan)

    @cached_property
    def disordered(self) -> Bools:
        """Which `locations` are steps out of order."""
        return places.out_of_order(self.locations, self.slopes) & self.ordered[:, None]

    @cached_property
    def divider(self) -> str:
        """What to call a location. Log odds of neighbours that are straight lines meet at steps."""
        several = [each for each in self.sets if each.points.max() > 1]
        if not several or not all(each.family.ordered for each in several):
            return "location"
        straight = all(each.family.sufficient_slopes(each.values) is not None for each in several)
        return "step" if straight else "threshold"

    @property
    def off_centre(self) -> str:
        """A sentence for curves whose location is not their b."""
        moved = any(
            (each.family.locations(each.values) != reported[:, each.family.intercepts]).any()
            for each in self.sets
            if each.family.ordered and np.isfinite(reported := each.family.to_reported(each.values)).all()
        )
        return "An asymmetric curve is located where it is halfway up, which is not at its b." * moved

    @cached_property
    def centres(self) -> Floats:
        """Each item's mean location."""
        known = np.isfinite(self.locations).sum(axis=1)
        return np.nansum(self.locations, axis=1) / np.where(known, known, np.nan)

    def chances(self, theta: Floats) -> Floats:
        """(items, scores, theta)"""
        return curves.score_probabilities(len(self), self.sets, theta)

    def expected(self, theta: Floats) -> Floats:
        """(items, theta) expected scores, in `score_units`."""
        return np.einsum("jk,jkq->jq", self.worth * self.score_units[:, None], self.chances(theta))

    def information(self, theta: Floats) -> Floats:
        """(items, theta)"""
        return curves.item_information(len(self), self.sets, theta)

    @cached_property
    def one_scale(self) -> bool:
        """Whether the items' scores compare as they stand, though some may lack their highest category."""
        scales = {
            max(each.points or each.scores) for each in map(self.model.codings.__getitem__, self.positions)
        }
        return not np.ptp(self.tops) or (len(scales) == 1 and np.ptp(self.tops) < self.tops.min())

    @property
    def score_top(self) -> int:
        """The top of an axis of item scores. Items of unlike ranges are put on one from 0 to 1."""
        return int(self.tops.max()) if self.one_scale else 1

    @property
    def score_units(self) -> Floats:
        """What a point of each item's score comes to on that axis."""
        return np.ones(len(self)) if self.one_scale else 1 / self.tops.clip(1)

    def score_title(self, binary: str, ordered: str) -> str:
        if self._n_reordered and not self.ordered.any() and self.one_scale:
            return "Rank of the option, by slope"
        return binary if self.tops.max() == 1 else ordered if self.one_scale else "Share of the highest score"

    def ends(self, span: Span = None) -> tuple[float, float]:
        """Four SDs either side of every group, and up to half as far again to take in most locations."""
        if span is not None:
            return _checked(span)
        trait, located = self.model.trait, self.locations[np.isfinite(self.locations)]
        reach = 4 * np.maximum(trait.sds, _LEAST_SD)
        low, high = (trait.means - reach).min(), (trait.means + reach).max()
        if len(located):
            least, most = np.quantile(located, [0.05, 0.95])
            spare = (high - low) / 4
            low, high = np.clip(least, low - spare, low), np.clip(most, high, high + spare)
        return float(low), float(high)

    def theta(self, span: Span = None) -> Floats:
        """Even steps between the ends, and finer ones where an item is so steep that they would miss it."""
        low, high = self.ends(span)
        steps = np.linspace(low, high, _NODES)
        steepest = np.argsort(-np.abs(self.slopes))[:10]
        steep = steepest[np.abs(self.slopes[steepest]) * (steps[1] - low) > 0.4]
        finer = self.locations[steep, :, None] + np.linspace(-6, 6, 41) / self.slopes[steep, None, None]
        return np.union1d(steps, finer[(finer > low) & (finer < high)])

    def highlighted(self, highlight: Names) -> Ints:
        """The rows of the items named, in that order; by default, of those whose status is not "ok"."""
        if highlight is None:
            marked = [self.model.status[item] != OK for item in self.positions]
            return np.flatnonzero(marked if len(self) <= MANY else [])
        wanted = _positions(
            self.model,
            highlight,
            "highlight",
        )
        return np.searchsorted(self.positions, wanted[np.isin(wanted, self.positions)])

    @property
    def omission(self) -> str:
        absent = self.n_asked - len(self)
        return f"Not shown: {counted(absent, 'item')} without estimates." if absent else ""

    @property
    def _n_reordered(self) -> int:
        return int((self.worth != self.points).any(axis=1).sum())

    def _whether(self, of_sets: list[bool]) -> Bools:
        spread = [np.full(len(each.items), fact * 1.0) for each, fact in zip(self.sets, of_sets, strict=True)]
        return by_item(len(self), self.sets, spread) > 0

    def _by_score(self, of_sets: list[Ints]) -> Ints:
        table = np.zeros((len(self), 1 + max(each.scores.max() for each in self.sets)), dtype=np.intp)
        for each, own in zip(self.sets, of_sets, strict=True):
            table[each.items[:, None], each.scores] = own
        return table


def densities(trait: Trait, theta: Floats) -> Floats:
    """(groups, theta)"""
    return np.exp(trait.density.log_table(trait.values, theta[:, None])[0])


def _positions(model: Model, items: str | Iterable[str], option: str) -> Ints:
    """Those named outright in the order given, and then those that globs and ranges match.

    An item's name stands for all its versions.
    """
    wanted = list(map(str, as_list(items)))
    place = {name: position for position, name in enumerate(model.names)}
    versions: dict[str, list[str]] = {item: [] for item in wanted if item not in place}
    for name, item in source_of(model).items():
        versions.get(item, []).append(name)
    wanted = [name for item in wanted for name in versions.get(item) or [item]]
    names = dict.fromkeys(
        [*filter(place.__contains__, wanted), *select(model.names, wanted, option, noun="item")]
    )
    return np.array([place[name] for name in names], dtype=np.intp)


def _checked(span: Sequence[float]) -> tuple[float, float]:
    try:
        low, high = map(float, span)
    except (TypeError, ValueError):
        low = high = np.nan
    if not -np.inf < low < high < np.inf:
        raise ModelError(
            f"span is {span!r}, but must be the lower and upper end of the axis, such as (-3, 3)."
        )
    return low, high
