"""Scores on several factors."""

from __future__ import annotations

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import Cells
from ogive.errors import ModelError
from ogive.estimation.factors.integration import likelihood_for
from ogive.estimation.factors.likelihood import SCORING
from ogive.estimation.indicators import Indicators
from ogive.estimation.parameters import all_free, flattened
from ogive.model.model import Model
from ogive.scoring.inputs import n_answered


def factor_estimates(model: Model, cells: Cells, groups: Ints, method: str) -> dict[str, Floats]:
    """The columns `theta_<factor>` and `se_<factor>`."""
    if method != "eap":
        raise ModelError(f'Several factors are scored by method="eap", not {method!r}.')
    sets, trait = model.sets, model.trait
    terms = [*(each.family for each in sets), trait.density]
    by_term = [*(each.values for each in sets), trait.values]
    parameters, values = all_free(terms, list(map(len, by_term))), flattened(by_term)
    indicators = Indicators(cells, sets, None, groups, len(trait.groups))
    likelihood = likelihood_for(indicators, trait, parameters, values, SCORING)
    found = np.where(
        n_answered(model, cells)[:, None] > 0, likelihood.posterior_moments(parameters, values), np.nan
    )
    return {
        f"{name}_{factor}": own[:, place]
        for place, factor in enumerate(trait.density.factors)
        for name, own in zip(("theta", "se"), found, strict=True)
    }
