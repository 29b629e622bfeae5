"""How much an item, or the whole test, differs between groups, in expected-score units (Meade, 2010)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Floats
from ogive.model.curves import NORMAL_NODES, NORMAL_WEIGHTS, item_expected_scores
from ogive.model.model import Model
from ogive.model.parts import ItemSet
from ogive.model.tables import by_item

if TYPE_CHECKING:
    import pandas as pd

SMALLEST_EFFECT = 0.04
"""The share of an item's range below which a difference is negligible.

The customary 0.05 would miss a shift of over half an SD in some flat or extreme items.
"""


def item_effect(
    each: ItemSet, row: int, values: Floats, traits: Floats, reference: int
) -> tuple[float, float, float, int]:
    """Signed and unsigned differences from the reference, the latter's share of the range, and the group.

    `values` is the item's (groups, P), and `traits` the (groups, 2) means and SDs. Differences are averaged
    over the focal group that differs most. Options without an order are compared by the share of answers
    that would move, and have a sign only under a key.
    """
    theta, groups = traits[:, :1] + traits[:, 1:] * NORMAL_NODES, np.arange(len(traits))
    chances = np.exp(each.family.log_table(values, theta.reshape(-1, 1))).reshape(
        -1, len(traits), *theta.shape
    )
    gaps = chances[:, groups, groups] - chances[:, reference]
    in_points = np.einsum("k,kgq->gq", each.points[row], gaps)
    ordered = each.family.ordered
    unsigned = (np.abs(in_points) if ordered else np.abs(gaps).sum(axis=0) / 2) @ NORMAL_WEIGHTS
    focal = int(np.where(groups == reference, -1, unsigned).argmax())
    signed = in_points[focal] @ NORMAL_WEIGHTS if ordered or each.keyed is not None else np.nan
    return signed, unsigned[focal], unsigned[focal] / (np.ptp(each.points[row]) if ordered else 1), focal


def expected_scores(model: Model, theta: Floats) -> Floats:
    """(theta, items), with NaN for an item without estimates."""
    return by_item(len(model.names), model.sets, [item_expected_scores(each, theta) for each in model.sets]).T


def whole_test(forms: Sequence[Model], labels: Sequence[object], reference: int) -> pd.DataFrame:
    """For each focal group, its expected total less the reference's at the same trait level.

    `forms` has each group's model. Items that lack a curve in either group are left out.
    """
    import pandas as pd

    rows = {}
    for focal, (label, form) in enumerate(zip(labels, forms, strict=True)):
        if focal != reference:
            theta = form.trait.means[0] + form.trait.sds[0] * NORMAL_NODES
            gap = np.nansum(expected_scores(form, theta) - expected_scores(forms[reference], theta), axis=1)
            rows[label] = (
                gap @ NORMAL_WEIGHTS,
                np.abs(gap) @ NORMAL_WEIGHTS,
                np.abs(gap[np.abs(NORMAL_NODES) <= 3]).max(),
            )
    return pd.DataFrame(list(rows.values()), pd.Index(rows, name="group"), ["signed", "unsigned", "largest"])
