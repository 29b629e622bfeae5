"""Values from an earlier model: anchors, which stay fixed (Kim, 2006), or just a place to start."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ogive.arrays import Floats
from ogive.data.choices import labels_scored
from ogive.data.responses import Coding, Responses
from ogive.data.versions import sources
from ogive.display.text import listing
from ogive.errors import DataError, ModelError
from ogive.estimation.parameters import Parameters
from ogive.model.model import Model
from ogive.model.parts import ItemSet, Trait

Known = Mapping[str, tuple[ItemSet, int]]
"""For each item's name, its set and its row there."""


def calibrated(model: Model) -> Known:
    """The items of `model` that have estimates. An item's first version also answers to the item's name."""
    own = sources(model.names, model.codings)
    places = sorted(
        (item, place, row)
        for place, each in enumerate(model.sets)
        for row, item in enumerate(each.items.tolist())
    )
    known: dict[str, tuple[ItemSet, int]] = {}
    for item, place, row in places:
        known[model.names[item]] = model.sets[place], row
        known.setdefault(own[item], (model.sets[place], row))
    return known


def anchors_among(data: Responses, model: Model | None) -> Known:
    """The items of `model` that `data` has answers to."""
    if model is None:
        return {}
    if any(coding.version for coding in model.codings):
        raise ModelError(
            "The anchors have parameters by group. Choose one group's with model.in_group(label)."
        )
    answered = {name for name, tally in zip(data.items, data.weighted_tally, strict=True) if tally.any()}
    known = {name: found for name, found in calibrated(model).items() if name in answered}
    if not known:
        raise ModelError(
            f"None of the anchors ({listing(model.names)}) is among the items answered "
            f"({listing(data.items)}), so nothing puts those on the anchors' scale. Items match by name."
        )
    return known


def coded_as_anchors(data: Responses, model: Model, anchors: Known) -> Responses:
    """`data` with each anchor's answers scored as they were when it was calibrated."""
    from ogive.data.matching import match

    codings = list(data.codings)
    for place, name in enumerate(data.items):
        if name in anchors:
            each, row = anchors[name]
            if not _same_scale(codings[place], old := model.codings[each.items[row]], name in data.keyed):
                codings[place] = replace(old, skips=codings[place].skips)
    if tuple(codings) != data.codings:
        data = replace(data, cells=match(data, data.items, codings).cells, codings=tuple(codings))
    for name, coding, tally in zip(data.items, data.codings, data.weighted_tally, strict=True):
        if name not in anchors:
            continue
        each, row = anchors[name]
        if unseen := set(np.flatnonzero(tally).tolist()) - set(each.scores[row].tolist()):
            raise DataError(
                f"Anchor {name} has the answer {listing(labels_scored(coding, unseen))}, a category that it "
                "has no parameter for. Recode that as a neighbour, or leave the item out of the anchors."
            )
    return data


def _same_scale(own: Coding, old: Coding, keyed: bool) -> bool:
    """Whether the data's own coding can stand: it has its own key, or the anchor knows no labels."""
    alike = max(own.scores) == max(old.scores) and not own.points
    return alike and (keyed or old.labels == old.scores)


def known_values(
    known: Known, names: Sequence[Sequence[str]], sets: Sequence[ItemSet], parameters: Parameters
) -> Floats:
    """For each cell, its value in `known` or NaN. An item goes by the first of its `names` there."""
    values = np.full(len(parameters.leader), np.nan)
    for each, section, own in zip(
        sets if known else (), parameters.sections, parameters.split(values), strict=False
    ):
        for row, (item, scores) in enumerate(zip(each.items.tolist(), each.scores.tolist(), strict=True)):
            old, place = next((known[name] for name in names[item] if name in known), (None, 0))
            if old is not None and old.family == each.family and old.scores[place].tolist() == scores:
                own[row] = old.values[place]
        own[:] = section.term.from_plain(own)
    return values


def known_trait(old: Trait, new: Trait) -> Floats:
    """(groups, 2) the mean and SD that each of the new groups had, or else the old reference group's."""
    return old.values[
        [old.groups.index(each) if each in old.groups else old.reference for each in new.groups], :2
    ]
