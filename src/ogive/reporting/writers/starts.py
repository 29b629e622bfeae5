"""Where the page's sliders can start: each way in which an item divides its answers in two."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ogive.arrays import Bools, Floats
from ogive.families.base import logistic
from ogive.model.parts import ItemSet

_EXACT = 1e-7
_HALFWAY = 0.01
_NEAR = "The sliders cannot give the shape of this item, so they start from a logistic curve near it."


def starts(item: ItemSet, labels: list[str], theta: Floats, density: Floats) -> Iterator[dict[str, Any]]:
    """For a set of one item: a name, a note, a, b, c and u and, if those miss the curve, its own tables.

    The curves themselves tell whether a division is a 4PL of the answers above it against the rest, a
    logistic curve between two neighbours, or neither.
    """
    family, values = item.family, item.values
    logs = family.log_table(values, theta[:, None])[:, 0]
    if item.keyed is not None:
        note = f"Shown is the key against all distractors. {_NEAR}"
        yield {"name": "", "note": note, **_near(item, item.points[0] > 0, np.nan, theta, density)}
        return
    reported = dict(zip(family.names, family.to_reported(values)[0].tolist(), strict=True))
    a, c, u = float(family.slopes(values)[0]), reported.get("c", 0.0), reported.get("u", 1.0)
    ranks = np.arange(len(logs))
    order, several = ranks if family.ordered else item.option_slopes[0].argsort(), len(logs) > 2
    for rank, b in enumerate(
        np.nan_to_num(family.locations(values)[0], nan=0, posinf=0, neginf=0).tolist(), 1
    ):
        lower, upper = order[rank - 1 : rank + 1]
        above, odds = np.isin(ranks, order[rank:]), logs[upper] - logs[lower]
        rise = float((odds[-1] - odds[0]) / (theta[-1] - theta[0]))
        name = f"threshold {item.scores[0, upper]}" * several
        note = "A threshold is shown as a binary item: the answers from there up against the rest." * several
        missed = np.abs(np.exp(logs[above]).sum(axis=0) - c - (u - c) * logistic(a * (theta - b))[0]).max()
        if family.ordered and missed < _EXACT:
            yield {"name": name, "note": note, "a": a, "b": b, "c": c, "u": u}
        elif np.abs(odds - rise * (theta - b)).max() < _EXACT:
            pair = f"{labels[upper]} against {labels[lower]}"
            name = f"step {item.scores[0, upper]}" if family.ordered else pair
            note = f"Shown as a binary item: {pair}, among those who gave either answer."
            yield {"name": name, "note": note, "a": rise, "b": b, "c": 0.0, "u": 1.0}
        else:
            yield {"name": name, "note": f"{note} {_NEAR}".strip(), **_near(item, above, b, theta, density)}


def _near(item: ItemSet, above: Bools, b: float, theta: Floats, density: Floats) -> dict[str, Any]:
    """The curve of the categories `above`, and a line through its log odds, at `b` if they are 0 there."""
    chances = np.exp(item.family.log_table(item.values, theta[:, None])[:, 0])
    changes = chances * item.family.trait_derivatives(item.values, theta)[0][:, 0]
    right, wrong = (chances[side].sum(axis=0).clip(1e-12) for side in (above, ~above))
    odds, weights = np.log(right / wrong), (density + 1e-12) * right * wrong
    halfway = abs(np.interp(b, theta, odds)) < _HALFWAY
    centre = b if halfway else np.average(theta, weights=weights)
    a = float((weights * (theta - centre)) @ odds / (weights @ (theta - centre) ** 2))
    if not halfway:
        b = float(centre - np.average(odds, weights=weights) / a) if a else 0.0
    fitted = {"chance": right, "information": changes[above].sum(axis=0) ** 2 / (right * wrong)}
    return {"a": a, "b": b, "c": 0.0, "u": 1.0, "fitted": fitted}
