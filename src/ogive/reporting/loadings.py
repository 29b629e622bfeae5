"""Standardised loadings, laid out for reading."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ogive.model.factors import FactorModel, is_bifactor
from ogive.model.model import Model

SALIENT = 0.3
"""A loading of this size counts toward what a factor means."""
_MOST_SPECIFIC = 5


@dataclass(frozen=True, eq=False)
class Loadings:
    """(items, columns) tables, with NaN where the model has no loading."""

    values: pd.DataFrame
    errors: pd.DataFrame
    specific: pd.Series[Any] | None = None
    """Where many specific factors share one column, each item's own."""

    @classmethod
    def of(cls, model: Model, table: pd.DataFrame) -> Loadings:
        """From the `loadings()` of the model or of its fit."""
        if not isinstance(model, FactorModel):
            return cls(table[["loading"]], table.reindex(columns=["se"]))
        names = list(model.factors)
        values = table[names].where(table[names] != 0)
        errors = table.reindex(columns=[f"se_{name}" for name in names]).set_axis(names, axis=1)
        if len(names) <= 1 + _MOST_SPECIFIC or not is_bifactor(model.sets, model.trait):
            return cls(values, errors)
        known = values.iloc[:, 1:].notna().to_numpy()
        own = pd.Series(
            np.where(known.any(axis=1), np.array(names[1:])[known.argmax(axis=1)], ""), table.index
        )
        folded = [
            pd.concat([each.iloc[:, 0], each.iloc[:, 1:].max(axis=1)], axis=1, keys=["General", "Specific"])
            for each in (values, errors)
        ]
        return cls(folded[0], folded[1], own)
