"""The distribution of the sum score, by the recursion of Lord and Wingersky (1984).

An item here is a (K, Q) table: the chances of the scores 0 to K - 1 at each of Q nodes.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np

from ogive.arrays import Floats

_HELD_CELLS = 4_000_000
_TRACE = 1e-100
"""Added to every chance of a total, to keep out denormal numbers, which are very slow."""


def with_item(totals: Floats, item: Floats) -> Floats:
    """One step of the recursion: the (S + K - 1, Q) chances of each total, from (S, Q) without the item."""
    longer = np.full((len(totals) + len(item) - 1, totals.shape[1]), _TRACE)
    for score, chance in enumerate(item):
        longer[score : score + len(totals)] += totals * chance
    return longer


def total_chances(items: Sequence[Floats]) -> Floats:
    """(highest total + 1, Q) the chance of each total at each node."""
    return reduce(with_item, items[1:], items[0])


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
