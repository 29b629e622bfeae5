"""The columns of `Fit.items`, gathered by what they mean, since b1 is not the same thing in every family."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ogive.arrays import Bools
from ogive.families.glossary import NUMBERED, Gloss
from ogive.model.model import Model


@dataclass(frozen=True, eq=False)
class Quantity:
    """One kind of estimate. `key` is its column's name, or `NUMBERED` for b1, b2 and so on."""

    key: str
    gloss: Gloss
    columns: list[str]
    items: Bools

    @property
    def symbol(self) -> str:
        return "b" if self.key == NUMBERED else self.key

    def of(self, table: pd.DataFrame, prefix: str = "") -> pd.DataFrame:
        """Its part of a table like `Fit.items`. The `prefix` "se_" gives the standard errors."""
        return table.loc[self.items, [prefix + name for name in self.columns]]

    def common(self, table: pd.DataFrame) -> tuple[float, float] | None:
        """The value and its standard error, if several items have it and all share one."""
        values = self.of(table).to_numpy()
        if values.size > 1 and len(self.columns) == 1 and values.min() == values.max():
            return float(values[0, 0]), float(self.of(table, "se_").iloc[:, 0].max())
        return None


def quantities(model: Model) -> list[Quantity]:
    """Slopes first. An unordered item's own parameters are left to the table of options."""
    columns: dict[tuple[str, Gloss], dict[str, None]] = defaultdict(dict)
    items: dict[tuple[str, Gloss], Bools] = defaultdict(lambda: np.zeros(len(model.names), dtype=bool))
    for each in model.sets:
        family, glossary = each.family, each.family.glossary
        derived = tuple(family.derived(each.values[:0]))
        for labels in dict.fromkeys(each.labels("b")):
            own = labels * family.ordered
            for name in (*own, *derived):
                key = NUMBERED if name in own[family.intercepts] and not family.binary else name
                kind = (
                    key,
                    glossary.get(key, Gloss(key, f"values of {key}", "a further parameter of the model")),
                )
                columns[kind][name] = None
                items[kind][each.items] = True
    found = [
        Quantity(*kind, sorted(names, key=lambda name: (len(name), name)), items[kind])
        for kind, names in columns.items()
    ]
    return sorted(found, key=lambda each: (each.key != "a", not each.gloss.on_trait, each.symbol))
