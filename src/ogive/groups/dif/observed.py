"""DIF tests that match persons on a total score, and so need no item response model.

Both take grouped responses, an (items,) mask of anchors and the reference's place among the groups' labels.
An item's total is that of the anchors and the item itself. `effect` is the focal group's mean score minus
that of matched persons in the reference group: the largest in size, where there are several focal groups, and
`focal` is that group's place among the labels.
"""

from __future__ import annotations

from collections.abc import Callable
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


def _table(
    matching: Matching, tests: Callable[[Block], dict[str, Any]], own: tuple[str, ...]
) -> pd.DataFrame:
    import pandas as pd
    from scipy.special import chdtrc

    items = matching.data.items
    columns: dict[str, Any] = {
        name: np.full(len(items), np.nan, dtype=object if name == "ets_class" else float)
        for name in ("stat", "df", "p", "effect", "focal", "matters", *own)
    }
    for block in matching.blocks():
        for name, values in tests(block).items():
            columns[name][block.items] = values
    columns["p"] = chdtrc(columns["df"], columns["stat"])
    columns["focal"] = np.take(
        matching.order[1:] or matching.order, np.nan_to_num(columns["focal"]).astype(int)
    )
    columns["matters"] = columns["matters"] == 1
    return pd.DataFrame(columns | {"status": matching.status}, index=pd.Index(items, name="item"))
