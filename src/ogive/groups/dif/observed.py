"""DIF tests that match persons on a total score, and so need no item response model.

Both take grouped responses, an (items,) mask of anchors and the reference's place among the groups' labels.
An item's total is that of the anchors and the item itself. `effect` is the focal group's mean score minus
that of matched persons in the reference group: the largest in size, where there are several focal groups, and
`focal` is that group's place among the labels. `against` is 1 for an item that runs against the others.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Bools
from ogive.data.responses import Responses
from ogive.groups.dif.logistic import COLUMNS as LOGISTIC_COLUMNS
from ogive.groups.dif.logistic import logistic_tests
from ogive.groups.dif.mantel import COLUMNS as MANTEL_COLUMNS
from ogive.groups.dif.mantel import mantel_tests
from ogive.groups.dif.observed_matching import Block, Matching

if TYPE_CHECKING:
    import pandas as pd


def mantel_haenszel(data: Responses, anchors: Bools, reference: int) -> pd.DataFrame:
    """Per item: stat, df, p, effect, matters (class B or C), odds_ratio, delta, se_delta, smd, ets_class."""
    return _table(Matching(data, anchors, reference), mantel_tests, MANTEL_COLUMNS)


def logistic(data: Responses, anchors: Bools, reference: int) -> pd.DataFrame:
    """Per item: stat, df, p, effect, matters, the uniform and non-uniform parts, r2_change and log_odds."""
    return _table(Matching(data, anchors, reference), logistic_tests, LOGISTIC_COLUMNS)


def _against(block: Block) -> Bools:
    """(items,) whether the score's correlation with the rest of the total is over 3 SEs below 0."""
    counts, scores = block.stacked("table").sum(axis=2), block.stacked("scores")[:, None]
    mean = partial(np.average, axis=(1, 2), weights=counts, keepdims=True)
    rest = block.stacked("totals")[..., None] - scores
    own, rest = (each - mean(each) for each in np.broadcast_arrays(scores, rest))
    bound = 3 * np.sqrt(mean(own**2) * mean(rest**2)).ravel() / np.sqrt(counts.sum(axis=(1, 2)))
    against: Bools = mean(own * rest).ravel() < -bound
    return against


def _table(
    matching: Matching, tests: Callable[[Block], dict[str, Any]], own: tuple[str, ...]
) -> pd.DataFrame:
    import pandas as pd
    from scipy.special import chdtrc

    items = matching.data.items
    columns: dict[str, Any] = {
        name: np.full(len(items), np.nan, dtype=object if name == "ets_class" else float)
        for name in ("stat", "df", "p", "effect", "focal", "matters", "against", *own)
    }
    for block in matching.blocks():
        columns["against"][block.items] = _against(block)
        found = tests(block)
        found["focal"] = np.take(block.members[0].groups[1:], found["focal"])
        for name, values in found.items():
            columns[name][block.items] = values
    columns["p"] = chdtrc(columns["df"], columns["stat"])
    columns["matters"] = columns["matters"] == 1
    return pd.DataFrame(columns | {"status": matching.status}, index=pd.Index(items, name="item"))
