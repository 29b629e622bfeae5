"""Options in no given order: a first guess at how each goes with the trait, and which way the trait runs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ogive.arrays import Floats
from ogive.estimation.estep.indicators import Indicators
from ogive.model.parts import ItemSet

_ENOUGH_ROWS = 3000
_ROUNDS = 6
_IN_ORDER = 0.9
"""Options whose slopes typically correlate this well with their codes are ratings."""


def category_means(indicators: Indicators, shares: Sequence[Floats], loadings: Floats) -> list[Floats]:
    """For each set, (J, K) the mean trait of those who chose each category, by reciprocal averaging.

    A person's proxy is the sum of their answers' means, and an answer's mean leaves out its own part in that.
    The rounds start from the key, or else from the codes and the items' `loadings`.
    """
    rows = slice(None, None, max(indicators.n_rows // _ENOUGH_ROWS, 1))
    ones = indicators.of_rows(rows).astype(np.float32)
    weights = np.ones(ones.shape[0]) if indicators.weights is None else indicators.weights[rows]
    per_person = indicators.cells.answered.mean() / len(loadings)

    def totals(by_person: Floats) -> list[Floats]:
        sums = ones.T @ (weights * by_person).astype(np.float32)
        return [each[:, :, 0].T for each in indicators.unfold(sums[:, None])[:-1]]

    sizes = [np.maximum(each, 0) for each in totals(np.ones(len(weights)))]
    means = []
    for each, own in zip(indicators.sets, shares, strict=True):
        points = each.points - (own * each.points).sum(axis=1, keepdims=True)
        points /= np.sqrt((own * points**2).sum(axis=1, keepdims=True) + 1e-9)
        means.append(points * (loadings[each.items, None] if each.keyed is None else 0.4))
    for _ in range(_ROUNDS):
        proxy = ones @ indicators.fold([each.T[:, :, None] for each in means])[:, 0].astype(np.float32)
        proxy = proxy - np.average(proxy, weights=weights)
        signal = (
            sum(float((own * each**2).sum()) for own, each in zip(shares, means, strict=True)) * per_person
        )
        unit = np.sqrt(np.average(proxy**2, weights=weights) * max(signal / (1 + signal), 0.3)) + 1e-9
        for mean, own, size, total in zip(means, shares, sizes, totals(proxy), strict=True):
            mean += 0.8 * ((total - size * mean) / (size + 2) / unit - mean)
            mean -= (own * mean).sum(axis=1, keepdims=True)
    return means


def leanings(sets: Sequence[ItemSet], shares: Sequence[Floats]) -> Floats:
    """For each item that can tell, a number that is positive if it runs with the trait.

    Ordered items and keys tell. Only without either do other options: by their codes, if the slopes follow
    those closely or the items agree better on them, and otherwise with the commonest option as the key.
    """
    known: list[Floats] = []
    trends: list[Floats] = []
    commonest: list[Floats] = []
    for each, own in zip(sets, shares, strict=True):
        if each.family.ordered:
            known.append(each.family.slopes(each.values))
            continue
        slopes, points = each.option_slopes, each.points - (own * each.points).sum(axis=1, keepdims=True)
        slopes = slopes - (own * slopes).sum(axis=1, keepdims=True)
        spreads = (own * slopes**2).sum(axis=1) * (own * points**2).sum(axis=1)
        trend = (own * slopes * points).sum(axis=1) / np.sqrt(spreads + 1e-300)
        (trends if each.keyed is None else known).append(trend)
        commonest.append(slopes[np.arange(len(own)), own.argmax(axis=1)])
    if known:
        return np.concatenate(known)
    by_code, by_share = np.concatenate(trends), np.concatenate(commonest)
    ratings = (np.abs(by_code) > _IN_ORDER).mean() > 0.5
    return by_code if ratings or abs(np.sign(by_code).sum()) > abs(np.sign(by_share).sum()) else by_share
