"""Reading a table of item parameters, as a paper prints it or as `fit.items` gives it."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Floats
from ogive.data.labels import unguard_formula
from ogive.data.responses import Coding
from ogive.densities.base import SMALLEST_SD
from ogive.errors import DataError, ModelError
from ogive.families.base import Family
from ogive.families.catalogue import FAMILIES, RECIPES, Recipe, recipe_for
from ogive.model.assembly import LARGEST, Curve, item_sets
from ogive.model.model import OK, Model
from ogive.model.parts import Trait
from ogive.model.tables import D

if TYPE_CHECKING:
    import pandas as pd

_METRICS = {"logistic": 1.0, "normal": D}
_BINARY = sorted((kind for kind in FAMILIES.values() if kind.binary), key=lambda kind: len(kind.extras))
_EXTRAS = tuple(dict.fromkeys(extra for kind in _BINARY for extra in kind.extras))
_IMPLIED = _BINARY[0].implied
_THRESHOLD = re.compile(r"b([1-9]\d?)")
_LOOK_ALIKE = re.compile(r"[gs]|d\d*|a\d+|b[\W_]*\d+|guess.*|slip.*|gamma|lower|upper|.*asymptote.*")
"""Other programs' names for parameters. To pass over one would give the wrong curves."""


def from_items(table: Any, metric: str, family: str | None, mean: float, sd: float, lowest: int) -> Model:
    """See `Model.from_items`."""
    scale = _METRICS.get(str(metric).strip().lower())
    if scale is None:
        raise ModelError(f"There is no metric called {metric!r}. Choose logistic, or normal for D = {D}.")
    if not (abs(mean) <= LARGEST and SMALLEST_SD <= sd <= LARGEST):
        raise ModelError(
            f"The trait cannot have mean {mean} and SD {sd}. Give an SD from {SMALLEST_SD}, and "
            f"neither beyond {LARGEST:,.0f}."
        )
    frame = _tidied(table)
    names = tuple(frame.index)
    columns = _parameter_columns(frame)
    undecided = family is None or str(family).strip().lower() == "auto"
    recipe = None if undecided else recipe_for(str(family), binary=False)
    numbers = np.column_stack([_numbers(frame[column], column) for column in columns])
    from_fit = "status" in frame
    status = tuple(map(str, frame["status"].fillna(OK))) if from_fit else (OK,) * len(names)

    curves = {}
    for position, row in enumerate(numbers.tolist()):
        given = {column: value for column, value in zip(columns, row, strict=True) if not math.isnan(value)}
        if given or status[position] == OK:
            # A fit leaves blank the asymptotes that an item's family lacks. Elsewhere a blank may be a slip.
            expected = [] if from_fit else [extra for extra in _EXTRAS if extra in columns]
            curve = _curve(names[position], given, expected, recipe)
            curves[position] = curve._replace(parameters=[curve.parameters[0] * scale, *curve.parameters[1:]])
    sets = item_sets(names, curves, reported=True)

    titles = {recipe.family: recipe.title for recipe in RECIPES.values() if not (recipe.fixed or recipe.tied)}
    widest = max(curve.scores[-1] for curve in curves.values())
    return Model(
        title=" and ".join(dict.fromkeys(titles[type(each.family)] for each in sets)),
        names=names,
        codings=tuple(
            _coding(lowest, curves[item].scores[-1] if item in curves else widest)
            for item in range(len(names))
        ),
        sets=sets,
        trait=Trait.normal(mean, sd),
        status=status,
        locations_meaningful=np.abs(numbers[:, 0]) > 0,
        method="a table of item parameters" + ("" if scale == 1 else f", with its slopes multiplied by {D}"),
    )


