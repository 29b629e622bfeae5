"""Mantel-Haenszel tests (Holland & Thayer, 1988), Mantel's (1963) for ordered scores, and their ETS classes.

With more than two groups the test is the generalised one of mean scores (Landis, Heyman & Koch, 1978).
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ogive.arrays import Floats
from ogive.groups.dif.observed_matching import Block, largest, quadratic_form

DELTA_PER_LOGIT = -2.35
DELTA_B, DELTA_C = 1.0, 1.5
SMD_B, SMD_C = 0.17, 0.25
CHI_SQUARE_5_PERCENT = 3.841458820694124
Z_5_PERCENT = 1.6448536269514722

COLUMNS = ("odds_ratio", "delta", "se_delta", "smd", "ets_class")


def mantel_tests(block: Block) -> dict[str, Any]:
    """The columns of the result for a block's items."""
    table, scores = block.stacked("table"), block.stacked("scores")
    n_groups = table.shape[2]
    pairs = [_against_reference(block, table, scores, focal) for focal in range(1, n_groups)]
    found = {name: np.column_stack([pair[name] for pair in pairs]) for name in pairs[0]}
    size = np.abs(found["effect"])
    severity = found["grade"] + size / (1 + size)
    grade = found["grade"].max(axis=1).astype(int)
    return {
        "stat": found["stat"][:, 0]
        if n_groups == 2
        else _test(block, table, scores, list(range(n_groups)))[0],
        "df": n_groups - 1,
        "effect": largest(found["effect"], size),
        "focal": size.argmax(axis=1),
        "matters": grade > 0,
        **{name: largest(found[name], severity) for name in COLUMNS if name in found},
        "ets_class": np.array(list("ABC"))[grade],
    }


def _ratio(above: Floats, below: Floats) -> Floats:
    """The quotient, and 0 in empty strata."""
    return above / np.where(below > 0, below, np.inf)


def _test(block: Block, table: Floats, scores: Floats, groups: list[int]) -> tuple[Floats, Floats]:
    """(items,) the statistic among some groups, and the design effect on its variance."""
    counts = table[:, :, groups]
    sizes, margins = counts.sum(axis=3), counts.sum(axis=2)
    n = sizes.sum(axis=2, keepdims=True)
    shares = _ratio(sizes, n)
    deviations = scores[:, None] - _ratio((margins * scores[:, None]).sum(axis=2, keepdims=True), n)
    sums = np.einsum("isgk,isk->ig", counts, deviations)[:, 1:]
    persons = block.persons()[:, :, groups].sum(axis=(2, 3)) if block.designed else n[..., 0]
    unbiased = _ratio(persons, persons - 1)
    spread = unbiased * (margins * deviations**2).sum(axis=2)
    contrasts = (np.eye(len(groups)) - shares[:, :, None])[..., 1:]
    variance = np.einsum("is,isg,isgp->igp", spread, shares, contrasts)[:, 1:]
    if block.designed:
        each = np.zeros((*table.shape, len(groups) - 1))
        each[:, :, groups] = np.einsum("is,isgp,isk->isgkp", np.sqrt(unbiased), contrasts, deviations)
        robust = block.design_variance(each)
        return quadratic_form(sums, robust), _ratio(robust[:, 0, 0], variance[:, 0, 0])
    if counts.shape[2:] == (2, 2):
        half = np.diff(scores) / 2
        sums = np.abs(sums) - half * (np.abs(sums) >= half)
    return quadratic_form(sums, variance), np.ones(len(sums))


def _against_reference(block: Block, table: Floats, scores: Floats, focal: int) -> dict[str, Floats]:
    """One focal group's statistic, effects and `grade`: 0, 1 or 2 for class A, B or C (Zwick, 2012)."""
    stat, design_effect = _test(block, table, scores, [0, focal])
    significant = stat > CHI_SQUARE_5_PERCENT
    pair = table[:, :, [0, focal]]
    sizes = pair.sum(axis=3)
    means = _ratio(np.einsum("isgk,ik->isg", pair, scores), sizes)
    effect = np.average(means[..., 1] - means[..., 0], axis=1, weights=sizes[..., 1] * (sizes[..., 0] > 0))
    margins = pair.sum(axis=1)
    deviations = (
        scores[:, None] - (margins * scores[:, None]).sum(axis=2)[..., None] / sizes.sum(axis=1)[..., None]
    )
    within = (margins * deviations**2).sum(axis=(1, 2)) / (sizes.sum(axis=(1, 2)) - 2).clip(1)
    smd = _ratio(effect, np.sqrt(within))
    found = {"stat": stat, "effect": effect, "smd": smd}
    if table.shape[3] > 2:
        level = np.digitize(np.abs(smd), [SMD_B, SMD_C], right=True)
        return found | {"grade": np.where(significant, level, 0)}

    with np.errstate(divide="ignore", invalid="ignore"):
        odds_ratio, variance = _odds_ratio(pair)
        delta = DELTA_PER_LOGIT * np.log(odds_ratio)
        se = -DELTA_PER_LOGIT * np.sqrt(variance * design_effect)
        # An infinite delta has no standard error, and the test alone decides.
        large = (np.abs(delta) >= DELTA_C) & ~(np.abs(delta) - DELTA_B <= Z_5_PERCENT * se)
    grade = significant * (np.abs(delta) >= DELTA_B) * (1 + large)
    return found | {"odds_ratio": odds_ratio, "delta": delta, "se_delta": se, "grade": grade}


def _odds_ratio(pair: Floats) -> tuple[Floats, Floats]:
    """The common odds ratio, and the variance of its logarithm (Robins, Breslow & Greenland, 1986)."""
    n = pair.sum(axis=(2, 3))
    (b, a), (d, c) = np.moveaxis(pair, (2, 3), (0, 1))
    ad, bc, agreeing = _ratio(a * d, n), _ratio(b * c, n), _ratio(a + d, n)
    r, s = ad.sum(axis=1, keepdims=True), bc.sum(axis=1, keepdims=True)
    variance = ((agreeing / r + (1 - agreeing) / s) * (ad / r + bc / s)).sum(axis=1) / 2
    return (r / s)[:, 0], variance
