"""Reading a table of item parameters, as a paper prints it or as `fit.items` gives it."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Floats
from ogive.data.labels import unguard_formula
from ogive.data.responses import Coding
from ogive.densities.base import SMALLEST_SD
from ogive.display.text import listing
from ogive.errors import DataError, ModelError
from ogive.families.base import LOGGED, Family
from ogive.families.catalogue import FAMILIES, RECIPES, Recipe, recipe_for
from ogive.model.assembly import LARGEST, Curve, item_sets
from ogive.model.model import OK, Model
from ogive.model.parts import Trait
from ogive.model.tables import D, by_item

if TYPE_CHECKING:
    import pandas as pd

_METRICS = {"logistic": 1.0, "normal": D}
_USUAL = {recipe.family: recipe for recipe in RECIPES.values() if not (recipe.fixed or recipe.tied)}
_BINARY = sorted((kind for kind in FAMILIES.values() if kind.binary), key=lambda kind: len(kind.extras))
_UNORDERED = next(kind for kind in FAMILIES.values() if not kind.ordered)
_IMPLIED = {
    name.removeprefix(LOGGED): math.exp(value) if name.startswith(LOGGED) else value
    for name, value in _BINARY[0].implied.items()
}
"""What each reported extra amounts to in a family that lacks it."""
_DERIVED = {name for kind in _BINARY for name in kind().derived(np.empty((0, len(kind().names))))}
_THRESHOLD = re.compile(r"b([1-9]\d?|100)")
_OPTION = re.compile(r"[ad]([1-9]?\d|100)")
_LOOK_ALIKE = re.compile(
    r"g|d|(a|ak|b|c|d|t|tau|step|delta|threshold)[\W_]*\d+|guess.*|slip.*|gamma|lower|upper|.*asymptote.*"
    r"|log_s|xi|exponent"
)
"""Other programs' names for parameters. To pass over one would give the wrong curves."""
_WANTED = (
    "a, b, c (lower asymptote), u (upper asymptote) and s (exponent); a, b1, b2, ... for ordered items; or "
    "a1, a2, ... and d1, d2, ... for nominal ones"
)


