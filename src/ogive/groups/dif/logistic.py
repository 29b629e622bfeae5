"""Logistic-regression DIF (Swaminathan & Rogers, 1990), with proportional odds for ordered items.

Three nested models of the item's score are fitted to its table: the total, with an intercept and a slope for
each form; then the group (uniform DIF); then group x total (non-uniform DIF).
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ogive.arrays import Floats
from ogive.groups.dif.mantel import DELTA_B, DELTA_PER_LOGIT
from ogive.groups.dif.observed_matching import Block, largest, quadratic_form

LOG_ODDS_THAT_MATTER = DELTA_B / -DELTA_PER_LOGIT
"""Where ETS class B begins."""
MOST_STEPS = 100
TOLERANCE = 1e-9
RIDGE = 1e-10

COLUMNS = ("stat_uniform", "p_uniform", "stat_nonuniform", "p_nonuniform", "r2_change", "log_odds")


class Regression(NamedTuple):
    values: Floats
    """(items, thresholds + predictors), for logit P(score >= k) = threshold k + predictors @ slopes."""
    loglik: Floats


def logistic_tests(block: Block) -> dict[str, Any]:
    """The columns of the result for a block's items."""
    from scipy.special import chdtrc

    table = block.stacked("table")
    n_thresholds, n_focal = table.shape[3] - 1, table.shape[2] - 1
    predictors = _predictors(block, table)
    margins = table.sum(axis=(1, 2))
    n = margins.sum(axis=1)
    below = margins.cumsum(axis=1)[:, :-1]
    values = np.log(n[:, None] / below - 1)
    empty = (margins * np.log(margins / n[:, None])).sum(axis=1)
    fits = []
    for width in predictors.shape[3] - n_focal * np.array([2, 1, 0]):
        fits.append(_fit(table, predictors[..., :width], values))
        values = fits[-1].values
    total, group, full = fits

    if block.designed:
        stat = _score_test(block, table, predictors, total)
        uniform = _score_test(block, table, predictors[..., :-n_focal], total)
        nonuniform = _score_test(block, table, predictors, group)
    else:
        uniform, nonuniform = (2 * np.diff([fit.loglik for fit in fits], axis=0)).clip(0)
        stat = uniform + nonuniform

    expected = np.einsum("isgk,ik->isg", _chances(predictors, full.values), block.stacked("scores"))
    focal = table.sum(axis=3)[..., 1:]
    effect = np.average(expected[..., 1:] - expected[..., :1], axis=1, weights=focal)
    logits = np.einsum("isgp,ip->isg", predictors, full.values[:, n_thresholds:])
    # Totals at which nearly everyone has one score say little, whatever the odds there.
    doubt = 1 - (_chances(predictors, _padded(total.values, values.shape[1]))[:, :, 1:] ** 2).sum(axis=3)
    squares = np.average((logits[..., 1:] - logits[..., :1]) ** 2, axis=1, weights=focal * doubt.clip(1e-12))
    log_odds = np.sqrt(squares.max(axis=1))
    unexplained = [np.exp(2 * (empty - fit.loglik) / n) for fit in (total, full)]
    return {
        "stat": stat,
        "df": 2 * n_focal,
        "effect": largest(effect, np.abs(effect)),
        "focal": np.abs(effect).argmax(axis=1),
        "matters": log_odds >= LOG_ODDS_THAT_MATTER,
        "stat_uniform": uniform,
        "p_uniform": chdtrc(n_focal, uniform),
        "stat_nonuniform": nonuniform,
        "p_nonuniform": chdtrc(n_focal, nonuniform),
        "r2_change": (unexplained[0] - unexplained[1]) / -np.expm1(2 * empty / n),
        "log_odds": log_odds,
    }


def _predictors(block: Block, table: Floats) -> Floats:
    """(items, strata, groups, predictors): forms, form x total, focal groups, focal group x total."""
    forms, totals, sizes = block.stacked("forms"), block.stacked("totals"), table.sum(axis=(2, 3))
    in_form = (forms[..., None] == np.arange(forms.max() + 1)).astype(float)
    weights = in_form * sizes[..., None]
    weights /= weights.sum(axis=1, keepdims=True).clip(1e-300)
    totals = (totals - np.einsum("isf,itf,it->is", in_form, weights, totals, optimize=True)) * (sizes > 0)
    totals /= np.sqrt(np.average(totals**2, axis=1, weights=sizes))[:, None].clip(1e-6)
    total, form, group = totals[..., None, None], in_form[:, :, None], np.eye(table.shape[2])[:, 1:]
    parts = form[..., 1:], form * total, group, group * total
    return np.concatenate(
        [np.broadcast_to(part, (*table.shape[:3], part.shape[-1])) for part in parts], axis=3
    )


