"""`item_fit` and `observed_expected`: how well each item's curves describe its answers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ogive.arguments import whole_number
from ogive.arrays import Floats
from ogive.densities.normal import Z_95
from ogive.diagnostics.answers.fitted import Fitted
from ogive.diagnostics.answers.pearson import pearson
from ogive.diagnostics.answers.residuals import chosen_scores, mean_square_terms, mean_squares_at
from ogive.diagnostics.answers.rmsd import rmsd
from ogive.diagnostics.answers.score_groups import booklets, rest_score_tables, sum_score_tables
from ogive.diagnostics.multiplicity import holm
from ogive.display.text import counted, listing
from ogive.estimation.result import Fit
from ogive.model.tables import item_index
from ogive.threads import own_threads

if TYPE_CHECKING:
    import pandas as pd

_LEAST_DF = 0.5
"""Ties and priors leave fractions of a degree of freedom, and less than this makes no test."""


def item_fit(fit: Fit, theta: str | ArrayLike | None = None) -> pd.DataFrame:
    """One row per item: a test of its curves, its mean squares, and the size of its misfit.

    `s_x2`, `df` and `p` are S-X2, pooled over any booklets. With scattered missing cells or keyed options
    they are the rest-score X2, and `attrs["statistic"]` says which. `p_adjusted` is Holm's. `rmsd` is on the
    scale of a probability, and `rmsd_corrected` leaves out sampling error.

    `infit` and `outfit` average over each person's posterior, which centres them on 1. With `theta`, a
    scoring method or a value for each input row, they are taken at those scores: "eap" gives R mirt's.
    """
    import pandas as pd
    from scipy.special import chdtrc

    fitted = Fitted(fit)
    with own_threads():
        infit, outfit, where = _mean_squares(fitted, theta)
        statistic, how, x2, cells = _test(fitted)
        distances = rmsd(fitted)
    conventional, spent = _parameters_spent(fitted, cells)
    df, reference_df = cells - conventional, cells - spent
    if statistic != "S-X2":
        df = reference_df
    tested = (df >= _LEAST_DF) & (fit.estimation.sampling is None)
    p = np.full(len(df), np.nan)
    p[tested] = chdtrc(reference_df[tested], x2[tested])
    columns = {
        "s_x2": np.where(df >= _LEAST_DF, x2, np.nan),
        "df": np.maximum(df, 0),
        "p": p,
        "p_adjusted": holm(p),
        "infit": infit,
        "outfit": outfit,
        "rmsd": distances[:, 0],
        "rmsd_corrected": distances[:, 1],
    }
    table = pd.DataFrame(np.transpose([*columns.values()]), item_index(fit.model.names), list(columns))
    table.attrs = {
        "statistic": statistic,
        "method": f"{statistic}{how}, with Holm's adjustment; infit and outfit {where}",
        "notes": tuple(_notes(fit, df, (reference_df - df)[tested])),
    }
    return table


def observed_expected(fit: Fit, bins: int | None = None) -> pd.DataFrame:
    """A row for each item, score and bin: the share of persons who gave that score, and the model's share.

    Persons are binned by the EAP score on their other answers, whose mean is `theta`. `lower` and `upper`
    are Wilson's 95% interval around `observed`. There are up to `bins` bins of about equal size: by default
    10, or as many as hold 20 persons each.
    """
    import pandas as pd

    fitted = Fitted(fit)
    bins = None if bins is None else whole_number(bins, "bins", 1)
    pieces = []
    with own_threads():
        for each in sorted(rest_score_tables(fitted, bins), key=lambda each: each.item):
            mass = each.observed.sum(axis=1)
            parts = (each.item, each.scores[:, None], each.theta, each.n, each.effective_n)
            columns = np.broadcast_arrays(*parts, each.observed.T / mass, each.expected.T / mass)
            pieces.append(np.reshape(columns, (len(columns), -1)))
    item, score, theta, n, effective_n, observed, expected = np.hstack(pieces)
    pull = Z_95**2 / effective_n
    reach = np.sqrt(pull * observed * (1 - observed) + pull**2 / 4)
    lower, upper = (observed + pull / 2 + [-reach, reach]) / (1 + pull)
    table = pd.DataFrame(
        {
            "item": item_index(fit.model.names)[item.astype(int)],
            "score": score.astype(int),
            "theta": theta,
            "n": n.round().astype(int),
            "observed": observed,
            "expected": expected,
            "lower": lower.clip(0, observed),
            "upper": upper.clip(observed, 1),
        }
    )
    table.attrs = {
        "method": "bins of the EAP score on the other items, with Wilson's 95% intervals",
        "notes": ("The intervals do not allow for the clusters.",) if fit.data.cluster else (),
    }
    return table


def _test(fitted: Fitted) -> tuple[str, str, Floats, Floats]:
    """The statistic's name, how it was applied, and each item's X2 and number of free cells."""
    sums = np.zeros((2, len(fitted.fit.model.names)))
    found = booklets(fitted)
    if found is None:
        alike = defaultdict(list)
        for each in rest_score_tables(fitted):
            if len(each.n) > 1:
                # Bins' sizes matter only where one is a single person's, so most tables can go together.
                lone = each.observed.sum(axis=1).min() <= 1
                alike[each.observed.shape, each.item if lone else -1].append(each)
        for tables in alike.values():
            pairs = np.array(
                [(each.observed[:, each.order], each.expected[:, each.order]) for each in tables]
            )
            sums[:, [each.item for each in tables]] = pearson(pairs[:, 0], pairs[:, 1])
        return "rest-score X2", " in bins of the EAP score on the other items", sums[0], sums[1]
    for booklet in found:
        for items, observed, expected in sum_score_tables(fitted, booklet):
            sums[:, items] += pearson(observed, expected)
    return "S-X2", f" pooled over {len(found):,} booklets" if len(found) > 1 else "", sums[0], sums[1]


def _parameters_spent(fitted: Fitted, cells: Floats) -> tuple[Floats, Floats]:
    """(items,) the degrees of freedom that estimation costs by R mirt's convention, and in fact.

    The convention charges each item in full for what all items share, which makes p too small. In fact an
    item pays its share of a tied parameter, and of one under a prior the part that the data determine.
    """
    estimation = fitted.fit.estimation
    parameters, values = estimation.solution.parameters, estimation.solution.point.values
    shares = fitted.parameter_shares
    if parameters.priors and cells.any():
        variances = np.concatenate(
            [np.einsum("jpp->jp", each) for each in estimation.covariance.blocks], None
        )
        shares = shares * (1 - np.nan_to_num(variances * parameters.prior_derivatives(values)[1]).clip(0, 1))
    *of_items, of_trait = parameters.split(parameters.free * 1.0)
    latent = of_trait[fitted.fit.model.trait.reference, :2].sum()
    return (
        fitted.by_item([each.sum(axis=1) + latent for each in of_items]),
        fitted.by_item([each.sum(axis=1) for each in parameters.split(shares)[:-1]]),
    )


def _mean_squares(fitted: Fitted, theta: str | ArrayLike | None) -> tuple[Floats, Floats, str]:
    """Each item's infit and outfit, and a phrase for where they were taken."""
    if theta is not None:
        scores, phrase = chosen_scores(fitted, theta)
        return *mean_squares_at(fitted, scores, of_items=True), f"at {phrase}"
    sums = [
        np.einsum("tkjq,kjq->jt", mean_square_terms(each, table), counts)
        for each, table, counts in zip(fitted.sets, fitted.chances, fitted.posterior_sums[0], strict=False)
    ]
    total = fitted.by_item(sums).T
    return total[0] / total[1], total[2] / total[3], "averaged over each person's posterior"


def _notes(fit: Fit, df: Floats, regained: Floats) -> Iterator[str]:
    names = np.array(fit.model.names)
    if np.isnan(df).any():
        yield f"No estimates, and so no statistics, for {listing(names[np.isnan(df)])}."
    if fit.estimation.sampling is not None:
        yield "No p values, as the test has the wrong size under weights or clusters. Judge items by RMSD."
    elif untested := int((df < _LEAST_DF).sum()):
        yield f"No test for {counted(untested, 'item')}, with too few score groups for the parameters."
    if regained.any():
        low, high = (f"{each:.2g}" for each in (regained.min(), regained.max()))
        yield (
            f"The p values use df + {low if low == high else f'{low} to {high}'}, since df follows the "
            "convention of charging each item in full for parameters that are shared or under a prior."
        )
