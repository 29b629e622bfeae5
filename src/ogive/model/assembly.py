"""Item sets from items given one by one, as tables and files give them, refusing those that make no model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ogive.arrays import Bools, Floats
from ogive.errors import DataError
from ogive.families.base import LOGGED, Family
from ogive.families.term import Term
from ogive.model.parts import ItemSet

LARGEST = 1e6
"""No slope, intercept, mean or SD is larger: the grids that it needs would not fit in memory."""


class Curve(NamedTuple):
    """One item's family, the score of each of its categories, and its parameters in the family's order."""

    family: Family
    scores: Sequence[int]
    parameters: Sequence[float]
    points: Sequence[int] | None = None
    """What each category adds to the total, where the categories are options under a key."""


def item_sets(
    names: Sequence[str], curves: Mapping[int, Curve], *, reported: bool, n_factors: int = 1
) -> tuple[ItemSet, ...]:
    """Sets from `curves`, keyed by ascending position. They hold locations if `reported`, else intercepts."""
    _check_names(names)
    if not curves:
        raise DataError("No item has parameters.")
    positions = defaultdict(list)
    for position, curve in curves.items():
        positions[curve.family, curve.points is not None].append(position)
    sets = []
    for (family, keyed), items in positions.items():
        given = np.array([curves[item].parameters for item in items], dtype=float)
        with np.errstate(all="ignore"):
            values = family.from_reported(given) if reported else given
            valid = np.isfinite(family.log_table(values, np.zeros((1, n_factors)))).all(axis=(0, 2))
        valid &= within_bounds(family, values)
        if not valid.all():
            row = int(valid.argmin())
            in_reach = bool((np.abs(values[row, : family.intercepts.stop]) <= LARGEST).all())
            fault = _fault(curves[items[row]], "b" if reported else "d", in_reach=in_reach)
            raise DataError(f"Item {names[items[row]]!r} has {fault}.")
        scores = np.array([curves[item].scores for item in items])
        points = np.array([curves[item].points for item in items]) if keyed else None
        sets.append(ItemSet(family, np.array(items), scores, values, points))
    return tuple(sets)


def within_bounds(term: Term, values: Floats) -> Bools:
    """(J,) whether each row of `values` lies in the ranges of `term`'s parameters."""
    limits = [term.bounds.get(name, (-LARGEST, LARGEST)) for name in term.names]
    low, high = np.clip(limits, -LARGEST, LARGEST).T
    return ((low <= values) & (values <= high)).all(axis=1)


def _check_names(names: Sequence[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise DataError(f"More than one item is named {name!r}. Give each item its own name.")
        seen.add(name)


def _fault(curve: Curve, letter: str, *, in_reach: bool) -> str:
    family = curve.family
    labels = family.labels(letter, tuple(curve.scores))
    shown = ", ".join(f"{label} = {value:g}" for label, value in zip(labels, curve.parameters, strict=True))
    if not in_reach:
        rule = f"Slopes and intercepts cannot be missing or too large to compute with (over {LARGEST:,.0f})"
    elif family.extras and family.logistic and not any(name.startswith(LOGGED) for name in family.extras):
        rule = "Asymptotes are probabilities, with 0 <= c < u <= 1"
    elif family.extras or not family.logistic:
        ends = np.zeros((2, len(family.names)))
        ends[:, family.intercepts.stop :].T[:] = np.reshape(
            [family.bounds.get(name, (-LARGEST, LARGEST)) for name in family.extras], (-1, 2)
        )
        shown_ends = (family.to_reported(ends) if letter == "b" else ends).T
        ranges = list(zip(labels, shown_ends, strict=True))[family.intercepts.stop :]
        rule = "These must give probabilities" + "".join(
            f", with {label} from {low:.3g} to {high:.6g}" for label, (low, high) in ranges
        )
    elif letter == "b":
        rule = "The slope cannot be 0, and the thresholds must rise (or fall, if the slope is negative)"
    else:
        rule = "The intercepts must fall"
    return f"{shown}. {rule}"
