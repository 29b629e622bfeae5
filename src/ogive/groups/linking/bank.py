"""`bank`: two forms on one scale, as one model."""

from __future__ import annotations

import warnings
from dataclasses import replace

import numpy as np

from ogive.display.text import counted, listing
from ogive.errors import DataWarning, ModelError
from ogive.estimation.specifying.anchoring import calibrated
from ogive.groups.linking.link import LINKED, quiet_link
from ogive.model.assembly import Curve, item_sets
from ogive.model.model import Model
from ogive.model.storage import ModelSource, opened

_NEAR, _NEAR_IF_LINKED = 0.02, 0.5
"""In SDs of the trait. Two methods of linking can differ by more than the first."""


def bank(old: ModelSource, new: ModelSource) -> Model:
    """One model with the items of both, where `new` is on the scale of `old` already.

    `new` comes from `ogive.link`, or from a fit with `anchors=old`. A common item keeps its old parameters,
    if it has any, and the bank keeps the old trait distribution.
    """
    earlier, later = opened(old), opened(new)
    for side, model in ("old", earlier), ("new", later):
        if model.has_versions:
            raise ModelError(
                f"The {side} form has parameters by group. Choose one with model.in_group(label)."
            )
    if mismatch := scale_mismatch(later, earlier):
        raise ModelError(f"{mismatch} Bank ogive.link(new, old), or a fit with anchors=old, in its place.")
    if not set(earlier.names) & set(later.names) and LINKED not in later.method:
        warnings.warn(
            "The forms share no item, so nothing confirms that they are on one scale.", DataWarning, 2
        )
    if earlier.codings[0].skips != later.codings[0].skips:
        raise ModelError(
            "The forms score skipped answers differently, and a bank has one rule. Read both with the same "
            "`omitted`, `not_reached` and `skipped`."
        )
    kept = calibrated(earlier)
    homes = {name: (earlier, place) for place, name in enumerate(earlier.names)}
    homes |= {name: (later, place) for place, name in enumerate(later.names) if name not in kept}
    known, names = {**calibrated(later), **kept}, tuple(homes)
    curves = {}
    for position, name in enumerate(names):
        if name in known:
            each, row = known[name]
            points = None if each.keyed is None else each.keyed[row].tolist()
            curves[position] = Curve(
                each.family, each.scores[row].tolist(), each.values[row].tolist(), points
            )
    added = counted(len(names) - len(earlier.names), "item")
    return replace(
        earlier,
        title=earlier.title if later.title in earlier.title else listing([earlier.title, later.title]),
        names=names,
        codings=tuple(model.codings[place] for model, place in homes.values()),
        sets=item_sets(names, curves, reported=False),
        status=tuple(model.status[place] for model, place in homes.values()),
        locations_meaningful=np.array([model.locations_meaningful[place] for model, place in homes.values()]),
        method=f"{earlier.method}; {added} added from {later.method}",
        missing=tuple(dict.fromkeys((*earlier.missing, *later.missing))),
        wording={**later.wording, **earlier.wording},
    )


def scale_mismatch(new: Model, old: Model) -> str:
    """A sentence if the common items show that two models are on different scales, or else nothing."""
    ours, theirs = calibrated(new), calibrated(old)
    held = [
        np.array_equal(each.values[row], theirs[name][0].values[theirs[name][1]])
        for name, (each, row) in ours.items()
        if name in theirs
    ]
    if all(held) or sum(held) > 1:  # One fit held the other's values, or there is nothing to compare.
        return ""
    try:
        found = quiet_link(new, old)
    except ModelError as error:
        return "" if LINKED in new.method else f"The forms' common items differ. {error}"
    mean, sd = old.trait.values[old.trait.reference, :2]
    distance = abs(found.slope - 1) + abs((found.slope - 1) * mean + found.intercept) / sd
    if distance < (_NEAR_IF_LINKED if LINKED in new.method else _NEAR):
        return ""
    return f"The new form is not on the old form's scale: their common items give {found.equation}."
