"""The table of a nominal item's options."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Floats
from ogive.data.inspection.choices import labels_scored
from ogive.errors import ModelError
from ogive.estimation.precision.uncertainty import Estimation
from ogive.model.model import Model

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ["item", "option", "n", "share", "points", "slope", "se_slope", "intercept", "se_intercept"]


def option_table(model: Model, tally: Floats, estimation: Estimation) -> pd.DataFrame:
    """See `Fit.options`. `tally` is (items, scores)."""
    import pandas as pd

    rows = {}
    for place, each in enumerate(model.sets):
        if each.family.ordered:
            continue
        pair = estimation.derived(place, _centred)
        numbers = np.reshape(pair, (2, len(each.items), 2, -1)).transpose(1, 3, 2, 0)
        for row, item in enumerate(each.items.tolist()):
            for category, score in enumerate(each.scores[row].tolist()):
                label, n = labels_scored(model.codings[item], [score])[0], tally[item, score]
                facts = [
                    model.names[item],
                    label,
                    round(n),
                    n / tally[item].sum(),
                    each.points[row, category],
                ]
                rows[item, score] = [*facts, *numbers[row, category].ravel()]
    if not rows:
        raise ModelError(f'The {model.title} model has no parameters for options. Fit the "nominal" model.')
    return pd.DataFrame([rows[key] for key in sorted(rows)], columns=_COLUMNS).set_index(["item", "option"])


def _centred(values: Floats) -> Floats:
    """(J, 2 K) every option's slope, then its intercept, less the item's mean."""
    lines = np.pad(values.reshape(len(values), 2, -1), ((0, 0), (0, 0), (1, 0)))
    return (lines - lines.mean(axis=2, keepdims=True)).reshape(len(values), -1)
