"""Whether a report may speak of total scores, and give the table that converts them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ogive.data.inspection.screening import REVERSED
from ogive.display.text import listing
from ogive.errors import attempt
from ogive.estimation.status import COLLAPSED
from ogive.reporting.forms import form
from ogive.reporting.plot.places import summable
from ogive.scoring.conversion import score_table
from ogive.scoring.sums import total_range

if TYPE_CHECKING:
    from ogive.estimation.result import Fit

MOST_OF_THE_TEST = 0.8
"""Who answered a smaller share of the items took another test than the whole."""
_MOST_POINTS = 500
_IN_ORDER = 0.8


def unordered(fit: Fit) -> list[str]:
    """The items without a key whose options are text, or are not ratings that rise with the trait."""
    if fit.model.trait.density.factors:
        return []
    found, ratings = set(fit.data.unordered), summable(fit.model)
    for each in fit.model.sets:
        if each.family.ordered or each.keyed is not None:
            continue
        counts = np.take_along_axis(fit.data.tally[each.items], each.scores, axis=1)
        for item, slopes, codes, n in zip(each.items, each.option_slopes, each.scores, counts, strict=True):
            spread = np.cov(slopes, codes, aweights=n, bias=True)
            if not ratings or spread[0, 1] < _IN_ORDER * np.sqrt(spread[0, 0] * spread[1, 1]):
                found.add(fit.data.items[item])
    return [name for name in fit.data.items if name in found]


def table(fit: Fit) -> pd.DataFrame | str:
    """`score_table`, or a sentence on why it would mislead or be too long."""
    model, answered = form(fit.model), fit.data.cells.answered
    if not fit.converged:
        return "Estimation did not converge."
    if model.reference_sd < COLLAPSED:
        return "The trait has no variance."
    if shuffled := unordered(fit):
        return (
            f"The options of {listing(shuffled, 5)} have no key, and no codes that rise with the trait, so "
            "they cannot be added up. Give a key or, for ratings that are worded in reverse, reverse them."
        )
    if backward := [
        name for name, status in zip(model.names, model.status, strict=True) if REVERSED in status
    ]:
        return (
            f"Scores on {listing(backward, 5)} run against the rest, so a total would mislead. Reverse "
            "them or check the key, and fit again."
        )
    took_it = answered >= MOST_OF_THE_TEST * np.isfinite(model.slopes).sum()
    if (
        np.average(took_it, weights=(answered > 0) * (1 if fit.data.counts is None else fit.data.counts))
        < 0.5
    ):
        return "Most respondents answered only a part of the items, so their totals are not comparable."
    if (highest := total_range(model)[1]) > _MOST_POINTS:
        return f"The items add up to {highest:,} points, too many to list. `ogive score-table` lists them."
    return attempt(lambda: score_table(fit))
