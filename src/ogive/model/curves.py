"""What a model implies along the trait. Tables here have the trait on their last axis."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Floats
from ogive.densities.grid import Grid
from ogive.errors import DataError
from ogive.model.parts import ItemSet, Trait
from ogive.model.peaks import highest, numerical_jet, search_nodes
from ogive.model.tables import by_item

if TYPE_CHECKING:
    import pandas as pd

_PIECE_CELLS = 1_000_000
_LEAST_NODES = 8
_BATCH_ITEMS = 1000
_AS_GOOD_AS_INFINITE = 1e15
_POPULATION_SDS = 8.0

NORMAL_NODES = np.linspace(-5, 5, 101)
NORMAL_WEIGHTS = np.exp(-(NORMAL_NODES**2) / 2) / np.exp(-(NORMAL_NODES**2) / 2).sum()
"""For averaging the gap between two curves over a standard normal trait."""


def pieces(theta: Floats, sets: Sequence[ItemSet], overlap: int = 0) -> list[Floats]:
    """`theta` in runs so short that a long test's tables stay small. Neighbours share `overlap` nodes."""
    size = max(_LEAST_NODES, _PIECE_CELLS // sum(each.scores.size for each in sets))
    return [theta[start : start + size + overlap] for start in range(0, max(len(theta) - overlap, 1), size)]


def in_pieces(table: Callable[[Floats], Floats], theta: Floats, sets: Sequence[ItemSet]) -> Floats:
    """`table(theta)`, computed a few nodes at a time."""
    return np.concatenate([table(piece) for piece in pieces(theta, sets)], axis=-1)


def along(table: Callable[[Floats], Floats], theta: ArrayLike, sets: Sequence[ItemSet]) -> Floats:
    """`table` at a user's `theta`, of any shape, with theta's axes first."""
    try:
        points = np.asarray(theta, dtype=float)
    except (TypeError, ValueError) as error:
        raise DataError(f"theta must be a number or an array of numbers: {error}.") from None
    values = in_pieces(table, points.ravel().clip(-_AS_GOOD_AS_INFINITE, _AS_GOOD_AS_INFINITE), sets)
    return np.moveaxis(values, -1, 0).reshape(points.shape + values.shape[:-1])[()]


def chances(each: ItemSet, theta: Floats) -> Floats:
    """(K, J, Q) the probability of each category, at (Q,) values of one trait or (Q, factors) nodes."""
    return each.family.probabilities(each.values, theta[:, None] if theta.ndim == 1 else theta)


def upper_probabilities(n_items: int, sets: Sequence[ItemSet], theta: Floats) -> Floats:
    """(items, Q) the probability of each item's highest score, with NaN for an item in no set."""
    return by_item(n_items, sets, [chances(each, theta)[-1] for each in sets])


def score_probabilities(n_items: int, sets: Sequence[ItemSet], theta: Floats) -> Floats:
    """(items, highest score + 1, Q), with 0 for a score that an item lacks and NaN for an item in no set."""
    table = np.full((n_items, 1 + max(int(each.scores.max()) for each in sets), len(theta)), np.nan)
    for each in sets:
        table[each.items] = 0.0
        table[each.items, each.scores.T] = chances(each, theta)
    return table


def item_information(n_items: int, sets: Sequence[ItemSet], theta: Floats) -> Floats:
    """(items, Q), with 0 for an item in no set."""
    return by_item(n_items, sets, [each.family.information(each.values, theta) for each in sets], fill=0.0)


def information(sets: Sequence[ItemSet], theta: Floats) -> Floats:
    """(Q,) the whole test's Fisher information."""
    return np.sum([each.family.information(each.values, theta).sum(axis=0) for each in sets], axis=0)


def item_expected_scores(each: ItemSet, theta: Floats) -> Floats:
    """(J, Q) each item's expected points."""
    return np.einsum("jk,kjq->jq", each.points, chances(each, theta))


def expected_score(sets: Sequence[ItemSet], theta: Floats) -> Floats:
    """(Q,) the expected sum of points."""
    return np.sum([item_expected_scores(each, theta).sum(axis=0) for each in sets], axis=0)


def peaks(curves: Callable[[Floats], Floats], sets: Sequence[ItemSet], trait: Trait) -> tuple[Floats, Floats]:
    """The place and height of the maximum of each of (n, Q) information `curves`; NaN and 0 if it is flat."""
    theta = search_nodes(sets, trait, fineness=0.08)
    place, height, _ = highest(theta, numerical_jet(lambda at: in_pieces(curves, at, sets), theta))
    return place, np.maximum(height, 0.0)


def item_peaks(each: ItemSet, trait: Trait) -> Floats:
    """(J, 2) the place and height of each item's greatest information."""
    rows = np.arange(len(each.items))
    batches = map(each.take, np.split(rows, rows[_BATCH_ITEMS::_BATCH_ITEMS]))
    return np.hstack(
        [peaks(partial(batch.family.information, batch.values), [batch], trait) for batch in batches]
    ).T


def density(trait: Trait, theta: Floats) -> Floats:
    """(Q,) the density of the trait in the reference group."""
    return np.exp(trait.density.log_table(trait.values, theta[:, None])[0, trait.reference])


def population(trait: Trait, steepest: float = 0.0) -> tuple[Floats, Floats]:
    """(Q,) nodes and each group's (groups, Q) shares at them, to average curves of up to this slope."""
    reach, narrowest = _POPULATION_SDS * trait.sds, trait.density.precision(trait.values) ** 0.5
    spacing = 0.25 / max(steepest, narrowest)
    grid = trait.density.own_grid or Grid((trait.means - reach).min(), (trait.means + reach).max(), spacing)
    heights = np.exp(trait.density.log_table(trait.values, grid.nodes)[0])
    return grid.theta, heights / heights.sum(axis=1, keepdims=True)


def shape_moments(trait: Trait) -> dict[str, Floats]:
    """Each group's skewness and excess kurtosis."""
    theta, shares = population(trait)
    z = (theta - trait.means[:, None]) / trait.sds[:, None]
    return {"skewness": (shares * z**3).sum(axis=1), "kurtosis": (shares * z**4).sum(axis=1) - 3}


def marginal_reliability(sets: Sequence[ItemSet], trait: Trait) -> float:
    """The reference group's mean of I / (I + 1), with information I measured per SD of its trait."""
    theta, shares = population(trait, max(np.abs(each.family.slopes(each.values)).max() for each in sets))
    signal = trait.sds[trait.reference] ** 2 * in_pieces(lambda at: information(sets, at), theta, sets)
    return float(shares[trait.reference] @ (signal / (signal + 1)))


def crossings(pair: Sequence[ItemSet], names: Sequence[str], trait: Trait) -> pd.DataFrame:
    """Where two one-item sets have the same expected score, as a share of each item's range of scores."""
    import pandas as pd
    from scipy.special import expit, logsumexp

    def log_odds(each: ItemSet, theta: Floats) -> Floats:
        # Log odds tell curves apart far into the tails, where probabilities round to 0 or 1.
        table, scores = each.family.log_table(each.values, theta[:, None])[:, 0], each.points.T
        return logsumexp(table, 0, scores - scores.min()) - logsumexp(table, 0, scores.max() - scores)

    def lead(theta: Floats) -> Floats:
        return log_odds(pair[0], theta) - log_odds(pair[1], theta)

    def share_above(point: float) -> float:
        mean, sd = trait.values[trait.reference, :2]
        top = mean + _POPULATION_SDS * sd
        start = np.clip(point, 2 * mean - top, top)
        theta, step = np.linspace(start, top, 8001, retstep=True)
        heights = density(trait, theta)
        return float((heights[:-1:2] + 4 * heights[1::2] + heights[2::2]).sum() * step / 3)  # Simpson's rule

    def root(low: float, high: float) -> float:
        # Importing SciPy's solvers would take longer than the rest of a short test's analysis.
        for _ in range(4):
            theta = np.linspace(low, high, 513)
            ahead = lead(theta) > 0
            cell = int(np.argmax(ahead[1:] != ahead[:-1]))
            low, high = theta[cell : cell + 2]
        return (low + high) / 2

    theta = search_nodes(pair, trait, fineness=0.005)
    theta = theta[np.abs(lead(theta)) > 1e-10]
    ahead = lead(theta) > 0
    cells = np.flatnonzero(ahead[1:] != ahead[:-1])
    points = np.array([root(*theta[cell : cell + 2]) for cell in cells])
    above = np.array([share_above(point) for point in points])
    return pd.DataFrame(
        {
            "theta": points,
            "probability": expit(log_odds(pair[0], points)),
            "share_below": 1 - above,
            "share_above": above,
            "easier_above": np.where(ahead[cells + 1], *names),
        }
    )