def from_items(table: Any, metric: str, family: Any, mean: float, sd: float, lowest: int) -> Model:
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
    recipes = _recipes(frame, family)
    own_extras = [extra for recipe in dict.fromkeys(recipes) if recipe for extra in _extras(recipe.family)]
    extras = list(dict.fromkeys([*_IMPLIED, *own_extras]))
    columns = _parameter_columns(frame, extras, all(recipe and "a" in recipe.fixed for recipe in recipes))
    numbers = np.column_stack([_numbers(frame[column], column) for column in columns])
    from_fit = "status" in frame
    status = tuple(map(str, frame["status"].fillna(OK))) if from_fit else (OK,) * len(names)

    # A fit leaves blank the extras that an item's family lacks. Elsewhere a blank may be a slip.
    expected = [] if from_fit else [extra for extra in _IMPLIED if extra in columns]
    curves, titles = {}, dict[str, None]()
    for position, (name, row, recipe) in enumerate(zip(names, numbers.tolist(), recipes, strict=True)):
        given = {column: value for column, value in zip(columns, row, strict=True) if not math.isnan(value)}
        if not given and status[position] != OK:
            continue
        if any(map(_OPTION.fullmatch, given)) or (recipe and not recipe.family.ordered and "b" not in given):
            curves[position] = _option_curve(name, given, recipe, scale, from_fit=from_fit)
        else:
            curves[position] = _curve(name, given, extras, expected, recipe, scale)
        kind = type(curves[position].family)
        titles[(recipe if recipe and recipe.family is kind else _USUAL[kind]).title] = None
    sets = item_sets(names, curves, reported=True)

    slopes = [each.family.slopes(each.values) for each in sets]
    widest = max(curve.scores[-1] for curve in curves.values())
    return Model(
        title=listing(titles),
        names=names,
        codings=tuple(
            _coding(lowest, curves[item].scores[-1] if item in curves else widest)
            for item in range(len(names))
        ),
        sets=sets,
        trait=Trait.normal(mean, sd),
        status=status,
        locations_meaningful=np.abs(by_item(len(names), sets, slopes)) > 0,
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


def _recipes(frame: pd.DataFrame, family: Any) -> list[Recipe | None]:
    """Each item's model, if one is named: by a dict, else by the `family` column, else for all items."""
    by_name = {str(item): wish for item, wish in family.items()} if hasattr(family, "items") else {}
    general = None if hasattr(family, "items") else family
    if unknown := sorted(map(repr, by_name.keys() - set(frame.index))):
        raise ModelError(f"`family` names {listing(unknown)}, but the items are {listing(frame.index)}.")
    own = {wish.name.lower(): wish for wish in (general, *by_name.values()) if isinstance(wish, Recipe)}
    cells = frame["family"].astype(object).where(frame["family"].notna(), "") if "family" in frame else None
    recipes = []
    for row, name in enumerate(frame.index):
        cell = "" if cells is None else cells.iloc[row]
        wish = by_name.get(name) or (cell if str(cell).strip() else general) or "auto"
        plain = wish if isinstance(wish, Recipe) else str(wish).strip().lower()
        try:
            recipes.append(None if plain == "auto" else own.get(str(plain)) or recipe_for(wish, binary=False))
        except ModelError as error:
            raise ModelError(f"Item {name!r}: {error} Pass a family of your own as family=.") from None
    return recipes


def _parameter_columns(frame: pd.DataFrame, extras: Sequence[str], slopes_known: bool) -> list[str]:
    """a, then the locations and the options' lines in order, then the `extras`."""
    thresholds, options = (
        sorted(filter(pattern.fullmatch, frame.columns), key=lambda column: (column[0], int(column[1:])))
        for pattern in (_THRESHOLD, _OPTION)
    )
    columns = [column for column in ("a", "b", *thresholds, *options, *extras) if column in frame]
    for column in frame.columns:
        if column not in columns and _LOOK_ALIKE.fullmatch(column):
            raise DataError(
                f"Column {column!r} looks like a parameter, but the parameters are {_WANTED}. Rename it, or "
                "drop it. An intercept d gives b = -d / a."
            )
    if not options and not ("a" in frame or slopes_known):
        raise DataError(
            f'The table has no column a. If every slope is 1, give family="rasch", "pcm" or "rsm". The '
            f"parameters are {_WANTED}."
        )
    if not (options or thresholds or "b" in frame):
        raise DataError(f"The table has no column b. The parameters are {_WANTED}.")
    return columns


def _numbers(cells: pd.Series[Any], column: str) -> Floats:
    import pandas as pd

    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    for row in np.flatnonzero(~np.isfinite(numbers) & cells.notna().to_numpy()).tolist():
        if text := str(cells.iloc[row]).strip():
            raise DataError(f"Item {cells.index[row]!r} has {column} = {text!r}. Write a finite number.")
    return numbers


def _curve(
    name: str,
    given: Mapping[str, float],
    extras: Sequence[str],
    expected: Sequence[str],
    recipe: Recipe | None,
    scale: float,
) -> Curve:
    """The curve of an item with locations. If its columns decide its family, it needs those `expected`."""
    given = {**(recipe.fixed if recipe else {}), **given}
    if "b" in given:
        given = {column: value for column, value in given.items() if column not in _DERIVED}
    thresholds = [column for column in given if _THRESHOLD.fullmatch(column)]
    # With two categories, most models for more are the 2PL.
    decided = (
        recipe if recipe and (thresholds or recipe.family.binary or not recipe.family.logistic) else None
    )
    for column in ["a"] if thresholds else ["a", "b", *([] if decided else expected)]:
        if column not in given:
            remedy = f"Write {_IMPLIED[column]:g} if it has none" if column in _IMPLIED else "Fill it in"
            raise DataError(f"Item {name!r} has no value for {column}. {remedy}, or drop the row.")
    present = {column for column in extras if column in given}
    active = {column for column in present if given[column] != _IMPLIED.get(column)}

    if thresholds:
        if others := ({"b"} & set(given)) | (active - set(_extras(decided.family) if decided else ())):
            raise DataError(f"Item {name!r} has both {thresholds[0]} and {min(others)}. Leave one blank.")
        if decided is None or decided.family.binary or not decided.family.ordered:
            ordered = [key for key, each in RECIPES.items() if each.family.ordered and not each.family.binary]
            raise ModelError(
                f"Item {name!r} has the threshold {thresholds[0]}, and the tables of graded and partial "
                f"""credit models look alike. Say which this is: family="{'", "'.join(ordered)}"."""
            )
    if decided:
        kind = decided.family
        if not active <= set(_extras(kind)) <= present:
            raise ModelError(
                f"Item {name!r} has {', '.join(given)}, which are not the parameters of the {decided.title} "
                f"model ({listing(['a', *(thresholds or ['b']), *_extras(kind)])}). Mend the row or family=."
            )
    else:
        suited = [kind for needed in (present, active) for kind in _BINARY if needed <= set(_extras(kind))]
        if not suited:
            raise DataError(
                f"Item {name!r} has {listing(sorted(active))}, which no model combines. Drop one."
            )
        kind = suited[0]
    scores = (0, *(int(column[1:]) for column in thresholds)) if thresholds else (0, 1)
    values = {**_IMPLIED, **given, "a": given["a"] * scale}
    labels = ("a", *(thresholds or ["b"]), *_extras(kind))
    return Curve(_family(kind, len(scores)), scores, [values[column] for column in labels])


def _option_curve(
    name: str, given: Mapping[str, float], recipe: Recipe | None, scale: float, *, from_fit: bool
) -> Curve:
    """The curve of an item with a line for each option. Option 0's is level at 0, unless it is given."""
    lines = {column: value for column, value in given.items() if column != "a"}
    scores = sorted({int(column[1:]) for column in lines if _OPTION.fullmatch(column)})
    paired = set(lines) == {f"{letter}{score}" for letter in "ad" for score in scores}
    if not paired or not any(scores) or (recipe and recipe.family.ordered):
        raise DataError(
            f"Item {name!r} has {', '.join(given) or 'no values'}. Only nominal items have numbered slopes "
            f"and intercepts, a pair for each option. The parameters are {_WANTED}. An intercept d of any "
            "other model gives b = -d / a."
        )
    table = np.array([[lines[f"{letter}{score}"] for score in scores] for letter in "ad"]) * scale
    if scores[0] == 0:
        scores, table = scores[1:], table[:, 1:] - table[:, :1]
    elif not from_fit and len(scores) > 1:
        centred = (np.abs(table.mean(axis=1)) < 0.005 * scale).all()
        if centred or not table.any(axis=0).all():
            raise DataError(
                f"Item {name!r} seems to list all its options, as their values sum to 0 or one pair is 0. "
                "But a1 and d1 belong to the second option. Number the options from a0 and d0; if one more "
                "option does come first, add a0 = 0 and d0 = 0."
            )
    return Curve(_family(_UNORDERED, len(scores) + 1), (0, *scores), table.ravel().tolist())


def _extras(kind: type[Family]) -> list[str]:
    return [extra.removeprefix(LOGGED) for extra in kind.extras]


@cache
def _family(kind: type[Family], n_categories: int) -> Family:
    return kind(n_categories)


@cache
def _coding(lowest: int, top: int) -> Coding:
    return Coding(tuple(range(lowest, lowest + top + 1)), tuple(range(top + 1)))