def _padded(values: Floats, width: int) -> Floats:
    return np.pad(values, ((0, 0), (0, width - values.shape[1])))


def _curves(predictors: Floats, values: Floats) -> tuple[Floats, Floats]:
    """(items, strata, groups, categories + 1) the chances of scoring at least k, and of scoring less."""
    from scipy.special import expit

    n_thresholds = values.shape[1] - predictors.shape[3]
    ends = np.full((len(values), 1), np.inf)
    thresholds = np.hstack([ends, values[:, :n_thresholds], -ends])[:, None, None]
    logits = thresholds + predictors @ values[:, None, n_thresholds:, None]
    return expit(logits), expit(-logits)


def _between(above: Floats, below: Floats) -> Floats:
    """Each category's chance, in a form that keeps its digits in both tails."""
    return (above[..., :-1] * below[..., 1:] - above[..., 1:] * below[..., :-1]).clip(1e-300)


def _chances(predictors: Floats, values: Floats) -> Floats:
    return _between(*_curves(predictors, values))


def _derivatives(table: Floats, predictors: Floats, values: Floats) -> tuple[Floats, Floats, Floats]:
    """One person's gradient in each cell, their (items, parameters) sum, and the expected information."""
    above, below = _curves(predictors, values)
    chances, rates = _between(above, below), above * below
    moved = np.eye(table.shape[3] + 1)[:, 1:-1]
    by_threshold = (rates[..., :-1, None] * moved[:-1] - rates[..., 1:, None] * moved[1:]) / chances[
        ..., None
    ]
    by_slope = (below[..., :-1] - above[..., 1:])[..., None] * predictors[:, :, :, None]
    each = np.concatenate([by_threshold, by_slope], axis=4)
    flat = each.reshape(len(table), -1, each.shape[4])
    expected = (table.sum(axis=3, keepdims=True) * chances).reshape(len(table), -1, 1)
    information = (flat * expected).transpose(0, 2, 1) @ flat
    # The ridge serves forms that an item lacks, and directions that separation has flattened.
    information += RIDGE * np.eye(each.shape[4]) * (1 + information.max(axis=(1, 2), keepdims=True) / 1e3)
    return each, (table.reshape(len(table), 1, -1) @ flat)[:, 0], information


def _fit(table: Floats, predictors: Floats, start: Floats) -> Regression:
    """Fisher scoring with halved steps. Under separation the likelihood converges, if not the slopes."""

    def loglik(items: Any, values: Floats) -> Floats:
        sums: Floats = (table[items] * np.log(_chances(predictors[items], values))).sum(axis=(1, 2, 3))
        return sums

    values = _padded(start, table.shape[3] - 1 + predictors.shape[3])
    active = np.arange(len(table))
    best = loglik(active, values)
    for _ in range(MOST_STEPS):
        _, gradient, information = _derivatives(table[active], predictors[active], values[active])
        steps = np.linalg.solve(information, gradient[..., None])[..., 0]
        before, trying = best.copy(), active
        while len(trying) and np.abs(steps).max() > TOLERANCE:
            reached = loglik(trying, values[trying] + steps)
            better = reached >= best[trying] - TOLERANCE
            values[trying[better]] += steps[better]
            best[trying[better]] = reached[better]
            trying, steps = trying[~better], steps[~better] / 2
        if not len(active := np.flatnonzero(best - before > TOLERANCE)):
            break
    return Regression(values, best)


def _score_test(block: Block, table: Floats, predictors: Floats, null: Regression) -> Floats:
    """The design-based score test of the predictors that `null` lacks (Rao, Scott & Skinner, 1998)."""
    kept = null.values.shape[1]
    values = _padded(null.values, table.shape[3] - 1 + predictors.shape[3])
    each, _, information = _derivatives(table, predictors, values)
    explained = np.linalg.solve(information[:, :kept, :kept], information[:, :kept, kept:])
    efficient = each[..., kept:] - each[..., :kept] @ explained[:, None, None]
    return quadratic_form(np.einsum("isgk,isgkq->iq", table, efficient), block.design_variance(efficient))
