"""The items that two calibrations share, and which of them can carry a link."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ogive.arguments import as_list
from ogive.arrays import Floats, Ints
from ogive.data.responses import Coding
from ogive.data.selection import select
from ogive.data.versions import sources
from ogive.display.text import listing
from ogive.errors import ModelError
from ogive.estimation.result import Fit
from ogive.estimation.specifying.anchoring import calibrated
from ogive.model.model import OK, RUNAWAY, Model
from ogive.model.parts import ItemSet
from ogive.model.storage import ModelSource, opened

Features: TypeAlias = Callable[[ItemSet], Floats]
"""(J, F) numbers that describe each item of a set, and would be equal in two forms on one scale."""

STEP = 1e-5


def moved(each: ItemSet, slope: float, intercept: float) -> ItemSet:
    """The same curves on the trait slope * theta + intercept."""
    return replace(each, values=each.family.rescaled(each.values, -intercept / slope, 1 / slope))


@dataclass(frozen=True, eq=False)
class Side:
    """The n anchors as one form has them. Arrays by parameter or feature are padded with zeros."""

    model: Model
    positions: Ints
    """(n,) among the model's items."""
    fit: Fit | None

    @cached_property
    def rows(self) -> dict[int, tuple[Ints, Ints]]:
        """For each of the model's sets that has anchors, their rows there and their places among the n."""
        pairs = (np.intersect1d(each.items, self.positions, return_indices=True) for each in self.model.sets)
        return {place: (rows, own) for place, (_, rows, own) in enumerate(pairs) if len(rows)}

    @cached_property
    def sets(self) -> list[ItemSet]:
        return [self.model.sets[place].take(rows) for place, (rows, _) in self.rows.items()]

    def features(self, of: Features, slope: float = 1.0, intercept: float = 0.0) -> Floats:
        """(n, F) after a change of scale."""
        return self._gathered([of(moved(each, slope, intercept)) for each in self.sets])

    def derivatives(self, of: Features, slope: float = 1.0, intercept: float = 0.0) -> Floats:
        """(n, P, F) of `features` in each anchor's own parameters."""

        def rises(each: ItemSet) -> Floats:
            n_items, width = each.values.shape
            nudged = each.values[:, None, None] + STEP * np.array([np.eye(width), -np.eye(width)])
            copies = replace(
                each.take(np.arange(n_items).repeat(2 * width)), values=nudged.reshape(-1, width)
            )
            found = of(moved(copies, slope, intercept)).reshape(n_items, 2, width, -1)
            return np.subtract(found[:, 0], found[:, 1], dtype=float)

        with np.errstate(invalid="ignore", divide="ignore"):  # A nudge may cross a bound, such as c = 0.
            return np.nan_to_num(self._gathered(list(map(rises, self.sets)))) / (2 * STEP)

    @cached_property
    def blocks(self) -> Floats | None:
        """(n, P, P) each anchor's covariance, or None if any is unknown."""
        if self.fit is None:
            return None
        own = self.fit.estimation.covariance.blocks
        blocks = self._gathered([own[place][rows] for place, (rows, _) in self.rows.items()])
        return self._plain @ blocks @ self._plain.mT if np.isfinite(blocks).all() else None

    @property
    def joint(self) -> bool:
        """Whether the covariances between items are known too."""
        return self.fit is not None and self.fit.estimation.covariance.matrix is not None

    def covariance_times(self, vectors: Floats) -> Floats:
        """The anchors' covariance matrix, as far as it is known, times (n, P, m) `vectors`."""
        if self.fit is None or self.blocks is None:
            return np.zeros(vectors.shape)
        if (matrix := self.fit.estimation.covariance.matrix) is None:
            return self.blocks @ vectors
        sections = self.fit.estimation.solution.parameters.sections
        cells = self._gathered([sections[place].cells[rows] for place, (rows, _) in self.rows.items()])
        among = np.nan_to_num(matrix[np.ix_(cells.ravel(), cells.ravel())])
        return self._plain @ (among @ (self._plain.mT @ vectors).reshape(cells.size, -1)).reshape(
            vectors.shape
        )

    @cached_property
    def _plain(self) -> Floats:
        """(n, P, P) derivatives of the model's values in the cells that were estimated."""
        assert self.fit is not None
        solution = self.fit.estimation.solution
        values, sections = solution.parameters.split(solution.point.values), solution.parameters.sections
        return self._gathered(
            [sections[at].term.plain_jacobian(values[at])[rows] for at, (rows, _) in self.rows.items()]
        )

    def _gathered(self, by_set: Sequence[np.ndarray]) -> np.ndarray:
        widths = np.max([each.shape[1:] for each in by_set], axis=0)
        whole = np.zeros((len(self.positions), *widths), dtype=by_set[0].dtype)
        for (_, own), each in zip(self.rows.values(), by_set, strict=True):
            whole[(slice(None), *(slice(width) for width in each.shape[1:]))][own] = each
        return whole


