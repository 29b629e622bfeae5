"""`person_fit`: how well the model describes each person's answers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Floats
from ogive.diagnostics.answers.fitted import Fitted
from ogive.diagnostics.answers.residuals import (
    chosen_scores,
    mean_square_terms,
    mean_squares_at,
    neighbourhoods,
)
from ogive.display.text import counted
from ogive.estimation.estep.passes import Posteriors, joined
from ogive.estimation.result import Fit
from ogive.model.parts import ItemSet
from ogive.threads import own_threads

if TYPE_CHECKING:
    import pandas as pd

_ROUNDING = 1e-10
"""Keeps the rounding error of a sum of squares from being divided by a variance of nearly 0."""
_NO_VARIANCE = 1e-6
"""Where allowing for the score leaves less than this share of lz's variance, the rest is rounding."""


def person_fit(fit: Fit, theta: str | ArrayLike | None = None) -> pd.DataFrame:
    """One row per input person, in input order: `lz`, `lz_star` with its `p`, `infit` and `outfit`.

    lz is the standardised log-likelihood (Drasgow, Levine & Williams, 1985), and lz* allows for the trait
    being estimated (Snijders, 2001; Sinharay, 2016). Low values mean surprising answers; `p` is one-sided.

    By default lz and lz* are taken at EAP scores, and the mean squares average over the posterior, which
    centres them on 1. With `theta`, a scoring method or a value for each input row, all are taken at those
    scores: "eap" gives R mirt's, whose Zh is `lz`.
    """
    import pandas as pd
    from scipy.special import ndtr

    fitted = Fitted(fit)
    with own_threads(), np.errstate(divide="ignore", invalid="ignore"):
        if theta is None:
            scores, infit, outfit = _over_posteriors(fitted)
            method = "lz and lz* at EAP scores; infit and outfit averaged over each person's posterior"
        else:
            scores, phrase = chosen_scores(fitted, theta)
            infit, outfit = mean_squares_at(fitted, scores, of_items=False)
            method = f"lz, lz*, infit and outfit at {phrase}"
        surprise, slope, variance, covariance, information = _at_scores(fitted, scores)
        # Taking out the part that follows the likelihood's slope gives Snijders's statistic at ML, MAP and
        # WLE scores, each of which sets that slope, and keeps its distribution at any other estimate.
        regression = covariance / information
        left = variance - regression * covariance
        left[~(left > _NO_VARIANCE * variance)] = np.nan
        lz_star = (surprise - regression * slope) / np.sqrt(left)
        columns = {
            "lz": surprise / np.sqrt(variance),
            "lz_star": lz_star,
            "p": ndtr(lz_star),
            "infit": infit,
            "outfit": outfit,
        }
    table = pd.DataFrame(columns, index=fit.data.index)
    table.attrs = {"method": method, "notes": tuple(_notes(np.isnan(surprise), np.isnan(lz_star)))}
    return table


def _over_posteriors(fitted: Fitted) -> tuple[Floats, ...]:
    """Each person's EAP score, and the posterior means of their infit and outfit."""
    terms = zip(*map(mean_square_terms, fitted.sets, fitted.chances), strict=True)
    tables = [fitted.indicators.fold(each) for each in terms]

    def means(each: Posteriors) -> tuple[Floats, ...]:
        sums = [table.T @ each.ones.T for table in tables]
        ratios = (top / (bottom + _ROUNDING) for top, bottom in (sums[:2], sums[2:]))
        return fitted.theta @ each.chances, *(np.einsum("qn,qn->n", x, each.chances) for x in ratios)

    return tuple(np.where(fitted.answered > 0, each, np.nan) for each in joined(fitted.run(means)))


def _at_scores(fitted: Fitted, scores: Floats) -> Floats:
    """(5, persons) sums over each person's answers of `_terms`. NaN without a finite score."""
    sums, ones = np.full((5, len(scores)), np.nan), fitted.indicators.ones
    for nodes, blocks in neighbourhoods(fitted, scores):
        terms = zip(*(_terms(each, nodes) for each in fitted.sets), strict=True)
        table = np.hstack([fitted.indicators.fold(each) for each in terms])
        for block in blocks:
            chosen = ones.T.take(block.rows, axis=1).T if isinstance(ones, np.ndarray) else ones[block.rows]
            at_nodes = (table.T @ chosen.astype(float).T).reshape(len(sums), *block.mix.shape)
            sums[:, block.rows] = np.einsum("tqn,qn->tn", at_nodes, block.mix)
    return sums


def _terms(each: ItemSet, theta: Floats) -> list[Floats]:
    """(K, J, Q) tables: the centred log chance, its slope in the trait, and their second moments."""
    logs = each.family.log_table(each.values, theta[:, None])
    chances, slopes = np.exp(logs), each.family.trait_derivatives(each.values, theta)[0]
    centred = logs - (chances * logs).sum(axis=0)
    moments = np.empty((3, *logs.shape))
    moments[:] = (chances * [centred**2, centred * slopes, slopes**2]).sum(axis=1, keepdims=True)
    return [centred, slopes, *moments]


def _notes(unscored: Floats, untested: Floats) -> Iterator[str]:
    if n := int(unscored.sum()):
        yield f"No statistics for {counted(n, 'row')}, for want of an answer or of a finite score."
    if n := int(untested.sum() - unscored.sum()):
        yield f"No lz* for {counted(n, 'row')}, whose answers tell nothing beyond the score itself."
