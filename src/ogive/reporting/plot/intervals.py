"""Estimates with their intervals, gathered by kind of parameter across families."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Floats
from ogive.densities.normal import critical_z
from ogive.estimation.result import Fit
from ogive.reporting.plot.subject import Source, Subject

if TYPE_CHECKING:
    import pandas as pd

OPTIONS = "options"


def parameter_tables(source: Source, subject: Subject, level: float) -> dict[str, Floats]:
    """For each kind of parameter, (3, items, thresholds or 1) estimates and the ends of their intervals."""
    table = subject.model.items.iloc[subject.positions].select_dtypes("number").dropna(axis=1, how="all")
    values = _layers(source, table, level)
    tables = {"a": values[:, :, [list(table.columns).index("a")]]}
    if subject.ordered.any():
        steps = np.full((3, len(subject), subject.tops[subject.ordered].max()), np.nan)
        steps[0, subject.ordered] = subject.locations[subject.ordered, 1 : steps.shape[2] + 1]
        # A location takes the interval of whichever column reports it.
        for column in reversed(range(len(table.columns))):
            row, step = np.nonzero(steps[0] == values[0, :, column, None])
            steps[1:, row, step] = values[1:, row, column]
        tables["b"] = steps
    extras = {name for each in subject.sets for name in each.labels("b")[0][each.family.intercepts.stop :]}
    tables |= {name: values[:, :, [column]] for column, name in enumerate(table.columns) if name in extras}
    if not subject.ordered.all():
        tables[OPTIONS] = _option_slopes(source, subject, level)
    return tables


def _layers(source: Source, table: pd.DataFrame, level: float) -> Floats:
    """(3, items, columns) with the intervals of `Fit.intervals`, and Wald's for what a family derives."""
    values = np.array([table.to_numpy(float) * each for each in (1, np.nan, np.nan)])
    if isinstance(source, Fit):
        found = source.intervals(level)
        errors = source.items.reindex(table.index, columns="se_" + table.columns).to_numpy(float)
        for layer, end, side in (1, "lower", -1), (2, "upper", 1):
            own = found[end].unstack().reindex(table.index, columns=table.columns).to_numpy(float)
            values[layer] = np.where(np.isnan(own), values[0] + side * critical_z(level) * errors, own)
    return values


def _option_slopes(source: Source, subject: Subject, level: float) -> Floats:
    """(3, items, scores), centred within each item."""
    unordered = [each for each in subject.sets if not each.family.ordered]
    table = np.full((3, len(subject), 1 + max(each.scores.max() for each in unordered)), np.nan)
    for each in unordered:
        slopes = each.option_slopes
        table[0, each.items[:, None], each.scores] = slopes - slopes.mean(axis=1, keepdims=True)
    if isinstance(source, Fit):
        errors = source.options["se_slope"]
        errors = errors[errors.index.get_level_values("item").isin(subject.names)]
        chosen = np.isfinite(table[0])
        table[1:, chosen] = table[0, chosen] + critical_z(level) * np.outer([-1, 1], errors)
    return table