def _tidied(table: Any) -> pd.DataFrame:
    """The table with lower-case column names, indexed by item names as text."""
    import pandas as pd

    try:
        frame = table.to_pandas() if hasattr(table, "to_pandas") else pd.DataFrame(table)
    except (TypeError, ValueError) as error:
        raise DataError(
            f"The item parameters are not a table ({error}). Give a frame, as from pandas.read_csv."
        ) from None
    frame = frame.rename(columns=lambda column: str(column).strip().lower())
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise DataError(f"The table has two columns named {twice!r}, letter case aside. Keep one.")
    if "item" in frame:
        frame = frame.set_index("item")
    names = frame.index.to_flat_index()
    if names.hasnans:
        raise DataError(f"Row {names.isna().argmax() + 1} of the table has no item name. Give it one.")
    return frame.set_axis([unguard_formula(str(name).strip()) for name in names])


def _parameter_columns(frame: pd.DataFrame) -> list[str]:
    """a, then the locations in order, then the extra parameters."""
    thresholds = sorted(filter(_THRESHOLD.fullmatch, frame.columns), key=lambda column: int(column[1:]))
    columns = [column for column in ("a", "b", *thresholds, *_EXTRAS) if column in frame]
    wanted = "a, b, c (lower asymptote) and u (upper asymptote), or a, b1, b2, ... for ordered items"
    for column in frame.columns:
        if column not in columns and _LOOK_ALIKE.fullmatch(column):
            raise DataError(
                f"Column {column!r} looks like a parameter, but the parameters are {wanted}. Rename it, or "
                "drop it. An intercept d gives b = -d / a."
            )
    if "a" not in frame or not (thresholds or "b" in frame):
        lacking = "b" if "a" in frame else "a (a Rasch table has a = 1)"
        raise DataError(f"The table has no column {lacking}. The parameters are {wanted}.")
    return columns


def _numbers(cells: pd.Series[Any], column: str) -> Floats:
    import pandas as pd

    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    for row in np.flatnonzero(~np.isfinite(numbers) & cells.notna().to_numpy()).tolist():
        if text := str(cells.iloc[row]).strip():
            raise DataError(f"Item {cells.index[row]!r} has {column} = {text!r}. Write a finite number.")
    return numbers


def _curve(name: str, given: Mapping[str, float], expected: list[str], recipe: Recipe | None) -> Curve:
    """The curve of an item with these parameters. If it is binary, it must have the `expected` extras."""
    thresholds = [column for column in given if _THRESHOLD.fullmatch(column)]
    for column in ["a"] if thresholds else ["a", "b", *expected]:
        if column not in given:
            remedy = f"Write {_IMPLIED[column]:g} if it has none" if column in _IMPLIED else "Fill it in"
            raise DataError(f"Item {name!r} has no value for {column}. {remedy}, or drop the row.")
    extras = {column for column in _EXTRAS if given.get(column, _IMPLIED[column]) != _IMPLIED[column]}
    if not thresholds:
        if recipe is None or not recipe.family.binary:
            kind = next(kind for kind in _BINARY if set(given) & set(_EXTRAS) <= set(kind.extras))
        elif extras <= set(recipe.family.extras) <= set(given):
            kind = recipe.family
        else:
            raise ModelError(
                f"Item {name!r} has {', '.join(given)}, which are not the parameters of the {recipe.title} "
                "model. Leave out family=."
            )
        values = {**_IMPLIED, **given}
        return Curve(_family(kind, 2), (0, 1), [values[column] for column in ("a", "b", *kind.extras)])

    if "b" in given or extras:
        other = "b" if "b" in given else min(extras)
        raise DataError(f"Item {name!r} has both {thresholds[0]} and {other}. Leave one of them blank.")
    if recipe is None or recipe.family.binary:
        ordered = " or ".join(f'family="{key}"' for key, kind in FAMILIES.items() if not kind.binary)
        raise ModelError(
            f"Item {name!r} has the threshold {thresholds[0]}, and the tables of graded and partial credit "
            f"models look alike. Say which this is: {ordered}."
        )
    scores = (0, *(int(column[1:]) for column in thresholds))
    return Curve(
        _family(recipe.family, len(scores)), scores, [given[column] for column in ("a", *thresholds)]
    )


@cache
def _family(kind: type[Family], n_categories: int) -> Family:
    return kind(n_categories)


@cache
def _coding(lowest: int, top: int) -> Coding:
    return Coding(tuple(range(lowest, lowest + top + 1)), tuple(range(top + 1)))
