"""Tables of item parameters, and the other terms in which a slope is reported."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Floats
from ogive.model.parts import ItemSet

if TYPE_CHECKING:
    import pandas as pd

D = 1.702
"""A logistic curve of slope D * a stays within 0.01 of the normal ogive of slope a."""

_BAKER_LABELS = np.array(["negative", "none", "very low", "low", "moderate", "high", "very high", None])
_BAKER_CUTS = (-0.01, 0.01, 0.35, 0.65, 1.35, 1.70, np.nan)


def parameter_table(
    names: Sequence[str], sets: Sequence[ItemSet], letter: str, estimates: Sequence[Floats]
) -> pd.DataFrame:
    """One row per name, from a (J, P) array of `estimates` for each item set.

    `letter` is "b" for locations or "d" for intercepts. Columns beyond P are what the family derives from its
    parameters. A parameter that an item lacks is NaN.
    """
    import pandas as pd

    return pd.DataFrame(parameter_columns(len(names), sets, letter, estimates, None), index=item_index(names))


def parameter_columns(
    n_items: int,
    sets: Sequence[ItemSet],
    letter: str,
    estimates: Sequence[Floats],
    errors: Sequence[Floats] | None,
) -> dict[str, Floats]:
    """The columns of `parameter_table`, in order."""
    given = {"": estimates} if errors is None else {"": estimates, "se_": errors}
    columns: dict[str, Floats] = defaultdict(lambda: np.full(n_items, np.nan))
    ranks: dict[str, tuple[str, int]] = {}
    for which, each in enumerate(sets):
        family, alike = each.family, defaultdict(list)
        derived = (
            tuple(family.derived(each.values[:0])) if estimates[which].shape[1] > len(family.names) else ()
        )
        for row, labels in enumerate(each.labels(letter)):
            alike[labels + derived].append(row)
        for labels, rows in alike.items():
            for place, label in enumerate(labels):
                is_extra = family.intercepts.stop <= place and label != "a"
                ranks[label] = ("z", 0) if is_extra else (label[0], int(label[1:] or 0))
                for prefix, arrays in given.items():
                    columns[prefix + label][each.items[rows]] = arrays[which][rows, place]
    order = [prefix + label for label in sorted(ranks, key=ranks.__getitem__) for prefix in given]
    return {label: columns[label] for label in order}


def reported_values(each: ItemSet) -> Floats:
    """(J, P + derived) the parameters with locations, then what the family derives from them."""
    return np.column_stack([each.family.to_reported(each.values), *each.family.derived(each.values).values()])


def family_column(n_items: int, sets: Sequence[ItemSet]) -> dict[str, Any]:
    """The `family` column, which an item table has only where the items' families differ."""
    keys = {item: each.family.key for each in sets for item in each.items.tolist()}
    return {"family": list(map(keys.get, range(n_items)))} if len(set(keys.values())) > 1 else {}


def in_normal_metric(table: pd.DataFrame) -> pd.DataFrame:
    """A table of reported parameters with its slopes, any intercepts and their standard errors over D."""
    return table.assign(
        **{str(name): table[name] / D for name in table.filter(regex=r"^(se_)?([ad]\d*$|a_)")}
    )


def item_index(names: Sequence[str]) -> pd.Index[str]:
    """The index of every per-item table."""
    import pandas as pd

    return pd.Index(list(names), name="item")


def by_item(n_items: int, sets: Sequence[ItemSet], arrays: Sequence[Floats], fill: float = np.nan) -> Floats:
    """(items, ...) from a (J, ...) array for each item set, with `fill` for the items in none."""
    spread = np.full((n_items, *arrays[0].shape[1:]), fill)
    for each, array in zip(sets, arrays, strict=True):
        spread[each.items] = array
    return spread


def baker_label(slopes: Floats) -> NDArray[Any]:
    """Baker's (2001) word for each logistic slope on a unit-SD trait, or "negative"; None for NaN."""
    return _BAKER_LABELS[np.searchsorted(_BAKER_CUTS, slopes, side="right")]


def loading(slopes: Floats, sd: float) -> tuple[Floats, Floats]:
    """Standardised factor loadings, and their derivatives in slope times SD."""
    ogive_slopes = slopes * sd / D
    length = np.hypot(1, ogive_slopes)
    return ogive_slopes / length, 1 / (D * length**3)