@dataclass(frozen=True, eq=False)
class Anchors:
    """The common items of two forms."""

    status: dict[str, str]
    """For each common item, "ok" or why it is left out."""
    names: list[str]
    """Those that are "ok"."""
    new: Side
    old: Side
    direction: float
    """-1 if the two traits run opposite ways, else 1."""
    rigid: bool
    """Whether each form has one slope for all its items, as under the Rasch model. Those fix the unit."""
    unlike: list[str]
    """The anchors whose families differ between the forms."""


def common_items(
    new: ModelSource, old: ModelSource, items: str | Iterable[str] | None, *, by_parameters: bool
) -> Anchors:
    """Match items by name. A method that goes `by_parameters` can compare only items of one family."""
    models = {"new": opened(new), "old": opened(old)}
    places = [
        {name: place for place, name in enumerate(sources(model.names, model.codings))}
        for model in models.values()
    ]
    common = [name for name in places[0] if name in places[1]]
    if not common:
        raise ModelError(
            f"The two forms share no item: the new one has {listing(places[0], 4)}, and the old one "
            f"{listing(places[1], 4)}. Items match by name, so give each common item one name in both."
        )
    if items is not None:
        common = select(common, as_list(items), "items", noun="common item")
        if not common:
            raise ModelError("`items` is empty. Name the anchors, or leave it out to use every common item.")
    known = [calibrated(model) for model in models.values()]
    slopes = [model.slopes for model in models.values()]
    status, signs, unlike = {}, {}, []
    for name in common:
        here, there = (own[name] for own in places)
        faults = (
            f"{fault} in the {side} form"
            for (side, model), own in zip(models.items(), known, strict=True)
            if (fault := _fault(model, here if side == "new" else there, own.get(name)))
        )
        status[name] = next(faults, OK)
        if status[name] != OK:
            continue
        (ours, row), (theirs, other) = (own[name] for own in known)
        alike = ours.family.within(theirs.family) and ours.family.extras == theirs.family.extras
        if ours.scores[row].tolist() != theirs.scores[other].tolist():
            status[name] = "its categories differ between the forms"
        elif _rescored(models["new"].codings[here], models["old"].codings[there]):
            status[name] = "the same answers score differently in the two forms"
        elif by_parameters and not alike:
            status[name] = "its model differs between the forms, so only its curves compare (stocking-lord)"
        else:
            signs[name] = np.sign(slopes[0][here] * slopes[1][there])
            unlike += [name] * (not alike)
    direction = -1.0 if sum(signs.values()) < 0 else 1.0
    status |= {name: "it runs the other way in one form" for name in signs if signs[name] != direction}
    names = [name for name in common if status[name] == OK]
    rigid = all(np.nanmax(each) - np.nanmin(each) < 1e-9 for each in slopes)
    if len(names) < (1 if rigid else 2):
        reasons = [f"{name} ({why})" for name, why in status.items() if why != OK]
        raise ModelError(
            (f"Only {names[0]} can serve as an anchor" if names else "No common item can serve as an anchor")
            + f", and a link needs {'one' if rigid else 'two'} at the very least. "
            + f"Left out: {listing(reasons, 3)}. " * bool(reasons)
            + "Give the forms more items in common, calibrated and scored alike."
        )
    first, second = (
        Side(model, np.array([own[name] for name in names]), source if isinstance(source, Fit) else None)
        for model, own, source in zip(models.values(), places, (new, old), strict=True)
    )
    return Anchors(status, names, first, second, direction, rigid, [n for n in unlike if status[n] == OK])


def _fault(model: Model, place: int, found: tuple[ItemSet, int] | None) -> str:
    """Why an item's estimates cannot be trusted to carry a scale, if so."""
    if model.codings[place].version:
        return "different for each group (choose one with model.in_group)"
    if found is None:
        return f"no estimates ({model.status[place]})"
    if not found[0].family.ordered:
        return "unordered options"
    if RUNAWAY in model.status[place]:
        return "a runaway slope"
    # A published table marks no item as flat, so the slope is judged here as a fit would judge it.
    family, values = found[0].family, found[0].values[[found[1]]]
    sharpness = family.sharpness(values, family.information(values, model.trait.means))[0]
    return "" if model.locations_meaningful[place] and sharpness * model.reference_sd >= 0.1 else "flat"


def _rescored(new: Coding, old: Coding) -> bool:
    """Whether one scale of answers is scored in two ways. Another key may only mean shuffled options."""
    ours, theirs = (dict(zip(each.labels, each.scores, strict=True)) for each in (new, old))
    return len(set(new.scores)) == len(ours) and ours.keys() == theirs.keys() and ours != theirs
