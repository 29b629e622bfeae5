"""`compare_factors`: how many factors the responses call for."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ogive.errors import ModelError
from ogive.estimation.comparison import compare
from ogive.estimation.factors.structure import can_explore, require_count
from ogive.estimation.fitting import fit
from ogive.estimation.specifying.request import Models

if TYPE_CHECKING:
    import pandas as pd


def compare_factors(data: Any, most: int = 4, model: Models = "auto", **options: Any) -> pd.DataFrame:
    """Explore 1 to `most` factors, or as many as the items can determine, and `compare` the fits.

    There is one row for each number of factors. `explained` is the items' mean communality, and `best` marks
    the lowest BIC. `options` are those of `ogive.fit`.
    """
    require_count(most, "most")
    if "factors" in options:
        raise ModelError("`compare_factors` chooses `factors` itself. Give the largest number as `most`.")
    fits = [fit(data, model, **options)]
    n_items = sum(len(each.items) for each in fits[0].model.sets)
    ordered = all(each.family.n_categories > 2 for each in fits[0].model.sets)
    sizes = [size for size in range(2, most + 1) if can_explore(n_items, size, ordered=ordered)]
    fits += [fits[0].refit(factors=size) for size in sizes]
    table = compare(*fits)
    notes = table.pop("note").tolist()
    limit = f"{n_items} items can determine no more factors" if len(fits) < most else ""
    if sizes and not can_explore(n_items, sizes[-1]):
        limit = f"{n_items} items determine this many factors only weakly, and no more"
    notes[-1] = "; ".join(filter(None, [notes[-1], limit]))
    table = table.assign(
        factors=range(1, len(fits) + 1),
        explained=[each.model.loadings()["communality"].mean() for each in fits],
        best=table.index == table["bic"].idxmin(),
        note=notes,
    )
    return table.set_index("factors")
