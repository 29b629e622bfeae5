"""Where items stand on the trait and what their categories count for, whatever their family."""

from __future__ import annotations

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.model.curves import chances
from ogive.model.model import Model
from ogive.model.parts import ItemSet, Trait

_SEARCH = np.linspace(-6, 6, 481)


def worth(each: ItemSet) -> Ints:
    """(J, K) each category's points. Options with no order and no key get theirs in order of their slopes."""
    if each.family.ordered or each.keyed is not None:
        return each.points
    return np.take_along_axis(each.scores, each.option_slopes.argsort(axis=1).argsort(axis=1), axis=1)


def reordered(each: ItemSet) -> Bools:
    """(J,) whether `worth` departs from the numbers of the options."""
    return np.asarray((worth(each) != each.points).any(axis=1))


def summable(model: Model) -> bool:
    """Whether a total means something. Ratings that swap on a few items spoil it less than options do."""
    odd = [item for each in model.sets for item in each.items[reordered(each)]]
    worded = any(isinstance(model.codings[item].labels[0], str) for item in odd)
    return not worded and 2 * len(odd) <= sum(len(each.items) for each in model.sets)


def divisions(each: ItemSet, trait: Trait) -> Floats:
    """(J, highest points + 1) the place on the trait that leads into each number of points, or NaN.

    Most crossings of unordered options lie under a likelier option and tell little, so these items are
    placed where their likeliest number of points changes.
    """
    table, rows = np.full((len(each.items), each.points.max() + 1), np.nan), np.arange(len(each.items))
    if each.family.ordered:
        table[rows[:, None], each.scores[:, 1:]] = each.family.locations(each.values)
        return table
    theta = trait.means[trait.reference] + trait.sds[trait.reference] * _SEARCH
    merged = np.full((*table.shape, len(theta)), 1e-300)
    np.add.at(merged, (rows, each.points.T), chances(each, theta))
    likeliest = merged.argmax(axis=1)
    row, node = np.nonzero(np.diff(likeliest))
    old, new = likeliest[row, node], likeliest[row, node + 1]
    before, after = (np.log(merged[row, new, at] / merged[row, old, at]) for at in (node, node + 1))
    table[row, new] = theta[node] + (theta[1] - theta[0]) * before / (before - after)
    if each.keyed is not None:
        table[:, 0] = np.nan
    return table


def out_of_order(places: Floats, slopes: Floats) -> Bools:
    """Which of the (J, n) `places` come before an earlier one or after a later one."""
    rising = places * np.sign(slopes)[:, None]
    later = np.fmin.accumulate(rising[:, ::-1], axis=1)[:, ::-1]
    return (rising < np.fmax.accumulate(rising, axis=1)) | (rising > later)
