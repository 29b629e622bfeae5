"""`asymptote_evidence`: how much the data say about each item's floor c and ceiling u."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Floats
from ogive.estimation.result import Fit, require_fit
from ogive.families.priors import Beta
from ogive.model.parts import ItemSet
from ogive.model.tables import by_item, item_index

if TYPE_CHECKING:
    import pandas as pd

NEAR = 0.1
"""A person is near an asymptote within this share of the way from it to the other."""
SIDES = {"c": ("floor", -1.0), "u": ("ceiling", 1.0)}
"""Each asymptote's name, and the sign of the logits that approach it."""


def asymptote_evidence(fit: Fit) -> pd.DataFrame:
    """One row per item: how many persons are near its floor and ceiling, and what c and u owe to a prior.

    `near_floor` is the expected share of the `n` who answered for whom the curve has made under a tenth of
    its rise. `prior_share_c` is how far c follows a shift of its prior's mode: 0 if the data alone decide it,
    and 1 if they say nothing. `near_ceiling` and `prior_share_u` mirror them. The shares of persons are given
    for any binary item, and the other columns where the model has the parameter.
    """
    import pandas as pd

    require_fit(fit, "A test of asymptotes")
    model, solution = fit.model, fit.estimation.solution
    parameters, point = solution.parameters, solution.point
    if (plain := point.grid.plain) is not point.grid:
        # Counts at knots serve only smooth curves, and a share is a step.
        point = fit.estimation.likelihood.evaluate(parameters, point.values, plain)
    sets, _ = fit.estimation.likelihood.parts(parameters, point.values)
    estimates, notes = model.slope_intercept(), []
    columns = {"n": fit.data.tally.sum(axis=1).round().astype(int)}
    present = [name for name in SIDES if name in estimates]
    prior_shares = _prior_shares(fit) if present else []
    for name, (side, sign) in SIDES.items():
        near = [
            _share_beyond(sign * _rise(each, plain.nodes), counts.sum(axis=0))
            if each.family.n_categories == 2 and each.family.ordered
            else np.full(len(each.items), np.nan)
            for each, counts in zip(sets, point.counts, strict=False)
        ]
        if name in present:
            columns[name] = estimates[name].to_numpy()
        columns[f"near_{side}"] = by_item(len(model.names), model.sets, near)
        if name in present:
            own = [
                shares[:, each.family.names.index(name)]
                if name in each.family.names
                else np.full(len(shares), np.nan)
                for each, shares in zip(sets, prior_shares, strict=False)
            ]
            columns[f"prior_share_{name}"] = by_item(len(model.names), model.sets, own)
    table = pd.DataFrame(columns, item_index(model.names))
    if table["near_floor"].isna().any():
        notes.append("Only binary items with estimates have a floor and a ceiling.")
    if table.filter(like="prior_share").isna().any(axis=None):
        notes.append("A parameter that is fixed, or that an item lacks, has no prior's share.")
    method = f"posterior shares of persons within {NEAR:.0%} of each asymptote of the {fit.title} curves"
    table.attrs = {"method": method, "notes": tuple(notes)}
    return table


def _rise(each: ItemSet, nodes: Floats) -> Floats:
    """(J, Q) the logit of how far each curve has come from its floor to its ceiling."""
    wrong, right = np.exp(each.family.log_table(each.values, nodes))
    own = dict(zip(each.family.names, each.values.T[:, :, None], strict=True))
    made, left = np.maximum([right - own.get("c", 0.0), wrong - (1 - own.get("u", 1.0))], 1e-12)
    return np.asarray(np.log(made / left))


def _share_beyond(logits: Floats, counts: Floats) -> Floats:
    """(J,) the share of (J, Q) `counts` whose `logits` are near the top. Each is spread over its cell."""
    width = np.maximum(np.abs(np.gradient(logits, axis=1)), 1e-12)
    beyond = np.clip((logits - math.log((1 - NEAR) / NEAR)) / width + 0.5, 0, 1)
    return np.asarray((beyond * counts).sum(axis=1) / counts.sum(axis=1))


def _prior_shares(fit: Fit) -> list[Floats]:
    """For each item set, (J, P) each estimate's derivative in its prior's mode; NaN if it is fixed."""
    parameters, values = fit.estimation.solution.parameters, fit.estimation.solution.point.values
    firmness = parameters.prior_derivatives(values)[1]
    for prior, cells in parameters.priors:
        if isinstance(prior, Beta):
            # Its curvature is huge near 0 and 1, even where the data have pulled the estimate there.
            firmness[cells] = (prior.alpha + prior.beta - 2) / (values[cells] * (1 - values[cells]))
    firmness = firmness[parameters.leader]
    shares = np.where(parameters.free, 0.0, np.nan)
    if parameters.priors:
        # The pull of a prior depends on the curvature of the objective, not on a sandwich around it.
        plain = fit.estimation if fit.estimation.sampling is None else replace(fit.estimation, sampling=None)
        variances = np.concatenate(
            [np.einsum("jpp->jp", each) for each in plain.covariance.blocks], axis=None
        )
        # Where the likelihood is convex, an estimate even outruns its prior. It is then wholly the prior's.
        pull = np.clip(np.nan_to_num(firmness * variances, nan=1.0), 0, 1)
        shares = np.where(parameters.has_prior & (firmness > 0), pull, shares)
    return parameters.split(shares)
