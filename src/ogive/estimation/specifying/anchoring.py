"""Values from an earlier model: anchors, which stay fixed (Kim, 2006), or just a place to start."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ogive.arrays import Floats
from ogive.data.inspection.choices import labels_scored
from ogive.data.responses import Coding, Responses
from ogive.data.versions import sources
from ogive.display.text import listing
from ogive.errors import DataError, ModelError
from ogive.estimation.climbing.parameters import Parameters
from ogive.families.base import Family
from ogive.families.coordinates import Linear
from ogive.families.term import Term
from ogive.model.model import Model
from ogive.model.parts import ItemSet, Trait

Known = Mapping[str, tuple[ItemSet, int]]
"""For each item's name, its set and its row there."""
_ROUNDING = 0.02
"""How far equal values may differ once they have been published."""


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
    ends = set()
    for name, coding, tally in zip(data.items, data.codings, data.weighted_tally, strict=True):
        if name not in anchors:
            continue
        each, row = anchors[name]
        if unseen := set(np.flatnonzero(tally).tolist()) - set(each.scores[row].tolist()):
            raise DataError(
                f"Anchor {name} has the answer {listing(labels_scored(coding, unseen))}, a category that it "
                "has no parameter for. Recode that as a neighbour, or leave the item out of the anchors."
            )
        order = each.scores[row, each.take(np.array([row])).option_slopes[0].argsort()].tolist()
        ends |= {
            {order[0]: "lowest", order[-1]: "highest"}.get(score) for score in np.flatnonzero(tally).tolist()
        }
    if len(ends) == 1 and None not in ends:
        raise DataError(
            f"Every answer to the anchors ({listing(anchors)}) points to the {ends.pop()} end of the trait, "
            "so they cannot tell where on their scale these persons are. Add anchors that suit these persons."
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


def far_scale(anchors: Known) -> tuple[float, float] | None:
    """The anchors' origin and unit, if those are nothing like 0 and 1, as on a scale of 500 and 100."""
    if not anchors:
        return None
    lines = [np.reshape(each.family.bends(each.values[[row]]), (2, -1)) for each, row in anchors.values()]
    slopes, intercepts = np.hstack(lines)
    origin, unit = float(-slopes @ intercepts / (slopes @ slopes)), float(1 / np.abs(slopes).mean())
    return None if 0.2 < unit < 4 and abs(origin) < 4 * max(unit, 1) else (origin, unit)


def standardised(term: Term, family: Family, origin: float, unit: float) -> Term:
    """`term` with values on the scale (theta - origin) / unit, for which limits and weak priors are meant."""
    plain = term.plain(np.eye(len(term.names)))
    return Linear(family, family.rescaled(plain, -origin / unit, 1 / unit).T, term.names)


def agreed_values(anchors: Known, family: Family, term: Term) -> Floats:
    """For each of the term's parameters, the value that all the anchors of this family have, or NaN."""
    rows = [each.values[row] for each, row in anchors.values() if each.family == family]
    if not rows:
        return np.full(len(term.names), np.nan)
    values = term.from_plain(np.array(rows))
    return np.where(np.ptp(values, axis=0) < _ROUNDING, np.median(values, axis=0), np.nan)


def known_trait(old: Trait, new: Trait) -> Floats:
    """(groups, 2) the mean and SD that each of the new groups had, or else the old reference group's."""
    return old.values[
        [old.groups.index(each) if each in old.groups else old.reference for each in new.groups], :2
    ]
