"""The distribution of the sum score, by the recursion of Lord and Wingersky (1984).

An item here is a (K, Q) table: the chances of the scores 0 to K - 1 at each of Q nodes.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.model.parts import ItemSet

_HELD_CELLS = 4_000_000
_SHORT = 128
"""Past this many categories, it is quicker to convolve two halves of a test than to add item by item."""
_TRACE = 1e-100
"""Added to every chance of a total, to keep out denormal numbers, which are very slow."""
_TRUSTED = 1e-80
"""The traces are far below the rounding error of a chance as large as this."""


def with_item(totals: Floats, item: Floats) -> Floats:
    """One step of the recursion: the (S + K - 1, Q) chances of each total, from (S, Q) without the item."""
    longer = np.full((len(totals) + len(item) - 1, totals.shape[1]), _TRACE)
    for score, chance in enumerate(item):
        longer[score : score + len(totals)] += totals * chance
    return longer


def total_chances(items: Sequence[Floats]) -> Floats:
    """(highest total + 1, Q) the chance of each total at each node."""
    if len(items) == 1 or sum(map(len, items)) <= _SHORT:
        return reduce(with_item, items[1:], items[0])
    halves = (total_chances(items[first::2]).T.copy() for first in (0, 1))
    return np.array(list(map(np.convolve, *halves))).T + _TRACE


def log_total_shares(sets: Sequence[ItemSet], theta: Floats, log_shares: Floats) -> tuple[Ints, Floats]:
    """The S possible sums of points, and the (S, Q) log of each one's joint chance with each node.

    `log_shares` is the population's (Q,) log distribution. On a long test some totals, such as those below
    chance, are too rare at every node for floating point. Weighting each point by exp(tilt) makes them
    common, and is exactly undone afterward.
    """
    tables = [each.family.log_table(each.values, theta[:, None]) for each in sets]
    points = [each.points for each in sets]
    totals = _possible(points)
    joint, doubt = np.full((2, len(totals), len(theta)), np.inf)
    tilt: Floats = np.zeros(len(theta))
    wanting = np.ones(len(totals), dtype=bool)
    while True:
        tilted, log_norm = _tilted(tables, points, tilt)
        undo = log_shares + log_norm - totals[:, None] * tilt
        chances = total_chances(
            [item for table, own in zip(tilted, points, strict=True) for item in by_points(table, own)]
        )
        # A trace can only add, so the least of the answers is the best.
        np.minimum(joint, np.log(chances[totals]) + undo, out=joint)
        np.minimum(doubt, undo, out=doubt)
        wanting &= joint.max(axis=1) < doubt.max(axis=1) + np.log(_TRUSTED)
        if not wanting.any():
            return totals, joint
        row = np.flatnonzero(wanting)[wanting.sum() // 2]
        wanting[row] = False
        tilt = _tilt_toward(np.clip(totals[row], totals[0] + 0.5, totals[-1] - 0.5), tables, points)


def _possible(points: Sequence[Ints]) -> Ints:
    """Every total that some answers add up to. Skipped categories can leave gaps."""
    reached = np.ones(1)
    for item in (item for own in points for item in own):
        reached = np.sign(np.convolve(reached, np.bincount(item)))
    return np.flatnonzero(reached)


def by_points(chances: Floats, points: Ints) -> list[Floats]:
    """The items, from (K, J, Q) chances of categories that are worth (J, K) points."""
    items = np.full((len(points), points.max() + 1, chances.shape[2]), _TRACE)
    for worth, chance in zip(points.T, chances, strict=True):
        items[np.arange(len(points)), worth] += chance
    return [item[: most + 1] for item, most in zip(items, points.max(axis=1), strict=True)]


def _tilted(tables: Sequence[Floats], points: Sequence[Ints], tilt: Floats) -> tuple[list[Floats], Floats]:
    """Each set's (K, J, Q) chances under a (Q,) tilt, and the (Q,) log of what they were divided by."""
    tilted, log_norm = [], np.zeros(len(tilt))
    for table, own in zip(tables, points, strict=True):
        logs = table + own.T[:, :, None] * tilt
        peak = logs.max(axis=0)
        heights = np.exp(logs - peak)
        tilted.append(heights / heights.sum(axis=0))
        log_norm += (peak + np.log(heights.sum(axis=0))).sum(axis=0)
    return tilted, log_norm


def _tilt_toward(total: float, tables: Sequence[Floats], points: Sequence[Ints]) -> Floats:
    """(Q,) the tilt that makes `total` the expected one, by bisection."""
    tilt = np.zeros(tables[0].shape[2])
    for step in 2.0 ** np.arange(8, -7, -1):
        tilted, _ = _tilted(tables, points, tilt)
        expected = sum(np.tensordot(own.T, table) for table, own in zip(tilted, points, strict=True))
        tilt += np.where(expected < total, step, -step)
    return tilt


def score_and_total_chances(items: Sequence[Floats], shares: Floats) -> Floats:
    """(items, highest total + 1, most scores) the joint chance of the total and of each item's score.

    `shares` is the population's (Q,) distribution over the nodes.
    """
    n_totals = 1 + sum(len(item) - 1 for item in items)
    joint = np.zeros((len(items), n_totals, max(map(len, items))))
    size = max(8, 2 * _HELD_CELLS // (len(items) * n_totals))
    for start in range(0, len(shares), size):
        _add_joint(joint, [item[:, start : start + size] for item in items], shares[start : start + size])
    return joint


def _add_joint(joint: Floats, items: Sequence[Floats], shares: Floats) -> None:
    # The recursion runs once from each end. An item's rest score is the sum of the totals before and after
    # it, and one matrix product both pairs those up and integrates over the nodes.
    later: list[Floats] = [np.ones((1, len(shares)))]
    for item in items[:0:-1]:
        later.append(with_item(later[-1], item))
    before = shares[None]
    for own, item in zip(joint, items, strict=True):
        short, long = sorted((before, later.pop()), key=len)
        n_rests = len(short) + len(long) - 1
        # Read with rows one cell shorter, a padded matrix has its antidiagonals in columns.
        pairs = np.zeros((len(item), len(short), n_rests + 1))
        np.matmul(item[:, None] * short, long.T, out=pairs[:, :, : len(long)])
        sheared = pairs.reshape(len(item), -1)[:, : len(short) * n_rests].reshape(len(item), -1, n_rests)
        for score, rests in enumerate(sheared.sum(axis=1)):
            own[score : score + n_rests, score] += rests
        before = with_item(before, item)
